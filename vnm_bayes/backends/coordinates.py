"""The coordinates in which NUTS samples one person. They change its speed, and not the posterior.

A point is the prior's standard normals, with two exceptions:

- A concave or convex curve has those of `Bending`.
- Where a typical question spans a sliver of the domain, the answers measure the precision over that
  sliver. That is then the coordinate, so that the rest of the curve can move while it stays put.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.bending import Bending
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.parameter import Library
from vnm_bayes.model.slopes import MonotoneSlopes
from vnm_bayes.model.trials import Trials

# The coordinates are chosen from about so many questions.
SAMPLE = 2000
SLIVER = 0.1


@dataclass(frozen=True, eq=False)
class Coordinates:
    """`typical_ends` are the median question's worst and best outcome."""

    prior: JointPrior
    bending: Bending | None
    typical_ends: Floats

    @classmethod
    def suiting(cls, prior: JointPrior, trials: Trials) -> Self:
        some = trials[:: 1 + len(trials) // SAMPLE]
        outcomes = some.choices.outcomes[some.rows]
        ends = np.median([outcomes.min(axis=(1, 2)), outcomes.max(axis=(1, 2))], axis=1)
        if not isinstance(prior.slopes, MonotoneSlopes):
            return cls(prior, None, ends)
        return cls(prior, Bending.suiting(prior, some, trials.counts.sum()), ends)

    def __call__(self, point: Any, xp: Library) -> tuple[dict[str, Any], Any, Any]:
        """The model's values, the prior's normals, and the log Jacobian up to a constant."""
        prior, curve, log_jacobian = self.prior, {}, 0.0
        unconstrained = prior.mean + point @ prior.root.T
        if self.bending is not None:
            unconstrained, curve["utility"], log_jacobian = self.bending(unconstrained, xp)
        values = prior.constrained(unconstrained, xp) | curve
        share, place = np.ptp(self.typical_ends) / prior.domain.width, prior.place("precision")
        if 0 < share < SLIVER and prior.root[place].any():
            ends = prior.model.utility(self.typical_ends, values, xp)
            shift = xp.log(share / (xp.abs(ends[..., 1:] - ends[..., :1]) + 1e-12))
            # A shear, whose Jacobian is 1.
            unconstrained = unconstrained + shift * np.eye(len(prior.mean))[place]
            values["precision"] = prior.named(unconstrained, xp)["precision"]
        return values, prior.whitened(unconstrained), log_jacobian
