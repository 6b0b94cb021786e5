"""Constant relative and absolute risk aversion (Pratt, 1964), and prospect theory's value function.

Each formula is for the size of a gain. A loss of that size is ``lambda`` times as bad as the gain
is good (Tversky and Kahneman, 1992).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vnm_bayes.data.domain import Domain
from vnm_bayes.model.parameter import Z_90, Library, Parameter, Transform
from vnm_bayes.model.ranking import LOSS
from vnm_bayes.model.utility import Family

LOSS_AVERSION = Parameter("lambda", neutral=1, prior=(0.3, 6), bounds=(0, 1e6), transform="log")


def crra(domain: Domain) -> Family:
    """``x**(1 - r) / (1 - r)``. Where the domain reaches 0, r must be below 1."""
    smallest, largest = _sizes(domain)
    if smallest == 0:
        r = _curvature("r", Transform("log", 1, -1), -0.4, 0.7, (np.log(0.01), np.log(20)))
        return _reflected("crra", partial(_power, largest), r, domain)
    span = np.log(largest / smallest)
    r = _curvature("r", Transform("asinh", 1, -1 / span), np.arcsinh(span) - 0.8, 1.4, (-6, 6))
    return _reflected("crra", partial(_box_cox, largest), r, domain)


def cara(domain: Domain) -> Family:
    """``(1 - exp(-a x)) / a``."""
    smallest, largest = _sizes(domain)
    a = _curvature("a", Transform("asinh", 0, -1 / (largest - smallest)), -0.8, 1.4, (-6, 6))
    return _reflected("cara", partial(_exponential, smallest, largest), a, domain)


def prospect(domain: Domain) -> Family:
    """``x**(1 - r)`` for gains, and ``-lambda (-x)**(1 - r_loss)`` for losses."""
    common = crra(domain)
    if LOSS_AVERSION not in common.parameters:
        return Family("prospect", common.formula, common.parameters)
    r = common.parameters[0]
    # Between unequal powers, a change of unit can scale lambda by any amount.
    ratio = LOSS_AVERSION.within(1e-20, 1e20)
    return Family("prospect", _two_powers, [r, replace(r, name="r" + LOSS), ratio])


FAMILIES: dict[str, Callable[[Domain], Family]] = {"crra": crra, "cara": cara, "prospect": prospect}


def _two_powers(x: Any, r: Any, r_loss: Any, ratio: Any, xp: Library) -> Any:
    return xp.where(x < 0, -ratio, 1) * xp.abs(x) ** (1 - xp.where(x < 0, r_loss, r))


def _power(unit: float, size: Any, r: Any, xp: Library) -> Any:
    return (size / unit) ** (1 - r)


def _box_cox(unit: float, size: Any, r: Any, xp: Library) -> Any:
    return _growth(xp.log(size / unit), 1 - r, xp)


def _exponential(smallest: float, largest: float, size: Any, a: Any, xp: Library) -> Any:
    span = largest - smallest
    return _growth((size - smallest) / span, -a * span, xp)


def _growth(time: Any, rate: Any, xp: Library) -> Any:
    rate = rate + 1e-11  # steps over a rate of 0, where the formula is a limit
    return xp.expm1(rate * time) / rate


def _reflected(name: str, gain: Callable[..., Any], curvature: Parameter, domain: Domain) -> Family:
    if domain.low < 0 < domain.high:
        return Family(name, partial(_with_losses, gain), [curvature, LOSS_AVERSION])
    return Family(name, partial(_one_sign, gain, 1.0 if domain.high > 0 else -1.0), [curvature])


def _with_losses(gain: Callable[..., Any], x: Any, curvature: Any, ratio: Any, xp: Library) -> Any:
    return xp.where(x < 0, -ratio, 1) * gain(xp.abs(x), curvature, xp)


def _one_sign(gain: Callable[..., Any], sign: float, x: Any, curvature: Any, xp: Library) -> Any:
    return sign * gain(xp.abs(x), curvature, xp)


def _sizes(domain: Domain) -> tuple[float, float]:
    """The least and the greatest distance of an outcome from zero."""
    return float(abs(np.clip(0, *domain))), float(np.abs(domain).max())


def _curvature(
    name: str, transform: Transform, mean: float, deviation: float, limits: tuple[float, float]
) -> Parameter:
    """A measure of risk aversion, from figures on its unconstrained scale."""
    prior, bounds = (
        sorted(transform.constrain(np.array(ends)))
        for ends in ((mean - Z_90 * deviation, mean + Z_90 * deviation), limits)
    )
    neutral = float(np.clip(0, *bounds))
    return Parameter(name, neutral=neutral, prior=(*prior,), bounds=(*bounds,), transform=transform)
