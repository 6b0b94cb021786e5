"""Questionnaires of full and of deficient rank, for the paper's section 5.4."""

from collections.abc import Callable

import numpy as np

import vnm_bayes as vb
from vnm_bayes.arrays import Floats

type Design = Callable[[int, Floats, np.random.Generator], vb.Choices]


def unrestricted(n: int, grid: Floats, rng: np.random.Generator) -> vb.Choices:
    return vb.random_questions(n, outcomes=grid, seed=rng)


def full_rank(n: int, grid: Floats, rng: np.random.Generator) -> vb.Choices:
    """Keep only the questions that raise the rank until it is full, and then any."""
    pool = unrestricted(n + 20 * len(grid), grid, rng)
    masses = np.zeros((len(pool), len(grid)))
    rows = np.arange(len(pool))[:, None, None]
    np.add.at(
        masses, (rows, np.searchsorted(grid, pool.outcomes)), pool.probabilities * [[1], [-1]]
    )
    basis = np.zeros((len(grid) - 1,) * 2)
    kept: list[int] = []
    for row, vector in enumerate(masses[:, 1:]):
        residual = vector - (basis @ vector) @ basis
        if (length := np.linalg.norm(residual)) > 1e-6:
            basis[len(kept)] = residual / length
            kept.append(row)
        if len(kept) == len(basis):
            break
    return pool[[*kept, *range(row + 1, len(pool))][:n]]


def using(part: slice) -> Design:
    """Questions whose prizes come from only a part of the grid."""
    return lambda n, grid, rng: unrestricted(n, np.append(0, grid[1:][part]), rng)


def repeating(count: int) -> Design:
    return lambda n, grid, rng: unrestricted(count, grid, rng)[np.arange(n) % count]


# The paper does not say how its rank-deficient data were made. These are our readings.
DEFICIENT = {
    "150 questions repeated": repeating(150),
    "20 questions repeated": repeating(20),
    "every other outcome unused": using(slice(None, None, 2)),
    "upper half unused": using(slice(100)),
    "lower half unused": using(slice(100, None)),
}
