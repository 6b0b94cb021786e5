"""Fit a whole study at once."""

from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.backends.mle import any_maximum
from vnm_bayes.backends.sampling import check_run
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.seeds import Seed, whole_seed
from vnm_bayes.errors import warned
from vnm_bayes.model.assumptions import keywords_in
from vnm_bayes.model.prior import Prior
from vnm_bayes.model.slopes import MonotoneSlopes
from vnm_bayes.model.trials import Trials
from vnm_bayes.model.utility import Family
from vnm_bayes.model.weighting import Weighting
from vnm_bayes.population.checks import CRITERIA, worst
from vnm_bayes.population.hierarchy import Hierarchy
from vnm_bayes.population.measures import Measures
from vnm_bayes.population.members import listed, study_model
from vnm_bayes.population.person import answer_flags
from vnm_bayes.population.posterior import PopulationDraws
from vnm_bayes.population.regressors import Regressors
from vnm_bayes.population.result import Population
from vnm_bayes.population.sampling import sample
from vnm_bayes.result.flags import LIKELY_CAUSE, flag


def fit_population(
    choices: Choices,
    *,
    formula: str | None = None,
    by: str | None = None,
    shape: str | None = None,
    domain: ArrayLike | None = None,
    sigma: float | None = None,
    family: str | Family | None = None,
    noise: str | None = None,
    weighting: str | Weighting | None = None,
    loss_weighting: str | Weighting | None = None,
    ranking: str | None = None,
    lapse: bool | None = None,
    bias: bool | None = None,
    context: bool | None = None,
    wealth: float | None = None,
    fixed: Mapping[str, float] | None = None,
    prior: Prior | None = None,
    draws: int | None = None,
    chains: int = 4,
    seed: Seed = None,
    progress: bool = True,
) -> Population:
    """Fit everyone together, so that each person's estimate borrows from the others' answers.

    Each person has a curve and a precision much as in `fit_bayes`. In a condition, their parameters
    are ``design row @ coefficients + their own deviation``, on the prior's normal scale. A term
    that varies within people has an effect that varies between them. The run grows until everything
    reported, each person included, has an R-hat of at most 1.05 and 100 effective draws.

    Parameters
    ----------
    choices : Choices
        With a ``person`` column.
    formula : str, optional
        Terms in the columns of `choices`, such as ``"age + female * cue"``, which act on the curve,
        the noise and every parameter. A column of numbers is continuous unless wrapped in ``C()``.
    by : str, optional
        A column of groups or conditions, such as ``"treatment"``: short for the formula
        ``"C(treatment)"``. It is paired for people who answer under several.
    shape : str, optional
        As for `fit_bayes`, for everyone. By default "increasing", as most studies have people who
        like risk.
    domain : (float, float), optional
        The outcomes at which everyone's u is 0 and 1. By default, that of `choices`.
    sigma : float, optional
        Fixes everyone's noise scale, in utility.
    family : str or Family, optional
        As for `fit_mle`. Each person has their own parameters.
    noise : str, optional
        "logit" by default, or "probit", as for `fit_mle`.
    weighting : str or Weighting, optional
        As for `fit_mle`, or "free" for any rising function. Each person has their own.
    loss_weighting : str or Weighting, optional
        As for `fit_mle`.
    ranking : str, optional
        As for `fit_mle`.
    lapse : bool, optional
        As for `fit_mle`. Each person has their own.
    bias : bool, optional
        As for `fit_mle`. Each person has their own.
    context : bool, optional
        As for `fit_mle`. Each person has their own.
    wealth : float, optional
        As for `fit_mle`.
    fixed : mapping, optional
        As for `fit_mle`.
    prior : Prior, optional
        Beliefs about the typical person.
    draws : int, optional
        How many to keep from each chain. By default 250; 500 if people give under 50 answers each;
        and up to 1,000 for under 16 people. The longest run allowed grows with it.
    chains : int
        How many to run.
    seed : int, optional
        The same seed gives the same draws. The one used is in ``details["seed"]``.
    progress : bool
        Whether to show progress.

    Returns
    -------
    Population
        A mapping from person to `Fit`, with the typical person and the effects.

    Warns
    -----
    VnmBayesWarning
        For each of the population's flags.

    Examples
    --------
    >>> population = vb.fit_population(study, shape="increasing", seed=1, progress=False)
    >>> len(population)
    3
    >>> band = population[2].band([25])
    >>> band["lower"].item() < 0.5 < band["upper"].item()
    True
    """
    everyone, hierarchy = study_model(choices, formula, by, domain, prior, keywords_in(locals()))
    # A run holds its draws twice, but in single precision.
    check_run(draws, chains, int(np.prod(hierarchy.shape)))
    return warned(_infer(everyone, by, hierarchy, draws, chains, whole_seed(seed), progress))


def refit_population(population: Population, choices: Choices, progress: bool) -> Population:
    """With the same formula, prior and seed."""
    posterior, answers = population.uncertainty, choices[choices.answered]
    regressors = Regressors.of(answers, posterior.regressors.formula)
    hierarchy, seed = Hierarchy(answers, regressors, posterior.prior), population.details["seed"]
    return _infer(choices, population.by, hierarchy, None, 2, seed, progress)


def _infer(
    choices: Choices,
    by: str | None,
    hierarchy: Hierarchy,
    draws: int | None,
    chains: int,
    seed: int,
    progress: bool,
) -> Population:
    """`fit_population` for a hierarchy on the answers in `choices`, without warnings."""
    measures = Measures.of(hierarchy.prior.model, hierarchy.choices)
    posterior, checks, own = sample(hierarchy, measures, draws, chains, seed, progress)
    people, overall = hierarchy.choices.people, worst([checks, *own])
    flags = CRITERIA.flags(overall) if CRITERIA.flags(checks) else {}
    unsettled = [person for person, one in zip(people, own, strict=True) if CRITERIA.flags(one)]
    if unsettled and not flags:
        flags |= flag("unsettled", people=listed(unsettled))
    if "sampling" in flags and (rejecting := _rejecting(hierarchy)):
        flags["sampling"] += LIKELY_CAUSE.format(people=listed(rejecting))
    if backwards := _reversed(hierarchy.choices, posterior):
        flags |= flag("reversed_people", people=listed(backwards))
    floor = hierarchy.prior.floor
    if floor * np.median(posterior.summary({}, measures).get("precision", 0)) > 0.6:
        flags |= flag("noiseless", floor=floor)
    return Population(choices, by, posterior, flags, overall, progress, own)


def _rejecting(hierarchy: Hierarchy) -> list[Hashable]:
    """Those whose answers reject a stated bend."""
    answers, prior = hierarchy.choices, hierarchy.prior
    if not isinstance(prior.slopes, MonotoneSlopes) or not prior.model.supports("convex"):
        return []
    return [
        person
        for person, rows in answers.rows_by_person().items()
        if "shape_rejected" in any_maximum(answers[rows], prior.assumptions).flags
    ]


def _reversed(answers: Choices, posterior: PopulationDraws) -> list[Hashable]:
    """Those whose answers look reversed. Only people who are fitted badly are examined."""
    found, model = [], posterior.prior.model
    for index, (person, rows) in enumerate(answers.rows_by_person().items()):
        own, values = answers[rows], posterior.prior.values(posterior.normals(index)[0, -1])
        fitted = model.log_likelihood(values, Trials.asked(own)).sum()
        if fitted < -0.9 * np.log(2) * own.n_answers and "reversed" in answer_flags(own):
            found.append(person)
    return found
