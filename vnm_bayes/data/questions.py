"""Random questions."""

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices, checked_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.seeds import Seed
from vnm_bayes.errors import check_whole

PROBABILITY_STEPS = 20
MOST_PRIZES = 3


def random_questions(
    n: int,
    *,
    outcomes: int | ArrayLike = 50,
    domain: ArrayLike = (0, 100_000),
    seed: Seed = None,
) -> Choices:
    """Draw pairs of lotteries like those of the paper's section 5.1 and Table 1.

    Each lottery has one to three prizes, with probabilities in steps of 5%. Otherwise it pays 0,
    or the lowest outcome if 0 is not one of the outcomes.

    Parameters
    ----------
    n : int
        The number of questions.
    outcomes : int or array_like
        The amounts to use, or how many to draw from a thousand even steps of the domain. Drawn
        amounts include the two ends, and 0 if it lies between them.
    domain : (float, float)
        The lowest and highest outcome, in your own units.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same questions.

    Returns
    -------
    Choices
        Unanswered questions.

    Examples
    --------
    >>> vb.random_questions(500, outcomes=20, domain=(0, 1000), seed=1)
    <Choices: 500 unanswered questions on 20 outcomes in (0, 1000)>
    """
    check_whole("n", n, 1)
    rng = np.random.default_rng(seed)
    ends = Domain.declared(domain)
    if np.ndim(outcomes) == 0:
        grid = _random_grid(outcomes, ends, rng)  # type: ignore[arg-type]
    else:
        grid = np.unique(ends.check(outcomes))
        check_whole("The number of distinct outcomes", len(grid), 2)
    otherwise = 0.0 if 0 in grid else grid[0]
    prizes = grid[grid != otherwise]

    most = min(MOST_PRIZES, len(prizes))
    used = np.arange(most) < rng.integers(1, most + 1, size=(n, 2, 1))
    cuts = np.where(used, 1 + distinct_integers(PROBABILITY_STEPS - 1, (n, 2, most), rng), np.inf)
    cuts = np.sort(cuts, axis=-1)
    steps = np.where(used, np.diff(np.where(used, cuts, 0), prepend=0), 0)
    drawn = prizes[distinct_integers(len(prizes), (n, 2, most), rng)]
    return checked_choices(
        np.dstack([np.full((n, 2), otherwise), drawn]),
        np.dstack([PROBABILITY_STEPS - steps.sum(axis=-1), steps]) / PROBABILITY_STEPS,
        domain=ends,
    )


def _random_grid(size: int, domain: Domain, rng: np.random.Generator) -> Floats:
    check_whole("outcomes", size, 2)
    fixed = [*domain, 0.0] if domain.low < 0 < domain.high and size > 2 else [*domain]
    steps = 10 ** max(3, int(np.ceil(np.log10(size))))
    lattice = domain.low + domain.width * np.arange(1, steps) / steps
    lattice = lattice[np.abs(lattice) > 1e-9 * domain.width]
    return np.union1d(fixed, rng.choice(lattice, size - len(fixed), replace=False))


def distinct_integers(
    population: int, shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    """Random integers below `population` that differ along the last axis."""
    picks = rng.integers(population - np.arange(shape[-1]), size=shape)
    for position in range(1, shape[-1]):
        for taken in np.moveaxis(np.sort(picks[..., :position]), -1, 0):
            picks[..., position] += picks[..., position] >= taken
    return picks
