"""A fit as one netCDF file. It holds arrays and JSON, so opening it runs no code."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.errors import InputError
from vnm_bayes.files import atomic
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.chooser import Chooser
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.families import FAMILIES, Formula
from vnm_bayes.model.prior import TraitPrior
from vnm_bayes.model.ramps import Ramps
from vnm_bayes.result.confidence_set import ConfidenceSet
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.region import Region
from vnm_bayes.result.slices import Slices, slices_of
from vnm_bayes.result.uncertainty import Uncertainty
from vnm_bayes.solvers.formula_search import search_of
from vnm_bayes.solvers.problem import Solution
from vnm_bayes.solvers.search import Search

FORMAT = "vnm_bayes"
FORMAT_VERSION = 2
PACKAGES = ("vnm-bayes", "numpy", "scipy", "pymc", "nutpie")

type Groups = dict[str, xr.Dataset]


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
            "facts": json.dumps(facts),
            "versions": json.dumps(versions),
        }
    )
    for group in groups.values():
        for variable in group.data_vars.values():
            if variable.ndim and variable.size:
                variable.encoding = {"fletcher32": True, "zlib": True, "complevel": 1}
    with atomic(path) as scratch:
        xr.DataTree.from_dict({"/": root, **groups}).to_netcdf(scratch, engine="h5netcdf")


@contextmanager
def read(path: str | PathLike[str]) -> Iterator[tuple[str, Groups, dict[str, Any]]]:
    """Yield a file's kind, groups and facts, and report anything missing from them as damage."""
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
        yield tree.attrs["kind"], groups, json.loads(tree.attrs["facts"])
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a saved fit, or is truncated or damaged. Copy it again, or fit again."
        ) from error


def save(fit: Fit, path: str | PathLike[str]) -> None:
    facts = {
        "method": fit.method,
        "assumptions": asdict(fit.assumptions),
        "flags": dict(fit.flags),
        "details": dict(fit.details),
        "level": fit.level,
    }
    groups = {"choices": choices_group(fit.choices)}
    if isinstance(draws := fit.uncertainty, Draws):
        groups |= {"prior": prior_group(draws.prior), "draws": _draws_group(draws)}
    elif isinstance(region := fit.uncertainty, Region):
        groups["region"] = _region_group(region)
    elif isinstance(slices := fit.uncertainty, Slices):
        groups["region"] = _region_group(slices.best).assign(
            peaks=(("peak", "parameter"), slices.peaks)
        )
    write(path, type(fit).__name__, groups, facts)


def restore(kind: str, groups: Groups, facts: dict[str, Any]) -> Fit:
    choices, assumptions = choices_from(groups["choices"]), Assumptions(**facts["assumptions"])
    uncertainty = (
        _draws_from(groups["draws"], prior_from(groups["prior"], assumptions))
        if "draws" in groups
        else _region_from(groups["region"], search_of(choices, assumptions))
    )
    made = {"Fit": Fit, "ConfidenceSet": ConfidenceSet}[kind]
    return made(
        facts["method"],
        choices,
        assumptions,
        uncertainty,
        facts["flags"],
        facts["details"],
        facts["level"],
    )


def choices_group(choices: Choices) -> xr.Dataset:
    # The user's own columns may have any name and type, which Parquet keeps and netCDF does not.
    columns = choices.columns
    for name in columns:
        if pd.api.types.infer_dtype(columns[name]).startswith("mixed"):
            columns[name] = columns[name].map(str, na_action="ignore")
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


def prior_group(prior: TraitPrior) -> xr.Dataset:
    group = xr.Dataset(
        {
            "knots": ("knot", prior.chooser.generators.knots),
            "mean": ("row", prior.mean),
            "covariance": (("row", "column"), prior.covariance),
            "floor": prior.floor,
        }
    )
    family = prior.chooser.assumptions.family
    return group if family else group.assign(basis=(("generator", "knot"), prior.basis.values))


def prior_from(group: xr.Dataset, assumptions: Assumptions) -> TraitPrior:
    knots, mean, covariance = (group[name].to_numpy() for name in ("knots", "mean", "covariance"))
    generators = (
        Formula(FAMILIES[assumptions.family], Domain(*knots[[0, -1]].tolist()))
        if assumptions.family
        else Ramps(Curve(knots, group["basis"].to_numpy()))
    )
    return TraitPrior(
        Chooser(generators, assumptions), mean, covariance, float(group.get("floor", 0))
    )


def _draws_group(draws: Draws) -> xr.Dataset:
    statistics = {name: (("chain", "draw"), values) for name, values in draws.statistics.items()}
    return xr.Dataset({"weights": (("chain", "draw", "generator"), draws.traits), **statistics})


def _draws_from(group: xr.Dataset, prior: TraitPrior) -> Draws:
    arrays = {str(name): values.to_numpy() for name, values in group.items()}
    return Draws(prior, arrays.pop("weights"), arrays)


def _region_group(region: Region) -> xr.Dataset:
    estimate = region.estimate
    return xr.Dataset(
        {
            "knots": ("knot", region.problem.grid),
            # An empty dimension is not portable, so a first row of zeros is always there.
            "curves": (("curve", "knot"), np.pad(estimate.curves, [(1, 0), (0, 0)])),
            "weights": ("curve", np.pad(estimate.weights, (1, 0))),
            "supremum": region.supremum,
            "evidence": np.nan if region.evidence is None else region.evidence,
        }
    )


def _region_from(group: xr.Dataset, search: Search) -> Uncertainty:
    peaks = group["peaks"].to_numpy() if search.parameters else np.empty((1, 0))
    problem, evidence = search.problem(peaks[0]), float(group["evidence"])
    saved = Solution(group["curves"].to_numpy()[1:], group["weights"].to_numpy()[1:])
    region = Region(
        problem,
        problem.adopt(saved, group["knots"].to_numpy()),
        float(group["supremum"]),
        None if np.isnan(evidence) else evidence,
        search.weigh(peaks[0]),
    )
    return slices_of(search, peaks, region) if search.parameters else region
