"""Find the closing prices in a table of quotes: Open, High, Low, Close, Volume and the like."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from vnm_bayes.data.numbers import read_numbers, readings
from vnm_bayes.data.tables import Table, plain
from vnm_bayes.errors import InputError

FIELDS = (
    r"(?P<adjusted>adj(?:usted)?[ ._]*close|adjusted)|(?P<close>close(?:/last| price)?)"
    r"|(?P<last>last|price)|(?P<open>open)|(?P<high>high)|(?P<low>low)|(?P<volume>vol(?:ume)?)"
)
# A field alone, after a ticker as in AAPL.Close, or before one as in Close_AAPL.
HEADINGS = [
    re.compile(form.format(FIELDS), re.IGNORECASE)
    for form in (
        r"(?:\d\. )?(?:{})(?P<ticker>)(?: price|\.\d*|\*+)?",
        r"(?P<ticker>.+?)[ ._](?:{})",
        r"(?:{})[ ._](?P<ticker>.+)",
    )
]


def closing_prices(
    table: Table, assets: list[str], decimal: str | None
) -> tuple[Table, list[str]] | None:
    """The table with a column of prices for each ticker, and their names; None if not quotes.

    Prices that are adjusted for splits and dividends are preferred.
    """
    body, headings = _two_level_headings(table)
    if assets and len(body.frame) == len(table.frame) and all(map(table.find, assets)):
        return None  # columns that the user names are used as they are
    tickers: dict[str, dict[str, int]] = defaultdict(dict)
    for position, heading in enumerate(headings):
        if found := _field_and_ticker(heading):
            field, ticker = found
            if tickers[ticker].setdefault(field, position) != position and field == "close":
                raise InputError(
                    f"{table.name} has several closing prices, and no ticker above each. Keep the "
                    "dates and one column for each asset, under the asset's name."
                )

    prices, quoted = {}, set[int]()
    for ticker, fields in tickers.items():
        closes = [fields[field] for field in ("adjusted", "close") if field in fields]
        if {"last", "open", "high", "low"} <= fields.keys():
            closes.append(fields["last"])
        in_group = len(fields) > 1 or any(len(headings[position]) > 1 for position in closes)
        if closes and in_group and _are_quotes(body, fields, decimal):
            prices[ticker or body.frame.columns[closes[0]]] = closes[0]
            quoted.update(fields.values())
    if not prices:
        return None
    others = [position for position in range(len(headings)) if position not in quoted]
    frame = body.frame.iloc[:, [*others, *prices.values()]]
    names = [*(_other_name(body, headings[n], n) for n in others), *prices]
    faults = {
        name: table.faults[old]
        for name, old in zip(names, frame.columns, strict=True)
        if old in table.faults
    }
    frame = frame.set_axis(names, axis=1)
    return replace(body, frame=frame, headings=names, faults=faults), list(prices)


def _two_level_headings(table: Table) -> tuple[Table, list[tuple[str, ...]]]:
    """Each column's headings. yfinance saves a second row of them, and a third for the dates."""
    frame = table.frame
    headings = [
        tuple(map(str, heading)) if isinstance(heading, tuple) else (name,)
        for name, heading in zip(frame.columns, table.headings, strict=True)
    ]
    if len(frame) < 3 or frame.shape[1] < 2:
        return table, headings
    words = all(isinstance(cell, str) and not readings(cell) for cell in frame.iloc[0, 1:])
    if words and str(frame.iat[0, 0]).isalpha():  # and so neither a date nor a price
        # pandas.read_csv numbers the headings that repeat: SPY, SPY.1, SPY.2.
        stems = {name: re.sub(r"\.\d+$", "", name) for name in frame}
        upper = [stems[name] if stems[name] in frame else name for name in frame]
        headings = list(zip(upper, map(str, frame.iloc[0]), strict=True))
        frame = frame.iloc[1:]
    if len(headings[0]) > 1 and frame.iloc[0, 1:].isna().all() and str(frame.iat[0, 0]).isalpha():
        headings[0], frame = (frame.iat[0, 0],), frame.iloc[1:]
    return replace(table, frame=frame), headings


def _field_and_ticker(heading: tuple[str, ...]) -> tuple[str, str] | None:
    found = []
    for level, text in enumerate(heading):
        forms = HEADINGS if len(heading) == 1 else HEADINGS[:1]
        if match := next(filter(None, (form.fullmatch(text) for form in forms)), None):
            field = next(name for name, x in match.groupdict().items() if x and name != "ticker")
            ticker = " ".join(heading[:level] + heading[level + 1 :]) or match["ticker"]
            found.append((text.isupper(), field, ticker))
    # In ("Close", "LOW"), the one in capitals is the ticker.
    return min(found, key=lambda one: one[0])[1:] if found else None


def _other_name(table: Table, heading: tuple[str, ...], position: int) -> str:
    return " ".join(filter(plain, heading)) or str(table.frame.columns[position])


def _are_quotes(table: Table, fields: dict[str, int], decimal: str | None) -> bool:
    """Whether the columns hold one asset's prices, as their headings say."""
    kept = {field: position for field, position in fields.items() if field != "volume"}
    frame = table.frame.iloc[:200, list(kept.values())].set_axis(list(kept), axis=1)
    prices = pd.DataFrame(read_numbers(replace(table, frame=frame), kept, decimal)).dropna()
    unadjusted = prices.drop(columns="adjusted", errors="ignore")
    # Most rows will do, as sources have their slips.
    plausible = (prices > 0).all(axis=1) & ~(unadjusted.max(axis=1) > 2 * unadjusted.min(axis=1))
    if {"high", "low"} <= kept.keys():
        plausible &= prices["high"] >= prices["low"]
    if np.sum(plausible) >= 0.8 * len(plausible):
        return True
    if "volume" in fields:
        raise InputError(
            f"{table.name} has the headings of quotes, such as "
            f"{table.frame.columns[fields['volume']]!r}, but its numbers are not one asset's "
            "prices. Name the columns to use with assets=."
        )
    return False
