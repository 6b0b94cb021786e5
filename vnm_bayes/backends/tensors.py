"""PyTensor under NumPy's names, so that one formula serves both as `xp`."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse


def import_pytensor() -> Any:
    """PyTensor cannot be imported where home is read-only, unless it is given another folder."""
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    if "pytensor" not in sys.modules and "compiledir" not in flags:
        home = Path("~/.pytensor").expanduser()
        try:
            home.mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=home).close()
        except OSError:
            folder = tempfile.mkdtemp(prefix="vnm-bayes-")
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder},{flags}".strip(",")
    import pytensor.tensor

    return pytensor


class Tensors:
    """`pytensor.tensor`, in which known arrays become constants."""

    def __init__(self) -> None:
        self._tensor = import_pytensor().tensor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tensor, name)

    def asarray(self, values: Any) -> Any:
        return self._tensor.as_tensor_variable(values)


class Tracer(Tensors):
    """Known arrays become inputs, so that one compiled graph serves every data set and prior.

    `inputs` maps each of them to its value.
    """

    traces = True

    def __init__(self) -> None:
        super().__init__()
        self.inputs: dict[Any, np.ndarray] = {}

    def asarray(self, values: Any) -> Any:
        if isinstance(values, self._tensor.TensorVariable):
            return values
        array = np.asarray(values)
        if array.dtype != np.uint32:
            array = array.astype(np.int64 if array.dtype.kind == "i" else np.float64)
        variable = self._tensor.tensor(dtype=array.dtype.name, shape=(None,) * array.ndim)
        self.inputs[variable] = array
        return variable

    def sparse_product(self, matrix: sparse.csr_array, vector: Any) -> Any:
        from vnm_bayes.backends.ops import SparseProduct

        matrix = matrix.copy()
        matrix.sum_duplicates()
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        # Neighbours that add to one sum would wait on each other, so take each row's first entry,
        # then each row's second, in runs of rows that stay in the processor's cache.
        order = np.lexsort([np.arange(matrix.nnz) - matrix.indptr[rows], rows // 256])
        indices = (rows[order].astype(np.uint32), matrix.indices[order].astype(np.uint32))
        arguments = map(self.asarray, (*indices, matrix.data[order], matrix.shape[0]))
        return SparseProduct()(vector, *arguments)

    def log_likelihood(self, log_odds: Any, centred: np.ndarray, counts: np.ndarray) -> Any:
        from vnm_bayes.backends.ops import LogitLikelihood

        return (
            LogitLikelihood().make_node(log_odds, *map(self.asarray, (centred, counts))).outputs[0]
        )
