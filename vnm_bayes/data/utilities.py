"""A user's own utility function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import InputError, check_positive

type Utility = Callable[[Any], Any]


def evaluate(utility: Utility, outcomes: Floats) -> Floats:
    """Apply a user's utility function, written for arrays or for one number."""
    if not callable(utility):
        raise InputError(f"{utility!r} is not a utility function; give one such as np.sqrt.")
    with np.errstate(all="ignore"):
        try:
            values = np.asarray(utility(outcomes.ravel()), dtype=float).reshape(outcomes.shape)
        except (TypeError, ValueError):
            values = np.vectorize(utility, otypes=[float])(outcomes)
    if not np.isfinite(values).all():
        outcome = outcomes[~np.isfinite(values)][0]
        raise InputError(
            f"The utility of {outcome:,.10g} is not finite; give a function that is finite on the "
            "whole domain."
        )
    return values


def unit_utility(utility: Utility, grid: Floats) -> Floats:
    """A user's utility function on a rising grid, rescaled to run from 0 to 1."""
    values = evaluate(utility, grid)
    if values[-1] <= values[0]:
        raise InputError(
            f"The utility function is no higher at {grid[-1]:,.10g} than at {grid[0]:,.10g}; give "
            "one that rises over the domain."
        )
    return np.asarray((values - values[0]) / (values[-1] - values[0]))


def scaled_utility(utility: Utility, sigma: float, grid: Floats) -> Floats:
    """theta on a rising grid, for a utility function and a sigma in that function's units."""
    check_positive("sigma", sigma)
    return np.asarray(
        unit_utility(utility, grid) * np.ptp(evaluate(utility, grid[[0, -1]])) / sigma
    )
