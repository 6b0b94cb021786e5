"""Several chains on one population, each in a thread."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor

import joblib
import numpy as np

from vnm_bayes.parallel import tracked
from vnm_bayes.population.chain import Chain
from vnm_bayes.population.density import StudyDensity
from vnm_bayes.population.hierarchy import Hierarchy, State
from vnm_bayes.population.posterior import PopulationDraws


class Run:
    """Its `posterior` has the chains' draws, as the last call left them."""

    def __init__(
        self, hierarchy: Hierarchy, draws: int, chains: int, seed: int, progress: bool
    ) -> None:
        self.hierarchy, self.draws, self.progress = hierarchy, draws, progress
        self.density, rngs = StudyDensity(hierarchy), np.random.default_rng(seed).spawn(chains)
        self.chains = [Chain(self.density, draws, rng) for rng in rngs]

    def extend(self, length: int) -> None:
        """Grow each chain to so many sweeps."""
        total = sum(length - chain.sweeps for chain in self.chains)
        tasks = [chain.extend(length) for chain in self.chains]
        label = "More sweeps, as the chains have not settled" if self.chains[0].sweeps else "Sweeps"
        self._finish(tasks, label, total)

    def refresh(self, people: list[int], steps: int) -> None:
        """Move these people on by so many steps in each draw."""
        laggards = StudyDensity(self.hierarchy, np.array(people))
        tasks = [chain.refresh(laggards, steps) for chain in self.chains]
        self._finish(tasks, "More steps for the slowest people", len(tasks) * self.draws)

    def _finish(self, tasks: list[Iterator[int]], label: str, total: int) -> None:
        bar, stop = tracked(None, label, self.progress, total), threading.Event()

        def finish(chain: Chain, task: Iterator[int]) -> State:
            for done in task:
                if stop.is_set():
                    raise CancelledError
                bar.update(done)
            return chain.states()

        with bar, ThreadPoolExecutor(joblib.cpu_count()) as pool:
            try:
                states = list(pool.map(finish, self.chains, tasks))
            finally:
                stop.set()
        state = State._make(map(np.array, zip(*states, strict=True)))
        self.posterior = PopulationDraws(self.hierarchy.prior, self.hierarchy.regressors, state)
