"""Dates that are spread over several columns, such as a year and a month."""

import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.data.dates import YEAR, YEARS, Reading, as_numbers, holds_numbers, whole_between
from vnm_bayes.data.tables import Table, plain
from vnm_bayes.data.timeline import Timeline
from vnm_bayes.errors import InputError

# Each part of a date below the year, with its highest value.
PARTS = {"month": 12, "quarter": 4, "week": 53, "day": 31}


def part_numbers(column: pd.Series) -> Floats:
    """The numbers in a column such as 3, "Q3" or "March"."""
    if holds_numbers(column):
        return as_numbers(column)
    text = column.astype(str)
    months = pd.to_datetime(text.str[:3], format="%b", errors="coerce").dt.month
    return as_numbers(months if months.notna().any() else text.str.lstrip("QqWwMm"))


def year_and_parts(columns: list[pd.Series], dated: list[Timeline]) -> list[pd.Series]:
    """A year's column, then its month's and the like, if the table has them."""
    named = {plain(column.name): column for column in columns}
    years = [one.cells for one in dated if one.readings[0].format == "%Y"]
    if "year" in named and whole_between(as_numbers(named["year"]), *YEARS):
        years = [named["year"]]
    parts = [
        named[part]
        for part, highest in PARTS.items()
        if part in named and whole_between(part_numbers(named[part]), 1, highest)
    ]
    by_year_alone = bool(years) and years[0].is_unique and "month" not in named
    return [years[0], *parts] if years and parts and not by_year_alone else []


def from_parts(table: Table, parts: list[pd.Series]) -> Timeline:
    """Dates from a year and ever finer parts, each of which divides the one before evenly."""
    years = part_numbers(parts[0])
    if not whole_between(years, *YEARS):
        raise InputError(
            f"Column {parts[0].name!r} of {table.name} does not hold a year in every row. Name the "
            "date's columns year first, as in date=['year', 'month']."
        )
    days, length = (years - 1970) * YEAR, YEAR
    has_month = any(plain(part.name) == "month" for part in parts)
    for part in parts[1:]:
        if not (has_month and plain(part.name) in ("quarter", "week")):
            values = pd.Series(part_numbers(part))
            length /= values.max() - values.min() + 1
            days = days + length * (values - values.min()).to_numpy()
    cells = ["-".join(map(str, row)) for row in zip(*parts, strict=True)]
    name = ", ".join(str(part.name) for part in parts)
    return Timeline(table, pd.Series(cells, name=name), [Reading(days)])


def refuse_unknown_parts(years: Timeline, columns: list[pd.Series]) -> None:
    for column in columns:
        if not years.cells.is_unique and whole_between(part_numbers(column), 1, 53):
            raise InputError(
                f"The years in {years.cells.name!r} of {years.table.name} repeat, and "
                f"{column.name!r} may be the rest of the date. Name the date's columns, year "
                "first, as in date=['year', 'month']; or name the assets with assets=."
            )
