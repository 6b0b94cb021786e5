"""``vnm-bayes class``: from a class's codes to a report, with the MLE beside the posterior."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

import vnm_bayes as vb
from vnm_bayes.cli.destinations import CLASS_FILES, FIT_FILES, ResultFolder
from vnm_bayes.cli.output import say, write_csv
from vnm_bayes.errors import InputError, check_level
from vnm_bayes.model.assumptions import keywords_in
from vnm_bayes.report.pages import write_study


def run(arguments: Namespace) -> None:
    level = arguments.level
    check_level(level)
    page = vb.Questionnaire.load(arguments.page)
    choices = page.read_codes(arguments.file, encoding=arguments.encoding)
    if len(choices.people) < 2:
        raise InputError(
            f"{arguments.file} has only one student's code; a class needs two or more."
        )
    name = Path(arguments.file).stem
    folder = ResultFolder(arguments.out, name, CLASS_FILES, [*FIT_FILES, *CLASS_FILES])
    folder.check([arguments.page, arguments.file])
    say(choices)

    assumptions = keywords_in(vars(arguments))
    # One shape for every fit, so that only the method differs. In any class, some like risk.
    assumptions["shape"] = arguments.shape or "increasing"
    each, pooled = vb.fit_each(choices, **assumptions), vb.fit_mle(choices.pooled(), **assumptions)
    population = vb.fit_population(choices, **assumptions, seed=arguments.seed)
    say(population)
    people = {"posterior": population.to_frame(level=level), "MLE": each.to_frame(level=level)}

    table = pd.concat(people, names=["method"]).reset_index().assign(level=level)
    with folder.writing() as paths:
        write_csv(choices.to_frame(), paths["choices.csv"])
        write_csv(table, paths["people.csv"])
        population.save(paths["population.nc"])
        write_study(paths["report.html"], name, choices, population, {}, people, level, pooled)
