"""A portfolio, as an adviser would read it. What is costly is computed when first asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats, freeze
from vnm_bayes.data.lottery import Lottery
from vnm_bayes.errors import InputError, check_level
from vnm_bayes.model.curve import Curve
from vnm_bayes.parallel import tracked
from vnm_bayes.portfolio.investor import Investor, is_concave
from vnm_bayes.result.display import html_table, interval_table, text_table
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import Interval, number
from vnm_bayes.solvers.allocation import maximise_by_cuts, regrets

MOST_CURVES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Portfolio:
    """What `optimize_portfolio` returns. Money is in the units of the choices.

    Attributes
    ----------
    criterion : {"expected", "worst-case", "tail"}
        What was maximised, as in `optimize_portfolio`.
    value : float
        The criterion at these weights, in utility.
    gap : float
        A proven bound on how far `value` is from the best.
    """

    _investor: Investor
    _assets: tuple[object, ...]
    _weights: Floats
    criterion: str
    value: float
    gap: float
    _refitted: bool = False

    def __post_init__(self) -> None:
        freeze(self._weights)

    @property
    def fit(self) -> Fit:
        """The fit that the portfolio is for."""
        return self._investor.fit

    @property
    def wealth(self) -> float:
        """The sum invested."""
        return self._investor.market.stake

    @property
    def weights(self) -> pd.Series:
        """The fraction of wealth in each asset, and in ``"cash"``."""
        return pd.Series(
            self._weights, pd.Index(self._assets, name="asset"), name="weight", copy=True
        )

    @property
    def amounts(self) -> pd.Series:
        """The money in each asset."""
        return (self.weights * self.wealth).rename("amount")

    @property
    def binding_caps(self) -> list[object]:
        """The assets that are held at their `max_weight`."""
        caps = self._investor.market.caps
        return list(self.weights.index[(caps < 1) & (self._weights >= caps - 1e-6)])

    @cached_property
    def _outcomes(self) -> Floats:
        return self._investor.market.outcomes(self._weights)

    @property
    def expected_utility(self) -> float:
        """The paper's objective (29), under the fit's estimate."""
        return self._investor.market.tangent(self._investor.utility, self._outcomes)[0]

    @property
    def final_wealth(self) -> pd.DataFrame:
        """The ``wealth`` at the end of each scenario, and its ``probability``."""
        wealth = self._outcomes + self._investor.unseen_wealth
        return pd.DataFrame({"wealth": wealth, "probability": self._investor.market.probabilities})

    @property
    def wealth_range(self) -> pd.Series:
        """The lowest, the 5%, 50% and 95% quantiles, and the highest final wealth."""
        shares = {"lowest": 0, "5%": 0.05, "median": 0.5, "95%": 0.95, "highest": 1}
        wealth, probability = self.final_wealth.to_numpy().T
        ends = np.quantile(
            wealth, list(shares.values()), weights=probability, method="inverted_cdf"
        )
        return pd.Series(ends, list(shares), name="final wealth")

    @property
    def lottery(self) -> Lottery:
        """The portfolio as a lottery over the fit's outcomes, as `preference_at_risk` takes it."""
        chances = pd.Series(self._investor.market.probabilities).groupby(self._outcomes).sum()
        return Lottery(chances.to_dict())

    @property
    def flags(self) -> Mapping[str, str]:
        """What deserves a second look: a code, and what to do. Empty if all is well."""
        utility, domain = self._investor.utility, self.fit.domain
        middle = self._investor.market.probabilities @ self._outcomes
        step = 1e-3 * domain.width
        flags = {}
        rise = np.diff(utility(middle + np.array([step, 2 * step])))[0]
        # A formula never stops rising, until rounding hides it.
        if middle < domain.high and rise < (1e-10 if self.fit.assumptions.family else 1e-6):
            flags["flat"] = (
                "The fitted curve is flat over much of the range of final wealth, so gains there "
                "count for nothing and many portfolios tie. Prefer a posterior, and ask "
                "about such sums."
            )
        if self._refitted:
            flags["assumed_concave"] = (
                "A portfolio needs a concave curve. The answers show no clear bend the other way, "
                "so this person was fitted again under it; portfolio.fit is that fit. State "
                "shape='concave' to fit so from the start."
            )
        if domain.low < 0 < self._investor.market.base:
            flags["losses"] = (
                f"The domain {domain} holds negative amounts, so the lotteries probably paid gains "
                "and not final wealth. If so, use outcomes='gains'."
            )
        if domain.excludes(self._outcomes).any():
            flags["extended"] = (
                f"Some scenarios leave the domain {domain}, so the result rests on extend="
                f"{self._investor.extend!r} and not on the answers alone."
            )
        return MappingProxyType(flags)

    @cached_property
    def certainty_equivalent(self) -> Interval:
        """The sure final wealth that is as good as this portfolio, with its interval."""
        return self._investor.certainty_equivalent(self._weights, self.fit.level)

    def alternatives(self, *, level: float | None = None) -> pd.DataFrame:
        """Tabulate certainty equivalents beside those of cash, equal weights and the highest mean.

        The last two obey the caps. One that leaves the fit's domain is NaN.

        Parameters
        ----------
        level : float, optional
            The interval's level, between 0 and 1. By default, the fit's own.

        Returns
        -------
        DataFrame
            ``estimate``, ``lower`` and ``upper``, as final wealth, for this portfolio and those
            three.
        """
        market = self._investor.market
        means = market.probabilities @ market.returns
        order = np.argsort(-means)
        greedy = np.empty(len(means))
        greedy[order] = np.diff(np.minimum(market.caps[order].cumsum(), 1), prepend=0)
        rivals = {
            "this portfolio": self._weights,
            "cash": market.cash,
            "equal weights": market.feasible(np.full(len(means), 1 / (len(means) - 1))),
            "highest mean return": greedy,
        }
        level = self.fit.level if level is None else level
        check_level(level)
        rows = {name: self._investor.certainty_equivalent(w, level) for name, w in rivals.items()}
        return interval_table(rows, self.fit.interval_name(level)).rename_axis(
            "certainty equivalent"
        )

    @cached_property
    def _plausible(self) -> Curve:
        uncertainty, assumptions = self.fit.uncertainty, self.fit.assumptions
        if assumptions.shape != "concave" and not assumptions.family:
            raise InputError(
                "Not every plausible curve is concave; fit again with shape='concave'."
            )
        curves = uncertainty.curves(self.fit.level)
        if not assumptions.family:
            return curves
        kept = [one for one in curves.values if is_concave(Curve(curves.knots, one))]
        return Curve(curves.knots, np.array(kept or [self.fit.utility(curves.knots)]))

    @cached_property
    def _plausible_optima(self) -> Floats:
        investor, (knots, stack) = self._investor, (self._plausible.knots, self._plausible.values)
        some = stack[:: max(len(stack) // MOST_CURVES, 1)][:MOST_CURVES]
        curves = (investor.extended(Curve(knots, values)) for values in some)
        progress = tracked(curves, "Plausible curves", True, len(some))
        return np.array([maximise_by_cuts(investor.market, curve, 1e-6)[0] for curve in progress])

    @property
    def plausible_weights(self) -> pd.DataFrame:
        """The best weights for each of up to 100 plausible curves.

        For a posterior these are draws. For an MLE they attain the edges of its band, so they show
        extremes and not a distribution. Of a family's curves, only the concave ones count.
        """
        return pd.DataFrame(self._plausible_optima, columns=self.weights.index, copy=True)

    @cached_property
    def regret(self) -> float:
        """The certainty equivalent lost against the best of `plausible_weights`, on average.

        The average is over all of a posterior's draws, or over an MLE's plausible curves.
        """
        investor, curves = self._investor, self._plausible
        expected = [
            curves.expectation(*investor.inside(investor.market.outcomes(weights)))
            for weights in (self._weights, *self._plausible_optima)
        ]
        return float(regrets(curves, np.column_stack(expected))[:, 0].mean())

    def summary(self) -> pd.DataFrame:
        """Tabulate weights and amounts, with the middle 90% of any `plausible_weights`.

        Returns
        -------
        DataFrame
            By asset: the ``weight``, the ``amount`` of money, and the ``5%`` and ``95%`` quantiles
            of the plausible weights. Those are NaN if the fit has neither a concave shape nor a
            family.
        """
        try:
            ends = self.plausible_weights.quantile([0.05, 0.95]).T
        except InputError:
            ends = pd.DataFrame(np.nan, self.weights.index, range(2))
        return pd.concat([self.weights, self.amounts, ends.set_axis(["5%", "95%"], axis=1)], axis=1)

    def _facts(self) -> tuple[str, dict[str, str]]:
        held = self.weights[self.weights > 5e-4].sort_values(ascending=False)
        capped, (lowest, low, _, high, highest) = self.binding_caps, self.wealth_range
        rows = {
            str(name): f"{weight:6.1%} {number(weight * self.wealth):>11}"
            + (" (at its cap)" if name in capped else "")
            for name, weight in held.items()
        }
        sure = self._investor.worth(self._weights)
        rows |= {
            "as good as a sure": number(sure + self._investor.unseen_wealth),
            "final wealth": f"{number(low)} to {number(high)} in 90% of scenarios, "
            f"{number(lowest)} to {number(highest)} in all",
        }
        if self.criterion == "worst-case":
            rows["assumes"] = "that the true curve is concave"
        goal = f"best {self.criterion} utility, by the {self.fit.method}"
        return f"Portfolio of {number(self.wealth)}: {goal}", rows

    def __repr__(self) -> str:
        return text_table(*self._facts(), self.flags)

    def _repr_html_(self) -> str:
        return html_table(*self._facts(), self.flags)
