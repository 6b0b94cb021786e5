"""The range of outcomes on which utility is defined."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, as_floats
from vnm_bayes.errors import InputError


class Domain(NamedTuple):
    """The outcomes at which utility is 0 and 1."""

    low: float
    high: float

    @classmethod
    def declared(cls, ends: ArrayLike | None) -> Self:
        """Check a user's ``domain=`` argument."""
        pair = as_floats("domain", ends)
        if pair.shape != (2,) or not np.isfinite(pair).all() or cls(*pair).is_a_point:
            raise InputError(
                f"domain={ends!r} is not a range; give two finite outcomes, (low, high), "
                "with low below high."
            )
        return cls(*pair.tolist())

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def quartiles(self) -> Floats:
        return np.linspace(*self, 5)[1:-1]

    @property
    def slack(self) -> float:
        """Outcomes closer than this, such as 0.1 + 0.2 and 0.3, are one outcome."""
        return 1e-12 * self.width + 1e-15 * max(abs(self.low), abs(self.high))

    @property
    def is_a_point(self) -> bool:
        return self.width <= 1e5 * self.slack

    def excludes(self, outcomes: Floats) -> np.ndarray:
        """Mark the outcomes that lie outside, or are NaN."""
        return ~((outcomes >= self.low - self.slack) & (outcomes <= self.high + self.slack))

    def check(self, outcomes: ArrayLike) -> Floats:
        """Return `outcomes` as an array, if all of them lie inside."""
        points = as_floats("Outcomes", outcomes)
        outside = points[self.excludes(points)]
        if outside.size:
            raise InputError(
                f"The outcome {outside[0]:,.10g} is outside the domain {self}, where utility is "
                "not defined. Stay inside it, or fit again with a wider domain=(low, high)."
            )
        return np.asarray(points.clip(*self))

    def __repr__(self) -> str:
        return f"({self.low:.10g}, {self.high:.10g})"
