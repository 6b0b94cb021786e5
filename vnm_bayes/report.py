"""Results to keep and share: a tidy table, and one self-contained page."""

import base64
import io
from collections.abc import Callable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from vnm_bayes import __version__
from vnm_bayes.diagnostics.checks import surprises
from vnm_bayes.files import atomic
from vnm_bayes.result.display import facts
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import number


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table in which a spreadsheet will take no text for a formula."""

    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    with atomic(path) as scratch:
        table.map(as_text).rename(columns=as_text).to_csv(scratch, index=False)


def estimates(
    fits: Mapping[str, Fit], summaries: Mapping[str, pd.DataFrame], level: float
) -> pd.DataFrame:
    """A row for each method and quantity."""
    tables = [
        summaries[method]
        .rename_axis(columns=None)
        .reset_index()
        .assign(
            method=method, interval=fit.uncertainty.kind, level=level, flags=" ".join(fit.flags)
        )
        .assign(person=next(iter(fit.choices.people), None))
        for method, fit in fits.items()
    ]
    first = ["person", "method", "quantity", "estimate", "lower", "upper"]
    return pd.concat(tables)[[*first, "interval", "level", "flags"]]


def write_report(
    path: Path,
    name: str,
    fits: Mapping[str, Fit],
    summaries: Mapping[str, pd.DataFrame],
    level: float,
) -> None:
    from vnm_bayes.plots.checks import plot_calibration
    from vnm_bayes.plots.curves import plot_utility

    last = list(fits.values())[-1]
    rows = surprises(last)
    odd = [
        (row + 1, *map(str, last.choices[row]), rows["choice"][row], rows["probability"][row])
        for row in rows.index
    ]
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters["number"] = number
    template = resources.files("vnm_bayes").joinpath("report.html").read_text("utf-8")
    page = pages.from_string(template).render(
        version=__version__,
        name=name,
        counts=last.choices.summary().drop("people"),
        flags=[(method, *item) for method, fit in fits.items() for item in fit.flags.items()],
        method=last.method,
        summaries=summaries,
        facts=[facts(fit) for fit in fits.values()],
        surprises=odd,
        utility=picture(lambda ax: plot_utility(fits, level=level, ax=ax)),
        calibration=picture(lambda ax: plot_calibration(fits, ax=ax)),
    )
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def picture(draw: Callable[[Any], object]) -> str:
    """A plot as a data URL."""
    from matplotlib.figure import Figure

    drawing, buffer = Figure(figsize=(7, 4.2), layout="constrained"), io.BytesIO()
    draw(drawing.subplots())
    drawing.savefig(buffer, format="png", dpi=150)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
