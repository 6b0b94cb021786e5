"""Support reduction (Groeneboom, Jongbloed and Wellner, 2008), stopping on a certified gap.

The optimum is a sum of few basis functions. Each iteration adds to the active set those along
which the objective rises, takes a Newton step in their weights by non-negative least squares, and
drops the weights that reach zero. The Frank-Wolfe gap (Jaggi, 2013) bounds the remaining gain.
"""

from dataclasses import replace

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError
from vnm_bayes.solvers.problem import Problem, Solution
from vnm_bayes.solvers.profile import clearly_inside
from vnm_bayes.solvers.step import Directions, Point, evaluate, step

MOST_ITERATIONS = 20_000
# With many questions, so many steps take their curvature from a sample: with few curves, and with
# more than a sample can tell apart. Slopes are always exact.
SAMPLED_STEPS = (30, 6)
# Once steps gain less than this, the objective has reached its plateau.
PLATEAU = 0.015
EPSILON = float(np.finfo(float).eps)


def maximise(
    problem: Problem,
    start: Solution | None = None,
    tolerance: float = 1e-5,
    threshold: float | None = None,
) -> Solution:
    """Solve to within `tolerance` in log-likelihood, or within 0.001 where rounding is larger.

    The gap is certified against every feasible curve whose size is at most ten times the larger
    of the solution's and 100. Where the size runs beyond what arithmetic can certify, an L1 penalty
    holds it back; the solution is then `penalised`, and certified only against curves no larger.

    A profile that seeks a `threshold` may stop sooner, with no certificate, once it is above it.
    """
    # A stiff constraint magnifies rounding in the gap, though not in the value.
    rough = max(tolerance, 1e-3 if problem.constraint is None else 1)
    solution = _ascend(problem, start, tolerance, rough, threshold)
    if clearly_inside(solution.value, 0, threshold):
        return solution
    for penalty in (1e-6, 1e-5, 1e-4, 1e-3):
        if solution.gap > rough:
            solution = _ascend(
                replace(problem, penalty=problem.penalty + penalty), None, tolerance, rough
            )
            solution = solution._replace(
                value=solution.value + penalty * solution.size, penalised=True
            )
    if solution.gap > rough:
        raise SolverError(
            f"Newton's method stopped {solution.gap:.3g} short of a certified maximum. Setting "
            "max_precision=100 makes the problem easier; please also report this data set."
        )
    return solution


def rough_maximum(problem: Problem, start: Solution, least_gain: float) -> float:
    """The objective once a step has gained little. It proves nothing, but serves a test."""
    point, before = _first_point(problem, start), -np.inf
    while point.value > before + least_gain:
        before, directions = point.value, _directions(problem, point)[0]
        point = step(problem, point, directions, problem.likelihood.gram, 0)
    return point.value


def _ascend(
    problem: Problem,
    start: Solution | None,
    tolerance: float,
    rough: float,
    threshold: float | None = None,
) -> Solution:
    """The first point within the tolerance or, once progress has stopped, the best."""
    likelihood, point = problem.likelihood, _first_point(problem, start)
    answers, patience = float(likelihood.counts.sum()), 240
    best = plateau = solution = Solution(point.curves, point.weights)
    for turn in range(MOST_ITERATIONS):
        directions, gap = _directions(problem, point)
        gain = (point.value - solution.value) / 20  # each step gains far less than the last
        solution = Solution(*point[:3], gap, point.residuals, plateau=plateau)
        if gap <= tolerance or clearly_inside(point.value, gain, threshold):
            return solution
        # At huge precisions, rounding can hold the gap up: take the best of a few more steps.
        size = solution.size
        rounding = 8 * EPSILON * (answers + size * _stiffness(problem, point))
        patience -= 20 * (gap <= directions.radius * rounding) + (
            point.value <= best.value + rounding
        )
        best = solution if gap < best.gap or point.value > best.value + tolerance else best
        if (
            patience <= 0
            and problem.constraint is not None
            and best.gap <= directions.radius * rounding
        ):
            return best._replace(gap=0.0)
        if patience <= (0 if best.gap < rough else -1000):
            break
        sampled = turn < SAMPLED_STEPS[len(point.curves) + len(directions.candidates) > 40]
        gram = likelihood.sampled_gram if sampled else likelihood.gram
        point = step(problem, point, directions, gram, rounding * max(size, 1))
        if point.value > solution.value + PLATEAU:
            plateau = Solution(point.curves, point.weights)
    return best


def _first_point(problem: Problem, start: Solution | None) -> Point:
    likelihood = problem.likelihood
    if start is None and likelihood.sample is not likelihood:
        start = _ascend(replace(problem, likelihood=likelihood.sample), None, 100, np.inf)
    point = evaluate(problem, *problem.feasible(start)[:2])
    if start is not None and point.value < 10 * likelihood.null - 100:
        # At a high precision, a neighbour's solution can be a far worse start than none.
        return evaluate(problem, *problem.feasible()[:2])
    return point


def _directions(problem: Problem, point: Point) -> tuple[Directions, float]:
    """The gradient, the basis functions to add to the active set, and the Frank-Wolfe gap."""
    curves, weights = point[:2]
    gradient = problem.likelihood.transposed @ point.residuals
    if problem.constraint is not None:
        gradient -= point.violation * problem.constraint
    radius = 10 * max(float(weights.sum()), 100)
    multiplier = _multiplier(problem, curves, weights, gradient)
    candidates = problem.cone.best(gradient, multiplier + problem.penalty, max(8, len(curves)))
    gain = _linear_maximum(problem, candidates, gradient, radius)
    gain -= float(weights @ (curves @ gradient - problem.penalty))
    return Directions(gradient, candidates, multiplier, radius), max(min(gain, -point.value), 0)


def _stiffness(problem: Problem, point: Point) -> float:
    """A bound on the objective's curvature, which turns rounding in theta into noise in slopes."""
    constraint = (
        0.0 if problem.constraint is None else float(problem.constraint @ problem.constraint)
    )
    return float(point.curvatures.sum()) + constraint


def _multiplier(problem: Problem, curves: Floats, weights: Floats, gradient: Floats) -> float:
    """Estimate what more precision would earn, where a bound on the precision holds it back."""
    low, high = problem.precisions
    if (low, high) == (0, np.inf) and not problem.cone.unbounded:
        return 0.0
    size, precision = weights.sum(), weights @ curves[:, -1]
    if size == 0 or low + 1e-9 * size < precision < high - 1e-9 * size:
        return 0.0
    return float((weights * curves[:, -1]) @ (curves @ gradient - problem.penalty) / size)


def _linear_maximum(problem: Problem, candidates: Floats, gradient: Floats, radius: float) -> float:
    """The largest value of the linearised objective over feasible curves of size within radius."""
    scores = candidates @ gradient - problem.penalty
    up, down = float(scores.max()), -np.inf
    if problem.cone.unbounded:
        rising = candidates[:, -1] > 0
        up, down = float(scores[rising].max()), float(scores[~rising].max())
    low, high = problem.precisions
    return max(up * low, up * min(high, radius)) + radius * max(up + down, 0)
