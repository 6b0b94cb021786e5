"""Move a free-form curve and the named parameters together, by Gauss-Newton steps.

Each step is support reduction on the linearised model, as in `newton`: it adds the basis functions
along which the likelihood rises, and solves one non-negative least-squares problem. That finds a
local maximum, and proves nothing. A constraint on the curve makes it sequential quadratic
programming (Han, 1977).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.optimize import nnls

from vnm_bayes.arrays import Floats
from vnm_bayes.model.links import LOGIT
from vnm_bayes.model.model import Model
from vnm_bayes.model.rules import Comparison
from vnm_bayes.model.trials import Trials
from vnm_bayes.solvers.ascent import STEP, neighbours
from vnm_bayes.solvers.problem import Problem, Solution, with_precision
from vnm_bayes.solvers.profile import clearly_inside

MOST_STEPS = 60
# Where the likelihood is flat, a step is this long: in a coordinate, or in multiples of the curve.
RADIUS = 2.0
# Below this precision, utility is lost in rounding.
LEAST_PRECISION = 1e-4
# The rule's slopes are taken as if a question spanned at least this much utility.
NARROWEST = 1e-4


class Iterate(NamedTuple):
    """``theta = weights @ curves``, and the named parameters on their search scales."""

    curves: Floats
    weights: Floats
    coordinates: Floats
    log_likelihood: float
    violation: float

    @property
    def value(self) -> float:
        """The objective of `Problem`."""
        return self.log_likelihood - self.violation**2 / 2

    def merit(self, multiplier: float) -> float:
        """The objective, with a penalty that turns linear beyond twice the multiplier (Huber's)."""
        size, knee = abs(self.violation), 2 * abs(multiplier) + 1e-3
        return self.log_likelihood - (size**2 / 2 if size < knee else knee * (size - knee / 2))


@dataclass(frozen=True, eq=False)
class JointAscent:
    """`problem` gives the cone and the range of precisions. `model` has its grid for knots.

    At any coordinates, `values` gives the parameters by name, `design` the matrix that takes u to
    ``V(A) - V(B)``, and `constraint` the vector of `Problem.constraint`.
    """

    model: Model
    trials: Trials
    problem: Problem
    bounds: Floats
    values: Callable[[Floats], dict[str, Any]]
    design: Callable[[Floats], Any]
    constraint: Callable[[Floats], Floats]

    def maximise(
        self, start: Solution, coordinates: Floats, least_gain: float, threshold: float | None
    ) -> tuple[Solution, Floats]:
        """The local maximum near a start: its curve, and its coordinates.

        A profile that seeks a `threshold` may stop sooner, once it is above it.
        """
        here = self._at(*self._with_signal(start), coordinates.clip(*self.bounds))
        # A constraint's multiplier is known only after a step, and so is tested by a second.
        multiplier, patience = here.violation, 1 + (self.problem.constraint is not None)
        for _ in range(MOST_STEPS):
            here, target, promised, multiplier = self._proposal(here, multiplier)
            better = self._line_search(here, target, promised, multiplier)
            gain, here = better.merit(multiplier) - here.merit(multiplier), better
            patience -= gain < least_gain or clearly_inside(here.value, gain, threshold)
            if not patience:
                break
        kept = here.weights > 0
        return Solution(here.curves[kept], here.weights[kept], here.value), here.coordinates

    def _with_signal(self, start: Solution) -> tuple[Floats, Floats]:
        curves, weights = self.problem.feasible(start)[:2]
        if weights @ curves[:, -1] > LEAST_PRECISION / 2:
            return curves, weights
        return self.problem.cone.line[None], np.full(1, self._precisions[0])

    @cached_property
    def _precisions(self) -> tuple[float, float]:
        low, high = self.problem.precisions
        return max(low, LEAST_PRECISION), max(high, LEAST_PRECISION)

    @cached_property
    def _extremes(self) -> sparse.csr_array | Floats:
        """`Trials.extremes`, on the problem's grid."""
        asked = replace(self.problem.likelihood, grid=self.trials.grid, design=self.trials.extremes)
        return asked.refined(self.problem.grid).matrix

    def _log_odds(self, theta: Floats, coordinates: Floats) -> Floats:
        """For one curve, at one point or a stack of them."""
        values = self.values(coordinates) | {"utility": theta / theta[-1], "precision": theta[-1]}
        return np.asarray(self.model.log_odds(values, self.trials))

    def _at(self, curves: Floats, weights: Floats, coordinates: Floats) -> Iterate:
        theta = weights @ curves
        with np.errstate(all="ignore"):
            log_odds = self._log_odds(theta, coordinates)
            value = LOGIT.terms(log_odds, self.trials.centred, self.trials.counts).value
        violation = float(self.constraint(coordinates) @ theta)
        return Iterate(curves, weights, coordinates, float(value), violation)

    def _proposal(self, here: Iterate, multiplier: float) -> tuple[Iterate, Floats, float, float]:
        """The same point with more curves, a target, the gain it promises, and a new multiplier."""
        theta, around = here.weights @ here.curves, neighbours(here.coordinates)
        log_odds = np.atleast_2d(self._log_odds(theta, around))
        _, residuals, curvatures = LOGIT.terms(log_odds[0], self.trials.centred, self.trials.counts)
        design, extremes = self.design(here.coordinates), self._extremes
        by_difference, by_range, by_top = self._rule_slopes(design, theta, here.coordinates)
        constraints = np.array([self.constraint(one) for one in around])

        gradient = (residuals * by_difference) @ design - multiplier * constraints[0]
        gradient += (residuals * by_range) @ extremes
        gradient[-1] += residuals @ by_top
        here = self._widened(here, gradient)

        curves = here.curves.T
        jacobian = np.column_stack(
            [
                by_difference[:, None] * (design @ curves)
                + by_range[:, None] * (extremes @ curves)
                + by_top[:, None] * curves[-1],
                (log_odds[1:] - log_odds[0]).T / STEP,
            ]
        )
        slopes, hessian = residuals @ jacobian, (jacobian.T * curvatures) @ jacobian
        row = np.append(constraints[0] @ curves, (constraints[1:] - constraints[0]) @ theta / STEP)
        step = self._step(here, slopes, hessian, row)
        multiplier = float(here.violation + row @ step)
        linear = here._replace(log_likelihood=here.log_likelihood + slopes @ step)
        promised = linear._replace(violation=multiplier).merit(multiplier) - here.merit(multiplier)
        return here, np.append(here.weights, here.coordinates) + step, promised, multiplier

    def _rule_slopes(self, design: Any, theta: Floats, coordinates: Floats) -> Floats:
        """The log odds' slopes in ``design @ theta``, ``extremes @ theta`` and ``theta[-1]``."""
        precision = theta[-1]
        differences = design @ theta / precision
        ranges = np.maximum(self._extremes @ theta / precision, NARROWEST)
        moves = STEP * np.eye(4, 3, -1).T[..., None]
        comparison = Comparison(differences + moves[0] * ranges, lambda: ranges * (1 + moves[1]))
        values = self.values(coordinates) | {"precision": precision * (1 + moves[2])}
        log_odds = self.model.rule.log_odds(comparison, values, np)
        by_difference, by_range, by_precision = (log_odds[1:] - log_odds[0]) / (STEP * precision)
        # Utility is theta over its top, so raising the top shrinks differences and ranges.
        by_top = by_precision - by_difference * differences / ranges - by_range
        return np.array([by_difference / ranges, by_range / ranges, by_top])

    def _widened(self, here: Iterate, gradient: Floats) -> Iterate:
        """Drop the curves that have no weight, and add the best of those that rise faster."""
        curves, weights = here.curves[here.weights > 0], here.weights[here.weights > 0]
        usual = float(weights @ curves @ gradient / weights.sum())
        known = {curve.tobytes() for curve in curves}
        best = self.problem.cone.best(gradient, usual, max(8, len(curves)))
        new = best[[curve.tobytes() not in known for curve in best]]
        return here._replace(
            curves=np.concatenate([curves, new]), weights=np.append(weights, np.zeros(len(new)))
        )

    def _step(self, here: Iterate, slopes: Floats, hessian: Floats, row: Floats) -> Floats:
        """The best step under the quadratic model that keeps weights and coordinates in range."""
        count, (low, high) = len(here.weights), self.bounds
        radii = RADIUS * np.append(np.full(count, max(here.weights.sum(), 10)), np.ones(len(low)))
        damping = (np.abs(slopes) + 1e-8) / radii + 1e-12 * hessian.diagonal()
        root = lapack.dpotrf(hessian + np.diag(damping))[0]
        # Each unknown is the distance from the nearer bound, so least squares keeps it inside.
        upper = high - here.coordinates < here.coordinates - low
        signs = np.append(np.ones(count), np.where(upper, -1, 1) * (high > low))
        to_bound = np.append(-here.weights, np.where(upper, high, low) - here.coordinates)

        def solved(matrix: Floats, aims: Floats) -> Floats:
            distances = nnls(matrix * signs, aims - matrix @ to_bound, maxiter=50 * len(signs))[0]
            return np.asarray(to_bound + signs * distances)

        # Stiff terms stay rows of the least-squares problem: squaring them would swamp the rest.
        matrix = np.vstack([row, root])
        aims = np.append(-here.violation, lapack.dtrtrs(root, slopes, trans=1)[0])
        step = solved(matrix, aims)
        tops = np.append(here.curves[:, -1], np.zeros(len(low)))
        precision = float(tops[:count] @ here.weights)
        allowed = float(np.clip(precision + tops @ step, *self._precisions))
        if allowed == precision + tops @ step:
            return step
        weight = 1e4 * np.abs(matrix).max()
        return solved(
            np.vstack([weight * tops, matrix]), np.append(weight * (allowed - precision), aims)
        )

    def _line_search(
        self, here: Iterate, target: Floats, promised: float, multiplier: float
    ) -> Iterate:
        """Backtrack until the merit has risen enough; if it never does, stay."""
        start, count = np.append(here.weights, here.coordinates), len(here.weights)
        tops = here.curves[:, -1]
        for share in 3.0 ** -np.arange(10):
            weights, coordinates = np.split(start + share * (target - start), [count])
            weights = weights.clip(0)
            weights = with_precision(tops, weights, np.clip(tops @ weights, *self._precisions))
            trial = self._at(here.curves, weights, coordinates.clip(*self.bounds))
            if trial.merit(multiplier) >= here.merit(multiplier) + 0.1 * share * max(promised, 0):
                return trial
            if share * promised < 1e-9:
                break
        return here
