"""The convex program (12), and its solutions."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import InputError
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.model import Model
from vnm_bayes.model.parameter import Values
from vnm_bayes.model.shapes import Cone, with_points
from vnm_bayes.model.trials import Trials
from vnm_bayes.model.utility import FreeForm
from vnm_bayes.solvers.likelihood import Likelihood

# With no shape every outcome is a parameter, and a Newton step costs the cube of their number.
MOST_FREE_OUTCOMES = 1000


class Solution(NamedTuple):
    """A sum of curves, its objective, and a proven bound on how far that is from the maximum.

    `curves` has shape (active, grid). Newton's method adds the `residuals`, and the `plateau` at
    which its steps stopped gaining much.
    """

    curves: Floats
    weights: Floats
    value: float = -np.inf
    gap: float = np.inf
    residuals: Floats | None = None
    penalised: bool = False
    plateau: "Solution | None" = None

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
    """Maximise ``loglik(theta) - penalty * size - (constraint @ theta)**2 / 2`` over a cone.

    The precision ``theta[-1]`` stays within `precisions`. With the defaults this is the MLE. The L1
    `penalty` trades fit for low precision. A long `constraint` vector, as a quadratic penalty,
    holds a linear functional at zero.
    """

    likelihood: Likelihood
    cone: Cone
    precisions: tuple[float, float] = (0.0, np.inf)
    penalty: float = 0.0
    constraint: Floats | None = None

    @classmethod
    def of(cls, model: Model, trials: Trials, values: Values | None = None) -> Self:
        """The program of a free-form model, at given values of the parameters besides theta."""
        assert isinstance(model.utility, FreeForm)
        likelihood = Likelihood.of(trials, model, values or {})
        cone = Cone.on(model.utility.shape, likelihood.grid, model.utility.lipschitz)
        if cone.shape.may_fall and len(cone.grid) > MOST_FREE_OUTCOMES:
            raise InputError(
                f"shape='free' takes at most {MOST_FREE_OUTCOMES:,} distinct outcomes, and there "
                f"are {len(cone.grid):,}. Round the outcomes, or use shape='increasing'."
            )
        if cone.grid is not likelihood.grid:
            likelihood = likelihood.refined(cone.grid)
        return cls(likelihood, cone, model.precisions)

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

    def without_rounding(self, solution: Solution) -> Solution:
        """The same solution, with a precision of exactly 0 if it has no signal."""
        if self.has_signal(solution):
            return solution
        return solution._replace(curves=solution.curves * (self.grid < self.grid[-1]))

    def log_likelihood(self, solution: Solution) -> float:
        return float(self.likelihood.at(solution.theta).value)


def with_precision(tops: Floats, weights: Floats, precision: float) -> Floats:
    """Scale the weights of the rising curves, so that ``tops @ weights`` is `precision`."""
    rising = weights * (tops > 0)
    total = rising.sum()
    return weights + rising * ((precision - tops @ weights) / total) if total else weights * 0
