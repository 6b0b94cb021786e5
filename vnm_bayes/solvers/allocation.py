"""Maximise expected utility over portfolios: by cutting planes, or by the paper's LP."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError
from vnm_bayes.model.curve import Curve
from vnm_bayes.solvers.linear import LinearProgram

LP_SOLVERS = ("highs", "clarabel")
MOST_CUTS = 10_000


@dataclass(frozen=True, eq=False)
class Market:
    """Portfolio weights sum to 1 within `caps`, and pay ``base + stake * returns @ weights``.

    The last asset is cash.
    """

    returns: Floats
    probabilities: Floats
    caps: Floats
    base: float
    stake: float

    @property
    def cash(self) -> Floats:
        return np.asarray(np.arange(len(self.caps)) == len(self.caps) - 1, dtype=float)

    def outcomes(self, weights: Floats) -> Floats:
        return self.base + self.stake * (self.returns @ weights)

    def tangent(self, utility: Curve, outcomes: Floats) -> tuple[float, Floats]:
        """Expected utility, and a supergradient in the weights."""
        cell = np.searchsorted(utility.knots[1:-1], outcomes, side="right")
        slopes = utility.slopes[cell]
        values = utility.values[cell] + slopes * (outcomes - utility.knots[cell])
        gradient = self.stake * (self.probabilities * slopes) @ self.returns
        return float(self.probabilities @ values), gradient

    def worth(self, utility: Curve, weights: Floats) -> float:
        """The least sure outcome that is as good, under a concave curve with its ends continued."""
        outcomes = self.outcomes(weights)
        knots = np.union1d(utility.knots, [outcomes.min(), outcomes.max()])
        whole = Curve(knots, utility(knots) - utility(knots[:1]))
        sure = float(whole.inverse(whole.expectation(outcomes, self.probabilities)))
        return min(sure, float(self.probabilities @ outcomes))

    def feasible(self, weights: Floats) -> Floats:
        """Clear a solver's rounding from its weights."""
        weights = np.minimum(weights, self.caps) * (weights > 1e-9)
        invested = float(weights[:-1].sum())
        weights[-1] = 1 - invested if invested < 1 - 1e-12 else 0
        return weights / max(invested, 1)


def maximise_by_cuts(
    market: Market, utility: Curve | Callable[[Floats], Curve], tolerance: float
) -> tuple[Floats, float, float]:
    """Return the best weights, their value, and a proven bound on how far that is from the best.

    `utility` is a concave curve, or picks the worst one for a portfolio's outcomes. These are the
    cutting planes of Kelley (1960): every tangent plane lies above the objective, so the top of
    their minimum bounds it. Ties go to cash.
    """
    assets = len(market.caps)
    utility = utility.simplified() if isinstance(utility, Curve) else utility
    program = LinearProgram(np.append(np.zeros(assets), -np.inf), np.append(market.caps, np.inf))
    program.require(np.append(np.ones(assets), 0), 1, 1)
    height = np.append(np.zeros(assets), 1)
    best = trial = market.cash
    best_value, bound, origin, unit = -np.inf, np.inf, 0.0, 0.0
    for _ in range(MOST_CUTS):
        outcomes = market.outcomes(trial)
        curve = utility if isinstance(utility, Curve) else utility(outcomes)
        value, gradient = market.tangent(curve, outcomes)
        if not unit:
            # The LP works in what is at stake, which can be a tiny part of the utility's range.
            origin, unit = value, float(np.abs(gradient).max()) / 100 + 1e-5
        if value > best_value + 1e-15:
            best, best_value = trial, value
        program.require(
            np.append(-gradient / unit, 1), upper=(value - origin - gradient @ trial) / unit
        )
        top = program.maximise(height)
        last_bound, bound = bound, origin + unit * top[-1]
        if bound - best_value <= tolerance * min(1000 * unit, 1):
            return market.feasible(best), best_value, max(bound - best_value, 0)
        # Staying near the best point damps swings; a stalled bound needs the full step.
        share = 0.3 if bound < last_bound - 1e-15 else 1
        trial = best + share * (top[:-1] - best)
    raise SolverError("The portfolio did not converge; use solver='highs'.")


def regrets(utilities: Curve, expected: Floats) -> Floats:
    """The certainty equivalent that each option loses against the best, under each curve.

    `expected` has a row for each curve of the stack, and a column for each option.
    """
    # Lifting each curve above the last lets one search invert them all.
    lifts = 2 * np.arange(len(expected))[:, None]
    heights, wanted = (utilities.values + lifts).ravel(), expected.clip(0, 1 - 1e-9) + lifts
    sure = np.interp(wanted, heights, np.tile(utilities.knots, len(expected)))
    return np.asarray(sure.max(axis=1, keepdims=True) - sure)


def maximise_by_lp(market: Market, utility: Curve, solver: str) -> Floats:
    """The linear program of section 4.3: a variable for each scenario, under every segment."""
    import cvxpy as cp

    weights, heights = cp.Variable(len(market.caps), nonneg=True), cp.Variable(len(market.returns))
    growth = cp.Variable(len(market.returns))
    slopes = utility.slopes
    intercepts = utility.values[:-1] + slopes * (market.base - utility.knots[:-1])
    constraints = [
        growth == market.returns @ weights,
        heights[:, None] <= growth[:, None] @ (market.stake * slopes[None]) + intercepts[None],
        cp.sum(weights) == 1,
        weights <= market.caps,
    ]
    program = cp.Problem(cp.Maximize(market.probabilities @ heights), constraints)
    program.solve(solver=solver.upper(), canon_backend=cp.SCIPY_CANON_BACKEND)
    if program.status != cp.OPTIMAL or weights.value is None:
        raise SolverError(f"{solver} ended as '{program.status}'; use the default solver.")
    best = market.feasible(np.asarray(weights.value))
    if abs(market.tangent(utility, market.outcomes(best))[0] - np.asarray(program.value)) > 1e-5:
        raise SolverError(f"{solver}'s weights do not have the value it claims; use the default.")
    return best
