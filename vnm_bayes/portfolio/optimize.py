"""The portfolio that is best for a fitted curve: the paper's section 4, and beyond it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, as_floats
from vnm_bayes.backends.refitting import refit_as_concave
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.returns import Returns, read_returns
from vnm_bayes.data.tables import Source, plain
from vnm_bayes.diagnostics.confidence import confidence_set
from vnm_bayes.errors import InputError, check_level, check_option, check_positive, warned
from vnm_bayes.model.curve import Curve
from vnm_bayes.portfolio.investor import Investor, is_concave
from vnm_bayes.portfolio.result import Portfolio
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.result.interval import number
from vnm_bayes.solvers.allocation import LP_SOLVERS, Market, maximise_by_cuts, maximise_by_lp

type Caps = float | Mapping[object, float] | ArrayLike

EXTEND_IT = "or choose how utility goes on, with extend='linear' or extend='flat'"


def optimize_portfolio(
    fit: Fit,
    returns: Returns | Source | ArrayLike,
    *,
    wealth: float,
    outcomes: str,
    max_weight: Caps = 1.0,
    criterion: str = "expected",
    level: float | None = None,
    extend: str | None = None,
    solver: str = "cuts",
) -> Portfolio:
    """Divide wealth between assets and cash so as to maximise expected utility.

    Solves the sample-average problem of section 4.3, ``max mean(u(wealth * (1 + returns @ w)))``
    over weights w that are non-negative, capped, and sum to 1. The default solver is the
    cutting-plane method of Kelley (1960).

    Parameters
    ----------
    fit : Fit
        With a concave curve. One person with no stated shape is fitted again as concave,
        unless their answers reject that.
    returns : Returns, DataFrame, array or path
        Fractions, with a row for each scenario. `read_returns` takes prices, percentages, a
        holding period, a cash rate and scenario weights.
    wealth : float
        The sum to invest, in the units of the choices.
    outcomes : {"wealth", "gains"}
        Whether the lotteries paid final wealth, or changes to it.
    max_weight : float or mapping
        The largest fraction in any one asset, or a cap for each. Cash has none.
    criterion : {"expected", "worst-case", "tail"}
        Expected utility under the fit's estimate; its lowest value over `confidence_set`; or its
        mean over the worst ``1 - level`` of a posterior's draws.
    level : float, optional
        For "worst-case" (0.95) and "tail" (0.9).
    extend : {"linear", "flat"}, optional
        Lets scenarios leave the domain. Below it, the first slope continues; above it, the last
        slope does, or utility stays level. By default such a portfolio is refused.
    solver : {"cuts", "highs", "clarabel"}
        The last two solve the paper's linear program, far more slowly.

    Returns
    -------
    Portfolio
        The weights, with their certainty equivalent and a proven bound on the shortfall.

    Examples
    --------
    >>> returns = pd.DataFrame({"stocks": [0.4, -0.2], "bonds": [0.03, -0.04]})
    >>> best = vb.optimize_portfolio(
    ...     posterior, returns, wealth=50, outcomes="wealth", max_weight=0.6
    ... )
    >>> best.weights.round(2).to_dict()
    {'stocks': 0.6, 'bonds': 0.0, 'cash': 0.4}
    """
    check_fit(fit)
    check_option("criterion", criterion, ["expected", "worst-case", "tail"])
    check_option("solver", solver, ["cuts", *LP_SOLVERS])
    if extend is not None:
        check_option("extend", extend, ["linear", "flat"])
    if criterion == "expected" and level is not None:
        raise InputError(
            "level= is for criterion='worst-case' or 'tail'; name one, or leave it out."
        )
    if criterion != "expected" and solver != "cuts":
        raise InputError(f"solver={solver!r} solves only criterion='expected'; leave solver out.")
    given, fit = fit, _concave(fit, criterion)
    assets, market = market_of(returns, wealth, outcomes, max_weight)
    investor = Investor(fit, market, extend)
    if extend is None:
        check_stakes(fit.domain, market, EXTEND_IT)

    weights, value, gap = _solve(investor, criterion, level)
    if solver != "cuts":
        weights, bound = maximise_by_lp(market, investor.utility, solver), value + gap
        value = market.tangent(investor.utility, market.outcomes(weights))[0]
        gap = max(bound - value, 0)
    reached = market.outcomes(weights)
    if extend is None and fit.domain.excludes(reached).any():
        raise InputError(
            f"The best portfolio's outcomes run from {number(reached.min())} to "
            f"{number(reached.max())}, outside the domain {fit.domain}, where the answers say "
            f"nothing. Check outcomes=, ask about that range, invest less, lower max_weight, "
            f"{EXTEND_IT}."
        )
    return warned(Portfolio(investor, assets, weights, criterion, value, gap, fit is not given))


def market_of(
    returns: Returns | Source | ArrayLike, wealth: float, outcomes: str, max_weight: Caps
) -> tuple[tuple[object, ...], Market]:
    check_positive("wealth", wealth)
    check_option("outcomes", outcomes, ["wealth", "gains"])
    scenarios = returns if isinstance(returns, Returns) else read_returns(returns)
    caps = _caps(max_weight, scenarios.assets[:-1])
    base = wealth if outcomes == "wealth" else 0
    market = Market(scenarios.scenarios, scenarios.probabilities, caps, float(base), float(wealth))
    return scenarios.assets, market


def _solve(investor: Investor, criterion: str, level: float | None) -> tuple[Floats, float, float]:
    if criterion == "expected":
        return maximise_by_cuts(investor.market, investor.utility, 5e-8)
    tail = criterion == "tail"
    level = (0.9 if tail else 0.95) if level is None else level
    check_level(level)
    fit = investor.fit
    stated = replace(fit.assumptions, reason=None)  # the worst case assumes concavity, and says so
    plausible = (
        fit if tail else confidence_set(replace(fit, assumptions=stated), level=level)
    ).uncertainty

    def worst(outcomes: Floats) -> Curve:
        return investor.extended(plausible.worst_case(*investor.inside(outcomes), level))

    # The edge of a likelihood region is itself found only to about 1e-5.
    return maximise_by_cuts(investor.market, worst, 1e-8 if tail else 1e-5)


def _caps(max_weight: Caps, assets: tuple[object, ...]) -> Floats:
    if isinstance(max_weight, Mapping | pd.Series):
        given = {plain(name): cap for name, cap in max_weight.items()}
        known = [plain(asset) for asset in assets]
        if unknown := [name for name in dict(max_weight) if plain(name) not in known]:
            raise InputError(
                f"max_weight names {unknown[0]!r}, which is none of the assets {list(assets)}."
            )
        max_weight = [given.get(plain(asset), 1.0) for asset in assets]
    caps = as_floats("max_weight", max_weight)
    if caps.shape not in ((), (len(assets),)) or not ((caps >= 0) & (caps <= 1)).all():
        raise InputError(
            f"max_weight={max_weight!r} will not do; give a fraction between 0 and 1, such as 0.3, "
            "or one for each asset."
        )
    return np.append(np.broadcast_to(caps, len(assets)), 1)


def _concave(fit: Fit, criterion: str) -> Fit:
    """The fit, if a portfolio can use it; or a concave one, if no shape was stated."""
    fit.model.require("The portfolio program", "expected utility")
    if criterion != "expected":
        fit.model.require(f"criterion={criterion!r}", "convex")
    if "no_signal" in fit.flags:
        raise InputError(
            "This fit has no signal: the answers say nothing about utility, and so nothing about a "
            "portfolio. Check the choice codes, or ask more questions."
        )
    if (
        fit.assumptions.reason
        and fit.assumptions.shape != "concave"
        and fit.method != "typical person"
    ):
        fit = refit_as_concave(fit)
        if "shape_rejected" in fit.flags or not fit.precision:
            raise InputError(
                "These answers reject a concave curve: this person likes some risks, whose gambles "
                "the portfolio program would miss. To invest as if they did not, fit with "
                "shape='concave'."
            )
    concave = fit.assumptions.shape == "concave" or (
        criterion == "expected" and is_concave(fit.theta)
    )
    if not concave:
        instead = ", in place of the family" if fit.assumptions.family else ""
        raise InputError(
            f"This {fit.assumptions.family or fit.assumptions.shape!r} fit is not concave, so the "
            "portfolio program would miss its best gambles. Fit again with shape='concave'"
            f"{instead}."
        )
    if criterion == "tail" and fit.uncertainty.people.size == 1:
        raise InputError("criterion='tail' needs draws; use fit_bayes, or criterion='worst-case'.")
    return fit


def check_stakes(domain: Domain, market: Market, remedy: str) -> None:
    """Refuse a sum that the questions came nowhere near."""
    swing = market.stake * np.ptp(market.returns[:2000].mean(axis=1))
    too_small = domain.width < min(market.stake / 100, swing / 10)
    if too_small or domain.excludes(np.array(market.base)):
        meaning = "final wealth" if market.base else "gains"
        raise InputError(
            f"Stakes in the domain {domain} say nothing about the {meaning} of a portfolio of "
            f"{number(market.stake)}. Ask about sums of that size, check outcomes=, {remedy}."
        )
