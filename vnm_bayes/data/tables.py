"""A table whose rows know where they came from."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from vnm_bayes.errors import InputError

type Source = str | PathLike[str] | pd.DataFrame

MOST_ROWS = 10_000_000
BLANKS = ["", "NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "None", "#N/A", ".", "-"]


@dataclass(frozen=True)
class Table:
    """A table without its empty rows. The index holds each row's line, or else its own label."""

    frame: pd.DataFrame
    name: str
    index_is: str = "index"
    semicolons: bool = False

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
            return str(name)
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {name!r}; rename one.")
        return str(found[0]) if found else None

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
    return " ".join(str(name).replace("\ufeff", "").split()).casefold()


def check_rows(name: str, rows: float) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{name} has more than {MOST_ROWS:,} rows; split it by person.")


def tidy(table: Table) -> Table:
    """Strip stray spaces, and drop rows and unnamed columns that hold nothing."""
    frame = table.frame
    check_rows(table.name, len(frame))
    names = [str(name).replace("\ufeff", "").strip() for name in frame.columns]
    frame = frame.set_axis([name or f"column {n}" for n, name in enumerate(names, 1)], axis=1)
    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(position, _stripped(frame.iloc[:, position]))
    if not all(names):
        kept = [bool(name) or frame.iloc[:, n].count() > 0 for n, name in enumerate(names)]
        frame = frame.loc[:, kept]
    if frame.shape[1] and frame.iloc[:, 0].hasnans:
        frame = frame.dropna(how="all")
    return replace(table, frame=frame)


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
