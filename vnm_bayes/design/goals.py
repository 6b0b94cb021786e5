"""What an interview tries to learn, and how much of it a question would teach."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vnm_bayes.arrays import Floats, on_unit_interval
from vnm_bayes.data.domain import Domain
from vnm_bayes.design.particles import Particles
from vnm_bayes.model.curve import Curve, onto_knots
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.trials import Trials
from vnm_bayes.solvers.allocation import Market, maximise_by_cuts, regrets


def chances(people: Preferences, questions: Trials) -> Floats:
    """P(A) for each person and question, in single precision, which is ample for a ranking."""
    halves = people.model.log_odds(people.values, questions).astype(np.float32) / 2
    return np.asarray(0.5 + 0.5 * np.tanh(halves, out=halves))


def variance_explained(targets: Floats, chance: Floats) -> Floats:
    """For each question, the expected fall in the targets' summed variance from one answer."""
    covariances = (targets - targets.mean(axis=0)).astype(np.float32).T @ chance / len(chance)
    mean = chance.mean(axis=0)
    return np.asarray((covariances**2).sum(axis=0) / (mean * (1 - mean) + 1e-6))


@dataclass(frozen=True, eq=False)
class WholeCurve:
    """Learn utility at evenly spaced `points`."""

    points: Floats

    @classmethod
    def on(cls, domain: Domain) -> Self:
        return cls(domain.low + domain.width * (np.arange(20) + 0.5) / 20)

    def gains(self, people: Preferences, questions: Trials) -> Floats:
        # Close calls alone never show that a person is not guessing, so learn the precision too.
        precision = 0.5 * np.log(np.minimum(people.values["precision"], 6))
        targets = np.column_stack([people.curves(self.points), precision])
        return variance_explained(targets, chances(people, questions))


@dataclass(frozen=True, eq=False)
class BestPortfolio:
    """Learn which of a menu of portfolios is best.

    `masses`, of shape (knots, portfolios), holds their probabilities on the prior's knots.
    """

    masses: Floats

    @classmethod
    def on(cls, prior: JointPrior, market: Market, rng: np.random.Generator) -> Self:
        """The menu is cash, and the best portfolio for smooth curves and for draws of the prior."""
        knots = prior.model.utility.knots
        smooth = -np.expm1(-np.outer(np.geomspace(0.2, 20, 14), on_unit_interval(knots)))
        menu = [market.cash] + [
            maximise_by_cuts(market, Curve(knots, values).normalised(), 1e-5)[0]
            for values in (*smooth, *prior.draw(18, rng)["utility"])
        ]
        outcomes = map(market.outcomes, np.unique(np.round(menu, 3), axis=0))
        return cls(np.column_stack([onto_knots(knots, x, market.probabilities) for x in outcomes]))

    def losses(self, people: Preferences) -> Floats:
        """For each person and portfolio, the certainty equivalent lost against their best."""
        return regrets(people.curves, people.curves.values @ self.masses)

    def regret(self, people: Preferences) -> float:
        """The expected regret of the portfolio that is best for the mean curve."""
        best = (people.curves.values.mean(axis=0) @ self.masses).argmax()
        return float(self.losses(people)[:, best].mean())

    def gains(self, people: Preferences, questions: Trials) -> Floats:
        losses, chance = self.losses(people), chances(people, questions)
        means = losses.mean(axis=0)
        if_a = losses.astype(np.float32).T @ chance / len(chance)
        saved = means.min() - if_a.min(axis=0) - (means[:, None] - if_a).min(axis=0)
        # Where no one answer would change the portfolio, learn how the likely winners compare.
        wins = np.bincount(losses.argmin(axis=1), minlength=len(means)) / len(losses)
        contrasts = (losses - losses[:, [means.argmin()]]) * np.sqrt(wins)
        return np.asarray(saved + 0.1 * np.sqrt(variance_explained(contrasts, chance)))


def most_informative(goal: WholeCurve | BestPortfolio, particles: Particles, pool: Trials) -> int:
    """The best candidate question. A few draws make a shortlist, which all of them then rank."""
    rough = goal.gains(particles.people[particles.pick(300)], pool)
    shortlist = np.argpartition(-rough, 250)[:250]
    return int(shortlist[goal.gains(particles.people[particles.pick()], pool[shortlist]).argmax()])
