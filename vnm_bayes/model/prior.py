"""The prior over a person's traits, whose coordinates are jointly normal."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from vnm_bayes.arrays import Floats, as_floats, freeze
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.utilities import Utility
from vnm_bayes.errors import InputError, check_positive
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.chooser import Chooser
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.families import FAMILIES, Formula
from vnm_bayes.model.ramps import Ramps, ramps_on


@dataclass(frozen=True, eq=False)
class TraitPrior:
    """A normal distribution over the traits' coordinates. Each draw's sigma then gains `floor`."""

    chooser: Chooser
    mean: Floats
    covariance: Floats
    floor: float = 0.0

    def __post_init__(self) -> None:
        freeze(self.mean, self.covariance)

    @property
    def basis(self) -> Curve:
        """The generators of a free-form curve."""
        assert isinstance(self.chooser.generators, Ramps)
        return self.chooser.generators.basis

    @property
    def domain(self) -> Domain:
        return Domain(*self.chooser.generators.knots[[0, -1]].tolist())

    @cached_property
    def root(self) -> Floats:
        return np.asarray(linalg.cholesky(self.covariance, lower=True))

    @cached_property
    def whitener(self) -> Floats:
        return np.asarray(linalg.solve_triangular(self.root, np.eye(len(self.mean)), lower=True))

    @property
    def sigma_terms(self) -> tuple[float, float]:
        """For `Chooser.with_noise`. A fixed sigma leaves the drawn one no part."""
        sigma = self.chooser.assumptions.sigma
        return (self.floor, 1.0) if sigma is None else (sigma, 0.0)

    def traits(self, normals: Floats) -> Floats:
        """Turn standard normal vectors into draws of the traits."""
        traits = self.chooser.traits(self.mean + normals @ self.root.T)
        return np.asarray(
            traits
            if self.sigma_terms == (0, 1)
            else self.chooser.with_noise(traits, *self.sigma_terms)
        )

    def normals(self, traits: Floats) -> Floats:
        """The inverse of `traits`."""
        drawn = self.chooser.with_noise(traits, -self.floor, 1.0)
        return np.asarray((self.chooser.coordinates(drawn) - self.mean) @ self.whitener.T)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self.traits(rng.standard_normal((count, len(self.mean))))


@dataclass(frozen=True, kw_only=True)
class Prior:
    """What you believe about a person before any answer.

    Parameters
    ----------
    sigma : (float, float)
        The range that holds the noise scale with probability 90%, where utility runs from 0 to 1.
        The default spans nearly faultless to nearly random answers.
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

    def _on(self, domain: Domain, small_stake: float, assumptions: Assumptions) -> TraitPrior:
        generators: Ramps | Formula
        if assumptions.family is None:
            generators, mean, covariance = ramps_on(
                domain, small_stake, assumptions.shape, self.curve
            )
        elif self.curve is None:
            generators = Formula(FAMILIES[assumptions.family], domain)
            mean, covariance = generators.log_weights()
        else:
            raise InputError("Prior(curve=) is for free-form curves; leave it out with family=.")
        chooser = Chooser(generators, assumptions)
        ratios = np.column_stack([np.eye(len(mean) - 1), -np.ones(len(mean) - 1)])
        low, high = -np.log(self.sigma)
        return TraitPrior(
            chooser,
            np.r_[ratios @ mean, (low + high) / 2, [one.mean for one in chooser.parameters]],
            linalg.block_diag(
                self.spread**2 * ratios @ covariance @ ratios.T,
                ((low - high) / (2 * special.ndtri(0.95))) ** 2,
                *((self.spread * one.deviation) ** 2 for one in chooser.parameters),
            ),
        )


@runtime_checkable
class Learned(Protocol):
    """A `Population`, as a prior sees it."""

    @property
    def newcomer(self) -> TraitPrior:
        """The distribution of one more person."""


type Beliefs = Prior | Learned | None


def assumed(prior: Beliefs, **keywords: Any) -> Assumptions:
    """The assumptions of a call. A population supplies those that are left out."""
    given = {name: value for name, value in keywords.items() if value is not None}
    if not isinstance(prior, Learned):
        return Assumptions.given(**given)
    own = prior.newcomer.chooser.assumptions
    for name in (name for name in given if given[name] != getattr(own, name, None)):
        raise InputError(
            f"{name}={given[name]!r} differs from the assumptions of the population that is the "
            f"prior ({own}); leave it out, or fit the population again with it."
        )
    return own


def domain_of(prior: Beliefs, given: ArrayLike | None = None) -> ArrayLike | None:
    """The domain of a call: the one given, or else that to which its prior is tied, if any."""
    return prior.newcomer.domain if given is None and isinstance(prior, Learned) else given


def prior_on(
    prior: Beliefs, domain: Domain, small_stake: float, assumptions: Assumptions
) -> TraitPrior:
    """The distribution that a user's ``prior=`` gives on one domain."""
    if isinstance(prior, Learned):
        if domain != prior.newcomer.domain:
            raise InputError(
                f"The population that is the prior was learned on the domain {domain_of(prior)}, "
                f"not {domain}; use its domain, or fit it again with domain={domain}."
            )
        return prior.newcomer
    if not isinstance(prior, Prior | None):
        raise InputError(f"prior= is a {type(prior).__name__}; give vb.Prior(...) or a Population.")
    for name in ("lipschitz", "max_precision"):
        if getattr(assumptions, name) is not None:
            raise InputError(
                f"Only fit_mle can honour {name}={getattr(assumptions, name):g}. For a posterior, "
                "leave it out and state your beliefs with prior=Prior(...)."
            )
    prior, sigma = prior or Prior(), assumptions.sigma
    if sigma is not None:
        if prior.sigma != Prior.sigma:
            raise InputError(f"sigma={sigma:g} fixes the noise, so leave sigma out of the prior.")
        # The weights' sum then drops out of the likelihood; this only keeps it near its scale.
        prior = replace(prior, sigma=(sigma / 1.2, sigma * 1.2))
    return prior._on(domain, small_stake, assumptions)
