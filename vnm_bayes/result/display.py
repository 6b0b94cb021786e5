"""A fit as text, as HTML and as a table."""

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.lottery import Lottery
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
    quartiles = np.linspace(*fit.domain, 5)[1:-1]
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
    return pd.DataFrame(
        [(one.estimate, one.lower, one.upper) for one in intervals.values()],
        pd.Index(intervals, name="quantity"),
        pd.Index(["estimate", "lower", "upper"], name=name),
    )


def named_outcomes(domain: Domain, outcomes: Floats | None = None) -> dict[str, float]:
    """A row's name for utility at each outcome, by default at the domain's quartiles."""
    digits = 4 + int(np.log10(np.abs(domain).max() / domain.width) + 0.5)
    if outcomes is not None:
        return {f"u({outcome:,.10g})": outcome for outcome in outcomes}
    return {
        f"u({number(outcome) if digits <= 4 else f'{outcome:,.{digits + 2}g}'})": outcome
        for outcome in np.linspace(*domain, 5)[1:-1]
    }


def named_stakes(domain: Domain) -> dict[str, float]:
    """The stake at which to show loss aversion, if the domain allows one, with its row's name."""
    stake = min(-domain.low / 2, domain.high / 4)
    return {f"loss aversion at {number(stake)}": stake} if stake > 0 else {}


def parameters(fit: "Fit", level: float) -> dict[str, Interval]:
    doubt = fit.uncertainty
    return {
        name: Interval(doubt.estimates[name] if fit.precision else np.nan, *ends, level, doubt.kind)
        for name, ends in doubt.parameters(level).items()
    }


def summary(fit: "Fit", level: float) -> pd.DataFrame:
    low, high = fit.domain
    precision = fit.precision_interval(level=level)
    with np.errstate(divide="ignore"):
        sigmas = 1 / np.array([precision.estimate, precision.upper, precision.lower])
    rows = {"precision": precision, "sigma": Interval(*sigmas, level, precision.kind)}  # type: ignore[call-arg]
    for name, outcome in named_outcomes(fit.domain).items():
        rows[name] = fit.expected_utility(Lottery({outcome: 1}), level=level)
    gamble = Lottery({low: 0.5, high: 0.5})
    rows["certainty equivalent"] = fit.certainty_equivalent(gamble, level=level)
    for name, stake in named_stakes(fit.domain).items():
        rows[name] = fit._loss_aversion(stake, level)
    return interval_table(rows | parameters(fit, level), fit.interval_name(level))
