"""Figures of utility curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.seeds import Seed
from vnm_bayes.data.utilities import Utility, unit_utility
from vnm_bayes.diagnostics.identification import identification
from vnm_bayes.diagnostics.priors import prior_draws
from vnm_bayes.model.prior import Beliefs
from vnm_bayes.plots.style import COLOURS, axes, labelled, legend, money, rug
from vnm_bayes.result.fit import Fit


def curve_axes(ax: Axes | None) -> Axes:
    ax = axes(ax, "Outcome", "Utility")
    money(ax.xaxis)
    return ax


def band_points(domain: Domain, count: int = 31) -> Floats:
    """Outcomes at which to draw a band: closer near the low end, where curves are steep."""
    points = domain.low + domain.width * np.linspace(0, 1, count) ** 1.5
    return np.union1d(points.clip(*domain), np.clip(0, *domain))


def plot_utility(
    fits: Fit | Mapping[Any, Fit],
    *,
    level: float | None = None,
    truth: Utility | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw fitted curves with their bands. Ticks along the bottom mark the outcomes asked about.

    Parameters
    ----------
    fits : Fit, or a mapping from label to Fit
        The fits to draw. A single one is labelled with its method.
    level : float, optional
        The level of the bands, between 0 and 1. By default, each fit's own.
    truth : callable, optional
        A curve to compare with, in any units.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> ax = vb.plot_utility({"MLE": mle, "Posterior": posterior}, truth=np.sqrt)
    >>> ax.get_legend_handles_labels()[1][1]
    'Posterior, 90% credible interval'
    """
    ax = curve_axes(ax)
    for name, fit, colour in labelled(fits):
        band = fit.band(band_points(fit.domain), level=level)
        label = f"{name}, {band.columns.name}"
        label += " (no signal in the answers)" if "no_signal" in fit.flags else ""
        ax.plot(fit.theta.knots, fit.utility(fit.theta.knots), color=colour, lw=2, label=label)
        # Only a free shape goes beyond these limits.
        lower, upper = (band[end].clip(-0.5, 1.5) for end in ("lower", "upper"))
        ax.fill_between(band.index, lower, upper, color=colour, alpha=0.2, lw=0)
    rug(ax, np.unique(fit.choices.outcomes))
    if truth is not None:
        points = band_points(fit.domain, 200)
        ax.plot(points, unit_utility(truth, points), "k--", lw=1.2, label="Truth")
    legend(ax)
    return ax


def plot_maximisers(source: Fit | Choices, *, ax: Axes | None = None, **assumptions: Any) -> Axes:
    """Draw the envelopes of all curves that maximise the likelihood, as in the paper's Figure 1.

    Parameters
    ----------
    source : Fit or Choices
        One person's answers, or a fit, which gives its answers and its assumptions.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    **assumptions
        With choices, the keywords of `fit_mle`, such as ``shape``.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> vb.plot_maximisers(mle).get_ylabel()
    'Utility'
    """
    found = identification(source, **assumptions)
    asked = found.envelope()
    points = np.union1d(asked.index, np.linspace(asked.index[0], asked.index[-1], 121))
    envelope = found.envelope(points)
    ax = curve_axes(ax)
    (line,) = ax.plot(envelope["lower"], lw=2, label="Lower envelope")
    ax.plot(envelope["upper"], "--", color=line.get_color(), label="Upper envelope")
    ax.fill_between(points, envelope["lower"], envelope["upper"], color=line.get_color(), alpha=0.2)
    ax.plot(asked["lower"], "o", color=line.get_color(), ms=4, label="Outcomes asked about")
    legend(ax)
    return ax


def plot_prior(
    domain: Choices | ArrayLike,
    *,
    shape: str | None = None,
    prior: Beliefs = None,
    draws: int = 60,
    seed: Seed = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw curves from the prior, as `prior_draws` gives them.

    Parameters
    ----------
    domain : (float, float) or Choices
        The outcomes at which u is 0 and 1. Choices give the prior that `fit_bayes` would use for
        them, under the same shape.
    shape : str, optional
        As for `fit_bayes`. By default, "concave", or "increasing" if the domain holds losses. A
        population as `prior` gives its own.
    prior : Prior or Population, optional
        The beliefs to draw people from. By default, ``Prior()``.
    draws : int
        The number of curves.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same curves.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> len(vb.plot_prior((0, 100), draws=20, seed=1).lines)
    20
    """
    ends = domain.domain if isinstance(domain, Choices) else Domain.declared(domain)
    points = band_points(ends, 150)
    people = prior_draws(points, domain=domain, shape=shape, prior=prior, draws=draws, seed=seed)
    ax = curve_axes(ax)
    ax.plot(
        points,
        people.drop(columns="sigma").to_numpy().T,
        color=COLOURS["credible"],
        alpha=0.35,
        lw=1,
    )
    return ax
