"""Certainty equivalents under a stack of concave curves, and the weights that maximise them.

Curves that each run from 0 to 1 cannot be averaged to choose a portfolio: a cautious one is nearly
level where the portfolio's outcomes lie, so the straightest would decide. In money, none does.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError
from vnm_bayes.model.curve import Curve, locate, onto_knots
from vnm_bayes.solvers.allocation import maximise_by_cuts
from vnm_bayes.solvers.market import Market

# A curve is level once it is this close to its top, where rounding hides any further rise.
ROUNDING = 1e-13
MOST_STEPS = 500


class Payoffs(NamedTuple):
    """Some portfolios as lotteries on the curves' knots. `masses` has shape (knots, portfolios)."""

    masses: Floats
    lowest: Floats
    means: Floats

    @classmethod
    def of(cls, market: Market, portfolios: Floats, knots: Floats) -> Self:
        """`portfolios` is one vector of weights, or a row of them for each."""
        outcomes = np.array([market.outcomes(weights) for weights in np.atleast_2d(portfolios)])
        masses = np.column_stack([onto_knots(knots, x, market.probabilities) for x in outcomes])
        lowest = outcomes.min(axis=1)
        # Taken from the lowest outcome, a sure sum's mean has no rounding.
        return cls(masses, lowest, lowest + (outcomes - lowest[:, None]) @ market.probabilities)

    def equivalents(self, curves: Curve) -> Floats:
        """``u^-1(E u)``, with shape (curves, portfolios). The curves' end slopes continue.

        A portfolio that lies wholly on a level stretch is worth its worst outcome.
        """
        values, knots = _below_top(curves), curves.knots
        heights, rows = values @ self.masses, len(knots) * np.arange(len(values))[:, None]
        # Bisect every curve at once, for the last cell that starts below each height.
        cell = np.zeros(heights.shape, dtype=np.intp)
        for step in 2 ** np.arange((len(knots) - 2).bit_length())[::-1]:
            further = np.minimum(cell + step, len(knots) - 2)
            cell = np.where(values.take(rows + further) < heights, further, cell)
        below, above = values.take(rows + cell), values.take(rows + cell + 1)
        share = (heights - below) / np.where(above > below, above - below, np.inf)
        sure = knots[cell] + share * np.diff(knots)[cell]
        return np.asarray(np.maximum(np.minimum(sure, self.means), self.lowest))


def equivalents(market: Market, curves: Curve, weights: Floats) -> Floats:
    """One portfolio's certainty equivalent under each curve."""
    return Payoffs.of(market, weights, curves.knots).equivalents(curves)[:, 0]


def mean_of_lowest(values: Floats, count: int) -> Floats:
    """Along the first axis."""
    return np.asarray(np.partition(values, count - 1, axis=0)[:count].mean(axis=0))


@dataclass(frozen=True, eq=False)
class Minorant:
    """A concave function of the weights, under the mean of the `count` lowest equivalents.

    As ``u^-1`` is convex, each certainty equivalent lies above ``c + (E u - u(c)) / u'(c)``, for
    any c. That is the expectation of a curve in `money`. Where u is `level` at c, it lies above
    the worst outcome instead. Values are gains on the market's base, as fractions of its stake.
    """

    market: Market
    money: Curve
    level: np.ndarray
    count: int

    @classmethod
    def touching(cls, market: Market, curves: Curve, count: int, weights: Floats) -> Self:
        """The one that is exact at these weights."""
        knots, values = curves.knots, _below_top(curves)
        sure, rows = equivalents(market, curves, weights), np.arange(len(values))
        cell, share = locate(knots, sure)
        below, rise = values[rows, cell], values[rows, cell + 1] - values[rows, cell]
        level = rise <= 0
        per_utility = np.diff(knots)[cell] / np.where(level, np.inf, rise)
        money = (values - (below + share * rise)[:, None]) * per_utility[:, None]
        money += ((sure - market.base) * ~level)[:, None]
        money /= market.stake
        if count == len(money):  # the mean of them all is one curve
            money = money.mean(axis=0)
        return cls(market, Curve(knots, money), level, count)

    def __call__(self, weights: Floats) -> tuple[float, Floats]:
        market, curve, level = self.market, self.money, self.level
        outcomes = market.outcomes(weights)
        worst_returns = market.returns[outcomes.argmin()]
        if self.count < len(level):
            values = curve.expectation(outcomes, market.probabilities)
            values[level] = worst_returns @ weights
            lowest = np.argpartition(values, self.count - 1)[: self.count]
            curve, level = Curve(curve.knots, curve.values[lowest].mean(axis=0)), level[lowest]
        value, gradient = market.tangent(curve, outcomes)
        share = np.count_nonzero(level) / len(level)
        return value + share * float(worst_returns @ weights), gradient + share * worst_returns


def best_for(market: Market, curve: Curve, start: Floats, tolerance: float) -> Floats:
    """The best weights for one curve, to a `tolerance` in money, as a fraction of the stake."""
    minorant = Minorant.touching(market, Curve(curve.knots, curve.values[None]), 1, start)
    return maximise_by_cuts(market, minorant, start, tolerance)[0]


def maximise_equivalent(market: Market, curves: Curve, count: int, start: Floats) -> Floats:
    """Weights at which the mean of the `count` lowest certainty equivalents has a local maximum.

    Each step maximises a `Minorant`, and so cannot lose. The objective itself is not concave.
    """
    weights = start
    for _ in range(MOST_STEPS):
        minorant = Minorant.touching(market, curves, count, weights)
        better, value, _ = maximise_by_cuts(market, minorant, weights, 1e-8)
        if value < minorant(weights)[0] + 2e-8:
            return weights
        weights = better
    raise SolverError("The portfolio did not converge. Please report this fit and these returns.")


def _below_top(curves: Curve) -> Floats:
    """u less its value at the last knot, which keeps the digits of a nearly level stretch."""
    values = curves.values - curves.values[:, -1:]
    return np.where(values > -ROUNDING, 0.0, values)
