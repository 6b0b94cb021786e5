"""The log-likelihood of answers, equation (9), as a function of theta = u / sigma."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import starmap
from operator import add
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from vnm_bayes.arrays import BLOCK, Floats, gaps
from vnm_bayes.data.choices import Choices, answered_rows
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.noise import LOGIT, Noise, Terms
from vnm_bayes.model.repeats import merged, tags

SAMPLE = 12_000
MOST_DENSE = 15_000


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The distinct questions that were answered.

    ``differences @ theta`` gives each question's margin in favour of its first option, for the
    values `theta` on `grid`. That option was chosen `wins` times out of `totals`.
    """

    grid: Floats
    differences: sparse.csr_array
    wins: Floats
    totals: Floats
    noise: Noise = LOGIT

    @classmethod
    def of(cls, choices: Choices, noise: Noise = LOGIT) -> Self:
        choices = answered_rows(choices)
        grid, matrix = differences(choices)
        sums = [matrix @ one for one in tags(len(grid))]
        first, wins, totals = merged(sums, choices.answers * choices.counts, choices.counts)
        # With rows of one length together, the processor foresees sparse loops: a third faster.
        rows = np.diff(matrix.indptr).astype(np.uint8)[first].argsort(kind="stable")
        return cls(grid, matrix[first[rows]], wins[rows], totals[rows], noise)

    @cached_property
    def leads(self) -> Floats:
        """Each question's wins beyond a half."""
        return self.wins - self.totals / 2

    @cached_property
    def matrix(self) -> sparse.csr_array | Floats:
        """`differences`, dense while so small that a sparse product's overhead would dominate."""
        small = self.differences.shape[0] * len(self.grid) <= MOST_DENSE
        return self.differences.toarray() if small else self.differences

    @cached_property
    def transposed(self) -> sparse.csc_array | Floats:
        return self.matrix.T

    @property
    def coin_flips(self) -> float:
        """The log-likelihood of answering at random."""
        return float(-np.log(2) * self.totals.sum())

    def margins(self, theta: Curve) -> Floats:
        """The margin of each question, on the last axis, for a curve or a stack of them."""
        return np.asarray(self.differences @ theta(self.grid).T).T

    def __call__(self, theta: Curve) -> Floats:
        return self.noise.log_likelihood(self.margins(theta), self.wins, self.totals).sum(axis=-1)

    def terms(self, margins: Floats) -> Terms:
        return self.noise.terms(margins, self.leads, self.totals)

    @cached_property
    def _blocks(self) -> list[tuple[slice, sparse.csr_array | Floats]]:
        if len(self.totals) <= BLOCK:
            return [(slice(None), self.matrix)]
        parts = (slice(start, start + BLOCK) for start in range(0, len(self.totals), BLOCK))
        return [(rows, self.differences[rows]) for rows in parts]

    def gram(self, curves: Floats, weights: Floats) -> Floats:
        """Return ``X' diag(weights) X``, where X holds each curve's margins in a column."""
        if len(curves) > 64:
            # Go through the sparse matrix over outcomes, never answers by curves.
            return np.asarray(curves @ (self._by_outcome(weights) @ curves.T))
        columns = np.ascontiguousarray(curves.T)

        def part(rows: slice, block: sparse.csr_array | Floats) -> Floats:
            margins = block @ columns
            margins *= np.sqrt(weights[rows])[:, None]
            return np.asarray(margins.T @ margins)

        return reduce(add, starmap(part, self._blocks))

    def information(self, weights: Floats) -> Floats:
        """Return ``P' diag(weights) P`` for the paper's P, which leaves out the first outcome."""
        return np.asarray(sparse.csr_array(self._by_outcome(weights))[1:, 1:].toarray())

    def _by_outcome(self, weights: Floats) -> sparse.csc_array | Floats:
        return reduce(add, ((block.T * weights[rows]) @ block for rows, block in self._blocks))

    @cached_property
    def _stride(self) -> int:
        stride = len(self.totals) // max(SAMPLE, 20 * len(self.grid))
        return stride if stride > 2 else 1

    @property
    def sample(self) -> Self:
        """An estimate from some of the questions; or, unless there are very many, itself."""
        return self if self._stride == 1 else self._thinned

    @cached_property
    def _thinned(self) -> Self:
        stride = self._stride
        wins, totals = (counts[::stride] * stride for counts in (self.wins, self.totals))
        return replace(self, differences=self.differences[::stride], wins=wins, totals=totals)

    def sampled_gram(self, curves: Floats, weights: Floats) -> Floats:
        """An estimate of `gram`, from the `sample`."""
        return self.sample.gram(curves, weights[:: self._stride] * self._stride)

    def refined(self, grid: Floats) -> Self:
        """The same likelihood on a grid that has more points."""
        old = self.differences
        columns = np.searchsorted(grid, self.grid)[old.indices]
        differences = sparse.csr_array((old.data, columns, old.indptr), (old.shape[0], len(grid)))
        return replace(self, grid=grid, differences=differences)

    def flipped(self) -> Self:
        """The likelihood of the opposite answers."""
        return replace(self, wins=self.totals - self.wins)


def row_margins(choices: Choices, theta: Curve) -> Floats:
    """The margin of A in each row, on the last axis, for a curve or a stack of them."""
    grid, matrix = differences(choices)
    return np.asarray(matrix @ theta(grid).T).T


def differences(choices: Choices) -> tuple[Floats, sparse.csr_array]:
    """The grid of section 3.1, and the paper's P.

    A row holds each outcome's probability in A less that in B, but none for the lowest outcome,
    where every curve is 0.
    """
    rows, _, branches = choices.outcomes.shape
    codes, distinct = pd.factorize(choices.outcomes.ravel(), size_hint=1024)
    distinct = np.concatenate([distinct, choices.domain])
    order = np.argsort(distinct)
    apart = gaps(distinct[order]) > choices.domain.slack
    place = np.empty(len(order), np.int32)
    place[order] = np.cumsum(apart) - 1
    grid = distinct[order][apart]
    grid[[0, -1]] = choices.domain
    columns = place.take(codes)
    masses = choices.probabilities.flatten()
    masses.reshape(rows, 2 * branches)[:, branches:] *= -1
    masses *= columns > 0
    starts = np.arange(0, len(masses) + 1, 2 * branches, dtype=np.int32)
    matrix = sparse.csr_array((masses, columns, starts), (rows, len(grid)))
    matrix.eliminate_zeros()
    return grid, matrix
