"""A working-set Newton method that stops on a certified duality gap.

The optimum is a sum of few generators. Each iteration adds those along which the objective
climbs, takes a Newton step in the weights by non-negative least squares, and drops the weights
that reach zero.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError
from vnm_bayes.solvers.problem import Problem, Solution, with_precision

MOST_ITERATIONS = 20_000
# With many questions, so many steps take their curvature from a sample: with few curves, and with
# more than a sample can tell apart. Slopes are always exact.
SAMPLED_STEPS = (30, 6)
# Once steps gain less than this, the climb has levelled off.
SHOULDER = 0.015
EPSILON = float(np.finfo(float).eps)


class _Point(NamedTuple):
    """The objective at some weights."""

    weights: Floats
    value: float
    residuals: Floats
    curvatures: Floats
    stretch: float


def maximise(problem: Problem, start: Solution | None = None, tolerance: float = 1e-5) -> Solution:
    """Solve to within `tolerance` in log-likelihood, or within 0.001 where rounding is larger.

    The gap is certified against every feasible curve whose size is at most ten times the larger
    of the solution's and 100. Where the size runs beyond what arithmetic can certify, a price holds
    it back; the solution is then `restrained`, and certified only against curves no larger.
    """
    # A stiff tether magnifies rounding in the gap, though not in the value.
    rough = max(tolerance, 1e-3 if problem.tether is None else 1)
    solution = _ascend(problem, start, tolerance, rough)
    for price in (1e-6, 1e-5, 1e-4, 1e-3):
        if solution.gap > rough:
            solution = _ascend(
                replace(problem, price=problem.price + price), None, tolerance, rough
            )
            solution = solution._replace(
                value=solution.value + price * solution.size, restrained=True
            )
    if solution.gap > rough:
        raise SolverError(
            f"Newton's method stopped {solution.gap:.3g} short of a certified maximum. Setting "
            "max_precision=100 makes the problem easier; please also report this data set."
        )
    return solution


def _ascend(problem: Problem, start: Solution | None, tolerance: float, rough: float) -> Solution:
    """The first point within the tolerance or, once progress has stopped, the best."""
    likelihood, cone = problem.likelihood, problem.cone
    if start is None and likelihood.sample is not likelihood:
        start = _ascend(replace(problem, likelihood=likelihood.sample), None, 100, np.inf)
    curves, weights, *_ = problem.feasible(start)
    point = _evaluate(problem, curves, weights)
    if start is not None and point.value < 10 * likelihood.coin_flips - 100:
        # At a high precision, a neighbour's solution can be a far worse start than none.
        curves, weights, *_ = problem.feasible()
        point = _evaluate(problem, curves, weights)
    answers = float(likelihood.totals.sum())
    best, patience, shoulder, last = Solution(curves, weights), 240, None, point.value
    for step in range(MOST_ITERATIONS):
        gradient = likelihood.transposed @ point.residuals
        if problem.tether is not None:
            gradient -= point.stretch * problem.tether
        size = float(point.weights.sum())
        reach = 10 * max(size, 100)
        climb = float(point.weights @ (curves @ gradient - problem.price))
        multiplier = _multiplier(problem, curves, point.weights, gradient)
        candidates = cone.best(gradient, multiplier + problem.price, max(8, len(curves)))
        gap = max(min(_best_climb(problem, candidates, gradient, reach) - climb, -point.value), 0)
        solution = Solution(
            curves, point.weights, point.value, gap, point.residuals, False, shoulder
        )
        if shoulder is None or point.value > last + SHOULDER:
            shoulder = Solution(curves, point.weights)
        last = point.value
        if gap <= tolerance:
            return solution
        # At huge precisions, rounding can hold the gap up: take the best of a few more steps.
        rounding = 8 * EPSILON * (answers + size * _stiffness(problem, point))
        patience -= 20 * (gap <= reach * rounding) + (point.value <= best.value + rounding)
        best = solution if gap < best.gap or point.value > best.value + tolerance else best
        if patience <= 0 and problem.tether is not None and best.gap <= reach * rounding:
            return best._replace(gap=0.0)
        if patience <= (0 if best.gap < rough else -1000):
            break

        if not size and not (cone.limits_slopes or cone.unbounded):
            candidates = np.concatenate([candidates, cone.spread_out(6)])
        curves, weights = _joined(curves, point.weights, candidates)
        point = _Point(weights, *point[1:])
        slopes = curves @ gradient - problem.price
        gram = (
            likelihood.sampled_gram if step < SAMPLED_STEPS[len(curves) > 32] else likelihood.gram
        )
        hessian = gram(curves, point.curvatures)
        target = _newton_target(problem, curves, point, hessian, slopes, multiplier, reach)
        if not size:
            # From zero the step is least squares, which falls short by its unexplained variance.
            target /= max(1 - float(slopes @ target) / answers, 0.2)
            tops = curves[:, -1]
            target = with_precision(
                tops, target, float(np.clip(tops @ target, *problem.precisions))
            )
        point = _search(problem, curves, point, target, slopes, rounding * max(size, 1))
        if cone.unbounded:
            curves = curves * np.sign(point.weights)[:, None]
            point = point._replace(weights=np.abs(point.weights))
        keep = point.weights.nonzero()[0]
        curves, point = curves.take(keep, axis=0), _Point(point.weights[keep], *point[1:])
    return best


def _joined(curves: Floats, weights: Floats, candidates: Floats) -> tuple[Floats, Floats]:
    """Add the candidates that are new, with weight 0. A curve's opposite is nothing new."""
    new = {curve.tobytes(): row for row, curve in enumerate(candidates)}
    for curve in np.concatenate([curves, -curves]) if candidates[-1, -1] < 0 else curves:
        new.pop(curve.tobytes(), None)
    added = candidates.take(list(new.values()), axis=0)
    return np.concatenate([curves, added]), np.concatenate([weights, np.zeros(len(added))])


def _evaluate(problem: Problem, curves: Floats, weights: Floats) -> _Point:
    theta = weights @ curves
    value, residuals, curvatures = problem.likelihood.terms(problem.likelihood.matrix @ theta)
    stretch = 0.0 if problem.tether is None else float(problem.tether @ theta)
    value -= stretch**2 / 2 + problem.price * float(weights.sum())
    return _Point(weights, float(value), residuals, curvatures, stretch)


def _stiffness(problem: Problem, point: _Point) -> float:
    """A bound on the objective's curvature, which turns rounding in theta into noise in slopes."""
    tether = 0.0 if problem.tether is None else float(problem.tether @ problem.tether)
    return float(point.curvatures.sum()) + tether


def _multiplier(problem: Problem, curves: Floats, weights: Floats, gradient: Floats) -> float:
    """Estimate what more precision would earn, where a bound on the precision holds it back."""
    low, high = problem.precisions
    if (low, high) == (0, np.inf) and not problem.cone.unbounded:
        return 0.0
    size, precision = weights.sum(), weights @ curves[:, -1]
    if size == 0 or low + 1e-9 * size < precision < high - 1e-9 * size:
        return 0.0
    return float((weights * curves[:, -1]) @ (curves @ gradient - problem.price) / size)


def _best_climb(problem: Problem, candidates: Floats, gradient: Floats, reach: float) -> float:
    """The largest value of the linearised objective over feasible curves of size within reach."""
    scores = candidates @ gradient - problem.price
    up, down = float(scores.max()), -np.inf
    if problem.cone.unbounded:
        rising = candidates[:, -1] > 0
        up, down = float(scores[rising].max()), float(scores[~rising].max())
    low, high = problem.precisions
    return max(up * low, up * min(high, reach)) + reach * max(up + down, 0)


def _newton_target(
    problem: Problem,
    curves: Floats,
    point: _Point,
    hessian: Floats,
    slopes: Floats,
    multiplier: float,
    reach: float,
) -> Floats:
    """The feasible weights that maximise the objective's quadratic model."""
    weights, tops = point.weights, curves[:, -1]
    # Damping keeps steps within reach where the likelihood is flat, and fades at the optimum.
    net = slopes - multiplier * tops
    unrest = np.where(weights > 0, np.abs(net), net).max()
    damping = 1e-14 * hessian.trace() + max(unrest, 1e-30) / reach
    hessian.flat[:: len(weights) + 1] += damping
    root = lapack.dpotrf(hessian)[0]
    low, high = problem.precisions
    if problem.cone.unbounded and not problem.price and problem.tether is None:
        # A free ramp may turn over, so weights need not stop at zero.
        target = weights + lapack.dpotrs(root, slopes)[0]
        if low <= tops @ target <= high:
            return np.asarray(target)

    # Stiff terms stay rows of the least-squares problem: squaring them would swamp the rest.
    stiff = []
    if problem.tether is not None:
        pull = curves @ problem.tether
        slopes = slopes + point.stretch * pull
        stiff.append((pull, 0.0))

    def solve(slopes: Floats, rows: list[tuple[Floats, float]]) -> Floats:
        matrix, aim = root, root @ weights + lapack.dtrtrs(root, slopes, trans=1)[0]
        for row, value in rows:
            matrix, aim = np.concatenate([row[None], matrix]), np.concatenate([[value], aim])
        return np.asarray(nnls(matrix, aim, maxiter=50 * len(weights))[0])

    bound = low
    if low < high:
        target = solve(slopes, stiff)
        bound = min(max(float(tops @ target), low), high)
        if bound == tops @ target:
            return target
    weight = 1e4 * max(float(np.abs(rows).max()) for rows in (root, *(row for row, _ in stiff)))
    target = solve(slopes - multiplier * tops, [*stiff, (weight * tops, weight * bound)])
    return with_precision(tops, target, bound)


def _search(
    problem: Problem, curves: Floats, point: _Point, target: Floats, slopes: Floats, noise: float
) -> _Point:
    """Backtrack from `target` until the objective has risen enough, or go further if that pays."""
    direction = target - point.weights
    promised = float(slopes @ direction)
    trial, step = _evaluate(problem, curves, target), 1.0
    # A parabola gains half of what its slope promises; the tail of separated answers, 63%.
    if trial.value - point.value > 0.61 * promised + noise and problem.precisions == (0, np.inf):
        beyond = target + 5 * direction
        if beyond.min() >= 0 and (far := _evaluate(problem, curves, beyond)).value > trial.value:
            return far
    while not trial.value >= point.value + 1e-4 * step * promised - noise and step > 1e-12:
        step, target = step / 3, (target + 2 * point.weights) / 3
        trial = _evaluate(problem, curves, target)
    return trial
