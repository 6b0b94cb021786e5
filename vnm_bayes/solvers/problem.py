"""The convex program (12), and its solutions."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import InputError
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.likelihood import Likelihood
from vnm_bayes.model.noise import NOISES
from vnm_bayes.model.shapes import SHAPES, Cone, with_points

# With no shape every outcome is a parameter, and a Newton step costs the cube of their number.
MOST_FREE_OUTCOMES = 1000


class Solution(NamedTuple):
    """A sum of curves, its objective, and a proven bound on how far that is from the maximum.

    Newton's method adds the `residuals`, and the `shoulder` at which its climb levelled off.
    """

    curves: Floats
    weights: Floats
    value: float = -np.inf
    gap: float = np.inf
    residuals: Floats | None = None
    restrained: bool = False
    shoulder: "Solution | None" = None

    @property
    def theta(self) -> Floats:
        return self.weights @ self.curves

    @property
    def precision(self) -> float:
        return float(self.weights @ self.curves[:, -1])

    @property
    def size(self) -> float:
        """The total weight: the precision, or for a curve that falls, its total variation."""
        return float(self.weights.sum())


@dataclass(frozen=True, eq=False)
class Problem:
    """Maximise ``loglik(theta) - price * size - (tether @ theta)**2 / 2`` over a cone.

    The precision ``theta[-1]`` stays within `precisions`. With the defaults this is the MLE. A
    price trades fit for low precision; a stiff tether holds a linear functional at zero.
    """

    likelihood: Likelihood
    cone: Cone
    precisions: tuple[float, float] = (0.0, np.inf)
    price: float = 0.0
    tether: Floats | None = None

    @classmethod
    def of(cls, choices: Choices, assumptions: Assumptions) -> Self:
        likelihood = Likelihood.of(choices, NOISES[assumptions.noise])
        cone = Cone.on(SHAPES[assumptions.shape], likelihood.grid, assumptions.lipschitz)
        if cone.shape.may_fall and len(cone.grid) > MOST_FREE_OUTCOMES:
            raise InputError(
                f"shape='free' takes at most {MOST_FREE_OUTCOMES:,} distinct outcomes, and there "
                f"are {len(cone.grid):,}. Round the outcomes, or use shape='increasing'."
            )
        if cone.grid is not likelihood.grid:
            likelihood = likelihood.refined(cone.grid)
        return cls(likelihood, cone, assumptions.precisions)

    @property
    def grid(self) -> Floats:
        return self.cone.grid

    def pinned(self, precision: float) -> Self:
        return replace(self, precisions=(precision, precision))

    def with_knots(self, points: Floats) -> Self:
        """Let curves bend at more points. The maximum stays; what lies between outcomes opens."""
        grid = with_points(self.grid, points)
        if grid is self.grid:
            return self
        cone = replace(self.cone, grid=grid)
        return replace(self, likelihood=self.likelihood.refined(grid), cone=cone)

    def adopt(self, solution: Solution, grid: Floats) -> Solution:
        """Carry a solution over from another grid."""
        if np.array_equal(grid, self.grid):
            return solution
        return solution._replace(curves=Curve(grid, solution.curves)(self.grid))

    def feasible(self, solution: Solution | None = None) -> Solution:
        """Move a solution to the nearest precision allowed; with none, give the least line."""
        low, high = self.precisions
        if solution is None or not solution.weights[solution.curves[:, -1] > 0].any():
            lines = int(low > 0)
            return Solution(self.cone.line[None][:lines], np.full(lines, low))
        precision = min(max(solution.precision, low), high)
        return solution._replace(
            weights=with_precision(solution.curves[:, -1], solution.weights, precision)
        )

    def has_signal(self, solution: Solution) -> bool:
        """Whether the precision is more than rounding, so that u is defined."""
        return self.precisions[0] > 0 or solution.precision > 1e-7 * solution.size

    def log_likelihood(self, solution: Solution) -> float:
        return float(self.likelihood.terms(self.likelihood.matrix @ solution.theta).value)


def with_precision(tops: Floats, weights: Floats, precision: float) -> Floats:
    """Scale the weights of the rising curves, so that ``tops @ weights`` is `precision`."""
    rising = weights * (tops > 0)
    total = rising.sum()
    return weights + rising * ((precision - tops @ weights) / total) if total else weights * 0
