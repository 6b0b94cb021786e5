"""What each other shape, and each further part of the model, would gain."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
from scipy import special

from vnm_bayes.backends.mle import estimate
from vnm_bayes.data.domain import Domain
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.rules import EXTENSIONS
from vnm_bayes.parallel import tracked
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.result.interval import number
from vnm_bayes.result.summary import reported
from vnm_bayes.solvers.nested import Solved

# The p-values under which a gain is clear, and under which it is worth a look.
CLEAR, SUGGESTIVE = 0.01, 0.1


def check_assumptions(fit: Fit, *, progress: bool = True) -> pd.DataFrame:
    """Tabulate what each other shape, and each further part, would add to a fit.

    Each alternative is fitted by maximum likelihood, with the rest of the model unchanged. A part
    is judged by the likelihood-ratio test (Wilks, 1938), and is clearly better at p < 0.01. A shape
    is judged by the test behind the ``shape_rejected`` flag, as a wider one always gains something.
    One part can stand in for another that is missing, so add the largest gain, and check again.

    Parameters
    ----------
    fit : Fit
        From either backend; only its choices and assumptions matter.
    progress : bool
        Whether to show progress.

    Returns
    -------
    DataFrame
        A row for each keyword to try. ``gain`` is in log-likelihood, over the MLE of the fit's own
        model. ``estimate`` gives any new parameters, and ``verdict`` says what to make of the gain.

    Examples
    --------
    >>> biased = vb.simulate(np.sqrt, sigma=1, bias=1, questions=choices, seed=1)
    >>> table = vb.check_assumptions(vb.fit_mle(biased, shape="concave"))
    >>> table.loc[["shape='convex'", "bias=True"], "verdict"].tolist()
    ['the answers reject it', 'clearly better: use it']
    """
    check_fit(fit)
    own = replace(fit.assumptions.with_formulas(), reason=None)
    solved: Solved = {}
    base, rows = estimate(fit.choices, own, solved=solved), {}
    for change in tracked(list(_changes(own, fit.domain)), "Alternatives", progress):
        other = estimate(fit.choices, own.changed(fit.domain, **change), solved=solved)
        estimates = reported(other.uncertainty)
        new = [name for name in other.model.reported if name not in base.model.reported]
        gain = round(other.log_likelihood - base.log_likelihood, 1) + 0.0
        # Without a gain, any value may do.
        shown = (f"{name} = {number(round(estimates[name], 3))}" for name in new if gain)
        keyword, value = next(iter(change.items()))
        rows[f"{keyword}={value!r}"] = {
            "gain": gain,
            "estimate": ", ".join(shown),
            "verdict": _of_shape(base, other, gain)
            if keyword == "shape"
            else _of_gain(base, gain, len(new)),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("alternative")


def _changes(own: Assumptions, domain: Domain) -> Iterator[dict[str, Any]]:
    """Each alternative's keywords, of which the first names it."""
    mixed = domain.low < 0 < domain.high
    for shape in ["concave", "convex", *["s-shaped"] * mixed, "increasing"]:
        if own.family or shape != own.shape:
            yield {"shape": shape, "family": None, "wealth": None}
    if own.family == "crra" and mixed and own.wealth is None:
        yield {"family": "prospect"}
    if own.weighting in (None, "prelec"):
        yield {"weighting": "prelec" if own.weighting is None else "prelec2"}
    if (
        isinstance(own.weighting, str)
        and mixed
        and own.ranking == "sign"
        and not own.loss_weighting
    ):
        yield {"loss_weighting": own.weighting}
    for name in (one.name for one in EXTENSIONS):
        if not getattr(own, name) and (name, own.shape) != ("context", "free"):
            yield {name: True}


def _of_gain(base: Fit, gain: float, freedom: int) -> str:
    p_value = special.chdtrc(freedom, 2 * max(gain, 0) / base.details.get("inflation", 1))
    if p_value < CLEAR:
        return "clearly better: use it"
    return "perhaps better" if p_value < SUGGESTIVE else "no clear gain"


def _of_shape(base: Fit, other: Fit, gain: float) -> str:
    if "shape_rejected" in other.flags:
        return "the answers reject it"
    if base.assumptions.family:  # each bend has a place and a size
        return _of_gain(base, gain, 2 * len(other.theta.simplified().knots))
    if "shape_rejected" in base.flags:
        return f"better: the answers reject {base.assumptions.shape}"
    return "no clear gain" if other.assumptions.shape == "increasing" else "not rejected"
