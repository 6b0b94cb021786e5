"""Uncertainty as draws from the posterior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vnm_bayes.arrays import Floats, freeze
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.likelihood import Likelihood
from vnm_bayes.model.prior import TraitPrior
from vnm_bayes.model.weighting import as_felt, weigher
from vnm_bayes.result.uncertainty import Ends, Indifference


@dataclass(frozen=True, eq=False)
class Draws:
    """A person's traits, by chain and draw, with the sampler's statistics for each."""

    prior: TraitPrior
    traits: Floats
    statistics: dict[str, np.ndarray]

    kind = "credible"

    def __post_init__(self) -> None:
        freeze(self.traits, *self.statistics.values())

    @cached_property
    def utilities(self) -> Curve:
        return self.prior.chooser.theta(self.traits).normalised()

    @property
    def precisions(self) -> Floats:
        return np.asarray(self.prior.chooser.precisions(self.traits))

    @cached_property
    def reported(self) -> dict[str, Floats]:
        """The draws of each rival parameter."""
        return self.prior.chooser.report(self.traits)

    @property
    def theta(self) -> Curve:
        """The point estimate: the mean curve at the median precision."""
        mean = self.utilities.values.mean(axis=(0, 1))
        return Curve(self.utilities.knots, mean * np.median(self.precisions))

    @property
    def estimates(self) -> dict[str, float]:
        return {name: float(np.median(values)) for name, values in self.reported.items()}

    @property
    def log_prior(self) -> Floats:
        """The prior's log density at each draw, up to a constant, where the prior is normal."""
        squares = self.prior.normals(self.traits) ** 2
        return np.asarray(-squares.sum(axis=-1) / 2)

    def log_likelihood(self, choices: Choices) -> float:
        chooser = self.prior.chooser
        felt = as_felt(choices, weigher(chooser.assumptions.weighting, self.estimates))
        return float(Likelihood.of(felt, chooser.noise)(self.theta))

    def parameters(self, level: float) -> dict[str, Ends]:
        return {name: equal_tails(values, level) for name, values in self.reported.items()}

    def expectation(self, points: Floats, weights: Floats, level: float) -> Ends:
        return equal_tails(self.utilities.expectation(points, weights), level)

    def equivalents(self, points: Floats, weights: Indifference) -> Floats:
        """For each draw, the outcome whose utility equals a functional."""
        weigh = weigher(self.prior.chooser.assumptions.weighting, self.reported)
        return self.utilities.inverse(self.utilities.expectation(points, weights(weigh)))

    def equivalent(self, points: Floats, weights: Indifference, within: Ends, level: float) -> Ends:
        return equal_tails(self.equivalents(points, weights).clip(*within), level)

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

    def predict(self, choices: Choices) -> Floats:
        return self.prior.chooser.chances(self.traits.reshape(self.precisions.size, -1), choices)


def equal_tails(values: Floats, level: float) -> Ends:
    # No interpolation, as values may be infinite.
    ends = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf")
    return float(ends[0]), float(ends[1])
