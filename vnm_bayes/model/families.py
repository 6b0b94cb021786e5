"""Parametric utility: constant relative, or constant absolute, risk aversion.

Both are ``g(m) = exp(c t(m)) / c`` for an amount m, where t is the logarithm or m itself. A gain x
is worth ``g(x) - g(0)``, and a loss of that size is ``lambda`` times as bad.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.domain import Domain
from vnm_bayes.model.parameter import Library, Parameter
from vnm_bayes.model.shapes import with_points

# Stands for the logarithm of 0.
FATHOMLESS = 1e5


class Family(NamedTuple):
    """The risk aversion that is reported is ``straight - c``, which is 0 for a straight line."""

    parameter: str
    measure: Callable[[Floats], Floats]
    straight: float


FAMILIES = {"crra": Family("r", np.log, 1.0), "cara": Family("a", np.positive, 0.0)}


@dataclass(frozen=True, eq=False)
class Formula:
    """A family on a domain, as generators: one for losses and one for gains, where it has them.

    Each climbs by 1 across its side of zero, so theta is linear in their weights.
    """

    family: Family
    domain: Domain

    n_features = 3

    @cached_property
    def joints(self) -> Floats:
        """The ends of the generators."""
        return np.array(sorted({*self.domain, min(max(0.0, self.domain.low), self.domain.high)}))

    @property
    def count(self) -> int:
        return len(self.joints) - 1

    @cached_property
    def knots(self) -> Floats:
        """Enough for a piecewise-linear curve to follow the formula: closer towards zero."""
        near = np.abs(self.joints).argmin()
        shares = np.union1d(np.linspace(0, 1, 301), np.geomspace(1e-6, 1, 200))
        points = self.joints[near] + np.outer(self.joints - self.joints[near], shares)
        return with_points(self.joints, points.ravel())

    def _measure(self, outcomes: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self.family.measure(np.abs(outcomes))

    @cached_property
    def bottomless(self) -> bool:
        """Whether the domain reaches an amount of infinite measure, so that c must be positive."""
        return bool(np.isinf(self._measure(self.joints)).any())

    @cached_property
    def _span(self) -> float:
        return 1.0 if self.bottomless else float(np.ptp(self._measure(self.joints)))

    def _exponent(self, coordinate: Any, xp: Library = np) -> Any:
        """c times the span. It steps over 0, where the formula is a limit."""
        return xp.exp(coordinate) if self.bottomless else xp.sinh(coordinate) + 1e-11

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        name = self.family.parameter
        if self.bottomless:
            return (Parameter(name, (np.log(0.01), np.log(20)), 0.0, -0.4, 0.7),)
        neutral = float(np.arcsinh(self.family.straight * self._span))
        return (Parameter(name, (-6.0, 6.0), neutral, neutral - 0.8, 1.4),)

    def features(self, outcomes: Floats) -> list[Floats]:
        """How deep each outcome and its side's inner end lie below the outer end; and its side."""
        loss = (outcomes < 0) | (self.domain.high <= 0)
        outer = self._measure(np.where(loss, self.domain.low, self.domain.high))
        inner = self._measure(self.joints).min()
        depths = ((measure - outer) / self._span for measure in (self._measure(outcomes), inner))
        return [*(np.maximum(depth, -FATHOMLESS) for depth in depths), 1.0 * loss]

    def heights(self, traits: Any, features: Any, xp: Library = np) -> Any:
        """theta, up to a constant, by term and question."""
        coordinate = traits[..., self.count, None, None]
        return self.sides(traits, features) * self.climbs(coordinate, features, xp)

    def sides(self, weights: Any, features: Any) -> Any:
        """The weight of each term's generator, negative for a loss."""
        first, last = (weights[..., column, None, None] for column in (0, self.count - 1))
        loss = features[..., 2, :]
        return last * (1 - loss) - first * loss

    def climbs(self, coordinate: Any, features: Any, xp: Library = np) -> Any:
        """How far each term's generator has climbed from zero, as a share."""
        depth, bottom = features[..., 0, :], features[..., 1, :]
        exponent = self._exponent(coordinate, xp)
        climbed = xp.exp(exponent * depth)
        if self.bottomless:
            return climbed
        return climbed * xp.expm1(exponent * (bottom - depth)) / xp.expm1(exponent * bottom)

    def from_zero(self, traits: Floats, outcomes: Floats) -> Floats:
        """theta at some outcomes, less its value at the outcome nearest zero."""
        return np.asarray(self.heights(traits, np.array([self.features(outcomes)]))[..., 0, :])

    def values(self, traits: Floats, knots: Floats) -> Floats:
        """theta on knots that start at the domain's low end."""
        heights = self.from_zero(traits, knots)
        return np.asarray(heights - heights[..., :1])

    def report(self, traits: Floats) -> dict[str, Floats]:
        """Risk aversion, and loss aversion if the domain has losses and gains."""
        exponent = self._exponent(traits[..., self.count]) / self._span
        found = {self.family.parameter: self.family.straight - exponent}
        if self.count == 2:
            stake = np.abs(self.domain).min()
            sides = self.from_zero(traits, np.array([-stake, stake]))
            with np.errstate(divide="ignore", invalid="ignore"):
                found["lambda"] = np.abs(sides[..., 0] / sides[..., 1])
        return found

    def log_weights(self) -> tuple[Floats, Floats]:
        """The prior's mean and covariance for them: a mild power law, and mild loss aversion."""
        sizes = np.log(np.diff(self.joints))
        mean = 0.7 * sizes + 0.3 * (self.joints[:-1] < 0)
        return mean, np.eye(self.count) * (1 + 0.15 * np.ptp(sizes) ** 2) / 2
