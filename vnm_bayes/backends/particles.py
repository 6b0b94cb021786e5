"""The posterior by sequential Monte Carlo (Chopin, 2002), updated one answer at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.choices import Choices, answered_rows
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.links import LOGIT
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.trials import Trials
from vnm_bayes.result.draws import Draws

PARTICLES = 2000
# A Bayes factor. By Ville's inequality under one guesser in so many ever reaches it, and far fewer
# end there.
CONVINCING = 5
# With more rows than this, the score test of `chance` has power enough.
MOST_ROWS = 200


@dataclass(frozen=True, eq=False)
class Particles:
    """Weighted draws of the prior's standard normals, and the `people` that they stand for.

    When the weights grow uneven, the draws are resampled and moved by Metropolis steps, so they
    never collapse onto a few curves. `evidence` is the log Bayes factor of the answers so far,
    against coin flips.
    """

    prior: JointPrior
    normals: Floats
    people: Preferences
    log_weights: Floats
    step_size: float = 0.8
    evidence: float = 0.0

    @classmethod
    def at(cls, prior: JointPrior, normals: Floats) -> Self:
        people = Preferences(prior.model, prior.values(normals))
        return cls(prior, normals, people, np.zeros(len(normals)))

    @classmethod
    def drawn(cls, prior: JointPrior, rng: np.random.Generator) -> Self:
        return cls.at(prior, rng.standard_normal((PARTICLES, prior.size)))

    @classmethod
    def after(cls, prior: JointPrior, answers: Trials, rng: np.random.Generator) -> Self:
        particles = cls.drawn(prior, rng)
        for count in range(1, len(answers) + 1):
            particles = particles.updated(answers[:count], rng)
        return particles

    @property
    def beats_guessing(self) -> bool:
        """A test that holds however the questions were chosen, and whenever they stopped."""
        return self.evidence > np.log(CONVINCING)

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
        forecast = special.logsumexp(news + special.log_softmax(self.log_weights))
        forecast += answers.counts[-1] * np.log(2)
        after = replace(
            self, log_weights=self.log_weights + news, evidence=self.evidence + float(forecast)
        )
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
        for _ in range(np.clip(300 // len(answers), 3, 8)):
            proposed = np.sqrt(1 - size**2) * points + size * rng.standard_normal(points.shape)
            new_ratios = log_ratio(proposed)
            accepted = new_ratios - ratios > -rng.exponential(size=PARTICLES)
            points[accepted], ratios[accepted] = proposed[accepted], new_ratios[accepted]
            size = min(size * np.exp(accepted.mean() - 0.3), 0.99)
        moved = self.at(self.prior, centre + points @ root.T)
        return replace(moved, step_size=size, evidence=self.evidence)


def beats_guessing(prior: JointPrior, choices: Choices, log_likelihoods: Floats) -> bool:
    """A second opinion on a few answers, which a score test cannot tell from guesses.

    That test has little power against an interview, most of whose questions are close calls. The
    `log_likelihoods` are those of posterior draws.
    """
    # The log evidence is their mean less a divergence, so this spares most guessers the particles.
    if log_likelihoods.mean() + choices.n_answers * np.log(2) < np.log(CONVINCING):
        return False
    answers, rng = Trials.asked(answered_rows(choices)), np.random.default_rng(0)
    return len(answers) <= MOST_ROWS and Particles.after(prior, answers, rng).beats_guessing
