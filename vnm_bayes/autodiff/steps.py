"""The steps of a tape. Each has its transposes, for the gradient, and its instructions.

A step names numbers by their addresses in the memory. The derivative of the outputs' sum with
respect to a number, its *adjoint*, lies a fixed `offset` further on.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats, Indices, Mask
from vnm_bayes.autodiff.operations import WIDTH, Operation

# Puts an array of indices or of numbers in the program, and returns its place there.
type Store = Callable[[np.ndarray], int]


class Product(NamedTuple):
    """``out += a * b``. All have one shape, and their rows `are_runs`."""

    out: Indices
    a: Indices
    b: Indices

    @property
    def inputs(self) -> list[Indices]:
        return [self.a, self.b]

    def transposes(self, offset: int) -> list["Step"]:
        adjoint = self.out + offset
        return [
            Product(own[kept] + offset, adjoint[kept], other[kept])
            for own, other in (self.inputs, self.inputs[::-1])
            if (kept := own[:, 0] >= 0).any()
        ]

    def instructions(self, start: int, store: Store) -> Indices:
        out, a, b = (advances(one) for one in self)
        operations = 4 * out + 2 * (a | b) + (a & b)
        factors = np.where(a, self.a[:, 0], self.b[:, 0]), np.where(a, self.b[:, 0], self.a[:, 0])
        places = (start + one for one in (self.out[:, 0], *factors))
        return _table(operations, self.out.shape[1], *places)


class Sparse(NamedTuple):
    """``out += entries * a``, for three vectors. Addresses may repeat."""

    out: Indices
    a: Indices
    entries: Floats

    @property
    def inputs(self) -> list[Indices]:
        return [self.a]

    def transposes(self, offset: int) -> list["Step"]:
        kept = self.a >= 0
        return [Sparse(self.a[kept] + offset, self.out[kept] + offset, self.entries[kept])]

    def instructions(self, start: int, store: Store) -> Indices:
        # A plain copy takes a fifth of the room, and a large study waits mostly on memory.
        if self.out.size and (self.entries == 1).all():
            out, a = start + self.out, start + self.a
            if (np.diff(out) == 1).all():
                return _table(Operation.GATHER, len(out), out[0], store(a))
            # Where a target repeats, SPARSE adds up its sum and writes it once.
            if (np.diff(a) == 1).all() and np.diff(out).all():
                return _table(Operation.SCATTER, len(a), store(out), a[0])
        order = self.out.argsort(kind="stable")
        targets, counts = np.unique(self.out, return_counts=True)
        rows = np.column_stack([start + targets, counts.cumsum()])
        places = map(store, (rows, start + self.a[order], self.entries[order]))
        return _table(Operation.SPARSE, len(rows), *places)


class Dense(NamedTuple):
    """``out += a @ matrix``, where `out` and `a` are each one run."""

    out: Indices
    a: Indices
    matrix: Floats

    @property
    def inputs(self) -> list[Indices]:
        return [self.a]

    def transposes(self, offset: int) -> list["Step"]:
        return [Dense(self.a + offset, self.out + offset, self.matrix.T)]

    def instructions(self, start: int, store: Store) -> Indices:
        places = start + self.out.flat[0], start + self.a.flat[0], store(self.matrix)
        return _table(Operation.DENSE, self.a.size // len(self.matrix), *places, *self.matrix.shape)


class Function(NamedTuple):
    """``out = f(a)``, row by row. It leaves its derivative at `slopes`, if it has one."""

    out: Indices
    a: Indices
    slopes: Indices | None
    operation: Operation

    @property
    def inputs(self) -> list[Indices]:
        return [self.a]

    def transposes(self, offset: int) -> list["Step"]:
        if self.slopes is None or self.a[0, 0] < 0:
            return []
        return [Product(self.a + offset, self.out + offset, self.slopes)]

    def instructions(self, start: int, store: Store) -> Indices:
        runs = (one for one in (self.out, self.a, self.slopes) if one is not None)
        return _table(self.operation, self.a.shape[1], *(start + one[:, 0] for one in runs))


type Step = Product | Sparse | Dense | Function


def are_runs(rows: Indices) -> bool:
    """Whether in each row the addresses are consecutive, or are all the same."""
    return bool((rows[:, 1:] - rows[:, :-1] == advances(rows)[:, None]).all())


def advances(rows: Indices) -> Mask:
    """Which runs are vectors, and not one number repeated."""
    return np.asarray(rows[:, -1] - rows[:, 0] == rows.shape[1] - 1)


def _table(*columns: Any) -> Indices:
    table = np.zeros((np.size(columns[2]), WIDTH), np.int64)
    for place, column in enumerate(columns):
        table[:, place] = column
    return table
