"""The prior over all of a person's parameters, as a map from standard normal variables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats, freeze
from vnm_bayes.data.domain import Domain
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.model import Model
from vnm_bayes.model.parameter import Library, Parameter, Transform
from vnm_bayes.model.slopes import SlopePrior, utility_from
from vnm_bayes.model.utility import Parametric


@dataclass(frozen=True, eq=False)
class JointPrior:
    """The unconstrained parameters are ``mean + root @ normals``. Each sigma then gains `floor`.

    `root` has shape (unconstrained parameters, normals), and no column for what is fixed. `slopes`
    is the prior of a free-form utility. With `lambda_at_ends`, as in files of format 2, what is
    drawn for ``lambda`` is the ratio of the utilities of the domain's two ends. `scales` names
    the transform of any parameter whose prior is not on its usual scale.
    """

    assumptions: Assumptions
    model: Model
    slopes: SlopePrior | None
    mean: Floats
    root: Floats
    floor: float = 0.0
    lambda_at_ends: bool = False
    scales: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        freeze(self.mean, self.root)

    @property
    def domain(self) -> Domain:
        return Domain(*self.model.utility.knots[[0, -1]].tolist())

    @property
    def size(self) -> int:
        """The number of standard normals."""
        return self.root.shape[1]

    @cached_property
    def places(self) -> dict[Parameter, int | slice]:
        """Where each parameter lies among the unconstrained ones."""
        return places_of(latent_parameters(self.model, self.slopes))

    def place(self, name: str) -> int | slice:
        return next(place for one, place in self.places.items() if one.name == name)

    def values(self, normals: Any, xp: Library = np) -> dict[str, Any]:
        """The values that the model needs, from normals of shape (..., size)."""
        return self.constrained(self.mean + normals @ self.root.T, xp)

    def whitened(self, unconstrained: Any) -> Any:
        """The normals that give these unconstrained parameters."""
        return (unconstrained - self.mean) @ self._inverse_root.T

    @cached_property
    def _inverse_root(self) -> Floats:
        return np.linalg.pinv(self.root)

    def constrained(self, unconstrained: Any, xp: Library = np) -> dict[str, Any]:
        """The values that the model needs, from unconstrained parameters on the last axis."""
        named = self.named(unconstrained, xp)
        values = {one.name: named[one.name] for one in self.model.parameters}
        if self.slopes is not None:
            values["utility"] = utility_from(self.slopes(named, xp), self.slopes.knots, xp)
        return values

    def named(self, unconstrained: Any, xp: Library = np) -> dict[str, Any]:
        """The model's parameters, and the variables of the slopes' prior."""
        values = {one.name: unconstrained[..., place] for one, place in self.places.items()}
        for one in self.model.parameters:
            values[one.name] = self.transform(one).constrain(values[one.name], xp)
        if self.floor:
            values["precision"] = 1 / (1 / values["precision"] + self.floor)
        if self.lambda_at_ends:
            assert isinstance(self.model.utility, Parametric)
            ends = np.array(self.domain)
            raw = self.model.utility.family(ends, values | {"lambda": 1.0}, xp)
            values["lambda"] = values["lambda"] * raw[..., 1] / -raw[..., 0]
        return values

    def transform(self, parameter: Parameter) -> Transform:
        """A fixed value is a transform of no scale."""
        if parameter.fixed:
            return Transform(parameter.transform.name, parameter.bounds[0], 0.0)
        name = parameter.name
        return Transform(self.scales[name]) if name in self.scales else parameter.transform

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, Any]:
        return self.values(rng.standard_normal((count, self.size)))


def latent_parameters(model: Model, slopes: SlopePrior | None) -> tuple[Parameter, ...]:
    return (() if slopes is None else slopes.parameters) + model.parameters


def places_of(parameters: tuple[Parameter, ...]) -> dict[Parameter, int | slice]:
    starts = np.cumsum([0, *(one.size or 1 for one in parameters)]).tolist()
    return {
        one: slice(start, start + one.size) if one.size else start
        for one, start in zip(parameters, starts, strict=False)
    }
