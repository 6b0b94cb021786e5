"""Run a population's chains until everything that is reported has settled."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from vnm_bayes.backends.sampling import Criteria, convergence
from vnm_bayes.parallel import tracked
from vnm_bayes.population.density import StudyDensity
from vnm_bayes.population.effects import effects
from vnm_bayes.population.hierarchy import Hierarchy, State
from vnm_bayes.population.measures import Measures
from vnm_bayes.population.posterior import PopulationDraws, Series

if TYPE_CHECKING:
    from vnm_bayes.population.chain import Chain

CRITERIA = Criteria(highest_r_hat=1.05, fewest_effective=100)
DRAWS = 250
# A run that fails its checks grows, up to so many sweeps a chain. A large study stops sooner: when
# its sweeps times its density's `work` reach `MOST_WORK`, which takes a chain about five minutes.
MOST_SWEEPS, MOST_WORK = 100_000, 2.5e11
# Chains with under so many effective draws, at so many times their first length, will not meet.
APART, PATIENCE = 12, 8

type Checks = dict[str, Any]


def sample(
    hierarchy: Hierarchy, draws: int | None, chains: int, seed: int, progress: bool
) -> tuple[PopulationDraws, Checks, list[Checks]]:
    """The draws, the checks of the population's quantities, and those of each person's."""
    from vnm_bayes.population.chain import Chain

    density, draws, people = StudyDensity(hierarchy), draws or DRAWS, hierarchy.shape[0]
    measures = Measures.of(hierarchy.prior.model, hierarchy.choices)
    first = length = max(1500 + 3 * people, 6 * draws)
    most = min(max(MOST_WORK / density.work, 2 * length), MOST_SWEEPS) * draws / DRAWS
    # The chains are the threads; more inside the matrix products would only contend with them.
    with threadpool_limits(1):
        started = [Chain(density, draws, rng) for rng in np.random.default_rng(seed).spawn(chains)]
        while True:
            state = _run(started, length, progress)
            posterior = PopulationDraws(hierarchy.prior, hierarchy.regressors, state)
            checks = worst(_checks(posterior, measures)) | {"seed": seed, "sweeps": length}
            hopeless = length >= most or (length >= PATIENCE * first and checks["ess"] < APART)
            own = []
            if hopeless or not CRITERIA.flags(checks):
                own = [checked(posterior.measured(i, measures), measures) for i in range(people)]
            if hopeless or not CRITERIA.flags(overall := worst([checks, *own])):
                return posterior, checks, own
            # Effective draws grow with the length, but few are too roughly counted to rely on.
            growth = np.clip(1.2 * CRITERIA.fewest_effective / overall["ess"], 1.4, 2)
            length = int(min(length * growth, most) + 1)


def checked(series: Series, measures: Measures) -> Checks:
    return convergence(np.dstack([measures.bounded(name, one) for name, one in series.items()]))


def worst(checks: list[Checks]) -> Checks:
    r_hats, sizes = np.array([(one["r_hat"], one["ess"]) for one in checks]).T
    return checks[0] | {"r_hat": float(r_hats.max()), "ess": float(sizes.min())}


def _checks(posterior: PopulationDraws, measures: Measures) -> list[Checks]:
    found = [checked(posterior.summary({}, measures), measures)]
    found.append(checked(posterior.spread(measures), measures))
    # An effect on loss aversion is infinite, or undefined, where that is beyond the domain.
    changes = [one for term in effects(posterior, measures, {}).values() for one in term.values()]
    if finite := [one for one in changes if np.isfinite(one).all()]:
        found.append(convergence(np.dstack(finite)))
    return found


def _run(chains: list["Chain"], length: int, progress: bool) -> State:
    """Extend each chain to so many sweeps, and return their draws."""
    total, stop = sum(length - chain.sweeps for chain in chains), threading.Event()
    bar = tracked(None, f"Sweeps, up to {length:,} a chain", progress, total)

    def extend(chain: "Chain") -> State:
        while (before := chain.sweeps) < length:
            if stop.is_set():
                raise CancelledError
            chain.advance()
            bar.update(min(chain.sweeps, length) - before)
        return chain.states()

    with bar, ThreadPoolExecutor(joblib.cpu_count()) as pool:
        try:
            return State._make(map(np.array, zip(*pool.map(extend, chains), strict=True)))
        finally:
            stop.set()
