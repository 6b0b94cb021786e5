"""The search for a parametric utility. All parameters move together, by Fisher scoring."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.links import LOGIT
from vnm_bayes.model.parameter import Parameter
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.quantities import Equivalent, Named, Quantity, shortfall
from vnm_bayes.model.rules import LAPSE
from vnm_bayes.model.shapes import with_points
from vnm_bayes.solvers.ascent import STEP, Expansion, ascend, neighbours
from vnm_bayes.solvers.maximisers import SHORTFALL
from vnm_bayes.solvers.profile import edge
from vnm_bayes.solvers.search import (
    AXIS,
    PEAKS,
    TIE,
    Estimate,
    Point,
    Search,
    least_gain,
    local_maxima,
)

# A target comes within exp(-CLOSEST) of the distance to its limit.
CLOSEST = 10.0
# A quantity that is this share short of its target costs half a unit of log-likelihood.
SOFTNESS = 0.05

# A residual of `Preferences`, whose half square is taken from the log-likelihood.
type Penalty = Callable[[Preferences], Floats]


class ParametricSearch(Search):
    """Its points have no curve of their own."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.model.parameters

    def starts(self) -> list[Point]:
        """Scan each parameter's axis through the nested model, and then through the best point."""
        found = self.local_search(self._scanned(self.neutral))
        if len(self.model.reported) > 1:
            found += self._scanned(max(found, key=lambda one: one.value).coordinates)[1:]
        return found

    @cached_property
    def fresh_starts(self) -> list[Point]:
        """With lapses, a maximum can be a narrow spike, from which nothing else is in sight."""
        if LAPSE not in self.model.rule.extensions:
            return []
        neutral = self._scanned(self.neutral)[0]
        return [neutral, *self._off_bounds(neutral)]

    def local_search(
        self,
        starts: list[Point],
        held: int | None = None,
        *,
        threshold: float | None = None,
        penalty: Penalty | None = None,
    ) -> list[Point]:
        points = np.array([one.coordinates for one in starts])
        expand = partial(self._expand, penalty=penalty)
        bounds = self.bounds_holding(starts[0], held)
        leniency = 0.02 if self.model.rule.extensions and threshold is not None else 1e-3
        found = ascend(expand, points, bounds, least_gain(self.accuracy(threshold)), leniency)
        return list(map(Point, found.points, found.values.tolist()))

    def settle(self, peak: Point) -> Estimate:
        at, (low, cap) = self._precision, self.model.precisions
        if low == cap:
            return Estimate(peak, peak.value, False)
        silent = np.where(np.arange(len(self.names)) == at, -np.inf, peak.coordinates)
        if (value := float(self._values(silent))) > peak.value - TIE / 10:
            return Estimate(Point(silent, value), max(value, peak.value), False)

        if (sharper := self.sharpened(peak)) is None:
            return Estimate(peak, peak.value, False)
        if cap < np.inf:
            point = self.moved([peak], at, np.log(cap))
            if point.value < peak.value - TIE:  # the cap lies in a valley, short of a sharper peak
                return Estimate(peak, peak.value, False)
            return Estimate(point, max(point.value, peak.value), True)
        if sharper.value > peak.value + TIE:  # the search stopped short, as on a plateau
            peak = self.local_search([sharper])[0]
        supremum = max(peak.value, min(sharper.value, peak.value + TIE))
        threshold = supremum - 0.999 * SHORTFALL
        return Estimate(self._end(at, [peak], threshold, -1)[1], supremum, True)

    def _at_precision(self, start: Point, precision: float) -> Point:
        others = {name: ends for name, ends in self.model.bounds.items() if name != "precision"}
        uncapped = replace(self, model=replace(self.model, bounds=others))
        return uncapped.moved([start], self._precision, np.log(precision))

    def theta(self, point: Point) -> Curve:
        values = self.values(point.coordinates)
        return Curve(self._knots, values["precision"] * self.model.utility(self._knots, values))

    @cached_property
    def _knots(self) -> Floats:
        return with_points(self.model.utility.knots, self.trials.grid)

    def extreme(
        self, quantity: Quantity, peak: Point, threshold: float, direction: int
    ) -> tuple[float, Point]:
        """A region can have arms, so each search also starts from a profile's furthest point."""
        if not isinstance(quantity, Named):
            return self._extreme(quantity, peak, threshold, direction)
        starts = [peak, self._furthest_point(quantity, peak, threshold, direction)]
        return self._end(self.names.index(quantity.name), starts, threshold, direction)[:2]

    def _extreme(
        self, quantity: Quantity, peak: Point, threshold: float, direction: int
    ) -> tuple[float, Point]:
        """Pull the quantity towards a target by a quadratic penalty.

        However soft the penalty is, its maximum is a point of the quantity's profile.
        """
        known = self._furthest_point(quantity, peak, threshold, direction)
        start, reached = self._evaluated(quantity, [peak, known])
        if self._is_monotone(quantity, self.profile_points(peak, threshold)):
            return float(reached), known
        limits = (0.0, 1.0)
        if isinstance(quantity, Equivalent):
            limits = (quantity.within[0], min(quantity.within[1], self.trials.grid[-1]))
            start, reached = np.minimum(np.array([start, reached]) * quantity.unit, limits[1])
        limit, inside = limits[direction > 0], [known, peak]

        def profile(progress: float) -> float:
            # A family only tends to the limit, so the target closes in on it geometrically.
            target = limit + (start - limit) * np.exp(-progress)
            found = self.local_search(
                [inside[-1], known, *self.fresh_starts],
                threshold=threshold,
                penalty=lambda people: shortfall(quantity, people, start, target) / SOFTNESS,
            )
            coordinates = max(found, key=lambda one: one.value).coordinates
            point = Point(coordinates, float(self._values(coordinates)))
            if self.reaches(point, peak, threshold):
                inside.append(point)
            return point.value

        progress = CLOSEST
        if abs(start - limit) > 1e-9 * (limits[1] - limits[0]):
            # The end is seldom far beyond that point.
            step = -np.log(np.clip((limit - reached) / (limit - start), np.exp(-CLOSEST), 0.99))
            progress = edge(profile, peak.value, threshold, 0, CLOSEST, step, self.edge_tolerance)
        ends = self._evaluated(quantity, inside)
        furthest = int(np.argmax(direction * ends))
        end = float(ends[furthest])
        if isinstance(quantity, Equivalent) and direction > 0 and progress == CLOSEST:
            at_top = limit - end * quantity.unit < 0.01 * (limit - start)
            end = quantity.within[1] / quantity.unit if at_top else end
        return end, inside[furthest]

    def _is_monotone(self, quantity: Quantity, points: list[Point]) -> bool:
        """Whether a quantity follows one parameter alone, so that their intervals end together."""
        if len(self.model.reported) != 1:
            return False
        path = np.array([one.coordinates for one in points]).clip(*self.bounds)
        values = quantity(self._people(np.linspace(path.min(axis=0), path.max(axis=0), AXIS)))
        steps = np.diff(np.nan_to_num(values))
        return bool((steps >= -1e-12).all() or (steps <= 1e-12).all())

    def _evaluated(self, quantity: Quantity, points: list[Point]) -> Floats:
        values = self.values(np.array([one.coordinates for one in points]))
        # On the knots of `theta`, so that an estimate lies between its ends.
        shape = (len(points), len(self._knots))
        values["utility"] = np.broadcast_to(self.model.utility(self._knots, values), shape)
        return quantity(Preferences(self.model.on_knots(self._knots), values))

    def _is_flat(self, peak: Point, index: int) -> bool:
        return self._covariance(peak)[index, index] > 10 and super()._is_flat(peak, index)

    @cached_property
    def _precision(self) -> int:
        return self.names.index("precision")

    def _people(self, points: Floats) -> Preferences:
        return Preferences(self.model, self.values(points))

    def _log_odds(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.model.log_odds(self.values(points), self.trials))

    def _values(self, points: Floats) -> Floats:
        return np.asarray(
            LOGIT.terms(self._log_odds(points), self.trials.centred, self.trials.counts).value
        )

    def _covariance(self, peak: Point) -> Floats:
        """The inverse information, kept finite along the directions that are flat."""
        information = self._expand(peak.coordinates[None]).hessians[0]
        ridge = (
            np.where(np.ptp(self.bounds, axis=0) > 0, 0.01, 1e12) + 1e-13 * information.diagonal()
        )
        return np.linalg.inv(information + np.diag(ridge))

    def _expand(self, points: Floats, penalty: Penalty | None = None) -> Expansion:
        around = neighbours(points)
        log_odds = self._log_odds(around)
        with np.errstate(all="ignore"):
            values, residuals, curvatures = LOGIT.terms(
                log_odds[:, 0], self.trials.centred, self.trials.counts
            )
            if penalty is not None:  # one more observation, of a normal variable
                errors = penalty(self._people(around))
                log_odds = np.dstack([log_odds, errors])
                values = values - errors[:, 0] ** 2 / 2
                residuals = np.column_stack([residuals, -errors[:, 0]])
                curvatures = np.column_stack([curvatures, np.ones(len(points))])
            jacobians = (log_odds[:, 1:] - log_odds[:, :1]) / STEP
            gradients = np.vecdot(jacobians, residuals[:, None])
            hessians = (jacobians * curvatures[:, None]) @ jacobians.mT
        # A user's formula may be undefined in a corner of its bounds.
        if (undefined := ~np.isfinite(values + hessians.sum(axis=(1, 2)))).any():
            values[undefined], gradients[undefined], hessians[undefined] = -1e300, 0, 0
        return Expansion(points, values, gradients, hessians)

    def _scanned(self, centre: Floats) -> list[Point]:
        """The centre, and the best peaks on the axes through it, each at its best precision."""
        axes = [self.names.index(name) for name in self.model.reported]
        grid = np.tile(centre, (len(axes), AXIS, 1))
        for row, index in enumerate(axes):
            grid[row, :, index] = np.linspace(self.bounds[0, index], self.bounds[1, index], AXIS)
        points = np.vstack([centre, *grid])
        points[:, self._precision] = self._rough_log_precisions(points)
        values = np.nan_to_num(self._values(points), nan=-np.inf)
        peaks = 1 + np.flatnonzero(local_maxima(values[1:].reshape(-1, AXIS)))
        best = peaks[np.argsort(-values[peaks], kind="stable")[:PEAKS]]
        return [Point(points[row], values[row]) for row in (0, *best)]

    def _rough_log_precisions(self, points: Floats) -> Floats:
        """Treat the log odds as linear in the precision, and bisect on the sign of the score."""
        low, high = (np.full(len(points), end) for end in self.bounds[:, self._precision])
        at = np.arange(len(self.names)) == self._precision
        base, unit = np.nan_to_num(self._log_odds(np.where(at, [[[-np.inf]], [[0.0]]], points)))
        slopes = unit - base
        for _ in range(6):
            middle = (low + high) / 2
            expected = (
                np.tanh((base + np.exp(middle)[:, None] * slopes) / 2) * self.trials.counts / 2
            )
            rising = np.vecdot(self.trials.centred - expected, slopes) > 0
            low, high = np.where(rising, middle, low), np.where(rising, high, middle)
        # From a precision near 0, the other parameters would feel no pull.
        return np.maximum((low + high) / 2, min(0, self.bounds[1, self._precision]))
