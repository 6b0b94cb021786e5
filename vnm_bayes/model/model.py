"""A model of choice: a utility, a probability weighting and a choice rule.

    V(lottery) = sum of decision weight * u(outcome)
    log odds of A = rule(V(A) - V(B))

The paper's model is a free-form utility, no weighting, and the logit rule.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import InputError
from vnm_bayes.model.links import log_probability
from vnm_bayes.model.parameter import Library, Parameter, Values
from vnm_bayes.model.ranking import RankDependence
from vnm_bayes.model.rules import Capability, ChoiceRule, Comparison
from vnm_bayes.model.trials import Trials
from vnm_bayes.model.utility import FreeForm, Parametric

# Names that results and the PyMC model use for other things.
RESERVED = (
    "utility",
    "slopes",
    "sigma",
    "noise",
    "choice",
    "caution",
    "decay",
    "bends",
    "innovations",
)


@dataclass(frozen=True, eq=False)
class Model:
    """`bounds` replaces those of some parameters, by name. Equal bounds fix one."""

    utility: FreeForm | Parametric
    weighting: RankDependence | None
    rule: ChoiceRule
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def log_odds(self, values: Values, trials: Trials, xp: Library = np) -> Any:
        """The log odds of A, with shape (..., questions): `formula`, on sparse matrices."""
        comparison = Comparison(
            self._difference(values, trials, xp),
            lambda: trials.times(trials.extremes, self.utility(trials.grid, values, xp), xp),
        )
        own = {one.name: trials.by_question(values[one.name], xp) for one in self.rule.parameters}
        return self.rule.log_odds(comparison, own, xp)

    def _difference(self, values: Values, trials: Trials, xp: Library) -> Any:
        """V(A) - V(B)."""
        if self.weighting is None:
            return trials.times(trials.design, self.utility(trials.grid, values, xp), xp)
        branches = trials.branches(self.weighting.by_sign)
        w = self.weighting(branches.tails, branches.as_loss, values, xp)
        weights = trials.times(branches.weights, w, xp)
        utilities = trials.times(branches.outcomes, self.utility(branches.grid, values, xp), xp)
        return trials.times(branches.sums, weights * utilities, xp)

    def formula(self, values: Values, outcomes: Any, probabilities: Any, xp: Library = np) -> Any:
        """One person's log odds of A, from arrays of shape (questions, 2, branches)."""
        utilities = self.utility(outcomes.ravel(), values, xp).reshape(outcomes.shape)
        if self.weighting is not None:  # its weights need not sum to 1
            utilities = utilities - self.utility(np.array([self.weighting.reference]), values, xp)
        worth = (self.decision_weights(values, outcomes, probabilities, xp) * utilities).sum(axis=2)
        comparison = Comparison(
            worth[:, 0] - worth[:, 1],
            lambda: utilities.max(axis=(1, 2)) - utilities.min(axis=(1, 2)),
        )
        return self.rule.log_odds(comparison, values, xp)

    def decision_weights(
        self, values: Values, outcomes: Any, probabilities: Any, xp: Library = np
    ) -> Any:
        """What stands for each probability: for one lottery and many people, or the reverse."""
        if self.weighting is None:
            return probabilities
        return self.weighting.decision_weights(outcomes, probabilities, values, xp)

    def log_likelihood(self, values: Values, trials: Trials) -> Floats:
        """Equation (9), term by term, with shape (..., questions)."""
        log_odds = self.log_odds(values, trials)
        return np.asarray(log_probability(log_odds, trials.successes, trials.counts))

    def predict(self, values: Values, choices: Choices) -> Floats:
        """The probability of A in each row, averaged over any stack of values."""
        trials, people = Trials.asked(choices), np.size(values["precision"])
        means = np.empty(len(trials))
        for block in trials.blocks(people):
            log_odds = self.log_odds(values, trials[block])
            means[block] = special.expit(log_odds).reshape(people, -1).mean(axis=0)
        return means

    def simulate(self, values: Values, trials: Trials, rng: np.random.Generator) -> Floats:
        """Answers, 1 for A and 0 for B, with shape (..., questions)."""
        log_odds = self.log_odds(values, trials)
        errors = rng.gumbel(size=(*log_odds.shape, 2))
        return np.asarray(log_odds + errors[..., 0] >= errors[..., 1], dtype=float)

    def compile(self, choices: Choices, owners: np.ndarray | None = None) -> Trials:
        """The answers, with repeats merged as far as the rule allows."""
        return Trials.answered(choices, self.rule.symmetric, owners)

    def on_knots(self, knots: Floats) -> Self:
        """The same model with a free-form utility, whose value is its height at these knots."""
        lipschitz = self.utility.lipschitz if isinstance(self.utility, FreeForm) else None
        utility = FreeForm(self.utility.shape, knots, lipschitz, self.utility.parameters)
        return replace(self, utility=utility)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """Every named parameter, in the order of the parts."""
        parts = filter(None, (self.utility, self.weighting, self.rule))
        listed = [one for part in parts for one in part.parameters]
        name, uses = Counter([*RESERVED, *(one.name for one in listed)]).most_common(1)[0]
        if uses > 1:
            raise InputError(f"The model already has something named {name!r}; rename yours.")
        return tuple(
            one.within(*self.bounds[one.name]) if one.name in self.bounds else one for one in listed
        )

    def parameter(self, name: str, source: str) -> Parameter:
        """Look one up by a name that the user gave in `source`."""
        for one in self.parameters:
            if one.name == name:
                return one
        names = ", ".join(one.name for one in self.parameters)
        raise InputError(
            f"{source} names {name!r}, but this model has only {names}. Check the name, or add "
            "the part that has it, as family= or weighting= does. Those of losses, such as lambda, "
            "need a domain with both losses and gains, and no wealth."
        )

    @property
    def reported(self) -> list[str]:
        """The names in `Fit.parameters`: the free numbers, besides the precision."""
        free = (one for one in self.parameters if not one.fixed and not one.size)
        return [one.name for one in free if one.name != "precision"]

    @property
    def free_form(self) -> bool:
        """Whether the utility is any curve of a shape."""
        return isinstance(self.utility, FreeForm)

    @property
    def precisions(self) -> tuple[float, float]:
        """The lowest and the highest precision that the user allows."""
        low, high = self.bounds.get("precision", (0.0, np.inf))
        return (low if low == high else 0.0), high

    @property
    def departures(self) -> dict[str, set[Capability]]:
        """Each keyword that departs from the paper's model, with what it gives up."""
        found: dict[str, set[Capability]] = {}
        if isinstance(self.utility, Parametric):
            found[f"family={self.utility.family.name!r}"] = {"convex"}
        if self.weighting is not None:
            found[f"weighting={self.weighting.gains.name!r}"] = {"convex", "expected utility"}
        return found | self.rule.departures

    def supports(self, *capabilities: Capability) -> bool:
        return not any(lost.intersection(capabilities) for lost in self.departures.values())

    def require(self, feature: str, *capabilities: Capability) -> None:
        """Refuse a feature that needs what the model gives up, and name the keyword at fault."""
        for keyword, lost in self.departures.items():
            if lost.intersection(capabilities):
                raise InputError(
                    f"{feature} rests on the paper's model, and does not hold with {keyword}. "
                    f"Fit without {keyword.partition('=')[0]}= to use it."
                )
