"""Run a population's chains until everything that is reported has settled."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from vnm_bayes.arrays import Indices, Mask
from vnm_bayes.backends.sampling import Criteria, convergence
from vnm_bayes.parallel import tracked
from vnm_bayes.population.chain import Chain
from vnm_bayes.population.effects import effects
from vnm_bayes.population.hierarchy import Hierarchy, State
from vnm_bayes.population.likelihood import Likelihood
from vnm_bayes.population.measures import Measures
from vnm_bayes.population.posterior import PopulationDraws, Series

CRITERIA = Criteria(highest_r_hat=1.05, fewest_effective=100)
DRAWS = 250
# A run that fails its checks grows by this factor, up to so many sweeps. A large study stops
# sooner: when a chain's sweeps times the answers, with 25 more for each person, reach `MOST_WORK`.
GROWTH, MOST_SWEEPS, MOST_WORK = 1.5, 12_000, 6e8
# After each check, up to this share of the people get extra moves, if their steps are so short.
SLOW_SHARE, SHORT_STEP = 0.05, 0.55
# In a study with fewer answers, threads spend their time waiting for the interpreter.
THREADED_ANSWERS = 8000

type Checks = dict[str, Any]


def sample(
    hierarchy: Hierarchy, draws: int | None, chains: int, seed: int, progress: bool
) -> tuple[PopulationDraws, Checks, list[Checks]]:
    """The draws, the checks of the population's quantities, and those of each person's."""
    likelihood, draws, people = Likelihood(hierarchy, progress), draws or DRAWS, hierarchy.shape[0]
    measures = Measures.of(hierarchy.prior.model, hierarchy.choices)
    work = len(likelihood.trials) + 25 * people
    most = np.clip(MOST_WORK / work, 2000, MOST_SWEEPS) * draws / DRAWS
    started = [
        Chain(hierarchy, likelihood, rng) for rng in np.random.default_rng(seed).spawn(chains)
    ]
    threads = joblib.cpu_count() if work >= THREADED_ANSWERS else 1
    warm_up = 150 + people // 8
    run = Run(started, warm_up, draws, threads, progress)
    length, slow = max(draws, 2 * warm_up), np.zeros(people, dtype=bool)
    while True:
        posterior = PopulationDraws(hierarchy.prior, hierarchy.regressors, run.extended(length))
        checks = worst(_checks(posterior, measures)) | {"seed": seed, "sweeps": length}
        own = [checked(posterior.measured(index, measures), measures) for index in range(people)]
        if length >= most or not CRITERIA.flags(worst([checks, *own])):
            return posterior, checks, own
        slow[_slowest(own, run.chains, slow)] = True
        if slow.any():
            extra = Likelihood(hierarchy, progress, np.flatnonzero(slow))
            for chain in run.chains:
                chain.slow = extra
        length = int(min(length * GROWTH, most) + 1)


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


def _slowest(own: list[Checks], chains: list[Chain], known: Mask) -> Indices:
    """More people who fail their checks, and whose short steps say that the cause is their own."""
    sizes = np.min([chain.people_move.sizes[:, 0] for chain in chains], axis=0)
    failing = np.array([bool(CRITERIA.flags(one)) for one in own])
    found = np.flatnonzero(failing & (sizes < SHORT_STEP) & ~known)
    ranked = found[np.argsort([own[index]["ess"] for index in found])]
    return ranked[: int(np.ceil(SLOW_SHARE * len(own)))]


class Run:
    """Chains, and an evenly thinned record of each that never holds twice the `draws`."""

    def __init__(
        self, chains: list[Chain], warm_up: int, draws: int, threads: int, progress: bool
    ) -> None:
        self.chains, self.draws, self.threads, self.progress = chains, draws, threads, progress
        self.records: list[list[State]] = [[] for _ in chains]
        self.length, self.stride = 0, 1
        self._repeat("Warm-up", warm_up, lambda chain, _: chains[chain].warm_up(warm_up))

    def extended(self, length: int) -> State:
        """The draws of a run of so many sweeps."""
        while length >= 2 * self.draws * self.stride:
            self.stride *= 2
            self.records = [record[::2] for record in self.records]

        def sweep(chain: int, number: int) -> None:
            self.chains[chain].sweep()
            if (self.length + number) % self.stride == 0:
                self.records[chain].append(self.chains[chain].state)

        self._repeat(f"Sweeps, up to {length:,} a chain", length - self.length, sweep)
        self.length = length
        # The start of a run that needed extending is the likeliest to be still warming up.
        count = len(self.records[0])
        first = min(count - self.draws, count // 5)
        chosen = np.linspace(first, count - 1, self.draws).round().astype(int)
        return State._make(
            np.array([[record[index][part] for index in chosen] for record in self.records])
            for part in range(len(State._fields))
        )

    def _repeat(self, label: str, count: int, step: Callable[[int, int], None]) -> None:
        """Call ``step(chain, number)`` so many times for each chain."""
        bar, stop = tracked(None, label, self.progress, count * len(self.chains)), threading.Event()

        def run(chain: int) -> None:
            for number in range(count):
                if stop.is_set():
                    raise CancelledError
                step(chain, number)
                bar.update()

        # The chains are the threads; more inside the matrix products would only contend with them.
        with bar, threadpool_limits(1), ThreadPoolExecutor(self.threads) as pool:
            try:
                list(pool.map(run, range(len(self.chains))))
            finally:
                stop.set()
