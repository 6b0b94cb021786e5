"""One person's log posterior density, as NUTS samples it.

It is that of `pymc_model`: on sparse matrices, with repeats merged, and in coordinates that suit
the answers. A test holds the two equal.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.coordinates import Coordinates
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.parameter import Library
from vnm_bayes.model.trials import Trials


@dataclass(frozen=True, eq=False)
class PersonDensity:
    prior: JointPrior
    trials: Trials
    coordinates: Coordinates

    @classmethod
    def of(cls, prior: JointPrior, trials: Trials) -> "PersonDensity":
        return cls(prior, trials, Coordinates.suiting(prior, trials))

    @property
    def size(self) -> int:
        return self.prior.size

    def __call__(self, point: Any, xp: Library) -> Any:
        values, normals, log_jacobian = self.coordinates(point, xp)
        log_odds = self.prior.model.log_odds(values, self.trials, xp)
        # The sum of `log_probability`, with no array of its terms.
        normaliser = xp.logaddexp(0, log_odds) @ self.trials.counts
        return log_odds @ self.trials.successes - normaliser - (normals**2).sum() / 2 + log_jacobian

    def normals(self, points: Floats) -> Floats:
        """The prior's standard normals at some points."""
        return np.asarray(self.coordinates(points, np)[1])

    def start(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(-1, 1, self.size)
