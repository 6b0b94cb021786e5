"""Which assumptions predict a person's answers best, out of sample."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.refitting import refit
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.seeds import Seed
from vnm_bayes.errors import InputError, check_whole, warn
from vnm_bayes.model.links import log_probability
from vnm_bayes.parallel import tracked
from vnm_bayes.result.export import entries
from vnm_bayes.result.fit import Fit, check_fit


def compare(
    fits: Mapping[Any, Fit], *, folds: int = 10, seed: Seed = 0, progress: bool = True
) -> pd.DataFrame:
    """Score fits of the same answers by how well they predict answers that they have not seen.

    If all are posteriors, this is ArviZ's leave-one-out estimate (Vehtari, Gelman and Gabry,
    2017). If an MLE takes part, or that estimate is unreliable, every fit is made again on the
    same folds.

    Parameters
    ----------
    fits : mapping from name to Fit
        Two or more, of the same answers.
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
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError(
            "Give two or more fits by name, as in {'concave': one, 'increasing': other}."
        )
    check_whole("folds", folds, 2)
    for fit in fits.values():
        check_fit(fit)
    answers = {name: entries(fit.choices) for name, fit in fits.items()}
    first = next(iter(answers.values()))
    for name, own in answers.items():
        if not own.to_frame().equals(first.to_frame()):
            raise InputError(
                f"{name!r} was fitted to other answers; compare fits of the same ones."
            )
    check_whole("The number of answers", int(np.ceil(first.counts).sum()), 2)

    # Scores are for one answer of each entry, which stands for `times` of them.
    times = np.where(first.counts % 1, 1, first.counts)
    method, scores = "leave-one-out", []
    if all(fit.uncertainty.kind == "credible" for fit in fits.values()):
        scores = [_loo_scores(fit, times) for fit in fits.values()]
    if not scores or any(score is None for score in scores):
        held = _assign_folds(times.astype(int), folds, np.random.default_rng(seed))
        method = f"{len(held)}-fold cross-validation"
        scores = [
            _cross_validated(fit, answers[name], held / times, progress) / times
            for name, fit in fits.items()
        ]
    pointwise = pd.DataFrame(scores, list(fits))
    behind = pointwise - pointwise.iloc[(pointwise @ times).argmax()]
    difference, count = behind @ times, times.sum()
    error = np.sqrt(behind.sub(difference / count, axis=0) ** 2 @ times * count / (count - 1))
    table = pd.DataFrame(
        {"score": pointwise @ times, "difference": difference, "standard_error": error}
    )
    table["tenable"] = -difference <= np.maximum(2 * error, 4)
    return table.sort_values("score", ascending=False).rename_axis(columns=method)


def _loo_scores(fit: Fit, times: Floats) -> Floats | None:
    """Each answer's score by PSIS (Vehtari, Gelman and Gabry, 2017), if that is reliable."""
    import arviz as az

    tree = fit.to_datatree()
    tree["log_likelihood"]["choice"] = tree["log_likelihood"]["choice"] / times
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module="arviz")
        loo = az.loo(tree, pointwise=True)
    scores = np.asarray(loo.elpd_i)
    # A high Pareto k is harmless for an answer that every draw predicts.
    return None if ((np.asarray(loo.pareto_k) > loo.good_k) & (scores < -0.05)).any() else scores


def _assign_folds(times: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """How many of each entry's answers each fold holds, with shape (folds, entries)."""
    order = rng.permutation(len(times))
    ends = np.empty_like(times)
    ends[order] = times[order].cumsum()
    fold = np.arange(min(folds, times.sum()))[:, None]
    return np.asarray((ends + fold) // len(fold) - (ends - times + fold) // len(fold))


def _cross_validated(fit: Fit, answers: Choices, held: Floats, progress: bool) -> Floats:
    """Each entry's total score. `held` is the share of it that each fold holds out."""
    scores = np.zeros(len(answers))
    for fold, share in enumerate(tracked(held, "Folds", progress), 1):
        again = refit(fit, replace(answers, counts=answers.counts * (1 - share)))
        if "sampling" in again.flags:
            warn(f"In fold {fold}: {again.flags['sampling']}")
        unseen, counts = answers[share > 0], (answers.counts * share)[share > 0]
        # No prediction counts as surer than rounding.
        log_odds = special.logit(again.predict(unseen).clip(1e-16, 1 - 1e-16))
        scores[share > 0] += log_probability(log_odds, unseen.answers * counts, counts)
    return scores
