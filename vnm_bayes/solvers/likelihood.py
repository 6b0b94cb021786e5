"""The log-likelihood of a model that is linear in theta = u / sigma, for Newton's method.

It is a sparse binary regression, and is tested against `Model.formula`.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import starmap
from operator import add
from typing import Self

import numpy as np
from scipy import sparse

from vnm_bayes.arrays import BLOCK, Floats
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.links import Link, Terms, log_probability
from vnm_bayes.model.model import Model
from vnm_bayes.model.parameter import Values
from vnm_bayes.model.trials import Trials

SAMPLE = 12_000
MOST_DENSE = 15_000


@dataclass(frozen=True, eq=False)
class Likelihood:
    """``design @ theta`` is each question's linear predictor, for the values `theta` on `grid`.

    A was chosen `successes` times out of `counts`.
    """

    grid: Floats
    design: sparse.csr_array
    successes: Floats
    counts: Floats
    link: Link

    @classmethod
    def of(cls, trials: Trials, model: Model, values: Values) -> Self:
        """Under the plain rule. `values` holds those of any weighting, which make the design."""
        grid, design = trials.grid, trials.design
        if model.weighting is not None:
            branches = trials.branches(model.weighting.by_sign)
            w = model.weighting(branches.tails, branches.as_loss, values)
            grid, design = branches.grid, branches.design(w)
        return cls(grid, design, trials.successes, trials.counts, model.rule.link)

    @cached_property
    def centred(self) -> Floats:
        """Each question's successes beyond a half."""
        return self.successes - self.counts / 2

    @cached_property
    def matrix(self) -> sparse.csr_array | Floats:
        """`design`, dense while so small that a sparse product's overhead would dominate."""
        small = self.design.shape[0] * len(self.grid) <= MOST_DENSE
        return self.design.toarray() if small else self.design

    @cached_property
    def transposed(self) -> sparse.csc_array | Floats:
        return self.matrix.T

    @property
    def null(self) -> float:
        """The log-likelihood of answering at random."""
        return float(-np.log(2) * self.counts.sum())

    def predictors(self, theta: Curve) -> Floats:
        """With shape (..., questions), for a curve or a stack of them."""
        return np.asarray(self.design @ theta(self.grid).T).T

    def __call__(self, theta: Curve) -> Floats:
        log_odds = self.link.log_odds(self.predictors(theta), np)
        return np.asarray(log_probability(log_odds, self.successes, self.counts).sum(axis=-1))

    def terms(self, predictors: Floats) -> Terms:
        return self.link.terms(predictors, self.centred, self.counts)

    def at(self, theta: Floats) -> Terms:
        """The terms at theta's values on the grid."""
        return self.terms(self.matrix @ theta)

    @cached_property
    def _blocks(self) -> list[tuple[slice, sparse.csr_array | Floats]]:
        if len(self.counts) <= BLOCK:
            return [(slice(None), self.matrix)]
        parts = (slice(start, start + BLOCK) for start in range(0, len(self.counts), BLOCK))
        return [(rows, self.design[rows]) for rows in parts]

    def gram(self, curves: Floats, weights: Floats) -> Floats:
        """Return ``X' diag(weights) X``, where X holds each curve's predictors in a column."""
        if len(curves) > 64:
            # Go through the sparse matrix over outcomes, never answers by curves.
            return np.asarray(curves @ (self._by_outcome(weights) @ curves.T))
        columns = np.ascontiguousarray(curves.T)

        def part(rows: slice, block: sparse.csr_array | Floats) -> Floats:
            predictors = block @ columns
            predictors *= np.sqrt(weights[rows])[:, None]
            return np.asarray(predictors.T @ predictors)

        return reduce(add, starmap(part, self._blocks))

    def information(self, weights: Floats) -> Floats:
        """Return ``P' diag(weights) P`` for the paper's P, which leaves out the first outcome."""
        return np.asarray(sparse.csr_array(self._by_outcome(weights))[1:, 1:].toarray())

    def _by_outcome(self, weights: Floats) -> sparse.csc_array | Floats:
        return reduce(add, ((block.T * weights[rows]) @ block for rows, block in self._blocks))

    @cached_property
    def _stride(self) -> int:
        stride = len(self.counts) // max(SAMPLE, 20 * len(self.grid))
        return stride if stride > 2 else 1

    @property
    def sample(self) -> Self:
        """An estimate from some of the questions; or, unless there are very many, itself."""
        return self if self._stride == 1 else self._thinned

    @cached_property
    def _thinned(self) -> Self:
        stride = self._stride
        successes, counts = (counts[::stride] * stride for counts in (self.successes, self.counts))
        return replace(self, design=self.design[::stride], successes=successes, counts=counts)

    def sampled_gram(self, curves: Floats, weights: Floats) -> Floats:
        """An estimate of `gram`, from the `sample`."""
        return self.sample.gram(curves, weights[:: self._stride] * self._stride)

    def refined(self, grid: Floats) -> Self:
        """The same likelihood on a grid that has more points."""
        old = self.design
        columns = np.searchsorted(grid, self.grid)[old.indices]
        design = sparse.csr_array((old.data, columns, old.indptr), (old.shape[0], len(grid)))
        return replace(self, grid=grid, design=design)

    def flipped(self) -> Self:
        """The likelihood of the opposite answers."""
        return replace(self, successes=self.counts - self.successes)
