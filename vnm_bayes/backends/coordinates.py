"""The coordinates in which NUTS samples one person. They change its speed, and not the posterior.

A point is the prior's standard normals, with two exceptions:

- A bend is exponential in its normal, so the answers put a wall above it, where NUTS diverges. Here
  it is ``scale * softplus(y)``, which is linear from about a standard error up.
- Where a typical question spans a sliver of the domain, the answers measure the precision over that
  sliver. That is then the coordinate, so that the rest of the curve can move while it stays put.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.links import LOGIT, Terms
from vnm_bayes.model.parameter import Library
from vnm_bayes.model.slopes import (
    BEND_DEVIATIONS,
    BEND_MEANS,
    MonotoneSlopes,
    bend_normals,
    bend_sizes,
)
from vnm_bayes.model.trials import Trials
from vnm_bayes.solvers.ascent import STEP, Expansion, ascend, neighbours

# The coordinates are chosen from about so many questions.
SAMPLE = 2000
LARGEST_SCALE = 0.7
SLIVER = 0.1


@dataclass(frozen=True, eq=False)
class Coordinates:
    """`typical_ends` are the median question's worst and best outcome."""

    prior: JointPrior
    bend_scales: Floats | None
    typical_ends: Floats

    @classmethod
    def suiting(cls, prior: JointPrior, trials: Trials) -> Self:
        some = trials[:: 1 + len(trials) // SAMPLE]
        outcomes = some.choices.outcomes[some.rows]
        ends = np.median([outcomes.min(axis=(1, 2)), outcomes.max(axis=(1, 2))], axis=1)
        if not isinstance(prior.slopes, MonotoneSlopes):
            return cls(prior, None, ends)
        information = _bend_information(prior, some) * trials.counts.sum() / some.counts.sum()
        return cls(prior, (information + LARGEST_SCALE**-2) ** -0.5, ends)

    def __call__(self, point: Any, xp: Library) -> tuple[dict[str, Any], Any, Any]:
        """The model's values, the prior's normals, and the log Jacobian up to a constant."""
        prior, log_jacobian = self.prior, 0.0
        unconstrained = xp.asarray(prior.mean) + point @ xp.asarray(prior.root.T)
        if self.bend_scales is not None:
            unconstrained, log_jacobian = self._with_linear_bends(unconstrained, xp)
        values = prior.constrained(unconstrained, xp)
        # A shear, whose Jacobian is 1.
        unconstrained = unconstrained + self._precision_shift(values, xp)
        values["precision"] = prior.named(unconstrained, xp)["precision"]
        return values, prior.whitened(unconstrained, xp), log_jacobian

    def _with_linear_bends(self, unconstrained: Any, xp: Library) -> tuple[Any, Any]:
        place, scales = self.prior.place("bends"), xp.asarray(self.bend_scales)
        assert isinstance(place, slice)
        y = BEND_MEANS + BEND_DEVIATIONS * unconstrained[..., place] - xp.log(scales / 2)
        softplus = xp.logaddexp(0, y)
        caution = unconstrained[..., self.prior.place("caution"), None]
        normals, log_slopes = bend_normals(scales * softplus, caution, xp)
        parts = [unconstrained[..., : place.start], normals, unconstrained[..., place.stop :]]
        return xp.concatenate(parts, axis=-1), (y - softplus + log_slopes).sum(axis=-1)

    def _precision_shift(self, values: dict[str, Any], xp: Library) -> Any:
        prior, share = self.prior, np.ptp(self.typical_ends) / self.prior.domain.width
        direction, place = np.zeros(len(prior.mean)), prior.place("precision")
        direction[place] = 0 < share < SLIVER and prior.root[place].any()
        utilities = prior.model.utility(self.typical_ends, values, xp)
        spanned = utilities[..., 1] - utilities[..., 0]
        shift = xp.log(xp.asarray(share + 1e-12) / (xp.abs(spanned) + 1e-12))
        return shift[..., None] * xp.asarray(direction)


def _bend_information(prior: JointPrior, trials: Trials) -> Floats:
    """The Fisher information about each bend, near the posterior's mode."""

    def linearised(around: Floats) -> tuple[Terms, Floats]:
        with np.errstate(all="ignore"):
            log_odds = prior.model.log_odds(prior.constrained(around), trials)
            terms = LOGIT.terms(log_odds[0], trials.centred, trials.counts)
        return terms, (log_odds[1:] - log_odds[0]) / STEP

    def expand(normals: Floats) -> Expansion:
        terms, jacobian = linearised(prior.mean + neighbours(normals[0]) @ prior.root.T)
        value = terms.value - np.vecdot(normals, normals) / 2
        hessian = (jacobian * terms.curvatures) @ jacobian.T + np.eye(prior.size)
        return Expansion(normals, value, jacobian @ terms.residuals - normals, hessian[None])

    limits = np.outer([-6.0, 6.0], np.ones(prior.size))
    normals = ascend(expand, np.zeros((1, prior.size)), limits, tolerance=0.3).points[0]
    mode, place = prior.mean + prior.root @ normals, prior.place("bends")
    terms, jacobian = linearised(neighbours(mode))
    sizes = bend_sizes(mode[place] + [[0], [STEP]], mode[prior.place("caution")])
    per_bend = jacobian[place] * (STEP / (sizes[1] - sizes[0]))[:, None]
    return np.asarray(np.nan_to_num(per_bend**2 @ terms.curvatures))
