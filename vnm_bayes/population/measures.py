"""What a study reports of each person."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.model.model import Model
from vnm_bayes.model.parameter import Values
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.result import summary
from vnm_bayes.result.interval import number

LOSS_AVERSION = "loss aversion at"
# Thousands of people are measured in each draw, so a family's curve gets only about so many knots.
KNOTS = 60


def is_ratio(name: str) -> bool:
    """The typical ratio is the people's median, and its spread is that of its logarithm."""
    return name in ("precision", "noise", "lambda") or name.startswith(LOSS_AVERSION)


def with_stake[T](rows: dict[str, T], stake: float, loss_aversion: T) -> dict[str, T]:
    """Rows of a summary, with their loss aversion replaced by that at another stake."""
    kept = {name: row for name, row in rows.items() if not name.startswith(LOSS_AVERSION)}
    return kept | {f"{LOSS_AVERSION} {number(stake)}": loss_aversion}


@dataclass(frozen=True)
class Measures:
    """The rows of `Fit.summary`, and the ``noise``: sigma in money, over a usual question.

    `usual` has the median worst and best outcome of the questions. The precision is that of the
    whole domain, so it rests on parts of the curve that no one was asked about. The noise does not.
    """

    model: Model
    outcomes: tuple[float, ...]
    usual: tuple[float, float]
    stake: float | None = None

    @classmethod
    def of(cls, model: Model, choices: Choices) -> Self:
        ends = np.array([choices.outcomes.min(axis=(1, 2)), choices.outcomes.max(axis=(1, 2))])
        ends = ends[:, ends[0] < ends[1]]
        worst, best = np.median(ends, axis=1) if ends.size else choices.domain
        return cls(model, tuple(summary.typical_outcomes(choices)), (worst, best))

    def __call__(self, values: Values) -> dict[str, Floats]:
        """Each measure of a stack of people."""
        people, noise = Preferences(self.coarse, self.with_curves(values)), self.noise(values)
        found = {"precision": values["precision"], **noise} if noise else {}
        found |= {name: quantity(people) for name, quantity in self._quantities.items()}
        return found | {name: values[name] for name in self.model.reported}

    def noise(self, values: Values) -> dict[str, Floats]:
        """That measure alone, unless sigma is fixed."""
        if self.model.parameter("precision", "").fixed:
            return {}
        span = np.diff(self.model.utility(np.array(self.usual), values))[..., 0].clip(1e-12)
        log_odds = values["precision"] * span ** (1 - values.get("context", 0))
        return {"noise": np.ptp(self.usual) / log_odds}

    def with_curves(self, values: Values) -> Values:
        """A stack of people, with their utility at the knots of the `coarse` model."""
        heights = self.model.utility(self.coarse.utility.knots, values)
        shape = (*values["precision"].shape, heights.shape[-1])
        return {**values, "utility": np.broadcast_to(heights, shape)}

    def deviation_limit(self, name: str) -> float:
        """A standard deviation is at most half the range of its quantity."""
        if name.startswith("u("):
            return 0.5
        return self._domain.width / 2 if name == "certainty equivalent" else np.inf

    def bounded(self, name: str, values: Floats) -> Floats:
        """Loss aversion is infinite beyond the domain; here it stops at the domain's end."""
        if not name.startswith(LOSS_AVERSION):
            return values
        return values.clip(1e-3, self._domain.high / self._quantities[name].unit)

    @cached_property
    def _domain(self) -> Domain:
        return Domain(*self.model.utility.knots[[0, -1]].tolist())

    @cached_property
    def _quantities(self) -> dict[str, Any]:
        found = summary.quantities(self.model, self._domain, np.array(self.outcomes))
        if self.stake is None:
            return found
        return with_stake(
            found, self.stake, summary.offsetting(self.model, self._domain, self.stake)
        )

    @cached_property
    def coarse(self) -> Model:
        if self.model.free_form:
            return self.model
        knots = self.model.utility.knots
        exact = [quantity.points for quantity in self._quantities.values()]
        some = [knots[:: 1 + len(knots) // KNOTS], *exact]
        return self.model.on_knots(np.unique(np.concatenate(some)))
