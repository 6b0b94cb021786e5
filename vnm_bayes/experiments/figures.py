"""The experiments' results as tables and figures."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from vnm_bayes.errors import check_option
from vnm_bayes.plots.style import axes, legend

ERRORS = {"l2": "l2 error in u / sigma", "largest": "Largest error in u / sigma"}


def means(results: pd.DataFrame) -> pd.DataFrame:
    """The mean over runs, and its standard error."""
    grouped = results.drop(columns="run").groupby(["figure", "line", "answers"], sort=False)
    return grouped.mean().join(grouped.sem().add_suffix(" se"))


def plot_experiment(
    results: pd.DataFrame, figure: str, *, error: str = "l2", ax: Axes | None = None
) -> Axes:
    """Draw one of the paper's figures from `reproduce`, with bars of one standard error.

    Parameters
    ----------
    results : DataFrame
        What `reproduce` returned.
    figure : {"Figure 2", "Figure 3", "Figure 4"}
        The experiment: on estimating sigma, on the shape, or on the rank of the questions.
    error : {"l2", "largest"}
        The norm of the error in ``u / sigma`` on the grid.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> vb.plot_experiment(vb.reproduce(runs=2, quick=True, jobs=1), "Figure 2").get_xlabel()
    'Answers'
    """
    check_option("figure", figure, results["figure"].unique().tolist())
    check_option("error", error, ERRORS)
    ax = axes(ax, "Answers", ERRORS[error])
    # Open markers of several shapes keep one line from hiding another that equals it.
    lines = means(results).loc[figure].groupby("line", sort=False)
    for (line, rows), marker in zip(lines, "sxo^vD+", strict=False):
        answers = rows.index.get_level_values("answers")
        ax.errorbar(
            answers, rows[error], rows[f"{error} se"], marker=marker, mfc="none", label=line
        )
    ax.set(xscale="log", yscale="log", title=figure)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter(NullFormatter())
    legend(ax, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2)
    return ax
