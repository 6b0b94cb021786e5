"""The search for a free-form utility under a lapse, a bias or a context."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from vnm_bayes.model.rules import CONTEXT
from vnm_bayes.solvers.free_form import FreeFormSearch
from vnm_bayes.solvers.joint import LEAST_PRECISION
from vnm_bayes.solvers.maximisers import SHORTFALL, optimum
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem, Solution
from vnm_bayes.solvers.profile import TOLERANCE
from vnm_bayes.solvers.search import TIE, Estimate, Point
from vnm_bayes.solvers.walk import Walk

# Under lapses, so many questions must stay close calls for each bend of the curve.
CLOSE_CALLS = 3


class ExtendedSearch(FreeFormSearch):
    """Each point's problem holds its cone and any constraint, with the plain rule's likelihood."""

    @cached_property
    def resolution(self) -> float:
        """With lapses to explain its misses, a curve can thread between all the other answers."""
        if not any(one.name == "lapse" and one.bounds[1] for one in self.parameters):
            return np.inf
        plain = Problem.of(replace(self.model, weighting=None, bounds={}), self.trials)
        best, sample = maximise(plain, tolerance=0.05), plain.likelihood.sample
        differences = np.abs(sample.matrix @ best.theta) / max(best.precision, 1e-9)
        precisions = np.geomspace(10, 1e6, 101)
        close = np.array([np.exp(-one * differences / 2) @ sample.counts for one in precisions])
        return float(precisions[close >= CLOSE_CALLS * len(best.weights)].max(initial=10))

    def settle(self, peak: Point) -> Estimate:
        """Search for what the linear programs of `optimum` would prove."""
        problem, solution = peak.problem, peak.solution
        assert problem is not None and solution is not None
        (low, cap), precision = problem.precisions, solution.precision
        if not low and precision < 10 * LEAST_PRECISION:
            silent = Solution(solution.curves[:0], solution.weights[:0], peak.value)
            return Estimate(peak._replace(solution=silent), peak.value, False)
        # Context measures utility in a way of its own, so the paper's test for ties does not hold.
        ties = None if CONTEXT in self.model.rule.extensions else optimum(problem).ties
        if low == cap or np.isclose(precision, self.resolution, rtol=1e-3):
            return Estimate(peak, peak.value, low < cap, ties)

        sharper = self.restricted(peak, lambda plain, _: plain.pinned(10 * precision))
        separated = sharper.value > peak.value - TIE
        if not separated or cap < np.inf or precision < self.resolution < np.inf:
            return Estimate(peak, peak.value, separated, ties)
        if sharper.value > peak.value + SHORTFALL / 10 and self.resolution == np.inf:
            return self.settle(self.local_search([sharper])[0])  # it stopped short of a plateau
        walk = Walk(self, peak, peak.value - SHORTFALL, -1)
        walk.precision()
        if walk.point.value < peak.value - 1.1 * SHORTFALL:  # the profile fell off a cliff
            return Estimate(peak, peak.value, True, ties)
        point = walk.point._replace(problem=self.problem(walk.point.coordinates))
        return Estimate(point, peak.value, True, ties)

    def _usual_tolerance(self, held: bool, restricted: bool) -> float:
        return 10 * TOLERANCE if held or restricted else TIE
