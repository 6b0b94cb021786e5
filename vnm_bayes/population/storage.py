"""A population's draws in a saved file."""

from os import PathLike
from typing import Any

import xarray as xr

from vnm_bayes.data.choices import Choices
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.population.group_means import GroupDraws, upgraded_state
from vnm_bayes.population.hierarchy import State
from vnm_bayes.population.members import formula_of
from vnm_bayes.population.posterior import PopulationDraws
from vnm_bayes.population.regressors import Regressors
from vnm_bayes.result import netcdf

# The dimensions of each part of a `State`.
DIMENSIONS = (("fixed", "normal"), ("row", "column"), ("person", "varying", "normal"))


def write(
    path: str | PathLike[str], choices: Choices, posterior: PopulationDraws, facts: dict[str, Any]
) -> None:
    parts = zip(State._fields, DIMENSIONS, posterior.state, strict=True)
    groups = {
        "choices": netcdf.choices_group(choices),
        "joint_prior": netcdf.prior_group(posterior.prior),
        "draws": xr.Dataset({name: (("chain", "draw", *dims), one) for name, dims, one in parts}),
    }
    facts = facts | {"assumptions": posterior.prior.assumptions.to_json()}
    if not isinstance(posterior, GroupDraws):
        facts["formula"] = posterior.regressors.formula
    netcdf.write(path, "Population", groups, facts)


def draws_from(
    group: xr.Dataset, choices: Choices, prior: JointPrior, facts: dict[str, Any]
) -> PopulationDraws:
    """A file with no formula was fitted with a mean for each group."""
    arrays, formula = netcdf.arrays_in(group), formula_of(facts.get("formula"), facts["by"])
    regressors = Regressors.of(choices[choices.answered], formula)
    state = State(**arrays) if "coefficients" in arrays else upgraded_state(regressors, **arrays)
    return (PopulationDraws if "formula" in facts else GroupDraws)(prior, regressors, state)
