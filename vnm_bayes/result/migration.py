"""Bring the groups of a file of format 1 or 2 up to format 3.

Those formats held a person as positive weights on basis functions, which summed to the precision,
and then each further parameter on its unconstrained scale. Their prior was normal in the weights'
log ratios to the last, the log precision, and those parameters.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from scipy import linalg

from vnm_bayes.arrays import Floats
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.model import Model
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.slopes import LogNormalSlopes
from vnm_bayes.result import netcdf
from vnm_bayes.result.export import by_draw


def with_ranking(assumptions: dict[str, Any]) -> dict[str, Any]:
    """A file that names no ranking has gains and losses ranked together."""
    return {"ranking": "joint"} | assumptions if assumptions.get("weighting") else assumptions


def upgraded(groups: netcdf.Groups, assumptions: Assumptions, model: Model) -> netcdf.Groups:
    if "region" in groups:
        return groups | {"maxima": _maxima(groups["region"], assumptions, model)}
    prior = _prior(groups["prior"], assumptions, model)
    groups = groups | {"joint_prior": netcdf.prior_group(prior)}
    if "weights" not in groups["draws"]:  # a population, whose standard normals still serve
        return groups
    statistics = netcdf.arrays_in(groups["draws"])
    coordinates = _coordinates(statistics.pop("weights"), model)
    people = Preferences(prior.model, replace(prior, floor=0.0).constrained(coordinates))
    coordinates[..., -1] = -np.log(np.maximum(np.exp(-coordinates[..., -1]) - prior.floor, 1e-300))
    normals = prior.whitened(coordinates)
    return groups | {
        "draws": netcdf.values_group(people),
        "sample_stats": by_draw(statistics),
        "log_prior": by_draw({"parameters": -np.vecdot(normals, normals) / 2}),
    }


def _weights(model: Model) -> int:
    """How many weights there were: for a family, one for each side of zero."""
    return 13 if model.free_form else 1 + ("lambda" in model.reported)


def _order(model: Model, size: int) -> list[int]:
    """The old position of each of today's unconstrained parameters."""
    count = _weights(model)
    ratios, others = list(range(count - 1)), list(range(count, size))
    curvature = [] if model.free_form else [others.pop(0)]
    return [*curvature, *ratios, *others, count - 1]


def _coordinates(traits: Floats, model: Model) -> Floats:
    weights, others = np.split(traits, [_weights(model)], axis=-1)
    logs = np.log(np.maximum(weights, 1e-300))
    total = np.log(np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300))
    old = np.concatenate([logs[..., :-1] - logs[..., -1:], total, others], axis=-1)
    return old[..., _order(model, old.shape[-1])]


def _prior(group: xr.Dataset, assumptions: Assumptions, model: Model) -> JointPrior:
    arrays, slopes = netcdf.arrays_in(group), None
    if model.free_form:
        basis = Curve(arrays["knots"], arrays["basis"])
        slopes = LogNormalSlopes(basis.knots, np.zeros(13), np.eye(13, 12), basis.slopes)
        model = model.on_knots(basis.knots)
    order, root = _order(model, len(arrays["mean"])), linalg.cholesky(arrays["covariance"], True)
    floor = float(arrays.get("floor", 0))
    return JointPrior(
        assumptions, model, slopes, arrays["mean"][order], root[order], floor, _weights(model) == 2
    )


def _maxima(region: xr.Dataset, assumptions: Assumptions, model: Model) -> xr.Dataset:
    if "peaks" not in region:
        return xr.Dataset()
    peaks = region["peaks"].to_numpy()
    if model.free_form:
        return xr.Dataset({"gamma": ("maximum", np.exp(peaks[:, 0]))})
    weights = np.diff(region["weights"].to_numpy() @ region["curves"].to_numpy())
    coordinates = _coordinates(np.column_stack([np.tile(weights, (len(peaks), 1)), peaks]), model)
    identity = np.eye(coordinates.shape[1])
    plain = JointPrior(assumptions, model, None, identity[0], identity, 0.0, len(weights) == 2)
    values = plain.constrained(coordinates.clip(-200, 200))
    values["precision"] = values["precision"] * bool(weights.sum())
    return xr.Dataset({name: ("maximum", value) for name, value in values.items()})
