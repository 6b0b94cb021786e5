"""The posterior as weighted draws, updated one answer at a time with NumPy alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.domain import Domain
from vnm_bayes.model.noise import LOGIT
from vnm_bayes.model.prior import Beliefs, TraitPrior, assumed, prior_on
from vnm_bayes.model.ramps import GENERATORS
from vnm_bayes.result.draws import Draws

PARTICLES = 2000


@dataclass(frozen=True, eq=False)
class Particles:
    """Draws in the prior's standard normal coordinates, with the answers that they have seen.

    `margins` holds each question's margin under each generator. When the weights grow uneven, the
    draws are resampled and moved by Metropolis steps, so they never collapse onto a few curves.
    """

    prior: TraitPrior
    normals: Floats
    log_shares: Floats
    margins: Floats
    answers: Floats
    stride: float = 0.8

    @classmethod
    def drawn(cls, prior: TraitPrior, rng: np.random.Generator) -> Self:
        normals = rng.standard_normal((PARTICLES, GENERATORS))
        return cls(prior, normals, np.zeros(PARTICLES), np.empty((GENERATORS, 0)), np.empty(0))

    @cached_property
    def weights(self) -> Floats:
        """Each draw's weights on the generators."""
        return self.prior.traits(self.normals)

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(special.softmax(self.log_shares))

    def pick(self, count: int) -> Indices:
        """An evenly weighted sample, by systematic resampling."""
        return np.searchsorted(self.shares.cumsum(), (np.arange(count) + 0.5) / count)

    @property
    def draws(self) -> Draws:
        return Draws(self.prior, self.weights[None, self.pick(PARTICLES)], {})

    def updated(self, margins: Floats, answer: float, rng: np.random.Generator) -> Self:
        """The posterior after one more question, with these margins, has had this answer."""
        after = replace(
            self,
            log_shares=self.log_shares + LOGIT.log_likelihood(self.weights @ margins, answer, 1),
            margins=np.column_stack([self.margins, margins]),
            answers=np.append(self.answers, answer),
        )
        return after if after.shares @ after.shares < 1 / (0.6 * PARTICLES) else after._moved(rng)

    def _moved(self, rng: np.random.Generator) -> Self:
        """Resample, then take Crank-Nicolson steps that keep a normal fitted to the draws."""
        centre = self.shares @ self.normals
        spread = np.cov(self.normals.T, aweights=self.shares, bias=True) + 1e-4 * np.eye(GENERATORS)
        root = np.linalg.cholesky(spread)
        margins, answers = self.margins.astype(np.float32), self.answers.astype(np.float32)

        def log_ratio(whitened: Floats) -> Floats:
            """The posterior's log density less that normal's."""
            normals = centre + whitened @ root.T
            fits = LOGIT.log_likelihood(
                self.prior.traits(normals).astype(np.float32) @ margins, answers, 1
            )
            return np.asarray(fits.sum(axis=1) + (whitened**2 - normals**2).sum(axis=1) / 2)

        points = (self.normals[self.pick(PARTICLES)] - centre) @ np.linalg.inv(root).T
        heights, stride = log_ratio(points), self.stride
        for _ in range(np.clip(700 // len(answers), 4, 10)):
            proposed = np.sqrt(1 - stride**2) * points + stride * rng.standard_normal(points.shape)
            new_heights = log_ratio(proposed)
            accepted = new_heights - heights > -rng.exponential(size=PARTICLES)
            points[accepted], heights[accepted] = proposed[accepted], new_heights[accepted]
            stride = min(stride * np.exp(accepted.mean() - 0.3), 0.99)
        normals = centre + points @ root.T
        return replace(self, normals=normals, log_shares=np.zeros(PARTICLES), stride=stride)


def design_prior(
    prior: Beliefs, domain: Domain, small_stake: float, shape: str | None
) -> TraitPrior:
    """The distribution of the people for whom questions are chosen."""
    assumptions = assumed(prior, shape=shape)
    assumptions.refuse("The choice of questions")
    return prior_on(prior, domain, small_stake, assumptions)
