"""The options of ``fit``."""

import argparse

from vnm_bayes.cli.options.assumptions import add_assumptions
from vnm_bayes.cli.options.values import Merge, add_file_options, branches, codes, names, selection


def add_fit(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="CSV, TSV, Excel, Parquet or Stata")
    add("--out", metavar="FOLDER", help="by default, a new folder named after the file")
    add("--method", choices=["both", "mle", "bayes"], help="default: both, or bayes for a study")
    add("--seed", type=int, default=1, help="for the posterior's draws (1)")
    add("--level", type=float, default=0.9, help="of the intervals (0.9)")

    add = command.add_argument_group("whose answers").add_argument
    add("--person", help="fit only this person")
    add(
        "--select",
        type=selection,
        action=Merge,
        default={},
        metavar="COLUMN=VALUE",
        help="keep only these rows",
    )
    add("--pooled", action="store_true", help="fit one curve to everyone")

    add = command.add_argument_group("a study").add_argument
    add("--by", metavar="COLUMN", help="compare the groups or conditions in this column")
    add("--formula", metavar="TERMS", help="estimate effects, as in 'age + female * cue'")
    add(
        "--baseline",
        type=selection,
        action=Merge,
        metavar="COLUMN=VALUE",
        help="the level that others are compared with; default: the first, sorted. Repeatable",
    )
    add("--stake", type=float, help="the loss at which to give loss aversion")

    add_assumptions(command)

    layout = command.add_argument_group(
        "layout, if not the standard table", "Write --a=VALUE where a value starts with a minus."
    )
    add = layout.add_argument
    add("--a", type=branches, metavar="BRANCHES", help="lottery A, as in gain:0.5,-loss:rest")
    add("--b", type=branches, metavar="BRANCHES", help="lottery B, as in 0:1")
    add("--questions", metavar="FILE", help="if a row is a person: the questions, or holt-laury")
    add("--choice", metavar="COLUMN", help="of answers; with --questions, as in Q{} or Q2,Q5,Q7")
    add("--switch", type=names, metavar="COLUMN", help="with a price list, the row of the switch")
    add("--codes", type=codes, help="what answers mean, as in 1=A,0=B,-1=")
    add("--person-column", metavar="COLUMN", help="the column that names people")
    add("--person-pattern", metavar="REGEX", help="finds the person in a file's name")
    add("--count", metavar="COLUMN", help="the column that counts repeats")
    add_file_options(layout)
