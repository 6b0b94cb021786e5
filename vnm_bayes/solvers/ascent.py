"""Climb a smooth function of a few bounded variables, from many points at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats

MOST_STEPS = 200


class Terrain(NamedTuple):
    """Points, in rows; and at each the value, its gradient and a positive curvature matrix."""

    points: Floats
    values: Floats
    slopes: Floats
    curvatures: Floats


def ascend(
    survey: Callable[[Floats], Terrain],
    points: Floats,
    bounds: Floats,
    tolerance: float,
    leniency: float,
) -> Terrain:
    """Take Levenberg-Marquardt steps until none promises more than the tolerance.

    `bounds` holds the lowest and the highest point. A point that trails the best is allowed a
    further `leniency` times its lag.
    """
    low, high = bounds
    here = survey(np.minimum(np.maximum(points, low), high))
    reach, identity = np.full((len(points), 1), 8.0), np.eye(len(low))
    for _ in range(MOST_STEPS):
        points, values, slopes, curvatures = here
        blocked = np.where(slopes > 0, points >= high, points <= low)
        # Damping keeps steps within reach where the function is flat, and fades at the top.
        damping = np.abs(slopes) / reach + 1e-13 * curvatures.diagonal(0, 1, 2) + 1e-20
        matrices = curvatures + np.where(blocked, 1e100, damping)[:, None] * identity
        steps = np.linalg.solve(matrices, slopes[..., None])[..., 0]
        if (np.vecdot(steps, slopes) <= tolerance + leniency * (values.max() - values)).all():
            break
        here = survey(np.minimum(np.maximum(points + steps, low), high))
        _stiffen(here.curvatures, here.points - points, slopes - here.slopes)
        reach *= 2
        if (worse := ~(here.values >= values)).any():
            for new, old in zip(here, (points, values, slopes, curvatures), strict=True):
                new[worse] = old[worse]
            longest = np.abs(steps[worse]).max(axis=1, keepdims=True)
            reach[worse] = np.minimum(reach[worse] / 2, longest) / 4 + 1e-30
    return here


def _stiffen(curvatures: Floats, steps: Floats, falls: Floats) -> None:
    """Add the curvature that the slopes' fall along the last step shows to be missing."""
    missing = falls - np.matvec(curvatures, steps)
    along = np.vecdot(missing, steps)
    clear = along > 0.1 * np.sqrt(np.vecdot(missing, missing) * np.vecdot(steps, steps))
    curvatures += missing[:, None] * (missing / np.where(clear, along, np.inf)[:, None])[..., None]
