"""Returns in the order of time: their holding period, and histories that might have been."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from vnm_bayes.arrays import Floats, freeze
from vnm_bayes.data.dates import YEAR, Reading
from vnm_bayes.data.timeline import Timeline

DAYS_IN = {"day": 1, "week": 7, "month": YEAR / 12, "quarter": YEAR / 4, "year": YEAR}


@dataclass(frozen=True, eq=False)
class History:
    """`returns` has a row for each period, and `weights` says how much each row counts."""

    returns: Floats
    weights: Floats
    horizon: int

    def __post_init__(self) -> None:
        freeze(self.returns, self.weights)

    @property
    def periods(self) -> float:
        """How many holding periods fit end to end."""
        return len(self.returns) / self.horizon

    def scenarios(self) -> tuple[Floats, Floats]:
        """The return over each run of `horizon` rows, and the weight of the run's last row."""
        if self.horizon == 1:
            return self.returns, self.weights
        runs = sliding_window_view(1 + self.returns, self.horizon, axis=0)
        return runs.prod(axis=-1) - 1, self.weights[self.horizon - 1 :]

    def resampled(self, rng: np.random.Generator) -> Self:
        """A circular block bootstrap: runs of successive rows, from random places, end to end."""
        rows = len(self.returns)
        # Blocks keep a holding period together, where the history has room for ten of them.
        length = max(round(rows ** (1 / 3)), min(self.horizon, rows // 10))
        while True:
            starts = rng.integers(rows, size=(-(-rows // length), 1))
            picked = (starts + np.arange(length)).ravel()[:rows] % rows
            if self.weights[picked[self.horizon - 1 :]].any():
                return type(self)(self.returns[picked], self.weights[picked], self.horizon)


def is_dated(timeline: Timeline | None) -> bool:
    """Whether each row has a date of its own."""
    return bool(_steps(timeline))


def holding_period(timeline: Timeline | None, horizon: int) -> str:
    """Say how long `horizon` rows are: in days, months or years, if the dates leave no doubt."""
    units = {_unit(steps) for _, steps in _regular(timeline)}
    if len(units) == 1:
        return f"{horizon} {units.pop()}{'s' * (horizon > 1)}"
    return "one period of the returns" if horizon == 1 else f"{horizon} periods of the returns"


def date_range(timeline: Timeline | None) -> tuple[str, str] | None:
    """The first and the last date, as finely as the rows are spaced, if they leave no doubt."""
    if timeline is None:
        return None
    readings = _regular(timeline) or _steps(timeline)
    ranges = {_ends(timeline.cells, reading, steps) for reading, steps in readings}
    return ranges.pop() if len(ranges) == 1 else None


def _ends(cells: pd.Series, reading: Reading, steps: Floats) -> tuple[str, str]:
    rows, usual = [reading.days.argmin(), reading.days.argmax()], np.median(steps)
    if reading.format or cells.dtype.kind == "M":
        style = "%Y" if usual > 360 else "%B %Y" if usual > 27 else "%d %B %Y"
        texts = pd.to_datetime(reading.days[rows], unit="D").strftime(style).str.lstrip("0")
    else:  # such days may only put the rows in order, as those from a year and its parts do
        texts = cells.iloc[rows].astype(str)
    first, last = texts
    return first, last


def _steps(timeline: Timeline | None) -> list[tuple[Reading, Floats]]:
    """Each reading of the dates in which none repeats, with the days from one to the next."""
    readings = timeline.readings if timeline and timeline.in_days else []
    pairs = ((reading, np.diff(np.sort(reading.days))) for reading in readings)
    return [(reading, steps) for reading, steps in pairs if steps.min() > 0]


def _regular(timeline: Timeline | None) -> list[tuple[Reading, Floats]]:
    """Days taken for months, or the reverse, leave long gaps."""
    return [(one, days) for one, days in _steps(timeline) if days.mean() < 1.7 * np.median(days)]


def _unit(steps: Floats) -> str:
    usual = float(np.median(steps))
    for name, days in DAYS_IN.items():
        if abs(usual / days - 1) < 0.1:
            return "trading day" if name == "day" and steps.mean() > 1.2 else name
    return f"{usual:.3g}-day period"
