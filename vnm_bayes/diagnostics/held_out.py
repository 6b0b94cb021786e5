"""The log probability of each answer, under a fit that has not seen it.

`answers` has an entry in each row, and a score is for one of the `times` answers it stands for.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.diagnostics.fitted import Fitted, draws_by_rows, refitted
from vnm_bayes.errors import warn
from vnm_bayes.model.links import log_probability
from vnm_bayes.model.trials import Trials
from vnm_bayes.parallel import tracked
from vnm_bayes.population.each import Fits
from vnm_bayes.result.fit import Fit

# Among a study's thousands of answers, a few always fail the check of leave-one-out.
UNRELIABLE_SHARE = 0.02


def leave_one_out(fitted: Fitted, answers: Choices, times: Floats) -> Floats | None:
    """By Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry, 2017), if reliable."""
    from arviz_stats.base import array_stats

    scores, unreliable = np.empty(len(answers)), 0.0
    for rows, draws in draws_by_rows(fitted, answers):
        trials = Trials.asked(answers[rows])
        for block in trials.blocks(draws.size):
            own = rows[block]
            pointwise = draws.model.log_likelihood(draws.values, trials[block]) / times[own]
            # ArviZ refuses a likelihood that never varies, as between two equal lotteries.
            pointwise = pointwise.T[:, None] - np.linspace(0, 1e-9, draws.size)
            with np.errstate(all="ignore"):
                scores[own], pareto_k, _ = array_stats.loo(pointwise)
            # A high Pareto k is harmless for an answer that every draw predicts.
            high = ~(pareto_k <= min(1 - 1 / np.log10(draws.size), 0.7))
            unreliable += times[own] @ (high & (scores[own] < -0.05))
    allowed = 0 if isinstance(fitted, Fit) else UNRELIABLE_SHARE * times.sum()
    return scores if unreliable <= allowed else None


def assign_folds(
    times: np.ndarray, people: np.ndarray, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """How many of each entry's answers each fold holds, with shape (folds, entries).

    Each person's answers are spread evenly over the folds.
    """
    order = rng.permutation(len(times))
    order = order[people[order].argsort(kind="stable")]
    ends = np.empty_like(times)
    ends[order] = times[order].cumsum()
    fold = np.arange(min(folds, times.sum()))[:, None]
    return np.asarray((ends + fold) // len(fold) - (ends - times + fold) // len(fold))


def cross_validated(fitted: Fitted, answers: Choices, held: Floats, progress: bool) -> Floats:
    """Each entry's total score. `held` is the share of it that each fold holds out."""
    scores = np.zeros(len(answers))
    for fold, share in enumerate(tracked(held, "Folds", progress), 1):
        again = refitted(fitted, replace(answers, counts=answers.counts * (1 - share)), progress)
        results = again.values() if isinstance(again, Fits) else [again]
        if trouble := [one.flags["sampling"] for one in results if "sampling" in one.flags]:
            warn(f"In fold {fold}: {trouble[0]}")
        unseen, counts = answers[share > 0], (answers.counts * share)[share > 0]
        # Someone with no fit is a coin flip, and no prediction counts as surer than rounding.
        chances = np.nan_to_num(again.predict(unseen), nan=0.5).clip(1e-16, 1 - 1e-16)
        scores[share > 0] += log_probability(
            special.logit(chances), unseen.answers * counts, counts
        )
    return scores
