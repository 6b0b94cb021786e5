"""Results as netCDF files. They hold arrays and JSON, so opening one runs no code."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.errors import InputError
from vnm_bayes.files import atomic
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.model import Model
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.slopes import GapSlopes, LogNormalSlopes, MonotoneSlopes
from vnm_bayes.result.export import by_draw

FORMAT = "vnm_bayes"
FORMAT_VERSION = 4
PACKAGES = ("vnm-bayes", "numpy", "scipy", "pymc", "nutpie")
PRIOR_FIELDS = ("mean", "root", "floor", "lambda_at_ends")
SLOPE_PRIORS: dict[str, Any] = {
    "monotone": MonotoneSlopes,
    "log-normal": LogNormalSlopes,
    "gaps": GapSlopes,
}

type Groups = dict[str, xr.Dataset]


class Saved(NamedTuple):
    """What a file holds. `kind` names the class of the result."""

    kind: str
    groups: Groups
    facts: dict[str, Any]
    version: int


def write(path: str | PathLike[str], kind: str, groups: Groups, facts: Mapping[str, Any]) -> None:
    """Write groups of arrays, each with a checksum, under a root that names the format."""
    versions = {}
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    root = xr.Dataset(
        attrs={
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "kind": kind,
            "facts": json.dumps(facts, default=np.generic.item),
            "versions": json.dumps(versions),
        }
    )
    for group in groups.values():
        for variable in group.data_vars.values():
            if variable.ndim and variable.size:
                variable.encoding = {"fletcher32": True, "zlib": True, "complevel": 1}
    # HDF5 crashes the process if the disk fills, so it writes only to memory.
    content = xr.DataTree.from_dict({"/": root, **groups}).to_netcdf(engine="h5netcdf")
    with atomic(path) as scratch:
        scratch.write_bytes(content)


@contextmanager
def read(path: str | PathLike[str]) -> Iterator[Saved]:
    """Yield a file's content, and report anything missing from it as damage."""
    if not Path(path).expanduser().is_file():
        raise InputError(f"There is no file {path}; check the path.")
    try:
        tree = xr.load_datatree(Path(path).expanduser(), engine="h5netcdf")
        if tree.attrs.get("format") != FORMAT:
            raise InputError(f"{path} was not saved by vnm_bayes; open it with xarray instead.")
        if (version := tree.attrs["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
                "release reads; upgrade vnm_bayes."
            )
        groups = {str(name): node.to_dataset() for name, node in tree.children.items()}
        yield Saved(tree.attrs["kind"], groups, json.loads(tree.attrs["facts"]), version)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a saved fit, or is truncated or damaged. Give the .nc file that a fit "
            "or an interview saved; if this is it, copy it again, or fit again."
        ) from error


def arrays_in(group: xr.Dataset) -> dict[str, np.ndarray]:
    return {str(name): variable.to_numpy() for name, variable in group.items()}


def choices_group(choices: Choices) -> xr.Dataset:
    # The user's own columns may have any name and type, which Parquet keeps and netCDF does not.
    columns = choices.columns
    for name in columns:
        try:
            columns[[name]].to_parquet()
        except (pa.ArrowException, OverflowError):  # mixed types, or numbers past 64 bits
            columns[name] = columns[name].astype(object).map(str, na_action="ignore")
    branches = ("row", "lottery", "branch")
    return xr.Dataset(
        {
            "outcomes": (branches, choices.outcomes),
            "probabilities": (branches, choices.probabilities),
            "answers": ("row", choices.answers),
            "counts": ("row", choices.counts),
            "domain": ("end", np.array(choices.domain)),
            "small_stake": choices.small_stake,
            "columns_parquet": ("byte", np.frombuffer(columns.to_parquet(), np.uint8)),
        }
    )


def choices_from(group: xr.Dataset) -> Choices:
    return Choices(
        **{name: group[name].data for name in ("outcomes", "probabilities", "answers", "counts")},
        domain=Domain(*group["domain"].to_numpy().tolist()),
        small_stake=float(group["small_stake"]),
        _columns=pd.read_parquet(io.BytesIO(group["columns_parquet"].to_numpy().tobytes())),
    )


def values_group(people: Preferences) -> xr.Dataset:
    group = by_draw(people.values)
    if people.model.free_form:
        group["utility_index"] = people.model.utility.knots
    return group


def values_from(group: xr.Dataset, model: Model) -> Preferences:
    if "utility" in group:
        model = model.on_knots(group["utility_index"].to_numpy())
    return Preferences(model, arrays_in(group))


def prior_group(prior: JointPrior) -> xr.Dataset:
    arrays = {name: np.asarray(getattr(prior, name), dtype=float) for name in PRIOR_FIELDS}
    attributes = {"parameters": json.dumps([one.name for one in prior.places])}
    attributes["scales"] = json.dumps(prior.scales)
    if prior.slopes is not None:
        arrays |= {f"slopes_{name}": array for name, array in vars(prior.slopes).items()}
        attributes["slopes"] = next(k for k, v in SLOPE_PRIORS.items() if type(prior.slopes) is v)
    variables = {
        name: ([f"{name}_{axis}" for axis in range(array.ndim)], array)
        for name, array in arrays.items()
    }
    return xr.Dataset(variables, attrs=attributes)


def prior_from(group: xr.Dataset, assumptions: Assumptions, model: Model) -> JointPrior:
    arrays, slopes = arrays_in(group), None
    if "slopes" in group.attrs:
        kind = SLOPE_PRIORS[group.attrs["slopes"]]
        slopes = kind(*(arrays[f"slopes_{field.name}"] for field in fields(kind)))
        model = model.on_knots(slopes.knots)
    mean, root, floor, at_ends = (arrays[name] for name in PRIOR_FIELDS)
    scales = json.loads(group.attrs.get("scales", "{}"))
    return JointPrior(assumptions, model, slopes, mean, root, float(floor), bool(at_ends), scales)
