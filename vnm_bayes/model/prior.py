"""What a user believes before any answer, and the `JointPrior` that it gives on some questions."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from vnm_bayes.arrays import Floats, as_floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.utilities import Utility, unit_utility
from vnm_bayes.errors import InputError, check_positive
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.joint_prior import JointPrior, latent_parameters, places_of
from vnm_bayes.model.parameter import Parameter
from vnm_bayes.model.slopes import SlopePrior, slope_prior, utility_from


@dataclass(frozen=True, kw_only=True)
class Prior:
    """What you believe about a person before any answer.

    Parameters
    ----------
    sigma : (float, float)
        The range that holds the noise scale with probability 90%, where utility runs from 0 to 1.
        The default spans nearly faultless to nearly random answers. If most questions span only
        a sliver of the domain, its low end shrinks in proportion.
    curve : callable, optional
        A utility function to centre on, in any units. By default there is none, and straight,
        smooth, kinked and satiated curves are all plausible.
    spread : float
        How far curves stray from the centre, relative to the default. With a `curve`, 0.3 makes
        it a firm guess.

    Examples
    --------
    >>> prior = vb.Prior(sigma=(0.05, 0.2), curve=np.sqrt, spread=0.1)
    >>> draws = vb.prior_draws([25], domain=(0, 100), prior=prior, seed=1)
    >>> round(float(draws[25].mean()), 1)
    0.5
    """

    sigma: tuple[float, float] = (0.007, 1.0)
    curve: Utility | None = None
    spread: float = 1.0

    def __post_init__(self) -> None:
        check_positive("spread", self.spread)
        sigmas = as_floats("sigma", self.sigma)
        if sigmas.shape != (2,) or not 0 < sigmas[0] < sigmas[1] < np.inf:
            raise InputError(
                f"Prior(sigma={self.sigma!r}) is not a range; give (low, high) with 0 < low < "
                "high. To fix the noise scale, pass sigma= to the fit."
            )
        object.__setattr__(self, "sigma", tuple(sigmas.tolist()))


@runtime_checkable
class Learned(Protocol):
    """A `Population`, as a prior sees it."""

    @property
    def predictive(self) -> JointPrior:
        """The distribution of one more person."""


type Beliefs = Prior | Learned | None


def assumed(prior: Beliefs, **keywords: Any) -> Assumptions:
    """The assumptions of a call. A population supplies those that are left out."""
    given = {name: value for name, value in keywords.items() if value is not None}
    if not isinstance(prior, Learned):
        return Assumptions.given(**given)
    own = prior.predictive.assumptions
    for name, value in given.items():
        if value != getattr(own, name, None):
            raise InputError(
                f"{name}={value!r} differs from the assumptions of the population that is the "
                f"prior ({own}); leave it out, or fit the population again with it."
            )
    return own


def domain_of(prior: Beliefs, given: ArrayLike | None = None) -> ArrayLike | None:
    """The domain of a call: the one given, or else that to which its prior is tied, if any."""
    return prior.predictive.domain if given is None and isinstance(prior, Learned) else given


def joint_prior(prior: Beliefs, questions: Choices, assumptions: Assumptions) -> JointPrior:
    """The distribution that a user's ``prior=`` gives on some questions."""
    if isinstance(prior, Learned):
        if questions.domain != prior.predictive.domain:
            raise InputError(
                f"The population that is the prior was learned on the domain {domain_of(prior)}, "
                f"not {questions.domain}; use its domain, or fit it again with "
                f"domain={questions.domain}."
            )
        return prior.predictive
    prior = _checked(prior, assumptions)
    model, slopes = assumptions.model(questions.domain), None
    if model.free_form:
        slopes = slope_prior(questions, model.utility.shape)
        model = model.on_knots(slopes.knots)

    low, high = sigma_range(prior, questions)
    listed = latent_parameters(model, slopes)
    size = sum(one.size or 1 for one in listed)
    mean, deviations = np.zeros(size), np.zeros(size)
    for one, place in places_of(listed).items():
        is_precision = one.name == "precision"
        own = replace(one, prior=(1 / high, 1 / low)) if is_precision else one
        mean[place] = own.mean
        deviations[place] = own.deviation * (1 if is_precision else prior.spread) * (not one.fixed)
    if slopes is not None:
        deviations[: len(slopes.used)] *= slopes.used
        if prior.curve is not None:
            mean[: len(slopes.used)] = _centre(slopes, prior.curve)
    return JointPrior(assumptions, model, slopes, mean, np.diag(deviations)[:, deviations > 0])


def sigma_range(prior: Prior, questions: Choices) -> tuple[float, float]:
    """The prior's range for sigma. The default allows for noise on the scale of the questions."""
    low, high = prior.sigma
    if prior.sigma == Prior.sigma and len(questions):
        some = questions.outcomes[:: 1 + len(questions) // 5000]
        usual = np.median(np.ptp(some, axis=(1, 2))) / questions.domain.width
        low *= float(np.clip(usual / 0.1, 1e-4, 1)) ** 2
    return low, high


def concave_version(prior: JointPrior, questions: Choices, assumptions: Assumptions) -> JointPrior:
    """The default concave prior, with another prior's beliefs about the noise."""
    concave = joint_prior(None, questions, assumptions)
    own, other = concave.place("precision"), prior.place("precision")
    mean, root = concave.mean.copy(), concave.root.copy()
    mean[own], root[own] = prior.mean[other], np.sign(root[own]) * np.linalg.norm(prior.root[other])
    return replace(concave, mean=mean, root=root, floor=prior.floor)


def centred_on_concave(prior: Prior, questions: Choices) -> bool:
    """Whether the prior's curve, if it has one, could be the centre of a concave prior."""
    try:
        joint_prior(Prior(curve=prior.curve), questions, Assumptions("concave"))
    except InputError:
        return False
    return True


def _checked(prior: Prior | None, assumptions: Assumptions) -> Prior:
    if not isinstance(prior, Prior | None):
        raise InputError(f"prior= is a {type(prior).__name__}; give vb.Prior(...) or a Population.")
    for name in ("lipschitz", "max_precision"):
        if getattr(assumptions, name) is not None:
            raise InputError(
                f"Only fit_mle can honour {name}={getattr(assumptions, name):g}. For a posterior, "
                "leave it out and state your beliefs with prior=Prior(...)."
            )
    prior = prior or Prior()
    if assumptions.sigma is not None and prior.sigma != Prior.sigma:
        raise InputError(
            f"sigma={assumptions.sigma:g} fixes the noise, so leave sigma out of the prior."
        )
    if assumptions.family and prior.curve is not None:
        raise InputError("Prior(curve=) is for free-form curves; leave it out with family=.")
    return prior


def _centre(slopes: SlopePrior, curve: Utility) -> Floats:
    """The likeliest standard normals that give a curve, by penalised least squares."""
    target = unit_utility(curve, slopes.knots)
    places: dict[Parameter, int | slice] = places_of(slopes.parameters)

    def errors(normals: Floats) -> Floats:
        values = {one.name: normals[..., place] for one, place in places.items()}
        return np.asarray(utility_from(slopes(values), slopes.knots) - target)

    start = np.zeros(len(slopes.used))
    best = optimize.least_squares(lambda z: np.append(errors(z) / 0.003, z), start).x
    if np.abs(errors(best)).mean() > 0.02:
        raise InputError(
            "The prior's curve does not have the fit's shape; change the curve, or use "
            "shape='increasing'."
        )
    return np.asarray(best)
