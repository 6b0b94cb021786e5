"""The best weights under each criterion."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.diagnostics.confidence import confidence_set
from vnm_bayes.errors import SolverError
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.shapes import with_points
from vnm_bayes.portfolio.investor import Investor
from vnm_bayes.result.region import LikelihoodRegion
from vnm_bayes.solvers.allocation import expected_utility, maximise_by_cuts, maximise_by_lp, safest
from vnm_bayes.solvers.equivalents import (
    Minorant,
    equivalents,
    maximise_equivalent,
    mean_of_lowest,
)

MOST_CURVES = 100


class Choice(NamedTuple):
    """Weights, with the criterion's `value` in utility and its `sure` sum in final wealth."""

    weights: Floats
    value: float
    sure: float
    gap: float = np.nan


def given(investor: Investor, weights: Floats) -> Choice:
    value = expected_utility(investor.market, investor.utility)(weights)[0]
    return Choice(weights, value, investor.worth(weights))


def best_expected(investor: Investor, solver: str) -> Choice:
    """The highest mean certainty equivalent over draws; or the paper's program, for one curve."""
    market = investor.market
    if investor.averages_draws:
        draws = investor.plausible
        weights = _best_lowest(investor, draws, len(draws.values))
        if solver != "cuts":
            last_step = Minorant.touching(market, draws, len(draws.values), weights)
            if last_step.level.any():
                raise SolverError(f"Some draws are too flat for {solver}; use the default solver.")
            weights = maximise_by_lp(market, last_step.money, solver)
        return given(investor, weights)
    objective = expected_utility(market, investor.utility.simplified())
    weights, value, gap = maximise_by_cuts(market, objective, safest(market), 5e-8)
    if solver != "cuts":
        weights = maximise_by_lp(market, investor.utility, solver)
    choice = given(investor, weights)
    return choice._replace(gap=max(value + gap - choice.value, 0))


def best_tail(investor: Investor, level: float) -> Choice:
    draws = investor.plausible
    return _guarded(investor, draws, max(round((1 - level) * len(draws.values)), 1))


def best_worst_case(investor: Investor, level: float) -> Choice:
    """Over the confidence set; or over the likeliest draws, for a model that has no such set."""
    fit = investor.fit
    if investor.averages_draws and not fit.model.supports("convex"):
        people = fit.uncertainty.people
        terms = people.model.log_likelihood(people.values, people.model.compile(fit.choices))
        likelihoods = terms.sum(axis=-1)
        likeliest = people[likelihoods >= np.quantile(likelihoods, 1 - level)]
        return _guarded(investor, investor.extended(likeliest.curves), 1)
    stated = replace(fit.assumptions, reason=None)  # the worst case assumes concavity, and says so
    region = confidence_set(replace(fit, assumptions=stated), level=level).uncertainty
    weights, sure = _best_in_region(investor, region, level)
    outcomes = investor.market.outcomes(weights)
    worst = investor.extended(region.worst_case(*investor.inside(outcomes), level))
    value = investor.market.tangent(worst, outcomes)[0]
    return Choice(weights, value, sure + investor.unseen_wealth)


def _best_lowest(investor: Investor, curves: Curve, count: int) -> Floats:
    """There can be several local maxima, so start from the best on the menu."""
    menu = investor.menu
    start = menu.portfolios[mean_of_lowest(menu.payoffs.equivalents(curves), count).argmax()]
    return maximise_equivalent(investor.market, curves, count, start)


def _guarded(investor: Investor, curves: Curve, count: int) -> Choice:
    """The highest mean of the `count` lowest certainty equivalents."""
    market, weights = investor.market, _best_lowest(investor, curves, count)
    utilities = curves.expectation(market.outcomes(weights), market.probabilities)
    sure = mean_of_lowest(equivalents(market, curves, weights), count) + investor.unseen_wealth
    return Choice(weights, float(mean_of_lowest(utilities, count)), float(sure))


def _best_in_region(
    investor: Investor, region: LikelihoodRegion, level: float
) -> tuple[Floats, float]:
    """Guard against a few curves, add the region's worst for that portfolio, and repeat."""
    market, found = investor.market, [region.theta.normalised().simplified()]
    # The edge of a region is itself found only to about this.
    tolerance = 1e-4 * market.stake
    weights = best = safest(market)
    best_sure = -np.inf
    for _ in range(MOST_CURVES):
        sure, worst = _lowest_equivalent(investor, region, level, weights)
        if sure > best_sure:
            best, best_sure = weights, sure
        found.append(worst)
        knots = with_points(found[0].knots, np.concatenate([curve.knots for curve in found]))
        curves = investor.extended(Curve(knots, np.array([curve(knots) for curve in found])))
        last, weights = weights, maximise_equivalent(market, curves, 1, weights)
        # No portfolio's worst case over the whole region can pass that over these curves.
        ceiling = equivalents(market, curves, weights).min()
        if ceiling < best_sure + tolerance or np.abs(weights - last).max() < 1e-6:
            return best, best_sure
    raise SolverError("The worst case did not converge; use criterion='tail' with a posterior.")


def _lowest_equivalent(
    investor: Investor, region: LikelihoodRegion, level: float, weights: Floats
) -> tuple[float, Curve]:
    """A portfolio's lowest certainty equivalent in the region, and a curve that gives it."""
    market, domain = investor.market, investor.fit.domain
    outcomes = market.outcomes(weights)
    if np.ptp(outcomes) <= domain.slack:
        return float(outcomes.min()), region.theta.normalised().simplified()
    sure, worst = region.lowest(investor.equivalent(outcomes), level)
    stack = investor.extended(Curve(worst.knots, worst.values[None]))
    return min(sure, float(equivalents(market, stack, weights)[0])), worst.simplified()
