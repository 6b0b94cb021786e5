"""One run of nutpie's NUTS. Whatever touches nutpie's private parts is here."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.autodiff import kernel
from vnm_bayes.autodiff.tape import Program
from vnm_bayes.errors import SolverError

STATISTICS = ("diverging", "energy", "n_steps", "step_size")

type Trace = dict[str, np.ndarray]


def run(
    density: Program, size: int, start: Callable[[np.random.Generator], Floats], **settings: Any
) -> Trace:
    """The ``point`` and the statistics of each draw after warm-up, by chain and draw."""
    import nutpie
    import pyarrow as pa
    from nutpie.compile_pymc import CompiledPyMCModel

    model = CompiledPyMCModel(
        compiled_logp_func=kernel.play,
        compiled_expand_func=kernel.copy,
        initial_point_func=lambda seed: start(np.random.default_rng(seed)),
        user_data=density.data,
        shape_info=(["point"], None, [(size,)]),
        n_expanded=size,
        _n_dim=size,
        _shapes={"point": (size,)},
        _coords={},
        dims={},
        shared_data={},
        shared_var_keys={},
        logp_func=None,
        expand_func=None,
    )
    # When it blocks, nutpie swallows Ctrl-C and returns half a trace.
    running = nutpie.sample(model, blocking=False, return_raw_trace=True, **settings)
    try:
        points, statistics = running.wait().get_arrow_trace()
    except RuntimeError as error:
        raise SolverError("The sampler could not start on these answers; use fit_mle.") from error
    except BaseException:
        running.cancel()
        raise
    trace = {name: np.array([pa.array(chain[name]) for chain in statistics]) for name in STATISTICS}
    flat = np.array([pa.array(chain["point"]).flatten() for chain in points])
    trace["point"] = flat.reshape(*trace["energy"].shape, -1)
    return {name: values[:, settings["tune"] :] for name, values in trace.items()}
