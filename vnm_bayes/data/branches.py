"""The rules that lotteries obey, checked on arrays of their branches."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vnm_bayes.arrays import BLOCK, Floats
from vnm_bayes.data.domain import Domain
from vnm_bayes.errors import InputError

# Names a row in a message.
type Place = Callable[[int], str]


def settle_questions(outcomes: Floats, probabilities: Floats, place: Place) -> tuple[Domain, float]:
    """Settle both lotteries of each row; return the range of outcomes, and the smallest stake."""

    def settle(start: int) -> tuple[float, float, float]:
        block = slice(start, start + BLOCK)
        for side, name in enumerate("AB"):
            settle_branches(
                outcomes[block, side],
                probabilities[block, side],
                lambda row, name=name: f"{place(start + row)}: lottery {name}",  # type: ignore[misc]
            )
        stakes = np.abs(outcomes[block])
        smallest = stakes.min(where=stakes > 0, initial=np.inf)
        return outcomes[block].min(), outcomes[block].max(), smallest

    starts = range(0, len(outcomes), BLOCK)
    with ThreadPoolExecutor(2) as pool:
        extremes = list((pool.map if len(starts) > 1 else map)(settle, starts))
    lows, highs, stakes = np.reshape(extremes, (-1, 3)).T
    ends = Domain(float(lows.min(initial=np.inf)), float(highs.max(initial=-np.inf)))
    return ends, float(stakes.min(initial=np.inf))


def check_inside(domain: Domain, outcomes: Floats, place: Place) -> None:
    if (outside := domain.excludes(outcomes)).any():
        row, side, branch = np.argwhere(outside)[0]
        raise InputError(
            f"{place(row)}: lottery {'AB'[side]} pays {outcomes[row, side, branch]:,.10g}, outside "
            f"the domain {domain}. Widen the domain, or leave it out to use the outcomes' range."
        )


def dominant(outcomes: Floats, probabilities: Floats) -> Floats:
    """See `Choices.dominant`."""
    signed = probabilities * np.array([[1.0], [-1.0]])
    a_better, b_better = np.zeros((2, len(outcomes)), dtype=bool)
    for side, branch in np.ndindex(outcomes.shape[1:]):
        at_least = outcomes >= outcomes[:, side, branch, None, None]
        advantage = np.einsum("ksb,ksb->k", signed, at_least)
        a_better |= advantage > 1e-6
        b_better |= advantage < -1e-6
    return np.where(a_better != b_better, a_better, np.nan)


def settle_branches(outcomes: Floats, probabilities: Floats, place: Place) -> None:
    """Check lotteries, one to a row, and in place make their probabilities sum to 1.

    Blank branches get probability 0 and repeat an outcome of their row, so that later code needs
    no masks.
    """

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            row, branch = np.argwhere(wrong)[0]
            details = problem.format(x=outcomes[row, branch], p=probabilities[row, branch])
            raise InputError(f"{place(row)} {details}")

    refuse(
        np.isnan(probabilities) > np.isnan(outcomes),
        "has the outcome {x:,.10g} with no probability; fill it in, or blank the whole branch.",
    )
    refuse(
        probabilities > 1.5,
        "has the probability {p:.6g}, and probabilities must sum to 1. If these are percentages, "
        "divide them by 100 or write them with a % sign.",
    )
    refuse(probabilities < 0, "has the probability {p:.6g}; probabilities lie between 0 and 1.")
    possible = probabilities > 0
    refuse(
        possible > np.isfinite(outcomes),
        "has a missing or infinite outcome ({x}) with probability {p:.6g}; give a finite amount.",
    )
    np.fmax(probabilities, 0, out=probabilities)
    if _single_precision(probabilities[:200]).any():
        np.copyto(probabilities, probabilities.round(4), where=_single_precision(probabilities))
    totals = probabilities.sum(axis=1)
    if (inexact := np.flatnonzero(np.abs(totals - 1) > 1e-15)).size:
        far = inexact[np.abs(totals[inexact] - 1) > 1e-6]
        if (wrong := far[~_explained_by_rounding(probabilities[far])]).size:
            row = wrong[0]
            raise InputError(
                f"{place(row)} has probabilities that sum to {totals[row]:.6g}, not 1. Correct "
                "them, or add the missing branch."
            )
        probabilities[inexact] /= totals[inexact, None]
    if not possible.all():
        # fmin and fmax skip NaN, so a branch that cannot happen gets its row's highest outcome.
        paid = np.where(possible, outcomes, np.nan)
        np.fmin(paid, np.fmax.reduce(paid, axis=1, keepdims=True), out=outcomes)
    outcomes += 0  # turns -0.0 into 0.0


def _single_precision(probabilities: Floats) -> np.ndarray:
    """Mark the likes of 0.05999999866, which is how single precision stores 0.06."""
    error = np.abs(probabilities.round(4) - probabilities)
    # However few digits were written, they lie nearer the stored number than the round one does.
    stored = np.abs(probabilities.round(4).astype(np.float32) - probabilities)
    return (error > 1e-13) & (error < 6e-8 * probabilities) & (stored < error)


def _explained_by_rounding(probabilities: Floats) -> np.ndarray:
    """Mark rows that are a lottery's probabilities rounded to two or more decimals.

    Two probabilities that sum to 1 still do when rounded, except for exact halves such as 0.125
    and 0.875. So 0.5 and 0.49 are a slip, while 0.33 three times is rounding.
    """
    miss = np.abs(probabilities.sum(axis=1) - 1)
    branches = (probabilities > 0).sum(axis=1)
    explained = np.zeros(len(probabilities), dtype=bool)
    for decimals in (6, 5, 4, 3, 2):
        rounded = np.abs(probabilities - probabilities.round(decimals)).max(axis=1) < 1e-7
        explained |= rounded & (miss < branches * 0.5 * 10.0**-decimals - 2e-7)
    eighths = np.abs(probabilities - (probabilities * 8).round() / 8).max(axis=1) < 0.00501
    return explained | (
        eighths & ((probabilities * 8).round() % 2 == 1).any(axis=1) & (miss < 0.0101)
    )
