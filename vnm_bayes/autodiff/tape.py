"""A record of array operations, and the program that plays them with their gradient."""

import ctypes
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.autodiff.operations import HEADER, Field, Operation
from vnm_bayes.autodiff.steps import Dense, Function, Product, Sparse, Step, advances, are_runs

# The address of the constant 0. The next is unused, so that no run reaches from there to the point.
ZERO = -2


@dataclass(frozen=True, eq=False)
class Program:
    """What `kernel.play` reads: the header, and then numbers, indices and instructions."""

    data: Floats
    memory: int
    n_constants: int
    shape: tuple[int, ...]

    def __call__(self, point: Floats) -> tuple[Floats, Floats]:
        """The outputs, and the gradient of the sum of their first column."""
        from vnm_bayes.autodiff.kernel import play

        point = np.ascontiguousarray(point, dtype=float)
        gradient, outputs = np.empty_like(point), np.empty(self.shape)
        vectors = (ctypes.c_double.from_buffer(one) for one in (point.copy(), gradient, outputs))
        play.ctypes(point.size, *vectors, self.data.ctypes.data)
        return outputs, gradient

    def given(self, *arrays: Floats) -> Self:
        """The same program, with other values for the arrays that `record` was given."""
        values, data = np.concatenate([one.ravel() for one in arrays[::-1]]), self.data.copy()
        end = HEADER // 2 + self.n_constants + ZERO
        data[end - len(values) : end] = values
        return replace(self, data=data)


class Tape:
    """Methods take and return arrays of addresses. Those of constants are negative."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.constants, self.n_constants, self.n_variables = [np.zeros(2)], 2, 0

    def variable(self, shape: tuple[int, ...]) -> Indices:
        """New numbers, which start at 0. The first are the point."""
        size = int(np.prod(shape))
        self.n_variables += size
        return np.arange(self.n_variables - size, self.n_variables).reshape(shape)

    def constant(self, values: ArrayLike) -> Indices:
        array = np.asarray(values, dtype=float)
        return self.input(array) if array.any() else np.full(array.shape, ZERO)

    def input(self, array: Floats) -> Indices:
        """Constants that have places of their own, even if they are 0."""
        self.constants.append(array.ravel())
        self.n_constants += array.size
        return np.arange(array.size).reshape(array.shape) - self.n_constants

    def add_product(self, out: Indices, a: Indices, b: Indices) -> None:
        """``out += a * b``, broadcast. Where `out` is broadcast, the products are summed."""
        shape = np.broadcast_shapes(out.shape, a.shape, b.shape)
        length = next((size for size in reversed(shape) if size > 1), 1)
        rows = [np.broadcast_to(one, shape).reshape(-1, length) for one in (out, a, b)]
        kept = (rows[1] != ZERO).any(axis=1) & (rows[2] != ZERO).any(axis=1)
        if not kept.any():
            return
        rows = [one[kept] for one in rows]
        if all(are_runs(one.reshape(1, -1)) for one in rows):
            rows = [one.reshape(1, -1) for one in rows]
        rows[1:] = [one if are_runs(one) else self.consecutive(one) for one in rows[1:]]
        if not (advances(rows[0]) | advances(rows[1]) | advances(rows[2])).all():
            rows[1] = self.consecutive(rows[1])
        self.steps.append(Product(*rows))

    def consecutive(self, addresses: Indices) -> Indices:
        """The same numbers side by side: a copy, unless they are so already."""
        if (np.diff(addresses.ravel()) == 1).all():
            return addresses
        out = self.variable(addresses.shape)
        self.steps.append(Sparse(out.ravel(), addresses.ravel(), np.ones(out.size)))
        return out

    def sparse_product(self, rows: Indices, a: Indices, entries: Floats, height: int) -> Indices:
        out = self.variable((height,))
        self.steps.append(Sparse(out[rows], a, entries))
        return out

    def dense_product(self, a: Indices, matrix: Floats) -> Indices:
        out = self.variable((*a.shape[:-1], matrix.shape[1]))
        if out.size and a.size:
            self.steps.append(Dense(out, self.consecutive(a), matrix))
        return out

    def function(self, operation: Operation, a: Indices) -> Indices:
        out, row = self.variable(a.shape), self.consecutive(a).reshape(1, -1)
        slopes = None if operation is Operation.POSITIVE else self.variable(row.shape)
        if out.size:
            self.steps.append(Function(out.reshape(1, -1), row, slopes, operation))
        return out

    def largest(self, a: Indices) -> Indices:
        """Along the last axis."""
        out, rows = self.variable(a.shape[:-1]), self.consecutive(a).reshape(-1, a.shape[-1])
        self.steps.append(Function(out.reshape(-1, 1), rows, None, Operation.MAX))
        return out

    def program(self, size: int, outputs: Indices) -> Program:
        """For a point of so many numbers."""
        outputs, one = self.consecutive(np.atleast_1d(outputs)), self.constant(1)
        forward, offset, start = self._leading_to(outputs), self.n_variables, self.n_constants
        firsts = outputs[..., 0].ravel()
        seed = Sparse(firsts + offset, np.full(len(firsts), one), np.ones(len(firsts)))
        backward = [each for step in reversed(forward) for each in step.transposes(offset)]

        chunks = [np.zeros(HEADER, np.uint32)]

        def store(array: np.ndarray) -> int:
            place = sum(map(len, chunks))
            if array.dtype.kind == "f":
                chunks.append(array.astype(float).ravel().view(np.uint32))
                return place // 2
            chunks.append(np.append(array, [0] * (array.size % 2)).astype(np.uint32))
            return place

        constants = store(np.concatenate(self.constants[::-1]))
        code = np.vstack([step.instructions(start, store) for step in (*forward, seed, *backward)])
        first = store(code)
        header = {
            Field.MEMORY_SIZE: start + 2 * offset,
            Field.CODE_START: first,
            Field.CODE_END: first + code.size,
            Field.CONSTANTS_START: constants,
            Field.N_CONSTANTS: start,
            Field.OUTPUTS_START: start + int(outputs.flat[0]),
            Field.N_OUTPUTS: outputs.size,
            Field.GRADIENT_START: start + offset,
            Field.POINT_SIZE: size,
        }
        chunks[0][: len(Field)] = [header[field] for field in Field]
        data = np.concatenate(chunks).view(float)
        return Program(data, header[Field.MEMORY_SIZE], start, outputs.shape)

    def _leading_to(self, outputs: Indices) -> list[Step]:
        """The steps that the outputs need."""
        needed, kept = np.zeros(self.n_variables + self.n_constants, dtype=bool), []
        needed[outputs] = True
        for step in reversed(self.steps):
            if needed[step.out].any():
                kept.append(step)
                for addresses in step.inputs:
                    needed[addresses] = True
        return kept[::-1]
