"""Figures that hold a model against the answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.seeds import Seed
from vnm_bayes.diagnostics.checks import calibration, predictive_check
from vnm_bayes.diagnostics.fitted import Fitted, check_fitted, kind_of
from vnm_bayes.diagnostics.priors import prior_predictive
from vnm_bayes.errors import InputError
from vnm_bayes.model.prior import Beliefs
from vnm_bayes.plots.style import COLOURS, axes, colours, labelled, legend, literal
from vnm_bayes.population.each import Fits
from vnm_bayes.population.result import Population


def plot_calibration(
    fits: Fitted | Mapping[Any, Fitted], choices: Choices | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw observed against predicted rates of choosing A, from `calibration`.

    Parameters
    ----------
    fits : Fit, Fits or Population, or a mapping from label to any of them
        The fits to draw. A single one is labelled with its method.
    choices : Choices, optional
        Held-out answers. By default, each fit's own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> vb.plot_calibration({"MLE": mle, "Posterior": posterior}).get_xlabel()
    'Predicted rate of choosing A'
    """
    ax = axes(ax, "Predicted rate of choosing A", "Observed rate, 90% Jeffreys interval")
    ax.plot([0, 1], [0, 1], color="0.7", lw=1)
    for label, fit, colour in _labelled(fits):
        table = calibration(fit, choices)
        spans = table[["lower", "upper"]].sub(table["observed"], axis=0).abs().T
        ax.errorbar(
            table["predicted"], table["observed"], spans, fmt="o", ms=4, color=colour, label=label
        )
    legend(ax)
    return ax


def _labelled(fits: Any) -> Sequence[tuple[str, Fitted, str]]:
    """As `labelled`, for whole studies too."""
    if isinstance(fits, Population | Fits):
        fits = {"Population" if isinstance(fits, Population) else "One by one": fits}
    if not (isinstance(fits, Mapping) and fits):
        return labelled(fits)
    for fit in fits.values():
        check_fitted(fit)
    shades = colours([kind_of(fit) for fit in fits.values()])
    return list(zip(map(literal, fits), fits.values(), shades, strict=True))


def plot_predictive_check(
    fit: Fitted, by: str = "question", *, level: float = 0.9, ax: Axes | None = None
) -> Axes:
    """Draw `predictive_check`: each observed rate beside its predictive interval.

    Parameters
    ----------
    fit : Fit, Fits or Population
        The fit whose own answers are checked.
    by : str
        "question", "person", or any other column of the choices.
    level : float
        The level of the intervals, between 0 and 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> vb.plot_predictive_check(population, by="person").get_xlabel()
    'Each person, in order of the prediction'
    """
    table = predictive_check(fit, by, level=level).sort_values("predicted")
    ax = axes(ax, f"Each {literal(by)}, in order of the prediction", "Chose the riskier lottery")
    places, observed = np.arange(1, len(table) + 1), table["observed"]
    colour, name = COLOURS[kind_of(fit)], table.columns.name
    ax.vlines(places, table["lower"], table["upper"], color=colour, alpha=0.6, label=name)
    outside = ~observed.between(table["lower"] - 1e-6, table["upper"] + 1e-6)
    ax.plot(places[~outside], observed[~outside], ".", ms=4, color="0.2", label="Observed")
    label = f"Observed, outside ({outside.mean():.0%})"
    ax.plot(places[outside], observed[outside], "x", ms=4, color="C3", label=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(ax)
    return ax


def plot_prior_predictive(
    choices: Choices,
    *,
    shape: str | None = None,
    prior: Beliefs = None,
    seed: Seed = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often people from the prior would take the lottery with the higher mean.

    If the choices have answers, a line marks this person's rate. One far out in the tail says that
    the prior does not suit them.

    Parameters
    ----------
    choices : Choices
        The questions to put. If some are answered, only those are used.
    shape : str, optional
        As for `fit_bayes`. By default, "concave", or "increasing" if the domain holds losses. A
        population as `prior` gives its own.
    prior : Prior or Population, optional
        The beliefs to draw people from. By default, ``Prior()``.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same people and answers.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> vb.plot_prior_predictive(choices, seed=1).get_ylabel()
    'Share of people from the prior'
    """
    check_choices(choices)
    asked = choices[choices.answered] if choices.answered.any() else choices
    asked = asked[:: 1 + len(asked) // 5000]
    mean_a, mean_b = (asked.outcomes * asked.probabilities).sum(axis=-1).T
    weights = asked.counts * (np.abs(mean_a - mean_b) > asked.domain.slack)
    if not weights.any():
        raise InputError("In every question the two means are equal; use plot_prior instead.")

    def rate(answers: np.ndarray) -> np.ndarray:
        return np.asarray(np.where(mean_a > mean_b, answers, 1 - answers) @ weights / weights.sum())

    rates = rate(prior_predictive(asked, shape=shape, prior=prior, seed=seed))
    ax = axes(ax, "Answers that take the higher mean", "Share of people from the prior")
    ax.hist(
        rates,
        25,
        range=(0, 1),
        weights=np.full(len(rates), 1 / len(rates)),
        alpha=0.6,
        color=COLOURS["credible"],
    )
    if asked.answered.any():
        ax.axvline(float(rate(asked.answers)), color="k", label="This person")
        legend(ax)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax
