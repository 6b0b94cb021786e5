"""Put a table's rows in the order of their dates."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.dates import Reading, is_monotonic
from vnm_bayes.data.numbers import readings
from vnm_bayes.data.tables import Table
from vnm_bayes.errors import InputError, warn


@dataclass(frozen=True)
class Timeline:
    """The `cells` that order a table, and each way to read them: none, if they cannot be read.

    Row numbers order a table too, but are not `in_days`.
    """

    table: Table
    cells: pd.Series
    readings: list[Reading]
    in_days: bool = True

    def check(self) -> None:
        """Refuse a row, such as "Total", that has no date, and dates that start afresh."""
        if not self.readings:
            return
        days = self.readings[0].days
        dated = np.flatnonzero(np.isfinite(days))
        again = dated[days[dated] == days[dated[0]]][1:] if dated.size else dated
        if again.size and again[0] > 5 and again[0] < len(days) - 1:
            before = dated[dated < again[0]]
            if any(is_monotonic(one.days[before]) for one in self.readings):
                raise second_table(self.table, before[-1] + 1)
        if len(dated) < len(days):
            row = int(np.isfinite(days).argmin())
            cell = f"{str(self.cells.iloc[row])!r} for {self.cells.name!r}"
            if row == len(dated) and self.table.frame.iloc[row + 1 :, -1].count() > 1:
                raise InputError(
                    f"{self.table.place(row)} has {cell}, and no row from there on is dated like "
                    "those above. If a second table starts there, delete all of it; or else write "
                    "every date one way."
                )
            raise InputError(
                f"{self.table.place(row)} has {cell}, which is no date like the others. Correct "
                "it, delete the row, or say how they are written with date_format=."
            )

    def order(self) -> Indices:
        """The rows from earliest to latest, if every sensible reading agrees on that."""
        distinct = [one for one in self.readings if pd.Index(one.days).is_unique]
        if self.readings and not distinct:
            row = int(pd.Index(self.readings[0].days).duplicated().argmax())
            raise InputError(
                f"{self.table.place(row)} repeats the date {self.cells.iloc[row]}. Give each date "
                "one row, with a column for each asset; or name the dates with date=."
            )
        trusted = [one.days for one in distinct if is_monotonic(one.days) or not one.doubtful]
        sensible = [days for days in trusted if is_monotonic(days) or not _has_gap(days)] or trusted
        orders = [np.argsort(days) for days in sensible]
        if not orders or any((order != orders[0]).any() for order in orders):
            raise InputError(
                f"The dates of {self.table.name}, such as {str(self.cells.iloc[0])!r} in "
                f"{self.cells.name!r}, cannot be put in one sure order. Say how they are written, "
                "as in date_format='%d/%m/%Y', or give date=False if the rows already run from "
                "earliest to latest."
            )
        if self.in_days and all(map(_has_gap, sensible)):
            steps = min((np.diff(days[orders[0]]) for days in sensible), key=np.max)
            warn(
                f"{self.table.place(orders[0][steps.argmax() + 1])} comes {steps.max():.0f} days "
                "after the date before it, so holding periods across that gap are too long. Fill "
                "the gap, or use only the rows on one side of it."
            )
        return orders[0]


def _has_gap(days: Floats) -> bool:
    steps = np.diff(np.sort(days))
    return bool(steps.max() > max(1.9 * np.median(steps), 14))


def second_table(table: Table, row: int) -> InputError:
    return InputError(
        f"{table.place(row)}: a second table starts here. Keep one table: delete this row and all "
        "below it, or save each table in a file of its own."
    )


def refuse_second_header(table: Table) -> None:
    """Refuse a row of names among the numbers, as the files of Kenneth French's library have."""
    frame = table.frame
    if frame.shape[1] < 2 or frame.dtypes.iloc[-1].kind != "O":
        return
    worded = frame.iloc[:, -1].astype(str).str.contains("[A-Za-z]", na=False).to_numpy()
    if worded.mean() > 0.5:
        return

    def words(row: int) -> int:
        """How many distinct cells a row has, if all are words and none is a number."""
        cells = {str(cell) for cell in frame.iloc[row].dropna()}
        return len(cells) * all(re.search("[A-Za-z]", x) and not readings(x) for x in cells)

    for row in (np.flatnonzero(worded[1:-1]) + 1).tolist():
        if not readings(str(frame.iat[row, -1])) and words(row) >= frame.shape[1] - 1:
            while row > 0 and words(row - 1):  # its title
                row -= 1
            raise second_table(table, row)
