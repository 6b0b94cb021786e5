"""A fitted curve facing a market."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import InputError
from vnm_bayes.model.curve import Curve, onto_knots
from vnm_bayes.model.quantities import Equivalent
from vnm_bayes.model.shapes import SHAPES, Cone
from vnm_bayes.portfolio.menu import LEAST_BOUND, REGRET_LEVEL, Menu
from vnm_bayes.result.draws import Draws, equal_tails
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import Interval
from vnm_bayes.solvers.equivalents import equivalents
from vnm_bayes.solvers.market import Market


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

    @property
    def averages_draws(self) -> bool:
        """Whether a portfolio is judged by a posterior's draws, and not by one estimate."""
        return self.fit.uncertainty.kind == "credible" and has_concave_rivals(self.fit)

    @cached_property
    def utility(self) -> Curve:
        return self.extended(self.fit.theta.normalised())

    @cached_property
    def plausible(self) -> Curve:
        """The draws, or the curves at the edges of an MLE's band."""
        if not has_concave_rivals(self.fit):
            raise InputError(
                "Not every plausible curve is concave; fit again with shape='concave'."
            )
        return self.extended(_concave_curves(self.fit))

    @cached_property
    def judges(self) -> Curve:
        """The stack of curves whose mean certainty equivalent is a portfolio's worth."""
        if self.averages_draws:
            return self.plausible
        return Curve(self.utility.knots, self.utility.values[None])

    @cached_property
    def menu(self) -> Menu:
        return Menu.spanning(self.market, self.plausible)

    def extended(self, curves: Curve) -> Curve:
        if self.extend != "flat":
            return curves
        knots, values = curves.knots, curves.values
        beyond = 2 * knots[-1] - knots[0]
        return Curve(np.append(knots, beyond), np.concatenate([values, values[..., -1:]], axis=-1))

    def worth(self, weights: Floats) -> float:
        """The certainty equivalent, as final wealth."""
        return float(equivalents(self.market, self.judges, weights).mean()) + self.unseen_wealth

    def regrets(self, weights: Floats) -> Floats:
        """What these weights lose against the best on the menu, under each plausible curve."""
        best = self.menu.payoffs.equivalents(self.plausible).max(axis=1)
        return np.maximum(best - equivalents(self.market, self.plausible, weights), 0)

    def regret_bound(self, weights: Floats) -> float:
        """A quantile over draws. The edges of a band are no sample, and all lie in the region."""
        regrets = self.regrets(weights)
        has_draws = isinstance(self.fit.uncertainty, Draws)
        bound = float(np.quantile(regrets, REGRET_LEVEL if has_draws else 1))
        return max(bound, LEAST_BOUND * self.market.stake)

    def inside(self, outcomes: Floats) -> tuple[Floats, Floats]:
        """Points of the domain, and weights on them, that give these outcomes' expected utility."""
        domain, probabilities = self.fit.domain, self.market.probabilities
        if self.extend == "flat":
            outcomes = np.minimum(outcomes, domain.high)
        if not domain.excludes(outcomes).any():
            return outcomes.clip(*domain), probabilities
        return self.fit.theta.knots, onto_knots(self.fit.theta.knots, outcomes, probabilities)

    def equivalent(self, outcomes: Floats) -> Equivalent:
        """The certainty equivalent of these outcomes, as a quantity that a region can bound."""
        domain, (points, masses) = self.fit.domain, self.inside(outcomes)
        concave = self.fit.assumptions.shape == "concave"
        highest = self.market.probabilities @ outcomes if concave else outcomes.max()
        lowest, highest = np.clip([outcomes.min(), max(highest, outcomes.min())], *domain)
        return Equivalent(points, lambda _: masses, (lowest, highest))

    def certainty_equivalent(self, weights: Floats, level: float) -> Interval:
        """As final wealth; NaN where the answers and the chosen extension do not reach."""
        outcomes, domain = self.market.outcomes(weights), self.fit.domain
        sure = lower = upper = np.nan
        if self.extend is not None or not domain.excludes(outcomes).any():
            each = equivalents(self.market, self.judges, weights)
            sure = float(each.mean())
            if self.averages_draws:
                lower, upper = equal_tails(each, level)
            elif domain.low <= sure and self.market.probabilities @ outcomes <= domain.high:
                lower, upper = self.fit.uncertainty.interval(self.equivalent(outcomes), level)
        ends = np.array([sure, lower, upper]) + self.unseen_wealth
        return Interval(*ends, level, self.fit.uncertainty.kind)  # type: ignore[call-arg]


def has_concave_rivals(fit: Fit) -> bool:
    """Whether the curves that are plausible beside the estimate can choose portfolios too."""
    return fit.assumptions.shape == "concave" or bool(fit.assumptions.family)


def is_concave(curve: Curve) -> bool:
    return Cone(SHAPES["concave"], curve.knots).holds(curve.normalised().values)


@lru_cache(2)  # an MLE's band takes far longer to find than a portfolio does
def _concave_curves(fit: Fit) -> Curve:
    curves = fit.uncertainty.curves(REGRET_LEVEL)
    kept = np.isfinite(curves.values).all(axis=1)  # a replicate with no signal has no curve
    if fit.assumptions.family:
        cone = Cone(SHAPES["concave"], curves.knots)
        kept &= np.array([cone.holds(values) for values in curves.values])
    return Curve(
        curves.knots, curves.values[kept] if kept.any() else fit.utility(curves.knots)[None]
    )
