"""The search for a free-form utility. At each point, Newton's method finds the best curve."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.parameter import Parameter
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.quantities import Equivalent, Expectation, Quantity, Weigh, gathered
from vnm_bayes.solvers.ascent import STEP, Expansion, ascend, neighbours
from vnm_bayes.solvers.maximisers import SHORTFALL, optimum
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem, Solution
from vnm_bayes.solvers.profile import TOLERANCE
from vnm_bayes.solvers.search import (
    Estimate,
    Point,
    Search,
    local_maxima,
)
from vnm_bayes.solvers.walk import Restriction, Walk

# The points on each parameter's axis, and how many of their maxima start a local search.
AXIS, PEAKS = 13, 3


@dataclass(frozen=True, eq=False)
class FreeFormSearch(Search):
    """Curves may bend at the outcomes asked about, and at any further `knots`."""

    knots: Floats = field(default_factory=lambda: np.empty(0))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(one for one in self.model.parameters if one.name != "precision")

    def problem(self, coordinates: Floats) -> Problem:
        """The convex program at some coordinates."""
        if not self.parameters:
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
        self, starts: list[Point], held: int | None = None, restriction: Restriction | None = None
    ) -> list[Point]:
        return [self._local_search(start, held, restriction) for start in starts]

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
        restarts = self.landmarks(peak, threshold)[1:]
        walk = Walk(self.with_knots(points), peak, threshold, direction, restarts)
        if isinstance(quantity, Expectation):
            return walk.expectation(points, masses), walk.point
        if isinstance(quantity, Equivalent):
            return walk.equivalent(quantity) / quantity.unit, walk.point
        return walk.precision(), walk.point

    def restricted(self, start: Point, restriction: Restriction) -> Point:
        """The best curve that obeys a restriction, at the start's own coordinates."""
        problem = restriction(self.problem(start.coordinates), self.weigh(start.coordinates))
        return self._solved(start, problem, 0.05)

    def weigh(self, coordinates: Floats) -> Weigh:
        return Preferences(self.model, self.values(coordinates)).weigh

    def _solved(self, start: Point, problem: Problem, tolerance: float) -> Point:
        warm = None
        if start.problem is not None and start.solution is not None:
            warm = problem.adopt(start.solution, start.problem.grid)
        solution = maximise(problem, warm, tolerance)
        return Point(start.coordinates, solution.value, problem, solution)

    def _local_search(
        self, start: Point, held: int | None, restriction: Restriction | None
    ) -> Point:
        """Variable projection (Golub and Pereyra, 1973): the curve follows each outer step."""

        def problem(coordinates: Floats) -> Problem:
            plain = self.problem(coordinates)
            return plain if restriction is None else restriction(plain, self.weigh(coordinates))

        bounds = self.bounds_holding(start, held)
        tolerance = TOLERANCE if restriction else 1e-8 if self.parameters else 1e-5
        tolerance = self.tolerance or tolerance
        if not np.ptp(bounds, axis=0).any():
            return self._solved(start, problem(start.coordinates), tolerance)
        best = start._replace(value=-np.inf)

        def expand(points: Floats) -> Expansion:
            nonlocal best
            here, *nearby = map(problem, neighbours(points[0]))
            point = self._solved(best._replace(coordinates=points[0].copy()), here, tolerance)
            best = point if point.value >= best.value else best
            assert point.solution is not None
            gradient, hessian = _projected(here, nearby, point.solution)
            return Expansion(points, np.array([point.value]), gradient[None], hessian[None])

        ascend(expand, start.coordinates[None], bounds, max(2 * tolerance, 1e-6))
        return best


def _projected(here: Problem, nearby: list[Problem], solution: Solution) -> tuple[Floats, Floats]:
    """The profile's gradient and Gauss-Newton Hessian, as the active curves' weights adjust."""
    theta, curves = solution.theta, solution.curves
    _, residuals, curvatures = here.likelihood.at(theta)

    def observations(problem: Problem, thetas: Floats) -> Floats:
        """Each question's predictor, and then the constraint's violation."""
        constraint = np.zeros(len(theta)) if problem.constraint is None else problem.constraint
        return np.concatenate([problem.likelihood.design @ thetas, (constraint @ thetas)[None]])

    base = observations(here, theta)
    outer = np.column_stack([observations(one, theta) - base for one in nearby]) / STEP
    inner = observations(here, curves.T)
    residuals, scales = np.append(residuals, -base[-1]), np.sqrt(np.append(curvatures, 1))[:, None]
    if not here.precisions[0] < solution.precision * (1 + 1e-9) < here.precisions[1]:
        # A bound holds the precision, so weight can only pass between curves.
        tops = curves[:, -1]
        inner = inner - np.outer(inner @ tops, tops) / max(float(tops @ tops), 1)
    outer = outer - inner @ np.linalg.lstsq(scales * inner, scales * outer, rcond=1e-9)[0]
    return residuals @ outer, (scales * outer).T @ (scales * outer)
