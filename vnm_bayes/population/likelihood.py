"""People's log-likelihoods, as functions of their own coefficients."""

from functools import cached_property
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.autodiff.tape import Program
from vnm_bayes.autodiff.traced import record
from vnm_bayes.model.branches import rows_of
from vnm_bayes.model.links import LOGIT, log_probability
from vnm_bayes.model.parameter import Library
from vnm_bayes.population.hierarchy import Hierarchy
from vnm_bayes.population.log_odds import study_log_odds

STEP = 1e-6


class Likelihood:
    """That of some `members`. Each has a row of coefficients, a block for each varying column."""

    def __init__(self, hierarchy: Hierarchy, members: Indices) -> None:
        regressors, self.prior, self.members = hierarchy.regressors, hierarchy.prior, members
        kept = np.isin(regressors.owners, members)
        rows, cells = kept[regressors.cells], (kept.cumsum() - 1)[regressors.cells]
        self.trials = self.prior.model.compile(hierarchy.choices[rows], cells[rows])
        self._varying = regressors.observed.varying[kept]
        self._cell_owners = members.searchsorted(regressors.owners[kept])
        self._owners = self._cell_owners[self.trials.owners]

    def __call__(self, people: Any, xp: Library) -> Any:
        """Each one's log-likelihood."""
        sums = rows_of(np.ones((len(self.trials), 1)), self._owners, len(self.members)).T.tocsr()
        return self.trials.times(sums, self._by_question(people, xp)[:, 0], xp)

    def totals(self, people: Floats) -> Floats:
        """The same for plain numbers, at compiled speed."""
        return np.bincount(self._owners, self._program(people)[0][:, 0], len(people))

    def expansion(self, people: Floats) -> tuple[Floats, Floats]:
        """Each one's gradient and Fisher information."""
        trials, (found, scores) = self.trials, self._program(people)
        # The first varying column is the intercept, which moves a person's cells alike.
        steps = STEP * np.eye(self.prior.size, people.shape[1])
        moved = np.array([self._program(people + step)[0][:, 1] for step in steps])
        curvatures = LOGIT.terms(found[:, 1], trials.centred, trials.counts).curvatures
        jacobian = ((moved - found[:, 1]) * np.sqrt(curvatures) / STEP).T
        scaled = self._varying[trials.owners, :, None] * np.nan_to_num(jacobian[:, None])
        starts = self._owners.searchsorted(np.arange(1, len(people)))
        blocks = np.split(scaled.reshape(len(trials), -1), starts)
        return scores, np.array([own.T @ own for own in blocks])

    def _by_question(self, people: Any, xp: Library) -> Any:
        """Two columns: the log-likelihood, and the log odds."""
        normals = people.reshape(len(people), -1, self.prior.size)[self._cell_owners]
        if self._varying.shape[1] > 1:
            normals = (self._varying[:, :, None] * normals).sum(axis=1, keepdims=True)
        values, trials = self.prior.values(normals[:, 0], xp), self.trials
        log_odds = study_log_odds(self.prior.model, values, trials, xp)
        terms = log_probability(log_odds, trials.successes, trials.counts, xp)
        return np.stack([terms, log_odds], axis=1)

    @cached_property
    def _program(self) -> Program:
        return record(
            self._by_question, (len(self.members), self._varying.shape[1] * self.prior.size)
        )
