"""The types of the columns that come with choices. Text stays text, unless nothing is lost."""

from typing import Any

import numpy as np
import pandas as pd

from vnm_bayes.data.labels import clean, label_key
from vnm_bayes.data.tables import MISSING

WHOLE = r"0|-?[1-9][0-9]{0,18}"
NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-][0-9]+)?"
# More distinct values than this are measurements, and not the levels of a factor.
MOST_LEVELS = 100


def typed(column: pd.Series, *, untyped_source: bool, person: bool) -> Any:
    """A copy of a column's values, as whole numbers where that loses nothing.

    An `untyped_source`, such as a CSV file, may also hold decimals and Booleans as text.
    """
    if column.dtype.kind == "f":
        values = column.to_numpy(float, na_value=np.nan)
        if (values == values.round()).all() and (np.abs(values) < 2**53).all():
            return values.astype(np.int64)
    if column.dtype.kind != "O":
        return column.array.copy()
    try:
        codes, cells = pd.factorize(column)
    except TypeError:  # cells that hold lists, which are only ever carried along
        return column.array.copy()
    if isinstance(cells, pd.CategoricalIndex):
        cells = pd.Index(cells.tolist())
    if not any(isinstance(cell, str) for cell in cells):
        return pd.Series(cells.tolist()).array.take(codes, allow_fill=True)

    text = _as_text(cells, person)
    labels = _whole_numbers(text) if (codes >= 0).all() else None
    if labels is None and untyped_source and not person:
        labels = _parsed(text, len(column))
    if labels is None:
        labels = pd.Series(text.tolist())
    return labels.array.take(codes, allow_fill=True)


def _as_text(cells: pd.Index, person: bool) -> pd.Series:
    if cells.inferred_type != "string":
        return pd.Series(map(label_key, cells), dtype="string[pyarrow]")
    text = pd.Series(cells, dtype="string[pyarrow]")
    # Only these few cells can change, and visiting every cell is slow.
    unusual = text.str.contains(r"[^ -~]|  |\.0$" if person else r"[^ -~]|  ")
    changed = text[unusual].astype(object).map(label_key if person else clean)
    return text.mask(unusual, changed) if len(changed) else text


def _whole_numbers(text: pd.Series) -> pd.Series | None:
    digits = text.str.removesuffix(".0")
    if not digits.str.fullmatch(f"(?:{WHOLE})").all():
        return None
    numbers = [int(cell) for cell in digits.tolist()]
    return pd.Series(numbers) if max(map(abs, numbers)) < 2**63 else None


def _parsed(text: pd.Series, rows: int) -> pd.Series | None:
    """The distinct cells as Booleans or decimals, if they are such."""
    present = text[~text.isin(MISSING)]
    if present.empty:
        return None
    if present.str.fullmatch("(?:true|false)", case=False).all():
        return (present.str.lower() == "true").astype(bool).reindex(text.index)
    if not present.str.fullmatch(NUMBER).all():
        return None
    numbers = present.astype("float64[pyarrow]").astype(float)
    # The condition 20.20 is not 20.2, but a response time of 2.80 among many others is 2.8.
    if present.str.contains(r"\.[0-9]+0$").any():
        measured = len(numbers) > np.clip(rows / 2, 10, MOST_LEVELS)
        if not (measured and numbers.is_unique):
            return None
    return numbers.reindex(text.index)
