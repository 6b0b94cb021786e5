"""How likely each row of a table of returns is."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, as_floats
from vnm_bayes.data.dates import as_days
from vnm_bayes.data.labels import label_key
from vnm_bayes.data.row_labels import RowLabels
from vnm_bayes.data.tables import Table
from vnm_bayes.errors import InputError

type Weights = ArrayLike | Mapping[Any, float]


def row_weights(weights: Weights | None, table: Table, labels: RowLabels) -> Floats:
    """A weight for each row. Those of a Series or a mapping go to the rows that they name."""
    rows = len(table.frame)
    if weights is None:
        return np.ones(rows)
    if isinstance(weights, pd.Series | Mapping):
        values = as_floats("weights", _aligned(pd.Series(weights), table, labels))
    else:
        values = as_floats("weights", weights)
    if values.shape != (rows,) or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"Scenario weights must be {rows} numbers, one a row, each 0 or more.")
    return values


def refuse_probabilities(table: Table, assets: Mapping[str, Floats]) -> None:
    """A column of the scenarios' probabilities would look like the best asset of all."""
    for name, values in assets.items():
        headed = re.match(r"prob|weight|chance|likelihood|p$", name, re.IGNORECASE)
        if headed and (values >= 0).all() and np.isclose(values.sum(), [1, 100], rtol=0.02).any():
            raise InputError(
                f"The column {name!r} of {table.name} adds up as probabilities do. Use "
                f"read_returns(..., weights={name!r}); or, if it is an asset, list it in assets=."
            )


def _aligned(weights: pd.Series, table: Table, labels: RowLabels) -> pd.Series:
    frame = table.frame
    if table.has_own_index and weights.index.equals(frame.index):
        return weights
    given = list(map(label_key, weights.index))
    candidates = [frame[name] for name in labels.columns]
    candidates += [frame.index] if table.has_own_index else []
    pairs = [(given, list(map(label_key, candidate))) for candidate in candidates]
    if isinstance(weights.index, pd.DatetimeIndex) and labels.timeline:
        days = as_days(weights.index).tolist()
        pairs += [(days, reading.days.tolist()) for reading in labels.timeline.readings]
    for keys, wanted in pairs:
        if len(set(keys)) == len(keys) and sorted(keys) == sorted(wanted):
            return weights.set_axis(keys).loc[wanted]
    if weights.index.equals(pd.RangeIndex(len(weights))):  # a Series without labels of its own
        return weights
    rows = pairs[0][1] if pairs else []
    stray = [key for key in given if key not in rows] or [key for key in rows if key not in given]
    problem = f"{stray[0]!r} is in only one of them" if stray else "a label repeats"
    raise InputError(
        f"The labels of the weights are not those of the rows of {table.name}: {problem}. Label "
        "them alike, or give the weights as a list in the order of the rows."
    )
