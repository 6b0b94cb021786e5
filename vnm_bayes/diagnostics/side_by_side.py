"""Several fits' intervals in one table, with the likely reason wherever they disagree."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.backends.mle import mle_of
from vnm_bayes.errors import InputError
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.result.summary import typical_outcomes

# Two intervals disagree if one is so many times as wide as the other.
WIDER = 2.0


def side_by_side(
    fits: Mapping[Any, Fit], outcomes: ArrayLike | None = None, *, level: float = 0.9
) -> pd.DataFrame:
    """Tabulate several fits' summaries together, and say where and why they disagree.

    Each fit is held against the first. They disagree on a quantity if the estimate of one is
    outside the interval of the other, or if one interval is over twice as wide.

    Parameters
    ----------
    fits : mapping from name to Fit
        Two or more, on one domain.
    outcomes : array_like, optional
        Where to give utility. By default, at the quartiles of the outcomes asked about.
    level : float
        That of every interval.

    Returns
    -------
    DataFrame
        By quantity and fit: the ``estimate``, ``lower``, ``upper`` and ``width``; any
        ``disagreement``, which is "apart", "wider" or "narrower"; and its likely ``reason``.

    Examples
    --------
    >>> table = vb.side_by_side({"MLE": mle, "Posterior": posterior}, [50])
    >>> table.loc["u(50)", "estimate"].round(1).to_dict()
    {'MLE': 0.7, 'Posterior': 0.7}
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError("Give two or more fits by name, as in {'MLE': one, 'Posterior': other}.")
    for fit in fits.values():
        check_fit(fit)
    (first_name, first), *_ = fits.items()
    points = typical_outcomes(first.choices) if outcomes is None else outcomes
    tables = {}
    for name, fit in fits.items():
        if fit.domain != first.domain:
            raise InputError(
                f"{name!r} has the domain {fit.domain} and {first_name!r} has {first.domain}, so "
                "their utilities are on different scales. Fit them with one domain=."
            )
        table = fit.summary(points, level=level).drop("sigma").rename_axis(columns=None)
        tables[name] = table.assign(width=table["upper"] - table["lower"])
        tables[name]["disagreement"] = _disagreement(tables[name], tables[first_name])
        tables[name]["reason"] = _reasons(first, fit, tables[name], tables[first_name], points)
    together = pd.concat(tables, names=["fit"]).swaplevel()
    order = pd.factorize(together.index.get_level_values("quantity"))[0].argsort(kind="stable")
    return together.iloc[order]


def _disagreement(own: pd.DataFrame, first: pd.DataFrame) -> np.ndarray:
    first = first.reindex(own.index)
    # Intervals that both hug a limit of the shape differ by nothing that matters.
    slack = np.where(
        own.index.str.startswith("u("), 0.005, 1e-6 * first["estimate"].abs().fillna(0)
    )
    slack = np.where(np.isfinite(slack), slack, 0)

    def outside(one: pd.DataFrame, other: pd.DataFrame) -> pd.Series:
        return (one["estimate"] < other["lower"] - slack) | (
            one["estimate"] > other["upper"] + slack
        )

    return np.select(
        [
            outside(own, first) | outside(first, own),
            own["width"] > WIDER * first["width"] + slack,
            first["width"] > WIDER * own["width"] + slack,
        ],
        ["apart", "wider", "narrower"],
        "",
    )


def _reasons(
    first: Fit, fit: Fit, own: pd.DataFrame, theirs: pd.DataFrame, outcomes: ArrayLike
) -> list[str]:
    """The first that applies, for each quantity on which the two disagree."""
    if not own["disagreement"].any():
        return [""] * len(own)
    if not fit.choices.to_frame().equals(first.choices.to_frame()):
        return ["different answers" if one else "" for one in own["disagreement"]]
    kinds = {fit.uncertainty.kind, first.uncertainty.kind}
    mle = mle_of(first, first.assumptions)

    @cache
    def without_shape() -> pd.DataFrame:
        return mle_of(first, replace(first.assumptions, shape="increasing")).summary(outcomes)

    def shape_binds(quantity: str) -> bool:
        """Whether, without the shape, the estimate would leave the first fit's interval."""
        if first.model.utility.shape.pivot is None or quantity not in theirs.index:
            return False
        free = without_shape()["estimate"][quantity]
        inside = theirs["lower"][quantity] <= free <= theirs["upper"][quantity]
        return not inside or bool({"linear", "shape_rejected"} & set(mle.flags))

    def reason(quantity: str) -> str:
        if fit.assumptions != first.assumptions:
            return "different assumptions"
        if "always-valid" in kinds:
            return "a guarantee costs width"
        if "separated" in mle.flags:
            return "separation"
        if "no_signal" in mle.flags:
            return "no signal"
        if "credible" in kinds and "misfit" in {*fit.flags, *first.flags}:
            return "the prior"
        if shape_binds(quantity):
            return "a binding shape"
        return "the prior" if "credible" in kinds else "few answers"

    return [reason(str(name)) if one else "" for name, one in own["disagreement"].items()]
