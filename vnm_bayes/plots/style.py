"""What the figures share."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

from vnm_bayes.arrays import Floats
from vnm_bayes.result.fit import Fit, check_fit

SIZE = (6.4, 4.0)
# A kind of interval keeps its colour in every figure.
COLOURS = {"profile-likelihood": "C0", "credible": "C1", "always-valid": "C2", "bootstrap": "C4"}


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


def rug(ax: Axes, asked: Floats) -> None:
    """Mark along the bottom what was asked about."""
    heights = np.full(len(asked), 0.01)
    ax.plot(asked, heights, "|", color="0.5", ms=5, transform=ax.get_xaxis_transform())


def colours(kinds: Sequence[str]) -> list[str]:
    """Each kind's own colour, and for a second of a kind, one that no kind has."""
    spare = cycle(["C3", "C5", "C9", "C6", "C8", "C7"])
    return [next(spare) if kind in kinds[:n] else COLOURS[kind] for n, kind in enumerate(kinds)]


def literal(name: object) -> str:
    """A user's name for something, which Matplotlib must neither typeset nor hide."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def labelled(fits: Fit | Mapping[Any, Fit]) -> list[tuple[str, Fit, str]]:
    """One fit or several, each with its label for a legend and its colour."""
    if isinstance(fits, list | tuple):
        fits = {f"{getattr(fit, 'method', '')} {n}": fit for n, fit in enumerate(fits, 1)}
    named: Mapping[Any, Any] = fits if isinstance(fits, Mapping) and fits else {None: fits}
    for fit in named.values():
        check_fit(fit)
    labels = (literal(fit.method if name is None else name) for name, fit in named.items())
    shades = colours([fit.uncertainty.kind for fit in named.values()])
    return list(zip(labels, named.values(), shades, strict=True))
