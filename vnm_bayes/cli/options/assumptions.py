"""The options that state a model."""

import argparse

from vnm_bayes.cli.options.values import Merge, pairs


def fixed_values(text: str) -> dict[str, float]:
    return {name: float(value) for name, value in pairs(text, "=", "lambda=1,context=1")}


def add_assumptions(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("assumptions").add_argument
    add("--shape", help="concave, increasing, convex, s-shaped or free; by default, chosen")
    add("--domain", nargs=2, type=float, metavar=("LOW", "HIGH"), help="where utility is 0 and 1")
    add("--sigma", type=float, help="fix the noise scale")
    add("--family", help="crra, cara or prospect, in place of a shape")
    add("--noise", help="logit (default) or probit")
    add("--weighting", help="of probabilities: prelec, prelec2, tk, or free (posterior only)")
    add("--loss-weighting", metavar="WEIGHTING", help="a separate one for losses")
    add("--ranking", help="sign (default) ranks gains and losses apart, and joint together")
    add("--lapse", action="store_true", help="estimate the share of answers that are coin flips")
    add("--bias", action="store_true", help="estimate a pull towards option A")
    add("--context", action="store_true", help="estimate how noise grows with what is at stake")
    add("--wealth", type=float, help="background wealth, for a family")
    add(
        "--fixed",
        type=fixed_values,
        action=Merge,
        metavar="NAME=VALUE",
        help="such as lambda=1,context=1",
    )
    add("--lipschitz", type=float, help="the steepest slope, per unit of outcome (MLE only)")
    add("--max-precision", type=float, help="the largest 1 / sigma (MLE only)")
