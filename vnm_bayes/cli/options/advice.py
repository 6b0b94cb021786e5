"""The options of ``portfolio`` and ``interview``."""

import argparse

from vnm_bayes.cli.options.values import add_file_options, caps, names, number_or_name, pairs


def holdings(text: str) -> dict[str, float]:
    return {asset: float(weight) for asset, weight in pairs(text, "=", "Utils=0.2,Money=0.1")}


def add_portfolio(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("fit", metavar="FIT", help="a saved fit, such as posterior.nc")
    add("returns", metavar="RETURNS", help="a table with a column for each asset")
    add("--person", help="whose fit to use, in a saved population")
    _investment(command)
    add("--criterion", choices=["expected", "worst-case", "tail"], default="expected")
    add("--level", type=float, help="of the worst case (0.95) or the tail (0.9)")
    add("--max-regret", type=float, default=0.05, help="refuse above this share of wealth (0.05)")
    add("--hold", type=holdings, metavar="A=0.3,B=0.2", help="score these weights, and choose none")
    add("--extend", choices=["linear", "flat"], help="let scenarios leave the fit's domain")
    add("--out", metavar="FILE", help="write the weights to this CSV file")
    add("--figure", metavar="FILE", help="draw the weights and final wealth in this image")
    add("--report", metavar="FILE", help="write one page for the client, in HTML")


def _investment(command: argparse.ArgumentParser) -> None:
    saved = "An interview's file and fit remember --wealth, --outcomes and --currency."
    add = command.add_argument_group("the investment", saved).add_argument
    add("--wealth", type=float, help="the sum to invest")
    add("--outcomes", choices=["wealth", "gains"], help="what lotteries pay")
    add("--max-weight", type=caps, default=1.0, help="such as 0.3, or Utils=0.2,Money=0.1")
    add("--min-weight", type=caps, default=0.0, help="such as 0.05, or Utils=0.1,cash=0.2")
    add("--max-loss", type=float, help="the share of wealth lost in the worst 5%% of scenarios")
    add("--currency", metavar="SYMBOL", help="such as CHF, for what the client reads")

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
    add_file_options(table)


def add_interview(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("file", metavar="FILE", help="the CSV file of answers; if it exists, the interview resumes")
    add(
        "--domain",
        nargs=2,
        type=float,
        metavar=("LOW", "HIGH"),
        help="of amounts; by default the file's, or what a portfolio of --returns could reach",
    )
    add("--fit", metavar="FILE", help="where to save the fit; by default FILE, ending in .nc")
    add("--questions", type=int, default=30, help="how many to ask in all (30)")
    add(
        "--shape",
        help="concave, increasing, convex or s-shaped; by default the file's, or concave on gains",
    )
    add("--seed", type=int, help="by default a new one, or the file's")
    add("--returns", metavar="FILE", help="ask what matters for a portfolio of these assets")
    add("--stop-regret", type=float, metavar="SUM", help="stop when expected regret is under this")
    _investment(command)
