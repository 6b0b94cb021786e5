"""Scenarios for the returns on assets, from the tables that people hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, as_floats, freeze
from vnm_bayes.data.formats import read_table
from vnm_bayes.data.history import History, date_range, holding_period, is_dated
from vnm_bayes.data.numbers import read_numbers
from vnm_bayes.data.quotes import closing_prices
from vnm_bayes.data.row_labels import find_row_labels
from vnm_bayes.data.tables import Source, Table, plain
from vnm_bayes.data.timeline import Timeline, refuse_second_header
from vnm_bayes.data.units import UNITS, checked_values
from vnm_bayes.data.weights import Weights, refuse_probabilities, row_weights
from vnm_bayes.errors import InputError, check_option, check_whole, is_number, warn

CASH = "cash"


@dataclass(frozen=True, eq=False, repr=False)
class Returns:
    """Returns over one holding period, as `read_returns` gives them.

    Attributes
    ----------
    assets : tuple
        Their names, ending with ``"cash"``.
    scenarios : ndarray, shape (scenarios, assets)
        Fractions: 0.05 is a gain of 5%.
    probabilities : ndarray, shape (scenarios,)
        How likely each scenario is. They sum to 1.
    holding_period : str
        How long a scenario lasts, such as ``"12 months"``, as far as the table says.
    history : History or None
        The rows from which the scenarios were made, if they have dates or a `horizon` above 1, or
        are prices. A portfolio resamples them for its `Portfolio.history_interval`.
    dates : (str, str) or None
        The dates of the earliest and the latest row, in words, if the table leaves no doubt.

    Examples
    --------
    >>> vb.read_returns({"stocks": [0.3, -0.2]}).assets
    ('stocks', 'cash')
    """

    assets: tuple[object, ...]
    scenarios: Floats
    probabilities: Floats
    holding_period: str = holding_period(None, 1)
    history: History | None = None
    dates: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        freeze(self.scenarios, self.probabilities)

    def to_frame(self) -> pd.DataFrame:
        """Return the scenarios with a column for each asset.

        Returns
        -------
        DataFrame
            Fractions, with a row for each scenario.

        Examples
        --------
        >>> vb.read_returns({"stocks": [0.3, -0.2]}).to_frame()
           stocks  cash
        0     0.3   0.0
        1    -0.2   0.0
        """
        return pd.DataFrame(self.scenarios, columns=list(self.assets))

    def __repr__(self) -> str:
        means = self.probabilities @ self.scenarios
        return (
            f"<Returns: {len(self.scenarios):,} scenarios for {len(means) - 1} assets over "
            f"{self.holding_period}, with means of {means[:-1].min():.2%} to "
            f"{means[:-1].max():.2%}; cash earns {means[-1]:.2%}>"
        )


def read_returns(
    source: Source | ArrayLike,
    *,
    units: str | None = None,
    horizon: int = 1,
    cash_rate: float | str = 0.0,
    weights: Weights | str | None = None,
    assets: Sequence[str] | None = None,
    date: str | Sequence[str] | Literal[False] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Returns:
    """Read a table with a row for each period or scenario, and a column for each asset.

    Parameters
    ----------
    source : path, DataFrame or array
        Dates and the names of rows are set aside. Quotes (Open, High, Low, Close, Volume) are read
        as their closing prices, adjusted if the table has those.
    units : str, optional
        ``"fraction"`` (0.03), ``"percent"`` (3), ``"gross"`` (1.03) or ``"prices"``. By default,
        fractions; a table whose typical size suggests otherwise is refused.
    horizon : int
        The holding period, in rows: 12 for a year of monthly data. Each run of that many rows is
        compounded into one scenario, ``prod(1 + r) - 1``.
    cash_rate : float or str
        What cash earns over the whole holding period, as a fraction; or a column that holds it
        row by row, in the table's units.
    weights : array_like, Series, mapping or str, optional
        How likely each row is, or a column that says so. A Series or a mapping is matched to the
        rows by label. A run takes its last row's weight.
    assets : list of str, optional
        The columns to use, or the tickers in a table of quotes. By default, all.
    date : str, list of str or False, optional
        The column of dates; or those of their parts, year first. By default, it is found by its
        content. False takes the rows in the order in which they stand.
    date_format : str, optional
        How the dates are written, such as ``"%d/%m/%y"``. Needed only where that is in doubt.
    decimal : str, optional
        ``"."`` or ``","``. Needed only where no cell shows what ``1,200`` means.
    encoding : str, optional
        Of a text file that is not UTF-8.
    sheet : str or int, optional
        Of a workbook with several tables.

    Returns
    -------
    Returns
        The scenarios over one holding period, with cash as the last asset.

    Raises
    ------
    InputError
        Naming the row, the value and the remedy.

    Warns
    -----
    VnmBayesWarning
        If the dates have a gap, or the numbers seem to be in other units.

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
    _check_date_options(date, date_format)
    table = _table(source, encoding, sheet)
    names = _listed(assets)
    if quotes := closing_prices(table, names, decimal):
        table, names, units = quotes[0], names or quotes[1], units or "prices"
    refuse_second_header(table)
    cash, weight = (table.require(x) if isinstance(x, str) else None for x in (cash_rate, weights))
    names = [table.require(name) for name in names]
    taken = list(filter(None, [*names, cash, weight]))
    labels = find_row_labels(table, taken, _listed(date), date_format, assets_known=bool(names))
    timeline = None if date is False else labels.timeline
    if timeline:
        timeline.check()
    names = names or [table.require(x) for x in table.frame if x not in (*taken, *labels.columns)]
    _check_assets(table, names)

    numbers = read_numbers(table, filter(None, [*names, cash, weight]), decimal)
    if assets is None and weights is None:
        refuse_probabilities(table, {name: numbers[name] for name in names})
    values = checked_values(table, {x: numbers[x] for x in filter(None, [*names, cash])}, units)
    likelihoods = row_weights(numbers[weight] if weight else weights, table, labels)
    values, likelihoods = _by_period(
        table, timeline, values, likelihoods, horizon, units == "prices"
    )
    if cash is None:
        by_period = cash_rate if horizon == 1 else (1 + float(cash_rate)) ** (1 / horizon) - 1
        values = np.column_stack([values, np.full(len(values), by_period)])
    history = History(values, likelihoods, horizon)
    values, likelihoods = history.scenarios()
    if cash is None and horizon > 1:
        values[:, -1] = cash_rate  # free of the rounding that compounding leaves
    if cash is None:
        _check_cash_rate(values[:, :-1], float(cash_rate))
    if not likelihoods.any():
        raise InputError("Every scenario has weight 0; give some a positive weight.")
    headings = dict(zip(table.frame, table.headings, strict=True))
    possible = slice(None) if likelihoods.all() else likelihoods > 0
    in_time = horizon > 1 or units == "prices" or is_dated(timeline)
    return Returns(
        (*(headings[name] if str(headings[name]) == name else name for name in names), CASH),
        values[possible],
        likelihoods[possible] / likelihoods.sum(),
        holding_period(timeline, horizon),
        history if in_time else None,
        date_range(timeline),
    )


def _by_period(
    table: Table,
    timeline: Timeline | None,
    values: Floats,
    likelihoods: Floats,
    horizon: int,
    prices: bool,
) -> tuple[Floats, Floats]:
    """Each period's returns and weight; from the earliest on, if their order matters."""
    span = horizon + prices
    if len(values) <= span:
        raise InputError(
            f"{table.name} has {len(values)} rows, and two scenarios at horizon={horizon} need "
            f"{span + 1}. Give more rows or a shorter horizon."
        )
    if span == 1:
        return values, likelihoods
    order = timeline.order() if timeline else np.arange(len(values))
    values, likelihoods = values[order], likelihoods[order]
    return (values[1:] / values[:-1] - 1, likelihoods[1:]) if prices else (values, likelihoods)


def _check_date_options(date: object, date_format: object) -> None:
    if date is True:
        raise InputError("date=True names no column; give the column's name, or leave it out.")
    if date_format is None:
        return
    if date is False or len(_listed(date)) > 1:
        raise InputError(f"A format is for one column of dates; with date={date!r}, leave it out.")
    try:
        pd.to_datetime(["1"], format=date_format, errors="coerce")
        valid = isinstance(date_format, str) and "%" in date_format
    except (ValueError, TypeError, re.error):
        valid = False
    if not valid:
        raise InputError(f"date_format={date_format!r} is no format; write it like '%d/%m/%Y'.")


def _listed(names: Any) -> list[str]:
    if names is None or names is False:
        return []
    return list(names) if pd.api.types.is_list_like(names) else [names]


def _table(source: Source | ArrayLike, encoding: str | None, sheet: str | int | None) -> Table:
    frame = source if isinstance(source, str | PathLike | pd.DataFrame) else _as_frame(source)
    table = read_table(frame, encoding=encoding, sheet=sheet)
    if isinstance(frame, pd.DataFrame) and len(frame) > len(table.frame):
        row = int(frame.isna().all(axis=1).argmax())
        raise InputError(
            f"Row {row + 1} of the returns is blank throughout; fill it in or drop it."
        )
    if table.frame.empty:
        raise InputError(f"{table.name} holds no returns; give more rows, and a column an asset.")
    header = " ".join(table.frame.columns)
    if not table.has_own_index and re.fullmatch(r"[\W\d]*\d[.,]\d[\W\d]*", header):
        raise InputError(f"{table.name} has no header; add a first line that names the columns.")
    return table


def _as_frame(source: ArrayLike) -> pd.DataFrame:
    if isinstance(source, pd.Series):
        return source.to_frame(source.name or "asset 1")
    if isinstance(source, dict):
        return pd.DataFrame(source)
    values = as_floats("Returns", source)
    if values.ndim not in (1, 2):
        raise InputError("Returns need a row for each scenario and a column for each asset.")
    return pd.DataFrame(values, copy=False).rename(columns=lambda index: f"asset {index + 1}")


def _check_assets(table: Table, names: list[str]) -> None:
    if not names:
        raise InputError(f"{table.name} has no column of returns; give a column for each asset.")
    if cash := [name for name in names if plain(name) == CASH]:
        raise InputError(
            f"Cash is always on offer, so no asset may be named {cash[0]!r}. Rename it, or use "
            f"read_returns(..., cash_rate={cash[0]!r})."
        )


def _check_cash_rate(scenarios: Floats, rate: float) -> None:
    """Cash that clearly beats every asset usually has a year's rate, or one in percent."""
    means = scenarios.mean(axis=0)
    if rate > 0 and len(scenarios) >= 60 and (rate > means + scenarios.std(axis=0) / 4).all():
        warn(
            f"cash_rate={rate:g} is far above every asset's mean return over the holding period, "
            f"of which the highest is {means.max():.2g}. Give it as a fraction, for that period, "
            "and check horizon=."
        )
