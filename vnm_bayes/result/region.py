"""Uncertainty as a region of high likelihood: profile intervals and the always-valid set."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.curve import Curve, spread
from vnm_bayes.model.likelihood import row_margins
from vnm_bayes.model.weighting import Weigh, as_felt, unweighted
from vnm_bayes.result.uncertainty import Ends, Indifference
from vnm_bayes.solvers.problem import Problem, Solution
from vnm_bayes.solvers.profile import Profile

# A functional of more points than this is first gathered onto as many quantiles.
MOST_POINTS = 100
# A utility beyond this, which only shape="free" allows, is reported as infinite.
LARGEST_UTILITY = 1000.0
# So is a precision whose interval runs beyond this.
LARGEST_PRECISION = 1e6


@dataclass(frozen=True, eq=False)
class Region:
    """The feasible curves theta whose log-likelihood reaches a threshold.

    With an `evidence`, the log of a mixture likelihood fixed in advance, the threshold is
    ``evidence + log(1 - level)`` and holds at every sample size. Without, it is Wilks's.
    """

    problem: Problem
    estimate: Solution
    supremum: float
    evidence: float | None = None
    weigh: Weigh = unweighted

    @property
    def kind(self) -> str:
        return "profile-likelihood" if self.evidence is None else "always-valid"

    @property
    def theta(self) -> Curve:
        return Curve(self.problem.grid, self.estimate.theta)

    @property
    def estimates(self) -> dict[str, float]:
        return {}

    def parameters(self, level: float) -> dict[str, Ends]:
        return {}

    def log_likelihood(self, choices: Choices) -> float:
        return self.problem.log_likelihood(self.estimate)

    def threshold(self, level: float) -> float:
        if self.evidence is None:
            return float(self.supremum - special.chdtri(1, 1 - level) / 2)
        return float(self.evidence + np.log1p(-level))

    def _walk(self, problem: Problem, level: float) -> Profile:
        drop = self.supremum - self.threshold(level)
        return Profile(problem, self.estimate, self.problem.grid, self.supremum, drop)

    def _says_nothing(self, level: float) -> bool:
        """Whether the region holds a precision of zero, and with it every utility curve."""
        problem = self.problem
        coin_flips = problem.likelihood.coin_flips >= self.threshold(level)
        return (coin_flips and problem.precisions[0] == 0) or not problem.has_signal(self.estimate)

    def expectation(self, points: Floats, weights: Floats, level: float) -> Ends:
        points, weights = gathered(points, weights)
        problem = self.problem.with_knots(points)
        lower, upper = (self._extreme(problem, points, weights, sign, level)[0] for sign in (-1, 1))
        return lower, upper

    def worst_case(self, points: Floats, weights: Floats, level: float) -> Curve:
        """A concave utility curve that makes an expected utility as low as the region allows."""
        # Between knots a concave curve is never below its chord, so no knot need be added.
        grid = self.problem.grid
        return self._extreme(self.problem, grid, spread(grid, points, weights), -1, level)[1]

    def curves(self, level: float) -> Curve:
        """The curves that attain the two edges of the band, at 50 evenly spaced outcomes."""
        grid = self.problem.grid
        points = np.linspace(grid[0], grid[-1], 52)[1:-1]
        problem = self.problem.with_knots(points)
        edges = [
            self._extreme(problem, point[None], np.ones(1), sign, level)[1].values
            for point in points
            for sign in (-1, 1)
        ]
        return Curve(problem.grid, np.array(edges))

    def _extreme(
        self, problem: Problem, points: Floats, weights: Floats, sign: int, level: float
    ) -> tuple[float, Curve]:
        """One end of a functional's interval, and a utility curve that attains it."""
        functional = spread(problem.grid, points, weights)
        unbounded = problem.cone.unbounded
        if unbounded and functional[1:-1].any():
            furthest, limit = problem.cone.line, sign * LARGEST_UTILITY
        else:
            furthest = problem.cone.line if unbounded else problem.cone.best(sign * functional)[0]
            limit = float(functional @ furthest)
        end = limit
        if not self._says_nothing(level):
            walk = self._walk(problem, level)
            with_top = np.append(points, problem.grid[-1])
            start = float(self.theta.normalised().expectation(points, weights))
            if sign * (limit - start) > 1e-12:
                step = np.sqrt(walk.drop / problem.likelihood.totals.sum()) / 2
                end = walk.edge(
                    lambda t: walk.holding(with_top, np.append(weights, -t)), start, limit, step
                )
            if end != limit:
                furthest = walk.solution.theta
        end = sign * np.inf if abs(end) >= LARGEST_UTILITY else end
        return end, Curve(problem.grid, furthest).normalised()

    def equivalent(self, points: Floats, weights: Indifference, within: Ends, level: float) -> Ends:
        if self._says_nothing(level):
            return within
        points, masses = gathered(points, weights(self.weigh))
        problem, theta = self.problem.with_knots(points), self.theta
        low, high = within[0], min(within[1], problem.grid[-1])
        start = float(theta.inverse(theta.expectation(points, masses)))

        def profile(walk: Profile, outcome: float) -> float:
            return walk.holding(np.append(points, outcome), np.append(masses, -1))

        down, up = self._walk(problem, level), self._walk(problem, level)
        if start == np.inf and profile(down, high) < self.threshold(level):
            return high, np.inf
        start = min(max(start, low), high)
        lower, upper = (
            walk.edge(partial(profile, walk), start, limit, (high - low) / 20)
            for walk, limit in ((down, low), (up, high))
        )
        return lower, within[1] if upper == high else upper

    def precision(self, level: float) -> Ends:
        low, high = self.problem.precisions
        start = min(max(self.estimate.precision, low), high)
        far = min(high, max(start, min(1000 * max(start, 10), LARGEST_PRECISION)))
        down, up = self._walk(self.problem, level), self._walk(self.problem, level)
        lower, upper = (
            walk.edge(walk.at_precision, start, limit, max(start, 1) / 5)
            for walk, limit in ((down, low), (up, far))
        )
        return lower, high if upper == far else upper

    def predict(self, choices: Choices) -> Floats:
        return self.problem.likelihood.noise.chance(
            row_margins(as_felt(choices, self.weigh), self.theta)
        )


def gathered(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    if len(points) <= MOST_POINTS or points.min() == points.max():
        return points, weights
    knots = np.unique(np.quantile(points, np.linspace(0, 1, MOST_POINTS)))
    return knots, spread(knots, points, weights)
