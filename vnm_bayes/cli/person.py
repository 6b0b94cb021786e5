"""``vnm-bayes fit`` for one person."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

import pandas as pd

import vnm_bayes as vb
from vnm_bayes.cli.output import folder_for, say, write_csv
from vnm_bayes.report.pages import write_person
from vnm_bayes.result.fit import Fit


def run(arguments: Namespace, choices: vb.Choices, assumptions: dict[str, Any], name: str) -> None:
    fits = {}
    if arguments.method != "bayes":
        fits["MLE"] = vb.fit_mle(choices, **assumptions)
    if arguments.method != "mle":
        fits["posterior"] = vb.fit_bayes(choices, **assumptions, seed=arguments.seed)
    summaries = {method: fit.summary(level=arguments.level) for method, fit in fits.items()}
    for method, fit in fits.items():
        say(fit, summaries[method].rename_axis(None))

    folder = folder_for(arguments.out, name)
    for method, fit in fits.items():
        fit.save(folder / f"{method.lower()}.nc")
    write_csv(_estimates(fits, summaries, arguments.level), folder / "estimates.csv")
    write_person(folder / "report.html", name, fits, summaries, arguments.level)
    written = ", ".join(f"{method.lower()}.nc" for method in fits)
    print(f"Wrote report.html, estimates.csv, {written} to {folder.resolve()}")


def _estimates(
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
