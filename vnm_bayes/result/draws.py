"""Uncertainty as draws: from a posterior, a prior or a bootstrap."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from vnm_bayes.arrays import Floats, freeze
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.model import Model
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.quantities import Ends, Quantity

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Draws:
    """A `sample` of people, with shape (chains, draws), and the sampler's `statistics` for each.

    Where the `prior` is known, `log_prior` is its log density at each draw, up to a constant.
    """

    sample: Preferences
    prior: JointPrior | None = None
    log_prior: Floats | None = None
    statistics: dict[str, np.ndarray] = field(default_factory=dict)

    kind = "credible"

    def __post_init__(self) -> None:
        freeze(*self.sample.values.values(), *self.statistics.values())

    @classmethod
    def of(
        cls, prior: JointPrior, normals: Floats, statistics: dict[str, Any] | None = None
    ) -> Self:
        """From the prior's standard normals, with shape (chains, draws, size)."""
        sample = Preferences(prior.model, prior.values(normals))
        return cls(sample, prior, -np.vecdot(normals, normals) / 2, statistics or {})

    @property
    def model(self) -> Model:
        return self.sample.model

    @cached_property
    def theta(self) -> Curve:
        """The mean curve, at the median precision."""
        curves = self.sample.curves
        mean = curves.values.mean(axis=(0, 1))
        return Curve(curves.knots, mean * np.median(self.sample.values["precision"]))

    @cached_property
    def estimates(self) -> dict[str, Any]:
        """Medians."""
        values = self.sample.values
        names = (name for name in values if name not in ("utility", "precision"))
        return {name: np.median(values[name], axis=(0, 1)).tolist() for name in names}

    @cached_property
    def point(self) -> Preferences:
        return Preferences.through(self.model, self.theta, self.estimates)

    @property
    def people(self) -> Preferences:
        return self.sample.flattened()

    def interval(self, quantity: Quantity, level: float) -> Ends:
        """Equal tails, widened to the estimate, which can lie outside where draws pile up."""
        lower, upper = equal_tails(quantity(self.sample), level)
        estimate = float(quantity(self.point))
        return min(lower, estimate), max(upper, estimate)

    def curves(self, level: float) -> Curve:
        """Every draw."""
        curves = self.sample.curves
        return Curve(curves.knots, curves.values.reshape(-1, len(curves.knots)))

    def worst_case(self, points: Floats, masses: Floats, level: float) -> Curve:
        """The mean curve of the worst ``1 - level`` of the draws."""
        curves = self.curves(level)
        values = curves.expectation(points, masses)
        count = max(round((1 - level) * len(values)), 1)
        worst = np.argpartition(values, count - 1)[:count]
        return Curve(curves.knots, curves.values[worst].mean(axis=0))

    def inference_groups(
        self, choices: Choices, outcomes: Floats, pointwise: bool
    ) -> "dict[str, xr.Dataset]":
        from vnm_bayes.result import export

        groups = {"posterior": export.parameters(self.sample, outcomes), **self._sampler_groups()}
        if pointwise:
            groups |= export.answer_groups(self.sample, choices)
        if self.prior is not None:
            groups |= export.prior_groups(self.prior, outcomes, choices if pointwise else None)
        return groups

    def saved_groups(self, outcomes: Floats) -> "dict[str, xr.Dataset]":
        from vnm_bayes.result import export, netcdf

        groups = {
            "posterior": export.parameters(self.sample, outcomes),
            "draws": netcdf.values_group(self.sample),
            **self._sampler_groups(),
        }
        return groups | (
            {} if self.prior is None else {"joint_prior": netcdf.prior_group(self.prior)}
        )

    def _sampler_groups(self) -> "dict[str, xr.Dataset]":
        from vnm_bayes.result.export import by_draw

        groups = {"sample_stats": self.statistics}
        if self.log_prior is not None:
            groups["log_prior"] = {"parameters": self.log_prior}
        return {name: by_draw(arrays) for name, arrays in groups.items() if arrays}


def equal_tails(values: Floats, level: float) -> Ends:
    # No interpolation, as values may be infinite.
    ends = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf")
    return float(ends[0]), float(ends[1])
