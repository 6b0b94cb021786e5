"""The search for a free-form curve. Its only parameter, if it has one, is the weighting's."""

from dataclasses import replace

import numpy as np
from scipy import optimize

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import answered_rows
from vnm_bayes.model.parameter import Parameter
from vnm_bayes.model.weighting import WEIGHTINGS, as_felt
from vnm_bayes.solvers.problem import Problem
from vnm_bayes.solvers.search import Held, Search, Slice, sample_of, summits


class FreeFormSearch(Search):
    """Every point that it visits is a convex problem, solved by Newton's method."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        name = self.assumptions.weighting
        return (WEIGHTINGS[name].parameter,) if name else ()

    def problem(self, coordinates: Floats) -> Problem:
        felt = as_felt(self.choices, self.weigh(coordinates))
        return replace(Problem.of(felt, self.assumptions), price=self.price)

    def peaks(self) -> list[Slice]:
        choices = answered_rows(self.choices)
        if (rows := sample_of(len(choices))) is not None:
            rough = replace(self, choices=choices[rows]).peaks()
            return [self.climb(self.solve(one.coordinates)) for one in rough]
        grid: list[Slice] = []
        for point in self.axes[0][:, None]:
            grid.append(self.solve(point, grid[-1].solution if grid else None, 0.05))
        tops = (grid[index] for index in summits(np.array([one.value for one in grid])))
        starts = [one for one in tops if one.solution.size]
        # Level ground, where the best precision is zero, can hide a narrow peak near neutral.
        neutral = self.solve(np.array([self.parameters[0].neutral]), None, 0.05)
        if not starts or neutral.value > starts[0].value:
            starts.append(neutral)
        return list(map(self.climb, starts))

    def climb(self, start: Slice, held: Held = slice(0)) -> Slice:
        visited = [start]

        def descent(point: Floats) -> tuple[float, float]:
            visited.append(here := self.solve(point, visited[-1].solution))
            # At an optimum, theta's own response to the parameter adds nothing to the slope.
            fall = here.problem.log_likelihood(here.solution)
            fall -= self.problem(point + 1e-7).log_likelihood(here.solution)
            return -here.value, fall / 1e-7

        bounds, options = [self.parameters[0].limits], {"ftol": 1e-9, "gtol": 1e-4, "maxfun": 60}
        optimize.minimize(descent, start.coordinates, jac=True, bounds=bounds, options=options)
        return max(visited, key=lambda one: one.value)
