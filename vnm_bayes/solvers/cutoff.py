"""A simulated cut-off for the lower end of the precision's interval.

A free-form curve follows some of the noise, so with few answers the precision is overestimated, and
the chi-squared cut-off is too small. This is the constrained parametric bootstrap of the signed
root of the likelihood ratio (DiCiccio, Martin and Stern, 2001).
"""

from dataclasses import replace

import numpy as np
from scipy import special

from vnm_bayes.arrays import random_successes
from vnm_bayes.errors import SolverError
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem, Solution

REPLICATES = 50


def overfits(problem: Problem, solution: Solution) -> bool:
    """Whether the answers are so few, for the bends that are fitted, that the bias matters."""
    answers = float(problem.likelihood.counts.sum())
    return len(problem.grid) > 2 and (answers <= 150 or 8 * len(solution.weights) ** 2 > answers)


def simulated_drop(problem: Problem, truth: Solution, level: float) -> float:
    """The drop in log-likelihood that marks the interval's lower end, were this curve the truth."""
    likelihood, pinned = problem.likelihood, problem.pinned(truth.precision)
    chances = special.expit(likelihood.link.log_odds(likelihood.design @ truth.theta, np))
    rng, roots = np.random.default_rng(0), []
    for successes in random_successes(likelihood.counts, chances, REPLICATES, rng):
        simulated = replace(likelihood, successes=successes)
        try:
            held = maximise(replace(pinned, likelihood=simulated), truth, 0.05)
            free = maximise(replace(problem, likelihood=simulated), held, 0.05)
        except SolverError:
            continue
        gain = max(free.value - held.value, 0)
        roots.append(np.sign(free.precision - truth.precision) * np.sqrt(2 * gain))
    quantile = special.ndtri((1 + level) / 2)
    return float(max(np.mean(roots) + quantile * np.std(roots), quantile) ** 2 / 2)
