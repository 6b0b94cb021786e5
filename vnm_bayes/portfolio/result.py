"""A portfolio, as an adviser would read it. What is costly is computed when first asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats, freeze
from vnm_bayes.data.lottery import Lottery
from vnm_bayes.data.returns import Returns
from vnm_bayes.errors import check_level
from vnm_bayes.model.curve import Curve
from vnm_bayes.portfolio.criteria import Choice, given
from vnm_bayes.portfolio.history import history_interval
from vnm_bayes.portfolio.investor import Investor, has_concave_rivals
from vnm_bayes.portfolio.menu import REGRET_LEVEL, optima
from vnm_bayes.result.display import html_table, interval_table, text_table
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import Interval, number
from vnm_bayes.solvers.market import LOSS_TAIL

MOST_CURVES = 100
FEWEST_PERIODS = 10
GOALS = {
    "expected": "best certainty equivalent",
    "tail": "best tail certainty equivalent",
    "worst-case": "best worst-case certainty equivalent",
    "given": "given weights",
}


@dataclass(frozen=True, eq=False, repr=False)
class Portfolio:
    """What `optimize_portfolio` and `score_portfolio` return. Money is in the choices' units.

    Attributes
    ----------
    criterion : {"expected", "worst-case", "tail", "given"}
        What was maximised, as in `optimize_portfolio`; or "given", if nothing was.
    """

    _investor: Investor
    _returns: Returns
    _choice: Choice
    criterion: str
    _refitted: bool = False

    def __post_init__(self) -> None:
        freeze(self._weights)

    @property
    def _weights(self) -> Floats:
        return self._choice.weights

    @property
    def value(self) -> float:
        """Expected utility: under the estimate, or else at its worst or over its own worst tail."""
        return self._choice.value

    @property
    def value_in_money(self) -> float:
        """The criterion at these weights: a certainty equivalent, as final wealth."""
        return self._choice.sure

    @property
    def gap(self) -> float:
        """A proven bound on how far `value` is from the best, for the paper's concave program.

        It is NaN for a posterior and for the guarded criteria, whose objectives are not concave.
        """
        return self._choice.gap

    @property
    def holding_period(self) -> str:
        """How long the portfolio is held, such as ``"12 months"``, as far as the returns say."""
        return self._returns.holding_period

    @property
    def fit(self) -> Fit:
        """The fit that the portfolio is for."""
        return self._investor.fit

    @property
    def returns(self) -> Returns:
        """The returns on which it is judged."""
        return self._returns

    @property
    def wealth(self) -> float:
        """The sum invested."""
        return self._investor.market.stake

    @property
    def weights(self) -> pd.Series:
        """The fraction of wealth in each asset, and in ``"cash"``."""
        assets = pd.Index(self._returns.assets, name="asset")
        return pd.Series(self._weights, assets, name="weight", copy=True)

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
        return given(self._investor, self._weights).value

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
    def tail_loss(self) -> float:
        """The mean loss in the worst 5% of scenarios (the CVaR), as a fraction of the wealth."""
        return self._investor.market.tail_loss(self._weights)

    @property
    def lottery(self) -> Lottery:
        """The portfolio as a lottery over the fit's outcomes, as `preference_at_risk` takes it."""
        chances = pd.Series(self._investor.market.probabilities).groupby(self._outcomes).sum()
        return Lottery(chances.to_dict())

    @property
    def flags(self) -> Mapping[str, str]:
        """What deserves a second look: a code, and what to do. It holds the fit's flags too."""
        utility, domain = self._investor.utility, self.fit.domain
        middle = self._investor.market.probabilities @ self._outcomes
        step = 1e-3 * domain.width
        flags = dict(self.fit.flags)
        rise = np.diff(utility(middle + np.array([step, 2 * step])))[0]
        # A formula never stops rising, until rounding hides it.
        flat = middle < domain.high and rise < (1e-10 if self.fit.assumptions.family else 1e-6)
        if flat and not self._investor.averages_draws:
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
        if (history := self._returns.history) and history.periods < FEWEST_PERIODS:
            flags["short_history"] = (
                f"The returns cover only {history.periods:.2g} holding periods, and may hold no "
                "bad one. Even their bootstrap interval can then be far too hopeful. Use a longer "
                "history, or spread the risk with max_weight=."
            )
        return MappingProxyType(flags)

    @cached_property
    def certainty_equivalent(self) -> Interval:
        """The sure final wealth that is as good as this portfolio; for a posterior, its mean.

        Its interval is for doubt about the curve alone, and takes the scenarios as true.
        """
        return self._investor.certainty_equivalent(self._weights, self.fit.level)

    @cached_property
    def history_interval(self) -> Interval | None:
        """The certainty equivalent, with an interval for the sampling error of the returns alone.

        It comes from a block bootstrap of their history, and is None if they are no history. Unless
        the weights were given, it allows for their having been chosen on that history, so it lies
        lower, and can even leave out the estimate.

        It is for the true worth, which an endless history would show. The worth on another history
        as short has an error of its own, and falls outside more often.
        """
        if (history := self._returns.history) is None:
            return None
        return history_interval(self._investor, history, self._weights, self.criterion)

    def alternatives(self, *, level: float | None = None) -> pd.DataFrame:
        """Tabulate certainty equivalents beside those of cash, equal weights and the highest mean.

        The last two obey the caps and floors. One that leaves the fit's domain is NaN.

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
        rivals = {
            "this portfolio": self._weights,
            "cash": market.cash,
            "equal weights": market.equal_weights,
            "highest mean return": market.boldest,
        }
        level = self.fit.level if level is None else level
        check_level(level)
        rows = {name: self._investor.certainty_equivalent(w, level) for name, w in rivals.items()}
        return interval_table(rows, self.fit.interval_name(level)).rename_axis(
            "certainty equivalent"
        )

    @cached_property
    def _plausible_optima(self) -> Floats:
        curves = self._investor.plausible
        some = curves.values[:: max(len(curves.values) // MOST_CURVES, 1)][:MOST_CURVES]
        return optima(self._investor.market, Curve(curves.knots, some))

    @property
    def plausible_weights(self) -> pd.DataFrame:
        """The best weights for each of up to 100 plausible curves.

        For a posterior these are draws. For an MLE they attain the edges of its band, so they show
        extremes and not a distribution. Of a family's curves, only the concave ones count.
        """
        return pd.DataFrame(self._plausible_optima, columns=self.weights.index, copy=True)

    @cached_property
    def regret(self) -> float:
        """The certainty equivalent lost against the best portfolio for the curve, on average.

        The average is over all of a posterior's draws, or over an MLE's plausible curves.
        """
        return float(self._investor.regrets(self._weights).mean())

    @cached_property
    def regret_bound(self) -> float:
        """The sum that the regret stays under for 90% of a posterior's draws.

        For an MLE it is the most at the edges of its 90% band, which is only a rough bound. It
        is never under 0.05% of the wealth, which is as fine as a fitted curve resolves.
        """
        return self._investor.regret_bound(self._weights)

    def summary(self) -> pd.DataFrame:
        """Tabulate weights and amounts, with the middle 90% of any `plausible_weights`.

        Returns
        -------
        DataFrame
            By asset: the ``weight``, the ``amount`` of money, and the ``5%`` and ``95%`` quantiles
            of the plausible weights. Those are NaN if the fit has neither a concave shape nor a
            family.
        """
        ends = pd.DataFrame(np.nan, self.weights.index, range(2))
        if has_concave_rivals(self.fit):
            ends = self.plausible_weights.quantile([0.05, 0.95]).T
        return pd.concat([self.weights, self.amounts, ends.set_axis(["5%", "95%"], axis=1)], axis=1)

    def _facts(self) -> tuple[str, dict[str, str]]:
        held = self.weights[self.weights > 5e-4].sort_values(ascending=False)
        capped, (lowest, low, _, high, highest) = self.binding_caps, self.wealth_range
        rows = {
            str(name): f"{weight:6.1%} {number(weight * self.wealth):>11}"
            + (" (at its cap)" if name in capped else "")
            for name, weight in held.items()
        }
        rows |= {
            "as good as a sure": number(self._investor.worth(self._weights)),
            "final wealth": f"{number(low)} to {number(high)} in 90% of scenarios, "
            f"{number(lowest)} to {number(highest)} in all",
            "mean loss": f"{number(self.tail_loss * self.wealth + 0)} in the worst "
            f"{LOSS_TAIL:.0%} of scenarios",
        }
        if self.criterion in ("tail", "worst-case"):
            rows[self.criterion] = f"as good as a sure {number(self.value_in_money)}"
        if self.criterion == "worst-case":
            rows["assumes"] = "that the true curve is concave"
        if has_concave_rivals(self.fit):
            rows["regret"] = (
                f"{number(self.regret)} on average, with a {REGRET_LEVEL:.0%} bound of "
                f"{number(self.regret_bound)}"
            )
        if (luck := self.history_interval) is not None:
            rows["history's error"] = (
                f"the true sure sum may be {number(luck.lower)} to {number(luck.upper)} "
                f"({luck.level:.0%} block-bootstrap interval)"
            )
        goal = GOALS[self.criterion]
        heading = f"Portfolio of {number(self.wealth)} for {self.holding_period}"
        return f"{heading}: {goal}, by the {self.fit.method}", rows

    def __repr__(self) -> str:
        return text_table(*self._facts(), self.flags)

    def _repr_html_(self) -> str:
        return html_table(*self._facts(), self.flags)
