"""``vnm-bayes fit``: from a file of choices to saved fits, a table and a report."""

from argparse import Namespace
from pathlib import Path

import vnm_bayes as vb
from vnm_bayes.cli.output import folder_for, say
from vnm_bayes.errors import InputError, check_level
from vnm_bayes.report import estimates, write_csv, write_report


def run(arguments: Namespace) -> None:
    check_level(arguments.level)
    choices = _read(arguments)
    limits = {"lipschitz": arguments.lipschitz, "max_precision": arguments.max_precision}
    if arguments.method != "mle" and (any(limits.values()) or arguments.shape == "free"):
        raise InputError("--lipschitz, --max-precision and --shape free need --method mle.")
    assumptions = {"shape": arguments.shape, "sigma": arguments.sigma, **limits}
    name = " ".join(filter(None, [Path(arguments.files[0]).stem, arguments.person]))
    say(choices)
    if len(choices.people) > 1:
        raise InputError(
            f"These are the choices of {len(choices.people):,} people. Choose one with --person "
            f"{choices.people[0]}, or give --pooled. In Python, fit_each fits them all."
        )

    for method, kept in (("mle", "posterior.nc"), ("bayes", "mle.nc")):
        if arguments.out and arguments.method == method and Path(arguments.out, kept).exists():
            raise InputError(
                f"{arguments.out} holds an earlier {kept}, which would not match the new results. "
                "Give another --out, or remove that file."
            )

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
    write_csv(estimates(fits, summaries, arguments.level), folder / "estimates.csv")
    write_report(folder / "report.html", name, fits, summaries, arguments.level)
    written = ", ".join(f"{method.lower()}.nc" for method in fits)
    print(f"Wrote report.html, estimates.csv, {written} to {folder.resolve()}")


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
