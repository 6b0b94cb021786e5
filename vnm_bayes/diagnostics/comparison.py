"""Which assumptions predict the answers best, out of sample."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.choices import POOLED_PERSON, Choices
from vnm_bayes.data.seeds import Seed
from vnm_bayes.diagnostics.fitted import Fitted, answered, check_fitted, kind_of
from vnm_bayes.diagnostics.held_out import assign_folds, cross_validated, leave_one_out
from vnm_bayes.errors import InputError, check_whole, warn
from vnm_bayes.population.result import TYPICAL
from vnm_bayes.result.export import entries
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.table import Table


def compare(
    fits: Mapping[Any, Fitted],
    *,
    by_person: bool = False,
    folds: int = 10,
    seed: Seed = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Score fits of the same answers by how well they predict answers that they have not seen.

    If all are posteriors, this is ArviZ's leave-one-out estimate (Vehtari, Gelman and Gabry,
    2017). If an MLE takes part, or that estimate is unreliable, every fit is made again on the
    same folds. For several people, the standard errors are clustered by person.

    Parameters
    ----------
    fits : mapping from name to Fit, Fits or Population
        Two or more, of the same answers.
    by_person : bool
        Whether to give a study's table for each person, and not their total.
    folds : int
        The number of folds, at least 2, if cross-validation is needed.
    seed : int
        For assigning answers to folds at random.
    progress : bool
        Whether to show progress.

    Returns
    -------
    DataFrame
        Best first: the ``score``, a sum of log predictive probabilities; its ``difference`` from
        the best, with the ``standard_error`` of that; and whether the fit is ``tenable``, within
        two standard errors or 4 points of the best.

    Examples
    --------
    >>> noisy = vb.fit_mle(choices, sigma=0.5)
    >>> vb.compare({"fitted": mle, "noisy": noisy})["tenable"].to_dict()
    {'fitted': True, 'noisy': False}
    """
    _check(fits)
    check_whole("folds", folds, 2)
    answers = _shared_answers(fits)
    first = next(iter(answers.values()))
    check_whole("The number of answers", int(np.ceil(first.counts).sum()), 2)
    column = POOLED_PERSON if first.is_pooled else "person"
    people, names = pd.factorize(first.columns.get(column, np.zeros(len(first))))
    if by_person and len(names) < 2:
        raise InputError("by_person=True is for the answers of several people; leave it out.")

    # Scores are for one answer of each entry, which stands for `times` of them.
    times = np.where(first.counts % 1, 1, first.counts)
    method, scores = "leave-one-out", []
    if all(kind_of(fit) == "credible" for fit in fits.values()):
        scores = [leave_one_out(fit, answers[name], times) for name, fit in fits.items()]
    if not scores or any(score is None for score in scores):
        held = assign_folds(times.astype(int), people, folds, np.random.default_rng(seed))
        method = f"{len(held)}-fold cross-validation"
        scores = [
            cross_validated(fit, answers[name], held / times, progress) / times
            for name, fit in fits.items()
        ]
    pointwise = pd.DataFrame(scores, list(fits))
    for name, score in (pointwise @ times / times.sum()).items():
        if score < -1.2 * np.log(2) and kind_of(fits[name]) != "credible":
            warn(
                f"{name!r} predicts worse than coin flips, as an MLE does when it has too few "
                "answers for its parameters. To judge the model itself, compare posteriors."
            )
    if not by_person:
        table = _ranking(pointwise, times, people if len(names) > 1 else None)
    else:
        own = pd.Series(people).groupby(people).indices.values()
        tables = [_ranking(pointwise[rows], times[rows], None) for rows in own]
        table = pd.concat(tables, keys=names, names=["person", None])
    return table.rename_axis(columns=method)


def _check(fits: Mapping[Any, Fitted]) -> None:
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError(
            "Give two or more fits by name, as in {'concave': one, 'increasing': other}."
        )
    for name, fit in fits.items():
        check_fitted(fit)
        if isinstance(fit, Fit) and fit.method == TYPICAL:
            raise InputError(
                f"{name!r} is a typical person, who gave none of these answers. Compare the "
                "populations themselves."
            )


def _shared_answers(fits: Mapping[Any, Fitted]) -> dict[Any, Choices]:
    """Each fit's entries, on its own domain, without anyone whom another could not fit."""
    answers = {name: entries(fit.choices) for name, fit in fits.items()}
    first = next(iter(answers.values())).to_frame()
    for name, own in answers.items():
        if not own.to_frame().equals(first):
            raise InputError(
                f"{name!r} was fitted to other answers; compare fits of the same ones."
            )
    for fit in fits.values():
        answers = {name: answered(fit, own) for name, own in answers.items()}
    if lost := len(first) - len(next(iter(answers.values()))):
        warn(f"Left out {lost:,} answers, by people whose fit failed.")
    return answers


def _ranking(pointwise: pd.DataFrame, times: Floats, people: Indices | None) -> pd.DataFrame:
    behind = pointwise - pointwise.iloc[(pointwise @ times).argmax()]
    difference, count = behind @ times, float(times.sum())
    residuals = behind.sub(difference / count, axis=0)
    if people is None:
        squares = residuals**2 @ times
    else:
        squares, count = ((residuals * times).T.groupby(people).sum() ** 2).sum(), len(set(people))
    error = np.sqrt(squares * count / (count - 1 or np.nan))
    table = Table({"score": pointwise @ times, "difference": difference, "standard_error": error})
    table["tenable"] = -difference <= np.fmax(2 * error, 4)
    return table.sort_values("score", ascending=False)
