"""The effects of a formula's terms, on the scale of what is reported.

Each is an average marginal effect: everyone is given one value and then another, and keeps their
other covariates. An interaction is a difference of such differences.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from vnm_bayes.population.measures import Measures
from vnm_bayes.population.posterior import PopulationDraws, Series, Setting
from vnm_bayes.population.regressors import Regressors


class Change(NamedTuple):
    """From one value of a column to another, which is so many `units` away."""

    label: str
    before: Any
    after: Any
    units: float


def effects(posterior: PopulationDraws, measures: Measures, baseline: Setting) -> dict[str, Series]:
    """By the label of each term, as in ``age``, ``cue[regulate]`` or ``age:cue[regulate]``."""
    return {
        label: _difference(posterior, measures, changes, {})
        for label, changes in changes_by_term(posterior.regressors, baseline).items()
    }


def changes_by_term(regressors: Regressors, baseline: Setting) -> dict[str, dict[str, Change]]:
    """For each term's label, how each of its columns is changed."""
    baseline, found = regressors.baselines(baseline), {}
    for term in regressors.terms:
        for changes in product(*(_changes(regressors, name, baseline) for name in term)):
            label = ":".join(change.label for change in changes)
            found[label] = dict(zip(term, changes, strict=True))
    return found


def _changes(regressors: Regressors, name: str, baseline: Setting) -> list[Change]:
    if name in regressors.levels:
        others = (level for level in regressors.levels[name] if level != baseline[name])
        return [Change(f"{name}[{level}]", baseline[name], level, 1) for level in others]
    # The means of the lower and the upper values lie within the data, and are a dummy's 0 and 1.
    values = regressors.table[name]
    before, after = values.groupby(values > values.mean()).mean()
    return [Change(name, before, after, after - before)]


def _difference(
    posterior: PopulationDraws, measures: Measures, changes: dict[str, Change], setting: Setting
) -> Series:
    if not changes:
        typical = dict(posterior.summary(setting, measures))
        if typical.pop("precision", None) is None:
            return typical
        return {"log noise": np.log(typical.pop("noise")), **typical}
    (name, change), *rest = changes.items()
    before, after = (
        _difference(posterior, measures, dict(rest), {**setting, name: value})
        for value in (change.before, change.after)
    )
    with np.errstate(invalid="ignore"):  # between two infinite loss aversions
        return {row: (after[row] - before[row]) / change.units for row in after}
