"""Tables of people, and of a population's quantities."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import check_level
from vnm_bayes.population.measures import with_stake
from vnm_bayes.result.draws import Draws, equal_tails
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import interval_name
from vnm_bayes.result.table import Table


def person_row(
    fit: Fit,
    outcomes: Floats,
    stake: float | None,
    level: float,
    draws: Mapping[str, Floats] | None = None,
) -> dict[str, Any]:
    """The fit's summary, and that of the `draws` of any further quantities."""
    row: dict[str, Any] = {"answers": fit.choices.n_answers}
    summary = fit.summary(outcomes, level=level)
    intervals = dict(zip(summary.index, summary.to_numpy().tolist(), strict=True))
    if stake is not None:
        ratio = fit.loss_aversion(stake, level=level)
        intervals = with_stake(intervals, stake, [ratio.estimate, ratio.lower, ratio.upper])
    intervals |= {name: _median_and_ends(one, level) for name, one in (draws or {}).items()}
    for name, (value, lower, upper) in intervals.items():
        row |= {name: value, f"{name} lower": lower, f"{name} upper": upper}
        row[f"{name} se"] = _standard_error(lower, upper, level)
    return row | {"flags": " ".join(fit.flags)}


def people_table(
    rows: list[dict[str, Any]], people: Iterable[Hashable], switches: pd.Series, name: str
) -> pd.DataFrame:
    table = Table(rows, pd.Index(list(people), name="person")).rename_axis(columns=name)
    if not switches.empty:
        table[switches.name] = switches.reindex(table.index, fill_value=0)
    last = [name for name in ("flags", "error") if name in table]
    return table[[*table.columns.drop(last), *last]]


def posterior_table(draws: Mapping[str, Floats], level: float) -> pd.DataFrame:
    """The median, the equal-tailed interval and the standard error of each series."""
    check_level(level)
    with np.errstate(invalid="ignore"):
        ends = [_median_and_ends(one, level) for one in draws.values()]
        rows = [(mid, low, high, _standard_error(low, high, level)) for mid, low, high in ends]
    columns = ["estimate", "lower", "upper", "standard_error"]
    header = interval_name(Draws.kind, level)
    return Table(rows, pd.Index(draws, name="quantity"), pd.Index(columns, name=header))


def differences_table(draws: Mapping[str, Floats], level: float) -> pd.DataFrame:
    """With the probability that each is positive."""
    positive = [np.nan if np.isnan(one).any() else (one > 0).mean() for one in draws.values()]
    return posterior_table(draws, level).assign(positive=positive)


def _median_and_ends(draws: Floats, level: float) -> tuple[float, float, float]:
    lower, upper = equal_tails(draws, level)
    return equal_tails(draws, 0)[0], lower, upper


def _standard_error(lower: float, upper: float, level: float) -> float:
    """What an interval's width implies. A ratio's draws can be infinite, and have no deviation."""
    return (upper - lower) / (2 * float(special.ndtri((1 + level) / 2)))
