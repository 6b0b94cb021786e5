"""The log-likelihood of answers, equation (9), as a function of theta = u / sigma."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import SAME_OUTCOME
from vnm_bayes.model.curve import Curve


class Terms(NamedTuple):
    """The log-likelihood, with its slope and negative curvature in each question's margin."""

    value: float
    residuals: Floats
    curvatures: Floats


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Distinct questions, in an order that depends neither on the rows' nor on the sides'.

    ``differences @ theta`` gives each question's margin, the log odds of its first option, for
    the values `theta` on `grid`. That option was chosen `wins` times out of `totals`.
    """

    grid: Floats
    differences: sparse.csr_array
    wins: Floats
    totals: Floats

    @classmethod
    def of(cls, choices: Choices) -> Self:
        answered = choices.answered
        asked = choices if answered.all() else choices[answered]
        grid, columns, masses = signed_branches(asked)

        # Integer sums are exact, so the key ignores the order of branches and flips with the sides.
        tags = _tags(len(grid))
        keys = np.einsum("kb,kb->k", np.rint(masses * 1e13).astype(np.int64), tags[columns])
        flipped = keys < 0
        _, first, question = np.unique(np.abs(keys), return_index=True, return_inverse=True)
        wins = np.where(flipped, 1 - asked.answers, asked.answers) * asked.counts
        masses = masses[first] * np.where(flipped[first], -1.0, 1.0)[:, None]
        return cls(
            grid,
            difference_matrix(columns[first], masses, len(grid)),
            np.bincount(question, wins),
            np.bincount(question, asked.counts),
        )

    @cached_property
    def transposed(self) -> sparse.csc_array:
        return self.differences.T

    @property
    def coin_flips(self) -> float:
        """The log-likelihood of answering at random."""
        return float(-np.log(2) * self.totals.sum())

    def margins(self, theta: Curve) -> Floats:
        """The log odds of each question, on the last axis, for a curve or a stack of them."""
        return np.asarray(self.differences @ theta(self.grid).T).T

    def __call__(self, theta: Curve) -> Floats:
        return log_likelihood(self.margins(theta), self.wins, self.totals).sum(axis=-1)

    def terms(self, margins: Floats) -> Terms:
        """Evaluate the log-likelihood and its two derivatives from one exponential."""
        size = np.abs(margins)
        odds = np.exp(-size)
        upsets = np.where(margins > 0, self.totals - self.wins, self.wins)
        chance = odds / (1 + odds)
        expected = self.totals * chance
        return Terms(
            -float(upsets @ size + self.totals @ np.log1p(odds)),
            np.where(margins > 0, expected - upsets, upsets - expected),
            expected * (1 - chance),
        )

    def gram(self, curves: Floats, weights: Floats) -> Floats:
        """Return ``X' diag(weights) X``, where X holds each curve's margins in a column."""
        if len(curves) <= 32:
            margins = self.differences @ curves.T
            return np.asarray((margins.T * weights) @ margins)
        # Many curves: go through the sparse matrix over outcomes, never answers by curves.
        return np.asarray(curves @ ((self.transposed * weights) @ self.differences @ curves.T))

    def information(self, weights: Floats) -> Floats:
        """Return ``P' diag(weights) P`` for the paper's P, which leaves out the first outcome."""
        return np.asarray(((self.transposed * weights) @ self.differences)[1:, 1:].toarray())

    def refined(self, grid: Floats) -> Self:
        """The same likelihood on a grid that has more points."""
        old = self.differences
        columns = np.searchsorted(grid, self.grid)[old.indices]
        differences = sparse.csr_array((old.data, columns, old.indptr), (old.shape[0], len(grid)))
        return replace(self, grid=grid, differences=differences)

    def flipped(self) -> Self:
        """The likelihood of the opposite answers."""
        return replace(self, wins=self.totals - self.wins)


def log_likelihood(margins: Floats, wins: Floats, totals: Floats) -> Floats:
    """Each question's log-likelihood, ``wins log p + losses log(1 - p)``."""
    return wins * margins - totals * (np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins))))


def row_margins(choices: Choices, theta: Curve) -> Floats:
    """The log odds of A in each row, on the last axis, for a curve or a stack of them."""
    grid, columns, masses = signed_branches(choices)
    return np.asarray(difference_matrix(columns, masses, len(grid)) @ theta(grid).T).T


def signed_branches(choices: Choices) -> tuple[Floats, Indices, Floats]:
    """The grid of section 3.1, each branch's place on it, and its mass: positive in A."""
    rows, _, branches = choices.outcomes.shape
    codes, distinct = pd.factorize(np.append(choices.outcomes, choices.domain))
    order = np.argsort(distinct)
    apart = np.diff(distinct[order], prepend=-np.inf) > SAME_OUTCOME * choices.domain.width
    place = np.empty_like(order)
    place[order] = np.cumsum(apart) - 1
    grid = distinct[order][apart]
    grid[[0, -1]] = choices.domain
    masses = choices.probabilities.reshape(rows, 2 * branches) * np.repeat([1.0, -1.0], branches)
    return grid, place[codes[:-2]].reshape(masses.shape), masses


def difference_matrix(columns: Indices, masses: Floats, size: int) -> sparse.csr_array:
    """The paper's vectors p as rows: the probability of each outcome in A, less that in B."""
    rows, width = columns.shape
    matrix = sparse.csr_array(
        (masses.ravel(), columns.ravel(), np.arange(0, rows * width + 1, width)), (rows, size)
    )
    matrix.sum_duplicates()
    matrix.data[np.abs(matrix.data) < 1e-15] = 0
    matrix.eliminate_zeros()
    return matrix


def _tags(size: int) -> np.ndarray:
    """A fixed random 64-bit integer for each grid point."""
    return np.random.PCG64(0).random_raw(size).view(np.int64)
