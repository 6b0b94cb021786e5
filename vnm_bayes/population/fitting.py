"""Fit a whole study at once."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.backends.mle import estimate
from vnm_bayes.backends.sampling import Settings, check_run, convergence, sample
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.seeds import Seed, whole_seed
from vnm_bayes.errors import InputError, check_option, warned
from vnm_bayes.model.assumptions import keywords_in
from vnm_bayes.model.prior import Prior, assumed, joint_prior, sigma_range
from vnm_bayes.model.utility import Family
from vnm_bayes.model.weighting import Weighting
from vnm_bayes.population import gibbs
from vnm_bayes.population.density import PopulationDensity
from vnm_bayes.population.hierarchy import Hierarchy, State, stacked
from vnm_bayes.population.members import answering_people, check_members, group_numbers, listed
from vnm_bayes.population.person import CRITERIA
from vnm_bayes.population.posterior import PopulationDraws
from vnm_bayes.population.result import Population
from vnm_bayes.result.flags import flag
from vnm_bayes.result.summary import shown_outcomes

# Beyond either of these, full sampling takes more than a few minutes.
MOST_PEOPLE, MOST_ANSWERS = 150, 30_000
SETTINGS = Settings(
    CRITERIA,
    first_draws=500,
    most_draws=1000,
    tune=400,
    target_accept=0.95,
    most_runs=3,
    most_doublings=2,
    max_depth=8,
)
# No one's sigma is below this share of the low end of the prior's range. Otherwise people who never
# contradict themselves drive the spread of precisions to thousands, where no sampler can move.
FLOOR = 0.3
# The approximate method is flagged if its chains differ by more than this in utility, or in R-hat.
DISAGREEMENT, ROUGH_R_HAT = 0.03, 1.2


def fit_population(
    choices: Choices,
    *,
    by: str | None = None,
    method: str | None = None,
    shape: str | None = None,
    domain: ArrayLike | None = None,
    lipschitz: None = None,
    max_precision: None = None,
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
    chains: int | None = None,
    seed: Seed = None,
    progress: bool = True,
) -> Population:
    """Fit everyone together, so that each person's estimate borrows from the others' answers.

    Each person has a curve and a precision as in `fit_bayes`. Their coordinates are normal over
    people, with a mean for each group and one full covariance, which are learned.

    Parameters
    ----------
    choices : Choices
        With a ``person`` column.
    by : str, optional
        The column that puts each person in a group, such as ``"treatment"``.
    method : {"full", "approximate"}, optional
        "full" samples a PyMC model with NUTS, and is the default up to 150 people and 30,000
        answers. "approximate" is a Gibbs run of fixed length.
    shape : str, optional
        As for `fit_bayes`, for everyone. By default "increasing", as most studies have people who
        like risk.
    domain : (float, float), optional
        The outcomes at which everyone's u is 0 and 1. By default, that of `choices`.
    lipschitz : None
        Only `fit_mle` has this limit; here, use `prior`.
    max_precision : None
        Only `fit_mle` has this limit; here, use `prior`.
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
        Beliefs about a group's typical person.
    draws : int, optional
        How many to keep from each chain. By default, 500 or more for "full", and 200 for
        "approximate".
    chains : int, optional
        How many to run. By default, 4 for "full" and 2 for "approximate".
    seed : int, optional
        The same seed gives the same draws. The one used is in ``details["seed"]``.
    progress : bool
        Whether to show progress.

    Returns
    -------
    Population
        A mapping from person to `Fit`, with each group's typical person.

    Warns
    -----
    VnmBayesWarning
        For each of the population's flags.

    Examples
    --------
    >>> population = vb.fit_population(study, shape="increasing", seed=1, progress=False)
    >>> population.method, len(population)
    ('full', 3)
    >>> band = population[2].band([25])
    >>> band["lower"].item() < 0.5 < band["upper"].item()
    True
    """
    check_choices(choices)
    if not isinstance(prior, Prior | None):
        raise InputError(
            f"prior= is a {type(prior).__name__}; for a population give vb.Prior(...)."
        )
    assumptions = assumed(prior, **keywords_in(locals()))
    assumptions = assumptions.shaped("increasing", "most studies have people who like risk")
    everyone = choices if domain is None else choices.on_domain(domain)
    choices = answering_people(everyone)
    check_members(everyone, choices)
    people = pd.factorize(choices.column("person"))[0]
    if method is None:
        small = people.max() < MOST_PEOPLE and choices.answered.sum() <= MOST_ANSWERS
        method = "full" if small else "approximate"
    check_option("method", method, METHODS)
    run, usual_chains = METHODS[method]
    chains = usual_chains if chains is None else chains

    person_prior = joint_prior(prior, choices, assumptions)
    check_run(draws, chains, person_prior.size * len(choices.people))
    if assumptions.sigma is None:
        person_prior = replace(
            person_prior, floor=FLOOR * sigma_range(prior or Prior(), choices)[0]
        )
    hierarchy = Hierarchy(
        person_prior.model.compile(choices, people),
        person_prior,
        group_numbers(choices, people, by),
    )
    state, flags, details = run(
        hierarchy, shown_outcomes(choices, 8), draws, chains, whole_seed(seed), progress
    )
    posterior = PopulationDraws(
        person_prior, hierarchy.groups, state._replace(people=state.people.astype(np.float32))
    )
    if backwards := _reversed(choices, people, hierarchy, posterior):
        flags |= flag("reversed_people", people=listed(backwards))
    if person_prior.floor * np.median(posterior.typical().sample.values["precision"]) > 0.6:
        flags |= flag("noiseless", floor=person_prior.floor)
    return warned(Population(method, everyone, by, posterior, flags, details, progress))


type Run = tuple[State, dict[str, str], dict[str, Any]]


def _full(
    hierarchy: Hierarchy,
    outcomes: Floats,
    draws: int | None,
    chains: int,
    seed: int,
    progress: bool,
) -> Run:
    density = PopulationDensity(hierarchy, *gibbs.pilot(hierarchy, seed))

    def states(points: Floats) -> State:
        return stacked([stacked([density.state(point) for point in chain]) for chain in points])

    def monitored(points: Floats) -> Floats:
        posterior = PopulationDraws(hierarchy.prior, hierarchy.groups, states(points))
        return np.dstack(
            [posterior.monitored(outcomes), posterior.typical().sample.values["precision"]]
        )

    points, _, checks = sample(density, monitored, SETTINGS, draws, chains, seed, progress)
    return states(points), CRITERIA.flags(checks), checks


def _approximate(
    hierarchy: Hierarchy,
    outcomes: Floats,
    draws: int | None,
    chains: int,
    seed: int,
    progress: bool,
) -> Run:
    state = gibbs.sample(hierarchy, draws, chains, seed, progress)
    series = PopulationDraws(hierarchy.prior, hierarchy.groups, state).monitored(outcomes)
    halves = np.vstack([half.mean(axis=1) for half in np.array_split(series, 2, axis=1)])
    apart = float(np.ptp(halves, axis=0).max())
    checks = convergence(series) | {"disagreement": apart, "seed": seed}
    settled = apart <= DISAGREEMENT and checks["r_hat"] <= ROUGH_R_HAT
    return state, {} if settled else flag("unsettled", apart=apart), checks


METHODS = {"full": (_full, 4), "approximate": (_approximate, 2)}


def _reversed(
    choices: Choices, people: Indices, hierarchy: Hierarchy, posterior: PopulationDraws
) -> list[Hashable]:
    """Those whose answers look reversed. Only people who are fitted badly are examined."""
    null = -np.log(2) * np.bincount(people, choices.counts * choices.answered)
    log_likelihoods = hierarchy.log_likelihoods(posterior.state.people[0, -1])
    return [
        choices.people[index]
        for index in np.flatnonzero(log_likelihoods < 0.9 * null).tolist()
        if "reversed" in estimate(choices[people == index], hierarchy.prior.assumptions).flags
    ]
