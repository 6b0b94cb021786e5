"""Scenarios for the returns on assets, from the tables that people hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, as_floats, freeze
from vnm_bayes.data.dates import date_columns, date_order
from vnm_bayes.data.formats import read_table
from vnm_bayes.data.numbers import read_numbers
from vnm_bayes.data.tables import Source, Table, plain
from vnm_bayes.errors import InputError, check_option, check_whole, is_number, warn

CASH = "cash"
UNITS = ("fraction", "percent", "prices")
# How the Fama-French files mark a missing return.
MISSING_CODES = (-99.99, -999.0)


@dataclass(frozen=True, eq=False, repr=False)
class Returns:
    """Returns over one holding period, as `read_returns` gives them.

    Attributes
    ----------
    assets : tuple
        Their names, ending with ``"cash"``.
    scenarios : ndarray, shape (scenarios, assets)
        Fractions: 0.05 is a gain of 5%.
    probabilities : ndarray
    """

    assets: tuple[object, ...]
    scenarios: Floats
    probabilities: Floats

    def __post_init__(self) -> None:
        freeze(self.scenarios, self.probabilities)

    def to_frame(self) -> pd.DataFrame:
        """Return the scenarios with a column for each asset."""
        return pd.DataFrame(self.scenarios, columns=list(self.assets))

    def __repr__(self) -> str:
        means = self.probabilities @ self.scenarios
        return (
            f"<Returns: {len(self.scenarios):,} scenarios for {len(means) - 1} assets, with means "
            f"of {means[:-1].min():.2%} to {means[:-1].max():.2%}; cash earns {means[-1]:.2%}>"
        )


def read_returns(
    source: Source | ArrayLike,
    *,
    units: str | None = None,
    horizon: int = 1,
    cash_rate: float | str = 0.0,
    weights: ArrayLike | str | None = None,
    assets: Sequence[str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Returns:
    """Read a table with a row for each period or scenario, and a column for each asset.

    Parameters
    ----------
    source : path, DataFrame or array
        A column of dates is recognised and set aside.
    units : {"fraction", "percent", "prices"}, optional
        By default, fractions; a table whose typical size suggests otherwise is refused.
    horizon : int
        The holding period, in rows: 12 for a year of monthly data. Each run of that many rows is
        compounded into one scenario, ``prod(1 + r) - 1``.
    cash_rate : float or str
        What cash earns over the whole holding period, as a fraction; or a column that holds it
        row by row, in the table's units.
    weights : array_like or str, optional
        How likely each row is, or a column that says so. A run takes its last row's weight.
    assets : list of str, optional
        The columns to use. By default, all.
    decimal, encoding, sheet
        As for `read_choices`.

    Examples
    --------
    >>> prices = pd.DataFrame({"year": [2021, 2022, 2023], "fund": [100, 110, 99]})
    >>> vb.read_returns(prices, units="prices", cash_rate=0.02).to_frame()
       fund  cash
    0   0.1  0.02
    1  -0.1  0.02
    """
    if units is not None:
        check_option("units", units, UNITS)
    check_whole("horizon", horizon, 1)
    if not isinstance(cash_rate, str) and not (is_number(cash_rate) and abs(cash_rate) < 1):
        raise InputError(f"cash_rate={cash_rate!r} is not a fraction; write 3% as 0.03.")
    frame = source if isinstance(source, str | PathLike | pd.DataFrame) else _as_frame(source)
    table = read_table(frame, encoding=encoding, sheet=sheet)
    cash, weight = (table.require(x) if isinstance(x, str) else None for x in (cash_rate, weights))
    dates = date_columns(table)
    names = _asset_columns(table, assets, [cash, weight, *dates])
    numbers = read_numbers(table, filter(None, [*names, cash, weight]), decimal)
    values = _checked_values(
        table, {name: numbers[name] for name in filter(None, [*names, cash])}, units
    )
    if isinstance(frame, pd.DataFrame) and len(frame) > len(values):
        row = int(frame.isna().all(axis=1).argmax())
        raise InputError(
            f"Row {row + 1} of the returns is blank throughout; fill it in or drop it."
        )
    likelihoods = _row_weights(numbers[weight] if weight else weights, len(values))

    values, likelihoods = _over_horizon(
        table, dates, values, likelihoods, horizon, units == "prices"
    )
    if cash is None:
        values = np.column_stack([values, np.full(len(values), cash_rate)])
    if not likelihoods.any():
        raise InputError("Every scenario has weight 0; give some a positive weight.")
    labels = (
        {str(label): label for label in frame.columns} if isinstance(frame, pd.DataFrame) else {}
    )
    possible = slice(None) if likelihoods.all() else likelihoods > 0
    return Returns(
        (*(labels.get(name, name) for name in names), CASH),
        values[possible],
        likelihoods[possible] / likelihoods.sum(),
    )


def _over_horizon(
    table: Table, dates: list[str], values: Floats, likelihoods: Floats, horizon: int, prices: bool
) -> tuple[Floats, Floats]:
    """The return over each run of rows, and the weight of the run's last row."""
    span = horizon + prices
    if len(values) <= span:
        raise InputError(
            f"{table.name} has {len(values)} rows, and two scenarios at horizon={horizon} need "
            f"{span + 1}. Give more rows or a shorter horizon."
        )
    if span == 1:
        return values, likelihoods
    order = date_order(table, dates)
    values, likelihoods = values[order], likelihoods[order][span - 1 :]
    if prices:
        return values[horizon:] / values[:-horizon] - 1, likelihoods
    return sliding_window_view(1 + values, horizon, axis=0).prod(axis=-1) - 1, likelihoods


def _as_frame(source: ArrayLike) -> pd.DataFrame:
    if isinstance(source, pd.Series):
        return source.to_frame(source.name or "asset 1")
    if isinstance(source, dict):
        return pd.DataFrame(source)
    values = as_floats("Returns", source)
    if values.ndim not in (1, 2):
        raise InputError("Returns need a row for each scenario and a column for each asset.")
    return pd.DataFrame(values, copy=False).rename(columns=lambda index: f"asset {index + 1}")


def _asset_columns(
    table: Table, assets: Sequence[str] | None, other: list[str | None]
) -> list[str]:
    listed = [assets] if isinstance(assets, str) else assets
    names = [table.require(name) for name in listed or table.frame if listed or name not in other]
    if not names:
        raise InputError(f"{table.name} has no column of returns; give a column for each asset.")
    for name in (name for name in names if plain(name) == CASH):
        raise InputError(
            f"Cash is always on offer, so no asset may be named {name!r}. Rename it, or use "
            f"read_returns(..., cash_rate={name!r})."
        )
    return names


def _checked_values(table: Table, numbers: dict[str, Floats], units: str | None) -> Floats:
    """The table as prices or as fractions, if it can be what `units` says."""
    names, values = list(numbers), np.array(list(numbers.values())).T

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            cell = table.frame[names[column]].iloc[row]
            raise InputError(f"{table.place(row)} has {cell} for {names[column]!r}, {problem}")

    missing = "a missing value. Fill it in, drop the row, or leave the asset out with assets=."
    refuse(~np.isfinite(values), missing)
    if units == "prices":
        refuse(values <= 0, "which is not a price. If these are returns, leave out units='prices'.")
        return values
    if values.min(initial=0) < -1:
        refuse(np.isin(values, MISSING_CODES), missing)
    if units == "percent" and len(values):
        values = values / [1 if table.percent_signs(name).any() else 100 for name in names]
        _check_typical_size(table.name, names, values)
        if len(values) > 20 and np.abs(values).max() < 0.01:
            warn(f"No return in {table.name} reaches 1%. If it holds fractions, leave out units=.")
    elif units is None and len(values):
        _check_typical_size(table.name, names, values)
    refuse(values < -1, "a loss of over 100%. If these are percentages, give units='percent'.")
    return values


def _check_typical_size(table: str, names: list[str], values: Floats) -> None:
    sample = values[:: 1 + len(values) // 2000]
    typical, positive = np.median(np.abs(sample), axis=0), (sample > 0).all(axis=0)
    # A few hand-written scenarios may well be double or nothing.
    large = typical > (0.5 if len(values) > 5 and np.median(typical) > 0.5 else 1)
    drifting = np.median(np.abs(np.diff(values[:2000], axis=0, prepend=0)), axis=0) < typical / 10
    if len(values) > 20 and (positive & drifting & (np.ptp(sample, axis=0) > 0)).all():
        large |= typical > 0.02
    # Nothing earns 10% a period without ever losing, but a T-bill rate in percent looks so.
    large |= (len(values) > 20) & (typical > 0.1) & ((sample >= 0).mean(axis=0) > 0.95)
    for column in np.flatnonzero(large)[:1]:
        guess = (
            "prices"
            if positive[column] and (drifting[column] or typical[column] > 1)
            else "percent"
        )
        raise InputError(
            f"The typical size of {names[column]!r} in {table} is {typical[column]:.3g}, a return "
            f"of {typical[column]:,.0%}; this looks like {guess}. Say what it is with "
            f"read_returns(..., units={guess!r}), or units='fraction' if it is right."
        )


def _row_weights(weights: ArrayLike | None, rows: int) -> Floats:
    values = np.ones(rows) if weights is None else as_floats("weights", weights)
    if values.shape != (rows,) or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"Scenario weights must be {rows} numbers, one a row, each 0 or more.")
    return values
