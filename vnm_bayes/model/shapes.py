"""The shapes that a utility curve may take, each as the cone of its basis functions.

On a grid, every shape is the set of non-negative sums of basis functions. These are ramps that
climb from 0 to 1 in a straight line, one for each cell of the grid. A ramp of the concave part
starts at the pivot and ends with its cell; one of the convex part starts with its cell and ends at
the pivot. Without a pivot, a ramp is a step across its own cell.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from vnm_bayes.arrays import Floats, Indices, on_unit_interval
from vnm_bayes.data.domain import Domain
from vnm_bayes.model.curve import Curve

# On a grid of at most so many points, it is quickest to keep every ramp.
MOST_CACHED_POINTS = 128


class Shape(NamedTuple):
    """Where a curve turns from convex to concave, if it is either, and whether it may fall.

    `extra` holds further basis functions, for a test of the shape.
    """

    pivot: float | None
    may_fall: bool = False
    extra: Curve | None = None

    def bends_between(self, low: float, high: float) -> tuple[bool, bool]:
        """Whether the curve must be concave, and whether convex, between two outcomes."""
        return (False, False) if self.pivot is None else (self.pivot <= low, high <= self.pivot)


SHAPES = {
    "concave": Shape(-np.inf),
    "increasing": Shape(None),
    "convex": Shape(np.inf),
    "s-shaped": Shape(0.0),
    "free": Shape(None, may_fall=True),
}


def with_points(grid: Floats, points: Floats) -> Floats:
    """Add points to a grid, leaving out those that it already has but for rounding."""
    slack = Domain(grid[0], grid[-1]).slack
    new = np.searchsorted(grid, points - slack) == np.searchsorted(grid, points + slack)
    if not new.any():
        return grid
    extra = np.sort(points[new])
    return np.sort(np.append(grid, extra[np.diff(extra, prepend=-np.inf) > slack]))


@dataclass(frozen=True, eq=False)
class Cone:
    """The curves theta of one shape on a grid, whose slopes are at most ``lipschitz * theta[-1]``.

    The grid holds the shape's pivot, as `Cone.on` ensures.
    """

    shape: Shape
    grid: Floats
    lipschitz: float | None = None

    @classmethod
    def on(cls, shape: Shape, grid: Floats, lipschitz: float | None = None) -> "Cone":
        if shape.pivot is not None and grid[0] < shape.pivot < grid[-1]:
            grid = with_points(grid, np.array([shape.pivot]))
        return cls(shape, grid, lipschitz)

    @cached_property
    def pivot(self) -> int | None:
        """The number of cells in the convex part."""
        if self.shape.pivot is None:
            return None
        pivot = min(max(self.shape.pivot, self.grid[0]), self.grid[-1])
        return int(np.abs(self.grid - pivot).argmin())

    @cached_property
    def cells(self) -> Floats:
        return self.grid[1:] - self.grid[:-1]

    @cached_property
    def starts(self) -> Floats:
        return np.minimum(self.grid[:-1], self.grid[-1 if self.pivot is None else self.pivot])

    @cached_property
    def widths(self) -> Floats:
        return np.maximum(self.grid[1:], self.grid[self.pivot or 0]) - self.starts

    @cached_property
    def limits_slopes(self) -> bool:
        """Whether the Lipschitz bound rules out any curve on this grid."""
        if self.lipschitz is None:
            return False
        return self.shape.may_fall or bool(self.lipschitz * self.widths.min() < 1)

    @property
    def unbounded(self) -> bool:
        """Whether utility can take any value between the ends."""
        return self.shape.may_fall and self.lipschitz is None

    @property
    def line(self) -> Floats:
        return on_unit_interval(self.grid)

    def basis(self, which: Indices | slice = slice(None)) -> Floats:
        """The chosen ramps on the grid, one to a row."""
        return (
            self._whole_basis[which] if len(self.grid) <= MOST_CACHED_POINTS else self._basis(which)
        )

    @cached_property
    def _whole_basis(self) -> Floats:
        return self._basis(slice(None))

    def _basis(self, which: Indices | slice) -> Floats:
        heights = (self.grid - self.starts[which, None]) / self.widths[which, None]
        return np.asarray(np.minimum(np.maximum(heights, 0, out=heights), 1, out=heights))

    def spread_out(self, count: int) -> Floats:
        """A few ramps from all over the grid."""
        return self.basis(np.arange(1, count + 1) * len(self.cells) // count - 1)

    def scores(self, gradient: Floats) -> Floats:
        """``basis() @ gradient``, in time linear in the grid."""
        if len(self.grid) <= MOST_CACHED_POINTS:
            return self._whole_basis @ gradient
        return self._along_basis(_tail_sums(gradient))

    def shortfalls(self, gradient: Floats) -> Floats:
        """Under the Lipschitz bound, the best curves use only the ramps for which this is 0."""
        if self.pivot is None:
            return np.zeros(len(self.cells))
        derivatives = _tail_sums(gradient)
        # The multiplier: the least derivative among the cells across which the best curve rises.
        marginal = self._pooled(derivatives)[np.diff(self._steepest(gradient)) > 0].min()
        parts = np.split(self._along_basis(derivatives - marginal) * self.widths, [self.pivot])
        return np.concatenate([part.max(initial=0) - part for part in parts]) / self.widths

    def _pooled(self, derivatives: Floats) -> Floats:
        """Isotonic regression of the derivatives, in the order that the shape puts on slopes."""
        if self.pivot is None:
            return derivatives
        parts = ((slice(self.pivot), True), (slice(self.pivot, None), False))
        return np.concatenate(
            [
                isotonic_regression(
                    derivatives[part], weights=self.cells[part], increasing=rising
                ).x
                for part, rising in parts
            ]
        )

    def _along_basis(self, derivatives: Floats) -> Floats:
        """The derivative along each basis function, from those for a rise across each cell."""
        if self.pivot is None:
            return derivatives
        areas = derivatives * self.cells
        if self.pivot:
            areas[: self.pivot] = areas[self.pivot - 1 :: -1].cumsum()[::-1]
        areas[self.pivot :] = areas[self.pivot :].cumsum()
        return np.asarray(areas / self.widths)

    def best(self, gradient: Floats, floor: float = np.inf, most: int = 1) -> Floats:
        """Extreme curves along a gradient, one to a row, each ending at 1 or, if it falls, at -1.

        They include the very best. Up to `most` are local maxima with a score above `floor`.
        """
        if self.limits_slopes:
            return self._steepest(gradient)[None]
        scores = self.scores(gradient)
        if self.shape.may_fall:
            rising, falling = scores > floor, scores < floor
            rising[scores.argmax()] = falling[scores.argmin()] = True
            return np.vstack([self.basis(rising.nonzero()[0]), -self.basis(falling.nonzero()[0])])
        peaks = scores > floor
        peaks[1:] &= scores[1:] > scores[:-1]
        peaks[:-1] &= scores[:-1] >= scores[1:]
        peaks[scores.argmax()] = True
        which = peaks.nonzero()[0]
        best = self.basis(which[np.argsort(-scores[which])[:most]] if len(which) > most else which)
        return best if self.shape.extra is None else np.concatenate([best, self._extra])

    @cached_property
    def _extra(self) -> Floats:
        assert self.shape.extra is not None
        return self.shape.extra(self.grid)

    def _steepest(self, gradient: Floats) -> Floats:
        """The best curve under the Lipschitz bound: steepest where the derivative is largest."""
        assert self.lipschitz is not None
        derivatives = self._pooled(_tail_sums(gradient))
        _, pool = np.unique(-derivatives, return_inverse=True)
        lengths = np.bincount(pool, self.cells)
        lowest = -self.lipschitz * self.shape.may_fall
        room = lengths * (self.lipschitz - lowest)
        remaining_rise = 1 - lowest * lengths.sum() - np.append(0, room.cumsum()[:-1])
        slopes = lowest + np.clip(remaining_rise, 0, room) / lengths
        curve = np.append(0, (slopes[pool] * self.cells).cumsum())
        return np.asarray(curve / curve[-1])

    def holds(self, utility: Floats) -> bool:
        """Whether curves that run from 0 to 1 on the grid are in the cone, but for rounding."""
        rises = np.diff(utility)
        # How far each inner point lies above the chord between its neighbours.
        left, right = self.cells[:-1], self.cells[1:]
        bulges = (rises[..., :-1] * right - rises[..., 1:] * left) / (left + right)
        sides = np.sign(
            np.arange(1, len(self.cells)) - (np.nan if self.pivot is None else self.pivot)
        )
        steepest = (self.lipschitz or np.inf) * self.cells
        return bool(
            (self.shape.may_fall or rises.min() >= -1e-9)
            and not (bulges * sides < -1e-9).any()
            and (np.abs(rises) <= steepest + 1e-9).all()
        )

    def slope_limits(self, curves: Floats) -> Floats:
        """Rows C: ``weights @ curves`` obeys the Lipschitz bound when ``C @ weights <= 0``."""
        if self.lipschitz is None or not self.limits_slopes:
            return np.zeros((0, len(curves)))
        steep: Indices | slice = slice(None)
        if self.pivot is not None:
            steep = np.unique(np.clip([self.pivot - 1, self.pivot], 0, len(self.cells) - 1))
        slopes = (np.diff(curves)[:, steep] / (self.cells[steep] * self.lipschitz)).T
        return np.vstack([slopes, -slopes] if self.shape.may_fall else [slopes]) - curves[:, -1]


def share_of_line(theta: Curve, lipschitz: float | None) -> Floats:
    """How much of each curve must give way to the straight line, to obey a Lipschitz bound."""
    steepest = np.abs(theta.slopes).max(axis=-1, keepdims=True)
    if lipschitz is None:
        return steepest * 0
    precision = theta.values[..., -1:]
    room = steepest - precision / (theta.knots[-1] - theta.knots[0])
    excess = steepest - lipschitz * precision * (1 + 1e-9)
    return np.asarray(np.divide(excess, room, out=room * 0, where=excess > 0).clip(0, 1))


def _tail_sums(gradient: Floats) -> Floats:
    """The derivative for a unit rise across each cell, which lifts every grid point above it."""
    return gradient[:0:-1].cumsum()[::-1]
