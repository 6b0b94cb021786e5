"""A confidence set that is valid at every sample size, and under adaptive questions."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.mle import mle_of
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.errors import InputError, check_level
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.prior import joint_prior
from vnm_bayes.model.shapes import SHAPES, share_of_line
from vnm_bayes.result.confidence_set import ConfidenceSet
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.result.region import LikelihoodRegion
from vnm_bayes.solvers.likelihood import Likelihood

CANDIDATES, PRECISIONS = 2**17, 8
# Candidates times questions that are evaluated exactly, in each of two rounds.
BUDGET = 3_000_000


def confidence_set(fit: Fit, *, level: float = 0.95) -> ConfidenceSet:
    """Return the curves that the answers do not rule out, with a guarantee.

    The set is ``{theta: loglik(theta) >= log Q + log(1 - level)}``, where Q is the average
    likelihood of candidate curves that depend only on the domain and the assumptions. By Ville's
    inequality it holds the truth with probability at least `level`, at all sample sizes at once,
    even if questions and stopping depend on earlier answers. All its intervals hold together.
    This is universal inference (Wasserman, Ramdas and Balakrishnan, 2020), with a mixture.

    Parameters
    ----------
    fit : Fit
        From either backend; only its choices and assumptions matter. The shape must be fixed in
        advance, so it is "increasing" unless you stated one.
    level : float
        The least probability of holding the truth.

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
    fit.model.require("The confidence set", "convex")
    refuse_pooled(fit, "The confidence set")
    mle = mle_of(fit, fit.assumptions.fixed_in_advance())
    region = mle.uncertainty
    assert isinstance(region, LikelihoodRegion) and region.estimate.problem is not None
    region = replace(region, evidence=_evidence(mle, region.estimate.problem.likelihood))
    return ConfidenceSet(
        mle.method, mle.choices, mle.assumptions, region, dict(mle.flags), dict(mle.details), level
    )


@lru_cache(2)
def _candidates(domain: Domain, shape: str) -> tuple[Curve, Floats]:
    """Utilities and precisions from the default prior, which here knows only the domain."""
    shape = "increasing" if SHAPES[shape].may_fall else shape
    prior = joint_prior(None, Choices.from_questions([], domain=domain), Assumptions(shape))
    rng = np.random.default_rng(0)
    # Each curve serves at several precisions, as curves are costly to draw.
    utilities = prior.draw(CANDIDATES // PRECISIONS, rng)["utility"]
    normals = rng.standard_normal((CANDIDATES // PRECISIONS, PRECISIONS))
    precisions = np.exp(prior.mean[-1] + prior.root[-1, -1] * normals)
    return Curve(prior.model.utility.knots, utilities), precisions


def _evidence(fit: Fit, likelihood: Likelihood) -> float:
    """A lower bound on log Q, from the candidates that a quadratic model says matter.

    Leaving terms out of Q only widens the set, so the answers may choose which are summed.
    """
    utilities, precisions = _candidates(fit.domain, fit.assumptions.shape)
    precisions = precisions.clip(*fit.model.precisions)
    knots, heights = utilities.knots, utilities.values
    design = likelihood.predictors(Curve(knots, np.eye(len(knots))))
    count = min(max(BUDGET // len(likelihood.counts), 10), CANDIDATES)
    values = np.full(precisions.shape, -np.inf)
    centre = likelihood.predictors(fit.theta)
    for _ in range(2):
        _, residuals, curvatures = likelihood.terms(centre)
        linear = heights @ (design @ (residuals + curvatures * centre))
        quadratic = np.vecdot(heights @ ((design * curvatures) @ design.T), heights)
        guesses = precisions * (linear[:, None] - precisions * quadratic[:, None] / 2)
        chosen = np.argpartition(-guesses.ravel(), count - 1)[:count]
        chosen = chosen[np.isinf(values.flat[chosen])]
        thetas = heights[chosen // PRECISIONS] * precisions.flat[chosen][:, None]
        values.flat[chosen] = likelihood(_flattened(Curve(knots, thetas), fit))
        best = values.argmax()
        centre = precisions.flat[best] * heights[best // PRECISIONS] @ design
    return float(special.logsumexp(values) - np.log(CANDIDATES))


def _flattened(thetas: Curve, fit: Fit) -> Curve:
    """Mix each candidate with the straight line, just enough to obey a Lipschitz bound."""
    if fit.assumptions.lipschitz is None:
        return thetas
    share = share_of_line(thetas, fit.assumptions.lipschitz)
    lines = thetas.values[:, -1:] * (thetas.knots - fit.domain.low) / fit.domain.width
    return Curve(thetas.knots, (1 - share) * thetas.values + share * lines)


def refuse_pooled(fit: Fit, guarantee: str) -> None:
    if "clusters" in fit.details:
        raise InputError(
            f"{guarantee} is for one person, and these answers are pooled. Use the fit's own "
            "intervals or bootstrap(fit), which allow for that."
        )
