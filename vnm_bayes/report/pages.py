"""Fill in the pages' templates."""

import base64
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from vnm_bayes import __version__
from vnm_bayes.data.choices import Choices
from vnm_bayes.diagnostics.alternatives import check_assumptions
from vnm_bayes.diagnostics.checks import surprises
from vnm_bayes.errors import SolverError, warn
from vnm_bayes.files import atomic
from vnm_bayes.plots.checks import plot_calibration
from vnm_bayes.plots.curves import plot_utility
from vnm_bayes.plots.weighting import plot_weighting
from vnm_bayes.report import findings
from vnm_bayes.report.advice import SHARED, as_option, for_commands
from vnm_bayes.report.numbers import Estimate, place
from vnm_bayes.report.people import MOST_PEOPLE, label, people_rows
from vnm_bayes.result.display import checks
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import number
from vnm_bayes.result.summary import typical_outcomes

if TYPE_CHECKING:
    from vnm_bayes.population.each import Fits
    from vnm_bayes.population.result import Population

# The method, the flag's code, and its advice.
type Flag = tuple[str, str, str]


def write_person(
    path: Path,
    name: str,
    fits: Mapping[str, Fit],
    summaries: Mapping[str, pd.DataFrame],
    level: float,
) -> None:
    """The findings are those of the last fit."""
    method, last = list(fits.items())[-1]
    rows = surprises(last)
    odd = [
        (row + 1, *map(str, last.choices[row]), rows["choice"][row], rows["probability"][row])
        for row in rows.index
    ]
    alternatives = _alternatives(last)
    who = "this group as a whole" if last.choices.is_pooled else "this person"
    write_page(
        path,
        "person.html",
        name=name,
        counts=last.choices.summary(),
        findings=[
            *findings.attitudes(last, summaries[method], who, level),
            *findings.caveats(last, level),
            *findings.doubts(alternatives),
        ],
        flags=_merged(flag for method, fit in fits.items() for flag in _flags(method, fit.flags)),
        method=method,
        summaries=summaries,
        facts={method: _facts(fit) for method, fit in fits.items()},
        surprises=odd,
        alternatives=alternatives,
        has_family=bool(last.assumptions.family),
        weighting=last.assumptions.weighting
        and picture(lambda ax: plot_weighting(fits, level=level, ax=ax)),
        utility=picture(lambda ax: plot_utility(fits, level=level, ax=ax)),
        calibration=picture(lambda ax: plot_calibration(fits, ax=ax)),
    )


def write_study(
    path: Path,
    name: str,
    choices: Choices,
    fitted: "Population | Fits",
    sections: Mapping[str, pd.DataFrame],
    people: Mapping[str, pd.DataFrame],
    level: float,
    pooled: Fit | None = None,
    effects: Figure | None = None,
) -> None:
    """The findings are those of `fitted`, whose table is the first of `people`.

    The first of any `sections` is the typical person's.
    `pooled` is an MLE of everyone's answers, to set beside a population's typical person.
    """
    from vnm_bayes.plots.populations import plot_population
    from vnm_bayes.population.result import Population

    first = next(iter(people.values()))
    found = findings.head_counts(first, choices.domain) + findings.switchers(first)
    flags, together, outcomes = [], {}, typical_outcomes(choices)
    if isinstance(fitted, Population):
        typical = fitted.typical
        opening = next(iter(sections.values())) if sections else typical.summary(level=level)
        found[:0] = findings.attitudes(typical, opening, "the typical person", level)
        found += findings.caveats(typical, level)
        flags += _flags("population", fitted.flags)
        together = {"posterior": typical}
        if pooled is not None:
            flags += _flags("pooled MLE", pooled.flags)
            together["MLE"] = pooled
    else:
        found += findings.caveats(next(iter(fitted.values())), level, each=True)
    for method, table in people.items():
        for code, count in table["flags"].str.split().explode().value_counts().items():
            who = f"{count:,} of {len(table):,} people, marked below."
            flags += _flags(method, {code: f"{who} {SHARED.get(code, 'See people.csv.')}"})
    compared = together if len(together) > 1 else {}
    write_page(
        path,
        "study.html",
        name=name,
        counts=choices.summary(),
        findings=found,
        flags=_merged(flags),
        curves=picture(lambda ax: plot_population(fitted, level=level, ax=ax)),
        summaries={method: fit.summary(outcomes, level=level) for method, fit in compared.items()},
        utility=compared and picture(lambda ax: plot_utility(compared, level=level, ax=ax)),
        effects=effects and _data_url(effects),
        sections=sections,
        intervals={method: table.columns.name for method, table in people.items()},
        people=people_rows(people),
        left_out=max(map(len, people.values())) - MOST_PEOPLE,
        domain=choices.domain,
        facts={method: _facts(fit) for method, fit in together.items()},
    )


def _alternatives(fit: Fit) -> pd.DataFrame | None:
    """What other assumptions would gain, by their options. The report can do without them."""
    if "no_signal" in fit.flags:
        return None
    try:
        return check_assumptions(fit).rename(index=as_option)
    except SolverError as error:
        warn(f"The report leaves out other assumptions, as one could not be fitted. {error}")
        return None


def _flags(method: str, flags: Mapping[str, str]) -> list[Flag]:
    return [(method, code, for_commands(code, message)) for code, message in flags.items()]


def _merged(flags: Iterable[Flag]) -> list[Flag]:
    """Say once what several methods have to say."""
    methods = defaultdict(list)
    for method, code, advice in flags:
        methods[code, advice].append(method)
    return [(" and ".join(names), code, advice) for (code, advice), names in methods.items()]


def _facts(fit: Fit) -> str:
    """The model and its checks, without the solver's gap, which is only rounding."""
    reason = fit.assumptions.reason
    checked = checks({key: fit.details[key] for key in fit.details.keys() - {"solver", "gap"}})
    model = f"{fit.assumptions}, as {reason}" if reason else str(fit.assumptions)
    return f"{model}; {checked}." if checked else f"{model}."


def write_page(path: Path, template: str, **content: Any) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("vnm_bayes", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters.update(number=number, label=label, place=place)
    pages.globals["Estimate"] = Estimate
    with atomic(path) as scratch:
        scratch.write_text(
            pages.get_template(template).render(version=__version__, **content), "utf-8"
        )


def picture(draw: Callable[[Any], object]) -> str:
    """A plot as a data URL, small enough for its words to be read on a phone."""
    drawing = Figure(figsize=(5, 3.6), layout="constrained")
    draw(drawing.subplots())
    return _data_url(drawing)


def _data_url(drawing: Figure) -> str:
    buffer = io.BytesIO()
    drawing.savefig(buffer, format="png", dpi=200)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
