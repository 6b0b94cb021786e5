"""A confidence set that is valid at every sample size, and under adaptive questions."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.mle import estimate
from vnm_bayes.errors import check_level
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.prior import prior_on
from vnm_bayes.model.ramps import GENERATORS
from vnm_bayes.model.shapes import SHAPES, share_of_line
from vnm_bayes.result.confidence_set import ConfidenceSet
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.result.region import Region

CANDIDATES = 2**17
# Candidates times questions that are evaluated exactly, in each of two rounds.
BUDGET = 3_000_000


def confidence_set(fit: Fit, *, level: float = 0.95) -> ConfidenceSet:
    """Return the curves that the answers do not rule out, with a guarantee.

    The set is ``{theta: loglik(theta) >= log Q + log(1 - level)}``, where Q is the average
    likelihood of candidate curves that depend only on the domain and the assumptions. By Ville's
    inequality it holds the truth with probability at least `level`, at all sample sizes at once,
    even if questions and stopping depend on earlier answers. All its intervals hold together.

    Parameters
    ----------
    fit : Fit
        From either backend; only its choices and assumptions matter.
    level : float

    Returns
    -------
    ConfidenceSet
        A `Fit` whose estimate is the MLE and whose intervals are always valid.

    Examples
    --------
    >>> plausible = vb.confidence_set(mle)
    >>> plausible.band([25]).columns.name
    '95% always-valid interval'
    >>> plausible.contains(np.sqrt, sigma=1), plausible.contains(lambda x: x, sigma=10)
    (True, False)
    """
    check_fit(fit)
    check_level(level)
    fit.assumptions.refuse("The confidence set", "family", "weighting")
    mle = fit if isinstance(fit.uncertainty, Region) else estimate(fit.choices, fit.assumptions)
    region = mle.uncertainty
    assert isinstance(region, Region)
    if region.evidence is None:
        region = replace(region, evidence=_evidence(mle, region))
    return ConfidenceSet(
        mle.method, mle.choices, mle.assumptions, region, dict(mle.flags), dict(mle.details), level
    )


@cache
def _normals() -> Floats:
    return np.random.default_rng(0).standard_normal((CANDIDATES, GENERATORS))


def _evidence(fit: Fit, region: Region) -> float:
    """A lower bound on log Q, from the candidates that a quadratic model says matter.

    Leaving terms out of Q only widens the set, so the answers may choose which are summed.
    """
    shape, likelihood = fit.assumptions.shape, region.problem.likelihood
    shape = "increasing" if SHAPES[shape].may_fall else shape
    prior = prior_on(None, fit.domain, fit.domain.width / 100, Assumptions(shape))
    weights = prior.traits(_normals())
    precisions = weights.sum(axis=1, keepdims=True)
    weights *= precisions.clip(*fit.assumptions.precisions) / precisions

    margins = likelihood.margins(prior.basis)
    count = min(max(BUDGET // len(likelihood.totals), 10), CANDIDATES)
    values = np.full(CANDIDATES, -np.inf)
    centre = likelihood.margins(fit.theta)
    for _ in range(2):
        _, residuals, curvatures = likelihood.terms(centre)
        linear, quadratic = (
            margins @ (residuals + curvatures * centre),
            (margins * curvatures) @ margins.T,
        )
        guesses = np.einsum("mj,mj->m", weights, linear - weights @ quadratic / 2)
        chosen = np.argpartition(-guesses, count - 1)[:count]
        chosen = chosen[np.isinf(values[chosen])]
        values[chosen] = likelihood(_flattened(prior.chooser.theta(weights[chosen]), fit))
        centre = weights[values.argmax()] @ margins
    return float(special.logsumexp(values) - np.log(CANDIDATES))


def _flattened(thetas: Curve, fit: Fit) -> Curve:
    """Mix each candidate with the straight line, just enough to obey a Lipschitz bound."""
    if fit.assumptions.lipschitz is None:
        return thetas
    share = share_of_line(thetas, fit.assumptions.lipschitz)
    lines = thetas.values[:, -1:] * (thetas.knots - fit.domain.low) / fit.domain.width
    return Curve(thetas.knots, (1 - share) * thetas.values + share * lines)
