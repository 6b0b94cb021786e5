"""A table whose rows know where they came from."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from vnm_bayes.data.labels import clean
from vnm_bayes.errors import InputError

type Source = str | PathLike[str] | pd.DataFrame

MOST_ROWS = 10_000_000
# What programs write for a missing number, and what people type too.
MISSING = ["", "NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "#N/A", "."]
BLANKS = [*MISSING, "None", "-"]


@dataclass(frozen=True)
class Table:
    """A table without its empty rows. The index holds each row's line, or else its own label.

    `headings` are the columns' names as they came, which need not be text. By column, `faults`
    holds the error that using it raises, and `value_labels` holds Stata's words for its numbers.
    """

    frame: pd.DataFrame
    name: str
    index_is: str = "index"
    semicolons: bool = False
    headings: Sequence[Hashable] = ()
    faults: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)

    @property
    def has_own_index(self) -> bool:
        """Whether the table came with an index and types, as a DataFrame does."""
        return self.index_is == "index"

    def place(self, row: int) -> str:
        return f"Row {row + 1} ({self.index_is} {self.frame.index[row]}) of {self.name}"

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for column in self.frame.columns.tolist():
            names[plain(column)].append(column)
        return names

    def find(self, name: object) -> str | None:
        """The column with this name, whatever its case and stray spaces."""
        found = self._by_name[plain(name)]
        if found.count(str(name)) == 1:
            found = [str(name)]
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {name!r}; rename one.")
        if found and found[0] in self.faults:
            raise InputError(self.faults[found[0]])
        return found[0] if found else None

    def percent_signs(self, name: str) -> np.ndarray:
        """Mark the cells of a column that are written with a % sign."""
        column = self.frame[name]
        if column.dtype.kind in "iuf":
            return np.zeros(len(column), dtype=bool)
        return np.asarray(column.astype(str).str.contains("%", na=False), dtype=bool)

    def require(self, name: object, remedy: str = "") -> str:
        if (found := self.find(name)) is None:
            have = ", ".join(map(repr, self.frame.columns[:30]))
            if not re.search(r"[^\W\d]", "".join(self.frame.columns)):
                remedy = "It seems to have no header; add a first line that names the columns."
            raise InputError(f"{self.name} has no column {name!r}; it has {have}. {remedy}".strip())
        return found


def plain(name: object) -> str:
    return " ".join(clean(str(name)).split()).casefold()


def heading_text(heading: object, position: int) -> str:
    return str(heading).replace("\ufeff", "").strip() or f"column {position + 1}"


def check_rows(name: str, rows: float) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{name} has more than {MOST_ROWS:,} rows; split it by person.")


def tidy(table: Table) -> Table:
    """Strip stray spaces, and drop rows and unnamed columns that hold nothing."""
    frame = table.frame
    check_rows(table.name, len(frame))
    headings = frame.columns.tolist()
    names = [heading_text(heading, position) for position, heading in enumerate(headings)]
    frame = frame.set_axis(names, axis=1).copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.SparseDtype):
            frame.isetitem(position, np.asarray(frame.iloc[:, position]))
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(position, _stripped(frame.iloc[:, position]))
    kept = [bool(plain(name)) or frame.iloc[:, n].count() > 0 for n, name in enumerate(headings)]
    if not all(kept):
        frame, headings = frame.loc[:, kept], list(compress(headings, kept))
    if frame.shape[1] and frame.iloc[:, 0].hasnans:
        frame = frame.dropna(how="all")
    return replace(table, frame=frame, headings=headings)


def _stripped(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.StringDtype) and column.head(1000).nunique() > 500:
        return column.str.strip().replace("", None)  # too many distinct cells to visit each
    try:
        cells = column.unique().tolist()
    except TypeError:  # cells that hold lists, which are only ever carried along
        return column
    if all(cell and cell == cell.strip() for cell in cells if isinstance(cell, str)):
        return column
    codes, cells = distinct(column)
    stripped = [cell.strip() or None if isinstance(cell, str) else cell for cell in cells]
    return pd.Series(np.array([*stripped, None], dtype=object)[codes], column.index)


def distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """A column's distinct cells, and each row's position among them; -1 for a blank."""
    codes, cells = pd.factorize(column, size_hint=1024)
    return codes, list(np.asarray(cells)) if cells.dtype.kind == "f" else cells.tolist()
