"""A linear program that is solved again and again, each time from its last basis."""

from typing import Any

import highspy
import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError


class LinearProgram:
    """Variables between bounds, under rows that can be added at any time."""

    def __init__(self, lower: Floats, upper: Floats) -> None:
        self._highs = highspy.Highs()
        self._highs.setOptionValue("output_flag", False)
        self._highs.setOptionValue("presolve", "off")
        self._columns = np.arange(len(lower), dtype=np.int32)
        self._highs.addVars(len(lower), lower, upper)

    def require(self, rows: Floats, lower: Any = -np.inf, upper: Any = np.inf) -> None:
        """Add ``lower <= rows @ x <= upper``."""
        if rows.ndim == 1:
            self._highs.addRow(lower, upper, len(rows), self._columns, rows)
            return
        count, width = rows.shape
        if not count:
            return
        self._highs.addRows(
            count,
            np.full(count, lower, dtype=float),
            np.full(count, upper, dtype=float),
            rows.size,
            np.arange(count, dtype=np.int32) * width,
            np.tile(self._columns, count),
            rows.ravel(),
        )

    def maximise(self, gains: Floats) -> Floats:
        """Return a point that maximises ``gains @ x``."""
        self._highs.changeColsCost(len(gains), self._columns, -gains)
        for tolerance in (1e-9, 1e-7, 1e-6):
            self._highs.setOptionValue("primal_feasibility_tolerance", tolerance)
            self._highs.setOptionValue("dual_feasibility_tolerance", tolerance)
            self._highs.run()
            status = self._highs.getModelStatus()
            if status == highspy.HighsModelStatus.kOptimal:
                return np.array(self._highs.getSolution().col_value)
            # A degenerate basis can defeat the tightest tolerance; start afresh with a looser one.
            self._highs.clearSolver()
        raise SolverError(
            f"A linear program ended as '{self._highs.modelStatusToString(status)}'. "
            "Please report this data set."
        )
