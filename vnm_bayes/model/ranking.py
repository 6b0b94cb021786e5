"""The second part of a model: how a weighting function turns probabilities into decision weights.

Under rank dependence (Quiggin, 1982), an outcome x has the weight ``w(P(X >= x)) - w(P(X > x))``.
Cumulative prospect theory (Tversky and Kahneman, 1992) ranks losses apart, from the worst up, so a
loss has the weight ``w(P(X <= x)) - w(P(X < x))``. Its weights need not sum to 1, so it measures
utility from the reference point, zero.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vnm_bayes.model.parameter import Library, Parameter, Values
from vnm_bayes.model.weighting import Weighting

RANKINGS = ("sign", "joint")
# The ending of the name of a parameter that holds for losses alone.
LOSS = "_loss"


class Tails(NamedTuple):
    """For each branch, the probability of a more extreme one: with the branch itself, and without.

    `as_loss` marks the branches that are ranked from the worst up.
    """

    with_own: Any
    without: Any
    as_loss: Any


@dataclass(frozen=True, eq=False)
class RankDependence:
    """Losses are ranked apart if `by_sign`, and share the weighting of `gains` unless given one.

    `reference` is the outcome in the domain that is nearest zero.
    """

    gains: Weighting
    losses: Weighting | None
    by_sign: bool
    reference: float

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        own = () if self.losses is None else self.losses.parameters
        return (*self.gains.parameters, *(replace(one, name=one.name + LOSS) for one in own))

    def __call__(self, probabilities: Any, as_loss: Any, values: Values, xp: Library = np) -> Any:
        """w at a vector of probabilities, with shape (..., probabilities)."""
        weights = self.gains(probabilities, values, xp)
        if self.losses is None:
            return weights
        own = {one.name: values[one.name + LOSS] for one in self.losses.parameters}
        return xp.where(as_loss, self.losses(probabilities, own, xp), weights)

    def decision_weights(
        self, outcomes: Any, probabilities: Any, values: Values, xp: Library = np
    ) -> Any:
        """For one lottery and many people, or the reverse."""
        with_own, without, as_loss = (
            one.ravel() for one in tails(outcomes, probabilities, self.by_sign, xp)
        )
        weights = self(with_own, as_loss, values, xp) - self(without, as_loss, values, xp)
        return weights if outcomes.ndim == 1 else weights.reshape(outcomes.shape)


def tails(outcomes: Any, probabilities: Any, by_sign: bool, xp: Library = np) -> Tails:
    """Branches lie along the last axis, in any order. Of equal outcomes, the later ranks higher."""
    place = xp.arange(outcomes.shape[-1])
    other, own = outcomes[..., None, :], outcomes[..., :, None]
    later = place[None, :] - place[:, None]
    order = xp.where(other > own, 1, xp.where(other < own, -1, later))
    better, worse = (
        (probabilities[..., None, :] * kept).sum(axis=-1) for kept in (order > 0, order < 0)
    )
    as_loss = outcomes < (0 if by_sign else -np.inf)
    beyond, behind = xp.where(as_loss, worse, better), xp.where(as_loss, better, worse)
    # As shares of a total, so that a certainty is exactly 1, where w can be infinitely steep.
    total = (beyond + probabilities) + behind
    return Tails((beyond + probabilities) / total, beyond / total, as_loss)
