"""A population's log posterior density, as a sum over people, in the `Transport`'s coordinates.

A point has a row for each person: the population's position, and then their residuals. So the
gradient too is by person, and each person's move can be accepted or rejected alone.
"""

from functools import partial
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.autodiff.tape import Program
from vnm_bayes.autodiff.traced import record
from vnm_bayes.model.parameter import Library
from vnm_bayes.population.hierarchy import Hierarchy
from vnm_bayes.population.hyperparameters import Hyperparameters, prior_masses
from vnm_bayes.population.likelihood import Likelihood
from vnm_bayes.population.transport import Quadratic, Transport

# People are worked on in batches of about so many numbers, which stay in the processor's cache.
# With fewer people than the first limit, the instructions themselves would take the time.
CACHED, BATCH = 500_000, (16, 64)
# A transport costs the cube of its size, so a person with many conditions has several.
LARGEST_TRANSPORT = 52


class StudyDensity:
    """The terms of some `members`, in rising order; by default, of everyone.

    Its programs write a row for each: their term, and then their own coefficients.
    """

    def __init__(self, hierarchy: Hierarchy, members: Indices | None = None) -> None:
        self.hierarchy, (count, width, size) = hierarchy, hierarchy.shape
        self.members = np.arange(count) if members is None else members
        self.likelihood = Likelihood(hierarchy, self.members)
        split = len(prior_masses(hierarchy))
        length = size * max(LARGEST_TRANSPORT // size, 1)
        self._blocks = [slice(start, start + length) for start in range(0, width * size, length)]
        self._log_prior = record(
            lambda position, _: Hyperparameters(hierarchy, position).log_prior(), (split, 1)
        )
        batch = int(np.clip(CACHED / self._record(self.members[-1:]).memory, *BATCH))
        self.starts = np.arange(0, len(self.members), batch)
        self.batches = np.split(self.members, self.starts[1:])
        self._programs = list(map(self._record, self.batches))

    @property
    def work(self) -> int:
        """How many numbers one gradient takes."""
        return sum(program.memory for program in self._programs)

    def expansion(self, people: Floats) -> tuple[Floats, Floats]:
        """Each person's gradient, and the blocks of their information that transports use."""
        scores, information = self.likelihood.expansion(people)
        for block in self._blocks:
            information[:, block, block.stop :] = information[:, block.stop :, block] = 0
        return scores, information

    def curvature(self, position: Floats, gradient: Floats) -> Floats:
        """What people add along the position, as the outer products of their gradients show it."""
        own = gradient[:, : len(position)].copy()
        own[0] -= self._log_prior(position)[1]
        return own.T @ own

    def programs(self, quadratic: Quadratic) -> list[Program]:
        """One for each batch."""
        return [
            program.given(*quadratic.of(batch))
            for program, batch in zip(self._programs, self.batches, strict=True)
        ]

    def point(self, position: Floats, people: Floats, quadratic: Quadratic) -> Floats:
        population = Hyperparameters(self.hierarchy, position[:, None])
        means = population.means(self.members)
        transports = self._transports(population, means, quadratic.of(self.members))
        residuals = [one.residuals(people.T[block]).T for block, one in transports]
        return np.ascontiguousarray(np.hstack([np.tile(position, (len(people), 1)), *residuals]))

    def _record(self, batch: Indices) -> Program:
        _, width, size = self.hierarchy.shape
        return record(
            partial(self._terms, Likelihood(self.hierarchy, batch)),
            (len(batch), len(prior_masses(self.hierarchy)) + width * size),
            np.zeros((width * size, width * size, len(batch))),
            np.zeros((width * size, len(batch))),
        )

    def _transports(
        self, population: Hyperparameters, means: Any, quadratic: Quadratic
    ) -> list[tuple[slice, Transport]]:
        (information, linear), precision = quadratic, population.precision
        return [
            (
                at,
                Transport(precision[at, at], means[at], Quadratic(information[at, at], linear[at])),
            )
            for at in self._blocks
        ]

    def _terms(
        self, likelihood: Likelihood, point: Any, information: Any, linear: Any, xp: Library
    ) -> Any:
        columns, split = point.T.copy(), point.shape[1] - len(linear)
        members, population = likelihood.members, Hyperparameters(self.hierarchy, columns[:split])
        means, residuals = population.means(members), columns[split:]
        transports = self._transports(population, means, Quadratic(information, linear))
        people = np.concatenate([one.people(residuals[block]) for block, one in transports])
        terms = likelihood(people.T, xp) + population.log_density(people - means)
        terms = terms + sum(one.log_jacobian for _, one in transports)
        if members[0] == 0:  # the first person's term carries the population's prior
            first = Hyperparameters(self.hierarchy, columns[:split, :1])
            terms = terms + first.log_prior() * (members == 0)
        return np.concatenate([terms[None], people]).T
