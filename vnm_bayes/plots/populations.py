"""Figures of a whole study."""

from collections.abc import Hashable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from vnm_bayes.errors import InputError
from vnm_bayes.plots.curves import curve_axes, plot_utility
from vnm_bayes.plots.style import COLOURS, legend, literal
from vnm_bayes.population.each import Fits
from vnm_bayes.population.effects import Change, changes_by_term
from vnm_bayes.population.result import Population
from vnm_bayes.result.interval import number

MOST_PEOPLE = 100


def plot_population(
    people: Population | Fits, *, level: float = 0.9, ax: Axes | None = None
) -> Axes:
    """Draw the curves of up to 100 people and, for a population, each group's typical curve.

    Parameters
    ----------
    people : Population or Fits
        What `fit_population` or `fit_each` returned.
    level : float
        The level of the typical curves' bands, between 0 and 1. `Fits` have none.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> vb.plot_population(population).get_legend_handles_labels()[1]
    ['Typical person, 90% credible interval', 'People']
    """
    if not isinstance(people, Population | Fits):
        raise InputError(
            f"Expected many people's fits, and got a {type(people).__name__}; call "
            "fit_population or fit_each first."
        )
    shown = np.unique(np.linspace(0, len(people) - 1, MOST_PEOPLE).round().astype(int))
    if isinstance(people, Population):
        groups = {f"{people.by} = {name}": fit for name, fit in people.groups.items()}
        ax = plot_utility(groups or {"Typical person": people.typical}, level=level, ax=ax)
        thetas = [people.uncertainty.person(index).theta for index in shown]
    else:
        ax, fits = curve_axes(ax), list(people.values())
        thetas = [fits[index].theta for index in shown]
    for theta in thetas:
        (line,) = ax.plot(
            theta.knots, theta.normalised().values, color="0.6", alpha=0.4, lw=0.6, zorder=0
        )
    line.set_label("People")
    legend(ax)
    return ax


def plot_effects(
    population: Population,
    outcomes: ArrayLike | None = None,
    *,
    baseline: Mapping[str, Hashable] | None = None,
    stake: float | None = None,
    level: float = 0.9,
) -> Figure:
    """Draw `Population.effects`, with a panel for each quantity and a row for each term.

    So that terms can be compared, a continuous one is drawn for the change that its row names: from
    the mean of the column's lower values to the mean of its upper ones.

    Parameters
    ----------
    population : Population
        Fitted with ``formula=`` or ``by=``.
    outcomes : array_like, optional
        Where to give utility. By default, at the quartiles of the outcomes asked about.
    baseline : mapping, optional
        For any categorical column, the level to subtract. By default, the first when sorted.
    stake : float, optional
        The loss at which to give loss aversion. By default, that of `Fit.summary`.
    level : float
        The level of the intervals, between 0 and 1.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure.

    Examples
    --------
    >>> aged = study.with_columns(pd.DataFrame({"age": 20 * study.column("person")}))
    >>> fitted = vb.fit_population(aged, formula="age", family="crra", seed=1, progress=False)
    >>> vb.plot_effects(fitted).axes[0].get_title()
    'log noise'
    """
    if not isinstance(population, Population):
        raise InputError(
            f"Expected a Population, and got a {type(population).__name__}; call fit_population."
        )
    table = comparable_effects(population, baseline, outcomes=outcomes, stake=stake, level=level)
    return draw_effects(table, plt.figure(layout="constrained"), 3)


def comparable_effects(
    population: Population, baseline: Mapping[str, Hashable] | None, **options: Any
) -> pd.DataFrame:
    """`Population.effects`, each for a whole change of its columns, which its label names."""
    table = population.effects(baseline=baseline, **options)[["estimate", "lower", "upper"]]
    terms = changes_by_term(population.uncertainty.regressors, baseline or {})
    scaled = {
        _in_words(changes): table.loc[label] * np.prod([one.units for one in changes.values()])
        for label, changes in terms.items()
    }
    return pd.concat(scaled, names=["term"])


def draw_effects(table: pd.DataFrame, figure: Figure, most_columns: int) -> Figure:
    terms, quantities = (table.index.unique(name) for name in ("term", "quantity"))
    columns = min(len(quantities), most_columns)
    rows = -(-len(quantities) // columns)
    figure.set_size_inches(3.2 * most_columns, rows * (0.9 + 0.35 * len(terms)) + 0.3)
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False)
    places = np.arange(len(terms))
    for ax, quantity in zip(grid.flat, quantities, strict=False):
        own = table.xs(quantity, level="quantity")
        ax.axvline(0, color="0.7", lw=1)
        ends, colour = own[["lower", "upper"]].to_numpy(), COLOURS["credible"]
        faces = np.where((ends[:, 0] > 0) | (ends[:, 1] < 0), colour, "white")
        ax.plot(ends.T, [places] * 2, alpha=0)
        ax.scatter(own["estimate"], places, s=20, c=faces, edgecolors=colour, zorder=3)
        # An end that is infinite, or undefined, runs to the edge.
        limits = ax.set_xlim(ax.get_xlim())
        ax.hlines(places, *np.where(np.isfinite(ends), ends, limits).T, color=colour)
        ax.set_title(literal(quantity), fontsize="medium")
        ax.xaxis.set_major_locator(MaxNLocator(4))
        ax.spines[["top", "right"]].set_visible(False)
    for ax in grid.flat[len(quantities) :]:
        ax.remove()
    grid.flat[0].set_yticks(places, [literal(term) for term in terms])
    grid.flat[0].set_ylim(len(terms) - 0.4, -0.6)
    figure.supxlabel(
        f"Effect, with its {table.columns.name}. Hollow: that includes 0.", fontsize="medium"
    )
    return figure


def _in_words(term: dict[str, Change]) -> str:
    def word(value: object) -> object:
        return number(value) if isinstance(value, float) else value

    parts = (f"{name}: {word(one.before)} to {word(one.after)}" for name, one in term.items())
    return ",\nby ".join(parts)
