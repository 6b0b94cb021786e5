"""What a fit asks of its uncertainty, which is draws or a likelihood-ratio region."""

from typing import TYPE_CHECKING, Any, Protocol

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.model import Model
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.quantities import Ends, Quantity

if TYPE_CHECKING:
    import xarray as xr


class Uncertainty(Protocol):
    """A point estimate, and the people who are plausible around it."""

    @property
    def kind(self) -> str:
        """The name of the kind of interval."""

    @property
    def model(self) -> Model: ...

    @property
    def theta(self) -> Curve:
        """The point estimate of u / sigma."""

    @property
    def estimates(self) -> dict[str, Any]:
        """The point estimate of each parameter besides the precision."""

    @property
    def point(self) -> Preferences:
        """The person with `theta` and the `estimates`."""

    @property
    def people(self) -> Preferences:
        """Those over whom predictions are averaged, on one axis: the draws, or the estimate."""

    def interval(self, quantity: Quantity, level: float) -> Ends: ...

    def curves(self, level: float) -> Curve:
        """Plausible utility curves, with shape (curves, knots)."""

    def worst_case(self, points: Floats, masses: Floats, level: float) -> Curve:
        """A plausible curve under which ``masses @ u(points)`` is low."""

    def inference_groups(
        self, choices: Choices, outcomes: Floats, pointwise: bool
    ) -> "dict[str, xr.Dataset]":
        """The groups that ArviZ reads, with utility at `outcomes`."""

    def saved_groups(self, outcomes: Floats) -> "dict[str, xr.Dataset]":
        """The groups of a saved file."""
