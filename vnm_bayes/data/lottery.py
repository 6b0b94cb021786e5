"""A lottery over amounts of money."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vnm_bayes.arrays import Floats, as_floats, freeze
from vnm_bayes.data.branches import settle_branches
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
    outcomes : ndarray
        The amounts that can happen, in rising order.
    probabilities : ndarray
        The probability of each.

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
        """The expected outcome.

        Returns
        -------
        float
            The outcomes, weighted by their probabilities.
        """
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
