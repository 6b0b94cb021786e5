"""The paper's exponential-cone program (16) in cvxpy: the reference for Newton's method.

It is written in the shape's basis functions, whose scale does not depend on the units of money. In
the paper's slopes, solvers return infeasible points when outcomes are large or close together.
"""

import warnings

import numpy as np

from vnm_bayes.errors import InputError, SolverError
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.shapes import share_of_line
from vnm_bayes.solvers.problem import Problem, Solution

CONIC_SOLVERS = ("ecos", "clarabel")


def maximise_conic(problem: Problem, solver: str) -> Solution:
    """Return the solver's point, made exactly feasible. The caller checks how good it is."""
    import cvxpy as cp

    if solver.upper() not in cp.installed_solvers():
        raise InputError(
            f"solver={solver!r} is not installed (ECOS has wheels only for Python 3.12 on x86-64); "
            "use solver='clarabel' or the default."
        )
    likelihood, cone = problem.likelihood, problem.cone
    ramps = cone.basis()
    weights = cp.Variable(len(ramps), nonneg=not cone.shape.may_fall)
    theta = cp.Variable(len(cone.grid))
    losses = likelihood.counts - likelihood.successes
    objective = -problem.penalty * cp.norm1(weights) if problem.penalty else cp.Constant(0)
    for counts, sign in ((likelihood.successes, -1), (losses, 1)):
        rows = np.flatnonzero(counts)
        if rows.size:
            # cvxpy writes each logistic term as the pair of exponential cones in (16b).
            objective -= counts[rows] @ cp.logistic(sign * likelihood.design[rows] @ theta)
    low, high = problem.precisions
    constraints = [
        theta == ramps.T @ weights,
        theta[-1] == low if low == high else theta[-1] >= low,
    ]
    if low < high < np.inf:
        constraints.append(theta[-1] <= high)
    if cone.limits_slopes:
        constraints.append(cone.slope_limits(ramps) @ weights <= 0)

    program = cp.Problem(cp.Maximize(objective), constraints)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            program.solve(solver=solver.upper())
    except cp.SolverError as error:
        raise SolverError(f"{solver} failed on these answers; use solver='newton'.") from error
    if weights.value is None:
        raise SolverError(f"{solver} ended as '{program.status}'; use solver='newton'.")
    found = np.asarray(weights.value, dtype=float)
    signs = np.where(found < 0, -1.0 * cone.shape.may_fall, 1.0)
    solution = problem.feasible(Solution(ramps * signs[:, None], found * signs))
    share = share_of_line(Curve(cone.grid, solution.theta), cone.lipschitz)
    curves = np.vstack([solution.curves, cone.line])
    mixed = np.append((1 - share) * solution.weights, share * solution.precision)
    solution = Solution(curves[mixed > 0], mixed[mixed > 0])
    return solution._replace(value=problem.log_likelihood(solution))
