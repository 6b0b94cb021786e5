"""The branches of every lottery as sparse matrices, for rank-dependent weights."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.model.curve import nearest
from vnm_bayes.model.ranking import tails
from vnm_bayes.model.shapes import with_points


class Branches(NamedTuple):
    """``V(A) - V(B) = sums @ ((weights @ w) * (outcomes @ u))``, for w at `tails` and u on `grid`.

    `as_loss` is 1 for the tails of outcomes that are ranked as losses. `questions` gives each
    branch's row of `sums`.
    """

    grid: Floats
    tails: Floats
    as_loss: Floats
    questions: Indices
    weights: sparse.csr_array
    outcomes: sparse.csr_array
    sums: sparse.csr_array

    @classmethod
    def of(cls, outcomes: Floats, probabilities: Floats, grid: Floats, by_sign: bool) -> Self:
        """From arrays of shape (questions, 2, branches)."""
        possible, count = probabilities > 0, len(outcomes)
        questions, sides, _ = possible.nonzero()
        *both, as_loss = (one[possible] for one in tails(outcomes, probabilities, by_sign))
        # While repeats are found, a loss's tails are marked by their sign.
        marked = np.column_stack(both) * np.where(as_loss, -1, 1)[:, None]
        distinct, places = np.unique(marked.ravel(), return_inverse=True)
        weights = rows_of(np.outer(1 - 2.0 * sides, [1, -1]), places, len(distinct))
        amounts = outcomes[possible]

        if by_sign and grid[0] < 0 <= grid[-1]:
            # Utility is measured from zero: a further branch, with the weight that is left.
            weights = sparse.vstack([weights, -_sums(questions, count) @ weights], format="csr")
            grid, amounts = with_points(grid, np.zeros(1)), np.append(amounts, np.zeros(count))
            questions = np.append(questions, np.arange(count))
            order = questions.argsort(kind="stable")
            weights, amounts, questions = weights[order], amounts[order], questions[order]
        picks = rows_of(np.ones((len(amounts), 1)), nearest(grid, amounts), len(grid))
        losses = (distinct < 0).astype(float)
        return cls(
            grid, np.abs(distinct), losses, questions, weights, picks, _sums(questions, count)
        )

    def design(self, w: Floats) -> sparse.csr_array:
        """The paper's P, with decision weights for probabilities."""
        entries = (self.weights @ w, self.outcomes.indices, self.sums.indptr)
        return sparse.csr_array(entries, (self.sums.shape[0], self.outcomes.shape[1]))


def _sums(questions: Indices, count: int) -> sparse.csr_array:
    branches = np.arange(len(questions))
    return sparse.csr_array((np.ones(len(branches)), (questions, branches)), (count, len(branches)))


def rows_of(entries: Floats, columns: np.ndarray, width: int) -> sparse.csr_array:
    """A sparse matrix with the same number of entries in each row."""
    rows, length = entries.shape
    starts = np.arange(0, entries.size + 1, length, dtype=np.int32)
    return sparse.csr_array((entries.ravel(), columns.ravel(), starts), (rows, width))
