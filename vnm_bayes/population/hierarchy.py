"""The model of a population.

A person in one condition is a vector of *normals*: their unconstrained parameters, in units in
which the prior for one person alone is standard normal. With the `Rows` of that cell,

    normals = fixed @ coefficients + varying @ that person's deviations
    coefficients ~ Normal(0, 1) for the intercept, and Normal(0, EFFECT_DEVIATION) for the rest
    deviations ~ Normal(0, covariance)

Every standard deviation in the covariance is half-t (Huang and Wand, 2013). The intercept's
*leading* normals are correlated: the named parameters, and the few directions of a free-form curve
that the questions measure best. The curve's other directions, its *fine detail*, share one standard
deviation, and their coefficients have a narrower prior. A soft ceiling holds the standard
deviations of the curve and of the precision near or below 1.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.knots import CELLS
from vnm_bayes.model.links import LOGIT
from vnm_bayes.model.parameter import Z_90, Library
from vnm_bayes.model.prior import Prior, joint_prior, sigma_range
from vnm_bayes.model.slopes import GapSlopes, LogNormalSlopes, MonotoneSlopes
from vnm_bayes.model.trials import Trials
from vnm_bayes.population.regressors import Regressors

EFFECT_DEVIATION = 0.5
# The half-t's degrees of freedom; and its scale for people's levels, and for their own effects.
DEGREES, LEVEL_SCALE, EFFECT_SCALE = 4, 0.5, 0.25
LEADING_DIRECTIONS = 4
# A curve's fine detail is mostly personal, so its coefficients have this share of the deviation.
# With more, a study's mean can put a step in any of several cells, and each is a mode of its own.
FINE_SHARE = 0.5
# A bend keeps this share of its deviation. The lift of its mean keeps its 80th percentile.
BEND_SHARE, BEND_LIFT = 0.4, 0.5
# A steep start is left to the curve's smooth part. A bend there would be a rival to it, and a mode.
FIRST_BEND_SHARE = 0.1
# On price lists, the spread would otherwise run off to where each curve is a random staircase and
# half the people are faultless. The penalty is for each person, as the pull is.
CEILING = 0.5
# No one's sigma is below this share of the low end of the prior's range. Otherwise people who never
# contradict themselves drive the spread of precisions to thousands, where no sampler can move.
FLOOR = 0.3


class State(NamedTuple):
    """The unknowns. Draws add two leading axes.

    `coefficients` has shape (fixed columns, normals), and `deviations` (people, varying columns,
    normals). `covariance` is that of one person's deviations, flattened.
    """

    coefficients: Floats
    covariance: Floats
    deviations: Floats


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Everyone's answers, and the prior for one person, whose `leading` normals come last."""

    choices: Choices
    regressors: Regressors
    prior: JointPrior

    @classmethod
    def of(
        cls, choices: Choices, formula: str, assumptions: Assumptions, beliefs: Prior | None
    ) -> Self:
        """For choices that all have an answer."""
        regressors = Regressors.of(choices, formula)
        prior = joint_prior(beliefs, choices, assumptions)
        if prior.root[prior.place("precision")].any():
            prior = replace(prior, floor=FLOOR * sigma_range(beliefs or Prior(), choices)[0])
        prior = _with_gaps(_even_bends(_unskewed(prior)), choices)
        return cls(choices, regressors, _rotated(prior, choices))

    @property
    def shape(self) -> tuple[int, int, int]:
        """That of the deviations."""
        people, width, _ = self.regressors.loadings.shape
        return people, width, self.prior.size

    @cached_property
    def leading(self) -> slice:
        return slice(max(_curve_size(self.prior) - LEADING_DIRECTIONS, 0), self.prior.size)

    @cached_property
    def scale_of(self) -> Indices:
        """The number of the standard deviation that each of a person's deviations has."""
        is_new = np.ones(self.shape[1:], dtype=bool)
        is_new[0, 1 : self.leading.start] = False
        # An effect on the curve has only two: for the best measured direction, and for the rest.
        # With more, each way to share people's effects among the directions would be a mode.
        is_new[1:, 1 : max(_curve_size(self.prior) - 1, 0)] = False
        return is_new.cumsum() - 1

    @cached_property
    def half_t_scales(self) -> Floats:
        """For each standard deviation."""
        of_levels = np.arange(self.scale_of[-1] + 1) <= self.scale_of[self.prior.size - 1]
        return np.where(of_levels, LEVEL_SCALE, EFFECT_SCALE)

    @cached_property
    def block_sizes(self) -> Floats:
        """For each standard deviation, the size of its block of correlated normals."""
        sizes = np.ones(len(self.half_t_scales))
        sizes[self.scale_of[self.leading]] = self.leading.stop - self.leading.start
        return sizes

    @cached_property
    def correlated(self) -> tuple[Indices, Indices]:
        """The rows and columns of the covariance's entries below its diagonal that are not 0."""
        rows, columns = np.tril_indices(self.leading.stop - self.leading.start, -1)
        return self.leading.start + rows, self.leading.start + columns

    def log_ceiling(self, variances: Any, xp: Library = np) -> Any:
        """The term that keeps people from differing far more than the prior's own draws do."""
        held = np.arange(self.prior.size) < _curve_size(self.prior)
        held |= self.prior.root[self.prior.place("precision")] != 0
        excesses = xp.maximum(xp.log(variances[np.flatnonzero(held)]) / 2, 0)
        return -CEILING * self.shape[0] * (excesses**2).sum(axis=0)

    @cached_property
    def coefficient_deviations(self) -> Floats:
        """The prior's, with the coefficients' shape."""
        columns = np.append(1, np.full(self.regressors.loadings.shape[2] - 1, EFFECT_DEVIATION))
        fine = np.arange(self.prior.size) < self.leading.start
        return np.outer(columns, np.where(fine, FINE_SHARE, 1))


def _curve_size(prior: JointPrior) -> int:
    """How many of the normals, which come first, are those of a free-form curve."""
    return 0 if prior.slopes is None else int(prior.slopes.used.sum())


def _unskewed(prior: JointPrior) -> JointPrior:
    """Risk aversion that has no limit is normal between people, on its own scale.

    One person's prior has heavy tails, on an asinh scale. In a population those would inflate the
    spread. The median and the width of the 90% range are kept.
    """
    mean, root, scales = prior.mean.copy(), prior.root.copy(), dict(prior.scales)
    for one, place in prior.places.items():
        if one.transform.name == "asinh" and not one.fixed and one.name not in scales:
            reach = Z_90 * np.linalg.norm(root[place], axis=-1)
            low, middle, high = (
                one.transform.constrain(mean[place] + reach * z) for z in (-1, 0, 1)
            )
            root[place] *= (np.abs(high - low) / (2 * reach))[..., None]
            mean[place], scales[one.name] = middle, "identity"
    return replace(prior, mean=mean, root=root, scales=scales)


def _even_bends(prior: JointPrior) -> JointPrior:
    """The bends of a concave or convex curve vary less between people than in one person's prior.

    There most are negligible and a few are large. In a population, each choice of those few would
    be a mode. A kink at zero keeps its prior, and so does the centre of a bend that is expected.
    """
    if not isinstance(prior.slopes, MonotoneSlopes):
        return prior
    bends = np.arange(len(prior.mean))[prior.place("bends")][: CELLS - 1]
    mean, root = prior.mean.copy(), prior.root.copy()
    if prior.slopes.log_distances.argmin() == 0:
        root[bends[0]] *= FIRST_BEND_SHARE
        bends = bends[1:]
    mean[bends] += np.clip(BEND_LIFT - mean[bends], 0, BEND_LIFT)
    root[bends] *= BEND_SHARE
    return replace(prior, mean=mean, root=root)


def _with_gaps(prior: JointPrior, choices: Choices) -> JointPrior:
    """An increasing curve gets `GapSlopes`, about the same central curve."""
    if not isinstance(prior.slopes, LogNormalSlopes):
        return prior
    mean, place = prior.mean.copy(), prior.place("innovations")
    centred = replace(prior.slopes, mean=prior.slopes.mean + prior.slopes.root @ mean[place])
    mean[place] = 0
    return replace(prior, mean=mean, slopes=GapSlopes.of(centred, choices))


def _rotated(prior: JointPrior, choices: Choices) -> JointPrior:
    """The same prior, with the curve's normals along the axes of their Fisher information.

    That depends on the questions, and not on the answers. The best measured come last.
    """
    size, rng = _curve_size(prior), np.random.default_rng(0)
    if not size:
        return prior
    trials = Trials.asked(choices[rng.permutation(len(choices))[:1000]])
    steps, information = 1e-6 * np.eye(size + 1, prior.size, -1), np.zeros((size, size))
    for person in 0.7 * rng.standard_normal((40, prior.size)):
        log_odds = prior.model.log_odds(prior.values(person + steps), trials)
        curvatures = LOGIT.terms(log_odds[0], trials.counts, trials.counts).curvatures
        jacobian = (log_odds[1:] - log_odds[0]) * np.sqrt(curvatures)
        # Each person counts alike, or else the most precise would set the axes.
        information += jacobian @ jacobian.T / max((jacobian**2).sum(), 1e-300)
    axes = linalg.block_diag(np.linalg.eigh(information)[1], np.eye(prior.size - size))
    return replace(prior, root=prior.root @ axes)
