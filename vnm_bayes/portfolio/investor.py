"""A fitted curve facing a market."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.curve import Curve, onto_knots
from vnm_bayes.model.quantities import Equivalent
from vnm_bayes.model.shapes import SHAPES, Cone
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import Interval
from vnm_bayes.solvers.allocation import Market


@dataclass(frozen=True, eq=False)
class Investor:
    """Judges portfolios by a fit. Above the domain, utility is level if `extend` is "flat"."""

    fit: Fit
    market: Market
    extend: str | None

    @property
    def unseen_wealth(self) -> float:
        """Final wealth less the outcome: the sum invested, if outcomes are gains."""
        return self.market.stake - self.market.base

    @cached_property
    def utility(self) -> Curve:
        return self.extended(self.fit.theta.normalised())

    def extended(self, utility: Curve) -> Curve:
        if self.extend != "flat":
            return utility
        beyond = 2 * utility.knots[-1] - utility.knots[0]
        return Curve(np.append(utility.knots, beyond), np.append(utility.values, 1))

    def worth(self, weights: Floats) -> float:
        """The certainty equivalent as an outcome; on a flat stretch, the portfolio's worst."""
        return max(self.market.worth(self.utility, weights), self.market.outcomes(weights).min())

    def inside(self, outcomes: Floats) -> tuple[Floats, Floats]:
        """Points of the domain, and weights on them, that give these outcomes' expected utility."""
        domain, probabilities = self.fit.domain, self.market.probabilities
        if self.extend == "flat":
            outcomes = np.minimum(outcomes, domain.high)
        if not domain.excludes(outcomes).any():
            return outcomes.clip(*domain), probabilities
        return self.fit.theta.knots, onto_knots(self.fit.theta.knots, outcomes, probabilities)

    def certainty_equivalent(self, weights: Floats, level: float) -> Interval:
        """As final wealth; NaN where the answers and the chosen extension do not reach."""
        outcomes, domain = self.market.outcomes(weights), self.fit.domain
        sure = lower = upper = np.nan
        if self.extend is not None or not domain.excludes(outcomes).any():
            sure = self.worth(weights)
        mean = max(float(self.market.probabilities @ outcomes), outcomes.min())
        if domain.low <= sure and mean <= domain.high:
            concave = self.fit.assumptions.shape == "concave"
            within = (
                max(outcomes.min(), domain.low),
                mean if concave else min(outcomes.max(), domain.high),
            )
            points, masses = self.inside(outcomes)
            lower, upper = self.fit.uncertainty.interval(
                Equivalent(points, lambda _: masses, within), level
            )
        ends = np.array([sure, lower, upper]) + self.unseen_wealth
        return Interval(*ends, level, self.fit.uncertainty.kind)  # type: ignore[call-arg]


def is_concave(curve: Curve) -> bool:
    return Cone(SHAPES["concave"], curve.knots).holds(curve.normalised().values)
