"""``vnm-bayes fit`` for many people."""

from argparse import Namespace
from typing import Any

import pandas as pd

import vnm_bayes as vb
from vnm_bayes.cli.destinations import ResultFolder
from vnm_bayes.cli.output import say, write_csv
from vnm_bayes.report.pages import write_study
from vnm_bayes.result.summary import typical_outcomes

# Below this many people, starting more processes takes longer than it saves.
PARALLEL = 100


def run(
    arguments: Namespace, choices: vb.Choices, assumptions: dict[str, Any], folder: ResultFolder
) -> None:
    level, fitted = arguments.level, dict[str, vb.Fits | vb.Population]()
    sections: dict[str, pd.DataFrame] = {}
    if arguments.method != "mle":
        fitted["posterior"] = population = vb.fit_population(
            choices, by=arguments.by, method=arguments.sampling, **assumptions, seed=arguments.seed
        )
        sections = _sections(population, level)
    if arguments.method != "bayes":
        jobs = -1 if len(choices.people) >= PARALLEL else None
        fitted["MLE"] = vb.fit_each(choices, jobs=jobs, **assumptions)
    say(*fitted.values())
    for heading, table in sections.items():
        say(heading, table.rename_axis(None))
    people = {method: fits.to_frame(level=level) for method, fits in fitted.items()}

    tables = pd.concat(
        {method: table.reset_index() for method, table in people.items()}, names=["method"]
    )
    with folder.writing() as paths:
        if sections:
            population.save(paths["population.nc"])
            estimates = pd.concat(sections, names=["of"]).reset_index()
            write_csv(
                estimates.assign(level=level, flags=" ".join(population.flags)),
                paths["estimates.csv"],
            )
        write_csv(tables.reset_index("method").assign(level=level), paths["people.csv"])
        main = next(iter(fitted.values()))
        write_study(paths["report.html"], folder.name, choices, main, sections, people, level)


def _sections(population: vb.Population, level: float) -> dict[str, pd.DataFrame]:
    outcomes = typical_outcomes(population.choices)
    sections = {"The typical person": population.typical.summary(outcomes, level=level)}
    sections["Standard deviation between people"] = population.spread(level=level)
    for group, typical in population.groups.items():
        sections[f"The typical person with {population.by} = {group}"] = typical.summary(
            outcomes, level=level
        )
    if population.groups:
        for pair, table in population.contrasts(level=level).groupby(level=0, sort=False):
            sections[f"Difference in {population.by}: {pair}"] = table.droplevel(0)
    return sections
