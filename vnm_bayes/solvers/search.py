"""The outer search, over the parameters in which a model is not convex.

It screens a grid, and runs a local search from the nested model and from the grid's best points.
That finds the maximum of any ordinary likelihood, but proves nothing. An interval's end comes from
the same local search under a constraint.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.links import LOGIT
from vnm_bayes.model.model import Model
from vnm_bayes.model.parameter import Parameter, Values
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.quantities import Named, Quantity
from vnm_bayes.model.trials import Trials
from vnm_bayes.solvers.maximisers import Maximisers
from vnm_bayes.solvers.problem import Problem, Solution
from vnm_bayes.solvers.profile import TOLERANCE, edge

# The points on each parameter's axis, and how many of their maxima start a local search.
AXIS, PEAKS = 13, 3
# With over twice this many questions, maxima are first found on a sample of this size.
SAMPLE = 1000
# Log-likelihoods closer than this are equal.
TIE = 1e-4
# A local maximum this far below the best is in no interval.
IRRELEVANT = 30.0
# Maxima with no deeper valley between them are one ridge.
VALLEY = 0.1
# An interval for a ratio, such as the precision, that runs as far as this has no upper end.
UNLIMITED = 1e6


class Point(NamedTuple):
    """The searched parameters on their search scales; and for a free form, the best curve there."""

    coordinates: Floats
    value: float = -np.inf
    problem: Problem | None = None
    solution: Solution | None = None


# The end of a parameter's interval, the point there, and the points on the way.
type End = tuple[float, Point, list[Point]]


class Estimate(NamedTuple):
    """The point to report, and what is awkward about it.

    `ties` holds the free-form curves that fit as well, and `unidentified` names the parameters that
    can move at no cost.
    """

    point: Point
    supremum: float
    separated: bool
    ties: Maximisers | None = None
    unidentified: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Search(ABC):
    """One person's answers under a model. A `tolerance` asks for a rough maximum."""

    model: Model
    trials: Trials
    tolerance: float | None = None

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]:
        """Those that the coordinates stand for."""

    @abstractmethod
    def starts(self) -> list[Point]:
        """The nested model's optimum, and the best points of a grid."""

    @abstractmethod
    def local_search(
        self, starts: list[Point], held: int | None = None, *, threshold: float | None = None
    ) -> list[Point]:
        """The local maximum near each start, with one coordinate `held` if it is given.

        A profile gives the `threshold` that it seeks, and so needs less accuracy.
        """

    @abstractmethod
    def settle(self, peak: Point) -> Estimate:
        """Choose among the points that are as good as a maximum, by their precision."""

    @abstractmethod
    def theta(self, point: Point) -> Curve:
        """u / sigma."""

    @abstractmethod
    def _at_precision(self, start: Point, precision: float) -> Point:
        """The best point near a start that has this precision, whatever the user's cap."""

    @abstractmethod
    def _extreme(
        self, quantity: Quantity, peak: Point, threshold: float, direction: int
    ) -> tuple[float, Point]:
        """`extreme`, for a quantity that is not a coordinate."""

    def maxima(self, nested: list[Point]) -> list[Point]:
        """The distinct local maxima that may matter, best first, given a nested model's."""
        if self.model.rule.extensions:  # the plain rule's search has screened the grid
            starts = nested + self._off_bounds(nested[0]) + self.fresh_starts
        elif len(self.trials) > 2 * SAMPLE and self.parameters:
            rows = np.random.default_rng(0).choice(len(self.trials), SAMPLE, replace=False)
            rough = replace(self, trials=self.trials[rows]).maxima([])
            starts = nested + [Point(one.coordinates) for one in rough]
        else:
            starts = nested + self.starts()
        found = sorted(self.local_search(starts), key=lambda one: -one.value)
        kept = found[:1]
        if found[0].value > -TIE:  # every answer is fitted, and the maxima are one plateau
            return kept
        for one in found[1:]:
            apart = all(np.abs(one.coordinates - other.coordinates).max() > 0.05 for other in kept)
            if apart and one.value > found[0].value - IRRELEVANT:
                kept.append(one)
        return kept

    def on_one_ridge(self, peak: Point, other: Point) -> bool:
        """Whether the profile has no valley halfway between two maxima."""
        if self.model.rule.extensions:  # so rugged that walks along one ridge can end far apart
            return False
        index = int(np.abs(peak.coordinates - other.coordinates).argmax())
        halfway = (peak.coordinates[index] + other.coordinates[index]) / 2
        floor = min(peak.value, other.value) - VALLEY
        return self.moved([peak], index, halfway, floor).value > floor

    @cached_property
    def fresh_starts(self) -> list[Point]:
        """Further starts for every profile, where one from the maximum may lose its way."""
        return []

    def _off_bounds(self, start: Point) -> list[Point]:
        """A parameter whose neutral value is a bound, as a lapse's is, often has a second peak."""
        return [
            self._with(start, index, float(one.search_scale.unconstrain(one.prior[1])))
            for index, one in enumerate(self.parameters)
            if one.neutral == one.bounds[0] < one.bounds[1]
        ]

    def _with(self, point: Point, index: int, coordinate: float) -> Point:
        chosen = np.arange(len(self.parameters)) == index
        return point._replace(coordinates=np.where(chosen, coordinate, point.coordinates))

    def estimate(self, peak: Point) -> Estimate:
        """Settle on a point. A parameter that can move at no cost is neutral, if that fits too."""
        found = self.settle(peak)
        if found.separated or not self.theta(found.point).values[-1]:
            return found
        flat = []
        for index, one in enumerate(self.parameters):
            if one.name in self.model.reported and self._is_flat(peak, index):
                flat.append(one.name)
                neutral = self.moved([peak], index, self.neutral[index])
                if neutral.value > found.supremum - TIE:
                    peak, found = neutral, self.settle(neutral)
        # Lapses can account for every answer that a sharp curve misses.
        lapses = self.values(found.point.coordinates).get("lapse", 0) > 0
        separated = found.separated or bool(lapses and self.saturation(found.point) > 1)
        return found._replace(separated=separated, unidentified=tuple(flat))

    def sharpened(self, peak: Point) -> Point | None:
        """The test for separation: a point with ten times the precision, if it fits as well."""
        sharper = self._at_precision(peak, 10 * float(self.theta(peak).values[-1]))
        if sharper.value > peak.value - TIE:
            return sharper
        return peak if peak.value > -TIE else None  # a faultless fit needs no test

    def saturation(self, point: Point) -> float:
        """The numbers fitted for each close call: each answer that is in doubt, lapses aside."""
        person, trials = self.person(point), self.trials
        log_odds = person.model.log_odds({**person.values, "lapse": 0.0}, trials)
        close_calls = 4 * LOGIT.terms(log_odds, trials.centred, trials.counts).curvatures.sum()
        bends = 1 if point.solution is None else len(point.solution.weights)
        return float((len(self.model.reported) + bends) / (close_calls + 1e-9))

    def extreme(
        self, quantity: Quantity, peak: Point, threshold: float, direction: int
    ) -> tuple[float, Point]:
        """The furthest that a quantity goes from a maximum within a threshold, and where."""
        if not isinstance(quantity, Named) or quantity.name not in self.names:
            return self._extreme(quantity, peak, threshold, direction)
        return self._walk(self.names.index(quantity.name), peak, threshold, direction)[:2]

    def _end(self, index: int, starts: list[Point], threshold: float, direction: int) -> End:
        """`extreme` for a parameter, from the first of some starts."""
        peak, *others = starts
        if self.parameters[index].fixed:
            return self.parameters[index].neutral, peak, [peak]
        inside, scale = [peak], self.parameters[index].search_scale

        def profile(coordinate: float) -> float:
            point = self.moved(
                [inside[-1], *others, *self.fresh_starts], index, coordinate, threshold
            )
            if self.reaches(point, peak, threshold):
                inside.append(point)
            return point.value

        start = float(peak.coordinates[index].clip(*self.bounds[:, index]))
        limit = self.bounds[int(direction * scale.scale > 0), index]
        is_precision = self.names[index] == "precision"
        if is_precision and direction > 0:
            limit = min(limit, np.log(far_precision(float(np.exp(start)))))
        end = edge(profile, peak.value, threshold, start, limit, 0.1, self.edge_tolerance)
        if is_precision and end == limit:
            return self.model.precisions[direction > 0], inside[-1], inside
        value = float(scale.constrain(end))
        return np.inf if end == limit and value > 0.99 * UNLIMITED else value, inside[-1], inside

    def profile_points(self, peak: Point, threshold: float) -> list[Point]:
        """The maximum, and the points of the region on the way to each parameter's two ends."""
        indices = map(self.names.index, self.model.reported)
        walks = (self._walk(i, peak, threshold, side)[2] for i in indices for side in (-1, 1))
        return [peak, *(point for walk in walks for point in walk[1:])]

    def _furthest_point(
        self, quantity: Quantity, peak: Point, threshold: float, direction: int
    ) -> Point:
        """The one of the `profile_points` at which a quantity is most extreme."""
        points = self.profile_points(peak, threshold)
        values = np.nan_to_num(direction * self._evaluated(quantity, points), nan=-np.inf)
        return points[int(values.argmax())]

    def _evaluated(self, quantity: Quantity, points: list[Point]) -> Floats:
        return np.array([quantity(self.person(one)) for one in points])

    def _walk(self, index: int, peak: Point, threshold: float, direction: int) -> End:
        """`_end` from one maximum, remembered."""
        key = (index, peak.coordinates.tobytes(), threshold, direction)
        if key not in self._walks:
            self._walks[key] = self._end(index, [peak], threshold, direction)
        return self._walks[key]

    @cached_property
    def _walks(self) -> dict[tuple[int, bytes, float, int], End]:
        return {}

    def moved(
        self, starts: list[Point], index: int, coordinate: float, threshold: float | None = None
    ) -> Point:
        """The best point with one coordinate at this value: a point of its profile."""
        starts = [self._with(one, index, coordinate) for one in starts]
        return max(self.local_search(starts, index, threshold=threshold), key=lambda one: one.value)

    def accuracy(self, threshold: float | None) -> float:
        """How near to its maximum a local search must come, in log-likelihood."""
        if self.tolerance:
            return self.tolerance
        if threshold is not None:
            return self.edge_tolerance / 2
        return TIE if self.model.rule.extensions else 1e-8 if self.parameters else 1e-5

    @property
    def edge_tolerance(self) -> float:
        """An extended rule's profiles are rugged, and allow no great accuracy."""
        return 20 * TOLERANCE if self.model.rule.extensions else TOLERANCE

    def reaches(self, point: Point, peak: Point, threshold: float) -> bool:
        """Whether a point is in the region, as closely as its edge is looked for."""
        return point.value > threshold - 3 * self.edge_tolerance * min(peak.value - threshold, 1)

    def at_bounds(self, point: Point) -> list[str]:
        """The parameters that the range searched holds back."""
        if not self.parameters:
            return []
        near = np.abs(point.coordinates - self.bounds) <= 0.02
        binding = (near & (self.bounds != self.neutral)).any(axis=0)
        return [name for name in np.array(self.names)[binding] if name in self.model.reported]

    def person(self, point: Point) -> Preferences:
        return Preferences.through(self.model, self.theta(point), self.values(point.coordinates))

    def values(self, coordinates: Floats) -> dict[str, Any]:
        """Parameters by name, from coordinates on the last axis."""
        return {
            one.name: one.search_scale.constrain(coordinates[..., index])
            for index, one in enumerate(self.parameters)
        }

    def coordinates(self, values: Values) -> Floats:
        """The inverse of `values`."""
        scaled = [one.search_scale.unconstrain(values[one.name]) for one in self.parameters]
        return np.stack(np.broadcast_arrays(*scaled), axis=-1) if scaled else np.empty(0)

    @cached_property
    def names(self) -> list[str]:
        return [one.name for one in self.parameters]

    @cached_property
    def neutral(self) -> Floats:
        """The coordinates of the nested model."""
        return self.coordinates({one.name: one.neutral for one in self.parameters})

    @cached_property
    def bounds(self) -> Floats:
        """The lowest and the highest coordinates, with shape (2, parameters)."""
        ends = self.coordinates({one.name: one.bounds for one in self.parameters})
        return np.sort(ends.reshape(2, -1), axis=0)

    def bounds_holding(self, start: Point, held: int | None) -> Floats:
        bounds = self.bounds.copy()
        if held is not None:
            bounds[:, held] = start.coordinates[held]
        return bounds

    def _is_flat(self, peak: Point, index: int) -> bool:
        low, high = self.bounds[:, index]
        nearby = (x for x in peak.coordinates[index] + [-0.1, 0.1] if low <= x <= high)
        return any(self.moved([peak], index, x).value > peak.value - TIE / 10 for x in nearby)


def least_gain(accuracy: float) -> float:
    """An ascent that has no certificate stops when a step gains less than this."""
    return max(accuracy / 10, 1e-6)


def far_precision(estimate: float) -> float:
    """A precision so high that, if the answers allow it, they set no limit."""
    return max(estimate, min(1000 * max(estimate, 10), UNLIMITED))


def local_maxima(values: Floats) -> np.ndarray:
    """Mark the entries that are no lower than their neighbours along the last axis."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(1, 1)], constant_values=-np.inf)
    return (values >= padded[..., :-2]) & (values >= padded[..., 2:])
