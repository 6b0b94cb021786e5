"""The posterior by sequential Monte Carlo (Chopin, 2002), updated one answer at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.links import LOGIT
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.prior import Beliefs, assumed, joint_prior
from vnm_bayes.model.trials import Trials
from vnm_bayes.result.draws import Draws

PARTICLES = 2000


@dataclass(frozen=True, eq=False)
class Particles:
    """Weighted draws of the prior's standard normals, and the `people` that they stand for.

    When the weights grow uneven, the draws are resampled and moved by Metropolis steps, so they
    never collapse onto a few curves.
    """

    prior: JointPrior
    normals: Floats
    people: Preferences
    log_weights: Floats
    step_size: float = 0.8

    @classmethod
    def at(cls, prior: JointPrior, normals: Floats, step_size: float = 0.8) -> Self:
        people = Preferences(prior.model, prior.values(normals))
        return cls(prior, normals, people, np.zeros(len(normals)), step_size)

    @classmethod
    def drawn(cls, prior: JointPrior, rng: np.random.Generator) -> Self:
        return cls.at(prior, rng.standard_normal((PARTICLES, prior.size)))

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(special.softmax(self.log_weights))

    def pick(self, count: int = PARTICLES) -> Indices:
        """An evenly weighted sample, by systematic resampling."""
        return np.searchsorted(self.weights.cumsum(), (np.arange(count) + 0.5) / count)

    @property
    def draws(self) -> Draws:
        return Draws(self.people[self.pick()[None]], self.prior)

    def updated(self, answers: Trials, rng: np.random.Generator) -> Self:
        """The posterior after some answers, of which these particles have seen all but the last."""
        news = self.prior.model.log_likelihood(self.people.values, answers[-1:])[:, 0]
        after = replace(self, log_weights=self.log_weights + news)
        effective = 1 / (after.weights @ after.weights)
        return after if effective > 0.6 * PARTICLES else after._moved(answers, rng)

    def _moved(self, answers: Trials, rng: np.random.Generator) -> Self:
        """Resample, then take Crank-Nicolson steps that keep a normal fitted to the draws."""
        centre = self.weights @ self.normals
        covariance = np.cov(self.normals.T, aweights=self.weights, bias=True)
        root = np.linalg.cholesky(covariance + 1e-4 * np.eye(len(centre)))

        def log_ratio(whitened: Floats) -> Floats:
            """The posterior's log density less that normal's."""
            normals = centre + whitened @ root.T
            log_odds = self.prior.model.log_odds(self.prior.values(normals), answers)
            log_likelihoods = LOGIT.terms(log_odds, answers.centred, answers.counts).value
            return np.asarray(log_likelihoods + (whitened**2 - normals**2).sum(axis=1) / 2)

        points = (self.normals[self.pick()] - centre) @ np.linalg.inv(root).T
        ratios, size = log_ratio(points), self.step_size
        for _ in range(np.clip(700 // len(answers), 4, 10)):
            proposed = np.sqrt(1 - size**2) * points + size * rng.standard_normal(points.shape)
            new_ratios = log_ratio(proposed)
            accepted = new_ratios - ratios > -rng.exponential(size=PARTICLES)
            points[accepted], ratios[accepted] = proposed[accepted], new_ratios[accepted]
            size = min(size * np.exp(accepted.mean() - 0.3), 0.99)
        return self.at(self.prior, centre + points @ root.T, size)


def design_prior(prior: Beliefs, questions: Choices, shape: str | None) -> JointPrior:
    """The distribution of the people for whom questions are chosen."""
    joint = joint_prior(
        prior, questions, assumed(prior, shape=shape).before_answers(questions.domain)
    )
    joint.model.require("The choice of questions", "convex", "logit")
    return joint
