"""Draws of a population's quantities, as tables."""

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import check_level
from vnm_bayes.result import display
from vnm_bayes.result.draws import Draws, equal_tails
from vnm_bayes.result.interval import Interval, interval_name
from vnm_bayes.result.uncertainty import offsetting_gain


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
    for name, stake in display.named_stakes(domain).items():
        found[name] = draws.equivalents(*offsetting_gain(stake)) / stake
    return found | draws.reported


def medians(draws: dict[str, Floats], level: float) -> pd.DataFrame:
    check_level(level)
    intervals = {
        name: Interval(equal_tails(values, 0)[0], *equal_tails(values, level), level, Draws.kind)
        for name, values in draws.items()
    }
    return display.interval_table(intervals, interval_name(Draws.kind, level))
