"""The bootstrap of the MLE (Efron and Tibshirani, 1993)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats, random_successes
from vnm_bayes.backends.mle import mle_of
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.seeds import Seed, whole_seed
from vnm_bayes.errors import InputError, check_option, check_whole, warned
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.prior import joint_prior
from vnm_bayes.model.trials import Trials
from vnm_bayes.parallel import tracked
from vnm_bayes.result.clustering import Clusters
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.result.flags import flag
from vnm_bayes.result.region import LikelihoodRegion
from vnm_bayes.result.replicates import Replicates
from vnm_bayes.solvers.nested import search_for

MOST_REPLICATES = 100_000
# A bootstrap is flagged if over this share of its replicates have a precision of 0 or infinity.
IRREGULAR = 0.05

type Resampler = Callable[[np.random.Generator], Trials]


def bootstrap(
    fit: Fit,
    *,
    by: str | None = None,
    replicates: int = 1000,
    seed: Seed = None,
    progress: bool = True,
) -> Fit:
    """Refit the MLE to many resampled sets of answers, and take percentile intervals.

    Replicates of separated answers hardly vary, so there an interval holds the profile one too.

    Parameters
    ----------
    fit : Fit
        From either backend; only its choices and assumptions matter. Every replicate keeps its
        shape.
    by : str, optional
        "model", the parametric bootstrap, simulates answers from the MLE. "answer" resamples the
        answers. "person" resamples the people of ``choices.pooled()``. The default is "person" for
        pooled people, and else "model".
    replicates : int
        How many times to refit.
    seed : int, optional
        The same seed gives the same replicates. The one used is in ``details["seed"]``.
    progress : bool
        Whether to show progress.

    Returns
    -------
    Fit
        Whose estimate is the MLE.

    Warns
    -----
    VnmBayesWarning
        For each of the fit's flags.

    Examples
    --------
    >>> band = vb.bootstrap(mle, replicates=200, seed=1).band([25])
    >>> band.columns.name, bool(band["lower"].item() < mle.utility(25) < band["upper"].item())
    ('90% bootstrap interval', True)
    """
    check_fit(fit)
    fit.assumptions.check_searchable()
    check_whole("replicates", replicates, 10)
    if replicates > MOST_REPLICATES:
        raise InputError(f"replicates={replicates} is past the limit of {MOST_REPLICATES:,}.")
    mle = mle_of(fit, fit.assumptions)
    best = mle.uncertainty
    assert isinstance(best, LikelihoodRegion)
    by = by or ("person" if best.clusters else "model")
    check_option("by", by, RESAMPLERS)
    resample, seed = RESAMPLERS[by](best), whole_seed(seed)
    rng = np.random.default_rng(seed)

    rows, irregular = [], 0
    for _ in tracked(range(replicates), "Replicates", progress):
        search = search_for(best.model, resample(rng))
        found = search.settle(search.local_search([best.estimate])[0])
        values = search.values(found.point.coordinates)
        if best.model.free_form:
            theta = search.theta(found.point)
            values["precision"] = theta.values[-1]
            values["utility"] = theta.normalised()(best.theta.knots)
        irregular += found.separated or not values["precision"]
        rows.append(values)
    stacked = {name: np.array([[row[name] for row in rows]]) for name in rows[0]}
    model = best.model
    if model.free_form:
        model = model.on_knots(best.theta.knots)
        _fill_undefined(stacked["utility"][0], mle, rng)

    flags = dict(mle.flags)
    if irregular > IRREGULAR * replicates:
        flags |= flag("irregular", share=irregular / replicates)
    details = {"replicates": replicates, "resampled": by, "seed": seed}
    draws = Replicates(Preferences(model, stacked), original=best)
    return warned(Fit("bootstrap", mle.choices, mle.assumptions, draws, flags, details))


def _by_model(best: LikelihoodRegion) -> Resampler:
    trials, person = best.search.trials, best.point
    chances = special.expit(person.model.log_odds(person.values, trials))
    return lambda rng: replace(
        trials, successes=random_successes(trials.counts, chances, 1, rng)[0]
    )


def _by_answer(best: LikelihoodRegion) -> Resampler:
    rows = Trials.asked(best.search.trials.choices)
    times = np.where(rows.counts % 1, 1, rows.counts)
    return lambda rng: _weighted(
        rows, rng.multinomial(int(times.sum()), times / times.sum()) / times
    )


def _by_person(best: LikelihoodRegion) -> Resampler:
    clusters: Clusters | None = best.clusters
    if clusters is None:
        raise InputError("by='person' needs the answers of several people; fit choices.pooled().")
    even = np.full(clusters.count, 1 / clusters.count)
    return lambda rng: _weighted(clusters.trials, rng.multinomial(len(even), even)[clusters.people])


RESAMPLERS = {"model": _by_model, "answer": _by_answer, "person": _by_person}


def _weighted(trials: Trials, weights: np.ndarray) -> Trials:
    scaled = replace(trials, successes=trials.successes * weights, counts=trials.counts * weights)
    return scaled[np.flatnonzero(weights)]


def _fill_undefined(utilities: Floats, mle: Fit, rng: np.random.Generator) -> None:
    """At a precision of 0 every curve fits alike, so such a replicate takes one from the prior."""
    undefined = np.isnan(utilities[:, -1])
    if undefined.any():
        shape = "increasing" if mle.assumptions.shape == "free" else mle.assumptions.shape
        prior = joint_prior(None, Choices.from_questions([], domain=mle.domain), Assumptions(shape))
        people = prior.draw(int(undefined.sum()), rng)
        utilities[undefined] = prior.model.utility(mle.theta.knots, people)
