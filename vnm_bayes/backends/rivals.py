"""Which of a rival model's parameters to report, where several fit alike."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.solvers.maximisers import SHORTFALL, Optimum, optimum
from vnm_bayes.solvers.search import Search, Slice

# Log-likelihoods closer than this are equal.
TIE = 1e-4


class Found(NamedTuple):
    """The optimum at the first of the `peaks`; and the parameters that are tied, or at a limit."""

    optimum: Optimum
    peaks: Floats
    tied: list[str]
    at_limit: list[str]


def best_of(search: Search) -> Found:
    if not search.parameters:
        return Found(optimum(search.problem(np.empty(0))), np.empty((1, 0)), [], [])
    top, *others = sorted(search.peaks(), key=lambda one: -one.value)
    found, best, tied = optimum(top.problem, top.solution), top, []
    if found.ties.problem.price:
        best, found = _cheapest(search, top, found)
    elif top.problem.has_signal(top.solution):
        for index in search.loose(top):
            if _is_level(search, best, index):
                tied.append(search.parameters[index].name)
                neutral = search.moved(best, index, search.parameters[index].neutral, index)
                if neutral.value > top.value - TIE:
                    best, found = neutral, optimum(neutral.problem)
    at_limit = [
        parameter.name
        for parameter, value in zip(search.parameters, best.coordinates, strict=True)
        if min(abs(value - limit) for limit in parameter.limits) <= 0.02
    ]
    apart = [one for one in others if np.abs(one.coordinates - best.coordinates).max() > 0.01]
    peaks = np.array([one.coordinates for one in (best, *apart)])
    return Found(found, peaks, tied, at_limit)


def _cheapest(search: Search, top: Slice, found: Optimum) -> tuple[Slice, Optimum]:
    """For separated answers: as for the curve, the parameters that need the lowest precision."""
    best, size = top, np.inf
    while found.ties.problem.price and found.ties.solution.size < 0.98 * size:
        priced, size = replace(search, price=found.ties.problem.price), found.ties.solution.size
        cheaper = search.solve(priced.climb(priced.solve(best.coordinates)).coordinates)
        if cheaper.value > top.value - SHORTFALL / 10:
            best, found = cheaper, optimum(cheaper.problem, cheaper.solution)
    return best, found


def _is_level(search: Search, best: Slice, index: int) -> bool:
    low, high = search.parameters[index].limits
    nearby = (value for value in best.coordinates[index] + [-0.1, 0.1] if low <= value <= high)
    return any(search.moved(best, index, x, index).value > best.value - TIE / 10 for x in nearby)
