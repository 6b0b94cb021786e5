"""The one result that both backends return."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, as_floats
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.lottery import Lottery, as_lottery
from vnm_bayes.errors import InputError, check_level, warn
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.model import Model
from vnm_bayes.model.quantities import Expectation
from vnm_bayes.result import display, summary
from vnm_bayes.result.interval import Interval, interval_name, number
from vnm_bayes.result.uncertainty import Uncertainty

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A utility curve and a noise scale, with their uncertainty.

    Utility runs from 0 at the low end of the domain to 1 at the high end. Outcomes are in the
    units of the choices. For a posterior, the estimate is the mean curve with the median precision.

    Attributes
    ----------
    method : str
        "MLE", "posterior", "bootstrap" or "typical person".
    choices : Choices
        The answers that were fitted.
    assumptions : Assumptions
        The shape, any limits, and any rival model. If no shape was stated, its ``reason`` says why
        this one was chosen.
    uncertainty : Uncertainty
        The likelihood region or the draws from which intervals are computed.
    level : float
        The level of intervals when a call gives none.

    Examples
    --------
    >>> fit = vb.fit_mle(choices)
    >>> fit.utility([0, 64, 100]).round(1)
    array([0. , 0.8, 1. ])
    """

    method: str
    choices: Choices
    assumptions: Assumptions
    uncertainty: Uncertainty
    _flags: dict[str, str]
    _details: dict[str, Any]
    level: float = 0.9

    @property
    def flags(self) -> Mapping[str, str]:
        """What is awkward about these answers: a code, and what to do. Empty if all is well."""
        return MappingProxyType(self._flags)

    @property
    def details(self) -> Mapping[str, Any]:
        """How the fit was checked: the solver's ``gap``, or the sampler's ``r_hat`` and more."""
        return MappingProxyType(self._details)

    @property
    def domain(self) -> Domain:
        """The outcomes at which utility is 0 and 1."""
        return self.choices.domain

    @property
    def model(self) -> Model:
        """The utility, the weighting and the choice rule that the assumptions stand for."""
        return self.uncertainty.model

    @property
    def theta(self) -> Curve:
        """The piecewise-linear estimate of ``u / sigma``, with ``.knots`` and ``.values``."""
        return self.uncertainty.theta

    @property
    def precision(self) -> float:
        """``1 / sigma``: under logit noise, the log odds of the best outcome over the worst."""
        return float(self.theta.values[-1])

    @property
    def sigma(self) -> float:
        """The scale of the errors, in utility."""
        return 1 / self.precision if self.precision > 0 else np.inf

    @cached_property
    def log_likelihood(self) -> float:
        """The log-likelihood of the answers at the estimate: the paper's equation (9)."""
        point = self.uncertainty.point
        trials = point.model.compile(self.choices)
        return float(point.model.log_likelihood(point.values, trials).sum())

    @property
    def parameters(self) -> dict[str, Interval]:
        """The named parameters, such as ``r`` and ``gamma``. For a posterior, medians."""
        return summary.parameters(self.uncertainty, self.level)

    def utility(self, outcomes: ArrayLike) -> Floats:
        """Return the estimate of u at outcomes inside the domain.

        Parameters
        ----------
        outcomes : array_like
            Amounts, in the units of the choices.

        Returns
        -------
        ndarray
            Utility at each, on the scale where the domain's ends have 0 and 1. It is linear between
            the knots of `theta` (the paper's Definition 1).

        Examples
        --------
        >>> mle.utility([49, 64]).round(1)
        array([0.7, 0.8])
        """
        return self.theta.normalised()(self.domain.check(outcomes))

    def band(
        self, outcomes: ArrayLike | None = None, *, level: float | None = None
    ) -> pd.DataFrame:
        """Return u with its interval at each outcome.

        Parameters
        ----------
        outcomes : array_like, optional
            Amounts inside the domain. By default, 11 evenly spaced over it.
        level : float, optional
            The interval's level, between 0 and 1. By default, the fit's own.

        Returns
        -------
        DataFrame
            ``estimate``, ``lower`` and ``upper`` by outcome. Its header names the interval.

        Examples
        --------
        >>> band = mle.band([25, 64], level=0.8)
        >>> band.columns.name
        '80% profile-likelihood interval'
        >>> bool((band["lower"] < band["upper"]).all())
        True
        """
        level = self._level(level)
        points = self.domain.check(np.linspace(*self.domain, 11) if outcomes is None else outcomes)
        index = pd.Index(points.ravel(), name="outcome")
        intervals = (
            summary.interval_of(self.uncertainty, Expectation.at(x), level) for x in points.flat
        )
        band = display.ends_table(intervals, index, self.interval_name(level))
        band.attrs.update(kind=self.uncertainty.kind, level=level)
        return band

    def weighting_band(
        self,
        probabilities: ArrayLike | None = None,
        *,
        losses: bool = False,
        level: float | None = None,
    ) -> pd.DataFrame:
        """Return the probability weighting function w, with its interval at each probability.

        Parameters
        ----------
        probabilities : array_like, optional
            Between 0 and 1. By default, 11 evenly spaced.
        losses : bool
            Whether to give the weight of a chance of the worst loss, in place of the best gain.
        level : float, optional
            The interval's level, between 0 and 1. By default, the fit's own.

        Returns
        -------
        DataFrame
            ``estimate``, ``lower`` and ``upper`` by probability. Its header names the interval.

        Examples
        --------
        >>> band = vb.fit_mle(choices, weighting="prelec").weighting_band([0.1], level=0.99)
        >>> band["lower"].item() < 0.1 < band["upper"].item()
        True
        """
        if self.model.weighting is None:
            raise InputError("This fit takes probabilities as they are; fit with weighting=.")
        level = self._level(level)
        given = np.linspace(0, 1, 11) if probabilities is None else probabilities
        points = as_floats("probabilities", given).ravel()
        if not ((points >= 0) & (points <= 1)).all():
            raise InputError(f"probabilities={probabilities!r} must all lie between 0 and 1.")
        intervals = (summary.weight(self.uncertainty, p, losses, level) for p in points)
        index = pd.Index(points, name="probability")
        return display.ends_table(intervals, index, self.interval_name(level))

    def expected_utility(self, lottery: Lottery, *, level: float | None = None) -> Interval:
        """Return ``E u(lottery)``, between 0 and 1.

        Parameters
        ----------
        lottery : Lottery
            With outcomes inside the domain. A mapping from outcome to probability will do.
        level : float, optional
            The interval's level, between 0 and 1. By default, the fit's own.

        Returns
        -------
        Interval
            In utility. It uses the lottery's own probabilities, even under probability weighting.

        Examples
        --------
        >>> round(mle.expected_utility(vb.Lottery({25: 0.5, 100: 0.5})).upper, 1)
        0.8
        """
        lottery = as_lottery(lottery)
        expected = Expectation(self.domain.check(lottery.outcomes), lottery.probabilities)
        return summary.interval_of(self.uncertainty, expected, self._level(level))

    def certainty_equivalent(self, lottery: Lottery, *, level: float | None = None) -> Interval:
        """Return the sure amount c with ``u(c) = E u(lottery)``, in money.

        Under probability weighting, decision weights take the place of the probabilities.

        Parameters
        ----------
        lottery : Lottery
            With outcomes inside the domain. A mapping from outcome to probability will do.
        level : float, optional
            The interval's level, between 0 and 1. By default, the fit's own.

        Returns
        -------
        Interval
            In the units of the choices.

        Examples
        --------
        >>> equivalent = mle.certainty_equivalent(vb.Lottery({0: 0.2, 100: 0.8}))
        >>> equivalent.lower < 64 < equivalent.upper
        True
        """
        sure = summary.certainty_equivalent(self.model, self.domain, as_lottery(lottery))
        return summary.interval_of(self.uncertainty, sure, self._level(level))

    def risk_premium(self, lottery: Lottery, *, level: float | None = None) -> Interval:
        """Return the lottery's mean less its certainty equivalent, in money.

        Parameters
        ----------
        lottery : Lottery
            With outcomes inside the domain. A mapping from outcome to probability will do.
        level : float, optional
            The interval's level, between 0 and 1. By default, the fit's own.

        Returns
        -------
        Interval
            In the units of the choices. It is positive for someone averse to this risk.

        Examples
        --------
        >>> mle.risk_premium(vb.Lottery({0: 0.5, 100: 0.5})).lower > 0
        True
        """
        mean, sure = as_lottery(lottery).mean, self.certainty_equivalent(lottery, level=level)
        return Interval(mean - sure, mean - sure.upper, mean - sure.lower, sure.level, sure.kind)

    def loss_aversion(self, stake: float, *, level: float | None = None) -> Interval:
        """Return the gain that offsets an even chance of losing `stake`, divided by `stake`.

        The gain g solves ``u(g) + u(-stake) = 2 u(0)``. If no gain in the domain is enough,
        the estimate is infinite. Under probability weighting, decision weights apply.

        Parameters
        ----------
        stake : float
            The size of the loss, as a positive amount. The domain must hold ``-stake`` and some
            gains.
        level : float, optional
            The interval's level, between 0 and 1. By default, the fit's own.

        Returns
        -------
        Interval
            The ratio ``g / stake``, which is 1 for a risk-neutral person.

        Examples
        --------
        >>> questions = vb.random_questions(5000, domain=(-50, 100), seed=1)
        >>> averse = lambda x: np.minimum(x, 2 * x)
        >>> answers = vb.simulate(averse, sigma=5, questions=questions, seed=1)
        >>> round(vb.fit_mle(answers).loss_aversion(stake=20))
        2
        """
        summary.check_stake(stake, self.domain)
        return summary.loss_aversion(self.uncertainty, self.domain, stake, self._level(level))

    def precision_interval(self, *, level: float | None = None) -> Interval:
        """Return the precision, ``1 / sigma``, with its interval.

        Parameters
        ----------
        level : float, optional
            The interval's level, between 0 and 1. By default, the fit's own.

        Returns
        -------
        Interval
            Per unit of utility, which runs from 0 to 1 over the domain.

        Examples
        --------
        >>> interval = mle.precision_interval(level=0.99)
        >>> interval.lower < 10 < interval.upper
        True
        """
        return summary.interval_of(self.uncertainty, summary.PRECISION, self._level(level))

    def predict(self, choices: Choices | None = None) -> Floats:
        """Return the probability of A in each row; for a posterior, averaged over its draws.

        Under logit noise it is ``logistic((E u(A) - E u(B)) / sigma)``, as in the paper's section
        2.2.

        Parameters
        ----------
        choices : Choices, optional
            Questions inside the fit's domain; any answers are ignored. By default, the fit's own.

        Returns
        -------
        ndarray
            A probability for each row.

        Examples
        --------
        >>> mle.predict(vb.Choices.from_questions([({100: 1}, {0: 1})])).round(2)
        array([1.])
        """
        choices = self.choices if choices is None else choices
        check_choices(choices)
        if own := self.details.get("own terms"):
            warn(f"These predictions leave out whatever {own} add to the likelihood.")
        people = self.uncertainty.people
        return people.model.predict(people.values, choices.on_domain(self.domain))

    def summary(
        self, outcomes: ArrayLike | None = None, *, level: float | None = None
    ) -> pd.DataFrame:
        """Tabulate the noise, the curve at some outcomes, and attitudes to risk, with intervals.

        The certainty equivalent is that of an even chance of the domain's two ends.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to give utility. By default, at the quartiles of the outcomes asked about.
        level : float, optional
            The interval's level, between 0 and 1. By default, the fit's own.

        Returns
        -------
        DataFrame
            ``estimate``, ``lower`` and ``upper`` by quantity.

        Examples
        --------
        >>> list(mle.summary([25]).index[:3])
        ['precision', 'sigma', 'u(25)']
        """
        points = summary.typical_outcomes(self.choices) if outcomes is None else outcomes
        rows = summary.summary(
            self.uncertainty, self.domain, self.domain.check(points).ravel(), self._level(level)
        )
        return display.interval_table(rows, self.interval_name(level))

    def to_datatree(
        self, outcomes: ArrayLike | None = None, *, pointwise: bool = True
    ) -> "xr.DataTree":
        """Export for ArviZ.

        A posterior has the groups ``posterior`` (``utility``, ``slopes`` and ``precision``),
        ``prior``, ``posterior_predictive``, ``prior_predictive``, ``log_likelihood``,
        ``log_prior`` and ``sample_stats``. Every fit has ``estimate`` and ``observed_data``.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to give utility. By default, up to 18 of the outcomes that were asked about.
        pointwise : bool
            Whether to include the three groups that have a value for each draw and answer.

        Returns
        -------
        xarray.DataTree
            With those groups.

        Examples
        --------
        >>> posterior.to_datatree()["posterior"]["utility"].dims
        ('chain', 'draw', 'outcome')
        """
        import xarray as xr

        from vnm_bayes.result.export import observed

        points = self._shown if outcomes is None else np.unique(self.domain.check(outcomes))
        estimate = {"utility": ("outcome", self.utility(points)), "precision": self.precision}
        groups = {
            "estimate": xr.Dataset(estimate, {"outcome": points}),
            "observed_data": observed(self.choices),
        }
        if labels := self.assumptions.labels:
            groups["constant_data"] = xr.Dataset(coords={"assumption": labels})
        groups |= self.uncertainty.inference_groups(self.choices, points, pointwise)
        return xr.DataTree.from_dict(groups)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one netCDF file that `load` reads back. An existing file is replaced atomically.

        Parameters
        ----------
        path : path
            The file to write, such as ``"fit.nc"``.

        Examples
        --------
        >>> mle.save(folder / "fit.nc")
        >>> vb.load(folder / "fit.nc").sigma == mle.sigma
        True
        """
        from vnm_bayes.result import netcdf

        facts = {
            "method": self.method,
            "assumptions": self.assumptions.to_json(),
            "flags": self._flags,
            "details": self._details,
            "level": self.level,
        }
        groups = {"choices": netcdf.choices_group(self.choices)}
        groups |= self.uncertainty.saved_groups(self._shown)
        netcdf.write(path, type(self).__name__, groups, facts)

    def interval_name(self, level: float | None = None) -> str:
        """Name this fit's kind of interval, as in "90% credible interval".

        Parameters
        ----------
        level : float, optional
            The interval's level, between 0 and 1. By default, the fit's own.

        Returns
        -------
        str
            The level and the kind.
        """
        return interval_name(self.uncertainty.kind, self._level(level))

    @property
    def _shown(self) -> Floats:
        most = summary.MOST_OUTCOMES - len(summary.reported(self.uncertainty))
        return summary.shown_outcomes(self.choices, max(most, 3))

    def _level(self, level: float | None) -> float:
        level = self.level if level is None else level
        check_level(level)
        return level

    def __repr__(self) -> str:
        return display.text_table(*facts(self), self.flags)

    def _repr_html_(self) -> str:
        return display.html_table(*facts(self), self.flags)


def facts(fit: Fit) -> tuple[str, dict[str, str]]:
    """A heading, and what a reader first wants to know. All of it is quick to compute."""
    quartiles = summary.typical_outcomes(fit.choices)
    who = "".join(f" by {person}" for person in fit.choices.people)
    utilities = zip(quartiles, fit.utility(quartiles), strict=True)
    estimates = ", ".join(
        f"{name} = {number(value)}" for name, value in summary.reported(fit.uncertainty).items()
    )
    reason = fit.assumptions.reason
    rows = {
        "answers": f"{fit.choices.n_answers:,.10g}{who} on the domain {fit.domain}",
        "shape": f"{fit.assumptions.shape}, as {reason}" if reason else "",
        "utility": ", ".join(f"u({x:,.7g}) = {u:.3f}" for x, u in utilities),
        "parameters": estimates,
        "noise": f"sigma = {number(fit.sigma)}, precision = {number(fit.precision)}",
        "log-likelihood": f"{fit.log_likelihood:,.2f}",
        "checks": display.checks(fit.details),
        "bands": fit.interval_name() + "s",
    }
    heading = f"{type(fit).__name__}: {fit.method}, {fit.assumptions}"
    return heading, {name: text for name, text in rows.items() if text}


def check_fit(fit: object) -> None:
    if not isinstance(fit, Fit):
        raise InputError(
            f"Expected a Fit, and got a {type(fit).__name__}; call fit_mle or fit_bayes first, or "
            "pick a person, as in population[person]."
        )
