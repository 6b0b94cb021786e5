"""Draws that are a bootstrap's replicates of an MLE."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.quantities import Ends, Named, Quantity
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.region import LikelihoodRegion

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Replicates(Draws):
    """The estimate is that of the `original` answers, and intervals are percentiles."""

    original: LikelihoodRegion = field(kw_only=True)

    kind = "bootstrap"

    @cached_property
    def theta(self) -> Curve:
        return self.original.theta

    @cached_property
    def estimates(self) -> dict[str, Any]:
        return self.original.estimates

    def interval(self, quantity: Quantity, level: float) -> Ends:
        """Replicates of separated answers hardly vary, so those get the profile's ends too."""
        ends = super().interval(quantity, level)
        if not self._separated:
            return ends
        lower, upper = self.original.interval(quantity, level)
        return min(ends[0], lower), max(ends[1], upper)

    @cached_property
    def _separated(self) -> bool:
        return self.original.interval(Named("precision"), 0.5)[1] == math.inf

    def inference_groups(
        self, choices: Choices, outcomes: Floats, pointwise: bool
    ) -> "dict[str, xr.Dataset]":
        from vnm_bayes.result.export import parameters

        return {"bootstrap": parameters(self.sample, outcomes)}

    def saved_groups(self, outcomes: Floats) -> "dict[str, xr.Dataset]":
        from vnm_bayes.result.netcdf import values_group

        return {"draws": values_group(self.sample), **self.original.saved_groups(outcomes)}
