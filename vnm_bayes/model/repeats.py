"""Merge repeated questions, so that each is scored once."""

from functools import lru_cache

import numpy as np

from vnm_bayes.arrays import Floats, Indices, gaps

ROUNDING = 1e-14


@lru_cache(8)
def tags(*shape: int) -> Floats:
    """Two fixed random weightings. Equal questions have equal sums under both, and no others do."""
    return np.random.default_rng(0).uniform(-1, 1, (2, *shape))


def merged(
    sums: list[Floats], wins: Floats, totals: Floats, owners: Indices | None = None
) -> tuple[Indices, Floats, Floats]:
    """One row for each distinct question of each owner, with the wins and totals of its repeats.

    `sums` holds the questions' sums under the `tags`. Opposite sums mean swapped sides. With
    `owners`, rows come by owner and in an order that ignores the given one.
    """
    sizes = np.abs(sums[0])
    order = sizes.argsort() if owners is None else np.lexsort([sizes, owners])
    # Few questions repeat, so only neighbours that agree in the first sum are looked at again.
    later = (np.abs(gaps(sizes[order])) <= ROUNDING).nonzero()[0]
    if not later.size:
        kept = np.arange(len(order)) if owners is None else order
        return kept, wins[kept], totals[kept]
    pair = order[[later - 1, later]]
    sides = np.where(sums[0][pair] < 0, -1.0, 1.0)
    alike = np.abs(np.subtract(*sums[1][pair] * sides)) <= ROUNDING
    later = later[alike if owners is None else alike & np.equal(*owners[pair])]

    runs = gaps(later) > 1
    repeats, firsts = order[later], order[later[runs] - 1][runs.cumsum() - 1]
    swapped = (sums[0][repeats] < 0) != (sums[0][firsts] < 0)
    wins, totals = wins.copy(), totals.copy()
    np.add.at(wins, firsts, np.where(swapped, totals[repeats] - wins[repeats], wins[repeats]))
    np.add.at(totals, firsts, totals[repeats])
    kept = np.delete(np.arange(len(order)), repeats) if owners is None else np.delete(order, later)
    return kept, wins[kept], totals[kept]
