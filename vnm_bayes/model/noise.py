"""The laws of noise: how a margin, ``(E u(A) - E u(B)) / sigma``, scores its answers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats


class Terms(NamedTuple):
    """The log-likelihood, with its slope and negative curvature in each question's margin.

    For a stack of margins, each has a leading axis.
    """

    value: Any
    residuals: Floats
    curvatures: Floats


class Noise(NamedTuple):
    """A law under which the log-likelihood is concave in the margins.

    `log_likelihood` takes margins, wins and totals, and scores each question. `terms` takes leads,
    the wins beyond a half, in place of the wins.
    """

    chance: Callable[[Floats], Floats]
    log_likelihood: Callable[[np.ndarray, np.ndarray | float, np.ndarray | float], Floats]
    terms: Callable[[Floats, Floats, Floats], Terms]


def _logit(margins: np.ndarray, wins: np.ndarray | float, totals: np.ndarray | float) -> Floats:
    log_chance = np.minimum(margins, 0) - np.log1p(np.exp(-np.abs(margins)))
    return np.asarray(totals * log_chance - (totals - wins) * margins)


def _logit_terms(margins: Floats, leads: Floats, totals: Floats) -> Terms:
    odds = np.exp(-np.abs(margins))
    whole = 1 + odds
    expected = totals * odds / whole
    # The answers against the margin's favourite, signed; exactly 0 if there are none.
    upsets = leads - np.copysign(totals / 2, margins)
    return Terms(
        np.vecdot(upsets, margins) - np.log(whole) @ totals,
        upsets + np.copysign(expected, margins),
        expected / whole,
    )


# Each lottery has a normal error of deviation sigma, so their difference has this many times that.
PROBIT_SCALE = 2**0.5


def _probit_chance(margins: Floats) -> Floats:
    return np.asarray(special.ndtr(margins / PROBIT_SCALE))


def _probit(margins: np.ndarray, wins: np.ndarray | float, totals: np.ndarray | float) -> Floats:
    scores = margins / PROBIT_SCALE
    return np.asarray(wins * special.log_ndtr(scores) + (totals - wins) * special.log_ndtr(-scores))


def _probit_terms(margins: Floats, leads: Floats, totals: Floats) -> Terms:
    sides = np.array([[1.0], [-1.0]])
    scores, counts = sides * margins[..., None, :] / PROBIT_SCALE, totals / 2 + sides * leads
    mills = np.sqrt(2 / np.pi) / special.erfcx(-np.minimum(scores, 30) / np.sqrt(2))
    return Terms(
        _probit(margins, counts[0], totals).sum(axis=-1),
        (sides * counts * mills).sum(axis=-2) / PROBIT_SCALE,
        (counts * (mills * (mills + scores)).clip(0, 1)).sum(axis=-2) / PROBIT_SCALE**2,
    )


LOGIT = Noise(special.expit, _logit, _logit_terms)
NOISES = {"logit": LOGIT, "probit": Noise(_probit_chance, _probit, _probit_terms)}
