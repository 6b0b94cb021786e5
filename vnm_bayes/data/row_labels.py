"""Tell the columns that date, number or name a table's rows from those that hold assets.

Content decides. A heading only settles what the content leaves open, as for 1, 2, 3.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.data.date_parts import from_parts, part_numbers, refuse_unknown_parts, year_and_parts
from vnm_bayes.data.dates import (
    YEARS,
    Reading,
    as_numbers,
    could_be_dates,
    date_readings,
    holds_numbers,
    is_monotonic,
    whole_between,
)
from vnm_bayes.data.tables import Table, plain
from vnm_bayes.data.timeline import Timeline
from vnm_bayes.errors import InputError

TIME_WORDS = "date|datum|datetime|time|timestamp|year|quarter|month|week|day|period"
TIME_HEADING = re.compile(rf"(\D*[ _.])?({TIME_WORDS})s?([ _.]\D*)?")
NO_HEADING = re.compile(r"column 1|unnamed: 0")


class RowLabels(NamedTuple):
    """The `columns` that hold no asset; and the `timeline`, unless the rows have none."""

    columns: list[str]
    timeline: Timeline | None


def find_row_labels(
    table: Table,
    taken: Collection[str],
    date: Sequence[str],
    date_format: str | None,
    *,
    assets_known: bool,
) -> RowLabels:
    """Look in the index and among the columns that are not `taken`. `date` names the dates."""
    columns = [column for name, column in table.frame.items() if name not in taken]
    levels = _index_levels(table)
    declared = _declared(table, [*columns, *levels], date, date_format)
    # Nearly every column of assets ends here, for speed.
    columns = [column for column in columns if _may_label(column)]
    dated = _dated(table, columns, levels)
    parts = year_and_parts([*columns, *levels], dated)
    exact = [one for one in dated if one.readings[0].format != "%Y"]
    timeline = declared or max(exact, key=lambda one: one.cells.nunique(), default=None)
    if parts and (timeline is None or timeline.cells.nunique() == 1):
        timeline = from_parts(table, parts)
    if timeline is None and dated:
        timeline = dated[0]
        if not assets_known:
            refuse_unknown_parts(timeline, columns)

    aside = [*(one.cells for one in exact), *parts, *([timeline.cells] if timeline else [])]
    names = [*filter(None, map(table.find, date)), *(column.name for column in aside)]
    others = [column for column in columns if column.name not in names]
    numbers = [column for column in others if holds_numbers(column)]
    counters = [column for column in numbers if _counts_rows(column, timeline)]
    words = [column for column in others if _names_rows(table, column)]
    names += [column.name for column in (*counters, *words)]
    if timeline is None:
        doubtful = [x for x in numbers if x.name not in names and _may_be_dates(x)]
        if doubtful and not assets_known:
            raise InputError(
                f"Column {doubtful[0].name!r} of {table.name}, which starts with "
                f"{doubtful[0].iloc[0]}, may hold dates or an asset. Give "
                f"date={doubtful[0].name!r}, or list it in assets=."
            )
        timeline = _without_dates(table, [*doubtful, *counters], [*words, *levels])
    return RowLabels([name for name in names if name in table.frame], timeline)


def _index_levels(table: Table) -> list[pd.Series]:
    """Each level of the index that a table came with."""
    index = table.frame.index
    levels = [index.get_level_values(n) for n in range(index.nlevels) if table.has_own_index]
    return [pd.Series(level, name=level.name or "the index") for level in levels]


def _may_label(column: pd.Series) -> bool:
    if not holds_numbers(column):
        return True
    first = as_numbers(column.head(3))
    return bool((first == first.round()).all() or (first > 1).any())


def _dated(table: Table, columns: list[pd.Series], levels: list[pd.Series]) -> list[Timeline]:
    found = [Timeline(table, column, date_readings(column)) for column in columns]
    for level in levels:
        readings = date_readings(level)
        if level.dtype.kind in "iu":  # part of a long run of row numbers will look like dates
            readings = [one for one in readings if np.isfinite(one.days).all()]
        found.append(Timeline(table, level, readings))
    return [timeline for timeline in found if timeline.readings]


def _declared(
    table: Table, columns: list[pd.Series], date: Sequence[str], date_format: str | None
) -> Timeline | None:
    levels = {plain(level.name): level for level in _index_levels(table)}
    named = [
        levels[plain(name)]
        if plain(name) in levels and not table.find(name)
        else table.frame[table.require(name)]
        for name in date
    ]
    if len(named) > 1:
        return from_parts(table, named)
    if not named and date_format is None:
        return None
    for column in named or columns:
        if readings := date_readings(column, date_format):
            return Timeline(table, column, readings)
    if date_format is not None:
        where = f"{named[0].name!r} has {str(named[0].iloc[0])!r}" if named else "no column fits"
        raise InputError(
            f"The dates of {table.name} are not written as date_format={date_format!r}: {where}. "
            "Correct the format."
        )
    return _numbered(table, named[0])


def _numbered(table: Table, column: pd.Series) -> Timeline:
    """A timeline of plain numbers. Long ones out of order may be dates such as 31012020."""
    values = as_numbers(column)
    usable = np.isfinite(values).all() and (is_monotonic(values) or _are_row_numbers(values))
    short = bool(np.all(values == values.round()) and np.all(values < 10_000))
    return Timeline(table, column, [Reading(values)] if usable or short else [], in_days=False)


def _are_row_numbers(values: Floats) -> bool:
    return values.min() in (0, 1) and bool((np.diff(np.sort(values)) == 1).all())


def _counts_rows(column: pd.Series, timeline: Timeline | None) -> bool:
    """Whether numbers count the rows or the time, or repeat a part of the dates."""
    values, heading = as_numbers(column), plain(column.name)
    timely = bool(TIME_HEADING.fullmatch(heading))
    if timeline is None and timely and values.min() >= YEARS[0] and is_monotonic(values):
        return True  # such as 2020.25, or a spreadsheet's day numbers
    if not whole_between(values, 0, 2**53):
        return False
    if NO_HEADING.fullmatch(heading):  # an index that pandas saved
        return True
    if _are_row_numbers(values):
        return timely or heading in ("index", "scenario") or len(values) > 5
    if timeline is None or not timeline.readings or not timeline.in_days:
        return False
    dates = pd.to_datetime(timeline.readings[0].days, unit="D", errors="coerce")
    parts = [dates.month, dates.quarter, dates.day, dates.day_of_week, dates.isocalendar().week]
    return any(np.array_equal(values, part) for part in [dates.year, *(parts if timely else [])])


def _names_rows(table: Table, column: pd.Series) -> bool:
    """Whether a column of text, such as bust and boom, names the rows, and is no broken asset."""
    heading = plain(column.name)
    if column.dtype.kind != "O" or holds_numbers(column):
        return False
    text = column.astype(str)
    if text.str.fullmatch(r"[-+]?\d+/\d+", na=False).mean() > 0.5:
        return False
    if TIME_HEADING.fullmatch(heading) or NO_HEADING.fullmatch(heading) or heading == "scenario":
        return True
    if text.str.contains(r"(?:^|\D)(?:19|20)\d\d(?:\D|$)", na=False).all():  # dates of some form
        return True
    worded = all(cell[:1].isalpha() for cell in map(str, text))
    return column.name == table.frame.columns[0] and text.is_unique and worded


def _may_be_dates(column: pd.Series) -> bool:
    """Whether numbers could as well be the dates as an asset."""
    values, heading = as_numbers(column), plain(column.name)
    if could_be_dates(values):
        return True
    if not TIME_HEADING.fullmatch(heading) and heading != "scenario":
        return False
    whole, large = whole_between(values, 0, 2**63), bool(values.min() >= YEARS[0])
    steps = np.diff(values)
    return large or bool(whole and steps.any() and np.mean(steps == np.median(steps)) > 0.5)


def _without_dates(
    table: Table, numbers: list[pd.Series], labels: list[pd.Series]
) -> Timeline | None:
    """Where labels may be dates that cannot be read, no order is assumed."""
    for column in labels:
        if holds_numbers(column):
            values = as_numbers(column)
            unread = not (np.diff(values) > 0).all() and could_be_dates(values)
        else:
            has_digits = re.search(r"\d", str(column.iloc[0]))
            months = whole_between(part_numbers(column), 1, 12)
            unread = bool(has_digits or months or TIME_HEADING.fullmatch(plain(column.name)))
        if unread:
            return Timeline(table, column, [])
    headed = [column for column in numbers if not NO_HEADING.fullmatch(plain(column.name))]
    return _numbered(table, (headed or numbers)[0]) if numbers else None
