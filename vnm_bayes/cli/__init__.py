"""The ``vnm-bayes`` command. A command's module is imported only when it runs."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from vnm_bayes.cli.arguments import parser
from vnm_bayes.errors import InputError, SolverError, VnmBayesWarning


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    arguments = parser().parse_args(argv)
    os.environ.setdefault("MPLBACKEND", "agg")
    with warnings.catch_warnings():
        warnings.simplefilter("default", VnmBayesWarning)
        warnings.showwarning = lambda message, *_, **__: print("warning:", message, file=sys.stderr)
        try:
            import_module(f"vnm_bayes.cli.{arguments.command}").run(arguments)
        except (InputError, SolverError) as error:
            print("error:", error, file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("\nInterrupted.", file=sys.stderr)
            return 130
    return 0
