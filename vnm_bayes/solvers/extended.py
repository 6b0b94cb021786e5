"""The search for a free-form utility under a lapse, a bias or a context."""

from dataclasses import replace

import numpy as np

from vnm_bayes.model.model import Model
from vnm_bayes.model.rules import CONTEXT
from vnm_bayes.model.trials import Trials
from vnm_bayes.solvers.free_form import FreeFormSearch
from vnm_bayes.solvers.joint import LEAST_PRECISION
from vnm_bayes.solvers.maximisers import SHORTFALL, optimum
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem, Solution
from vnm_bayes.solvers.search import Estimate, Point
from vnm_bayes.solvers.walk import Walk

# Under lapses, so many questions must stay close calls for each bend of the curve.
CLOSE_CALLS = 3


def precision_limit(model: Model, trials: Trials) -> float:
    """A limit on the precision under lapses.

    With those to explain its misses, a curve could thread between all the other answers.
    """
    plain = Problem.of(replace(model, weighting=None, bounds={}), trials)
    best, sample = maximise(plain, tolerance=0.05), plain.likelihood.sample
    differences = np.abs(sample.matrix @ best.theta) / max(best.precision, 1e-9)
    precisions = np.geomspace(10, 1e6, 101)
    close = np.array([np.exp(-one * differences / 2) @ sample.counts for one in precisions])
    return float(precisions[close >= CLOSE_CALLS * len(best.weights)].max(initial=10))


class ExtendedSearch(FreeFormSearch):
    """Each point's problem holds its cone and any constraint, with the plain rule's likelihood."""

    def settle(self, peak: Point) -> Estimate:
        """Search for what the linear programs of `optimum` would prove."""
        problem, solution = peak.problem, peak.solution
        assert problem is not None and solution is not None
        (low, cap), precision = problem.precisions, solution.precision
        if not low and precision < 10 * LEAST_PRECISION:
            # A free curve may still rise and fall between its ends.
            kept = slice(None if problem.cone.unbounded else 0)
            curves = solution.curves[kept] * (problem.grid < problem.grid[-1])
            silent = Solution(curves, solution.weights[kept], peak.value)
            return Estimate(peak._replace(solution=silent), peak.value, False)
        # Context measures utility in a way of its own, so the paper's test for ties does not hold.
        ties = None if CONTEXT in self.model.rule.extensions else optimum(problem).ties
        if low == cap or np.isclose(precision, self.precision_limit, rtol=1e-3):
            return Estimate(peak, peak.value, low < cap, ties)

        sharper = self.sharpened(peak)
        if sharper is None or cap < np.inf or precision < self.precision_limit < np.inf:
            return Estimate(peak, peak.value, sharper is not None, ties)
        if sharper.value > peak.value + SHORTFALL / 10 and self.precision_limit == np.inf:
            return self.settle(self.local_search([sharper])[0])  # it stopped short of a plateau
        walk = Walk(self, peak, peak.value - SHORTFALL, -1)
        walk.precision()
        if walk.point.value < peak.value - 1.1 * SHORTFALL:  # the profile fell off a cliff
            return Estimate(peak, peak.value, True, ties)
        point = walk.point._replace(problem=self.problem(walk.point.coordinates))
        return Estimate(point, peak.value, True, ties)
