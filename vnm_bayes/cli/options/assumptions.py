"""The options that state a model."""

import argparse


def add_assumptions(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("assumptions").add_argument
    add("--shape", help="concave, increasing, convex, s-shaped or free; by default, chosen")
    add("--domain", nargs=2, type=float, metavar=("LOW", "HIGH"), help="where utility is 0 and 1")
    add("--sigma", type=float, help="fix the noise scale")
    add("--family", help="crra or cara, in place of a shape")
    add("--noise", help="logit (default) or probit")
    add("--weighting", help="prelec, for rank-dependent probability weighting")
    add("--lipschitz", type=float, help="the steepest slope, per unit of outcome (MLE only)")
    add("--max-precision", type=float, help="the largest 1 / sigma (MLE only)")
