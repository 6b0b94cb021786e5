"""The options of ``questionnaire`` and ``class``."""

import argparse

from vnm_bayes.cli.options.assumptions import add_assumptions


def add_questionnaire(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--out", default="questionnaire.html", metavar="FILE", help="the page (%(default)s)")
    add("--title", default="Which would you rather have?", help="the page's heading")
    add("--currency", default="", help="its sign or name, such as € or points")

    add = command.add_argument_group(
        "the questions: designed for you, or else your own"
    ).add_argument
    add("--domain", nargs=2, type=float, metavar=("LOW", "HIGH"), help="of amounts (0 100)")
    add("--length", type=int, help="how many to design (40)")
    add("--seed", type=int, default=1, help="another seed designs other questions (1)")
    add("--questions", metavar="FILE", help="the standard table, or holt-laury for that list")


def add_class(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("page", metavar="PAGE", help="the questionnaire that the class answered")
    add("file", metavar="CODES", help="a text, CSV or .xlsx file with a code on each line")
    add("--out", metavar="FOLDER", help="by default, a new folder named after the file")
    add("--seed", type=int, default=1, help="for the posterior's draws (1)")
    add("--level", type=float, default=0.9, help="of the intervals (0.9)")
    add("--encoding", help="such as cp1252, if the file is not UTF-8")
    add_assumptions(command)
