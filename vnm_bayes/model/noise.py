"""Laws of choice noise: how a margin, in units of sigma, becomes a probability."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats


class Terms(NamedTuple):
    """The log-likelihood, with its slope and negative curvature in each question's margin."""

    value: float
    residuals: Floats
    curvatures: Floats


class Noise(NamedTuple):
    """A symmetric, log-concave law.

    `terms` takes the margins, the wins beyond a half, and the totals.
    """

    probability: Callable[[Floats], Floats]
    log_probability: Callable[[Floats], Floats]
    terms: Callable[[Floats, Floats, Floats], Terms]

    def log_likelihood(self, margins: Floats, wins: Floats, totals: Floats) -> Floats:
        """Each question's ``wins log p + losses log(1 - p)``."""
        if self.terms is logit_terms:  # the odds give one logarithm from the other
            return totals * self.log_probability(margins) - (totals - wins) * margins
        return wins * self.log_probability(margins) + (totals - wins) * self.log_probability(
            -margins
        )


def log_logistic(margins: Floats) -> Floats:
    return np.asarray(np.minimum(margins, 0) - np.log1p(np.exp(-np.abs(margins))))


def logit_terms(margins: Floats, leads: Floats, totals: Floats) -> Terms:
    odds = np.exp(-np.abs(margins))
    whole = 1 + odds
    expected = totals * odds / whole
    # The answers against the margin's favourite, signed; exactly 0 if there are none.
    upsets = leads - np.copysign(totals / 2, margins)
    return Terms(
        float(upsets @ margins - totals @ np.log(whole)),
        upsets + np.copysign(expected, margins),
        expected / whole,
    )


NOISES = {"logit": Noise(special.expit, log_logistic, logit_terms)}
