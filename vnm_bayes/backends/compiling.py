"""Compile a log density to machine code, once on a machine.

`nutpie.compile_pymc_model` rewrites and compiles a graph in every process, which takes seconds.
Here the density and its gradient become one C function in Numba's disk cache, under a hash of the
graph. So the cache is renewed exactly when a formula changes, be it ours or the user's.
"""

import ast
import hashlib
import importlib.util
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from vnm_bayes.backends.tensors import Tracer, import_pytensor
from vnm_bayes.errors import SolverError

# nutpie's two callbacks. They return 0, or a positive code if the point must be rejected. `data`
# starts with its own length, and then each array's start, end and shape.
CALLBACKS = """
import numba
import numpy as np
from numba.types import CPointer, double, int64, intp, voidptr

VECTOR = CPointer(double)


@numba.njit
def evaluated(point, data):
    length = numba.carray(data, 1, np.int64)[0]
    header = int64s = numba.carray(data, length, np.int64)
    float64s = numba.carray(data, length, np.float64)
    uint32s = numba.carray(data, 2 * length, np.uint32)
    return evaluate(point, {arguments})


@numba.cfunc(int64(intp, VECTOR, VECTOR, VECTOR, voidptr), cache=True)
def density(size, point, gradient, value, data):
    try:
        found, slopes = evaluated(numba.carray(point, size), data)
    except Exception:
        return 1
    value[0] = check = found.item()
    for index in range(size):
        gradient[index] = slopes[index]
        check += slopes[index]
    return 0 if np.isfinite(check) else 3


@numba.cfunc(int64(intp, intp, VECTOR, VECTOR, voidptr), cache=True)
def copy(size, _, point, draw, data):
    for index in range(size):
        draw[index] = point[index]
    return 0
"""
SETTINGS = ("numba__fastmath", "optimizer_excluding", "optimizer_including")

_lock = threading.Lock()
_loaded: dict[str, ModuleType] = {}


class Compiled(NamedTuple):
    """The C functions ``density`` and ``copy`` of a module, and the `data` that they read."""

    callbacks: ModuleType
    data: np.ndarray


def compiled(log_density: Callable[[Any, Tracer], Any], progress: bool) -> Compiled:
    """Machine code for ``log_density(point, xp)``."""
    pytensor = import_pytensor()
    with _lock, pytensor.config.change_flags(floatX="float64"):
        xp = Tracer()
        point = xp.dvector()
        output = log_density(point, xp)
        inputs = [point, *xp.inputs]
        key = _fingerprint(inputs, output, pytensor.config)
        data, arguments = _packed(list(xp.inputs.values()))
        if key not in _loaded:
            folder = Path(pytensor.config.base_compiledir, "vnm_bayes", key)
            _loaded[key] = _cached(
                folder, CALLBACKS.format(arguments=arguments), (inputs, output), progress
            )
    return Compiled(_loaded[key], data)


def _fingerprint(inputs: list[Any], output: Any, config: Any) -> str:
    from pytensor.graph.traversal import toposort

    numbers = {variable: number for number, variable in enumerate(inputs)}
    parts: list[object] = [_environment(), [getattr(config, name) for name in SETTINGS]]
    parts += [str(variable.type) for variable in inputs]
    for node in toposort([output]):
        # An argument without a number is a constant.
        arguments = [
            numbers[x] if x in numbers else np.asarray(vars(x)["data"]).tolist()
            for x in node.inputs
        ]
        parts.append((str(node.op), arguments, [str(x.type) for x in node.outputs]))
        numbers |= {x: len(numbers) + index for index, x in enumerate(node.outputs)}
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@cache
def _environment() -> str:
    """What shapes the machine code besides the graph. Comments in the kernels do not."""
    kernels = ast.parse(Path(__file__).with_name("ops.py").read_text("utf-8"))
    for node in ast.walk(kernels):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    versions = [sys.version, *map(metadata.version, ("pytensor", "numba", "numpy"))]
    return " ".join([ast.dump(kernels), CALLBACKS, *versions])


def _packed(arrays: list[np.ndarray]) -> tuple[np.ndarray, str]:
    """One buffer that holds the arrays, and the code that takes them out of it."""
    header, chunks, code = [0], [], []
    offset = 8 * (1 + sum(2 + array.ndim for array in arrays))
    for array in arrays:
        at, start = len(header), offset // array.itemsize
        header += [start, start + array.size, *array.shape]
        chunks.append(array.tobytes() + bytes(-array.nbytes % 8))
        offset += len(chunks[-1])
        view = f"{array.dtype.name}s[header[{at}] : header[{at + 1}]]"
        shape = "".join(f"header[{at + 2 + axis}], " for axis in range(array.ndim))
        code.append(view if array.ndim == 1 else f"{view}.reshape(({shape}))")
    header[0] = offset // 8
    content = np.array(header, np.int64).tobytes() + b"".join(chunks)
    return np.frombuffer(content, np.int64).copy(), ", ".join(code)


def _cached(folder: Path, source: str, graph: tuple[list[Any], Any], progress: bool) -> ModuleType:
    """Load the callbacks from a folder, after filling it if it is empty or damaged."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        try:
            return _imported(next(folder.glob("*.py")))
        except Exception:
            shutil.rmtree(folder, ignore_errors=True)
        if progress:
            print("Compiling the model, once on this machine...", file=sys.stderr)
        folder.mkdir(exist_ok=True)
        # Under a new name, nothing of a damaged entry is read, wherever Numba has put it.
        path = folder / f"vnm_bayes_density_{uuid.uuid4().hex}.py"
        path.write_text(source, "utf-8")
        _compile_in_helper(path, graph)
        return _imported(path)


def _imported(path: Path, evaluate: Any = None) -> ModuleType:
    """Without `evaluate`, this succeeds only from Numba's cache."""
    specification = importlib.util.spec_from_file_location(path.stem, path)
    assert specification is not None and specification.loader is not None
    sys.modules[path.stem] = module = importlib.util.module_from_spec(specification)
    vars(module)["evaluate"] = evaluate
    specification.loader.exec_module(module)
    return module


def _compile_in_helper(path: Path, graph: tuple[list[Any], Any]) -> None:
    """Code can round otherwise in the process that compiled it, and a seed would give other draws.

    The helper imports nothing from the working folder, and its temporary files go with it.
    """
    package = Path(__file__).resolve().parents[2]
    folders = [Path(one).resolve() for one in sys.path]
    kept = [str(one) for one in folders if one != Path.cwd().resolve() or one == package]
    script = (
        "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer)\n"
        f"from {__name__} import _compile; _compile(*pickle.load(sys.stdin.buffer))"
    )
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [sys.executable, "-P", "-c", script],
            input=pickle.dumps(kept) + pickle.dumps((path, *graph)),
            capture_output=True,
            cwd=scratch,
            env=os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch),
        )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()[-1500:]
        raise SolverError(f"The model could not be compiled into {path.parent}:\n{cause}")


def _compile(path: Path, inputs: list[Any], output: Any) -> None:
    import pytensor
    from pytensor.graph import rewrite_graph

    # PyTensor's own cache is left out, so that damage to it cannot reach ours.
    with pytensor.config.change_flags(floatX="float64", numba__cache=False):
        stable: Any = rewrite_graph(output, include=("canonicalize", "stabilize"))
        outputs: list[Any] = [stable, pytensor.grad(stable, inputs[0])]
        function = pytensor.function(inputs, outputs, mode="NUMBA", on_unused_input="ignore")
        _imported(path, function.vm.jit_fn)
