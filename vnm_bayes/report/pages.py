"""Fill in the pages' templates."""

import base64
import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from vnm_bayes import __version__
from vnm_bayes.data.choices import Choices
from vnm_bayes.diagnostics.checks import surprises
from vnm_bayes.files import atomic
from vnm_bayes.plots.checks import plot_calibration
from vnm_bayes.plots.curves import plot_utility
from vnm_bayes.result.fit import Fit, facts
from vnm_bayes.result.flags import GENERAL
from vnm_bayes.result.interval import number

if TYPE_CHECKING:
    from vnm_bayes.population.each import Fits
    from vnm_bayes.population.result import Population

MOST_PEOPLE = 200


def write_person(
    path: Path,
    name: str,
    fits: Mapping[str, Fit],
    summaries: Mapping[str, pd.DataFrame],
    level: float,
) -> None:
    last = list(fits.values())[-1]
    rows = surprises(last)
    odd = [
        (row + 1, *map(str, last.choices[row]), rows["choice"][row], rows["probability"][row])
        for row in rows.index
    ]
    _write(
        path,
        "person.html",
        name=name,
        counts=last.choices.summary().drop("people"),
        flags=[(method, *item) for method, fit in fits.items() for item in fit.flags.items()],
        method=last.method,
        summaries=summaries,
        facts=[facts(fit) for fit in fits.values()],
        surprises=odd,
        utility=_picture(lambda ax: plot_utility(fits, level=level, ax=ax)),
        calibration=_picture(lambda ax: plot_calibration(fits, ax=ax)),
    )


def write_study(
    path: Path,
    name: str,
    choices: Choices,
    fitted: "Population | Fits",
    sections: Mapping[str, pd.DataFrame],
    people: Mapping[str, pd.DataFrame],
    level: float,
) -> None:
    from vnm_bayes.plots.populations import plot_population
    from vnm_bayes.population import result as population

    flags = [
        (
            method,
            code,
            f"{count:,} of {len(table):,} people, who are marked below. {GENERAL.get(code, '')}",
        )
        for method, table in people.items()
        for code, count in table["flags"].str.split().explode().value_counts().items()
    ]
    whole = fitted if isinstance(fitted, population.Population) else None
    _write(
        path,
        "study.html",
        name=name,
        counts=choices.summary(),
        flags=[("population", *item) for item in (whole.flags.items() if whole else ())] + flags,
        curves=_picture(lambda ax: plot_population(fitted, level=level, ax=ax)),
        sections=sections,
        people={
            method: table.filter(regex="(?<! lower)(?<! upper)$")
            for method, table in people.items()
        },
        most=MOST_PEOPLE,
        facts=None if whole is None else population.facts(whole),
    )


def _write(path: Path, template: str, **content: Any) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("vnm_bayes", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters["number"] = number
    with atomic(path) as scratch:
        scratch.write_text(
            pages.get_template(template).render(version=__version__, **content), "utf-8"
        )


def _picture(draw: Callable[[Any], object]) -> str:
    """A plot as a data URL."""
    drawing, buffer = Figure(figsize=(7, 4.2), layout="constrained"), io.BytesIO()
    draw(drawing.subplots())
    drawing.savefig(buffer, format="png", dpi=150)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
