"""Merge repeated questions, so that each is scored once."""

import numpy as np
from scipy import sparse

from vnm_bayes.arrays import Floats, Indices, gaps

ROUNDING = 1e-14


def merged(
    design: sparse.csr_array, successes: Floats, trials: Floats, symmetric: bool
) -> tuple[Indices, Floats, Floats]:
    """One row for each distinct question, with the successes and trials of its repeats.

    `design` holds A's probabilities and the negatives of B's, unsummed. If the rule is
    `symmetric`, a question with its sides swapped is a repeat too.
    """
    # Two random projections hash a question. Swapping its sides negates both.
    first, second = np.random.default_rng(0).uniform(-1, 1, (2, design.shape[1]))
    hashes = design @ first
    keys = np.abs(hashes) if symmetric else hashes
    order = keys.argsort()
    later = (gaps(keys[order]) <= ROUNDING).nonzero()[0]
    if not later.size:
        return np.arange(len(order)), successes, trials

    both_sides = sparse.csr_array(
        (np.abs(design.data), design.indices, design.indptr), design.shape
    )
    checks = np.copysign(1, hashes) * (design @ second) + both_sides @ second
    later = later[np.abs(checks[order[later]] - checks[order[later - 1]]) <= ROUNDING]
    starts_run = gaps(later) > 1
    repeats, originals = order[later], order[later[starts_run] - 1][starts_run.cumsum() - 1]
    swapped = (hashes[repeats] < 0) != (hashes[originals] < 0)
    added = np.where(swapped & symmetric, trials[repeats] - successes[repeats], successes[repeats])
    kept = np.delete(np.arange(len(order)), repeats)
    return (
        kept,
        (successes + np.bincount(originals, added, len(order)))[kept],
        (trials + np.bincount(originals, trials[repeats], len(order)))[kept],
    )
