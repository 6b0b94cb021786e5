"""What a user believes before any answer, and the `JointPrior` that it gives on some questions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from vnm_bayes.arrays import Floats, as_floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.utilities import Utility, unit_utility
from vnm_bayes.errors import InputError, check_option, check_positive, is_number
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.joint_prior import JointPrior, latent_parameters, places_of
from vnm_bayes.model.model import Model
from vnm_bayes.model.parameter import TRANSFORMS, Parameter, Transform
from vnm_bayes.model.rules import EXTENSIONS, PRECISION
from vnm_bayes.model.shapes import Shape
from vnm_bayes.model.slopes import MonotoneSlopes, SlopePrior, slope_prior, utility_from

# With a stated kink, the means of the bends' standard normals: sharp bends elsewhere are rarer.
KINK_MEAN, OTHER_BENDS = -0.5, -0.8
# The kink's normal, from that of caution and one of its own. A kink and a smooth bend are rival
# reasons to turn down a gamble, so the straighter the curve, the likelier the kink.
KINK_LOADINGS = np.array([-1.0, 0.7])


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
    parameters : mapping, optional
        For any named parameter, the range that holds it with probability 90%, as in
        ``{"lapse": (0.01, 0.1)}``. The prior is normal on the parameter's usual scale, or on one
        that you name as a third entry: "identity", "log" or "logit".
    kink : float, optional
        The outcome below which losses begin: where lotteries pay final wealth, the person's
        present wealth. A free-form curve may bend sharply there, the more likely so if it is
        otherwise straight.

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
    parameters: Mapping[str, tuple[Any, ...]] = field(default_factory=dict, hash=False)
    kink: float | None = None

    def __post_init__(self) -> None:
        check_positive("spread", self.spread)
        sigmas = as_floats("sigma", self.sigma)
        if sigmas.shape != (2,) or not 0 < sigmas[0] < sigmas[1] < np.inf:
            raise InputError(
                f"Prior(sigma={self.sigma!r}) is not a range; give (low, high) with 0 < low < "
                "high. To fix the noise scale, pass sigma= to the fit."
            )
        object.__setattr__(self, "sigma", tuple(sigmas.tolist()))
        if not isinstance(self.parameters, Mapping):
            raise InputError(
                f"Prior(parameters={self.parameters!r}) needs a range for each name, as in "
                "{'lapse': (0.01, 0.1)}."
            )
        object.__setattr__(self, "parameters", dict(self.parameters))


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
        slopes = _slopes(questions, model.utility.shape, prior.kink)
        model = model.on_knots(slopes.knots)

    low, high = sigma_range(prior, questions)
    stated = {name: _stated(model, name, ends) for name, ends in prior.parameters.items()}
    stated["precision"] = replace(PRECISION, prior=(1 / high, 1 / low))
    listed = latent_parameters(model, slopes)
    size = sum(one.size or 1 for one in listed)
    mean, deviations = np.zeros(size), np.zeros(size)
    for one, place in places_of(listed).items():
        own = stated.get(one.name, one)
        spread = 1 if one.name in stated or one in EXTENSIONS else prior.spread
        mean[place], deviations[place] = own.mean, own.deviation * spread * (not one.fixed)
    if slopes is not None:
        deviations[: len(slopes.used)] *= slopes.used
        if prior.curve is not None:
            mean[: len(slopes.used)] = _centre(slopes, prior.curve)
    root = np.diag(deviations)
    if prior.kink is not None and isinstance(slopes, MonotoneSlopes):
        # After caution and decay come the bends. The first is at the low end, where ruin may
        # loom whatever the kink, and the last two are the kink's.
        kink = len(slopes.used) - 2
        mean[3:kink] += OTHER_BENDS * deviations[3:kink]
        mean[kink] = KINK_MEAN if prior.curve is None else max(mean[kink], KINK_MEAN)
        root[kink, [0, kink]] = deviations[kink] * KINK_LOADINGS
    root = root[:, deviations > 0]
    scales = {name: ends[2] for name, ends in prior.parameters.items() if len(ends) == 3}
    return JointPrior(assumptions, model, slopes, mean, root, scales=scales)


def _slopes(questions: Choices, shape: Shape, kink: float | None) -> SlopePrior:
    """With a `kink`, the prior of the same questions as gains and losses from there."""
    if kink is None:
        return slope_prior(questions, shape)
    low, high = domain = questions.domain
    if not (is_number(kink) and low < kink < high) or shape.pivot == 0:
        raise InputError(
            f"Prior(kink={kink!r}) needs an outcome inside the domain {domain}, and a shape that "
            "does not turn at zero; correct it, or leave it out."
        )
    changes = replace(
        questions,
        outcomes=questions.outcomes - kink,
        domain=Domain(low - kink, high - kink),
        small_stake=domain.width / 100,
    )
    slopes = slope_prior(changes, shape)
    return replace(slopes, knots=np.r_[low, slopes.knots[1:-1] + kink, high])


def _stated(model: Model, name: str, ends: tuple[Any, ...]) -> Parameter:
    """A parameter with the prior that the user gives it."""
    given = f"Prior(parameters={{{name!r}: {ends!r}}})"
    if name in ("precision", "sigma"):
        raise InputError(f"{given}: give the noise's range as Prior(sigma=(low, high)).")
    own = model.parameter(name, given)
    if own.fixed:
        raise InputError(f"{given}: fixed= already sets {name!r}; leave it out of one of them.")
    listed = isinstance(ends, tuple | list) and len(ends) in (2, 3)
    if not (listed and is_number(ends[0]) and is_number(ends[1]) and ends[0] < ends[1]):
        raise InputError(f"{given} is not a range; give (low, high), or use fixed= for one value.")
    if len(ends) == 3:
        check_option(f"The scale of {name!r}", ends[2], TRANSFORMS)
    transform, span = Transform(ends[2]) if len(ends) == 3 else own.transform, (ends[0], ends[1])
    if not np.isfinite(transform.unconstrain(span)).all():
        low, high = np.sort(transform.constrain(np.array([-np.inf, np.inf])))
        raise InputError(f"{given} must lie strictly inside ({low:g}, {high:g}); narrow it.")
    return replace(own, prior=span, bounds=span, neutral=span[0], transform=transform)


def sigma_range(prior: Prior, questions: Choices) -> tuple[float, float]:
    """The prior's range for sigma. The default allows for noise on the scale of the questions."""
    low, high = prior.sigma
    if prior.sigma == Prior.sigma and len(questions):
        some = questions.outcomes[:: 1 + len(questions) // 5000]
        usual = np.median(np.ptp(some, axis=(1, 2))) / questions.domain.width
        low *= float(np.clip(usual / 0.1, 1e-4, 1)) ** 2
    return low, high


def concave_version(prior: JointPrior, questions: Choices, assumptions: Assumptions) -> JointPrior:
    """The default concave prior, with another prior's beliefs about the named parameters."""
    concave = joint_prior(None, questions, assumptions)
    mean, root = concave.mean.copy(), concave.root.copy()
    for one in concave.model.parameters:
        own, other = concave.place(one.name), prior.place(one.name)
        deviation = np.linalg.norm(prior.root[other], axis=-1, keepdims=True)
        mean[own], root[own] = prior.mean[other], np.sign(root[own]) * deviation
    return replace(concave, mean=mean, root=root, floor=prior.floor, scales=prior.scales)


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
    for name in ("curve", "kink"):
        if assumptions.family and getattr(prior, name) is not None:
            raise InputError(f"Prior({name}=) is for free-form curves; leave it out with family=.")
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
