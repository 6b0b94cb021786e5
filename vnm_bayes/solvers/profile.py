"""Find where a profile log-likelihood crosses a threshold (Venzon and Moolgavkar, 1988)."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

# In the log-likelihood, and in the root of its drop.
TOLERANCE = 1e-3
# Above the threshold, a profile need only be known to this share of its distance from it.
LENIENCY = 0.03


def clearly_inside(value: float, gain: float, threshold: float | None) -> bool:
    """Whether an ascent has passed the threshold, and has too little left to gain to matter.

    Below the threshold it must go on, as stopping there would make an interval too narrow.
    """
    return threshold is not None and value > threshold and gain < LENIENCY * (value - threshold)


def edge(
    profile: Callable[[float], float],
    supremum: float,
    threshold: float,
    start: float,
    limit: float,
    step: float,
    tolerance: float = TOLERANCE,
) -> float:
    """Walk from `start`, where `profile` is about `supremum`, to the threshold or to `limit`."""
    radius = np.sqrt(supremum - threshold)
    # The root of the drop is nearly linear, so secants converge at once.
    known = {start: -radius}

    def excess(point: float) -> float:
        if point not in known:
            beyond = np.sqrt(max(supremum - profile(point), 0)) - radius
            known[point] = beyond if abs(beyond) > tolerance * min(radius**2, 1) else 0.0
        return float(known[point])

    inside, direction = start, np.sign(limit - start)
    step = max(step, 4 * np.spacing(abs(start)))
    while inside != limit:
        point = limit if step >= 0.99 * abs(limit - inside) else inside + direction * step
        if excess(point) >= 0:
            nearest = tolerance**2 * abs(point - start) + 1e-300
            return float(brentq(excess, inside, point, xtol=nearest))
        gained = max(excess(point) - excess(inside), 1e-9)
        step = min(-excess(point) / gained * abs(point - inside), 4 * abs(point - start))
        inside, step = point, max(step, 1e-3 * abs(point - start), 4 * np.spacing(abs(point)))
    return limit
