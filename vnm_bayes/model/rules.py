"""The third part of a model: the choice rule, from the lotteries' values to the log odds of A.

    P(A) = lapse / 2 + (1 - lapse) F((V(A) - V(B)) / (sigma * range**context) + bias)

The paper's rule has a logistic F, and no lapse, bias or context: equations (3) to (6).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from vnm_bayes.model.links import LOGIT, Link
from vnm_bayes.model.parameter import Library, Parameter, Values

# What the paper's model has: an MLE that is a convex program (Theorem 1), lotteries that are worth
# their expected utility, and Gumbel errors.
type Capability = Literal["convex", "expected utility", "logit"]

# 1 / sigma. The prior spans nearly random to nearly faultless answers.
PRECISION = Parameter(
    "precision", neutral=10, prior=(1, 1 / 0.007), bounds=(1e-6, 1e8), transform="log"
)
# The share of answers that are coin flips.
LAPSE = Parameter("lapse", neutral=0, prior=(0.0015, 0.18), bounds=(0, 0.5), transform="logit")
# A pull towards option A, whatever it pays.
BIAS = Parameter("bias", neutral=0, prior=(-1.15, 1.15), bounds=(-10, 10))
# How noise grows with what is at stake. At 1 this is contextual utility (Wilcox, 2011).
CONTEXT = Parameter("context", neutral=0, prior=(-0.16, 1.16), bounds=(-0.5, 1.5))
# Each is switched on by the keyword of its name.
EXTENSIONS = (LAPSE, BIAS, CONTEXT)

# A range of utility below this is rounding.
LEAST_RANGE = 1e-9


class Comparison(NamedTuple):
    """What a rule sees of each question, with shape (..., questions).

    `difference` is ``V(A) - V(B)``. `utility_range` computes u of the question's best outcome less
    u of its worst.
    """

    difference: Any
    utility_range: Callable[[], Any]


@dataclass(frozen=True)
class ChoiceRule:
    """Random utility, with errors whose law gives the `link`, and any of the `EXTENSIONS`."""

    link: Link
    extensions: tuple[Parameter, ...] = ()

    def log_odds(self, comparison: Comparison, values: Values, xp: Library) -> Any:
        """The values have shape (..., 1), or (..., questions) where people differ."""
        predictor = values["precision"] * comparison.difference
        if CONTEXT in self.extensions:
            predictor = predictor / (comparison.utility_range() + LEAST_RANGE) ** values["context"]
        if BIAS in self.extensions:
            predictor = predictor + values["bias"]
        log_odds = self.link.log_odds(predictor, xp)
        if LAPSE in self.extensions:
            log_odds = _with_lapses(log_odds, values["lapse"], xp)
        return log_odds

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (PRECISION, *self.extensions)

    @property
    def symmetric(self) -> bool:
        """Whether swapping A and B swaps their probabilities."""
        return BIAS not in self.extensions

    @property
    def departures(self) -> dict[str, set[Capability]]:
        """See `Model.departures`."""
        found: dict[str, set[Capability]] = {
            f"{one.name}=True": {"convex", "logit"} for one in self.extensions
        }
        return found if self.link == LOGIT else found | {f"noise={self.link.name!r}": {"logit"}}


def _with_lapses(log_odds: Any, lapse: Any, xp: Library) -> Any:
    """Mix in coin flips. It works from the odds against the likelier option, which are below 1."""
    side = xp.where(log_odds < 0, -1.0, 1.0)
    odds, slip = xp.exp(-xp.minimum(side * log_odds, 300)), lapse / 2
    return side * xp.log((1 - slip + slip * odds) / (slip + (1 - slip) * odds))
