"""The two PyTensor operations in which sampling spends its time, as Numba loops.

Each is tested against plain NumPy.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_funcify, numba_njit

from vnm_bayes.model.links import LOGIT

EXP_SERIES = tuple(1 / math.factorial(power) for power in range(8, -1, -1))
ATANH_SERIES = tuple(1 / power for power in range(27, 0, -2))


class LogitLikelihood(Op):
    """From log odds, centred successes and counts: the log-likelihood, and its gradient.

    PyTensor's own `softplus` and `sigmoid` call the C library for each answer. The series in this
    kernel are as accurate, and the compiler vectorises them.
    """

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(map(pt.as_tensor_variable, inputs)), [pt.dscalar(), pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        value, residuals, _ = LOGIT.terms(*inputs)
        output_storage[0][0], output_storage[1][0] = np.array(value), residuals

    def infer_shape(self, *arguments: Any) -> list[Any]:
        return [(), arguments[-1][0]]

    def pullback(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> Any:
        log_odds, _, counts = inputs
        slopes = outputs[1], -counts * pt.sigmoid(log_odds) * pt.sigmoid(-log_odds)
        parts = [
            cotangent * slope
            for cotangent, slope in zip(cotangents, slopes, strict=True)
            if not isinstance(cotangent.type, DisconnectedType)
        ]
        return [pt.add(*parts), *(grad_not_implemented(self, i, inputs[i]) for i in (1, 2))]


def _logit_kernel(log_odds: Any, centred: Any, counts: Any) -> tuple[Any, Any]:
    value, residuals = 0.0, np.empty(len(log_odds))
    for row in range(len(log_odds)):
        size = abs(log_odds[row])
        # exp(-size) is the 64th power of exp(-size / 64); beyond 40 it is lost in rounding.
        odds, small = 0.0, -min(size, 40.0) / 64
        for coefficient in EXP_SERIES:
            odds = odds * small + coefficient
        for _ in range(6):
            odds *= odds
        # log(1 + odds) is 2 atanh(odds / (2 + odds)).
        inverse = 1 / ((1 + odds) * (2 + odds))
        series, ratio = 0.0, odds * (1 + odds) * inverse
        for coefficient in ATANH_SERIES:
            series = series * (ratio * ratio) + coefficient
        value += centred[row] * log_odds[row] - counts[row] * (size / 2 + 2 * ratio * series)
        beyond_half = math.copysign(0.5 - odds * (2 + odds) * inverse, log_odds[row])
        residuals[row] = centred[row] - counts[row] * beyond_half
    return np.array(value), residuals


class SparseProduct(Op):
    """``matrix @ vector``, for a matrix given as its entries' rows, columns and values."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        """The inputs are the vector, the three arrays of entries, and the number of rows."""
        return Apply(self, list(map(pt.as_tensor_variable, inputs)), [pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        vector, rows, columns, entries, height = inputs
        output_storage[0][0] = np.bincount(rows, entries * vector[columns], height)

    def infer_shape(self, *arguments: Any) -> list[Any]:
        return [(arguments[-2].inputs[-1],)]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], *[[False]] * 4]

    def pullback(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> Any:
        vector, rows, columns, entries, _ = inputs
        transposed = self(cotangents[0], columns, rows, entries, vector.shape[0])
        return [transposed, *(DisconnectedType()() for _ in range(4))]


def _sparse_kernel(vector: Any, rows: Any, columns: Any, entries: Any, height: Any) -> Any:
    product = np.zeros(height.item())
    for entry in range(len(entries)):
        product[rows[entry]] += entries[entry] * vector[columns[entry]]
    return product


numba_funcify.register(LogitLikelihood)(
    lambda *_, **__: numba_njit(_logit_kernel, error_model="numpy")
)
numba_funcify.register(SparseProduct)(lambda *_, **__: numba_njit(_sparse_kernel))
