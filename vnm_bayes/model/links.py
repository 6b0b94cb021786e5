"""The laws of noise, as links of a binary regression on ``(V(A) - V(B)) / sigma``."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.model.parameter import Library


class Terms(NamedTuple):
    """The log-likelihood, with its slope and its negative curvature in each question's predictor.

    For a stack of predictors, each has a leading axis.
    """

    value: Any
    residuals: Floats
    curvatures: Floats


class Link(NamedTuple):
    """A link under which the log-likelihood is concave in the linear predictor.

    `log_odds` is its formula. `terms` takes predictors, centred successes (those beyond half of
    the trials) and trials, and gives Newton's method the derivatives in closed form.
    """

    name: str
    log_odds: Callable[[Any, Library], Any]
    terms: Callable[[Floats, Floats, Floats], Terms]


def log_probability(log_odds: Any, successes: Any, trials: Any, xp: Library = np) -> Any:
    """The log-likelihood of choosing A so many times, for each question: equation (9)'s terms."""
    return successes * log_odds - trials * xp.logaddexp(0, log_odds)


def _logit_log_odds(predictor: Any, xp: Library) -> Any:
    return predictor


def _logit_terms(predictors: Floats, centred: Floats, trials: Floats) -> Terms:
    odds = np.exp(-np.abs(predictors))
    whole = 1 + odds
    expected = trials * odds / whole
    # The answers against the likelier option, signed; exactly 0 if there are none.
    upsets = centred - np.copysign(trials / 2, predictors)
    return Terms(
        np.vecdot(upsets, predictors) - np.log(whole) @ trials,
        upsets + np.copysign(expected, predictors),
        expected / whole,
    )


# Each lottery has a normal error of deviation sigma, so their difference has this many times that.
PROBIT_SCALE = 2**0.5


def _probit_log_odds(predictor: Any, xp: Library) -> Any:
    side = xp.where(predictor < 0, -1.0, 1.0)
    half = side * predictor / (PROBIT_SCALE * 2**0.5)
    # The less likely option's log probability, through the scaled erfc, which cannot underflow.
    log_tail = xp.log((special if xp is np else xp).erfcx(half) / 2) - half**2
    return side * (xp.log1p(-xp.exp(log_tail)) - log_tail)


def _probit_terms(predictors: Floats, centred: Floats, trials: Floats) -> Terms:
    sides = np.array([[1.0], [-1.0]])
    scores, counts = sides * predictors[..., None, :] / PROBIT_SCALE, trials / 2 + sides * centred
    mills = np.sqrt(2 / np.pi) / special.erfcx(-np.minimum(scores, 30) / np.sqrt(2))
    return Terms(
        (counts * special.log_ndtr(scores)).sum(axis=(-2, -1)),
        (sides * counts * mills).sum(axis=-2) / PROBIT_SCALE,
        (counts * (mills * (mills + scores)).clip(0, 1)).sum(axis=-2) / PROBIT_SCALE**2,
    )


LOGIT = Link("logit", _logit_log_odds, _logit_terms)
LINKS = {"logit": LOGIT, "probit": Link("probit", _probit_log_odds, _probit_terms)}
