"""What the figures share."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

from vnm_bayes.result.fit import Fit, check_fit

SIZE = (6.4, 4.0)


def axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """The user's axes or new ones, labelled."""
    ax = ax or plt.subplots(figsize=SIZE, layout="constrained")[1]
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, **options: Any) -> None:
    ax.legend(frameon=False, fontsize="small", **options)


def money(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


def literal(name: object) -> str:
    """A user's name for something, which Matplotlib must neither typeset nor hide."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def labelled(fits: Fit | Mapping[Any, Fit]) -> list[tuple[str, Fit]]:
    """One fit or several, each with its label for a legend."""
    if isinstance(fits, list | tuple):
        fits = {f"{getattr(fit, 'method', '')} {n}": fit for n, fit in enumerate(fits, 1)}
    named: Mapping[Any, Any] = fits if isinstance(fits, Mapping) and fits else {None: fits}
    for fit in named.values():
        check_fit(fit)
    return [(literal(fit.method if name is None else name), fit) for name, fit in named.items()]
