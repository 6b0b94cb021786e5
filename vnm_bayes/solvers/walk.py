"""The ends of a free-form curve's profile-likelihood intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError
from vnm_bayes.model.curve import Curve, onto_knots
from vnm_bayes.model.quantities import Equivalent, Weigh, Weight, gathered
from vnm_bayes.solvers.problem import Problem, Solution
from vnm_bayes.solvers.profile import edge
from vnm_bayes.solvers.search import Point, far_precision

# A utility beyond this, which only shape="free" allows, is reported as infinite.
LARGEST_UTILITY = 1000.0

# A hypothesis about the curve, as a change to the program at some decision weights.
type Restriction = Callable[[Problem, Weigh], Problem]


class CurveSearch(Protocol):
    """What a walk needs of `FreeFormSearch`."""

    @property
    def edge_tolerance(self) -> float: ...

    def problem(self, coordinates: Floats) -> Problem: ...

    def weigh(self, coordinates: Floats) -> Weigh: ...

    def theta(self, point: Point) -> Curve: ...

    def restricted(self, start: Point, restriction: Restriction) -> Point: ...

    def local_search(
        self, starts: list[Point], *, threshold: float, restriction: Restriction
    ) -> list[Point]: ...


@dataclass
class Walk:
    """A walk from a maximum to the edge of the likelihood-ratio region, in one direction.

    Every quantity is an indifference, so that holding it fixed is one linear constraint on theta.
    Each solve starts from an earlier one, and the last is left in `point`. The region can have arms
    that a walk misses, so at its edge the `restarts` are tried too.
    """

    search: CurveSearch
    point: Point
    threshold: float
    direction: int
    restarts: Sequence[Point] = ()

    def __post_init__(self) -> None:
        assert self.point.solution is not None
        self._restarting, self._start = False, self.point
        self.supremum, self.theta = self.point.value, self.search.theta(self.point)
        self.problem = self.search.problem(self.point.coordinates)
        # A region that holds a precision of zero holds every utility curve.
        guessing = self.problem.likelihood.null >= self.threshold and not self.problem.precisions[0]
        self.holds_everything = guessing or not self.problem.has_signal(self.point.solution)

    def expectation(self, points: Floats, masses: Floats) -> float:
        cone, sign = self.problem.cone, self.direction
        functional = onto_knots(cone.grid, points, masses)
        furthest = cone.line if cone.unbounded else cone.best(sign * functional)[0]
        end = limit = float(functional @ furthest)
        if cone.unbounded and functional[1:-1].any():
            end = limit = sign * LARGEST_UTILITY
        if not self.holds_everything:
            start = float(self.theta.normalised().expectation(points, masses))
            with_top = np.append(points, cone.grid[-1])

            def profile(utility: float) -> float:
                return self._holding(lambda _: (with_top, np.append(masses, -utility)))

            if sign * (limit - start) > 1e-12:
                drop, answers = self.supremum - self.threshold, self.problem.likelihood.counts.sum()
                step = 5 * np.sqrt(drop / (answers * np.clip(self.theta.values[-1], 10, 100)))
                end = self._edge(profile, start, limit, step)
        # Many curves reach an upper limit, and the walk has stopped at one that is in the region.
        if end == limit and (self.holds_everything or sign < 0):
            solution = Solution(furthest[None], np.ones(1))
            self.point = Point(self.point.coordinates, -np.inf, self.problem, solution)
        return sign * np.inf if abs(end) >= LARGEST_UTILITY else end

    def equivalent(self, quantity: Equivalent) -> float:
        upwards, within = self.direction > 0, quantity.within
        if self.holds_everything:
            return within[upwards]
        low, high = within[0], min(within[1], self.problem.grid[-1])

        def profile(outcome: float) -> float:
            def indifference(weigh: Weigh) -> tuple[Floats, Floats]:
                points, masses = gathered(quantity.points, quantity.masses(weigh))
                return np.append(points, outcome), np.append(masses, -1)

            return self._holding(indifference)

        masses = quantity.masses(self.search.weigh(self.point.coordinates))
        start = float(
            self.theta.inverse(self.theta.expectation(*gathered(quantity.points, masses)))
        )
        if start == np.inf and not upwards and profile(high) < self.threshold:
            return high
        start = min(max(start, low), high)
        end = self._edge(profile, start, high if upwards else low, (high - low) / 20)
        return within[1] if upwards and end == high else end

    def weight(self, quantity: Weight) -> float:
        limit, top = float(self.direction > 0), self.problem.grid[-1:]
        if self.holds_everything:
            return limit

        def profile(weight: float) -> float:
            # Only the weighting can make this zero, short of flattening the whole curve.
            return self._holding(lambda weigh: (top, np.atleast_1d(quantity.of(weigh) - weight)))

        start = float(quantity.of(self.search.weigh(self.point.coordinates)))
        return self._edge(profile, start, limit, min(start, 1 - start) / 10)

    def precision(self) -> float:
        low, high = self.problem.precisions
        start = min(max(float(self.theta.values[-1]), low), high)
        limit = min(high, far_precision(start)) if self.direction > 0 else low

        def profile(precision: float) -> float:
            return self._restricted(lambda problem, _: problem.pinned(precision))

        end = self._edge(profile, start, limit, max(start, 1) / 5)
        return high if self.direction > 0 and end == limit else end

    def _edge(
        self, profile: Callable[[float], float], start: float, limit: float, step: float
    ) -> float:
        tolerance = self.search.edge_tolerance
        end = edge(profile, self.supremum, self.threshold, start, limit, step, tolerance)
        if end == limit or not self.restarts:
            return end
        at_edge, self._restarting = self.point, True
        value, self._restarting = profile(end), False
        if value > self.threshold + 10 * tolerance:
            return edge(profile, value, self.threshold, end, limit, step, tolerance)
        self.point = at_edge
        return end

    def _holding(self, indifference: Callable[[Weigh], tuple[Floats, Floats]]) -> float:
        """The highest log-likelihood of a curve with ``masses @ theta(points) = 0``."""

        def restriction(problem: Problem, weigh: Weigh) -> Problem:
            points, masses = indifference(weigh)
            problem = problem.with_knots(points)
            # So stiff that a violation of 1e-4 in utility costs half a unit of likelihood.
            return replace(
                problem, constraint=onto_knots(problem.grid, points, masses) * 1e4 / size
            )

        size = _size(self._start)
        while True:
            value = self._restricted(restriction)
            if _size(self.point) > size / 3:
                return value
            size = _size(self.point)

    def _restricted(self, restriction: Restriction) -> float:
        try:
            start = self._start
            if self._restarting:
                tried = (self.search.restricted(one, restriction) for one in self.restarts)
                start = max(tried, key=lambda one: one.value)
            (self.point,) = self.search.local_search(
                [start], threshold=self.threshold, restriction=restriction
            )
        except SolverError:
            # Beyond the reach of arithmetic. A point that cannot be ruled out stays in the region.
            return self.supremum
        # From far outside the region, a local search may not find its way back.
        if self.point.value > self.threshold - (self.supremum - self.threshold):
            self._start = self.point
        return self.point.value


def _size(point: Point) -> float:
    assert point.solution is not None
    return max(point.solution.size, 0.1)
