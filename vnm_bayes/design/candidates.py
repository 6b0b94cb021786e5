"""Questions that a person can answer.

Amounts are round, probabilities come in steps of 5%, no lottery has more than three branches, and
neither option dominates the other.
"""

from dataclasses import replace

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices, checked_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.questions import PROBABILITY_STEPS, distinct_integers

RANDOM_CANDIDATES = 2500


def round_amounts(domain: Domain, savings: float | None) -> Floats:
    """About twenty round amounts, with a few more where curves bend.

    That is near the low end, and near zero or the client's present `savings`.
    """
    decimals = -int(np.floor(np.log10(domain.width / 50)))
    unit = 10.0**-decimals
    low, high = np.ceil(domain.low / unit - 1e-9), np.floor(domain.high / unit + 1e-9)
    step = next(size for size in (5, 10, 20, 50) if (high - low) / size <= 25)
    even = step * np.arange(np.ceil(low / step), high // step + 1)
    fine, centre = step / 5, round((savings or 0) / unit)
    near = np.add.outer([low, centre], np.arange(-2, 3) * fine).ravel() // fine * fine
    amounts = np.unique([low, high, *even, *near])
    return np.round(amounts[(amounts >= low) & (amounts <= high)] * unit, max(decimals, 0))


def candidates(
    domain: Domain,
    rng: np.random.Generator,
    focus: Domain | None = None,
    savings: float | None = None,
) -> Choices:
    """Questions on the whole domain. With a `focus` inside it, most keep to that range."""
    ranges = {domain: RANDOM_CANDIDATES}
    if focus is not None:
        ranges = {domain: RANDOM_CANDIDATES // 10, focus: RANDOM_CANDIDATES // 2}
    parts = [_questions(one, savings, count, rng) for one, count in ranges.items()]
    outcomes, chances = map(np.concatenate, zip(*parts, strict=True))
    pool = checked_choices(outcomes, chances, domain=domain)
    return replace(pool, small_stake=domain.width / 100)


def _questions(
    domain: Domain, savings: float | None, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Every sure amount against the two extremes, and random spreads against narrower lotteries."""
    amounts, steps = round_amounts(domain, savings), PROBABILITY_STEPS
    sure, chance = (x.ravel() for x in np.meshgrid(amounts[1:-1], np.arange(1, steps)))
    low, high = np.full_like(sure, amounts[0]), np.full_like(sure, amounts[-1])
    outcomes = [np.array([[sure, sure], [low, high]])]
    chances = [np.array([[steps + 0 * chance, 0 * chance], [steps - chance, chance]])]

    lowest, lower, upper, highest = amounts[
        np.sort(distinct_integers(len(amounts), (count, 4), rng))
    ].T
    lowest = np.where(rng.random(count) < 0.4, amounts[0], lowest)
    highest = np.where(rng.random(count) < 0.4, amounts[-1], highest)
    inner, outer = rng.integers(1, steps, (2, count))
    # Two in three offer a sure amount: the lower or the upper of the inner pair.
    kind = rng.integers(3, size=count)
    lower, inner = np.where(kind == 1, upper, lower), np.where(kind == 2, inner, 0)
    if savings is not None:
        # Staying put or taking a risk is the choice that an investor faces, so most offer that.
        kept = amounts[np.abs(amounts - savings).argmin()]
        stays = (kind < 2) & (lowest < kept) & (kept < highest) & (rng.random(count) < 0.7)
        lower, upper = np.where(stays, kept, [lower, upper])
    outcomes.append(np.array([[lower, upper], [lowest, highest]]))
    chances.append(np.array([[steps - inner, inner], [steps - outer, outer]]))
    arrays = (np.moveaxis(np.dstack(part), -1, 0) for part in (outcomes, chances))
    return next(arrays), next(arrays) / steps


def in_random_order(questions: Choices, rng: np.random.Generator) -> Choices:
    """Swap A and B in a random half of the questions."""
    swapped = rng.random((len(questions), 1, 1)) < 0.5
    return replace(
        questions,
        outcomes=np.where(swapped, questions.outcomes[:, ::-1], questions.outcomes),
        probabilities=np.where(swapped, questions.probabilities[:, ::-1], questions.probabilities),
    )
