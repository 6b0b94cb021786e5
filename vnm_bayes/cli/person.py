"""``vnm-bayes fit`` for one person."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

import pandas as pd

import vnm_bayes as vb
from vnm_bayes.cli.destinations import ResultFolder
from vnm_bayes.cli.output import say, write_csv
from vnm_bayes.report.pages import write_person
from vnm_bayes.result.fit import Fit


def run(
    arguments: Namespace, choices: vb.Choices, assumptions: dict[str, Any], folder: ResultFolder
) -> None:
    fits = {}
    if arguments.method != "bayes":
        fits["MLE"] = vb.fit_mle(choices, **assumptions)
    if arguments.method != "mle":
        fits["posterior"] = vb.fit_bayes(choices, **assumptions, seed=arguments.seed)
    summaries = {method: fit.summary(level=arguments.level) for method, fit in fits.items()}
    for method, fit in fits.items():
        say(fit, summaries[method].rename_axis(None))

    with folder.writing() as paths:
        for method, fit in fits.items():
            fit.save(paths[f"{method.lower()}.nc"])
        write_csv(_estimates(fits, summaries, arguments.level), paths["estimates.csv"])
        write_person(paths["report.html"], folder.name, fits, summaries, arguments.level)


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
