"""Hamiltonian Monte Carlo on independent targets, each with its own step size (Neal, 2011)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats, Mask

# With unit masses that suit a normal target, leapfrog steps are unstable from 2.
LONGEST_STEP = 1.3
# Each path shortens its step at random, which frees it from a place more curved than the rest.
SHORTENING = (0.3, 1)


class Target[T](NamedTuple):
    """`moved` gives the point at some offsets from the start, which have a row for each target."""

    start: T
    moved: Callable[[Floats], T]
    force: Callable[[T], Floats]
    log_density: Callable[[T], Floats]


@dataclass
class Move:
    """`sizes` has a row for each target. `chances` are those of accepting the last paths."""

    sizes: Floats
    steps: int
    chances: Floats | float = 0.0

    def __call__[T](
        self, target: Target[T], momenta: Floats, rng: np.random.Generator
    ) -> tuple[T, Floats, Mask]:
        """The end of the paths, their momenta there, and which are accepted."""
        sizes = self.sizes * rng.uniform(*SHORTENING, self.sizes.shape)
        before = target.log_density(target.start) - np.vecdot(momenta, momenta) / 2
        offsets, pushes = np.zeros_like(momenta), sizes / 2 * target.force(target.start)
        for _ in range(self.steps):
            momenta = momenta + pushes
            offsets += sizes * momenta
            end = target.moved(offsets)
            pushes = sizes / 2 * target.force(end)
            momenta += pushes
        gains = target.log_density(end) - np.vecdot(momenta, momenta) / 2 - before
        self.chances = np.where(np.isfinite(gains), np.exp(np.minimum(gains, 0)), 0)
        return end, momenta, rng.random(len(gains)) < self.chances

    def tune(self, rate: float, acceptance: float) -> None:
        changes = np.exp(rate * (np.reshape(self.chances, (-1, 1)) - acceptance))
        self.sizes = np.minimum(self.sizes * changes, LONGEST_STEP)
