"""The posterior over utility curves."""

from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from vnm_bayes.backends.graph import Posterior
from vnm_bayes.backends.mle import curve_flags
from vnm_bayes.backends.sampling import sample, trouble
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.simulation import Seed, whole_seed
from vnm_bayes.errors import InputError, check_whole
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.likelihood import Likelihood
from vnm_bayes.model.prior import Prior, WeightPrior, as_prior
from vnm_bayes.result.export import shown_outcomes
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.flags import flag
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem

if TYPE_CHECKING:
    import pymc as pm


def fit_bayes(
    choices: Choices,
    *,
    shape: str = "concave",
    domain: ArrayLike | None = None,
    lipschitz: None = None,
    max_precision: None = None,
    sigma: float | None = None,
    prior: Prior | None = None,
    draws: int | None = None,
    chains: int = 4,
    seed: Seed = None,
    progress: bool = True,
) -> Fit:
    """Sample the posterior of one person's utility and noise.

    The likelihood is that of `fit_mle`. The curve is a sum of 13 rounded ramps with positive
    weights, so its slopes are non-negative and, if it is concave, decreasing. nutpie samples
    `pymc_model`, and runs longer if there are divergences, R-hat exceeds 1.01 or few draws are
    effective.

    Parameters
    ----------
    choices : Choices
        One person's answers.
    shape : {"concave", "increasing", "convex", "s-shaped"}
    domain : (float, float), optional
        The outcomes at which u is 0 and 1. By default, that of `choices`.
    lipschitz, max_precision : None
        Only `fit_mle` has these limits; here, use `prior`.
    sigma : float, optional
        Fixes the noise scale.
    prior : Prior, optional
    draws : int, optional
        How many to keep from each chain. By default 1,000, or up to 4,000 after a longer run.
    chains : int
    seed : int, optional
        The same seed gives the same draws. The one used is in ``details["seed"]``.
    progress : bool
        Whether to show progress.

    Returns
    -------
    Fit
        With equal-tailed credible intervals.

    Warns
    -----
    VnmBayesWarning
        For each of the fit's flags.

    Examples
    --------
    >>> fit = vb.fit_bayes(choices, seed=1, progress=False)
    >>> fit.utility([25, 64]).round(1)
    array([0.5, 0.8])
    """
    assumptions = Assumptions(shape, lipschitz, max_precision, sigma)
    choices = assumptions.admit(choices, domain)
    return infer(choices, assumptions, prior, draws, chains, seed, progress)._warned()


def infer(
    choices: Choices,
    assumptions: Assumptions,
    prior: Prior | WeightPrior | None = None,
    draws: int | None = None,
    chains: int = 4,
    seed: Seed = None,
    progress: bool = True,
) -> Fit:
    """`fit_bayes` for admitted choices, without warnings."""
    if draws is not None:
        check_whole("draws", draws, 10)
    check_whole("chains", chains, 1)
    if not isinstance(prior, WeightPrior):
        prior = _weight_prior(choices, assumptions, prior)
    problem = Problem.of(choices, assumptions)
    posterior = Posterior(problem.likelihood, prior, assumptions.precisions[0])
    result, checks = sample(
        posterior, shown_outcomes(choices), draws, chains, whole_seed(seed), progress
    )
    flags = curve_flags(problem, maximise(problem))
    if failures := trouble(checks):
        flags |= flag("sampling", trouble=failures)
    return Fit("posterior", choices, assumptions, result, flags, checks)


def pymc_model(
    choices: Choices,
    *,
    shape: str = "concave",
    domain: ArrayLike | None = None,
    lipschitz: None = None,
    max_precision: None = None,
    sigma: float | None = None,
    prior: Prior | None = None,
) -> "pm.Model":
    """Return the PyMC model that `fit_bayes` samples, for the same arguments.

    It has ``precision``, and ``slopes``: utility per unit of outcome on each ``segment``, whose
    coordinate is the segment's start. The potentials ``prior`` and ``likelihood`` make its density.

    Examples
    --------
    >>> model = vb.pymc_model(choices)
    >>> {"slopes", "precision"} <= set(model.named_vars)
    True
    """
    assumptions = Assumptions(shape, lipschitz, max_precision, sigma)
    choices = assumptions.admit(choices, domain)
    weights = _weight_prior(choices, assumptions, prior)
    return Posterior(Likelihood.of(choices), weights, assumptions.precisions[0]).model()


def _weight_prior(choices: Choices, assumptions: Assumptions, prior: Prior | None) -> WeightPrior:
    for name in ("lipschitz", "max_precision"):
        if getattr(assumptions, name) is not None:
            raise InputError(
                f"Only fit_mle can honour {name}={getattr(assumptions, name):g}. For a posterior, "
                "leave it out and state your beliefs with prior=Prior(...)."
            )
    prior, sigma = as_prior(prior), assumptions.sigma
    if sigma is not None:
        if prior.sigma != Prior.sigma:
            raise InputError(f"sigma={sigma:g} fixes the noise, so leave sigma out of the prior.")
        # The weights' sum then drops out of the likelihood; this only keeps it near its scale.
        prior = replace(prior, sigma=(sigma / 1.2, sigma * 1.2))
    return prior.on(choices.domain, choices.small_stake, assumptions.shape)
