"""The third part of a model: the choice rule, from the lotteries' values to the log odds of A."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from vnm_bayes.model.links import LOGIT, Link
from vnm_bayes.model.parameter import Library, Parameter, Values

# What the paper's model has: an MLE that is a convex program (Theorem 1), lotteries that are worth
# their expected utility, and Gumbel errors.
type Capability = Literal["convex", "expected utility", "logit"]

# 1 / sigma. The prior spans nearly random to nearly faultless answers.
PRECISION = Parameter(
    "precision", neutral=10, prior=(1, 1 / 0.007), bounds=(1e-6, 1e8), transform="log"
)


class Comparison(NamedTuple):
    """What a rule sees of each question, with shape (..., questions).

    `difference` is ``V(A) - V(B)``. `utility_range` computes u of the question's best outcome less
    u of its worst.
    """

    difference: Any
    utility_range: Callable[[], Any]


class ChoiceRule(Protocol):
    """Its values come with shape (..., 1), or (..., questions) where people differ."""

    @property
    def parameters(self) -> tuple[Parameter, ...]: ...

    @property
    def symmetric(self) -> bool:
        """Whether swapping A and B swaps their probabilities."""

    @property
    def link(self) -> Link | None:
        """The link, if the rule is a binary regression on ``difference / sigma`` and no more."""

    @property
    def departures(self) -> dict[str, set[Capability]]:
        """See `Model.departures`."""

    def log_odds(self, comparison: Comparison, values: Values, xp: Library) -> Any: ...


@dataclass(frozen=True)
class RandomUtility:
    """Each lottery is felt with an error of scale sigma: equations (3) to (6), under the logit."""

    link: Link

    parameters = (PRECISION,)
    symmetric = True

    @property
    def departures(self) -> dict[str, set[Capability]]:
        return {} if self.link == LOGIT else {f"noise={self.link.name!r}": {"logit"}}

    def log_odds(self, comparison: Comparison, values: Values, xp: Library) -> Any:
        return self.link.log_odds(values["precision"] * comparison.difference, xp)
