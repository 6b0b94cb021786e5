"""What the best curve says about the answers themselves, whichever backend fits them."""

import numpy as np

from vnm_bayes.arrays import on_unit_interval
from vnm_bayes.backends.chance import better_than_chance
from vnm_bayes.backends.shape_tests import REJECTED, gain_from_other_bends
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.shapes import SHAPES, Cone
from vnm_bayes.result.flags import flag
from vnm_bayes.result.region import LikelihoodRegion
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem


def answer_flags(best: LikelihoodRegion, assumptions: Assumptions) -> dict[str, str]:
    theta, flags = best.theta, dict[str, str]()
    if not theta.values[-1] or not better_than_chance(best.search.trials):
        flags |= flag("no_signal")
    if theta.values[-1] and assumptions.shape == "concave" and len(theta.knots) > 2:
        line = on_unit_interval(theta.knots)
        flags |= flag("linear") if np.abs(theta.normalised().values - line).max() < 1e-6 else {}
    if assumptions.reason is None and (gain := gain_from_other_bends(best)) > REJECTED:
        flags |= flag("shape_rejected", shape=assumptions.shape, gain=gain)
    if (gain := _gain_from_reversal(best)) > 10:
        flags |= flag("reversed", gain=gain)
    return flags


def _gain_from_reversal(best: LikelihoodRegion) -> float:
    """How much better the opposite answers fit; 0 if these answers fit well as they are."""
    trials = best.search.trials
    if best.supremum > -0.7 * np.log(2) * trials.counts.sum() or best.model.utility.shape.may_fall:
        return 0.0
    problem, value = best.estimate.problem, best.supremum
    if problem is None or not best.model.supports("convex"):
        problem = Problem.of(Assumptions("concave").model(trials.choices.domain), trials)
        value = max(value, maximise(problem, tolerance=1).value)
    likelihood, opposite = problem.likelihood, problem.likelihood.flipped()
    if maximise(Problem(opposite, problem.cone), tolerance=1).value < value + 5:
        return 0.0
    # Any increasing curve may compete, as a risk seeker looks like a reversed risk averter.
    rising = Cone(SHAPES["increasing"], problem.grid)
    values = [maximise(Problem(one, rising), tolerance=0.1).value for one in (opposite, likelihood)]
    return values[0] - values[1]
