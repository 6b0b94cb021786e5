"""``vnm-bayes fit``: from a file of choices to saved fits, a table and a report."""

from argparse import Namespace
from pathlib import Path

import vnm_bayes as vb
from vnm_bayes.cli import person, study
from vnm_bayes.cli.destinations import FIT_FILES, ResultFolder
from vnm_bayes.cli.options.values import FILE_OPTIONS
from vnm_bayes.cli.output import say
from vnm_bayes.data.sources import matching_files
from vnm_bayes.errors import InputError, check_level
from vnm_bayes.model.assumptions import keywords_in

# What each method writes besides the report: for one person, and for many.
FILES = (
    {"mle": {"mle.nc", "estimates.csv"}, "bayes": {"posterior.nc", "estimates.csv"}},
    {"mle": {"people.csv"}, "bayes": {"people.csv", "population.nc", "estimates.csv"}},
)


def run(arguments: Namespace) -> None:
    check_level(arguments.level)
    choices = _read(arguments)
    many = len(choices.people) > 1
    needs_prior = "free" in (arguments.weighting, arguments.loss_weighting)
    arguments.method = arguments.method or ("bayes" if many or needs_prior else "both")
    limited = arguments.lipschitz or arguments.max_precision or arguments.shape == "free"
    if limited and arguments.method != "mle":
        raise InputError("--lipschitz, --max-precision and --shape free need --method mle.")
    terms = arguments.by or arguments.formula
    if terms and (not many or arguments.method == "mle"):
        raise InputError(
            "--by and --formula are for a population: many people, without --method mle."
        )
    if arguments.baseline and not terms:
        raise InputError("--baseline needs the column in --by or --formula.")
    if arguments.stake is not None and not many:
        raise InputError("--stake is for the tables of a study, which has many people.")
    name = " ".join(filter(None, [Path(arguments.files[0]).stem, arguments.person]))
    methods = ["mle", "bayes"] if arguments.method == "both" else [arguments.method]
    files = sorted({file for method in methods for file in FILES[many][method]})
    folder = ResultFolder(arguments.out, name, ["report.html", *files], FIT_FILES)
    folder.check(matching_files(filter(None, [*arguments.files, arguments.questions])))
    say(choices)
    assumptions = keywords_in(vars(arguments))
    (study if many else person).run(arguments, choices, assumptions, folder)


def _read(arguments: Namespace) -> vb.Choices:
    same = ("a", "b", "questions", "choice", "switch", "codes", "count", "person_pattern", "domain")
    options = {name: getattr(arguments, name) for name in (*same, *FILE_OPTIONS)}
    if arguments.questions and "," in (arguments.choice or ""):
        options["choice"] = arguments.choice.split(",")
    files = arguments.files
    choices = vb.read_choices(
        files if len(files) > 1 else files[0], person=arguments.person_column, **options
    )
    wanted = arguments.select | ({} if arguments.person is None else {"person": arguments.person})
    choices = choices.select(**wanted)
    return choices.pooled() if arguments.pooled else choices
