"""Coordinates in which the population can move, and take its people along.

Were each person's log-likelihood quadratic, they would be normal given the population. Their
`residuals` from that normal distribution are held still while the population moves. So a person
follows it where their answers say little, and stays put where they say much (Papaspiliopoulos,
Roberts and Sköld, 2007). A poor quadratic only slows the sampler: the density is exact.

Every array here has people on its last axis, and may be traced.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vnm_bayes.arrays import Indices, dot


class Quadratic(NamedTuple):
    """Each person's log-likelihood is about ``linear @ v - v @ information @ v / 2``."""

    information: Any
    linear: Any

    def of(self, members: Indices) -> "Quadratic":
        return Quadratic(self.information[..., members], self.linear[..., members])


@dataclass(frozen=True, eq=False)
class Transport:
    """Before any answer, people's own coefficients have these `means` and this `precision`."""

    precision: Any
    means: Any
    quadratic: Quadratic

    def people(self, residuals: Any) -> Any:
        """Their own coefficients, by back substitution."""
        solved: list[Any] = []
        for column, residual in zip(self._cholesky[::-1], residuals[::-1], strict=True):
            known = dot(column[1:-1], np.stack(solved)) if solved else 0
            solved.insert(0, (column[-1] + residual - known) / column[0])
        return np.stack(solved)

    def residuals(self, people: Any) -> Any:
        """The inverse of `people`."""
        return np.stack(
            [
                dot(column[:-1], people[row:]) - column[-1]
                for row, column in enumerate(self._cholesky)
            ]
        )

    @property
    def log_jacobian(self) -> Any:
        """That of `people`."""
        return -np.log(np.stack([column[0] for column in self._cholesky])).sum(axis=0)

    @cached_property
    def _cholesky(self) -> list[Any]:
        """The factor of each person's precision matrix, as columns from the diagonal down.

        Each ends with an entry of the linear term, which the same steps solve for.
        """
        (information, linear), precision = self.quadratic, self.precision
        linear = linear + dot(precision, self.means[:, None])
        columns: list[Any] = []
        for row in range(len(linear)):
            column = np.concatenate([precision[row, row:] + information[row, row:], linear[[row]]])
            if columns:
                before = np.stack([one[-len(column) :] for one in columns])
                column = column - dot(before, before[:, :1])
            columns.append(column * column[0] ** -0.5)
        return columns
