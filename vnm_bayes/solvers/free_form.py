"""The search for a free-form utility. Where it can, Newton's method finds the best curve."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.parameter import Parameter
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.quantities import Equivalent, Expectation, Quantity, Weigh, Weight, gathered
from vnm_bayes.solvers.joint import JointAscent
from vnm_bayes.solvers.maximisers import SHORTFALL, optimum
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem
from vnm_bayes.solvers.search import AXIS, PEAKS, Estimate, Point, Search, least_gain, local_maxima
from vnm_bayes.solvers.walk import Restriction, Walk


@dataclass(frozen=True, eq=False)
class FreeFormSearch(Search):
    """Curves may bend at the outcomes asked about, and at any further `knots`.

    `precision_limit` is the highest precision to which a search climbs of its own accord.
    """

    knots: Floats = field(default_factory=lambda: np.empty(0))
    precision_limit: float = np.inf

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(one for one in self.model.parameters if one.name != "precision")

    def problem(self, coordinates: Floats) -> Problem:
        """The convex program at some coordinates, under the plain rule."""
        if self.model.weighting is None:
            return self._only_problem
        return Problem.of(self.model, self.trials, self.values(coordinates)).with_knots(self.knots)

    @cached_property
    def _only_problem(self) -> Problem:
        return Problem.of(self.model, self.trials).with_knots(self.knots)

    def with_knots(self, points: Floats) -> Self:
        return replace(self, knots=np.append(self.knots, points))

    def starts(self) -> list[Point]:
        if not self.parameters:
            return [Point(self.neutral)]
        nested = self._solved(Point(self.neutral), self.problem(self.neutral), 0.05)
        peaks = []
        for index, axis in enumerate(np.linspace(self.bounds[0], self.bounds[1], AXIS).T):
            points = [nested]
            for coordinate in axis:
                place = np.where(np.arange(len(self.names)) == index, coordinate, self.neutral)
                start = points[-1]._replace(coordinates=place)
                points.append(self._solved(start, self.problem(place), 0.05))
            values = np.array([one.value for one in points[1:]])
            # A peak beside the nested model is the one that the nested model climbs to.
            apart = np.abs(axis - self.neutral[index]) > np.ptp(axis) / (AXIS - 1)
            peaks += [points[1 + row] for row in np.flatnonzero(local_maxima(values) & apart)]
        with_signal = (one for one in peaks if one.solution is not None and one.solution.size)
        return [nested, *sorted(with_signal, key=lambda one: -one.value)[:PEAKS]]

    def local_search(
        self,
        starts: list[Point],
        held: int | None = None,
        *,
        threshold: float | None = None,
        restriction: Restriction | None = None,
    ) -> list[Point]:
        tolerance = self.accuracy(threshold)
        return [
            self._local_search(
                one, self.bounds_holding(one, held), restriction, tolerance, threshold
            )
            for one in starts
        ]

    def settle(self, peak: Point) -> Estimate:
        assert peak.problem is not None
        found = optimum(peak.problem, peak.solution)
        if found.ties.problem.penalty and self.model.reported:
            # Separated answers: as for the curve, take the parameters that need least precision.
            walk = Walk(self, peak, peak.value - SHORTFALL, -1)
            walk.precision()
            cheaper = optimum(self.problem(walk.point.coordinates))
            if cheaper.supremum > found.supremum - SHORTFALL / 10:
                peak, found = walk.point, cheaper
        problem = found.problem
        solution = problem.without_rounding(found.ties.least())
        point = Point(peak.coordinates, solution.value, problem, solution)
        return Estimate(point, found.supremum, found.separated, found.ties)

    def theta(self, point: Point) -> Curve:
        assert point.problem is not None and point.solution is not None
        return Curve(point.problem.grid, point.solution.theta)

    def _extreme(
        self, quantity: Quantity, peak: Point, threshold: float, direction: int
    ) -> tuple[float, Point]:
        points = np.empty(0)
        if isinstance(quantity, Expectation):
            points, masses = gathered(quantity.points, quantity.masses)
        elif isinstance(quantity, Equivalent):
            points = gathered(quantity.points, quantity.masses(self.weigh(peak.coordinates)))[0]
        restarts = self.profile_points(peak, threshold)[1:]
        if len(self.model.reported) > 1 and self.theta(peak).values[-1]:  # too many to try each
            restarts = [self._furthest_point(quantity, peak, threshold, direction)]
        walk = Walk(self.with_knots(points), peak, threshold, direction, restarts)
        if isinstance(quantity, Expectation):
            return walk.expectation(points, masses), walk.point
        if isinstance(quantity, Equivalent):
            return walk.equivalent(quantity) / quantity.unit, walk.point
        if isinstance(quantity, Weight):
            return walk.weight(quantity), walk.point
        return walk.precision(), walk.point

    def restricted(self, start: Point, restriction: Restriction) -> Point:
        """The best curve that obeys a restriction, at the start's own coordinates."""
        return self._local_search(start, np.tile(start.coordinates, (2, 1)), restriction, 0.05)

    def _at_precision(self, start: Point, precision: float) -> Point:
        return self.restricted(start, lambda problem, _: problem.pinned(precision))

    def weigh(self, coordinates: Floats) -> Weigh:
        return Preferences(self.model, self.values(coordinates)).weigh

    def _solved(
        self, start: Point, problem: Problem, tolerance: float, threshold: float | None = None
    ) -> Point:
        warm = None
        if start.problem is not None and start.solution is not None:
            warm = problem.adopt(start.solution, start.problem.grid)
        solution = maximise(problem, warm, tolerance, threshold)
        return Point(start.coordinates, solution.value, problem, solution)

    def _local_search(
        self,
        start: Point,
        bounds: Floats,
        restriction: Restriction | None,
        tolerance: float,
        threshold: float | None = None,
    ) -> Point:
        """Move everything together. Under the plain rule, then solve for the curve exactly."""
        problem = self._restricted(self.problem(start.coordinates), start.coordinates, restriction)
        plain = not self.model.rule.extensions
        if plain and (bounds[0] == bounds[1]).all():
            return self._solved(start, problem, tolerance, threshold)
        if start.problem is None or start.solution is None:
            start = self._solved(start, problem, 0.05)
        assert start.problem is not None and start.solution is not None
        warm, (low, high) = problem.adopt(start.solution, start.problem.grid), problem.precisions
        # Profiles may climb further, so an estimate that was held back has wide intervals.
        profiling = restriction is not None or (bounds != self.bounds).any()
        reach = max(self.precision_limit * (2 if profiling else 1), warm.precision, low)
        limited = replace(problem, precisions=(low, min(reach, high)))

        def unrestricted(coordinates: Floats) -> Problem:
            if self.model.weighting is None:
                return problem
            return self.problem(coordinates).with_knots(problem.grid)

        def constraint(coordinates: Floats) -> Floats:
            if problem.constraint is None:
                return np.zeros(len(problem.grid))
            return np.asarray(self._restricted(problem, coordinates, restriction).constraint)

        ascent = JointAscent(
            self.model.on_knots(problem.grid),
            self.trials,
            limited,
            bounds,
            self.values,
            self._by_weighting(lambda coordinates: unrestricted(coordinates).likelihood.matrix),
            self._by_weighting(constraint),
        )
        solution, coordinates = ascent.maximise(
            warm, start.coordinates, least_gain(tolerance), threshold
        )
        there = self._restricted(unrestricted(coordinates), coordinates, restriction)
        point = Point(coordinates, solution.value, there, solution)
        return self._solved(point, there, tolerance, threshold) if plain else point

    def _restricted(
        self, problem: Problem, coordinates: Floats, restriction: Restriction | None
    ) -> Problem:
        return problem if restriction is None else restriction(problem, self.weigh(coordinates))

    def _by_weighting[T](self, function: Callable[[Floats], T]) -> Callable[[Floats], T]:
        """A function of the coordinates that is called again only when the weighting's change."""
        count = 0 if self.model.weighting is None else len(self.model.weighting.parameters)
        cached = lru_cache(2 + count)(lambda own: function(np.append(own, self.neutral[count:])))
        return lambda coordinates: cached(tuple(coordinates[:count]))
