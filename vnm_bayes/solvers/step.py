"""One step of Newton's method, on an active set of basis functions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from vnm_bayes.arrays import Floats
from vnm_bayes.solvers.problem import Problem, with_precision


class Point(NamedTuple):
    """The objective at ``weights @ curves``. `curves` has shape (active, grid)."""

    curves: Floats
    weights: Floats
    value: float
    residuals: Floats
    curvatures: Floats
    violation: float


class Directions(NamedTuple):
    """From a point: the gradient in theta, the curves to add, and the largest size considered.

    The `multiplier` is what more precision would earn, where a bound holds it back.
    """

    gradient: Floats
    candidates: Floats
    multiplier: float
    radius: float


def evaluate(problem: Problem, curves: Floats, weights: Floats) -> Point:
    theta = weights @ curves
    value, residuals, curvatures = problem.likelihood.at(theta)
    violation = 0.0 if problem.constraint is None else float(problem.constraint @ theta)
    value -= violation**2 / 2 + problem.penalty * float(weights.sum())
    return Point(curves, weights, float(value), residuals, curvatures, violation)


def step(
    problem: Problem,
    point: Point,
    directions: Directions,
    gram: Callable[[Floats, Floats], Floats],
    noise: float,
) -> Point:
    """Add the candidates, move the weights, and drop those that reach zero."""
    cone, candidates, from_zero = problem.cone, directions.candidates, not point.weights.any()
    if from_zero and not (cone.limits_slopes or cone.unbounded):
        candidates = np.concatenate([candidates, cone.spread_out(6)])
    point = _joined(point, candidates)
    slopes = point.curves @ directions.gradient - problem.penalty
    target = _target(problem, point, directions, gram(point.curves, point.curvatures), slopes)
    if from_zero:
        # The step is then least squares, which falls short by its unexplained variance.
        target /= max(1 - float(slopes @ target) / problem.likelihood.counts.sum(), 0.2)
        tops = point.curves[:, -1]
        target = with_precision(tops, target, float(np.clip(tops @ target, *problem.precisions)))
    curves, weights, *rest = _line_search(problem, point, target, slopes, noise)
    if cone.unbounded:
        curves, weights = curves * np.sign(weights)[:, None], np.abs(weights)
    keep = weights.nonzero()[0]
    return Point(curves.take(keep, axis=0), weights[keep], *rest)  # type: ignore[arg-type]


def _joined(point: Point, candidates: Floats) -> Point:
    """Add the candidates that are new, with weight 0. A curve's opposite is nothing new."""
    curves, new = point.curves, {curve.tobytes(): row for row, curve in enumerate(candidates)}
    for curve in np.concatenate([curves, -curves]) if candidates[-1, -1] < 0 else curves:
        new.pop(curve.tobytes(), None)
    added = candidates.take(list(new.values()), axis=0)
    weights = np.concatenate([point.weights, np.zeros(len(added))])
    return Point(np.concatenate([curves, added]), weights, *point[2:])


def _target(
    problem: Problem, point: Point, directions: Directions, hessian: Floats, slopes: Floats
) -> Floats:
    """The feasible weights that maximise the objective's quadratic model."""
    weights, tops, multiplier = point.weights, point.curves[:, -1], directions.multiplier
    # Damping keeps steps within radius where the likelihood is flat, and fades at the optimum.
    net = slopes - multiplier * tops
    kkt_residual = np.where(weights > 0, np.abs(net), net).max()
    damping = 1e-14 * hessian.trace() + max(kkt_residual, 1e-30) / directions.radius
    hessian.flat[:: len(weights) + 1] += damping
    root = lapack.dpotrf(hessian)[0]
    low, high = problem.precisions
    if problem.cone.unbounded and not problem.penalty and problem.constraint is None:
        # A free basis function may turn over, so weights need not stop at zero.
        target = weights + lapack.dpotrs(root, slopes)[0]
        if low <= tops @ target <= high:
            return np.asarray(target)

    # Stiff terms stay rows of the least-squares problem: squaring them would swamp the rest.
    stiff = []
    if problem.constraint is not None:
        row = point.curves @ problem.constraint
        slopes = slopes + point.violation * row
        stiff.append((row, 0.0))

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


def _line_search(
    problem: Problem, point: Point, target: Floats, slopes: Floats, noise: float
) -> Point:
    """Backtrack from `target` until the objective has risen enough, or go further if that pays."""
    direction = target - point.weights
    promised = float(slopes @ direction)
    trial, share = evaluate(problem, point.curves, target), 1.0
    # A parabola gains half of what its slope promises; the tail of separated answers, 63%.
    if trial.value - point.value > 0.61 * promised + noise and problem.precisions == (0, np.inf):
        beyond = target + 5 * direction
        if (
            beyond.min() >= 0
            and (far := evaluate(problem, point.curves, beyond)).value > trial.value
        ):
            return far
    while not trial.value >= point.value + 1e-4 * share * promised - noise and share > 1e-12:
        share, target = share / 3, (target + 2 * point.weights) / 3
        trial = evaluate(problem, point.curves, target)
    return trial
