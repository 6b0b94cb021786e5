"""One person's fit, a fit for each person, or a population: what checks need of any of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vnm_bayes.arrays import Indices
from vnm_bayes.backends.refitting import refit
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.labels import ByLabel
from vnm_bayes.errors import InputError
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.population.each import Fits
from vnm_bayes.population.fitting import refit_population
from vnm_bayes.population.result import Population, draws_by_cell
from vnm_bayes.result.fit import Fit

type Fitted = Fit | Fits | Population


def check_fitted(fitted: object) -> None:
    if not isinstance(fitted, Fit | Fits | Population):
        raise InputError(
            f"Expected a Fit, Fits or a Population, and got a {type(fitted).__name__}; call a fit "
            "function, such as fit_mle or fit_population, first."
        )


def kind_of(fitted: Fitted) -> str:
    """That of its intervals."""
    if isinstance(fitted, Population):
        return "credible"
    return (fitted if isinstance(fitted, Fit) else next(iter(fitted.values()))).uncertainty.kind


def answered(fitted: Fitted, choices: Choices) -> Choices:
    """The rows that hold an answer, by anyone whose fit did not fail."""
    kept = choices.answered
    if isinstance(fitted, Fits):
        failed = ByLabel(fitted.failures)
        for person, rows in choices.rows_by_person().items():
            kept[rows] &= person not in failed
    return choices[kept]


def draws_by_rows(fitted: Fitted, choices: Choices) -> Iterator[tuple[Indices, Preferences]]:
    """Some rows, and the draws of whoever answers them on one axis. An MLE is one draw."""
    if isinstance(fitted, Population):
        return ((rows, draws.flattened()) for rows, draws in draws_by_cell(fitted, choices))
    if isinstance(fitted, Fit):
        return iter([(np.arange(len(choices)), fitted.uncertainty.people)])
    people = choices.rows_by_person().items()
    return ((rows, fitted[person].uncertainty.people) for person, rows in people)


def refitted(fitted: Fitted, choices: Choices, progress: bool) -> Fitted:
    """Other answers of the same people, fitted in the same way."""
    if isinstance(fitted, Population):
        return refit_population(fitted, choices, progress)
    if isinstance(fitted, Fit):
        return refit(fitted, choices)
    # Someone whose every answer is held out has nothing to be fitted to.
    results = ByLabel[Fit | str](
        (person, refit(fitted[person], own) if (own := choices[rows]).answered.any() else "")
        for person, rows in choices.rows_by_person().items()
    )
    return replace(fitted, choices=choices, _results=results)
