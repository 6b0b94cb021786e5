"""The commands. This module imports nothing heavy, so that --help is instant."""

import argparse

from vnm_bayes import __version__
from vnm_bayes.cli.options.advice import add_interview, add_portfolio
from vnm_bayes.cli.options.classroom import add_class, add_questionnaire
from vnm_bayes.cli.options.fit import add_fit


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        "vnm-bayes",
        description="Learn a person's utility for money from choices between lotteries.",
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        description = f"{purpose[0].upper()}{purpose[1:]}."
        return commands.add_parser(name, help=purpose, description=description, allow_abbrev=False)

    _demo(command("demo", "simulate an investor, and go from answers to a portfolio"))
    add_fit(command("fit", "fit one person or a whole study, and write fits, tables and a report"))
    add_portfolio(command("portfolio", "find the best portfolio for a saved fit"))
    add_interview(command("interview", "ask adaptive questions, saving each answer as it is given"))
    add_questionnaire(command("questionnaire", "write a page that a class answers on their phones"))
    add_class(command("class", "turn the codes that a class handed in into a report"))
    _reproduce(command("reproduce", "rerun the experiments of Chen and Liu (2026)"))
    return top


def _demo(command: argparse.ArgumentParser) -> None:
    command.add_argument("--out", default="vnm-bayes-demo.png", help="the figure (%(default)s)")
    command.add_argument("--seed", type=int, default=1, help="for questions, answers and draws")


def _reproduce(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--out", metavar="FOLDER", help="by default, a new folder")
    add("--runs", type=int, help="30, as in the paper, or 3 with --quick")
    add("--sigma", type=float, default=10.0, help="the simulated noise (10, as in the paper)")
    add("--posterior", action="store_true", help="fit posteriors too, at three sizes")
    add("--quick", action="store_true", help="fit at only three sizes")
    add("--jobs", type=int, default=-1, help="processes; by default one a core")
    add("--seed", type=int, default=0)
