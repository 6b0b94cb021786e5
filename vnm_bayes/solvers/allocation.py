"""Maximise a concave function of portfolio weights: by cutting planes, or by the paper's LP."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError
from vnm_bayes.model.curve import Curve
from vnm_bayes.solvers.linear import LinearProgram
from vnm_bayes.solvers.market import LOSS_TAIL, Market

# From weights to a concave function's value and a supergradient.
type Objective = Callable[[Floats], tuple[float, Floats]]

LP_SOLVERS = ("highs", "clarabel")
MOST_CUTS = 10_000
# A tail loss may pass its limit by this fraction of wealth, which is the LP's own rounding.
LOSS_SLACK = 1e-8


def expected_utility(market: Market, utility: Curve) -> Objective:
    return lambda weights: market.tangent(utility, market.outcomes(weights))


def maximise_by_cuts(
    market: Market, objective: Objective, start: Floats, tolerance: float
) -> tuple[Floats, float, float]:
    """Return the best weights, their value, and a proven bound on how far that is from the best.

    These are the cutting planes of Kelley (1960): every tangent plane lies above the objective, so
    the top of their minimum bounds it. Planes also cut off weights whose tail loss is too great.
    `start` obeys the market's limits, and wins any tie.
    """
    assets = len(market.caps)
    program = LinearProgram(np.append(market.floors, -np.inf), np.append(market.caps, np.inf))
    program.require(np.append(np.ones(assets), 0), 1, 1)
    height = np.append(np.zeros(assets), 1)
    best = trial = start
    best_value, bound, origin, unit = -np.inf, np.inf, 0.0, 0.0
    for _ in range(MOST_CUTS):
        value, gradient = objective(trial)
        if not unit:
            # The LP works in what is at stake, which can be a tiny part of the utility's range.
            origin, unit = value, float(np.abs(gradient).max()) / 100 + 1e-5
        if market.max_loss < np.inf and (
            (losses := market.tail_losses(trial)) @ trial > market.max_loss + LOSS_SLACK
        ):
            program.require(np.append(100 * losses, 0), upper=100 * market.max_loss)
        elif value > best_value + 1e-15:
            best, best_value = trial, value
        row = np.append(-gradient / unit, 1)
        # A very cautious curve's planes can be too steep for the LP, unless they are scaled down.
        size = max(np.abs(row).max() / 1000, 1)
        program.require(row / size, upper=(value - origin - gradient @ trial) / unit / size)
        top = program.maximise(height)
        last_bound, bound = bound, origin + unit * top[-1]
        if bound - best_value <= tolerance * min(1000 * unit, 1):
            return market.feasible(best), best_value, max(bound - best_value, 0)
        # Staying near the best point damps swings; a stalled bound needs the full step.
        share = 0.3 if bound < last_bound - 1e-15 else 1
        trial = best + share * (top[:-1] - best)
    raise SolverError("The portfolio did not converge; use solver='highs'.")


def safest(market: Market) -> Floats:
    """As much cash as the floors allow; or if that loses too much, the least tail loss."""
    weights = market.feasible(market.cash)
    if market.max_loss == np.inf or market.tail_loss(weights) <= market.max_loss:
        return weights

    def tail_gain(trial: Floats) -> tuple[float, Floats]:
        gains = -market.tail_losses(trial)
        return float(gains @ trial), gains

    return maximise_by_cuts(replace(market, max_loss=np.inf), tail_gain, weights, 1e-8)[0]


def maximise_by_lp(market: Market, utility: Curve, solver: str) -> Floats:
    """The linear program of section 4.3: a variable for each scenario, under every segment."""
    import cvxpy as cp

    weights, heights = cp.Variable(len(market.caps)), cp.Variable(len(market.returns))
    growth = cp.Variable(len(market.returns))
    slopes = utility.slopes
    intercepts = utility.values[:-1] + slopes * (market.base - utility.knots[:-1])
    constraints = [
        growth == market.returns @ weights,
        heights[:, None] <= growth[:, None] @ (market.stake * slopes[None]) + intercepts[None],
        cp.sum(weights) == 1,
        weights >= market.floors,
        weights <= market.caps,
    ]
    if market.max_loss < np.inf:  # in the form of Rockafellar and Uryasev (2000)
        quantile = cp.Variable()
        excess = market.probabilities @ cp.pos(-growth - quantile)
        constraints.append(quantile + excess / LOSS_TAIL <= market.max_loss)
    program = cp.Problem(cp.Maximize(market.probabilities @ heights), constraints)
    program.solve(solver=solver.upper(), canon_backend=cp.SCIPY_CANON_BACKEND)
    if program.status != cp.OPTIMAL or weights.value is None:
        raise SolverError(f"{solver} ended as '{program.status}'; use the default solver.")
    best = market.feasible(np.asarray(weights.value))
    if abs(market.tangent(utility, market.outcomes(best))[0] - np.asarray(program.value)) > 1e-5:
        raise SolverError(f"{solver}'s weights do not have the value it claims; use the default.")
    return best
