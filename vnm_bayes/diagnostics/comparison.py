"""Which assumptions predict a person's answers best, out of sample."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.bayes import infer
from vnm_bayes.backends.mle import estimate
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.seeds import Seed
from vnm_bayes.errors import InputError, check_whole, warn
from vnm_bayes.model.noise import LOGIT
from vnm_bayes.parallel import tracked
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit, check_fit


def compare(
    fits: Mapping[Any, Fit], *, folds: int = 10, seed: Seed = 0, progress: bool = True
) -> pd.DataFrame:
    """Score fits of the same answers by how well they predict answers that they have not seen.

    If all are posteriors, this is ArviZ's leave-one-out estimate. If an MLE takes part, or that
    estimate is unreliable, every fit is made again on the same folds.

    Parameters
    ----------
    fits : mapping from name to Fit
    folds : int
    seed : int
        For dealing answers into folds.
    progress : bool

    Returns
    -------
    DataFrame
        Best first: the ``score``, a sum of log predictive probabilities; its ``difference`` from
        the best, with the ``standard_error`` of that; and whether the fit is ``tenable``, within
        two standard errors or 4 points of the best.

    Examples
    --------
    >>> convex = vb.fit_mle(choices, shape="convex")
    >>> vb.compare({"concave": mle, "convex": convex})["tenable"].to_dict()
    {'concave': True, 'convex': False}
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError(
            "Give two or more fits by name, as in {'concave': one, 'increasing': other}."
        )
    check_whole("folds", folds, 2)
    for fit in fits.values():
        check_fit(fit)
    answers = {name: fit.choices.one_by_one() for name, fit in fits.items()}
    first = next(iter(answers.values()))
    for name, own in answers.items():
        if not own.to_frame().equals(first.to_frame()):
            raise InputError(
                f"{name!r} was fitted to other answers; compare fits of the same ones."
            )
    check_whole("The number of answers", len(first), 2)

    posteriors = all(isinstance(fit.uncertainty, Draws) for fit in fits.values())
    method, scores = "leave-one-out", [_left_out(fit) for fit in fits.values() if posteriors]
    if not posteriors or any(score is None for score in scores):
        fold = np.random.default_rng(seed).permutation(len(first)) % folds
        method = f"{min(folds, len(first))}-fold cross-validation"
        scores = [
            _cross_validated(fit, answers[name], fold, progress) for name, fit in fits.items()
        ]
    pointwise = pd.DataFrame(scores, list(fits))
    behind = pointwise - pointwise.iloc[pointwise.sum(axis=1).argmax()]
    difference, error = behind.sum(axis=1), behind.std(axis=1) * np.sqrt(len(first))
    table = pd.DataFrame(
        {"score": pointwise.sum(axis=1), "difference": difference, "standard_error": error}
    )
    table["tenable"] = -difference <= np.maximum(2 * error, 4)
    return table.sort_values("score", ascending=False).rename_axis(columns=method)


def _left_out(fit: Fit) -> Floats | None:
    """Each answer's score, if importance sampling can give it."""
    import arviz as az

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module="arviz")
        loo = az.loo(fit.to_datatree(), pointwise=True)
    scores = np.asarray(loo.elpd_i)
    # A high Pareto k is harmless for an answer that every draw predicts.
    return None if ((np.asarray(loo.pareto_k) > loo.good_k) & (scores < -0.05)).any() else scores


def _cross_validated(fit: Fit, answers: Choices, fold: np.ndarray, progress: bool) -> Floats:
    scores, draws = np.empty(len(answers)), fit.uncertainty
    for held in tracked(np.unique(fold), "Folds", progress):
        seen, unseen = answers[fold != held], answers[fold == held]
        if isinstance(draws, Draws):
            refit = infer(
                seen,
                fit.assumptions,
                draws.prior,
                chains=2,
                seed=fit.details["seed"],
                progress=False,
            )
            if "sampling" in refit.flags:
                warn(f"In fold {held + 1}: {refit.flags['sampling']}")
        else:
            refit = estimate(seen, fit.assumptions)
        # No prediction counts as surer than rounding.
        log_odds = special.logit(refit.predict(unseen).clip(1e-16, 1 - 1e-16))
        scores[fold == held] = LOGIT.log_likelihood(
            log_odds, unseen.answers * unseen.counts, unseen.counts
        )
    return scores
