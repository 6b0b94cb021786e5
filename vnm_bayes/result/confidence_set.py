"""A fit whose intervals come from the always-valid confidence set."""

import numpy as np

from vnm_bayes.data.utilities import Utility, scaled_utility
from vnm_bayes.model.curve import Curve
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.region import LikelihoodRegion


class ConfidenceSet(Fit):
    """What `confidence_set` returns: a `Fit` that can also test a curve.

    Attributes
    ----------
    method : str
        "MLE", which is the estimate.
    choices : Choices
        The answers that were fitted.
    assumptions : Assumptions
        The shape and any limits, which the true curve must obey.
    uncertainty : LikelihoodRegion
        The curves whose log-likelihood reaches `threshold`.
    level : float
        The least probability that the set holds the truth.
    """

    uncertainty: LikelihoodRegion

    @property
    def threshold(self) -> float:
        """The lowest log-likelihood in the set."""
        return self.uncertainty.threshold(self.level)

    def contains(self, utility: Utility, *, sigma: float) -> bool:
        """Say whether a curve and a noise scale obey the assumptions and are in the set.

        Parameters
        ----------
        utility : callable
            The curve, in any units.
        sigma : float
            In the units of `utility`, as for `simulate`.

        Returns
        -------
        bool
            Whether ``utility / sigma`` is in the set.
        """
        assert self.uncertainty.estimate.problem is not None
        problem = self.uncertainty.estimate.problem.with_knots(np.linspace(*self.domain, 201))
        theta = scaled_utility(utility, sigma, problem.grid)
        low, high = problem.precisions
        return bool(
            problem.cone.holds(theta / theta[-1])
            and low * (1 - 1e-9) <= theta[-1] <= high * (1 + 1e-9)
            and problem.likelihood(Curve(problem.grid, theta)) >= self.threshold
        )
