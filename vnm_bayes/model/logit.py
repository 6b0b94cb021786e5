"""The logit law: how a margin, the log odds of an option, scores its answers."""

from typing import NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats


class Terms(NamedTuple):
    """The log-likelihood, with its slope and negative curvature in each question's margin."""

    value: float
    residuals: Floats
    curvatures: Floats


def log_likelihood(margins: np.ndarray, wins: np.ndarray | float, totals: Floats | float) -> Floats:
    """Each question's ``wins log p + losses log(1 - p)``."""
    log_chance = np.minimum(margins, 0) - np.log1p(np.exp(-np.abs(margins)))
    return np.asarray(totals * log_chance - (totals - wins) * margins)


def logit_terms(margins: Floats, leads: Floats, totals: Floats) -> Terms:
    """All from one exponential. `leads` are the wins beyond a half."""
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
