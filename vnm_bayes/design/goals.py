"""What an interview tries to learn, and how much of it a question would teach."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.backends.particles import Particles
from vnm_bayes.data.domain import Domain
from vnm_bayes.design.aim import Aim, smooth_curves
from vnm_bayes.errors import InputError
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.trials import Trials
from vnm_bayes.portfolio.menu import MAX_REGRET, REGRET_LEVEL, Menu

# From some people, and their probability of A in each question, to what each question is worth.
type Gains = Callable[[Preferences, Floats], Floats]

SHORTLIST = 120
# What a unit of the variance of `context` is worth, in log evidence.
CONTEXT_WEIGHT = 80
# Differences in utility below this are lost.
ROUNDING = 1e-15


def chances(people: Preferences, questions: Trials) -> Floats:
    """P(A) for each person and question, in single precision, which is ample for a ranking."""
    halves = people.model.log_odds(people.values, questions).astype(np.float32) / 2
    return np.asarray(0.5 + 0.5 * np.tanh(halves, out=halves))


def variance_explained(targets: Floats, chance: Floats) -> Floats:
    """For each question, the expected fall in the targets' summed variance from one answer."""
    covariances = (targets - targets.mean(axis=0)).astype(np.float32).T @ chance / len(chance)
    mean = chance.mean(axis=0)
    return np.asarray((covariances**2).sum(axis=0) / (mean * (1 - mean) + 1e-6))


def attention(people: Preferences, chance: Floats) -> Floats:
    """The evidence against guessing that each answer is expected to give: easy ones give most.

    An easy question about nearby sums also shows whether noise grows with the stakes, and so
    whether close calls about such sums are worth asking. That counts too, while it is in doubt.
    """
    mean = chance.mean(axis=0)
    evidence = np.log(2) - special.entr(mean) - special.entr(1 - mean)
    if "context" in people.values:
        evidence += CONTEXT_WEIGHT * variance_explained(people.values["context"][:, None], chance)
    return np.asarray(evidence)


@dataclass(frozen=True, eq=False)
class WholeCurve:
    """Learn utility at evenly spaced `points`."""

    points: Floats

    @classmethod
    def on(cls, domain: Domain) -> Self:
        return cls(domain.low + domain.width * (np.arange(20) + 0.5) / 20)

    def gains(self, people: Preferences, chance: Floats) -> Floats:
        return variance_explained(people.curves(self.points), chance)


@dataclass(frozen=True, eq=False)
class NearSavings:
    """Learn the `whole` curve, and at what odds a client would bet `stakes` of their `savings`.

    A cautious person's curve is all but level there, and yet that part decides a portfolio.
    """

    whole: WholeCurve
    savings: float
    stakes: Floats

    @classmethod
    def on(cls, domain: Domain, savings: float) -> Self:
        room = min(savings - domain.low, domain.high - savings)
        return cls(WholeCurve.on(domain), savings, room * np.geomspace(0.04, 0.6, 20))

    def gains(self, people: Preferences, chance: Floats) -> Floats:
        lost, kept, won = (people.curves(self.savings + sign * self.stakes) for sign in (-1, 0, 1))
        fair_chances = (kept - lost + ROUNDING) / (won - lost + ROUNDING)
        return self.whole.gains(people, chance) + variance_explained(fair_chances, chance)


@dataclass(frozen=True, eq=False)
class BestPortfolio:
    """Learn which of a `menu` of portfolios is best."""

    aim: Aim
    menu: Menu

    @classmethod
    def on(cls, prior: JointPrior, aim: Aim, rng: np.random.Generator) -> Self:
        """The menu has the best portfolio for smooth curves, and for draws of the prior."""
        if (shape := prior.assumptions.shape) != "concave":
            raise InputError(f"A portfolio needs shape='concave', not {shape!r}.")
        knots = prior.model.utility.knots
        curves = np.vstack([smooth_curves(knots, 14).values, prior.draw(10, rng)["utility"]])
        return cls(aim, Menu.best_for(aim.market, Curve(knots, curves)))

    def regrets(self, particles: Particles) -> Floats:
        """What each draw loses by the portfolio that is best on average, in money."""
        losses = self.menu.regrets(particles.people[particles.pick()].curves)
        return losses[:, losses.mean(axis=0).argmin()]

    def is_settled(self, particles: Particles) -> bool:
        if self.aim.stop_regret is None:
            return False
        regrets = self.regrets(particles)
        accepted = np.quantile(regrets, REGRET_LEVEL) < MAX_REGRET * self.aim.market.stake
        return bool(accepted and regrets.mean() < self.aim.stop_regret)

    def gains(self, people: Preferences, chance: Floats) -> Floats:
        losses = self.menu.regrets(people.curves)
        means = losses.mean(axis=0)
        if_a = losses.astype(np.float32).T @ chance / len(chance)
        saved = means.min() - if_a.min(axis=0) - (means[:, None] - if_a).min(axis=0)
        # Where no one answer would change the portfolio, learn how the likely winners compare.
        wins = np.bincount(losses.argmin(axis=1), minlength=len(means)) / len(losses)
        contrasts = (losses - losses[:, [means.argmin()]]) * np.sqrt(wins)
        return np.asarray(saved + 0.04 * np.sqrt(variance_explained(contrasts, chance)))


def ranked(gains: Gains, particles: Particles, pool: Trials) -> Indices:
    """The best candidate questions, best first. A few draws make a shortlist for many to rank."""
    few, many = (particles.people[particles.pick(count)] for count in (150, 1500))
    shortlist = np.argpartition(-gains(few, chances(few, pool)), SHORTLIST)[:SHORTLIST]
    return shortlist[np.argsort(-gains(many, chances(many, pool[shortlist])), kind="stable")]
