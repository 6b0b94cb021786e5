"""Coordinates for `MonotoneSlopes`, in which NUTS takes long steps and does not diverge.

- A bend is exponential in its normal, so the answers put a wall above it. Here it is
  ``scale * softplus(y)``, which is linear from about a standard error up.
- The answers measure how much a curve bends in all far better than how that divides between its
  smooth and its sparse part. So the total stands in for ``caution``, and the smooth part is the
  softplus of what the bends leave of it.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.links import LOGIT, Terms
from vnm_bayes.model.parameter import Library, Values
from vnm_bayes.model.slopes import (
    BEND_DEVIATIONS,
    BEND_MEANS,
    BENDS,
    MonotoneSlopes,
    bend_normals,
    level_caution,
    utility_from,
)
from vnm_bayes.model.trials import Trials
from vnm_bayes.solvers.ascent import STEP, Expansion, ascend, neighbours

LARGEST_SCALE = 0.7
# What a standard error adds to the total. Less makes the wall above a straight line too steep.
PER_ERROR = 1.5
# About the total's centre and spread under the prior, so that chains start in a likely place.
TOTAL_MEAN, TOTAL_DEVIATION = 1.0, 5.0


@dataclass(frozen=True, eq=False)
class Bending:
    """`scales` has an entry for each bend. The total is ``weights @ changes`` of the log slope."""

    slopes: MonotoneSlopes
    scales: Floats
    weights: Floats

    @classmethod
    def suiting(cls, prior: JointPrior, sample: Trials, answers: float) -> Self:
        """From the Fisher information near the mode, in a sample of so many answers."""
        slopes = prior.slopes
        assert isinstance(slopes, MonotoneSlopes)
        mode = _mode(prior, sample)
        changes = np.diff(np.log(slopes(mode) + 1e-300), prepend=0)
        utilities = utility_from(slopes.from_changes(neighbours(changes)), slopes.knots)
        terms, jacobian = _linearised(prior, mode | {"utility": utilities}, sample)
        information = (jacobian * terms.curvatures) @ jacobian.T * (answers / sample.counts.sum())

        shares, smooth = slopes.bend_shares, slopes.smooth_shares(mode["decay"])
        scales = (np.vecdot(shares @ information, shares) + LARGEST_SCALE**-2) ** -0.5
        # The regression of a change at each knot on the smooth part.
        signs, overlaps = np.sign(smooth), information @ smooth
        errors = signs * overlaps / np.sqrt(smooth @ overlaps + 1e-12)
        weights = signs * (1 + PER_ERROR * errors.clip(0))
        return cls(slopes, _rounded(scales), _rounded(weights))

    def __call__(self, point: Any, xp: Library) -> tuple[Any, Any, Any]:
        """The unconstrained parameters, u at the knots, and the log Jacobian up to a constant.

        A point starts with the coordinates of `MonotoneSlopes.parameters`, and the rest stay.
        """
        total = TOTAL_MEAN + TOTAL_DEVIATION * point[..., 0, None]
        decay, others = point[..., 1, None], point[..., 2 + BENDS :]
        y = BEND_DEVIATIONS * point[..., 2 : 2 + BENDS] + self._offsets
        softplus, weights = xp.logaddexp(0, y), self.weights
        bends = self.scales * softplus
        sparse = bends @ self.slopes.bend_shares

        left = total - (sparse @ weights)[..., None]
        amount, shares = xp.logaddexp(0, left), self.slopes.smooth_shares(decay, xp)
        level = amount / (shares @ weights)[..., None]
        slopes = self.slopes.from_changes(level * shares + sparse, xp)

        caution, by_log_level = level_caution(xp.log(level), xp)
        normals, by_size = bend_normals(bends, caution, xp)
        by_total = left - amount - xp.log(amount) + by_log_level
        return (
            xp.concatenate([caution, decay, normals, others], axis=-1),
            utility_from(slopes, self.slopes.knots, xp),
            by_total[..., 0] + (y - softplus + by_size).sum(axis=-1),
        )

    @property
    def _offsets(self) -> Floats:
        """While a bend is small, its coordinate is then its normal at a caution of 0."""
        return np.asarray(BEND_MEANS - np.log(self.scales / 2))


def _rounded(values: Floats) -> Floats:
    """To a few digits, or a seed's draws would follow the rounding of threaded matrix products."""
    mantissas, exponents = np.frexp(values)
    return np.asarray(np.ldexp(mantissas.round(2), exponents))


def _mode(prior: JointPrior, trials: Trials) -> dict[str, Any]:
    """Roughly the posterior's mode, by name."""

    def expand(normals: Floats) -> Expansion:
        terms, jacobian = _linearised(prior, prior.values(neighbours(normals[0])), trials)
        value = terms.value - np.vecdot(normals, normals) / 2
        hessian = (jacobian * terms.curvatures) @ jacobian.T + np.eye(prior.size)
        return Expansion(normals, value, jacobian @ terms.residuals - normals, hessian[None])

    limits = np.outer([-6.0, 6.0], np.ones(prior.size))
    normals = ascend(expand, np.zeros((1, prior.size)), limits, tolerance=0.3).points[0]
    return prior.named(prior.mean + prior.root @ normals)


def _linearised(prior: JointPrior, around: Values, trials: Trials) -> tuple[Terms, Floats]:
    """The likelihood's terms at the first of some `neighbours`, and the log odds' Jacobian."""
    with np.errstate(all="ignore"):
        log_odds = prior.model.log_odds(around, trials)
        terms = LOGIT.terms(log_odds[0], trials.centred, trials.counts)
    return terms, np.nan_to_num((log_odds[1:] - log_odds[0]) / STEP)
