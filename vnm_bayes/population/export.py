"""A population as the groups that ArviZ reads."""

from collections.abc import Callable, Iterable

import numpy as np
import xarray as xr

from vnm_bayes.arrays import Indices
from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import InputError
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.trials import Trials
from vnm_bayes.population.effects import effects
from vnm_bayes.population.measures import Measures
from vnm_bayes.population.posterior import PopulationDraws, Series
from vnm_bayes.result import export

type Cells = Iterable[tuple[Indices, Preferences]]


def datatree(
    posterior: PopulationDraws,
    measures: Measures,
    choices: Choices,
    cells: Callable[[Choices], Cells] | None,
) -> xr.DataTree:
    """With `cells`, which gives the draws for each row, it has the pointwise groups too."""
    answers = export.entries(choices)
    respondents = answers.column("person").astype(str).to_numpy(str)
    groups = {
        "posterior": _parameters(posterior, measures, list(map(str, choices.people))),
        "observed_data": export.observed(choices),
        "constant_data": xr.Dataset({"respondent": ("answer", respondents)}),
    }
    if cells is not None:
        groups |= _answer_groups(cells(answers), answers, posterior.state.coefficients.shape[:2])
    return xr.DataTree.from_dict(groups)


def _parameters(posterior: PopulationDraws, measures: Measures, people: list[str]) -> xr.Dataset:
    own = [posterior.measured(index, measures) for index in range(len(people))]
    variables = {
        "typical": _stacked(posterior.summary({}, measures), "quantity"),
        "spread": _stacked(posterior.spread(measures), "spread_of"),
        "people": _nested(dict(zip(people, own, strict=True)), "person", "quantity"),
    }
    if terms := effects(posterior, measures, {}):
        variables["effects"] = _nested(terms, "term", "effect_on")
    group = xr.Dataset(variables)
    return group.assign_coords({name: np.arange(group.sizes[name]) for name in export.SAMPLE})


def _answer_groups(cells: Cells, answers: Choices, shape: tuple[int, ...]) -> dict[str, xr.Dataset]:
    """As for one person. `answers` has an entry in each row."""
    if (numbers := int(np.prod(shape)) * len(answers)) > export.MOST_CELLS:
        raise InputError(
            f"The log-likelihood of {len(answers):,} answers would take {8e-9 * numbers:.1f} GB. "
            "Leave it out with pointwise=False."
        )
    found: dict[str, np.ndarray] = {
        "log_likelihood": np.empty((*shape, len(answers))),
        "posterior_predictive": np.empty((*shape, len(answers)), np.int8),
    }
    rng = np.random.default_rng(0)
    for rows, draws in cells:
        trials = Trials.asked(answers[rows])
        found["log_likelihood"][..., rows] = draws.model.log_likelihood(draws.values, trials)
        found["posterior_predictive"][..., rows] = draws.model.simulate(draws.values, trials, rng)
    # az.loo refuses an answer whose likelihood never varies, as between two equal lotteries.
    found["log_likelihood"] -= np.linspace(0, 1e-9, np.prod(shape)).reshape(*shape, 1)
    return {name: export.by_draw({"choice": values}, "answer") for name, values in found.items()}


def _stacked(series: Series, axis: str) -> xr.DataArray:
    return xr.DataArray(np.dstack([*series.values()]), {axis: list(series)}, (*export.SAMPLE, axis))


def _nested(series: dict[str, Series], outer: str, inner: str) -> xr.DataArray:
    labels = list(next(iter(series.values())))
    values = np.stack([np.dstack([*one.values()]) for one in series.values()], axis=2)
    return xr.DataArray(
        values, {outer: list(series), inner: labels}, (*export.SAMPLE, outer, inner)
    )
