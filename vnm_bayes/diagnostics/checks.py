"""How well a fit predicts answers."""

import numpy as np
import pandas as pd
from scipy import special

from vnm_bayes.arrays import Indices, random_successes, row_groups
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.seeds import Seed
from vnm_bayes.diagnostics.fitted import Fitted, answered, check_fitted, draws_by_rows
from vnm_bayes.errors import InputError, check_level, check_whole
from vnm_bayes.model.trials import Trials
from vnm_bayes.result.interval import interval_name
from vnm_bayes.result.table import Table

REPLICATES = 500


def _scored(fit: Fitted, choices: Choices | None) -> tuple[Choices, pd.DataFrame]:
    check_fitted(fit)
    choices = fit.choices if choices is None else choices
    columns = {
        "predicted": fit.predict(choices),
        "observed": choices.answers,
        "count": choices.counts,
    }
    if not choices.answered.any():
        raise InputError("These choices have no answers to check the fit against.")
    return choices, Table(columns)[choices.answered].dropna()


def calibration(
    fit: Fitted, choices: Choices | None = None, *, bins: int = 8, level: float = 0.9
) -> pd.DataFrame:
    """Compare predicted and observed rates of choosing A, in equal ranges of the prediction.

    Parameters
    ----------
    fit : Fit, Fits or Population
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
    return Table(table).reset_index(drop=True).rename_axis(columns=interval_name("Jeffreys", level))


def predictive_check(
    fit: Fitted, by: str = "question", *, level: float = 0.9, seed: Seed = 0
) -> pd.DataFrame:
    """Compare how often the riskier lottery was chosen with how often replicated answers choose it.

    This is a posterior predictive check (Gelman, Meng and Stern, 1996): the same people answer the
    same questions again, under each of 500 draws. An MLE answers at its estimate. The riskier
    lottery is the one with the greater variance, or A if they are equal.

    Parameters
    ----------
    fit : Fit, Fits or Population
        The fit whose own answers are checked.
    by : str
        "question", "person", or any other column of the choices.
    level : float
        The level of the intervals, between 0 and 1.
    seed : int
        For the replicated answers.

    Returns
    -------
    DataFrame
        For each: its ``answers``, the ``observed`` rate, the mean ``predicted`` one with the
        ``lower`` and ``upper`` ends of the replicates, and ``p``, their share that is higher, with
        ties counting half. A ``p`` near 0 or 1 marks what the model misses. Questions are numbered
        in order of appearance, and have their lotteries in ``a`` and ``b``.

    Examples
    --------
    >>> table = vb.predictive_check(population, by="person")
    >>> bool(table["p"].between(0.01, 0.99).all())
    True
    """
    check_fitted(fit)
    check_level(level)
    choices, rng = answered(fit, fit.choices), np.random.default_rng(seed)
    groups, table = _groups(choices, by)
    means = (choices.outcomes * choices.probabilities).sum(axis=2, keepdims=True)
    variances = ((choices.outcomes - means) ** 2 * choices.probabilities).sum(axis=2)
    a_is_riskier = variances[:, 0] >= variances[:, 1]

    replicated = np.zeros((len(table), REPLICATES), np.float32)
    for rows, draws in draws_by_rows(fit, choices):
        some = (
            draws[np.linspace(0, draws.size - 1, REPLICATES).astype(int)] if draws.shape else draws
        )
        trials = Trials.asked(choices[rows])
        for block in trials.blocks(REPLICATES):
            own, log_odds = rows[block], some.model.log_odds(some.values, trials[block])
            chances = special.expit(np.where(a_is_riskier[own], log_odds, -log_odds))
            risky = random_successes(choices.counts[own], chances, REPLICATES, rng)
            np.add.at(replicated, groups[own], risky.T)
    counts = np.bincount(groups, choices.counts)
    shares = np.where(a_is_riskier, choices.answers, 1 - choices.answers)
    observed = np.bincount(groups, choices.counts * shares)
    lower, upper = np.quantile(replicated, [(1 - level) / 2, (1 + level) / 2], axis=1) / counts
    higher = np.sign((replicated - observed[:, None].astype(np.float32)).round(3))
    return table.assign(
        answers=counts,
        observed=observed / counts,
        predicted=replicated.mean(axis=1) / counts,
        lower=lower,
        upper=upper,
        p=(1 + higher.mean(axis=1, dtype=float)) / 2,
    ).rename_axis(columns=interval_name("predictive", level))


def _groups(choices: Choices, by: str) -> tuple[Indices, pd.DataFrame]:
    """Each row's group, and a table with a row for each group."""
    if not isinstance(by, str):
        raise InputError(f"by={by!r} is not a name; give 'question', 'person' or another column.")
    if by != "question":
        groups, names = pd.factorize(choices.column(by), use_na_sentinel=False)
        return groups, Table(index=pd.Index(names, name=by))
    branches = np.stack([choices.outcomes, choices.probabilities], axis=-1)
    groups = row_groups(branches)
    lotteries = [
        [", ".join(f"{x:,.10g} ({p:.3g})" for x, p in lottery if p) for lottery in question]
        for question in branches[np.unique(groups, return_index=True)[1]].tolist()
    ]
    return groups, Table(lotteries, pd.RangeIndex(1, len(lotteries) + 1, name=by), ["a", "b"])


def surprises(fit: Fitted, choices: Choices | None = None, *, count: int = 5) -> pd.DataFrame:
    """List the answers that the fit finds least likely.

    Parameters
    ----------
    fit : Fit, Fits or Population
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
