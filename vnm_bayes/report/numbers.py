"""Numbers for a reader: three digits, no exponent, and words for what is no number."""

import math
from typing import NamedTuple

from vnm_bayes.data.domain import Domain


class Estimate(NamedTuple):
    """An estimate and the ends of its interval."""

    estimate: float
    lower: float
    upper: float

    def words(self, value: float) -> str:
        """One of the three, without digits that are negligible beside the largest of them."""
        if math.isnan(value):
            return "not known"
        if math.isinf(value):
            return "no limit"
        largest = max(abs(one) for one in self if math.isfinite(one))
        decimals = min(_decimals(value), max(_decimals(largest), 3))
        text = f"{value:z,.{max(decimals, 0)}f}"
        return text.rstrip("0").rstrip(".") if "." in text else text

    @property
    def value(self) -> str:
        return self.words(self.estimate)

    @property
    def interval(self) -> str:
        lower, upper = self.words(self.lower), self.words(self.upper)
        if math.isfinite(self.lower) and math.isfinite(self.upper):
            return f"{lower} to {upper}"
        if math.isfinite(self.lower) or math.isfinite(self.upper):
            return f"{lower} or more" if math.isfinite(self.lower) else f"{upper} or less"
        return "" if math.isnan(self.lower) or self.lower == self.upper else "any value"


def amount(value: float) -> str:
    """A sum that a question or a domain states, and so is exact."""
    return f"{value:,.10g}"


def place(value: float, domain: Domain) -> str:
    """How far along the domain a sum lies, as a percentage; empty if it is no number."""
    return f"{(value - domain.low) / domain.width:.1%}" if math.isfinite(value) else ""


def _decimals(value: float) -> int:
    """The decimal place of the third significant digit."""
    return 2 - math.floor(math.log10(abs(value))) if value else 0
