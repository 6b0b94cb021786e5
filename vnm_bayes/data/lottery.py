"""A lottery over amounts of money, and the rules that every lottery obeys."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from vnm_bayes.arrays import Floats, as_floats, freeze
from vnm_bayes.errors import InputError


@dataclass(frozen=True, init=False, eq=False)
class Lottery:
    """Amounts of money, each with its probability.

    Parameters
    ----------
    branches : mapping
        Outcome to probability. The probabilities sum to 1.

    Attributes
    ----------
    outcomes, probabilities : ndarray
        The branches that can happen, by rising outcome.

    Examples
    --------
    >>> vb.Lottery({40: 0.25, 0: 0.75})
    Lottery({0: 0.75, 40: 0.25})
    >>> vb.Lottery({40: 0.25, 0: 0.75}).mean
    10.0
    """

    outcomes: Floats
    probabilities: Floats

    def __init__(self, branches: Mapping[float, float]) -> None:
        if not isinstance(branches, Mapping) or not branches:
            raise InputError(
                f"A lottery maps outcomes to probabilities, as in {{0: 0.5, 40: 0.5}}; "
                f"got {branches!r}."
            )
        outcomes = as_floats("Outcomes", [list(branches)])
        probabilities = as_floats("Probabilities", [list(branches.values())])
        settle_branches(outcomes, probabilities, lambda _: f"The lottery {dict(branches)}")
        possible = probabilities > 0
        order = np.argsort(outcomes[possible])
        object.__setattr__(self, "outcomes", outcomes[possible][order])
        object.__setattr__(self, "probabilities", probabilities[possible][order])
        freeze(self.outcomes, self.probabilities)

    @property
    def mean(self) -> float:
        """The expected outcome."""
        return float(self.outcomes @ self.probabilities)

    def _branches(self) -> tuple[tuple[float, float], ...]:
        return tuple(
            zip(self.outcomes.tolist(), self.probabilities.round(12).tolist(), strict=True)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lottery) and self._branches() == other._branches()

    def __hash__(self) -> int:
        return hash(self._branches())

    def __str__(self) -> str:
        if len(self.outcomes) == 1:
            return f"{self.outcomes[0]:,.10g} for sure"
        return "; ".join(
            f"{100 * p:.3g}% chance of {x:,.10g}" for x, p in reversed(self._branches())
        )

    def __repr__(self) -> str:
        return f"Lottery({{{', '.join(f'{x:.10g}: {p:.6g}' for x, p in self._branches())}}})"


def as_lottery(lottery: Lottery | Mapping[float, float]) -> Lottery:
    return lottery if isinstance(lottery, Lottery) else Lottery(lottery)


def settle_branches(outcomes: Floats, probabilities: Floats, place: Callable[[int], str]) -> None:
    """Check lotteries, one to a row, and in place make their probabilities sum to 1.

    Blank branches get probability 0 and repeat an outcome of their row, so that later code needs
    no masks. `place` names a row in a message.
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
        for row in far[~_explained_by_rounding(probabilities[far])][:1]:
            raise InputError(
                f"{place(row)} has probabilities that sum to {totals[row]:.6g}, not 1. Correct "
                "them, or add the missing branch."
            )
        probabilities[inexact] /= totals[inexact, None]
    if not possible.all():
        # Branch-free: NaN where a branch cannot happen, then the row's highest outcome there.
        with np.errstate(invalid="ignore"):
            outcomes += 0 / possible
        highest = np.fmax.reduce(outcomes, axis=1, keepdims=True)
        np.fmin(outcomes, highest, out=outcomes)
    outcomes += 0  # turns -0.0 into 0.0


def _single_precision(probabilities: Floats) -> np.ndarray:
    """Mark the likes of 0.05999999866, which is how single precision stores 0.06."""
    error = np.abs(probabilities.round(4) - probabilities)
    return (error > 1e-13) & (error < 6e-8 * probabilities)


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
