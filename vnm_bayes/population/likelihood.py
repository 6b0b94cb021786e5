"""Every person's log-likelihood and its gradient, from one call of compiled code."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats, Indices, Mask
from vnm_bayes.model.branches import rows_of
from vnm_bayes.model.links import LOGIT
from vnm_bayes.population.hierarchy import Hierarchy
from vnm_bayes.population.log_odds import study_log_odds

STEP = 1e-6


class Likelihood:
    """That of the `members`, by default everyone, as a function of their own coefficients.

    Those are the mean for people like them plus their deviations, flattened into a row each.
    """

    def __init__(
        self, hierarchy: Hierarchy, progress: bool, members: Indices | slice = slice(None)
    ) -> None:
        from vnm_bayes.backends.compiling import compiled

        regressors, self.prior, self.members = hierarchy.regressors, hierarchy.prior, members
        chosen = np.arange(hierarchy.shape[0])[members]
        kept = np.isin(regressors.owners, chosen)
        rows, cells = kept[regressors.cells], (kept.cumsum() - 1)[regressors.cells]
        self.trials = self.prior.model.compile(hierarchy.choices[rows], cells[rows])
        people, width = len(chosen), hierarchy.shape[1]
        varying = regressors.observed.varying[kept]
        owners = chosen.searchsorted(regressors.owners[kept])
        columns = width * owners[:, None] + np.arange(width)
        self._to_cells = rows_of(varying, columns, people * width)
        self._to_people = self._to_cells.T.tocsr()
        self._varying = varying[self.trials.owners]
        self.owners = owners[self.trials.owners]
        self.starts = np.searchsorted(self.owners, np.arange(people))
        self._size = len(owners) * self.prior.size
        self._code = compiled(self._graph, progress)

    def _graph(self, point: Any, xp: Any) -> Any:
        """Compiled code returns only a gradient, so the log odds are made that of some zeros."""
        size, trials = xp.asarray(self._size), self.trials
        normals, zeros = point[:size].reshape((-1, xp.asarray(self.prior.size))), point[size:]
        log_odds = study_log_odds(self.prior.model, self.prior.values(normals, xp), trials, xp)
        return xp.log_likelihood(log_odds, trials.centred, trials.counts) + (zeros * log_odds).sum()

    def __call__(self, people: Floats) -> "Evaluation":
        point = np.zeros(self._size + len(self.trials))
        point[: self._size] = (self._to_cells @ people.reshape(-1, self.prior.size)).ravel()
        # The last entry takes the value. A code of 1 says that nothing was written.
        gradient, density = np.empty(len(point) + 1), self._code.callbacks.density.ctypes
        vector = density.argtypes[1]._type_.from_buffer
        data = self._code.data.ctypes.data
        if density(len(point), vector(point), vector(gradient), vector(gradient[-1:]), data) == 1:
            gradient[:] = np.nan
        scores = self._to_people @ gradient[: self._size].reshape(-1, self.prior.size)
        return Evaluation(self, people, scores.reshape(people.shape), gradient[self._size : -1])

    def information(self, people: Floats) -> Floats:
        """Each person's Fisher information."""
        log_odds, trials = self(people).log_odds, self.trials
        # The first varying column is the intercept, which moves a person's cells alike.
        steps = STEP * np.eye(self.prior.size, people.shape[1])
        jacobian = np.array([self(people + step).log_odds - log_odds for step in steps]).T / STEP
        curvatures = LOGIT.terms(log_odds, trials.centred, trials.counts).curvatures
        jacobian *= np.sqrt(curvatures)[:, None]
        scaled = (self._varying[:, :, None] * jacobian[:, None]).reshape(len(trials), -1)
        return np.array([own.T @ own for own in np.split(np.nan_to_num(scaled), self.starts[1:])])


@dataclass(frozen=True, eq=False)
class Evaluation:
    """At some coefficients: the gradient for each person, and the log odds of each question."""

    likelihood: Likelihood
    people: Floats
    scores: Floats
    log_odds: Floats

    @cached_property
    def log_likelihoods(self) -> Floats:
        """Each person's."""
        trials, sizes = self.likelihood.trials, np.abs(self.log_odds)
        normalisers = sizes / 2 + np.log(1 + np.exp(-np.minimum(sizes, 40)))
        terms = trials.centred * self.log_odds - trials.counts * normalisers
        return np.add.reduceat(terms, self.likelihood.starts)

    def where(self, taken: Mask, other: "Evaluation") -> "Evaluation":
        """This for some people, and the other for the rest."""
        return Evaluation(
            self.likelihood,
            np.where(taken[:, None], self.people, other.people),
            np.where(taken[:, None], self.scores, other.scores),
            np.where(taken[self.likelihood.owners], self.log_odds, other.log_odds),
        )
