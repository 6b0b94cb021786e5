"""The figure of probability weighting."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from vnm_bayes.plots.style import axes, labelled, legend, rug
from vnm_bayes.result.fit import Fit

# Closer together towards 0 and 1, where w is steepest.
PROBABILITIES = ((1 - np.cos(np.linspace(0, np.pi, 25))) / 2).round(12)
HATCHED: dict[str, Any] = {"facecolor": "none", "hatch": "///", "alpha": 0.4}


def plot_weighting(
    fits: Fit | Mapping[Any, Fit], *, level: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw probability weighting functions with their bands, as `Fit.weighting_band` gives them.

    Where losses have a weighting of their own, it is dashed and its band is hatched. Ticks along
    the bottom mark the probabilities asked about.

    Parameters
    ----------
    fits : Fit, or a mapping from label to Fit
        Each with a ``weighting``. For a population, give its ``typical`` person.
    level : float, optional
        The level of the bands, between 0 and 1. By default, each fit's own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> vb.plot_weighting(vb.fit_mle(choices, family="crra", weighting="tk")).get_xlabel()
    'Probability'
    """
    ax = axes(ax, "Probability", "Weight")
    for name, fit, colour in labelled(fits):
        apart = bool(fit.assumptions.loss_weighting)
        for losses in (False, True)[: 1 + apart]:
            band = fit.weighting_band(PROBABILITIES, losses=losses, level=level)
            side = (", losses" if losses else ", gains") if apart else ""
            label = f"{name}{side}, {band.columns.name}"
            ax.plot(band["estimate"], "--" if losses else "-", color=colour, lw=2, label=label)
            area = ax.fill_between(band.index, band["lower"], band["upper"], color=colour, lw=0)
            area.set(**(HATCHED if losses else {"alpha": 0.2}))
    ax.plot([0, 1], [0, 1], ":", color="0.4", lw=1.2, label="No weighting")
    assert fit.model.weighting is not None
    rug(ax, fit.model.compile(fit.choices).branches(fit.model.weighting.by_sign).tails)
    legend(ax)
    return ax
