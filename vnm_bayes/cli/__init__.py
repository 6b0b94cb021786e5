"""The ``vnm-bayes`` command. A command's module is imported only when it runs."""

import io
import os
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from vnm_bayes.cli.arguments import parser
from vnm_bayes.errors import InputError, SolverError, VnmBayesWarning
from vnm_bayes.report.advice import for_commands


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name may hold letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = parser().parse_args(argv)
    os.environ.setdefault("MPLBACKEND", "agg")
    with warnings.catch_warnings():
        warnings.simplefilter("default", VnmBayesWarning)
        warnings.showwarning = lambda message, *_, **__: print(
            "warning:", in_options(message, arguments), file=sys.stderr
        )
        try:
            module = "classroom" if arguments.command == "class" else arguments.command
            import_module(f"vnm_bayes.cli.{module}").run(arguments)
        except (InputError, SolverError) as error:
            print("error:", in_options(error, arguments), file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("\nInterrupted.", file=sys.stderr)
            return 130
    return 0


def in_options(message: object, arguments: Namespace) -> str:
    """Reword a remedy for the command line: ``units='percent'`` becomes ``--units percent``."""

    def option(found: re.Match[str]) -> str:
        name = "person_column" if found[1] == "person" and "give person=" in text else found[1]
        if name not in arguments:
            return found[0]
        return f"--{name.replace('_', '-')} {found[2] or ''}".strip() + (" " if found[3] else "")

    text = for_commands(str(message).partition(":")[0], str(message))
    text = text.replace("See each fit's flags, or to_frame().", "The report says who, and why.")
    text = re.sub(r"read_returns\(\.\.\., (.*?)\)", r"\1", text)
    text = text.replace("domain=(low, high)", "--domain LOW HIGH")
    text = text.replace("date=False", "--no-date")
    text = text.replace("date=['year', 'month']", "--date year,month")
    text = text.replace("codes={1: 'A', 0: 'B', -1: None}", "--codes 1=A,0=B,-1=")
    return re.sub(r"(?<![\w'-])([a-z_]+)=(?:'([^']*)'|(?=([\w(-]))|)", option, text)
