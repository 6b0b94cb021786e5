"""Whether answers are better than chance: a score test, with its exact null distribution.

The statistic is the largest z-score, over a fixed list of rising curves, of the agreement between
the answers and that curve's expected utilities. Its null distribution comes from flipping coins on
the same questions (Dwass, 1957).
"""

import numpy as np

from vnm_bayes.arrays import Floats, on_unit_interval, random_successes
from vnm_bayes.model.trials import Trials

# The share of guessers who pass.
SIZE = 0.05
FLIPS = 999
# By Hoeffding's inequality, a guesser gets this far along one of the curves under once in 1,000.
CERTAIN = 4.7
# Beyond the straight line, curves are tried on about so many questions.
SAMPLE = 2000


def better_than_chance(trials: Trials) -> bool:
    line = on_unit_interval(trials.grid)
    if trials.centred @ _standardised(trials, line) > CERTAIN:
        return True
    some = trials[:: 1 + len(trials) // SAMPLE]
    directions = _standardised(some, _curves(trials.grid).T)
    observed = (some.centred @ directions).max()
    if observed > CERTAIN:
        return True
    heads = random_successes(some.counts, 0.5, FLIPS, np.random.default_rng(0))
    guessed = ((heads - some.counts / 2) @ directions).max(axis=1)
    return bool(1 + (guessed >= observed - 1e-9).sum() <= SIZE * (FLIPS + 1))


def _standardised(trials: Trials, curves: Floats) -> Floats:
    """Each curve's utility differences, scaled so that a guesser's score has variance 1."""
    differences = trials.design @ curves
    return np.asarray(differences / np.sqrt(trials.counts @ differences**2 / 4 + 1e-18))


def _curves(grid: Floats) -> Floats:
    """Powers about zero, with more or less loss aversion; and kinks either way, by rank."""
    sizes = grid - np.clip(0, grid[0], grid[-1])
    sizes /= np.abs(sizes).max()
    ratios = [0.4, 1, 1.5, 2.2, 4] if grid[0] < 0 < grid[-1] else [1]
    powers = [
        np.where(sizes < 0, -ratio, 1) * np.abs(sizes) ** power
        for power in (0.15, 0.3, 0.5, 0.75, 1, 1.5, 3)
        for ratio in ratios
    ]
    kinks = np.quantile(sizes, [[0.2], [0.5], [0.8]])
    ranks = np.linspace(0, 1, len(grid))
    curves = np.vstack([*powers, np.minimum(sizes, kinks), np.maximum(sizes, kinks), ranks])
    return curves - curves[:, :1]
