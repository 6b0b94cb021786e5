"""The model of a population.

A person is a vector of *normals*: their unconstrained parameters, in units in which the prior for
one person alone is standard normal. Then

    person ~ Normal(mean of their group, covariance)
    each group's mean ~ Normal(0, I)
    covariance ~ InverseWishart(degrees, scale * I)
    scale ~ Gamma(SCALE_SHAPE, rate SCALE_RATE)

so that people are expected to differ by a third of the prior's deviation, or hardly at all.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats, Indices, matvec
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.links import LOGIT
from vnm_bayes.model.parameter import Library
from vnm_bayes.model.trials import Trials

SCALE_SHAPE = 0.5
SCALE_RATE = 0.5


class State(NamedTuple):
    """The unknowns, by group or person and then by coordinate. Draws add two leading axes."""

    means: Floats
    covariance: Floats
    people: Floats


def stacked(states: list[State]) -> State:
    return State(*map(np.array, zip(*states, strict=True)))


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Everyone's answers, the prior for one person, and the number of each person's group."""

    trials: Trials
    prior: JointPrior
    groups: Indices

    @property
    def size(self) -> int:
        return self.prior.size

    @property
    def degrees(self) -> int:
        """Answers measure a concave or convex curve's many bends too poorly for a looser prior."""
        return self.size + (8 if self.prior.assumptions.shape == "increasing" else 20)

    @cached_property
    def members(self) -> Floats:
        """1 where a group, in rows, holds a person."""
        return 1.0 * (self.groups == np.arange(self.groups.max() + 1)[:, None])

    def scale_given(self, trace: Any, degrees: Any) -> tuple[Any, Any]:
        """The scale's Gamma shape and rate, given the trace of the inverse covariance."""
        return SCALE_SHAPE + degrees * self.size / 2, SCALE_RATE + trace / 2

    def log_scale_prior(self, trace: Any, degrees: Any, xp: Library = np) -> Any:
        """The prior's term in that trace, with the scale integrated out."""
        shape, rate = self.scale_given(trace, degrees)
        return -shape * xp.log(rate)

    def log_odds(self, people: Any, xp: Library = np) -> Any:
        """From normals of shape (..., people, size)."""
        return self.prior.model.log_odds(self.prior.values(people, xp), self.trials, xp)

    def log_likelihoods(self, people: Floats) -> Floats:
        """Each person's."""
        with np.errstate(all="ignore"):
            terms = self.prior.model.log_likelihood(self.prior.values(people), self.trials)
        return np.nan_to_num(np.add.reduceat(terms, self._starts), nan=-np.inf)

    def quadratic(self, people: Floats) -> tuple[Floats, Floats]:
        """H and h for each person: nearby, the log-likelihood is about ``h v - v H v / 2``."""
        log_odds = self.log_odds(people)
        jacobian = (
            np.array(
                [self.log_odds(people + step) - log_odds for step in 1e-6 * np.eye(self.size)]
            ).T
            / 1e-6
        )
        _, residuals, curvatures = LOGIT.terms(log_odds, self.trials.centred, self.trials.counts)
        scaled = np.split(jacobian * np.sqrt(curvatures)[:, None], self._starts[1:])
        information = np.array([own.T @ own for own in scaled])
        gradient = np.add.reduceat(jacobian * residuals[:, None], self._starts)
        return information, gradient + matvec(information, people)

    @cached_property
    def _starts(self) -> Indices:
        """Each person's first question."""
        assert self.trials.owners is not None
        return np.searchsorted(self.trials.owners, np.arange(len(self.groups)))
