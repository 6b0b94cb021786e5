"""The logit log-likelihood as one PyTensor operation.

Sampling spends most of its time here. PyTensor's own `softplus` and `sigmoid` call the C library
for each answer; the series below are as accurate, and the compiler vectorises them.
"""

import inspect
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from vnm_bayes.model.noise import LOGIT

EXP_SERIES = tuple(1 / math.factorial(power) for power in range(8, -1, -1))
ATANH_SERIES = tuple(1 / power for power in range(27, 0, -2))


class LogitLikelihood(Op):
    """From margins, leads and totals: the log-likelihood, and its slope in each margin."""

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
        margins, _, totals = inputs
        slopes = outputs[1], -totals * pt.sigmoid(margins) * pt.sigmoid(-margins)
        parts = [
            cotangent * slope
            for cotangent, slope in zip(cotangents, slopes, strict=True)
            if not isinstance(cotangent.type, DisconnectedType)
        ]
        return [pt.add(*parts), *(grad_not_implemented(self, i, inputs[i]) for i in (1, 2))]


def _kernel(margins: Any, leads: Any, totals: Any) -> tuple[Any, Any]:
    value, residuals = 0.0, np.empty(len(margins))
    for row in range(len(margins)):
        size = abs(margins[row])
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
        value += leads[row] * margins[row] - totals[row] * (size / 2 + 2 * ratio * series)
        beyond_half = math.copysign(0.5 - odds * (2 + odds) * inverse, margins[row])
        residuals[row] = leads[row] - totals[row] * beyond_half
    return np.array(value), residuals


@register_funcify_default_op_cache_key(LogitLikelihood)
def _compile(*_: Any, **__: Any) -> tuple[Any, int]:
    """The kernel, with a key that renews PyTensor's disk cache whenever the kernel changes."""
    source = f"{inspect.getsource(_kernel)}{EXP_SERIES}{ATANH_SERIES}"
    return numba_njit(_kernel, error_model="numpy"), zlib.crc32(source.encode())
