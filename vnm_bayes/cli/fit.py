"""``vnm-bayes fit``: from a file of choices to saved fits, a table and a report."""

from argparse import Namespace
from pathlib import Path

import vnm_bayes as vb
from vnm_bayes.cli import person, study
from vnm_bayes.cli.output import say
from vnm_bayes.errors import InputError, check_level
from vnm_bayes.model.assumptions import Assumptions

# For one person, and for many: what a run writes besides its report.
FILES = (
    {"mle": {"mle.nc", "estimates.csv"}, "bayes": {"posterior.nc", "estimates.csv"}},
    {"mle": {"people.csv"}, "bayes": {"people.csv", "population.nc", "estimates.csv"}},
)


def run(arguments: Namespace) -> None:
    check_level(arguments.level)
    choices = _read(arguments)
    many = len(choices.people) > 1
    arguments.method = arguments.method or ("bayes" if many else "both")
    limited = arguments.lipschitz or arguments.max_precision or arguments.shape == "free"
    if limited and arguments.method != "mle":
        raise InputError("--lipschitz, --max-precision and --shape free need --method mle.")
    if (arguments.by or arguments.sampling) and (not many or arguments.method == "mle"):
        raise InputError(
            "--by and --sampling are for a population: many people, without --method mle."
        )
    if arguments.out:
        _check_folder(arguments.out, FILES[many], arguments.method)
    say(choices)
    name = " ".join(filter(None, [Path(arguments.files[0]).stem, arguments.person]))
    assumptions = {key: getattr(arguments, key) for key in vars(Assumptions())}
    (study if many else person).run(arguments, choices, assumptions, name)


def _check_folder(folder: str, files: dict[str, set[str]], method: str) -> None:
    replaced = files.get(method, files["mle"] | files["bayes"])
    for name in {name for kind in FILES for names in kind.values() for name in names} - replaced:
        if Path(folder, name).exists():
            raise InputError(
                f"{folder} holds an earlier {name}, which would not match the new results. "
                "Give another --out, or remove that file."
            )


def _read(arguments: Namespace) -> vb.Choices:
    same = ("a", "b", "choice", "codes", "count", "person_pattern", "domain")
    options = {name: getattr(arguments, name) for name in (*same, "decimal", "encoding", "sheet")}
    files = arguments.files
    choices = vb.read_choices(
        files if len(files) > 1 else files[0], person=arguments.person_column, **options
    )
    wanted = arguments.select | ({} if arguments.person is None else {"person": arguments.person})
    choices = choices.select(**wanted)
    return choices.pooled() if arguments.pooled else choices
