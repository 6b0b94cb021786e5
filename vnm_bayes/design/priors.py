"""The people for whom questions are chosen."""

from dataclasses import replace
from typing import Any

from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.investment import Investment
from vnm_bayes.errors import InputError, check_positive
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.prior import Beliefs, Prior, assumed, joint_prior
from vnm_bayes.model.rules import ChoiceRule

# A normal with deviation 3 on the logit scale. Its mass lies near 0, which is the paper's noise,
# and near 1, which is noise in proportion to what is at stake.
CONTEXT_PRIOR = (0.0072, 0.9928, "logit")
# Guessers are tested for and refused, so a client's noise need not be as great as theirs.
CLIENT_SIGMA = (0.01, 0.3)


def client_prior(investment: Investment, domain: Domain) -> Prior | None:
    """Someone who may mind losses from their present wealth, if known, and who is not guessing."""
    wealth, outcomes, _ = investment
    if wealth is None:
        return None
    check_positive("wealth", wealth)
    if outcomes is None:
        raise InputError("With wealth=, give outcomes='wealth' or outcomes='gains' too.")
    present = wealth if outcomes == "wealth" else 0
    return Prior(sigma=CLIENT_SIGMA, kink=present if domain.low < present < domain.high else None)


def design_prior(prior: Beliefs, questions: Choices, **keywords: Any) -> JointPrior:
    """The distribution of those people, under some keywords of `fit_bayes`."""
    joint = joint_prior(
        prior, questions, assumed(prior, **keywords).before_answers(questions.domain)
    )
    without_extensions = replace(joint.model, rule=ChoiceRule(joint.model.rule.link))
    without_extensions.require("The choice of questions", "convex", "logit")
    return joint


def interview_keywords(
    client: Prior | None, prior: Beliefs = None, **keywords: Any
) -> dict[str, Any]:
    """Keywords of `fit_bayes` that allow for slips and contextual noise, unless they say not to.

    What is expected of an investing `client` fills in the beliefs that the user left open. A
    population brings its own model.
    """
    if not isinstance(prior, Prior | None):
        return keywords | {"prior": prior}
    keywords, prior = {"lapse": True, "context": True} | keywords, prior or Prior()
    fixed = keywords.get("fixed") or {}
    if keywords["context"] and "context" not in fixed:
        prior = replace(prior, parameters={"context": CONTEXT_PRIOR, **prior.parameters})
    may_kink = keywords.get("shape") in ("concave", "increasing") and not keywords.get("family")
    if client and prior.kink is None and may_kink:
        prior = replace(prior, kink=client.kink)
    noise_is_fixed = keywords.get("sigma") or {"sigma", "precision"} & set(fixed)
    if client and prior.sigma == Prior.sigma and not noise_is_fixed:
        prior = replace(prior, sigma=client.sigma)
    return keywords | {"prior": prior}
