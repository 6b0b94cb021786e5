"""Figures of portfolios."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from vnm_bayes.plots.style import axes, legend, literal, money
from vnm_bayes.portfolio.result import Portfolio


def plot_weights(portfolio: Portfolio, *, ax: Axes | None = None) -> Axes:
    """Draw the weights, with the range of those that are best for plausible curves.

    Assets that neither the portfolio nor that range holds are left out.

    Parameters
    ----------
    portfolio : Portfolio
        What `optimize_portfolio` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> vb.plot_weights(portfolio).get_xlabel()
    'Share of wealth'
    """
    table = portfolio.summary()
    table = table[table[["weight", "95%"]].max(axis=1) > 5e-4].sort_values("weight")
    rows = np.arange(len(table))
    ax = axes(ax, "Share of wealth", "")
    ax.set_title(f"Held for {portfolio.holding_period}")
    ax.barh(rows, table["weight"], 0.6, alpha=0.6, label="This portfolio")
    ranges = "Best for 90% of plausible curves"
    ax.hlines(rows, table["5%"], table["95%"], color="k", lw=1.5, label=ranges)
    ax.plot(table[["5%", "95%"]], rows, "k|")
    ax.set_yticks(rows, map(literal, table.index))
    ax.set(xlim=(0, None), ylim=(-1.3, len(rows) - 0.5))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(ax, loc="lower right")
    return ax


def plot_wealth(portfolio: Portfolio, *, ax: Axes | None = None) -> Axes:
    """Draw the distribution of final wealth, with the certainty equivalent and its interval.

    Parameters
    ----------
    portfolio : Portfolio
        What `optimize_portfolio` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> vb.plot_wealth(portfolio).get_xlabel()
    'Final wealth'
    """
    final, sure = portfolio.final_wealth, portfolio.certainty_equivalent
    ax = axes(ax, "Final wealth", "Probability")
    ax.set_title(f"After {portfolio.holding_period}")
    ax.hist(final["wealth"], 40, weights=final["probability"], alpha=0.6)
    ax.axvline(portfolio.wealth, color="0.3", ls=":", label="Invested")
    ax.axvline(sure, color="C1", label=f"Certainty equivalent,\n{portfolio.fit.interval_name()}")
    ax.axvspan(sure.lower, sure.upper, color="C1", alpha=0.3, lw=0)
    ax.set_ylim(0, ax.get_ylim()[1] * 1.25)
    ax.xaxis.set_major_locator(MaxNLocator(6))
    money(ax.xaxis)
    legend(ax, loc="upper right")
    return ax
