"""Tables of people, and of a population's quantities."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError, check_level
from vnm_bayes.result import display
from vnm_bayes.result.draws import Draws, equal_tails
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import Interval, interval_name
from vnm_bayes.result.quantities import named_stakes
from vnm_bayes.result.uncertainty import offsetting_gain


def person_row(result: Fit | str, level: float) -> dict[str, Any]:
    if isinstance(result, str):
        return {"flags": "", "error": result}
    row: dict[str, Any] = {"answers": result.choices.n_answers}
    try:
        for name, (value, lower, upper) in result.summary(level=level).iterrows():
            row |= {name: value, f"{name} lower": lower, f"{name} upper": upper}
        error = ""
    except SolverError as failure:
        error = str(failure)
    return row | {"flags": " ".join(result.flags), "error": error}


def people_table(rows: list[dict[str, Any]], people: Iterable[Hashable], name: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, pd.Index(list(people), name="person")).rename_axis(columns=name)
    return table[[*table.columns.drop(["flags", "error"]), "flags", "error"]]


def contrast(one: Draws, baseline: Draws, outcomes: dict[str, float], level: float) -> pd.DataFrame:
    """The differences in what `Fit.summary` shows, and how likely each is to be positive."""
    own, base = (_quantities(draws, outcomes) for draws in (one, baseline))
    with np.errstate(invalid="ignore"):
        differences = {name: own[name] - base[name] for name in own}
    positive = [np.nan if np.isnan(one).any() else (one > 0).mean() for one in differences.values()]
    return medians(differences, level).assign(positive=positive)


def _quantities(draws: Draws, outcomes: dict[str, float]) -> dict[str, Floats]:
    """The draws of what `Fit.summary` shows."""
    domain = draws.prior.domain
    found = {} if draws.prior.chooser.assumptions.sigma else {"precision": draws.precisions}
    found |= {name: draws.utilities(np.array(outcome)) for name, outcome in outcomes.items()}
    found["certainty equivalent"] = draws.equivalents(
        np.array(domain), lambda weigh: weigh(np.full(2, 0.5))
    )
    for name, stake in named_stakes(domain).items():
        found[name] = draws.equivalents(*offsetting_gain(stake)) / stake
    return found | draws.reported


def medians(draws: dict[str, Floats], level: float) -> pd.DataFrame:
    check_level(level)
    intervals = {
        name: Interval(equal_tails(values, 0)[0], *equal_tails(values, level), level, Draws.kind)
        for name, values in draws.items()
    }
    return display.interval_table(intervals, interval_name(Draws.kind, level))
