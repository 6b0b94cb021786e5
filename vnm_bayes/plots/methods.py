"""Figures that compare methods."""

import math
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from vnm_bayes.diagnostics.side_by_side import side_by_side
from vnm_bayes.errors import InputError
from vnm_bayes.plots.style import axes, colours, labelled, legend, literal
from vnm_bayes.result.fit import Fit
from vnm_bayes.simulation.coverage_table import CoverageStudy


def plot_side_by_side(
    fits: Mapping[Any, Fit], outcomes: ArrayLike | None = None, *, level: float = 0.9
) -> Figure:
    """Draw the intervals of `side_by_side`, with a panel for each quantity.

    A panel names the likely reason for any disagreement. An arrow marks an end with no limit.

    Parameters
    ----------
    fits : mapping from name to Fit
        Two or more, on one domain.
    outcomes : array_like, optional
        Where to give utility. By default, at the quartiles of the outcomes asked about.
    level : float
        That of every interval.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure.

    Examples
    --------
    >>> vb.plot_side_by_side({"MLE": mle, "Posterior": posterior}).axes[0].get_xlabel()
    'precision'
    """
    table, named = side_by_side(fits, outcomes, level=level), labelled(fits)
    panels = table.groupby("quantity", sort=False)
    rows = math.ceil(len(panels) / 3)
    size = (9.6, rows * (0.9 + 0.35 * len(fits)) + 0.3)
    figure, grid = plt.subplots(rows, 3, figsize=size, sharey=True, layout="constrained")
    for ax, (quantity, part) in zip(grid.flat, panels, strict=False):
        axes(ax, literal(quantity), "").xaxis.set_major_locator(MaxNLocator(4))
        ends = part[["estimate", "lower", "upper"]].to_numpy()
        finite = ends[np.isfinite(ends)]
        low, high = np.array([finite.min(), finite.max()]) + np.ptp(finite) * np.array([-0.1, 0.1])
        for name, (estimate, lower, upper) in zip(
            part.index.get_level_values("fit"), ends, strict=True
        ):
            row = list(fits).index(name)
            colour = named[row][2]
            ax.plot(np.clip([lower, upper], low, high), [row, row], color=colour, lw=2)
            ax.plot(estimate, row, "o", color=colour)
            if upper == np.inf:
                ax.plot(high, row, ">", color=colour)
        reasons = [f"{name} differs: {why}" for (_, name), why in part["reason"].items() if why]
        ax.set_title(literal("\n".join(reasons)), fontsize="small")
    for ax in grid.flat[len(panels) :]:
        ax.remove()
    grid.flat[0].set_yticks(range(len(fits)), [label for label, _, _ in named])
    grid.flat[0].set_ylim(len(fits) - 0.4, -0.6)
    figure.suptitle(f"Estimates and {100 * level:.6g}% intervals", fontsize="medium")
    return figure


def plot_coverage(study: CoverageStudy) -> Figure:
    """Draw each method's coverage, width and error for utility, with two Monte Carlo errors.

    The horizontal axis is the number of answers if the study has several, and else the outcome.

    Parameters
    ----------
    study : CoverageStudy
        What `coverage_study` returned.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure of three panels.

    Examples
    --------
    >>> found = vb.coverage_study(mle, choices[:100], methods=["mle"], runs=5, seed=1, jobs=1)
    >>> vb.plot_coverage(found).axes[0].get_ylabel()
    'Coverage'
    """
    if not isinstance(study, CoverageStudy):
        raise InputError(f"Expected a CoverageStudy, and got a {type(study).__name__}.")
    runs = study.runs[study.runs["utility"]]
    by_size = runs["answers"].nunique() > 1
    table = study.to_frame(by_quantity=not by_size)
    steps = runs["answers" if by_size else "quantity"].unique()
    kinds = runs.groupby("method", sort=False)["kind"].first()
    shifts = (np.arange(len(kinds)) - (len(kinds) - 1) / 2) * 0.08
    figure, grid = plt.subplots(1, 3, figsize=(11, 3.5), layout="constrained")
    titles = {"coverage": "Coverage", "width": "Mean width", "rmse": "Root mean squared error"}
    for ax, (column, title) in zip(grid, titles.items(), strict=True):
        axes(ax, "Answers" if by_size else "", title)
        for method, colour, shift in zip(kinds.index, colours(list(kinds)), shifts, strict=True):
            own, places = table.loc[method].loc[steps], np.arange(len(steps)) + shift
            errors = 2 * own[f"{column}_se"].fillna(0)
            ax.errorbar(
                places, own[column], errors, fmt="o-", ms=4, color=colour, label=literal(method)
            )
        ax.set_xticks(range(len(steps)), map(str, steps), rotation=45 * (len(steps) > 4))
        if column != "coverage":
            ax.set_ylim(bottom=0)
    grid[0].axhline(study.level, color="0.6", ls="--", lw=1, zorder=0)
    grid[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(grid[2])
    return figure
