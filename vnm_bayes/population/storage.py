"""A population as one netCDF file."""

from dataclasses import asdict
from os import PathLike
from typing import Any

import xarray as xr

from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.population.hierarchy import State
from vnm_bayes.population.posterior import PopulationDraws
from vnm_bayes.population.result import Population
from vnm_bayes.result import storage

DIMENSIONS = (("group", "row"), ("row", "column"), ("person", "row"))


def save(population: Population, path: str | PathLike[str]) -> None:
    posterior = population.uncertainty
    facts = {
        "method": population.method,
        "by": population.by,
        "assumptions": asdict(population.assumptions),
        "flags": dict(population.flags),
        "details": dict(population.details),
    }
    draws = {
        name: (("chain", "draw", *dimensions), values)
        for name, dimensions, values in zip(State._fields, DIMENSIONS, posterior.state, strict=True)
    }
    groups = {
        "choices": storage.choices_group(population.choices),
        "prior": storage.prior_group(posterior.prior),
        "draws": xr.Dataset(draws | {"groups": ("person", posterior.groups)}),
    }
    storage.write(path, "Population", groups, facts)


def restore(groups: storage.Groups, facts: dict[str, Any]) -> Population:
    prior = storage.prior_from(groups["prior"], Assumptions(**facts["assumptions"]))
    state = State(*(groups["draws"][name].to_numpy() for name in State._fields))
    return Population(
        facts["method"],
        storage.choices_from(groups["choices"]),
        facts["by"],
        PopulationDraws(prior, groups["draws"]["groups"].to_numpy(), state),
        facts["flags"],
        facts["details"],
    )
