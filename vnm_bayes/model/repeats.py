"""Merge repeated questions, so that each is scored once."""

from functools import lru_cache

import numpy as np

from vnm_bayes.arrays import Floats, Indices, gaps


@lru_cache(8)
def tags(*shape: int) -> Floats:
    """Two fixed random weightings. Equal questions have equal sums under both, and no others do."""
    return np.random.default_rng(0).uniform(-1, 1, (2, *shape))


def merged(
    sums: list[Floats], wins: Floats, totals: Floats, owners: Indices | None = None
) -> tuple[Indices, Floats, Floats]:
    """One row for each distinct question of each owner, with the wins and totals of its repeats.

    `sums` holds the questions' sums under the `tags`. Opposite sums mean swapped sides.
    """
    order = np.abs(sums[0]).argsort()
    if owners is not None:
        order = order[owners[order].argsort(kind="stable")]
    sides = np.where(sums[0][order] < 0, -1.0, 1.0)
    new = np.maximum(*(np.abs(gaps(one[order] * sides)) for one in sums)) > 1e-14
    if owners is not None:
        new |= gaps(owners[order]) > 0
    elif new.all():
        return np.arange(len(new)), wins, totals
    starts = new.nonzero()[0]
    same_side = sides == sides[starts][new.cumsum() - 1]
    wins = np.where(same_side, wins[order], (totals - wins)[order])
    return order[starts], np.add.reduceat(wins, starts), np.add.reduceat(totals[order], starts)
