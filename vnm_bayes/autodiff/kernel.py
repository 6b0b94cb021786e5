"""The one compiled function, which plays any tape. Numba keeps it on disk."""

import math
from typing import Any

import numba
import numpy as np
from numba.core.types import CPointer, double, int64, intp, voidptr

from vnm_bayes.autodiff.operations import HEADER, WIDTH, Field, Operation

# The C library takes one number at a time. These series are as accurate, and they vectorise.
EXP_SERIES = np.array([1 / math.factorial(power) for power in range(12, -1, -1)])
ATANH_SERIES = 1 / np.arange(29, 0, -2)
LOG_2, SQRT_PI = math.log(2), math.sqrt(math.pi)
SQRT_HALF_BITS = np.float64(0.5**0.5).view(np.int64)

VECTOR = CPointer(double)
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc"}}
inlined = numba.njit(forceinline=True, **OPTIONS)


def compiled(decorator: Any, *signature: Any, **options: Any) -> Any:
    """A Numba decorator that uses the disk cache, unless that is damaged or cannot be written."""

    def decorate(function: Any) -> Any:
        try:
            return decorator(*signature, cache=True, **options)(function)
        except Exception:
            return decorator(*signature, **options)(function)

    return decorate


@inlined
def _exp(x: float) -> float:
    power = np.floor(x / LOG_2 + 0.5)
    series, rest = 0.0, x - power * LOG_2
    for coefficient in EXP_SERIES:
        series = series * rest + coefficient
    # Adding 2**52 moves a whole number to the lowest bits, and from there it goes to the exponent.
    bits = np.int64(np.float64(power + (2.0**52 + 1023)).view(np.int64) << 52)
    return 0.0 if x < -708 else np.inf if x > 709 else series * bits.view(np.float64)


@inlined
def _atanh(x: float) -> float:
    """For x within a third of 0."""
    series = 0.0
    for coefficient in ATANH_SERIES:
        series = series * (x * x) + coefficient
    return x * series


@inlined
def _log(x: float) -> float:
    bits = np.float64(x).view(np.int64)
    power = (bits - SQRT_HALF_BITS) >> 52
    rest = np.int64(bits - (power << 52)).view(np.float64)
    found = np.int32(power) * LOG_2 + 2 * _atanh((rest - 1) / (rest + 1))
    return found if 0 < x < np.inf else -np.inf if x == 0 else x if x > 0 else np.nan


@inlined
def _erfcx(x: float) -> float:
    if x < 25:
        return math.exp(x * x) * math.erfc(x)
    small = 1 / (2 * x * x)
    return (1 - small * (1 - 3 * small * (1 - 5 * small * (1 - 7 * small)))) / (x * SQRT_PI)


@inlined
def _times(a: float, b: float) -> float:
    """Zero times anything is zero, so the side of a `where` that is not taken may be undefined."""
    return a * b if (a != 0) & (b != 0) else 0.0


@compiled(numba.cfunc, int64(intp, VECTOR, VECTOR, VECTOR, voidptr), **OPTIONS)
def play(size: int, point: Any, gradient: Any, outputs: Any, program: Any) -> int:
    """Write the outputs and the gradient. Return 0, or 3 if any is not finite.

    That is the form in which nutpie calls a log density, from several threads at once.
    """
    header = numba.carray(program, HEADER, np.uint32)
    whole = numba.carray(program, header[Field.CODE_END.value], np.uint32)
    real = numba.carray(program, header[Field.CODE_END.value] // 2, np.float64)
    memory = np.zeros(header[Field.MEMORY_SIZE.value])
    for i in range(header[Field.N_CONSTANTS.value]):
        memory[i] = real[header[Field.CONSTANTS_START.value] + i]
    for i in range(header[Field.POINT_SIZE.value]):
        memory[header[Field.N_CONSTANTS.value] + i] = point[i]

    for at in range(header[Field.CODE_START.value], header[Field.CODE_END.value], WIDTH):
        operation, n = whole[at], whole[at + 1]
        out, a, b = whole[at + 2], whole[at + 3], whole[at + 4]
        if operation == Operation.MULTIPLY:
            for i in range(n):
                memory[out + i] += _times(memory[a + i], memory[b + i])
        elif operation == Operation.SCALE:
            factor = memory[b]
            for i in range(n):
                memory[out + i] += _times(memory[a + i], factor)
        elif operation == Operation.SHIFT:
            shift = _times(memory[a], memory[b])
            for i in range(n):
                memory[out + i] += shift
        elif operation == Operation.DOT:
            total = 0.0
            for i in range(n):
                total += _times(memory[a + i], memory[b + i])
            memory[out] += total
        elif operation == Operation.SUM:
            total = 0.0
            for i in range(n):
                total += memory[a + i]
            memory[out] += _times(total, memory[b])
        elif operation == Operation.SPARSE:
            # From `out` on, each row has its address and its end. `a` has the columns.
            entry, one = np.uint64(0), np.uint64(1)
            for row in range(n):
                total = 0.0
                while entry < whole[out + row + row + one]:
                    total += real[b + entry] * memory[whole[a + entry]]
                    entry += one
                memory[whole[out + row + row]] += total
        elif operation == Operation.GATHER:
            for i in range(n):
                memory[out + i] += memory[whole[a + i]]
        elif operation == Operation.SCATTER:
            for i in range(n):
                memory[whole[out + i]] += memory[a + i]
        elif operation == Operation.DENSE:
            rows, columns = np.intp(whole[at + 5]), np.intp(whole[at + 6])
            left = memory[a : a + n * rows].reshape(-1, rows)
            product = np.dot(left, real[b : b + rows * columns].reshape(-1, columns))
            for i, value in enumerate(product.flat):
                memory[np.uint64(out + i)] += value
        elif operation == Operation.RECIPROCAL:
            for i in range(n):
                memory[out + i] = inverse = 1 / memory[a + i]
                memory[b + i] = -inverse * inverse
        elif operation == Operation.EXP:
            for i in range(n):
                memory[out + i] = memory[b + i] = _exp(memory[a + i])
        elif operation == Operation.LOG:
            for i in range(n):
                x = memory[a + i]
                memory[out + i], memory[b + i] = _log(x), 1 / x
        elif operation == Operation.SOFTPLUS:
            for i in range(n):
                x = memory[a + i]
                odds = _exp(-abs(x))
                inverse = 1 / ((1 + odds) * (2 + odds))
                memory[out + i] = (x if x > 0 else 0.0) + 2 * _atanh(odds * (1 + odds) * inverse)
                memory[b + i] = (1.0 if x > 0 else odds) * (2 + odds) * inverse
        elif operation == Operation.EXPM1:
            for i in range(n):
                x = memory[a + i]
                memory[out + i], memory[b + i] = math.expm1(x), _exp(x)
        elif operation == Operation.LOG1P:
            for i in range(n):
                x = memory[a + i]
                memory[out + i], memory[b + i] = math.log1p(x), 1 / (1 + x)
        elif operation == Operation.ERFCX:
            for i in range(n):
                memory[out + i] = value = _erfcx(memory[a + i])
                memory[b + i] = 2 * (memory[a + i] * value - 1 / SQRT_PI)
        elif operation == Operation.POSITIVE:
            for i in range(n):
                memory[out + i] = 1.0 if memory[a + i] > 0 else 0.0
        elif operation == Operation.MAX:
            largest = -np.inf
            for i in range(n):
                largest = memory[a + i] if memory[a + i] > largest else largest
            memory[out] = largest

    check = 0.0
    for i in range(header[Field.N_OUTPUTS.value]):
        outputs[i] = memory[header[Field.OUTPUTS_START.value] + i]
        check += outputs[i]
    for i in range(header[Field.POINT_SIZE.value]):
        gradient[i] = memory[header[Field.GRADIENT_START.value] + i]
        check += gradient[i]
    return 0 if np.isfinite(check) else 3


@compiled(numba.cfunc, int64(intp, intp, VECTOR, VECTOR, voidptr))
def copy(size: int, _: int, point: Any, draw: Any, program: Any) -> int:
    """What nutpie calls to keep a draw."""
    for i in range(size):
        draw[i] = point[i]
    return 0
