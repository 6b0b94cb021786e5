"""The ways in which a column can be read as dates."""

import re
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.data.numbers import readings

YEAR = 365.25  # days
YEARS = (1800, 2100)
NUMBER_FORMATS = ("%Y%m%d", "%Y%m", "%Y", "%Y.%m", "%m.%Y")
# Too like one another to be read without being declared.
UNCLEAR_FORMATS = ("%d%m%Y", "%m%d%Y", "%m%Y", "%y%m%d", "%d%m%y", "%m%d%y")
# For text whose fields `_fields` has joined with hyphens.
TEXT_FORMATS = [
    "%Y%m%d",
    *(
        order.format(y=year, m=month)
        for order in ("{y}-{m}-%d", "%d-{m}-{y}", "{m}-%d-{y}", "{y}-{m}", "{m}-{y}")
        for year, month in product(("%Y", "%y"), ("%m", "%b"))
    ),
]
TIME_OF_DAY = re.compile(r"(?<=\d),?[ T]+(?=\d\d?:\d\d)")
QUARTER = re.compile(r"(?<!\d)([1-4])q(?=[ -]?\d)|q([1-4])")
# Weekdays, the endings of ordinals, and the letter in 2020m1.
FILLERS = {"mon", "tue", "wed", "thu", "fri", "sat", "sun", "st", "nd", "rd", "th", "m"}


class Reading(NamedTuple):
    """A column as days since 1970, with NaN where a cell does not fit the `format`.

    A reading is `doubtful` if the cells could well be something else: Jan-01 may be a day.
    """

    days: Floats
    format: str = ""
    doubtful: bool = False


def date_readings(column: pd.Series, date_format: str | None = None) -> list[Reading]:
    """The readings that fit most cells of a column; none, if it does not hold dates."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind == "M":
        return [Reading(as_days(column))]
    if date_format is not None:
        found = [Reading(_declared(column, date_format), date_format)]
    elif not holds_numbers(column):
        found = _text_readings(column)
    else:
        found = _number_readings(column)
    fitting = [np.isfinite(reading.days) for reading in found]
    most = max((fits.sum() for fits in fitting), default=0)
    return [
        reading
        for reading, fits in zip(found, fitting, strict=True)
        if fits.sum() == most > 0 and (fits.mean() >= 0.5 or fits[:6].all())
    ]


def holds_numbers(column: pd.Series) -> bool:
    """Whether most of the first cells are numbers. 12/2022 is not taken for a fraction."""
    if column.dtype.kind != "O":
        return column.dtype.kind in "iuf"
    cells = [str(cell) for cell in column.head(9).dropna()]
    numbers = sum(bool(readings(cell)) and not re.fullmatch(r"\d+/\d+", cell) for cell in cells)
    return numbers >= len(cells) / 2


def could_be_dates(values: Floats) -> bool:
    """Whether whole numbers fit a format such as 31012020, or step as years or day numbers do."""
    if not whole_between(values, YEARS[0], np.inf):
        return False
    if len(values) <= 5:
        steps = set(np.abs(np.diff(values)).tolist())
        regular = is_monotonic(values) and len(steps) == 1 and max(steps) <= 10
        return regular and whole_between(values, *YEARS)
    return is_monotonic(values) or any(
        np.isfinite(_parse_numbers(values[:50], one)).all() for one in UNCLEAR_FORMATS
    )


def whole_between(values: Floats, low: float, high: float) -> bool:
    return bool(((values == values.round()) & (values >= low) & (values <= high)).all())


def is_monotonic(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def as_numbers(column: pd.Series) -> Floats:
    """A column's plain numbers, with NaN for any other cell."""
    if column.dtype.kind not in "iuf":
        column = pd.to_numeric(column.astype(str).str.replace(",", "."), errors="coerce")
    values = column.to_numpy(float, na_value=np.nan)
    return np.where(np.isinf(values), np.nan, values)


def as_days(times: pd.Series | pd.Index) -> Floats:
    """Days since 1970."""
    stamps = pd.to_datetime(pd.Index(times), utc=True).tz_localize(None).to_numpy()
    return np.asarray((stamps - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def _parse(text: pd.Series, date_format: str) -> Floats:
    days = as_days(pd.to_datetime(text, format=date_format, errors="coerce", utc=True))
    known = np.unique(days[np.isfinite(days)])
    if "%y" in date_format and len(known) > 1:
        # pandas takes 68 for 2068 and 69 for 1969. The century starts in the widest gap instead.
        gaps = np.diff(known)
        if gaps.max() > 101 * YEAR - np.ptp(known):
            return np.where(days > known[gaps.argmax()], days - 100 * YEAR, days)
    return days


def _declared(column: pd.Series, date_format: str) -> Floats:
    if column.dtype.kind in "iuf":
        return _parse_numbers(as_numbers(column), date_format)
    if pd.api.types.infer_dtype(column) in ("date", "datetime"):
        return as_days(column)
    return _parse(column.astype(str), date_format)


def _parse_numbers(values: Floats, date_format: str) -> Floats:
    """Parse numbers, after putting back the zeros that they lost, as in 010220 or 2020.10."""
    example = pd.Timestamp(2000, 12, 31).strftime(date_format)
    decimals = len(example.partition(".")[2])
    text = pd.Series([f"{value:0{len(example)}.{decimals}f}" for value in values], dtype=object)
    exact = np.isclose(values, values.round(decimals), rtol=0, atol=1e-9)
    return np.where(exact, _parse(text, date_format), np.nan)


def _number_readings(column: pd.Series) -> list[Reading]:
    # A quick look spares columns of returns: a date has a year before or after its point.
    first = as_numbers(column.head(3))
    after_point = first % 1 * 10_000
    if not ((first >= YEARS[0]) | (first > 1) & (after_point // 1000 == 2)).any():
        return []
    values, found = as_numbers(column), []
    for date_format in NUMBER_FORMATS:
        if np.isfinite(_parse_numbers(first, date_format)).any():
            days = _parse_numbers(values, date_format)
            years = 1970 + (days + 2) // YEAR
            days = np.where((years >= YEARS[0]) & (years <= YEARS[1]), days, np.nan)
            # Row numbers and prices pass through the range of years, and leave it.
            strays = date_format == "%Y" and (np.isnan(days) & np.isfinite(values)).any()
            if _calendar_like(days, date_format) and not strays:
                found.append(Reading(days, date_format))
    return found


def _calendar_like(days: Floats, date_format: str) -> bool:
    """Whether numbers step as dates do, and not as prices such as 1950, 2010, 1985 would."""
    steps = np.diff(np.unique(days[np.isfinite(days)]))
    longest = {"%Y%m%d": np.inf, "%Y": 366, "%Y%m": 366}.get(date_format, 93)
    return bool(steps.size and np.median(steps) <= longest)


def _text_readings(column: pd.Series) -> list[Reading]:
    def split(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
        parts = [[*TIME_OF_DAY.split(str(cell), maxsplit=1), "0:00"] for cell in cells.tolist()]
        return pd.Series([_fields(part[0]) for part in parts]), pd.Series([x[1] for x in parts])

    first = split(column.head(3))[0]
    formats = [one for one in TEXT_FORMATS if np.isfinite(_parse(first, one)).any()]
    if not formats:
        return []
    dates, clock = split(column)
    times = as_days(
        pd.to_datetime("1970-01-01 " + clock, format="mixed", errors="coerce", utc=True)
    )
    found = [
        Reading(_parse(dates, one) + times, one, doubtful="%y" in one and "%d" not in one)
        for one in formats
    ]
    fractions = bool(readings(str(column.iloc[0])))  # such as 1/10
    return [
        one for one in found if not (fractions and one.doubtful) or _calendar_like(one.days, "%Y%m")
    ]


def _fields(date: str) -> str:
    """A date's fields, joined by hyphens: "Friday, January 5th, 2024" becomes "jan-5-2024"."""
    months = {"1": " mar ", "2": " jun ", "3": " sep ", "4": " dec "}
    date = QUARTER.sub(lambda quarter: months[quarter[1] or quarter[2]], date.lower())
    fields = [x if x.isdigit() else x[:3] for x in re.findall(r"[0-9]+|[a-z]+", date)]
    return "-".join(field for field in fields if field not in FILLERS)
