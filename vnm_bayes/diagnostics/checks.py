"""How well a fit predicts answers."""

import numpy as np
import pandas as pd
from scipy import special

from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import InputError, check_level, check_whole
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.result.interval import interval_name


def _scored(fit: Fit, choices: Choices | None) -> tuple[Choices, pd.DataFrame]:
    check_fit(fit)
    choices = fit.choices if choices is None else choices
    columns = {
        "predicted": fit.predict(choices),
        "observed": choices.answers,
        "count": choices.counts,
    }
    if not choices.answered.any():
        raise InputError("These choices have no answers to check the fit against.")
    return choices, pd.DataFrame(columns)[choices.answered]


def calibration(
    fit: Fit, choices: Choices | None = None, *, bins: int = 8, level: float = 0.9
) -> pd.DataFrame:
    """Compare predicted and observed rates of choosing A, in equal ranges of the prediction.

    Parameters
    ----------
    fit : Fit
        The fit whose predictions are checked.
    choices : Choices, optional
        Held-out answers. By default, the fit's own.
    bins : int
        The number of equal ranges into which probabilities from 0 to 1 are cut.
    level : float
        The level of the intervals, between 0 and 1.

    Returns
    -------
    DataFrame
        For each range that has answers: their number, the mean ``predicted`` rate, the
        ``observed`` one, and the ends of its Jeffreys interval.

    Examples
    --------
    >>> table = vb.calibration(mle, bins=4)
    >>> bool((table["predicted"] - table["observed"]).abs().max() < 0.05)
    True
    """
    check_whole("bins", bins, 1)
    check_level(level)
    rows = _scored(fit, choices)[1]
    which = np.minimum(rows["predicted"] * bins, bins - 1).astype(int)
    sums = rows[["predicted", "observed"]].mul(rows["count"], axis=0).groupby(which).sum()
    answers = rows["count"].groupby(which).sum()
    table = sums.div(answers, axis=0)
    table.insert(0, "answers", answers)
    for end, tail in (("lower", (1 - level) / 2), ("upper", (1 + level) / 2)):
        table[end] = special.betaincinv(
            sums["observed"] + 0.5, answers - sums["observed"] + 0.5, tail
        )
    table["lower"] = table[["lower", "observed"]].min(axis=1)
    table["upper"] = table[["upper", "observed"]].max(axis=1)
    return table.reset_index(drop=True).rename_axis(columns=interval_name("Jeffreys", level))


def surprises(fit: Fit, choices: Choices | None = None, *, count: int = 5) -> pd.DataFrame:
    """List the answers that the fit finds least likely.

    Parameters
    ----------
    fit : Fit
        The fit whose predictions are checked.
    choices : Choices, optional
        Held-out answers. By default, the fit's own.
    count : int
        How many rows to list.

    Returns
    -------
    DataFrame
        Their rows of the standard table, indexed by position, with the ``probability`` of the
        answer given. That of a tie is ``sqrt(P(A) P(B))``.

    Examples
    --------
    >>> bool((vb.surprises(mle, count=3)["probability"] < 0.1).all())
    True
    """
    check_whole("count", count, 1)
    choices, rows = _scored(fit, choices)
    chance = rows["predicted"] ** rows["observed"] * (1 - rows["predicted"]) ** (
        1 - rows["observed"]
    )
    least = chance.nsmallest(count)
    return (
        choices[least.index.to_numpy()].to_frame().set_axis(least.index).assign(probability=least)
    )
