"""The model of a population.

A person is a vector of *normals*: their traits' coordinates, in units in which the prior for one
person alone is standard normal. Then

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

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.model.answers import Answers
from vnm_bayes.model.parameter import Library
from vnm_bayes.model.prior import TraitPrior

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

    answers: Answers
    prior: TraitPrior
    groups: Indices

    @property
    def size(self) -> int:
        return self.prior.chooser.size

    @property
    def degrees(self) -> int:
        """Answers measure a concave or convex curve's many bends too poorly for a looser prior."""
        return self.size + (8 if self.prior.chooser.assumptions.shape == "increasing" else 20)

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

    def log_likelihoods(self, people: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.nan_to_num(
                self.answers.log_likelihoods(self.prior.traits(people)), nan=-np.inf
            )

    def quadratic(self, people: Floats) -> tuple[Floats, Floats]:
        """H and h for each person: nearby, the log-likelihood is about ``h v - v H v / 2``."""
        answers = self.answers
        margins = answers.margins(self.prior.traits(people))
        steps = people + 1e-6 * np.eye(self.size)[:, None]
        slopes = (
            np.stack([answers.margins(self.prior.traits(step)) - margins for step in steps], 1)
            / 1e-6
        )
        terms = answers.chooser.noise.terms(
            margins.ravel(), answers.leads.ravel(), answers.totals.ravel()
        )
        residuals, curvatures = (values.reshape(len(margins), 1, -1) for values in terms[1:])
        information = answers.by_person((slopes * curvatures) @ slopes.mT)
        gradient = answers.by_person((slopes * residuals).sum(axis=-1))
        return information, gradient + np.matvec(information, people)
