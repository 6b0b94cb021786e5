"""The MLE of a rival model, which is convex only once its one or two parameters are given.

The search solves that convex problem on a grid over the parameters' whole range, and climbs from
the grid's best peaks. It finds the maximum of any ordinary likelihood, but proves nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize, sparse

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.answers import Answers
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.chooser import Chooser
from vnm_bayes.model.families import FAMILIES, Formula
from vnm_bayes.model.likelihood import Likelihood
from vnm_bayes.model.parameter import Parameter
from vnm_bayes.model.shapes import SHAPES, Cone
from vnm_bayes.model.weighting import WEIGHTINGS, Weigh, as_felt, weigher
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem, Solution
from vnm_bayes.solvers.profile import edge

# Grid points for the first parameter and the second, and how many of the grid's peaks to climb.
GRID = (13, 7)
PEAKS = 3
# With over twice this many answers, peaks are first found on a sample of this size.
SAMPLE = 1000
# Slices across each parameter's interval. With 13, an end falls short by under 1% of its distance.
SLICES = 13


class Slice(NamedTuple):
    """The convex problem at some coordinates of the parameters, and its solution."""

    coordinates: Floats
    problem: Problem
    solution: Solution


@dataclass(frozen=True, eq=False)
class Search:
    """One person's answers under any model. With a `price` on precision, see `back_off`."""

    choices: Choices
    assumptions: Assumptions
    price: float = 0.0

    @cached_property
    def chooser(self) -> Chooser | None:
        """For a parametric family. Its problems have a knot at each end of a generator."""
        if self.assumptions.family is None:
            return None
        formula = Formula(FAMILIES[self.assumptions.family], self.choices.domain)
        return Chooser(formula, self.assumptions)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        if self.chooser:
            return self.chooser.parameters
        name = self.assumptions.weighting
        return (WEIGHTINGS[name].parameter,) if name else ()

    @cached_property
    def _answers(self) -> Answers:
        assert self.chooser
        return Answers.of(self.choices, self.chooser)

    @cached_property
    def _cone(self) -> Cone:
        assert self.chooser and isinstance(self.chooser.generators, Formula)
        return Cone(SHAPES["increasing"], self.chooser.generators.joints)

    def report(self, coordinates: Floats) -> dict[str, Floats]:
        """The weighting's parameter, by name, if there is one."""
        return (
            {self.parameters[-1].name: np.exp(coordinates[-1])}
            if self.assumptions.weighting
            else {}
        )

    def weigh(self, coordinates: Floats) -> Weigh:
        return weigher(self.assumptions.weighting, self.report(coordinates))

    def problem(self, coordinates: Floats) -> Problem:
        if self.chooser is None:
            felt = as_felt(self.choices, self.weigh(coordinates))
            return replace(Problem.of(felt, self.assumptions), price=self.price)
        answers, count = self._answers, self.chooser.generators.count
        margins = self.chooser.generator_margins(coordinates, answers.features[0]).T
        # Each weight is the rise of theta from one knot to the next.
        differences = sparse.csr_array(
            (
                -np.diff(margins, append=0).ravel(),
                np.tile(np.arange(1, count + 1), len(margins)),
                np.arange(0, margins.size + 1, count),
            ),
            (len(margins), count + 1),
        )
        likelihood = Likelihood(
            self._cone.grid, differences, answers.wins[0], answers.totals[0], self.chooser.noise
        )
        return Problem(likelihood, self._cone, self.assumptions.precisions, self.price)

    def solve(
        self, coordinates: Floats, near: Slice | None = None, tolerance: float = 1e-8
    ) -> Slice:
        problem = self.problem(coordinates)
        start = near.solution if near else None
        return Slice(np.array(coordinates), problem, maximise(problem, start, tolerance))

    def peaks(self) -> list[Slice]:
        """The local maxima that the search finds, best first."""
        if (count := int(self.choices.answered.sum())) > 2 * SAMPLE:
            rows = np.random.default_rng(0).choice(count, SAMPLE, replace=False)
            sample = self.choices[np.flatnonzero(self.choices.answered)[rows]]
            rough = replace(self, choices=sample).peaks()
            return sorted((self.climb(self.solve(one.coordinates)) for one in rough), key=_badness)
        axes = [
            np.linspace(*one.limits, size) for one, size in zip(self.parameters, GRID, strict=False)
        ]
        grid: list[Slice] = []
        for point in product(*axes):
            grid.append(self.solve(np.array(point), grid[-1] if grid else None, 0.05))
        values = np.reshape([one.solution.value for one in grid], list(map(len, axes)))
        tops = np.flatnonzero(values == ndimage.maximum_filter(values, 3, mode="nearest"))
        starts = sorted((grid[index] for index in tops), key=_badness)[:PEAKS]
        # Level ground, where the best precision is zero, can hide a narrow peak near neutral.
        neutral = self.solve(np.array([one.neutral for one in self.parameters]), None, 0.05)
        starts = [one for one in starts if one.solution.size]
        if not starts or _badness(neutral) < _badness(starts[0]):
            starts.append(neutral)
        return sorted(map(self.climb, starts), key=_badness)

    def climb(self, start: Slice, held: int | slice = slice(0)) -> Slice:
        """The nearest maximum over the parameters that are not `held`."""
        free = np.delete(np.arange(len(self.parameters)), held)
        visited = [start]

        def descent(point: Floats) -> tuple[float, Floats]:
            coordinates = start.coordinates.copy()
            coordinates[free] = point
            visited.append(here := self.solve(coordinates, visited[-1]))
            # At an optimum, theta's own response to the parameters adds nothing to the slope.
            steps = coordinates + 1e-7 * np.eye(len(coordinates))[free]
            nearby = np.array([self.problem(step).log_likelihood(here.solution) for step in steps])
            return _badness(here), (here.problem.log_likelihood(here.solution) - nearby) / 1e-7

        if free.size:
            bounds = [self.parameters[index].limits for index in free]
            options = {"ftol": 1e-9, "gtol": 1e-4, "maxfun": 60}
            optimize.minimize(
                descent, start.coordinates[free], jac=True, bounds=bounds, options=options
            )
        return min(visited, key=_badness)

    def moved(self, start: Slice, index: int, value: float, held: int | slice) -> Slice:
        """The best slice with one parameter at this value, and those that are not `held` free."""
        coordinates = start.coordinates.copy()
        coordinates[index] = value
        return self.climb(self.solve(coordinates, start), held)

    def across(self, peak: Slice, threshold: float, index: int = 0) -> Iterator[Slice]:
        """Slices that span the region around a peak, from edge to edge in each parameter."""
        if index == len(self.parameters) or peak.solution.value <= threshold + 0.005:
            yield peak
            return

        def best_at(value: float) -> Slice:
            return self.moved(peak, index, value, slice(index + 1))

        top, centre = peak.solution.value, float(peak.coordinates[index])
        ends = [
            edge(
                lambda value: best_at(value).solution.value,
                top,
                top - threshold,
                centre,
                limit,
                0.1,
            )
            for limit in self.parameters[index].limits
        ]
        # Even in angle, as an interval's ends move like a sine across an elliptical region.
        shares = np.sin(np.linspace(0, np.pi / 2, SLICES // 2 + 1)[1:])
        yield from self.across(peak, threshold, index + 1)
        for value in {centre + share * (end - centre) for end in ends for share in shares} - {
            centre
        }:
            yield from self.across(best_at(value), threshold, index + 1)


def _badness(one: Slice) -> float:
    return -one.solution.value
