"""What a fit says about a person: each quantity's estimate, with its interval."""

import math

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.lottery import Lottery
from vnm_bayes.errors import InputError, check_positive
from vnm_bayes.model.model import Model
from vnm_bayes.model.quantities import Equivalent, Expectation, Named, Quantity, Weight
from vnm_bayes.result.interval import Interval, number
from vnm_bayes.result.uncertainty import Uncertainty

# With their slopes and the precision, this many stay within ArviZ's limit of 40 panels a figure.
MOST_OUTCOMES = 18
PRECISION = Named("precision")


def interval_of(uncertainty: Uncertainty, quantity: Quantity, level: float) -> Interval:
    """The estimate is NaN where there is no signal, and so no curve."""
    estimate = precision = float(uncertainty.theta.values[-1])
    if quantity != PRECISION:
        estimate = float(quantity(uncertainty.point)) if precision else np.nan
    lower, upper = (
        estimate if math.isclose(end, estimate, rel_tol=1e-9, abs_tol=1e-15) else end
        for end in uncertainty.interval(quantity, level)
    )
    return Interval(estimate, lower, upper, level, uncertainty.kind)


def certainty_equivalent(model: Model, domain: Domain, lottery: Lottery) -> Equivalent:
    outcomes = domain.check(lottery.outcomes)
    low, high = outcomes[[0, -1]]
    mean = min(max(lottery.mean, low), high)
    concave, convex = _bends_between(model, low, high)
    within = (mean if convex else low, mean if concave else high)
    may_fall = model.utility.shape.may_fall
    return Equivalent.of_lottery(outcomes, lottery.probabilities, domain if may_fall else within)


def check_stake(stake: float, domain: Domain) -> None:
    check_positive("stake", stake)
    if not domain.low <= -stake < 0 < domain.high:
        raise InputError(
            f"Loss aversion at stake={stake:g} needs the loss {-stake:g} and some gains inside "
            f"the domain, which is {domain}. Use a smaller stake, or ask about losses."
        )


def loss_aversion(uncertainty: Uncertainty, domain: Domain, stake: float, level: float) -> Interval:
    ratio = interval_of(uncertainty, offsetting(uncertainty.model, domain, stake), level)
    return Interval(ratio, min(ratio.lower, domain.high / stake), ratio.upper, level, ratio.kind)


def weight(uncertainty: Uncertainty, probability: float, loss: bool, level: float) -> Interval:
    if probability in (0, 1):
        return Interval(probability, probability, probability, level, uncertainty.kind)
    weighting = uncertainty.model.weighting
    if loss and weighting is not None and not weighting.by_sign:
        # Ranked together with gains, the worst outcome has what all the better ones leave.
        rest = weight(uncertainty, 1 - probability, False, level)
        return Interval(1 - rest, 1 - rest.upper, 1 - rest.lower, level, rest.kind)
    return interval_of(uncertainty, Weight(probability, loss), level)


def reported(uncertainty: Uncertainty) -> dict[str, float]:
    """The estimates of the parameters that are single numbers."""
    return {name: value for name, value in uncertainty.estimates.items() if np.ndim(value) == 0}


def parameters(uncertainty: Uncertainty, level: float) -> dict[str, Interval]:
    return {name: interval_of(uncertainty, Named(name), level) for name in reported(uncertainty)}


def quantities(model: Model, domain: Domain, outcomes: Floats) -> dict[str, Quantity]:
    """What summaries show of the curve, by the name of its row."""
    found: dict[str, Quantity] = {
        name: Expectation.at(outcome) for name, outcome in named_outcomes(outcomes).items()
    }
    gamble = Lottery(dict.fromkeys(domain, 0.5))
    found["certainty equivalent"] = certainty_equivalent(model, domain, gamble)
    if (stake := min(-domain.low / 2, domain.high / 4)) > 0:
        found[f"loss aversion at {number(stake)}"] = offsetting(model, domain, stake)
    return found


def summary(
    uncertainty: Uncertainty, domain: Domain, outcomes: Floats, level: float
) -> dict[str, Interval]:
    precision = interval_of(uncertainty, PRECISION, level)
    with np.errstate(divide="ignore"):
        sigma, lower, upper = 1 / np.array([precision.estimate, precision.upper, precision.lower])
    rows = {"precision": precision, "sigma": Interval(sigma, lower, upper, level, precision.kind)}
    for name, quantity in quantities(uncertainty.model, domain, outcomes).items():
        if isinstance(quantity, Equivalent) and quantity.within[1] == np.inf:
            rows[name] = loss_aversion(uncertainty, domain, quantity.unit, level)
        else:
            rows[name] = interval_of(uncertainty, quantity, level)
    return rows | parameters(uncertainty, level)


def named_outcomes(outcomes: Floats) -> dict[str, float]:
    """A row's name for utility at each outcome."""
    return {f"u({outcome:,.10g})": outcome for outcome in outcomes}


def typical_outcomes(choices: Choices) -> Floats:
    """The quartiles of the distinct outcomes that were asked about, without the domain's ends."""
    inner = _inner_outcomes(choices)
    return np.unique(inner[len(inner) * np.arange(1, 4) // 4]) if inner.size else inner


def shown_outcomes(choices: Choices, most: int = MOST_OUTCOMES) -> Floats:
    """Outcomes that were asked about, without the ends, where utility does not vary."""
    inner = _inner_outcomes(choices)
    if not inner.size:
        return np.array([sum(choices.domain) / 2])
    return np.unique(inner[np.linspace(0, len(inner) - 1, most).round().astype(int)])


def _inner_outcomes(choices: Choices) -> Floats:
    asked, (low, high) = np.unique(choices.outcomes), choices.domain
    return asked[(asked > low + choices.domain.slack) & (asked < high - choices.domain.slack)]


def offsetting(model: Model, domain: Domain, stake: float) -> Equivalent:
    least = min(stake, domain.high) if _bends_between(model, *domain)[0] else 0
    return Equivalent.offsetting(stake, least)


def _bends_between(model: Model, low: float, high: float) -> tuple[bool, bool]:
    """Whether the assumptions alone make the person risk averse there, or risk seeking."""
    if not model.supports("expected utility"):
        return False, False
    return model.utility.shape.bends_between(low, high)
