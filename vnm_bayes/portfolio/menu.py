"""Regret: the certainty equivalent that a portfolio loses against the best for the true curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.curve import Curve
from vnm_bayes.parallel import tracked
from vnm_bayes.solvers.allocation import safest
from vnm_bayes.solvers.equivalents import Payoffs, best_for, equivalents
from vnm_bayes.solvers.market import Market

MENU_SIZE = 20
# The level of the bound on regret, and the fraction of wealth above which that bound is refused.
REGRET_LEVEL, MAX_REGRET = 0.9, 0.05
# Curves that are straight between knots, and a short menu, resolve no smaller fraction of wealth.
LEAST_BOUND = 0.0005


@dataclass(frozen=True, eq=False)
class Menu:
    """A few `portfolios`, in rows, among which any plausible curve finds one nearly best."""

    portfolios: Floats
    payoffs: Payoffs

    @classmethod
    def best_for(cls, market: Market, curves: Curve) -> Self:
        """The safest portfolio first, and then the best for each curve, without repeats."""
        portfolios = np.vstack([safest(market), optima(market, curves)])
        portfolios = portfolios[np.sort(np.unique(portfolios.round(4), True, axis=0)[1])]
        return cls(portfolios, Payoffs.of(market, portfolios, curves.knots))

    @classmethod
    def spanning(cls, market: Market, curves: Curve) -> Self:
        """For curves that run evenly from the most cautious of a stack to the boldest."""
        order = equivalents(market, curves, market.boldest).argsort()
        picked = np.unique(order[np.linspace(0, len(order) - 1, MENU_SIZE).round().astype(int)])
        return cls.best_for(market, Curve(curves.knots, curves.values[picked]))

    def regrets(self, curves: Curve) -> Floats:
        """What each portfolio loses against the best, with shape (curves, portfolios)."""
        sure = self.payoffs.equivalents(curves)
        return np.asarray(sure.max(axis=1, keepdims=True) - sure)


def optima(market: Market, curves: Curve) -> Floats:
    """The best weights for each curve, in rows."""
    start, stack = safest(market), tracked(curves.values, "Plausible curves", True)
    return np.array([best_for(market, Curve(curves.knots, one), start, 1e-5) for one in stack])
