"""The quantities that fits report, each a function of `Preferences`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.curve import onto_knots
from vnm_bayes.model.preferences import Preferences

type Ends = tuple[float, float]
# From a lottery's outcomes and probabilities to its decision weights.
type Weigh = Callable[[Floats, Floats], Floats]

# A sum over more points than this is gathered onto as many quantiles before it is profiled.
MOST_POINTS = 100


@dataclass(frozen=True)
class Named:
    """A parameter."""

    name: str

    def __call__(self, people: Preferences) -> Floats:
        return np.asarray(people.values[self.name])


@dataclass(frozen=True, eq=False)
class Expectation:
    """``masses @ u(points)``."""

    points: Floats
    masses: Floats

    @classmethod
    def at(cls, outcome: float) -> Self:
        """Utility at one outcome."""
        return cls(np.array([outcome], dtype=float), np.ones(1))

    def __call__(self, people: Preferences) -> Floats:
        return people.curves.expectation(self.points, self.masses)


@dataclass(frozen=True, eq=False)
class Equivalent:
    """The outcome whose utility is ``masses(weigh) @ u(points)``, divided by `unit`.

    The assumptions alone put that outcome `within` a range. It is infinite if it lies above the
    domain.
    """

    points: Floats
    masses: Callable[[Weigh], Floats]
    within: Ends
    unit: float = 1.0

    @classmethod
    def of_lottery(cls, outcomes: Floats, probabilities: Floats, within: Ends) -> Self:
        """The certainty equivalent."""
        if not outcomes.min() < 0 <= outcomes.max():
            return cls(outcomes, lambda weigh: weigh(outcomes, probabilities), within)

        def masses(weigh: Weigh) -> Floats:
            # Where gains and losses are ranked apart, the weight that is left falls on zero.
            weights = weigh(outcomes, probabilities)
            return np.concatenate([weights, 1 - weights.sum(axis=-1, keepdims=True)], axis=-1)

        return cls(np.append(outcomes, 0), masses, within)

    @classmethod
    def offsetting(cls, stake: float, least: float = 0.0) -> Self:
        """Loss aversion: the gain that offsets an even chance of losing `stake`, over `stake`."""

        def masses(weigh: Weigh) -> Floats:
            weights = weigh(np.array([-stake, stake]), np.array([0.5, 0.5]))
            ratio = weights[..., :1] / weights[..., 1:2]
            return np.concatenate([-ratio, 1 + ratio], axis=-1)

        return cls(np.array([-stake, 0.0]), masses, (least, np.inf), stake)

    def height(self, people: Preferences) -> Floats:
        """The utility that the outcome must have."""
        return people.curves.expectation(self.points, self.masses(people.weigh))

    def __call__(self, people: Preferences) -> Floats:
        return people.curves.inverse(self.height(people)).clip(*self.within) / self.unit


@dataclass(frozen=True)
class Weight:
    """w at a probability: the decision weight of that chance of a gain, or of a loss."""

    probability: float
    loss: bool = False

    def of(self, weigh: Weigh) -> Floats:
        outcomes = np.array([-1.0, -2.0]) if self.loss else np.array([1.0, 2.0])
        return weigh(outcomes, np.array([1 - self.probability, self.probability]))[..., 1]

    def __call__(self, people: Preferences) -> Floats:
        return self.of(people.weigh)


type Quantity = Named | Expectation | Equivalent | Weight


def shortfall(quantity: Quantity, people: Preferences, start: float, target: float) -> Floats:
    """The share of the way from one value to another that is left; for outcomes, in utility."""
    if not isinstance(quantity, Equivalent):
        return (target - quantity(people)) / (target - start)
    before, after = np.moveaxis(people.curves(np.array([start, target])), -1, 0)
    way = np.copysign(np.maximum(np.abs(after - before), 1e-15), target - start)
    return np.asarray((after - quantity.height(people)) / way)


def gathered(points: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """The same weighted sum, on at most `MOST_POINTS` points."""
    if len(points) <= MOST_POINTS or points.min() == points.max():
        return points, masses
    knots = np.unique(np.quantile(points, np.linspace(0, 1, MOST_POINTS)))
    return knots, onto_knots(knots, points, masses)
