"""The model of one person in PyMC: the reference, to read and to extend."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.backends.bayes import prior_for, tempered
from vnm_bayes.backends.mle import estimate
from vnm_bayes.backends.tensors import Tensors
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.knots import knots_for
from vnm_bayes.model.links import log_probability
from vnm_bayes.model.parameter import Parameter, Transform
from vnm_bayes.model.prior import Beliefs, assumed, domain_of
from vnm_bayes.model.slopes import utility_from

if TYPE_CHECKING:
    import pymc as pm

LOTTERIES = ("answer", "lottery", "branch")


def person_model(prior: JointPrior, choices: Choices) -> "pm.Model":
    """slopes -> utility -> the lotteries' values -> the log odds of A -> the answers."""
    xp = Tensors()
    import pymc as pm

    knots = knots_for(choices) if prior.slopes is None else prior.slopes.knots
    coords = {"outcome": knots, "segment": knots[:-1], "lottery": ["A", "B"]}
    with pm.Model(coords=coords) as model:
        outcomes = pm.Data("outcomes", choices.outcomes, dims=LOTTERIES)
        probabilities = pm.Data("probabilities", choices.probabilities, dims=LOTTERIES)
        values = _random_variables(prior, xp)

        if prior.slopes is not None:
            slopes = pm.Deterministic("slopes", prior.slopes(values, xp), dims="segment")
            utility = pm.Deterministic("utility", utility_from(slopes, knots, xp), dims="outcome")
            values["utility"] = utility
        else:  # a family has a formula, and these two only show it
            shown = prior.model.utility(knots, values, xp)
            utility = pm.Deterministic("utility", shown, dims="outcome")
            pm.Deterministic("slopes", xp.diff(utility) / np.diff(knots), dims="segment")

        log_odds = prior.model.formula(values, outcomes, probabilities, xp)
        observe(log_odds, choices, xp)
    return model


def one_person(
    choices: Choices, domain: ArrayLike | None, prior: Beliefs, keywords: dict[str, Any]
) -> "pm.Model":
    """`pymc_model` for one person."""
    assumptions = assumed(prior, **keywords)
    choices = assumptions.admit(choices, domain_of(prior, domain))
    joint = prior_for(choices, assumptions, prior)
    model = person_model(joint, tempered(estimate(choices, joint.assumptions))[choices.answered])
    import pymc as pm

    # A trace keeps the coordinates of its data.
    if parts := assumptions.labels:
        model.add_coord("assumption", parts)
        pm.Data("assumptions", np.ones(len(parts)), dims="assumption", model=model)
    return model


def _random_variables(prior: JointPrior, xp: Tensors) -> dict[str, Any]:
    import pymc as pm

    independent = (np.count_nonzero(prior.root, axis=0) == 1).all()
    if independent and not (prior.floor or prior.lambda_at_ends):
        deviations = np.abs(prior.root).sum(axis=1)
        return {
            one.name: _variable(one, prior.transform(one), prior.mean[place], deviations[place], xp)
            for one, place in prior.places.items()
        }
    # Under a population, the parameters are correlated.
    normals = pm.Normal("normals", shape=prior.size)
    values = prior.named(prior.mean + prior.root @ normals, xp)
    return {name: pm.Deterministic(name, value) for name, value in values.items()}


def _variable(
    parameter: Parameter, transform: Transform, mean: Any, deviation: Any, xp: Tensors
) -> Any:
    """A random variable under the parameter's own name, where PyMC has its distribution."""
    import pymc as pm

    name = parameter.name
    if parameter.fixed:
        return pm.Data(name, np.full(parameter.size or (), parameter.bounds[0]))
    dims = None
    if parameter.size:
        pm.modelcontext(None).add_coord(dims := f"{name}_index", np.arange(parameter.size))
        # An entry that nothing uses, such as a kink outside the domain, keeps a proper prior.
        deviation = np.where(deviation > 0, deviation, 1)
    # PyMC's LogitNormal has no transform of its own, and NUTS would step outside (0, 1).
    logit_normal = partial(pm.LogitNormal, default_transform=pm.distributions.transforms.logodds)
    known: dict[str, Any] = {"identity": pm.Normal, "log": pm.LogNormal, "logit": logit_normal}
    if transform == Transform(transform.name) and transform.name in known:
        return known[transform.name](name, mean, deviation, dims=dims)
    unconstrained = pm.Normal(f"{name}_unconstrained", mean, deviation, dims=dims)
    return pm.Deterministic(name, transform.constrain(unconstrained, xp), dims=dims)


def observe(log_odds: Any, choices: Choices, xp: Tensors) -> None:
    import pymc as pm

    if np.isin(choices.answers, (0, 1)).all() and (choices.counts == 1).all():
        chose_a = pm.Data("chose_a", choices.answers.astype(int), dims="answer")
        pm.Bernoulli("choice", logit_p=log_odds, observed=chose_a, dims="answer")
    else:
        _counted_answers(log_odds, choices, xp)


def _counted_answers(log_odds: Any, choices: Choices, xp: Tensors) -> None:
    """Ties and counts: the share of a row's answers that chose A, scored so many times."""
    import pymc as pm

    def logp(share: Any, log_odds: Any, count: Any) -> Any:
        return log_probability(log_odds, share * count, count, xp)

    def dist(log_odds: Any, count: Any, size: Any) -> Any:
        whole = xp.maximum(xp.round(count), 1).astype("int64")
        return pm.Binomial.dist(whole, logit_p=log_odds, size=size) / whole

    counts = pm.Data("counts", choices.counts, dims="answer")
    chose_a = pm.Data("chose_a", choices.answers, dims="answer")
    pm.CustomDist("choice", log_odds, counts, logp=logp, dist=dist, observed=chose_a, dims="answer")
