"""The MLE of a rival model, which is convex only once its one or two parameters are given.

A search surveys a grid over the parameters' whole range, and climbs from the grid's best peaks. It
finds the maximum of any ordinary likelihood, but proves nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.parameter import Parameter
from vnm_bayes.model.weighting import Weigh, weigher
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem, Solution
from vnm_bayes.solvers.profile import edge

# Grid points for the first parameter and the second, and how many of the grid's peaks to climb.
GRID = (13, 7)
PEAKS = 3
# With over twice this many questions, peaks are first found on a sample of this size.
SAMPLE = 1000
# Slices across each parameter's interval. With 13, an end falls short by under 1% of its distance.
SLICES = 13

# The positions of the parameters that stay as they are.
type Held = int | slice


class Slice(NamedTuple):
    """The convex problem at some coordinates of the parameters, and its solution."""

    coordinates: Floats
    problem: Problem
    solution: Solution

    @property
    def value(self) -> float:
        return self.solution.value


@dataclass(frozen=True, eq=False)
class Search(ABC):
    """One person's answers under a model. With a `price` on precision, see `back_off`."""

    choices: Choices
    assumptions: Assumptions
    price: float = 0.0

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]: ...

    @abstractmethod
    def problem(self, coordinates: Floats) -> Problem: ...

    @abstractmethod
    def peaks(self) -> list[Slice]:
        """The local maxima that the search finds."""

    @abstractmethod
    def climb(self, start: Slice, held: Held = slice(0)) -> Slice:
        """The nearest maximum over the parameters that are not `held`."""

    def loose(self, peak: Slice) -> list[int]:
        """The parameters along which the likelihood may be level."""
        return list(range(len(self.parameters)))

    @property
    def axes(self) -> list[Floats]:
        sizes = zip(self.parameters, GRID, strict=False)
        return [np.linspace(*one.limits, size) for one, size in sizes]

    def estimates(self, coordinates: Floats) -> dict[str, Floats]:
        """The weighting's parameter, by name, if there is one."""
        if not self.assumptions.weighting:
            return {}
        return {self.parameters[-1].name: np.exp(coordinates[-1])}

    def weigh(self, coordinates: Floats) -> Weigh:
        return weigher(self.assumptions.weighting, self.estimates(coordinates))

    def solve(
        self, coordinates: Floats, start: Solution | None = None, tolerance: float = 1e-8
    ) -> Slice:
        problem = self.problem(coordinates)
        return Slice(np.array(coordinates), problem, maximise(problem, start, tolerance))

    def moved(self, start: Slice, index: int, value: float, held: Held) -> Slice:
        """The best slice with one parameter at this value, and those that are not `held` free."""
        coordinates = start.coordinates.copy()
        coordinates[index] = value
        found = self.solve(coordinates, start.solution)
        return self.climb(found, held) if np.delete(coordinates, held).size else found

    def across(self, peak: Slice, threshold: float, index: int = 0) -> Iterator[Slice]:
        """Slices that span the region around a peak, from edge to edge in each parameter."""
        if index == len(self.parameters) or peak.value <= threshold + 0.005:
            yield peak
            return

        def best_at(value: float) -> Slice:
            return self.moved(peak, index, value, slice(index + 1))

        drop, centre = peak.value - threshold, float(peak.coordinates[index])
        ends = [
            edge(lambda value: best_at(value).value, peak.value, drop, centre, limit, 0.1)
            for limit in self.parameters[index].limits
        ]
        # Even in angle, as an interval's ends move like a sine across an elliptical region.
        shares = np.sin(np.linspace(0, np.pi / 2, SLICES // 2 + 1)[1:])
        values = {centre + share * (end - centre) for end in ends for share in shares}
        yield from self.across(peak, threshold, index + 1)
        for value in values - {centre}:
            yield from self.across(best_at(value), threshold, index + 1)


def summits(values: Floats) -> Indices:
    """The flat positions of a grid's highest local maxima, best first."""
    tops = np.flatnonzero(values == ndimage.maximum_filter(values, 3, mode="nearest"))
    return tops[np.argsort(-values.flat[tops], kind="stable")[:PEAKS]]


def sample_of(count: int) -> Indices | None:
    """The rows on which to find peaks first, if there are many."""
    return np.random.default_rng(0).choice(count, SAMPLE, False) if count > 2 * SAMPLE else None
