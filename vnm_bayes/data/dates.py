"""Find a table's dates, and put its rows in their order."""

import re
import warnings

import numpy as np
import pandas as pd

from vnm_bayes.data.tables import Table, plain
from vnm_bayes.errors import InputError, warn

DATE_NAME = re.compile(
    r"(dates?|datum|datetime|time(stamp)?|year|quarter|month|week|day|period|scenario)"
    r"|column 1|unnamed: 0"
)


def _is_date(column: pd.Series) -> bool:
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    if DATE_NAME.fullmatch(plain(column.name)):
        return True
    if column.dtype.kind == "i":  # row numbers, years, or digits such as 192607 and 20140102
        if plain(column.name) == "index" and (column.diff()[1:] == 1).all():
            return True
        digits = r"(18|19|20)\d\d((0[1-9]|1[0-2])([0-3]\d)?)?"
        rising = column.is_monotonic_increasing or column.is_monotonic_decreasing
        return rising and len(column) > 5 and all(re.fullmatch(digits, str(x)) for x in column)
    return column.dtype.kind != "f" and bool(
        column.head(20)
        .astype(str)
        .str.contains(r"^\d{4}[-/]\d|^\d+[-/.]\w+[-/.]\d{2,4}(?:\s|$)")
        .all()
    )


def date_columns(table: Table) -> list[str]:
    """The columns that hold dates. A row such as "Total" among them is refused."""
    kinds = zip(table.frame.columns.tolist(), table.frame.dtypes.tolist(), strict=True)
    maybe = [name for name, dtype in kinds if dtype.kind != "f" or DATE_NAME.fullmatch(plain(name))]
    dates = [name for name in maybe if _is_date(table.frame[table.require(name)])]
    for name in dates:
        dated = table.frame[name].astype(str).str.contains(r"\d", na=False).to_numpy()
        if 0.8 * len(dated) < dated.sum() < len(dated):
            row = int(dated.argmin())
            raise InputError(
                f"{table.place(row)} has {table.frame[name].iloc[row]!r} for {name!r}, which is "
                "no date; correct it, or delete the row."
            )
    return dates


def date_order(table: Table, dates: list[str]) -> np.ndarray:
    """The rows from earliest to latest; as they stand, if there are no dates."""
    frame = table.frame
    if not dates and not isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        text = pd.Series(frame.index, name="row")
        if text.dtype.kind in "iuf" or not _is_date(text):
            return np.arange(len(frame))
    coarse_first = {"year": -4, "quarter": -3, "month": -2, "week": -1}
    dates = sorted(dates, key=lambda name: coarse_first.get(plain(name), 0))
    keys = [frame[name] for name in dates] or [pd.Series(frame.index)]
    readings = [_as_times(key) for key in keys]
    orders = [
        np.lexsort([choices[min(which, len(choices) - 1)] for choices in reversed(readings)])
        for which in range(2)
        if all(readings)
    ]
    rows = np.arange(len(frame))
    in_turn = [order for order in orders if (order == rows).all() or (order == rows[::-1]).all()]
    agreed = in_turn or (orders if orders and (orders[0] == orders[1]).all() else [])
    if not agreed or pd.concat(keys, axis=1).duplicated().any():
        raise InputError(
            f"The dates of {table.name} repeat or cannot be put in order. Give each row its own "
            "date, written like 2024-01-31."
        )
    order = agreed[0]
    if len(keys) == 1 and not pd.to_numeric(keys[0].astype(str), errors="coerce").notna().all():
        gaps = (np.diff(days[order]) for days in readings[0])
        _warn_of_gap(table, order, min((steps for steps in gaps if steps.min() > 0), key=np.max))
    return np.asarray(order)


def _warn_of_gap(table: Table, order: np.ndarray, steps: np.ndarray) -> None:
    if steps.max() > max(1.9 * np.median(steps), 14):
        warn(
            f"{table.place(order[steps.argmax() + 1])} comes {steps.max():.0f} days after the date "
            "before it, so holding periods across that gap are too long. Fill the gap, or use only "
            "the rows on one side of it."
        )


def _as_times(column: pd.Series) -> list[np.ndarray]:
    """The ways to read a column as days or numbers: month first, and day first."""
    if column.dtype.kind in "iuf":
        return [] if column.isna().any() else [column.to_numpy()]
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    text = column.astype(str)
    if (numbers := pd.to_numeric(text, errors="coerce")).notna().all():
        return [numbers.to_numpy()]
    year_first = text.str.match(r"\d{4}").all()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        times = [
            pd.to_datetime(text, dayfirst=dayfirst and not year_first, errors="coerce", utc=True)
            for dayfirst in (False, True)
        ]
    return [
        ((one - one.min()) / pd.Timedelta(days=1)).to_numpy() for one in times if one.notna().all()
    ]
