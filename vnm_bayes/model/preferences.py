"""A model with values for its parameters: one person, or a stack of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.model import Model
from vnm_bayes.model.parameter import Values


@dataclass(frozen=True, eq=False)
class Preferences:
    """Every value has the same leading axes, which are `shape`."""

    model: Model
    values: Values

    @classmethod
    def through(cls, model: Model, theta: Curve, others: Values) -> Self:
        """The person with this curve u / sigma, and these values of the other parameters."""
        # At a precision of 0 there is no u, though a free theta may still rise and fall.
        precision = float(theta.values[-1]) or 1.0
        values = {**others, "utility": theta.values / precision, "precision": precision}
        return cls(model.on_knots(theta.knots), values)

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.values["precision"])

    @property
    def size(self) -> int:
        return np.size(self.values["precision"])

    @cached_property
    def curves(self) -> Curve:
        """u, on the model's knots."""
        utility = self.model.utility
        heights = np.broadcast_to(
            utility(utility.knots, self.values), (*self.shape, len(utility.knots))
        )
        return Curve(utility.knots, heights).normalised()

    def weigh(self, outcomes: Floats, probabilities: Floats) -> Floats:
        """A lottery's decision weights."""
        return np.asarray(self.model.decision_weights(self.values, outcomes, probabilities))

    def __getitem__(self, index: object) -> Self:
        """Some of a stack."""
        return type(self)(self.model, {name: one[index] for name, one in self.values.items()})

    def flattened(self) -> Self:
        """The same stack, on one axis."""
        axes = len(self.shape)
        values = {name: one.reshape(-1, *one.shape[axes:]) for name, one in self.values.items()}
        return type(self)(self.model, values)
