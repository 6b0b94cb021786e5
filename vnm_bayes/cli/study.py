"""``vnm-bayes fit`` for many people."""

from argparse import Namespace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

import vnm_bayes as vb
from vnm_bayes.cli.destinations import ResultFolder
from vnm_bayes.cli.output import say, write_csv
from vnm_bayes.plots.populations import comparable_effects, draw_effects
from vnm_bayes.population.members import formula_of
from vnm_bayes.population.regressors import Regressors
from vnm_bayes.report.pages import write_study
from vnm_bayes.result.summary import check_stake

# Below this many people, starting more processes takes longer than it saves.
PARALLEL = 100


def run(
    arguments: Namespace, choices: vb.Choices, assumptions: dict[str, Any], folder: ResultFolder
) -> None:
    level, fitted = arguments.level, dict[str, vb.Fits | vb.Population]()
    sections: dict[str, pd.DataFrame] = {}
    effects = None
    shown = {"stake": arguments.stake, "level": level}
    _check(arguments, choices)
    if arguments.method != "mle":
        fitted["posterior"] = population = vb.fit_population(
            choices, formula=arguments.formula, by=arguments.by, **assumptions, seed=arguments.seed
        )
        sections = _sections(population, arguments.baseline, shown)
        if population.uncertainty.regressors.terms:
            effects = Figure(layout="constrained")
            draw_effects(comparable_effects(population, arguments.baseline, **shown), effects, 2)
    if arguments.method != "bayes":
        jobs = -1 if len(choices.people) >= PARALLEL else None
        fitted["MLE"] = vb.fit_each(choices, jobs=jobs, **assumptions)
    say(*fitted.values())
    for heading, table in sections.items():
        say(heading, table.rename_axis(None))
    people = {method: fits.to_frame(**shown) for method, fits in fitted.items()}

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
        write_study(
            paths["report.html"],
            folder.name,
            choices,
            main,
            sections,
            people,
            level,
            effects=effects,
        )


def _check(arguments: Namespace, choices: vb.Choices) -> None:
    """Refuse now what the tables would refuse after a long fit."""
    if arguments.stake is not None:
        check_stake(arguments.stake, choices.domain)
    if arguments.baseline:
        formula = formula_of(arguments.formula, arguments.by)
        Regressors.of(choices[choices.answered], formula).baselines(arguments.baseline)


def _sections(
    population: vb.Population, baseline: dict[str, Any] | None, shown: dict[str, Any]
) -> dict[str, pd.DataFrame]:
    sections = {"The typical person": population.summary(**shown)}
    sections["Standard deviation between people"] = population.spread(**shown)
    if population.by is not None:
        for group in population.groups:
            heading = f"The typical person with {population.by} = {group}"
            sections[heading] = population.summary(at={population.by: group}, **shown)
        heading = f"Difference in {population.by}:"
        table = population.contrasts(baseline=(baseline or {}).get(population.by), **shown)
    elif population.uncertainty.regressors.terms:
        heading, table = "Effect of", population.effects(baseline=baseline, **shown)
    else:
        return sections
    references = population.uncertainty.regressors.baselines(baseline or {})
    for term, own in table.groupby(level=0, sort=False):
        bases = [f"{name}[{level}]" for name, level in references.items() if f"{name}[" in term]
        against = f", against {' and '.join(bases)}" if bases and not population.by else ""
        sections[f"{heading} {term}{against}"] = own.droplevel(0)
    return sections
