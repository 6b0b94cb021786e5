"""Piecewise-linear curves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats, Indices, freeze
from vnm_bayes.model.parameter import Library


@dataclass(frozen=True, eq=False)
class Curve:
    """One piecewise-linear curve, or a stack of them on the same knots.

    `values` has shape (..., knots). Beyond the knots, the end segments continue.
    """

    knots: Floats
    values: Floats

    def __post_init__(self) -> None:
        freeze(self.knots, self.values)

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(interpolate(self.knots, self.values, points))

    @cached_property
    def slopes(self) -> Floats:
        return np.diff(self.values) / np.diff(self.knots)

    def normalised(self) -> "Curve":
        """The curves scaled to end at 1; NaN for those that end at 0."""
        top = self.values[..., -1:]
        return Curve(self.knots, self.values / np.where(top > 0, top, np.nan))

    def simplified(self) -> "Curve":
        """One curve, without the knots at which it does not bend."""
        bends = np.abs(np.diff(self.slopes)) * np.ptp(self.knots) > 1e-12 * np.ptp(self.values)
        keep = np.concatenate([[True], bends, [True]])
        return Curve(self.knots[keep], self.values[keep])

    def expectation(self, points: Floats, masses: Floats) -> Floats:
        """The sum of ``masses * curve(points)``, for each curve; each may have its own masses."""
        if masses.ndim > 1:
            return np.asarray((self(points) * masses).sum(axis=-1))
        return self.values @ onto_knots(self.knots, points, masses)

    def inverse(self, heights: Floats) -> Floats:
        """The first outcome at which each curve reaches its height; infinite if it never does."""
        reached = self.values >= (heights - 1e-13 * np.abs(heights))[..., None]
        cell = np.maximum(reached.argmax(axis=-1) - 1, 0)
        below, above = (
            np.take_along_axis(self.values, index[..., None], axis=-1)[..., 0]
            for index in (cell, cell + 1)
        )
        share = np.clip((heights - below) / np.maximum(above - below, 1e-300), 0, 1)
        outcomes = self.knots[cell] + share * np.diff(self.knots)[cell]
        return np.where(reached.any(axis=-1), outcomes, np.inf)


def locate(knots: Any, points: Any, xp: Library = np) -> tuple[Any, Any]:
    """The cell that holds each point, and the share of that cell which lies below it."""
    knots = xp.asarray(knots)
    cell = xp.searchsorted(knots[1:-1], points, side="right")
    return cell, (points - knots[cell]) / (knots[cell + 1] - knots[cell])


def nearest(knots: Floats, points: Floats) -> Indices:
    """The knot that is nearest to each point."""
    return np.searchsorted((knots[:-1] + knots[1:]) / 2, points)


def interpolate(knots: Floats, values: Any, points: Any, xp: Library = np) -> Any:
    """Curves of shape (..., knots), at some points."""
    cell, share = locate(knots, points, np if isinstance(points, np.ndarray) else xp)
    return values[..., cell] * (1 - share) + values[..., cell + 1] * share


def onto_knots(knots: Floats, points: Floats, masses: Floats) -> Floats:
    """Move masses from points to the knots beside them, keeping every curve's weighted sum."""
    cell, share = locate(knots, points)
    size = len(knots)
    return np.bincount(cell, masses * (1 - share), size) + np.bincount(
        cell + 1, masses * share, size
    )
