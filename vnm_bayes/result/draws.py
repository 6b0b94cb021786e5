"""Uncertainty as draws from the posterior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats, freeze
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.likelihood import row_margins
from vnm_bayes.model.prior import WeightPrior
from vnm_bayes.result.uncertainty import Ends


@dataclass(frozen=True, eq=False)
class Draws:
    """The generators' weights, by chain and draw, with the sampler's statistics for each."""

    prior: WeightPrior
    weights: Floats
    statistics: dict[str, np.ndarray]

    kind = "credible"

    def __post_init__(self) -> None:
        freeze(self.weights, *self.statistics.values())

    @cached_property
    def utilities(self) -> Curve:
        return self.prior.theta(self.weights).normalised()

    @property
    def precisions(self) -> Floats:
        return np.asarray(self.weights.sum(axis=-1))

    @property
    def theta(self) -> Curve:
        """The point estimate: the mean curve at the median precision."""
        mean = self.utilities.values.mean(axis=(0, 1))
        return Curve(self.utilities.knots, mean * np.median(self.precisions))

    @property
    def log_prior(self) -> Floats:
        """The prior's log density at each draw, up to a constant, where the prior is normal."""
        squares = self.prior.normals(self.weights) ** 2
        return np.asarray(-squares.sum(axis=-1) / 2)

    def expectation(self, points: Floats, weights: Floats, level: float) -> Ends:
        return equal_tails(self.utilities.expectation(points, weights), level)

    def equivalent(self, points: Floats, weights: Floats, within: Ends, level: float) -> Ends:
        outcomes = self.utilities.inverse(self.utilities.expectation(points, weights))
        return equal_tails(outcomes.clip(*within), level)

    def precision(self, level: float) -> Ends:
        return equal_tails(self.precisions, level)

    def worst_case(self, points: Floats, weights: Floats, level: float) -> Curve:
        """The mean curve of the worst ``1 - level`` of the draws."""
        values = self.utilities.expectation(points, weights).ravel()
        count = max(round((1 - level) * len(values)), 1)
        worst = np.argpartition(values, count - 1)[:count]
        curves = self.curves(level).values
        return Curve(self.utilities.knots, curves[worst].mean(axis=0))

    def curves(self, level: float) -> Curve:
        """Every draw."""
        return Curve(self.utilities.knots, self.utilities.values.reshape(self.precisions.size, -1))

    def margins(self, choices: Choices) -> Floats:
        """The log odds of A, by chain, draw and row."""
        return self.weights @ row_margins(choices, self.prior.basis)

    def predict(self, choices: Choices) -> Floats:
        blocks = (choices[start : start + 500] for start in range(0, len(choices), 500))
        means = [special.expit(self.margins(block)).mean(axis=(0, 1)) for block in blocks]
        return np.concatenate([np.empty(0), *means])


def equal_tails(values: Floats, level: float) -> Ends:
    # No interpolation, as values may be infinite.
    ends = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf")
    return float(ends[0]), float(ends[1])
