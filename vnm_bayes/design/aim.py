"""The investment at which an interview is aimed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.domain import Domain
from vnm_bayes.errors import InputError, check_positive
from vnm_bayes.model.curve import Curve
from vnm_bayes.portfolio.limits import Fractions, Scenarios, as_returns, market_of
from vnm_bayes.portfolio.menu import Menu
from vnm_bayes.portfolio.refusals import check_stakes
from vnm_bayes.solvers.market import Market

# The shares of the range that are added below and above, for portfolios that suit less regular
# curves. Those seldom fall further than the boldest does.
MARGINS = np.array([-0.02, 0.1])


@dataclass(frozen=True, eq=False)
class Aim:
    market: Market
    stop_regret: float | None

    @classmethod
    def given(
        cls,
        returns: Scenarios | None,
        wealth: float | None,
        outcomes: str | None,
        max_weight: Fractions,
        min_weight: Fractions,
        max_loss: float | None,
        stop_regret: float | None,
    ) -> Self | None:
        """From the keywords of `Interview`; None, if they name no portfolio."""
        if all(one is None for one in (returns, max_loss, stop_regret)):
            return None
        if returns is None or wealth is None or outcomes is None:
            raise InputError("To aim at a portfolio, give all of returns=, wealth= and outcomes=.")
        if stop_regret is not None:
            check_positive("stop_regret", stop_regret)
        market = market_of(as_returns(returns), wealth, outcomes, max_weight, min_weight, max_loss)
        return cls(market, stop_regret)

    @cached_property
    def reach(self) -> Domain:
        """A round range that holds the outcomes of any portfolio that a client may want."""
        market = self.market
        rows = market.base + market.stake * market.returns
        possible = Domain(min(rows.min(), market.base), max(rows.max(), market.base))
        if possible.is_a_point:
            raise InputError("These returns are all zero, so there is nothing to ask; check them.")
        knots = np.linspace(*possible, 101)
        menu = Menu.best_for(market, smooth_curves(knots, 8))
        portfolios = (*menu.portfolios, market.equal_weights, market.boldest)
        outcomes = np.append([market.outcomes(weights) for weights in portfolios], market.base)
        margins = MARGINS * (np.ptp(outcomes) or possible.width)
        low, high = np.clip(np.quantile(outcomes, [0, 1]) + margins, *possible)
        decimals = -int(np.floor(np.log10((high - low) / 20)))
        ends = np.array([np.floor(low * 10.0**decimals), np.ceil(high * 10.0**decimals)])
        return Domain(*np.round(ends * 10.0**-decimals + 0.0, max(decimals, 0)).tolist())

    def focus(self, domain: Domain) -> Domain | None:
        """The part of a domain that the portfolio could reach."""
        check_stakes(domain, self.market)
        common = Domain(max(domain.low, self.reach.low), min(domain.high, self.reach.high))
        return None if common.is_a_point else common


def smooth_curves(knots: Floats, count: int) -> Curve:
    """Exponential utilities, from nearly straight to very cautious."""
    shares = (knots - knots[0]) / np.ptp(knots)
    return Curve(knots, -np.expm1(-np.outer(np.geomspace(0.3, 40, count), shares))).normalised()
