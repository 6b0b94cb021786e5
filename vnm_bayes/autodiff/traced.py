"""Arrays that behave as NumPy's do, and write what is done with them on a tape."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy import sparse, special

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.autodiff.operations import Operation
from vnm_bayes.autodiff.tape import Program, Tape
from vnm_bayes.errors import InputError


@dataclass(frozen=True, eq=False)
class Traced(NDArrayOperatorsMixin):
    """Indexing and reshaping only rearrange its `addresses`, and cost a program nothing."""

    tape: Tape
    addresses: Indices

    @property
    def shape(self) -> tuple[int, ...]:
        return self.addresses.shape

    @property
    def ndim(self) -> int:
        return self.addresses.ndim

    @property
    def T(self) -> "Traced":
        return self.at(self.addresses.T)

    def at(self, addresses: Any) -> "Traced":
        return Traced(self.tape, np.asarray(addresses))

    def __len__(self) -> int:
        return len(self.addresses)

    def __getitem__(self, key: Any) -> "Traced":
        return self.at(self.addresses[key])

    def reshape(self, *shape: Any) -> "Traced":
        return self.at(self.addresses.reshape(*shape))

    def ravel(self) -> "Traced":
        return self.reshape(-1)

    def copy(self) -> "Traced":
        """With its numbers side by side, which speeds up what reads them many times."""
        return self.at(self.tape.consecutive(self.addresses))

    def sum(self, axis: int | None = None, keepdims: bool = False) -> "Traced":
        if axis is None:
            return _vecdot(self.ravel(), 1.0)
        return _vecdot(self, 1.0, axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> "Traced":
        """It is held constant in the gradient. That is exact where it cancels, as in a softmax."""
        found = self.tape.largest(np.moveaxis(self.addresses, axis, -1))
        return self.at(np.expand_dims(found, axis) if keepdims else found)

    def __bool__(self) -> bool:
        raise InputError("A formula must work on arrays, so write xp.where in place of if.")

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)  # `x += y` makes a new array
        return self.__array_function__(function, (), inputs, options)

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            known = ", ".join(sorted(one.__name__ for one in FUNCTIONS))
            raise InputError(
                f"A formula applies {function.__name__} to a parameter, and the sampler has no "
                f"gradient of that. Write it with these, or sample vb.pymc_model: {known}."
            )
        return FUNCTIONS[function](*inputs, **options)


class Tracing:
    """NumPy, as the `xp` of a formula whose arrays may be traced."""

    erfcx = special.erfcx

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def asarray(self, values: Any) -> Any:
        return values if isinstance(values, Traced) else np.asarray(values)

    def sparse_product(self, matrix: sparse.csr_array, vector: Any) -> Any:
        if not isinstance(vector, Traced):
            return matrix @ vector
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        columns = vector.addresses[matrix.indices]
        return vector.at(vector.tape.sparse_product(rows, columns, matrix.data, matrix.shape[0]))


def record(formula: Callable[..., Any], shape: Any, *given: Floats) -> Program:
    """``formula(point, *given, xp)``, for any point of this shape.

    The arrays that are `given` have no gradient, and `Program.given` replaces them.
    """
    tape = Tape()
    arrays = [Traced(tape, one) for one in (tape.variable(shape), *map(tape.input, given))]
    with np.errstate(all="ignore"):
        return tape.program(arrays[0].addresses.size, formula(*arrays, Tracing()).addresses)


def _addresses(*arrays: Any) -> tuple[Tape, list[Indices]]:
    tape = next(one.tape for one in arrays if isinstance(one, Traced))
    return tape, [
        one.addresses if isinstance(one, Traced) else tape.constant(one) for one in arrays
    ]


def _equals(array: Any, number: float) -> bool:
    return not isinstance(array, Traced) and np.ndim(array) == 0 and bool(array == number)


def _sum_of_products(*pairs: tuple[Any, Any]) -> Traced:
    pairs = tuple(pair for pair in pairs if not _equals(pair[0], 0))
    if len(pairs) == 1 and _equals(pairs[0][1], 1) and isinstance(pairs[0][0], Traced):
        return pairs[0][0]
    tape, factors = _addresses(*(one for pair in pairs for one in pair))
    out = tape.variable(np.broadcast_shapes(*(one.shape for one in factors)))
    for a, b in zip(factors[::2], factors[1::2], strict=True):
        tape.add_product(out, a, b)
    return Traced(tape, out)


def _multiply(a: Any, b: Any) -> Traced:
    return _sum_of_products((a, b) if isinstance(a, Traced) else (b, a))


def _vecdot(a: Any, b: Any, axis: int = -1, keepdims: bool = False) -> Traced:
    tape, factors = _addresses(a, b)
    shape = list(np.broadcast_shapes(*(one.shape for one in factors)))
    shape[axis] = 1
    out = tape.variable(tuple(shape))
    tape.add_product(out, *factors)
    return Traced(tape, out if keepdims else out.squeeze(axis))


def _matmul(a: Any, b: Any) -> Traced:
    if b.ndim == 1:
        return _vecdot(a, b)
    if isinstance(b, Traced):
        return _vecdot(a[..., None], b, axis=-2)
    return a.at(a.tape.dense_product(a.addresses, b))


def _cumsum(a: Traced, axis: int) -> Traced:
    along = a.at(np.moveaxis(a.addresses, axis, -1))
    return a.at(np.moveaxis((along @ np.tri(a.shape[axis]).T).addresses, -1, axis))


def _apply(operation: Operation, a: Traced) -> Traced:
    return a.at(a.tape.function(operation, a.addresses))


def _joined(join: Callable[..., Any], arrays: Sequence[Any], axis: int = 0) -> Traced:
    tape, addresses = _addresses(*arrays)
    return Traced(tape, join(addresses, axis=axis))


def _where(condition: Any, a: Any, b: Any) -> Traced:
    if isinstance(condition, Traced):
        return _sum_of_products((condition, a), (1 - condition, b))
    tape, addresses = _addresses(a, b)
    return Traced(tape, np.where(condition, *addresses))


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(exponent, Traced) and np.ndim(exponent) == 0 and exponent in range(-9, 10):
        # A whole power is a product, which a negative base allows too.
        return math.prod([base if exponent > 0 else 1 / base] * abs(int(exponent)))
    return np.exp(exponent * np.log(base))


def _greater(a: Any, b: Any) -> Traced:
    return _apply(Operation.POSITIVE, a - b)


# A truth value is 0 or 1.
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.add: lambda a, b: _sum_of_products((a, 1), (b, 1)),
    np.subtract: lambda a, b: _sum_of_products((a, 1), (b, -1)),
    np.negative: lambda a: a * -1,
    np.multiply: _multiply,
    np.divide: lambda a, b: a * np.reciprocal(b * 1.0),
    np.power: _power,
    np.square: lambda a: a * a,
    np.sqrt: lambda a: a**0.5,
    np.reciprocal: partial(_apply, Operation.RECIPROCAL),
    np.exp: partial(_apply, Operation.EXP),
    np.log: partial(_apply, Operation.LOG),
    np.expm1: partial(_apply, Operation.EXPM1),
    np.log1p: partial(_apply, Operation.LOG1P),
    special.erfcx: partial(_apply, Operation.ERFCX),
    np.logaddexp: lambda a, b: a + _apply(Operation.SOFTPLUS, b - a),
    np.sinh: lambda a: (np.expm1(a) - np.expm1(-a)) / 2,
    np.tanh: lambda a: 1 - 2 / (1 + np.exp(2 * a)),
    np.arcsinh: lambda a: np.sign(a) * np.log(np.abs(a) + np.sqrt(1 + a * a)),
    np.greater: _greater,
    np.less: lambda a, b: _greater(b, a),
    np.greater_equal: lambda a, b: 1 - (a < b),
    np.less_equal: lambda a, b: 1 - (a > b),
    np.not_equal: lambda a, b: (a < b) + (a > b),
    np.equal: lambda a, b: 1 - (a != b),
    np.bitwise_and: _multiply,
    np.bitwise_or: lambda a, b: a + b - a * b,
    np.invert: lambda a: 1 - a,
    np.sign: lambda a: (a > 0) - (a < 0),
    np.abs: lambda a: a * np.sign(a),
    np.maximum: lambda a, b: np.where(a < b, b, a),
    np.minimum: lambda a, b: np.where(a > b, b, a),
    np.clip: lambda a, low, high: np.minimum(np.maximum(a, low), high),
    np.where: _where,
    np.matmul: _matmul,
    np.vecdot: _vecdot,
    np.cumsum: _cumsum,
    np.concatenate: partial(_joined, np.concatenate),
    np.stack: partial(_joined, np.stack),
    np.zeros_like: lambda a: np.zeros(a.shape),
}
