"""Maximise a smooth function of a few bounded variables, from many points at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats

MOST_STEPS = 100
# The step of finite differences.
STEP = 1e-6


class Expansion(NamedTuple):
    """Points, of shape (starts, variables); and at each the value, gradient and negative Hessian.

    The Hessian may be approximate, and must be positive semi-definite.
    """

    points: Floats
    values: Floats
    gradients: Floats
    hessians: Floats


def ascend(
    expand: Callable[[Floats], Expansion],
    points: Floats,
    bounds: Floats,
    tolerance: float,
    leniency: float = 1e-3,
) -> Expansion:
    """Take Levenberg-Marquardt steps (Marquardt, 1963) until none promises more than `tolerance`.

    `bounds` holds the lowest and the highest point. A point that trails the best stops sooner, by
    `leniency` times its lag.
    """
    low, high = bounds
    here = expand(points.clip(low, high))
    radius = np.full((len(points), 1), 8.0)
    for _ in range(MOST_STEPS):
        steps = _steps(here, bounds, radius)
        lags = here.values.max() - here.values
        promised = np.vecdot(steps, here.gradients)
        moving = np.flatnonzero(promised > tolerance + leniency * lags)
        if not moving.size:
            break
        trial = expand((here.points + steps)[moving].clip(low, high))
        lengths = np.abs(steps[moving]).max(axis=1, keepdims=True)
        # A step along a curved ridge falls off it, and a short second step climbs back.
        poor = np.flatnonzero(trial.values < (here.values + promised / 4)[moving])
        if poor.size:
            fallen = Expansion(*(part[poor] for part in trial))
            corrected = fallen.points + _steps(fallen, bounds, lengths[poor] / 2)
            _keep_better(trial, poor, expand(corrected.clip(low, high)))
        taken = trial.points - here.points[moving]
        _secant_update(trial.hessians, taken, here.gradients[moving] - trial.gradients)
        better = _keep_better(here, moving, trial)[:, None]
        shrunk = np.minimum(radius[moving], lengths) / 4 + 1e-30
        radius[moving] = np.where(better, 2 * radius[moving], shrunk)
    return here


def neighbours(points: Floats) -> Floats:
    """Each point, and then that point moved a `STEP` along each coordinate in turn."""
    size = points.shape[-1]
    return points[..., None, :] + STEP * np.eye(size + 1, size, -1)


def _keep_better(known: Expansion, rows: np.ndarray, trial: Expansion) -> np.ndarray:
    better = trial.values >= known.values[rows]
    for old, new in zip(known, trial, strict=True):
        old[rows[better]] = new[better]
    return better


def _steps(here: Expansion, bounds: Floats, radius: Floats) -> Floats:
    points, _, gradients, hessians = here
    blocked = np.where(gradients > 0, points >= bounds[1], points <= bounds[0])
    # Damping keeps steps within the radius where the function is flat, and fades at the top.
    damping = np.abs(gradients) / radius + 1e-13 * hessians.diagonal(0, 1, 2) + 1e-20
    matrices = hessians + np.where(blocked, 1e100, damping)[:, None] * np.eye(points.shape[1])
    return np.asarray(np.linalg.solve(matrices, gradients[..., None])[..., 0])


def _secant_update(hessians: Floats, steps: Floats, falls: Floats) -> None:
    """Add the curvature that the gradient's fall along a step shows to be missing (SR1)."""
    missing = falls - np.vecdot(hessians, steps[:, None])
    along = np.vecdot(missing, steps)
    clear = along > 0.1 * np.sqrt(np.vecdot(missing, missing) * np.vecdot(steps, steps))
    hessians += missing[:, None] * (missing / np.where(clear, along, np.inf)[:, None])[..., None]
