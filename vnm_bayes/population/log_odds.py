"""A study's log odds as a graph, with everyone's utility computed once, at few points.

Where people meet outcomes of their own, everyone's utility at all of them would be most of the
work, and would grow with the square of their number. So beyond as many outcomes as the curve has
knots, it is computed at the knots, and the trials' matrices interpolate between them.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from vnm_bayes.arrays import Floats
from vnm_bayes.model.curve import locate
from vnm_bayes.model.model import Model
from vnm_bayes.model.parameter import Library, Values
from vnm_bayes.model.trials import Trials


def study_log_odds(model: Model, values: Values, trials: Trials, xp: Library) -> Any:
    """`Model.log_odds`, for trials that have owners."""
    points = np.union1d(trials.grid, np.clip(0, *trials.grid[[0, -1]]))
    points = min(points, model.utility.knots, key=len)
    utility: Any = Tabulated(points, model.utility(points, values, xp))
    interpolating = Interpolating(*(getattr(trials, one.name) for one in fields(trials)))
    return replace(model, utility=utility).log_odds(values, interpolating, xp)


@dataclass(frozen=True, eq=False)
class Tabulated:
    """A utility that is known by its `heights`, with shape (people, points)."""

    points: Floats
    heights: Any

    def __call__(self, outcomes: Floats, values: Values, xp: Library) -> "Request":
        return Request(self, outcomes)


class Request(NamedTuple):
    """Stands for everyone's utility at some outcomes."""

    utility: Tabulated
    outcomes: Floats


class Interpolating(Trials):
    def times(self, matrix: sparse.csr_array, vectors: Any, xp: Library = np) -> Any:
        if not isinstance(vectors, Request):
            return super().times(matrix, vectors, xp)
        points, entries = vectors.utility.points, matrix.tocoo()
        owners, outcomes = np.divmod(entries.col, len(vectors.outcomes))
        cells, shares = locate(points, vectors.outcomes[outcomes])
        columns = owners * len(points) + cells
        places = np.tile(entries.row, 2), np.append(columns, columns + 1)
        moved = sparse.csr_array(
            (np.append(entries.data * (1 - shares), entries.data * shares), places),
            (matrix.shape[0], self.people * len(points)),
        )
        moved.eliminate_zeros()
        return super().times(moved, vectors.utility.heights, xp)
