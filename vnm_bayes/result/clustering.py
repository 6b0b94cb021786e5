"""How much less the answers of pooled people say than as many independent answers would."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from vnm_bayes.arrays import Indices
from vnm_bayes.data.choices import POOLED_PERSON, Choices
from vnm_bayes.model.links import LOGIT
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.trials import Trials


@dataclass(frozen=True, eq=False)
class Clusters:
    """The answered rows, and the number of the person who gave each."""

    trials: Trials
    people: Indices

    @classmethod
    def of(cls, choices: Choices) -> Self | None:
        """None, unless the choices are those of several people, pooled."""
        if not choices.is_pooled:
            return None
        answered = choices[choices.answered]
        people = pd.factorize(answered.column(POOLED_PERSON))[0]
        return cls(Trials.asked(answered), people) if people.max() > 0 else None

    @property
    def count(self) -> int:
        return int(self.people.max()) + 1

    def inflation(
        self, estimate: Preferences, lower: Preferences, upper: Preferences, level: float
    ) -> float:
        """The factor on the chi-squared cut-off for the quantity that has these two ends.

        It is the design effect of Rao and Scott (1984): the sandwich variance of the score along
        the line between the ends, over its model variance. Student's t then allows for few people.
        """
        at, low, high = (
            one.model.log_odds(one.values, self.trials) for one in (estimate, lower, upper)
        )
        _, residuals, curvatures = LOGIT.terms(at, self.trials.centred, self.trials.counts)
        scores = np.bincount(self.people, residuals * (high - low))
        information = np.bincount(self.people, curvatures * (high - low) ** 2) + 1e-300
        scores -= scores.sum() * information / information.sum()
        effect = scores @ scores * self.count / (self.count - 1) / information.sum()
        tail = (1 + level) / 2
        return float(
            max(effect, 1) * (special.stdtrit(self.count - 1, tail) / special.ndtri(tail)) ** 2
        )
