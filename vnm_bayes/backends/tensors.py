"""PyTensor under NumPy's names, so that one formula serves both as `xp`."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from scipy import sparse


def _import_pytensor() -> Any:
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
    """`pytensor.tensor`, with what formulas need besides."""

    def __init__(self) -> None:
        self._tensor = _import_pytensor().tensor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tensor, name)

    def asarray(self, values: Any) -> Any:
        return self._tensor.as_tensor_variable(values)

    def sparse_product(self, matrix: sparse.csr_array, vector: Any) -> Any:
        """In plain PyTensor, which every backend of PyMC can compile."""
        entries = matrix.tocoo()
        return self.zeros(matrix.shape[0])[entries.row].inc(entries.data * vector[entries.col])
