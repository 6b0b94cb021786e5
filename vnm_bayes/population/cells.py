"""A population's draws for whoever answers each row of some choices."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Indices, matvec
from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import InputError
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.population.posterior import PopulationDraws
from vnm_bayes.population.regressors import Regressors


def by_cell(
    posterior: PopulationDraws, choices: Choices, indices: Indices, rng: np.random.Generator
) -> Iterator[tuple[Indices, Preferences]]:
    """The rows of one person in one condition, and that person's draws there.

    `indices` numbers the people of `choices` in the population, with -1 for someone new to it.
    """
    regressors, prior, state = posterior.regressors, posterior.prior, posterior.state
    people, count = pd.factorize(choices.column("person"))[0], state.deviations.shape[2]
    # Where a new person's covariates are not given, they are those of a member taken at random.
    sources = np.where(indices < 0, rng.integers(count, size=len(indices)), indices)
    fixed, varying = regressors.rows(_covariates(regressors, choices, sources[people]))
    for index, rows in zip(indices, choices.rows_by_person().values(), strict=True):
        deviations = state.deviations[:, :, index]
        if index < 0:
            noise = rng.standard_normal(state.covariance.shape[:-1])
            drawn = matvec(np.linalg.cholesky(state.covariance), noise)
            deviations = drawn.reshape(deviations.shape)
        cells = np.unique(fixed[rows], axis=0, return_inverse=True)[1]
        for cell in range(cells.max() + 1):
            own = rows[cells == cell]
            normals = fixed[own[0]] @ state.coefficients + varying[own[0]] @ deviations
            yield own, Preferences(prior.model, prior.values(normals))


def _covariates(regressors: Regressors, choices: Choices, members: Indices) -> pd.DataFrame:
    """The formula's columns for each row. What is the same throughout a person may be left out."""
    table = regressors.table.iloc[regressors.owners.searchsorted(members)].reset_index(drop=True)
    given = {str(name).casefold() for name in choices.columns}
    for name in table:
        column = choices.column(name) if name.casefold() in given else None
        if column is not None:
            values = column.dropna().unique().tolist()
            spellings = {value: regressors.checked({name: value})[name] for value in values}
            spelled = column.astype(object).map(spellings)
            table[name] = spelled.where(column.notna(), table[name]).infer_objects()
        lacking = column is None or (column.isna() & choices.answered).any()
        if lacking and name not in regressors.between:
            raise InputError(
                f"{name!r} varies within people in this study, so each row needs a value of it; "
                "add that column with with_columns()."
            )
    return table
