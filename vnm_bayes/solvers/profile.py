"""The edges of a likelihood region, found by profiling with Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError
from vnm_bayes.model.curve import spread
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem, Solution

TOLERANCE = 1e-3


@dataclass
class Profile:
    """A walk from the estimate to where the log-likelihood has dropped by `drop`.

    Each solve starts from the last, which is left in `solution`, on `grid`.
    """

    problem: Problem
    solution: Solution
    grid: Floats
    supremum: float
    drop: float

    def holding(self, points: Floats, weights: Floats) -> float:
        """The highest log-likelihood of a curve with ``weights @ theta(points) = 0``."""
        problem = self.problem.with_knots(points)
        functional = spread(problem.grid, points, weights)
        while True:
            # Stiff enough that stretching it by 1e-4 in utility costs half a unit of likelihood.
            size = max(self.solution.size, 0.1)
            value = self._solve(replace(problem, tether=functional * (1e4 / size)))
            if max(self.solution.size, 0.1) > size / 3:
                return value

    def at_precision(self, precision: float) -> float:
        """The highest log-likelihood of a curve with this precision."""
        return self._solve(self.problem.pinned(precision))

    def _solve(self, problem: Problem) -> float:
        try:
            self.solution = maximise(problem, problem.adopt(self.solution, self.grid), TOLERANCE)
        except SolverError:
            # Beyond the reach of arithmetic. A point that cannot be ruled out stays in the region.
            return self.supremum
        self.grid = problem.grid
        return self.solution.value

    def edge(
        self, profile: Callable[[float], float], start: float, limit: float, step: float
    ) -> float:
        return edge(profile, self.supremum, self.drop, start, limit, step)


def edge(
    profile: Callable[[float], float],
    supremum: float,
    drop: float,
    start: float,
    limit: float,
    step: float,
) -> float:
    """The point nearest `limit` at which `profile` is within `drop` of its value at `start`."""
    radius = np.sqrt(drop)
    # The root of the drop is nearly linear, so secants converge at once.
    known = {start: -radius}

    def excess(point: float) -> float:
        if point not in known:
            beyond = np.sqrt(max(supremum - profile(point), 0)) - radius
            known[point] = beyond if abs(beyond) > TOLERANCE else 0.0
        return float(known[point])

    inside, direction = start, np.sign(limit - start)
    step = max(step, 4 * np.spacing(abs(start)))
    while inside != limit:
        point = limit if step >= 0.99 * abs(limit - inside) else inside + direction * step
        if excess(point) >= 0:
            return float(brentq(excess, inside, point, xtol=1e-7 * abs(point - start) + 1e-300))
        gained = max(excess(point) - excess(inside), 1e-9)
        step = min(-excess(point) / gained * abs(point - inside), 4 * abs(point - start))
        inside, step = point, max(step, 1e-3 * abs(point - start), 4 * np.spacing(abs(point)))
    return limit
