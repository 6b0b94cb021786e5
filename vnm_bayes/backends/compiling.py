"""Compile a PyMC model for nutpie, once on a machine.

`nutpie.compile_pymc_model` rewrites the graph and compiles its wrappers in every process, which
takes ten seconds. Here the whole density is one C function in Numba's disk cache, so a later
process loads it without importing PyMC.
"""

import hashlib
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numba
import numpy as np
from numba import types
from numba.extending import overload
from nutpie.compile_pymc import CompiledPyMCModel

from vnm_bayes.arrays import Floats

if TYPE_CHECKING:
    import pymc as pm


class Graph(Protocol):
    """A model with one free vector, and two `pm.Data`: ``questions`` (4-D) and ``constants`` (2-D).

    Graphs of one `form` differ in their data alone, and so share their machine code.
    """

    @property
    def form(self) -> str: ...

    @property
    def size(self) -> int: ...

    def data(self) -> tuple[Floats, Floats]: ...

    def model(self) -> "pm.Model": ...

    def start(self, rng: np.random.Generator) -> Floats: ...


_VECTOR = types.CPointer(types.double)
_lock = threading.Lock()
_builders: dict[str, Callable[[], Any]] = {}


def compiled(graph: Graph, progress: bool) -> CompiledPyMCModel:
    """The graph as nutpie samples it. Its one variable is ``point``."""
    density, copy = callbacks(graph, progress)
    questions, constants = graph.data()
    return CompiledPyMCModel(
        compiled_logp_func=density,
        compiled_expand_func=copy,
        initial_point_func=lambda seed: graph.start(np.random.default_rng(seed)),
        user_data=np.r_[questions.shape, constants.shape, questions.ravel(), constants.ravel()],
        shape_info=(["point"], None, [(graph.size,)]),
        n_expanded=graph.size,
        _n_dim=graph.size,
        _shapes={"point": (graph.size,)},
        _coords={},
        dims={},
        shared_data={},
        shared_var_keys={},
        logp_func=None,
        expand_func=None,
    )


def callbacks(graph: Graph, progress: bool) -> tuple[Any, Any]:
    """A graph's machine code, which is compiled unless a cache has it."""
    try:
        return _functions(graph, _refuse)
    except _NotCached:
        if progress:
            print("Compiling a PyMC model, once on this machine...", file=sys.stderr)
        _compile_elsewhere(graph)
        return _functions(graph, _jitted)


class _NotCached(BaseException):
    """Not an `Exception`, which Numba would report as an error of typing."""


def _refuse(graph: Graph) -> None:
    raise _NotCached


def _compile_elsewhere(graph: Graph) -> None:
    """Fill the disk cache from another process. If that fails, this one compiles.

    Code can round otherwise in the process that compiled it, and a seed would give other draws.
    """
    script = (
        "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer)\n"
        f"from {__name__} import _functions, _jitted\n"
        "_functions(pickle.load(sys.stdin.buffer), _jitted)"
    )
    given = pickle.dumps(sys.path) + pickle.dumps(graph)
    subprocess.run([sys.executable, "-c", script], input=given, capture_output=True)


def _functions(graph: Graph, build: Callable[[Graph], Any]) -> tuple[Any, Any]:
    """nutpie's callbacks for a graph. `build` is called only if no cache has them."""
    key = hashlib.sha256(f"{graph.form} {_sources()}".encode()).hexdigest()[:24]
    with _lock:
        _builders[key] = lambda: build(graph)
        try:
            return _c_functions(key)
        finally:
            del _builders[key]


@cache
def _sources() -> str:
    """Whatever a graph may be built from, so that a change to it renews the cache."""
    root = Path(__file__).parents[1]
    files = sorted(
        path for name in ("model", "backends", "population") for path in (root / name).glob("*.py")
    )
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
    return " ".join([digest, *map(metadata.version, ("pymc", "pytensor"))])


def _jitted(graph: Graph) -> Any:
    """The log density and its gradient, from the point and the data."""
    import pytensor
    from pymc.pytensorf import rewrite_pregrad
    from pytensor.graph import graph_replace

    model = graph.model()
    data = {model[name]: model[name].type() for name in ("questions", "constants")}
    (point,) = model.value_vars
    density = rewrite_pregrad(graph_replace(model.logp(), data))
    outputs: list[Any] = [density, pytensor.grad(density, point)]
    return pytensor.function([point, *data.values()], outputs, mode="NUMBA").vm.jit_fn


def _evaluate(key: Any, point: Any, questions: Any, constants: Any) -> Any:
    """Stands in compiled code for the graph with this key."""


@overload(_evaluate, prefer_literal=True)
def _build(key: Any, point: Any, questions: Any, constants: Any) -> Any:
    # Numba calls this only when its cache has no entry.
    jitted = _builders[key.literal_value]()

    def call(key: Any, point: Any, questions: Any, constants: Any) -> Any:
        return jitted(point, questions, constants)

    return call


@cache
def _c_functions(key: str) -> tuple[Any, Any]:
    """nutpie's two callbacks. They return 0, or a positive code if the point must be rejected."""

    def density(size: Any, point: Any, gradient: Any, value: Any, packed: Any) -> int:
        shapes = numba.carray(packed, 6)
        a, b, c, d = int(shapes[0]), int(shapes[1]), int(shapes[2]), int(shapes[3])
        rows, columns, split = int(shapes[4]), int(shapes[5]), 6 + a * b * c * d
        data = numba.carray(packed, split + rows * columns)
        try:
            found, slopes = _evaluate(
                key,
                numba.carray(point, size),
                data[6:split].reshape((a, b, c, d)),
                data[split:].reshape((rows, columns)),
            )
        except Exception:
            return 1
        value[0] = check = found.item()
        for index in range(size):
            gradient[index] = slopes[index]
            check += slopes[index]
        return 0 if np.isfinite(check) else 3

    def copy(size: Any, _: Any, point: Any, draw: Any, packed: Any) -> int:
        for index in range(size):
            draw[index] = point[index]
        return 0

    # A file for each key, so that processes that compile at the same time cannot mix them up.
    density.__qualname__ = f"density_{key}"
    return (
        numba.cfunc(types.int64(types.intp, *[_VECTOR] * 4), cache=True)(density),
        numba.cfunc(types.int64(types.intp, types.intp, *[_VECTOR] * 3), cache=True)(copy),
    )
