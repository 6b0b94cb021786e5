"""A fit as text, as HTML and as a table."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import pandas as pd

from vnm_bayes.result.interval import Interval
from vnm_bayes.result.table import Table

CHECKS = {
    "solver": "{}",
    "gap": "within {:.1g} of the highest log-likelihood",
    "replicates": "{:,} replicates",
    "resampled": "resampled by {}",
    "draws": "{:,} draws",
    "r_hat": "R-hat {:.3f}",
    "ess": "{:,.0f} effective",
    "divergences": "{} divergences",
    "clusters": "clustered by {:,} people",
}


def checks(details: Mapping[str, Any]) -> str:
    return ", ".join(form.format(details[key]) for key, form in CHECKS.items() if key in details)


def text_table(heading: str, rows: dict[str, str], flags: Mapping[str, str]) -> str:
    rows = rows | {"flags": ", ".join(flags) or "none"}
    width = max(map(len, rows))
    return "\n".join([heading, *(f"  {name:<{width}}  {value}" for name, value in rows.items())])


def html_table(heading: str, rows: dict[str, str], flags: Mapping[str, str]) -> str:
    rows = rows | ({f"flag: {code}": advice for code, advice in flags.items()} or {"flags": "none"})
    left = 'style="text-align: left"'
    body = "".join(
        f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(value)}</td></tr>"
        for name, value in rows.items()
    )
    return f'<table><tr><th colspan="2" {left}>{escape(heading)}</th></tr>{body}</table>'


def interval_table(intervals: dict[str, Interval], name: str) -> pd.DataFrame:
    return ends_table(intervals.values(), pd.Index(intervals, name="quantity"), name)


def ends_table(intervals: Iterable[Interval], index: pd.Index, name: str) -> pd.DataFrame:
    rows = [(one.estimate, one.lower, one.upper) for one in intervals]
    return Table(rows, index, pd.Index(["estimate", "lower", "upper"], name=name))
