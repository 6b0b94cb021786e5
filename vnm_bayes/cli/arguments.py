"""The command line's options. This module imports nothing heavy, so that --help is instant."""

import argparse
from fractions import Fraction

from vnm_bayes import __version__

FILE_OPTIONS = ("decimal", "encoding", "sheet")


def number_or_name(text: str) -> float | str:
    try:
        return float(Fraction(text))
    except (ValueError, ArithmeticError):
        return text.strip()


def names(text: str) -> list[str]:
    return text.split(",")


def pairs(text: str, mark: str, example: str) -> list[tuple[str, str]]:
    split = [item.rpartition(mark) for item in text.split(",")]
    if not all(left.strip() for left, _, _ in split):
        raise argparse.ArgumentTypeError(f"write it like {example}, not {text!r}")
    return [(left.strip(), right.strip()) for left, _, right in split]


def branches(text: str) -> list[tuple[float | str, float | str]]:
    found = pairs(text, ":", "gain:0.5,-loss:rest")
    return [(number_or_name(outcome), number_or_name(chance)) for outcome, chance in found]


def codes(text: str) -> dict[str, str | None]:
    return {code: answer or None for code, answer in pairs(text, "=", "1=A,0=B,-1=")}


def selection(text: str) -> dict[str, str]:
    return dict(pairs(text, "=", "treatment=month"))


def caps(text: str) -> float | dict[str, float]:
    if "=" not in text:
        return float(text)
    return {asset: float(cap) for asset, cap in pairs(text, "=", "0.3 or Utils=0.2,Money=0.1")}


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
    _fit(command("fit", "fit one person or a whole study, and write fits, tables and a report"))
    _portfolio(command("portfolio", "find the best portfolio for a saved fit"))
    _interview(command("interview", "ask adaptive questions, saving each answer as it is given"))
    _reproduce(command("reproduce", "rerun the experiments of Chen and Liu (2026)"))
    return top


def _demo(command: argparse.ArgumentParser) -> None:
    command.add_argument("--out", default="vnm-bayes-demo.png", help="the figure (%(default)s)")
    command.add_argument("--seed", type=int, default=1, help="for questions, answers and draws")


def _file_options(group: argparse._ActionsContainer) -> None:
    group.add_argument("--decimal", metavar="MARK", help="'.' or ',', where the file is ambiguous")
    group.add_argument("--encoding", help="such as cp1252, if the file is not UTF-8")
    group.add_argument("--sheet", help="the sheet of a workbook")


def _fit(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="CSV, TSV, Excel, Parquet or Stata")
    add("--out", metavar="FOLDER", help="by default, a new folder named after the file")
    add("--method", choices=["both", "mle", "bayes"], help="default: both, or bayes for a study")
    add("--seed", type=int, default=1, help="for the posterior's draws (1)")
    add("--level", type=float, default=0.9, help="of the intervals (0.9)")

    add = command.add_argument_group("whose answers").add_argument
    add("--person", help="fit only this person")
    add("--select", type=selection, default={}, metavar="COLUMN=VALUE", help="keep only these rows")
    add("--pooled", action="store_true", help="fit one curve to everyone")
    add("--by", metavar="COLUMN", help="in a study, compare the groups in this column")
    add("--sampling", choices=["full", "approximate"], help="for a study; by default, by its size")

    add = command.add_argument_group("assumptions").add_argument
    add("--shape", help="concave, increasing, convex, s-shaped or free; by default, chosen")
    add("--domain", nargs=2, type=float, metavar=("LOW", "HIGH"), help="where utility is 0 and 1")
    add("--sigma", type=float, help="fix the noise scale")
    add("--family", help="crra or cara, in place of a shape")
    add("--noise", help="logit (default) or probit")
    add("--weighting", help="prelec, for rank-dependent probability weighting")
    add("--lipschitz", type=float, help="the steepest slope, per unit of outcome (MLE only)")
    add("--max-precision", type=float, help="the largest 1 / sigma (MLE only)")

    layout = command.add_argument_group(
        "layout, if not the standard table", "Write --a=VALUE where a value starts with a minus."
    )
    add = layout.add_argument
    add("--a", type=branches, metavar="BRANCHES", help="lottery A, as in gain:0.5,-loss:rest")
    add("--b", type=branches, metavar="BRANCHES", help="lottery B, as in 0:1")
    add("--choice", metavar="COLUMN", help="the column of answers")
    add("--codes", type=codes, help="what answers mean, as in 1=A,0=B,-1=")
    add("--person-column", metavar="COLUMN", help="the column that names people")
    add("--person-pattern", metavar="REGEX", help="finds the person in a file's name")
    add("--count", metavar="COLUMN", help="the column that counts repeats")
    _file_options(layout)


def _portfolio(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("fit", metavar="FIT", help="a saved fit, such as posterior.nc")
    add("returns", metavar="RETURNS", help="a table with a column for each asset")
    add("--person", help="whose fit to use, in a saved population")
    _investment(command, required=True)
    add("--criterion", choices=["expected", "worst-case", "tail"], default="expected")
    add("--level", type=float, help="of the worst case (0.95) or the tail (0.9)")
    add("--extend", choices=["linear", "flat"], help="let scenarios leave the fit's domain")
    add("--out", metavar="FILE", help="write the weights to this CSV file")
    add("--figure", metavar="FILE", help="draw the weights and final wealth in this image")


def _investment(command: argparse.ArgumentParser, required: bool) -> None:
    add = command.add_argument_group("the investment").add_argument
    add("--wealth", type=float, required=required, help="the sum to invest")
    add("--outcomes", choices=["wealth", "gains"], required=required, help="what lotteries pay")
    add("--max-weight", type=caps, default=1.0, help="such as 0.3, or Utils=0.2,Money=0.1")

    table = command.add_argument_group("the table of returns")
    add = table.add_argument
    add("--units", choices=["fraction", "percent", "gross", "prices"], help="default: fraction")
    add("--horizon", type=int, default=1, help="the holding period, in rows")
    add("--cash-rate", type=number_or_name, default=0.0, help="over that period, or a column")
    add("--weights", metavar="COLUMN", help="the column of scenario weights")
    add("--assets", type=names, metavar="A,B", help="the columns to use")
    add("--date", type=names, metavar="COLUMN", help="the dates, or their parts, as in year,month")
    add("--no-date", dest="date", action="store_const", const=False, help="keep the rows' order")
    add("--date-format", metavar="FORMAT", help="how dates are written, as in %%d/%%m/%%Y")
    _file_options(table)


def _interview(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("file", metavar="FILE", help="the CSV file of answers; if it exists, the interview resumes")
    add("--domain", nargs=2, type=float, required=True, metavar=("LOW", "HIGH"), help="of amounts")
    add("--questions", type=int, default=30, help="how many to ask in all (30)")
    add(
        "--shape",
        help="concave, increasing, convex or s-shaped; by default the file's, or concave on gains",
    )
    add("--seed", type=int, help="by default a new one, or the file's")
    add("--returns", metavar="FILE", help="ask what matters for a portfolio of these assets")
    add("--stop-regret", type=float, metavar="SUM", help="stop when expected regret is under this")
    _investment(command, required=False)


def _reproduce(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--out", metavar="FOLDER", help="by default, a new folder")
    add("--runs", type=int, help="30, as in the paper, or 3 with --quick")
    add("--sigma", type=float, default=10.0, help="the simulated noise (10, as in the paper)")
    add("--posterior", action="store_true", help="fit posteriors too, at three sizes")
    add("--quick", action="store_true", help="fit at only three sizes")
    add("--jobs", type=int, default=-1, help="processes; by default one a core")
    add("--seed", type=int, default=0)
