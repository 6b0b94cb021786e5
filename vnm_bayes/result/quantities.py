"""What a fit says about a person, each with its interval."""

from typing import TYPE_CHECKING

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.lottery import Lottery
from vnm_bayes.model.shapes import SHAPES
from vnm_bayes.model.weighting import weigher
from vnm_bayes.result.interval import Interval, number
from vnm_bayes.result.uncertainty import Ends, Indifference, offsetting_gain

if TYPE_CHECKING:
    from vnm_bayes.result.fit import Fit


def expectation(fit: "Fit", points: Floats, weights: Floats, level: float) -> Interval:
    estimate = float(fit.theta.normalised().expectation(points, weights))
    return _interval(fit, estimate, fit.uncertainty.expectation(points, weights, level), level)


def precision(fit: "Fit", level: float) -> Interval:
    return _interval(fit, fit.precision, fit.uncertainty.precision(level), level)


def certainty_equivalent(fit: "Fit", lottery: Lottery, level: float) -> Interval:
    outcomes = fit.domain.check(lottery.outcomes)
    low, high = outcomes[[0, -1]]
    mean = min(max(lottery.mean, low), high)
    concave, convex = _bends_between(fit, low, high)
    within = (mean if convex else low, mean if concave else high)
    if SHAPES[fit.assumptions.shape].may_fall:
        within = fit.domain
    return _equivalent(fit, outcomes, lambda weigh: weigh(lottery.probabilities), within, level)


def loss_aversion(fit: "Fit", stake: float, level: float) -> Interval:
    least = min(stake, fit.domain.high) if _bends_between(fit, *fit.domain)[0] else 0
    gain = _equivalent(fit, *offsetting_gain(stake), (least, np.inf), level)
    ends = min(gain.lower, fit.domain.high) / stake, gain.upper / stake
    return _interval(fit, gain / stake if np.isfinite(gain) else np.nan, ends, level)


def parameters(fit: "Fit", level: float) -> dict[str, Interval]:
    estimates = fit.uncertainty.estimates
    return {
        name: _interval(fit, estimates[name] if fit.precision else np.nan, ends, level)
        for name, ends in fit.uncertainty.parameters(level).items()
    }


def summary(fit: "Fit", level: float) -> dict[str, Interval]:
    rows = {"precision": (sharp := precision(fit, level))}
    with np.errstate(divide="ignore"):
        sigma, lower, upper = 1 / np.array([sharp.estimate, sharp.upper, sharp.lower])
    rows["sigma"] = _interval(fit, sigma, (lower, upper), level)
    for name, outcome in named_outcomes(fit.domain).items():
        rows[name] = expectation(fit, np.array([outcome]), np.ones(1), level)
    gamble = Lottery(dict.fromkeys(fit.domain, 0.5))
    rows["certainty equivalent"] = certainty_equivalent(fit, gamble, level)
    for name, stake in named_stakes(fit.domain).items():
        rows[name] = loss_aversion(fit, stake, level)
    return rows | parameters(fit, level)


def named_outcomes(domain: Domain, outcomes: Floats | None = None) -> dict[str, float]:
    """A row's name for utility at each outcome, by default at the domain's quartiles."""
    if outcomes is not None:
        return {f"u({outcome:,.10g})": outcome for outcome in outcomes}
    digits = 4 + int(np.log10(np.abs(domain).max() / domain.width) + 0.5)
    return {
        f"u({number(outcome) if digits <= 4 else f'{outcome:,.{digits + 2}g}'})": outcome
        for outcome in domain.quartiles
    }


def named_stakes(domain: Domain) -> dict[str, float]:
    """The stake at which to show loss aversion, if the domain allows one, with its row's name."""
    stake = min(-domain.low / 2, domain.high / 4)
    return {f"loss aversion at {number(stake)}": stake} if stake > 0 else {}


def _interval(fit: "Fit", estimate: float, ends: Ends, level: float) -> Interval:
    return Interval(estimate, *ends, level, fit.uncertainty.kind)


def _equivalent(
    fit: "Fit", points: Floats, weights: Indifference, within: Ends, level: float
) -> Interval:
    weigh = weigher(fit.assumptions.weighting, fit.uncertainty.estimates)
    estimate = np.clip(fit.theta.inverse(fit.theta.expectation(points, weights(weigh))), *within)
    ends = fit.uncertainty.equivalent(points, weights, within, level)
    return _interval(fit, float(estimate) if fit.precision else np.nan, ends, level)


def _bends_between(fit: "Fit", low: float, high: float) -> tuple[bool, bool]:
    """Whether the assumptions alone make the person risk averse there, or risk seeking."""
    if fit.assumptions.weighting:
        return False, False
    return SHAPES[fit.assumptions.shape].bends_between(low, high)
