"""What an interview tries to learn, and how much of it a question would teach."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.design.particles import PARTICLES, Particles
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.prior import TraitPrior
from vnm_bayes.solvers.allocation import Market, maximise_by_cuts, regrets


def chances(weights: Floats, margins: Floats) -> Floats:
    """P(A) for each draw and question, in single precision, which is ample for a ranking."""
    halves = weights.astype(np.float32) @ (margins / 2).astype(np.float32)
    return np.asarray(0.5 + 0.5 * np.tanh(halves, out=halves))


def variance_explained(targets: Floats, chance: Floats) -> Floats:
    """For each question, the expected fall in the targets' summed variance from one answer."""
    covariances = (targets - targets.mean(axis=0)).astype(np.float32).T @ chance / len(chance)
    mean = chance.mean(axis=0)
    return np.asarray((covariances**2).sum(axis=0) / (mean * (1 - mean) + 1e-6))


@dataclass(frozen=True, eq=False)
class WholeCurve:
    """Learn utility everywhere. `heights` holds the generators at evenly spaced outcomes."""

    points: Floats
    heights: Floats

    @classmethod
    def on(cls, prior: TraitPrior) -> Self:
        low, high = prior.basis.knots[[0, -1]]
        points = low + (high - low) * (np.arange(20) + 0.5) / 20
        return cls(points, prior.basis(points))

    def targets(self, weights: Floats) -> Floats:
        return np.asarray(weights @ self.heights / weights.sum(axis=1, keepdims=True))

    def gains(self, weights: Floats, margins: Floats) -> Floats:
        # Close calls alone never show that a person is not guessing, so learn the precision too.
        precision = 0.5 * np.log(np.minimum(weights.sum(axis=1), 6))
        targets = np.column_stack([self.targets(weights), precision])
        return variance_explained(targets, chances(weights, margins))


@dataclass(frozen=True, eq=False)
class BestPortfolio:
    """Learn which of a menu of portfolios is best. `values` holds their expected generators."""

    basis: Curve
    values: Floats

    @classmethod
    def on(cls, prior: TraitPrior, market: Market, rng: np.random.Generator) -> Self:
        """The menu is cash, and the best portfolio for smooth curves and for draws of the prior."""
        basis = prior.basis
        line = (basis.knots - basis.knots[0]) / np.ptp(basis.knots)
        smooth = -np.expm1(-np.outer(np.geomspace(0.2, 20, 14), line))
        drawn = prior.draw(18, rng) @ basis.values
        menu = [market.cash] + [
            maximise_by_cuts(market, Curve(basis.knots, values).normalised(), 1e-5)[0]
            for values in (*smooth, *drawn)
        ]
        outcomes = map(market.outcomes, np.unique(np.round(menu, 3), axis=0))
        return cls(
            basis, np.column_stack([basis.expectation(x, market.probabilities) for x in outcomes])
        )

    def losses(self, weights: Floats) -> Floats:
        """For each draw and portfolio, the certainty equivalent lost against that draw's best."""
        shares = weights / weights.sum(axis=1, keepdims=True)
        return regrets(Curve(self.basis.knots, shares @ self.basis.values), shares @ self.values)

    def regret(self, weights: Floats) -> float:
        """The expected regret of the portfolio that is best for the mean curve."""
        shares = weights / weights.sum(axis=1, keepdims=True)
        return float(self.losses(weights)[:, (shares.mean(axis=0) @ self.values).argmax()].mean())

    def gains(self, weights: Floats, margins: Floats) -> Floats:
        losses, chance = self.losses(weights), chances(weights, margins)
        means = losses.mean(axis=0)
        if_a = losses.astype(np.float32).T @ chance / len(chance)
        saved = means.min() - if_a.min(axis=0) - (means[:, None] - if_a).min(axis=0)
        # Where no one answer would change the portfolio, learn how the likely winners compare.
        wins = np.bincount(losses.argmin(axis=1), minlength=len(means)) / len(losses)
        contrasts = (losses - losses[:, [means.argmin()]]) * np.sqrt(wins)
        return np.asarray(saved + 0.1 * np.sqrt(variance_explained(contrasts, chance)))


def most_informative(
    goal: WholeCurve | BestPortfolio, particles: Particles, margins: Floats
) -> int:
    """The best candidate question. A few draws make a shortlist, which all of them then rank."""
    rough = goal.gains(particles.weights[particles.pick(300)], margins)
    shortlist = np.argpartition(-rough, 250)[:250]
    gains = goal.gains(particles.weights[particles.pick(PARTICLES)], margins[:, shortlist])
    return int(shortlist[gains.argmax()])
