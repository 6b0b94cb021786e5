"""Which of a rival model's parameters to report, where several fit alike."""

from dataclasses import replace

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.solvers.maximisers import SHORTFALL, optimum
from vnm_bayes.solvers.search import Search, Slice

# Log-likelihoods closer than this are equal.
TIE = 1e-4


def best_parameters(search: Search) -> tuple[Floats, list[str], list[str]]:
    """The coordinates of each peak, best first; and the parameters that are tied, or at a limit."""
    if not search.parameters:
        return np.empty((1, 0)), [], []
    best, *others = search.peaks()
    supremum, tied = best.solution.value, []
    ties, _, separated = optimum(best.problem, best.solution)
    if separated and ties.problem.price:
        # As for the curve, take the parameters that need the lowest precision.
        priced = replace(search, price=ties.problem.price)
        cheapest = search.solve(priced.climb(priced.solve(best.coordinates)).coordinates)
        best = cheapest if cheapest.solution.value > supremum - SHORTFALL / 10 else best
    elif best.solution.has_signal:
        for index, parameter in enumerate(search.parameters):
            if _is_level(search, best, index):
                tied.append(parameter.name)
                neutral = search.moved(best, index, parameter.neutral, index)
                best = neutral if neutral.solution.value > supremum - TIE else best
    at_limit = [
        parameter.name
        for parameter, value in zip(search.parameters, best.coordinates, strict=True)
        if np.isclose(value, parameter.limits, rtol=0, atol=0.02).any()
    ]
    apart = [one for one in others if np.abs(one.coordinates - best.coordinates).max() > 0.01]
    return np.array([one.coordinates for one in (best, *apart)]), tied, at_limit


def _is_level(search: Search, best: Slice, index: int) -> bool:
    low, high = search.parameters[index].limits
    nearby = (value for value in best.coordinates[index] + [-0.1, 0.1] if low <= value <= high)
    return any(
        search.moved(best, index, value, index).solution.value > best.solution.value - TIE / 100
        for value in nearby
    )
