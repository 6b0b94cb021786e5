"""A figure of a whole study."""

import numpy as np
from matplotlib.axes import Axes

from vnm_bayes.errors import InputError
from vnm_bayes.plots.curves import curve_axes, plot_utility
from vnm_bayes.plots.style import legend
from vnm_bayes.population.each import Fits
from vnm_bayes.population.result import Population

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
