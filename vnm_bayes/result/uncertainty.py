"""What a fit asks of its uncertainty, whichever backend made it."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.weighting import Weigh

type Ends = tuple[float, float]
# A functional's weights, from the way in which the person weighs probabilities.
type Indifference = Callable[[Weigh], Floats]


class Uncertainty(Protocol):
    """Intervals for what is linear in u. A functional is ``weights @ u(points)``."""

    @property
    def kind(self) -> str:
        """The name of the kind of interval."""

    @property
    def theta(self) -> Curve:
        """The point estimate of u / sigma."""

    @property
    def estimates(self) -> dict[str, float]:
        """The point estimate of each rival parameter."""

    def log_likelihood(self, choices: Choices) -> float:
        """That of the fitted choices, at the point estimate."""

    def parameters(self, level: float) -> dict[str, Ends]:
        """The interval of each rival parameter."""

    def expectation(self, points: Floats, weights: Floats, level: float) -> Ends:
        """The interval of a functional."""

    def equivalent(self, points: Floats, weights: Indifference, within: Ends, level: float) -> Ends:
        """The interval of the outcome whose utility equals a functional.

        The shape alone puts that outcome `within` a range. An end is infinite if the outcome may
        lie above the domain.
        """

    def precision(self, level: float) -> Ends:
        """The interval of the precision."""

    def predict(self, choices: Choices) -> Floats:
        """The probability of A in each row."""


def offsetting_gain(stake: float) -> tuple[Floats, Indifference]:
    """The functional that gives the utility of a gain that offsets an even chance of this loss."""

    def weights(weigh: Weigh) -> Floats:
        loss, gain = np.split(weigh(np.array([0.5, 0.5])), 2, axis=-1)
        return np.asarray(np.concatenate([-loss, loss + gain], axis=-1) / gain)

    return np.array([-stake, 0.0]), weights
