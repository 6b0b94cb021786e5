"""What given weights are worth to a person, on any returns."""

from collections.abc import Mapping

import pandas as pd

from vnm_bayes.data.returns import CASH
from vnm_bayes.data.tables import plain
from vnm_bayes.errors import InputError, warned
from vnm_bayes.portfolio import criteria
from vnm_bayes.portfolio.limits import Fractions, Scenarios, as_returns, by_asset, market_of
from vnm_bayes.portfolio.refusals import admitted, check_reach
from vnm_bayes.portfolio.result import Portfolio
from vnm_bayes.result.fit import Fit

# Weights that were rounded for a table may miss 1 by this much.
ROUNDING = 0.005


def score_portfolio(
    fit: Fit,
    returns: Scenarios,
    *,
    weights: Fractions,
    wealth: float,
    outcomes: str,
    extend: str | None = None,
) -> Portfolio:
    """Judge weights that are already chosen: a client's holdings, or a portfolio on later returns.

    The certainty equivalent is ``u^-1(mean(u(wealth * (1 + returns @ weights))))``, averaged over
    a posterior's draws. Regret is against the best portfolio on these returns, with no limits.

    Parameters
    ----------
    fit : Fit
        As for `optimize_portfolio`.
    returns : Returns, DataFrame, array or path
        As for `optimize_portfolio`.
    weights : mapping, Series or array_like
        The fraction of wealth in each asset, by name, as in ``portfolio.weights``; or in the order
        of the columns. The rest is cash.
    wealth : float
        The sum invested, in the units of the choices.
    outcomes : {"wealth", "gains"}
        Whether the lotteries paid final wealth, or changes to it.
    extend : {"linear", "flat"}, optional
        As for `optimize_portfolio`.

    Returns
    -------
    Portfolio
        With these weights, and the criterion ``"given"``.

    Examples
    --------
    >>> returns = {"stocks": [0.4, -0.2], "bonds": [0.03, -0.04]}
    >>> held = vb.score_portfolio(
    ...     posterior, returns, weights={"bonds": 0.5}, wealth=50, outcomes="wealth"
    ... )
    >>> round(held.certainty_equivalent), round(held.regret)
    (50, 4)
    """
    returns = as_returns(returns)
    market = market_of(returns, wealth, outcomes)
    held = by_asset("weights", weights, returns.assets, 0)
    names_cash = isinstance(weights, Mapping | pd.Series) and CASH in map(plain, dict(weights))
    if held.sum() > 1 + ROUNDING or (names_cash and held.sum() < 1 - ROUNDING):
        raise InputError(
            f"The weights add up to {held.sum():.1%}; give fractions of the wealth that add up to "
            "1, or leave cash out to hold the rest in it."
        )
    investor, held = admitted(fit, market, extend), market.feasible(held)
    check_reach(investor, held)
    choice = criteria.given(investor, held)
    return warned(Portfolio(investor, returns, choice, "given", investor.fit is not fit))
