"""The posterior over utility curves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.density import PersonDensity
from vnm_bayes.backends.mle import estimate, with_shape
from vnm_bayes.backends.particles import beats_guessing
from vnm_bayes.backends.sampling import Criteria, Settings, check_run, sample
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.seeds import Seed, whole_seed
from vnm_bayes.errors import warned
from vnm_bayes.model.assumptions import Assumptions, keywords_in
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.prior import (
    Beliefs,
    Learned,
    Prior,
    assumed,
    centred_on_concave,
    domain_of,
    joint_prior,
)
from vnm_bayes.model.utility import Family
from vnm_bayes.model.weighting import Weighting
from vnm_bayes.result import export
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.flags import flag
from vnm_bayes.result.summary import shown_outcomes

SETTINGS = Settings(
    Criteria(highest_r_hat=1.01, fewest_effective=400),
    first_draws=1000,
    most_draws=4000,
    tune=300,
    target_accept=0.93,
    most_runs=12,
    most_doublings=4,
)
# The MLE's flags that are about the answers, and so hold for a posterior too.
SHARED_FLAGS = ("no_signal", "linear", "shape_rejected", "reversed")


def fit_bayes(
    choices: Choices,
    *,
    shape: str | None = None,
    domain: ArrayLike | None = None,
    sigma: float | None = None,
    family: str | Family | None = None,
    noise: str | None = None,
    weighting: str | Weighting | None = None,
    loss_weighting: str | Weighting | None = None,
    ranking: str | None = None,
    lapse: bool | None = None,
    bias: bool | None = None,
    context: bool | None = None,
    wealth: float | None = None,
    fixed: Mapping[str, float] | None = None,
    prior: Beliefs = None,
    draws: int | None = None,
    chains: int = 4,
    seed: Seed = None,
    progress: bool = True,
) -> Fit:
    """Sample the posterior of one person's utility and noise.

    The likelihood is that of `fit_mle`, and `prior` takes the place of its limits on slopes and
    precision. The slopes are non-negative and, if the curve is concave, decreasing. NUTS samples
    the posterior of `pymc_model`, and runs longer if there are divergences, R-hat exceeds 1.01 or
    few draws are effective.

    Parameters
    ----------
    choices : Choices
        One person's answers.
    shape : str, optional
        As for `fit_mle`, but not "free".
    domain : (float, float), optional
        The outcomes at which u is 0 and 1. By default, that of `choices`.
    sigma : float, optional
        Fixes the noise scale.
    family : str or Family, optional
        As for `fit_mle`.
    noise : str, optional
        As for `fit_mle`.
    weighting : str or Weighting, optional
        As for `fit_mle`, or "free" for any rising function.
    loss_weighting : str or Weighting, optional
        As for `fit_mle`.
    ranking : str, optional
        As for `fit_mle`.
    lapse : bool, optional
        As for `fit_mle`.
    bias : bool, optional
        As for `fit_mle`.
    context : bool, optional
        As for `fit_mle`.
    wealth : float, optional
        As for `fit_mle`.
    fixed : mapping, optional
        As for `fit_mle`.
    prior : Prior or Population, optional
        A population also gives the domain and the assumptions.
    draws : int, optional
        How many to keep from each chain. By default 1,000, or up to 4,000 after a longer run.
    chains : int
        How many to run.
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
    assumptions = assumed(prior, **keywords_in(locals()))
    choices = assumptions.admit(choices, domain_of(prior, domain))
    check_run(draws, chains)
    return warned(
        infer(choices, prior_for(choices, assumptions, prior), draws, chains, seed, progress)
    )


def prior_for(choices: Choices, assumptions: Assumptions, prior: Beliefs) -> JointPrior:
    """One person's prior, under the shape that their answers support if none is stated."""
    if isinstance(prior, Learned):
        return joint_prior(prior, choices, assumptions)
    if assumptions.reason and isinstance(prior, Prior) and not centred_on_concave(prior, choices):
        return joint_prior(
            prior, choices, assumptions.shaped("increasing", "the prior's curve is not concave")
        )
    return joint_prior(prior, choices, with_shape(choices, assumptions))


def tempered(mle: Fit) -> Choices:
    """The answers, each of pooled people's counting for less (Pauli, Racugno and Ventura, 2011)."""
    return replace(mle.choices, counts=mle.choices.counts / mle.details.get("inflation", 1))


def infer(
    choices: Choices,
    prior: JointPrior,
    draws: int | None = None,
    chains: int = 4,
    seed: Seed = None,
    progress: bool = True,
    settings: Settings = SETTINGS,
) -> Fit:
    """`fit_bayes` for admitted choices, without warnings."""
    mle = estimate(choices, prior.assumptions)
    density = PersonDensity.of(prior, prior.model.compile(tempered(mle)))
    if prior.slopes is None or prior.floor:
        # A formula's parameters, and those under a population, are often strongly correlated.
        settings = settings._replace(adaptation="low_rank")

    def monitor(points: Floats) -> Floats:
        return monitored(choices, Draws.of(prior, density.normals(points)).sample)

    points, statistics, checks = sample(
        density, monitor, settings, draws, chains, whole_seed(seed), progress
    )
    result = Draws.of(prior, density.normals(points), statistics)
    return posterior(mle, result, checks, settings.criteria)


def posterior(mle: Fit, draws: Draws, checks: dict[str, Any], criteria: Criteria) -> Fit:
    """Draws as a fit, with the flags that their checks and the MLE of the same answers call for."""
    flags = {code: mle.flags[code] for code in SHARED_FLAGS if code in mle.flags}
    scores = _some_log_likelihoods(draws, mle.choices)
    if "no_signal" in flags and draws.prior and beats_guessing(draws.prior, mle.choices, scores):
        del flags["no_signal"]
    flags |= _misfit(mle, scores) | criteria.flags(checks)
    checks |= {name: mle.details[name] for name in ("clusters", "inflation") if name in mle.details}
    return Fit("posterior", mle.choices, mle.assumptions, draws, flags, checks)


def monitored(choices: Choices, sample: Preferences, *left_out: str) -> Floats:
    """What must converge: all that ArviZ is shown, with shape (chains, draws, quantities)."""
    variables = export.parameters(sample, shown_outcomes(choices)).drop_vars(left_out).values()
    return np.dstack([np.atleast_3d(variable) for variable in variables])


def _some_log_likelihoods(draws: Draws, choices: Choices) -> Floats:
    """Those of up to 100 draws."""
    people, trials = draws.people, draws.model.compile(choices)
    some = people[:: 1 + people.size // min(100, 1 + 1_000_000 // len(trials))]
    return np.asarray(draws.model.log_likelihood(some.values, trials).sum(axis=-1))


def _misfit(mle: Fit, log_likelihoods: Floats) -> dict[str, str]:
    """Flag draws that fall further below the MLE than its freedom to follow noise explains."""
    gain = (mle.log_likelihood - log_likelihoods.max()) / mle.details.get("inflation", 1)
    freedom = len(mle.model.parameters)
    if mle.model.free_form:
        freedom += len(mle.theta.simplified().knots)
    return flag("misfit", gain=gain) if gain > 10 + 1.5 * freedom else {}
