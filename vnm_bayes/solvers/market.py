"""The scenarios, and the limits within which a portfolio is chosen."""

from dataclasses import dataclass

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.curve import Curve

# The loss that `max_loss` limits is the mean over this worst share of the scenarios.
LOSS_TAIL = 0.05


@dataclass(frozen=True, eq=False)
class Market:
    """Weights sum to 1 between `floors` and `caps`, and pay ``base + stake * returns @ weights``.

    The last asset is cash. `max_loss` is a limit on `tail_loss`.
    """

    returns: Floats
    probabilities: Floats
    floors: Floats
    caps: Floats
    base: float
    stake: float
    max_loss: float = np.inf

    @property
    def cash(self) -> Floats:
        return np.asarray(np.arange(len(self.caps)) == len(self.caps) - 1, dtype=float)

    @property
    def equal_weights(self) -> Floats:
        """As equal as the floors and caps allow."""
        return self.feasible(np.full(len(self.caps), 1 / (len(self.caps) - 1)))

    @property
    def boldest(self) -> Floats:
        """The weights between the floors and caps that have the highest mean return."""
        order, weights = np.argsort(-self.probabilities @ self.returns), self.floors.copy()
        filled = np.minimum((self.caps - self.floors)[order].cumsum(), 1 - self.floors.sum())
        weights[order] += np.diff(filled, prepend=0)
        return weights

    def outcomes(self, weights: Floats) -> Floats:
        return self.base + self.stake * (self.returns @ weights)

    def tangent(self, utility: Curve, outcomes: Floats) -> tuple[float, Floats]:
        """Expected utility, and a supergradient in the weights."""
        cell = np.searchsorted(utility.knots[1:-1], outcomes, side="right")
        slopes = utility.slopes[cell]
        values = utility.values[cell] + slopes * (outcomes - utility.knots[cell])
        gradient = self.stake * (self.probabilities * slopes) @ self.returns
        return float(self.probabilities @ values), gradient

    def tail_losses(self, weights: Floats) -> Floats:
        """Each asset's mean loss, as a fraction, in the portfolio's worst scenarios."""
        order = np.argsort(self.returns @ weights)
        shares = np.diff(np.minimum(self.probabilities[order].cumsum() / LOSS_TAIL, 1), prepend=0)
        return -shares[shares > 0] @ self.returns[order[shares > 0]]

    def tail_loss(self, weights: Floats) -> float:
        """The conditional value at risk (CVaR), as a fraction of the stake."""
        return float(self.tail_losses(weights) @ weights)

    def feasible(self, weights: Floats) -> Floats:
        """Clear a solver's rounding from its weights, and leave the rest in cash."""
        extra = (np.minimum(weights, self.caps) - self.floors)[:-1]
        extra, room = extra * (extra > 1e-9), max(1 - float(self.floors.sum()), 0)
        if extra.sum() > room - 1e-12:
            return self.floors + np.append(extra * room / max(extra.sum(), room, 1e-300), 0)
        return self.floors + np.append(extra, room - extra.sum())
