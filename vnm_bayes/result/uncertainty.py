"""What a fit asks of its uncertainty, whichever backend made it."""

from typing import Protocol

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.curve import Curve

type Ends = tuple[float, float]


class Uncertainty(Protocol):
    """Intervals for what is linear in u. A functional is ``weights @ u(points)``."""

    @property
    def kind(self) -> str:
        """The name of the kind of interval."""

    @property
    def theta(self) -> Curve:
        """The point estimate of u / sigma."""

    def expectation(self, points: Floats, weights: Floats, level: float) -> Ends:
        """The interval of a functional."""

    def equivalent(self, points: Floats, weights: Floats, within: Ends, level: float) -> Ends:
        """The interval of the outcome whose utility equals a functional.

        The shape alone puts that outcome `within` a range. An end is infinite if the outcome may
        lie above the domain.
        """

    def precision(self, level: float) -> Ends:
        """The interval of the precision."""

    def worst_case(self, points: Floats, weights: Floats, level: float) -> Curve:
        """A concave utility curve that makes an expected utility as low as is plausible."""

    def curves(self, level: float) -> Curve:
        """A stack of plausible utility curves."""

    def predict(self, choices: Choices) -> Floats:
        """The probability of A in each row."""
