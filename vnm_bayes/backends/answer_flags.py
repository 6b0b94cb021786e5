"""What the best curve says about the answers themselves, whichever backend fits them."""

import numpy as np

from vnm_bayes.data.choices import Choices
from vnm_bayes.model.shapes import SHAPES, Cone
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.flags import flag
from vnm_bayes.solvers.formula_search import search_of
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem, Solution


def posterior_flags(choices: Choices, draws: Draws) -> dict[str, str]:
    """Those of the best curve at the posterior's rival parameters."""
    chooser = draws.prior.chooser
    coordinates = np.median(draws.traits, axis=(0, 1))[chooser.generators.count :]
    problem = search_of(choices, chooser.assumptions).problem(coordinates)
    return curve_flags(problem, maximise(problem))


def curve_flags(problem: Problem, best: Solution) -> dict[str, str]:
    flags: dict[str, str] = {}
    if not best.precision:
        flags |= flag("no_signal")
    elif problem.cone.shape == SHAPES["concave"] and len(problem.grid) > 2:
        straight = np.abs(best.theta / best.precision - problem.cone.line).max() < 1e-6
        flags |= flag("linear") if straight else {}
    if (gain := _gain_from_reversal(problem, best)) > 10:
        flags |= flag("reversed", gain=gain)
    return flags


def _gain_from_reversal(problem: Problem, best: Solution) -> float:
    """How much better the opposite answers fit; 0 if these answers fit well as they are."""
    likelihood = problem.likelihood
    if best.value > 0.7 * likelihood.coin_flips or problem.cone.shape.may_fall:
        return 0.0
    opposite = likelihood.flipped()
    if maximise(Problem(opposite, problem.cone), tolerance=1).value < best.value + 5:
        return 0.0
    # Any increasing curve may compete, as a risk seeker looks like a reversed risk averter.
    rising = Cone(SHAPES["increasing"], problem.grid)
    values = [maximise(Problem(one, rising), tolerance=0.1).value for one in (opposite, likelihood)]
    return values[0] - values[1]
