"""Choices compiled into sparse matrices: the one form in which models score answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from vnm_bayes.arrays import Floats, Indices, gaps
from vnm_bayes.data.choices import Choices, answered_rows
from vnm_bayes.model.branches import Branches, rows_of
from vnm_bayes.model.curve import nearest
from vnm_bayes.model.parameter import Library
from vnm_bayes.model.repeats import merged

# A stack of people is scored on so many pairs of person and question at a time.
PAIRS = 1_000_000
# Fewer questions than this are not worth sorting.
SORTED = 2000


@dataclass(frozen=True, eq=False)
class Trials:
    """Questions on the grid of section 3.1. A was chosen `successes` times out of `counts`.

    `design` is the paper's P, with shape (questions, grid): ``design @ u`` is ``E u(A) - E u(B)``.
    Its first column is empty, as u is 0 there. `rows` gives each question's row in `choices`.

    With `owners`, the questions are those of several people. Every matrix then has a block of
    columns for each person, and the values of parameters have a last axis over people.
    """

    choices: Choices
    rows: Indices
    grid: Floats
    design: sparse.csr_array
    successes: Floats
    counts: Floats
    owners: Indices | None = None

    @classmethod
    def asked(cls, choices: Choices) -> Self:
        """Row for row, whether answered or not."""
        grid, design = _design(choices)
        successes = choices.answers * choices.counts
        return cls(choices, np.arange(len(choices)), grid, design, successes, choices.counts)

    @classmethod
    def answered(
        cls, choices: Choices, symmetric: bool = True, owners: Indices | None = None
    ) -> Self:
        """The distinct questions that were answered. `owners` numbers each row's person from 0."""
        trials = cls.asked(answered_rows(choices))
        if owners is not None:
            trials = replace(trials, owners=owners[choices.answered])
            trials = replace(trials, design=trials._by_owner(trials.design, trials.owners))
        kept, successes, counts = merged(trials.design, trials.successes, trials.counts, symmetric)
        if len(kept) == len(trials) < SORTED and owners is None:
            return trials
        # Sparse products are a third faster when rows of one length come together.
        lengths = np.diff(trials.design.indptr).astype(np.uint8)[kept]
        order = (lengths if trials.owners is None else trials.owners[kept]).argsort(kind="stable")
        return replace(trials[kept[order]], successes=successes[order], counts=counts[order])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, questions: Indices | slice) -> Self:
        return replace(
            self,
            rows=self.rows[questions],
            design=self.design[questions],
            successes=self.successes[questions],
            counts=self.counts[questions],
            owners=None if self.owners is None else self.owners[questions],
        )

    def blocks(self, people: int) -> list[slice]:
        """Runs of questions on which so many people can be scored in little memory."""
        step = max(PAIRS // people, 1)
        return [slice(start, start + step) for start in range(0, len(self), step)]

    @cached_property
    def people(self) -> int:
        return 1 if self.owners is None else int(self.owners.max(initial=0)) + 1

    @cached_property
    def centred(self) -> Floats:
        """Each question's successes beyond half of its count."""
        return self.successes - self.counts / 2

    def branches(self, by_sign: bool) -> Branches:
        """With gains and losses ranked apart, or together."""
        if by_sign not in self._branches:
            found = Branches.of(*self._lotteries, self.grid, by_sign)
            owners = None if self.owners is None else self.owners[found.questions]
            self._branches[by_sign] = found._replace(
                weights=self._by_owner(found.weights, owners),
                outcomes=self._by_owner(found.outcomes, owners),
            )
        return self._branches[by_sign]

    @cached_property
    def _branches(self) -> dict[bool, Branches]:
        return {}

    @cached_property
    def extremes(self) -> sparse.csr_array:
        """``extremes @ u`` is u of each question's best outcome less u of its worst."""
        outcomes = self._lotteries[0]
        ends = np.column_stack([outcomes.max(axis=(1, 2)), outcomes.min(axis=(1, 2))])
        signs = np.resize([1.0, -1.0], ends.shape)
        return self._by_owner(rows_of(signs, nearest(self.grid, ends), len(self.grid)), self.owners)

    def times(self, matrix: sparse.csr_array, vectors: Any, xp: Library = np) -> Any:
        """``matrix @ vector`` for each vector on the last axis; for people, on the last two."""
        if xp is not np:
            return xp.sparse_product(matrix, vectors.ravel())
        by_person = self.owners is not None and vectors.shape[-1] != matrix.shape[1]
        stack = vectors.shape[: -2 if by_person else -1]
        columns = vectors.reshape(-1, matrix.shape[1]).T
        return (matrix @ columns).T.reshape(*stack, matrix.shape[0])

    def by_question(self, value: Any, xp: Library = np) -> Any:
        """A parameter's value, in a shape that broadcasts against (..., questions)."""
        value = xp.asarray(value)
        return value[..., None] if self.owners is None else value[..., self.owners]

    @cached_property
    def _lotteries(self) -> tuple[Floats, Floats]:
        return self.choices.outcomes[self.rows], self.choices.probabilities[self.rows]

    def _by_owner(self, matrix: sparse.csr_array, owners: Indices | None) -> sparse.csr_array:
        """Move each row's entries to its owner's block of columns."""
        if owners is None:
            return matrix
        rows, width = matrix.shape
        columns = matrix.indices + width * np.repeat(owners, np.diff(matrix.indptr))
        return sparse.csr_array((matrix.data, columns, matrix.indptr), (rows, width * self.people))


def _design(choices: Choices) -> tuple[Floats, sparse.csr_array]:
    """The distinct outcomes with the domain's ends, and each one's probability in A less in B."""
    rows, _, branches = choices.outcomes.shape
    codes, distinct = pd.factorize(choices.outcomes.ravel(), size_hint=1024)
    distinct = np.concatenate([distinct, choices.domain])
    order = np.argsort(distinct)
    apart = gaps(distinct[order]) > choices.domain.slack
    place = np.empty(len(order), np.int32)
    place[order] = np.cumsum(apart) - 1
    grid = distinct[order][apart]
    grid[[0, -1]] = choices.domain
    columns = place.take(codes).reshape(rows, 2 * branches)
    masses = choices.probabilities.reshape(rows, 2 * branches) * (columns > 0)
    masses[:, branches:] *= -1
    design = rows_of(masses, columns, len(grid))
    design.eliminate_zeros()
    return grid, design
