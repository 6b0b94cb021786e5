"""Samples of a user's own PyMC model, as a fit."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.bayes import SETTINGS, monitored, posterior
from vnm_bayes.backends.mle import estimate
from vnm_bayes.backends.nuts import STATISTICS
from vnm_bayes.backends.pymc_model import LOTTERIES
from vnm_bayes.backends.sampling import convergence
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.errors import InputError, warned
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.formula import Formula
from vnm_bayes.model.model import RESERVED, Model
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.shapes import SHAPES, Cone
from vnm_bayes.model.slopes import utility_from
from vnm_bayes.model.trials import Trials
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit

if TYPE_CHECKING:
    import xarray as xr


def from_pymc(
    trace: "xr.DataTree", choices: Choices, *, parts: Iterable[Formula] = (), **assumptions: Any
) -> Fit:
    """Turn samples of your own variant of `pymc_model` into a fit, and check their convergence.

    The posterior needs ``precision`` or ``sigma``, and the curve: ``utility``, on a dimension
    whose coordinates are outcomes, or ``slopes``, on one whose coordinates are the starts of
    segments. Your other scalar variables are reported in `Fit.parameters`.

    Bands, bounds and portfolios use your draws. Predictions use this package's likelihood, and so
    warn if your variables may have changed it. They do not if the trace's ``log_likelihood`` group
    shows that it is the same.

    Parameters
    ----------
    trace : xarray.DataTree
        What ``pymc.sample`` returned.
    choices : Choices
        The answers that the model was given.
    parts : list of Family or Weighting
        Any formulas of your own that you gave to `pymc_model`.
    **assumptions
        The keywords of `fit_bayes`, such as ``weighting``, for a model that you wrote yourself.
        By default the shape is the narrowest that every draw has.

    Returns
    -------
    Fit
        With equal-tailed credible intervals from your draws.

    Warns
    -----
    VnmBayesWarning
        For each of the fit's flags.

    Examples
    --------
    >>> again = vb.from_pymc(posterior.to_datatree(), choices)
    >>> again.assumptions.shape, again.utility([25, 64]).round(1)
    ('concave', array([0.5, 0.8]))
    """
    check_choices(choices)
    if "posterior" not in getattr(trace, "children", ()):
        raise InputError("The trace has no posterior group; give what pymc.sample returned.")
    _check_same_answers(trace, choices[choices.answered])
    group = trace["posterior"].to_dataset().transpose("chain", "draw", ...)
    keywords = vars(Assumptions.from_json(_recorded(trace), parts))
    keywords = {name: keywords[name] for name in _recorded(trace)} | assumptions
    curves = None if keywords.get("family") else _curves(group, _domain(group, choices, keywords))
    if curves is not None:
        choices = choices.on_domain(curves.knots[[0, -1]])
        keywords["shape"] = _shape(curves, keywords.get("shape"))
    domain = keywords.pop("domain", None)
    assumed = Assumptions.given(**keywords)
    choices = assumed.admit(choices, domain)
    model = assumed.model(choices.domain)

    values = _values(group, trace, model)
    if curves is not None:
        model = model.on_knots(curves.knots)
        values["utility"] = curves.normalised().values
        values["precision"] = values["precision"] * curves.values[..., -1]
    known = {*RESERVED, *(f"{name}{end}" for name in values for end in ("", "_unconstrained"))}
    own = [str(name) for name in group if name not in known and not str(name).endswith("__")]
    values |= {name: group[name].to_numpy() for name in own if group[name].ndim == 2}
    sample, stats = Preferences(model, values), _group(trace, "sample_stats")
    statistics = {name: stats[name].to_numpy() for name in STATISTICS if name in stats}

    checks = convergence(monitored(choices, sample, "slopes"))
    checks["divergences"] = int(np.sum(statistics.get("diverging", 0)))
    if own and not _same_likelihood(trace, sample, choices):
        checks["own terms"] = " and ".join(own)
    draws = Draws(sample, statistics=statistics)
    return warned(posterior(estimate(choices, assumed), draws, checks, SETTINGS.criteria))


def _group(trace: "xr.DataTree", name: str) -> dict[Any, Any]:
    return dict(trace.children[name].data_vars) if name in trace.children else {}


def _check_same_answers(trace: "xr.DataTree", choices: Choices) -> None:
    """A trace of `pymc_model` holds the questions and answers on which it was sampled."""
    held = _group(trace, "constant_data") | _group(trace, "observed_data")
    if "outcomes" not in held or held["outcomes"].dims != LOTTERIES:
        return
    given = {"outcomes": choices.outcomes, "choice": choices.answers}
    if any(name in held and not np.array_equal(held[name], given[name]) for name in given):
        raise InputError(
            "The trace was sampled on other questions or answers than these choices. Give the "
            "choices that pymc_model was given."
        )


def _recorded(trace: "xr.DataTree") -> dict[str, Any]:
    """The keywords that `pymc_model` left in the trace."""
    if "constant_data" not in trace.children or "assumption" not in trace["constant_data"].coords:
        return {}
    recorded = dict(map(json.loads, trace["constant_data"]["assumption"].to_numpy()))
    return recorded | ({"shape": "increasing"} if "family" in recorded else {})


def _domain(group: "xr.Dataset", choices: Choices, keywords: dict[str, Any]) -> Domain:
    """That of the choices, unless the model's own outcomes run beyond it."""
    if keywords.get("domain") is not None:
        return Domain.declared(keywords["domain"])
    points = _coordinates(group, "utility") if "utility" in group else np.empty(0)
    ends = np.append(points, choices.domain)
    return Domain(float(ends.min()), float(ends.max()))


def _coordinates(group: "xr.Dataset", name: str) -> Floats:
    dimension = group[name].dims[-1]
    if group[name].ndim == 3 and dimension != f"{name}_dim_0" and dimension in group.coords:
        points = group[dimension].to_numpy()
        if points.dtype.kind in "iuf" and (np.diff(points) > 0).all():
            return points.astype(float)
    raise InputError(
        f"{name!r} needs one dimension whose coordinates are rising outcomes. Give the model "
        f"coords={{'outcome': knots}}, and the variable dims='outcome'."
    )


def _curves(group: "xr.Dataset", domain: Domain) -> Curve:
    """Curves that start at 0, in the model's own units of utility."""
    if "utility" in group:
        knots, heights = _coordinates(group, "utility"), group["utility"].to_numpy()
        missing = (
            int(knots[0] > domain.low + domain.slack),
            int(knots[-1] < domain.high - domain.slack),
        )
        if any(missing) and not -1e-9 <= heights.min() <= heights.max() <= 1 + 1e-9:
            raise InputError(
                f"'utility' does not reach both ends of the domain {domain}, so it must lie "
                "between 0 and 1. Add the ends to its coordinates."
            )
        heights = np.pad(heights, [(0, 0), (0, 0), missing], constant_values=(0, 1))
        knots = np.pad(knots, missing, constant_values=domain)
    elif "slopes" in group:
        knots = np.append(_coordinates(group, "slopes"), domain.high)
        heights = utility_from(group["slopes"].to_numpy(), knots)
    else:
        raise InputError(
            f"The posterior has neither 'utility' nor 'slopes', only {list(group)}. Name the "
            "curve with pm.Deterministic('utility', ..., dims='outcome')."
        )
    if not (heights[..., -1] > heights[..., 0]).all():
        raise InputError("In some draws, utility does not rise over the domain; constrain it to.")
    return Curve(knots, heights - heights[..., :1])


def _shape(curves: Curve, stated: str | None) -> str:
    heights = curves.normalised().values
    for shape in [stated] if stated else ["concave", "convex", "s-shaped", "increasing", "free"]:
        if Cone(SHAPES[Assumptions(shape).shape], curves.knots).holds(heights):
            return shape
    raise InputError(f"Some draws of the curve are not {stated}; leave out shape=.")


def _values(group: "xr.Dataset", trace: "xr.DataTree", model: Model) -> dict[str, Any]:
    """The draws of the model's named parameters. Those that were fixed are among the data."""
    shape = (group.sizes["chain"], group.sizes["draw"])
    found = {**_group(trace, "constant_data"), **group}
    if "precision" not in found and "sigma" in found:
        found["precision"] = 1 / found["sigma"]
    values = {}
    for one in model.parameters:
        if one.name not in found and not one.fixed:
            raise InputError(
                f"The posterior has no {one.name!r}, only {list(group)}. Give that name to the "
                "variable, or make it a pm.Deterministic."
            )
        value = np.asarray(found.get(one.name, one.bounds[0]), dtype=float)
        values[one.name] = np.broadcast_to(value, (*shape, one.size) if one.size else shape).copy()
    return values


def _same_likelihood(trace: "xr.DataTree", sample: Preferences, choices: Choices) -> bool:
    if "log_likelihood" not in trace.children:
        return False
    terms = trace["log_likelihood"].to_dataset().isel(chain=0, draw=slice(10))
    theirs = sum(np.reshape(one.to_numpy(), (len(one), -1)).sum(axis=1) for one in terms.values())
    ours = sample.model.log_likelihood(sample[0, :10].values, Trials.answered(choices, False))
    return np.allclose(theirs, ours.sum(axis=1), rtol=1e-6)
