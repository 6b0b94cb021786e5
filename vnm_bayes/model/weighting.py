"""Rank-dependent probability weighting.

An outcome's weight is ``w(P(X >= x)) - w(P(X > x))``, in place of its probability.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.parameter import Library, Parameter

# From the probabilities of rising outcomes, on the last axis, to their decision weights.
type Weigh = Callable[[Floats], Floats]


class Weighting(NamedTuple):
    """``w(p) = curve(measure(p), value)`` for 0 < p < 1. The parameter's coordinate is its log."""

    parameter: Parameter
    measure: Callable[[Floats], Floats]
    curve: Callable[[Any, Any, Library], Any]

    def features(self, probabilities: Floats) -> list[Floats]:
        """What `masses` needs to know of rising outcomes, whatever the parameter."""
        padding = [(0, 0)] * (probabilities.ndim - 1)
        above = np.pad(probabilities[..., ::-1].cumsum(axis=-1)[..., ::-1], [*padding, (0, 1)])
        tails = above / above[..., :1]
        inner = (tails > 0) & (tails < 1)
        measures = self.measure(np.where(inner, tails, 0.5))
        sure = -np.diff(1.0 * (tails >= 1))
        return [
            sure,
            1.0 * inner[..., :-1],
            -1.0 * inner[..., 1:],
            measures[..., :-1],
            measures[..., 1:],
        ]

    def masses(self, features: list[Any], value: Any, xp: Library = np) -> Any:
        """Decision weights. They are linear in the first three features."""
        sure, adds, takes, at_least, beyond = features
        return sure + adds * self.curve(at_least, value, xp) + takes * self.curve(beyond, value, xp)


WEIGHTINGS = {
    "prelec": Weighting(
        Parameter("gamma", (np.log(0.1), np.log(5)), neutral=0.0, mean=-0.2, deviation=0.5),
        measure=lambda p: np.log(-np.log(p)),
        curve=lambda measures, gamma, xp: xp.exp(-xp.exp(gamma * measures)),
    )
}


def unweighted(probabilities: Floats) -> Floats:
    return probabilities


def weigher(name: str | None, parameters: Mapping[str, ArrayLike]) -> Weigh:
    """The weighting of this name, at one value of its parameter or at a stack of them."""
    if name is None:
        return unweighted
    weighting = WEIGHTINGS[name]
    value = np.asarray(parameters[weighting.parameter.name])[..., None]
    return lambda probabilities: weighting.masses(weighting.features(probabilities), value)


def ranked(choices: Choices) -> Choices:
    """The same choices, with each lottery's outcomes in rising order."""
    order = choices.outcomes.argsort(axis=-1)
    outcomes, probabilities = (
        np.take_along_axis(values, order, -1)
        for values in (choices.outcomes, choices.probabilities)
    )
    return replace(choices, outcomes=outcomes, probabilities=probabilities)


def as_felt(choices: Choices, weigh: Weigh) -> Choices:
    """Choices with decision weights for probabilities, to which expected utility then applies."""
    if weigh is unweighted:
        return choices
    choices = ranked(choices)
    return replace(choices, probabilities=weigh(choices.probabilities))
