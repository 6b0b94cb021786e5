"""Tables of people, and of a population's quantities."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError, check_level
from vnm_bayes.model.quantities import Named, Quantity
from vnm_bayes.result import display
from vnm_bayes.result.draws import Draws, equal_tails
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import Interval, interval_name
from vnm_bayes.result.summary import quantities, reported


def person_row(result: Fit | str, outcomes: Floats, level: float) -> dict[str, Any]:
    if isinstance(result, str):
        return {"flags": "", "error": result}
    row: dict[str, Any] = {"answers": result.choices.n_answers}
    try:
        for name, (value, lower, upper) in result.summary(outcomes, level=level).iterrows():
            row |= {name: value, f"{name} lower": lower, f"{name} upper": upper}
        error = ""
    except SolverError as failure:
        error = str(failure)
    return row | {
        "shape": result.assumptions.shape,
        "flags": " ".join(result.flags),
        "error": error,
    }


def people_table(rows: list[dict[str, Any]], people: Iterable[Hashable], name: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, pd.Index(list(people), name="person")).rename_axis(columns=name)
    return table[[*table.columns.drop(["flags", "error"]), "flags", "error"]]


def contrast(one: Fit, baseline: Fit, outcomes: Floats, level: float) -> pd.DataFrame:
    """The differences in what `Fit.summary` shows, and how likely each is to be positive."""
    shown: dict[str, Quantity] = {} if one.assumptions.sigma else {"precision": Named("precision")}
    shown |= quantities(one.model, one.domain, outcomes)
    shown |= {name: Named(name) for name in reported(one.uncertainty)}
    own, base = one.uncertainty.people, baseline.uncertainty.people
    with np.errstate(invalid="ignore"):
        differences = {name: quantity(own) - quantity(base) for name, quantity in shown.items()}
    positive = [np.nan if np.isnan(one).any() else (one > 0).mean() for one in differences.values()]
    return medians(differences, level).assign(positive=positive)


def medians(draws: dict[str, Floats], level: float) -> pd.DataFrame:
    check_level(level)
    intervals = {
        name: Interval(equal_tails(values, 0)[0], *equal_tails(values, level), level, Draws.kind)
        for name, values in draws.items()
    }
    return display.interval_table(intervals, interval_name(Draws.kind, level))
