"""A fit as text, as HTML and as a table."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from vnm_bayes.result.interval import Interval, number

if TYPE_CHECKING:
    from vnm_bayes.result.fit import Fit

CHECKS = {
    "solver": "{}",
    "gap": "within {:.1g} of the highest log-likelihood",
    "draws": "{:,} draws",
    "r_hat": "R-hat {:.3f}",
    "ess": "{:,.0f} effective",
    "divergences": "{} divergences",
    "disagreement": "chains within {:.3f} in utility",
}


def facts(fit: "Fit") -> tuple[str, dict[str, str]]:
    """What a reader first wants to know; all of it is quick to compute."""
    quartiles = fit.domain.quartiles
    who = "".join(f" by {person}" for person in fit.choices.people)
    utilities = zip(quartiles, fit.utility(quartiles), strict=True)
    checks = (form.format(fit.details[key]) for key, form in CHECKS.items() if key in fit.details)
    estimates = ", ".join(
        f"{name} = {number(value)}" for name, value in fit.uncertainty.estimates.items()
    )
    return f"{type(fit).__name__}: {fit.method}, {fit.assumptions}", {
        "answers": f"{fit.choices.n_answers:,.10g}{who} on the domain {fit.domain}",
        "utility": ", ".join(f"u({number(x)}) = {u:.3f}" for x, u in utilities),
        **({"parameters": estimates} if estimates else {}),
        "noise": f"sigma = {number(fit.sigma)}, precision = {number(fit.precision)}",
        "log-likelihood": f"{fit.log_likelihood:,.2f}",
        "checks": ", ".join(checks),
        "bands": fit.interval_name() + "s",
    }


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
    return pd.DataFrame(rows, index, pd.Index(["estimate", "lower", "upper"], name=name))
