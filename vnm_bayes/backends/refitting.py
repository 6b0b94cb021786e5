"""Fit other answers in the way that a fit was made."""

from dataclasses import replace

from vnm_bayes.backends.bayes import infer
from vnm_bayes.backends.mle import estimate
from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import InputError
from vnm_bayes.model.prior import concave_version
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit


def refit(fit: Fit, choices: Choices) -> Fit:
    """With the same assumptions and, for a posterior, the same prior and seed."""
    draws = fit.uncertainty
    if not (isinstance(draws, Draws) and draws.kind == "credible"):
        return estimate(choices, fit.assumptions)
    if draws.prior is None:
        raise InputError(
            "This fit comes from your own PyMC model, which only you can sample again. Compare it "
            "with other posteriors through arviz.compare."
        )
    return infer(choices, draws.prior, chains=2, seed=fit.details["seed"], progress=False)


def refit_as_concave(fit: Fit) -> Fit:
    """The same answers under a concave curve, which is flagged if they reject it."""
    stated, draws = replace(fit.assumptions, shape="concave", reason=None), fit.uncertainty
    if not isinstance(draws, Draws) or draws.prior is None:
        return estimate(fit.choices, stated)
    prior = concave_version(draws.prior, fit.choices, stated)
    return infer(fit.choices, prior, seed=fit.details["seed"], progress=False)
