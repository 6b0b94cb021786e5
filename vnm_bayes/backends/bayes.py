"""The posterior over utility curves."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.answer_flags import posterior_flags
from vnm_bayes.backends.graph import NormalsGraph, PersonGraph, WeightsGraph
from vnm_bayes.backends.sampling import Effort, Standard, check_run, sample
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.seeds import Seed, whole_seed
from vnm_bayes.errors import warned
from vnm_bayes.model.answers import Answers
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.prior import Beliefs, TraitPrior, assumed, domain_of, prior_on
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.export import posterior as exported
from vnm_bayes.result.export import shown_outcomes
from vnm_bayes.result.fit import Fit
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem

if TYPE_CHECKING:
    import pymc as pm

EFFORT = Effort(
    Standard(1.01, 400),
    first=1000,
    most=4000,
    tune=300,
    target_accept=0.85,
    most_runs=7,
    most_doublings=4,
)
# Answers are weak if the best curve is below this precision, and gains less over coin flips.
WEAK_PRECISION, WEAK_GAIN = 24, 1200


def fit_bayes(
    choices: Choices,
    *,
    shape: str | None = None,
    domain: ArrayLike | None = None,
    lipschitz: None = None,
    max_precision: None = None,
    sigma: float | None = None,
    family: str | None = None,
    noise: str | None = None,
    weighting: str | None = None,
    prior: Beliefs = None,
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
    family, noise, weighting : str, optional
        Rival models, as for `fit_mle`.
    prior : Prior or Population, optional
        A population also gives the domain and the assumptions.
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
    assumptions = assumed(
        prior,
        shape=shape,
        lipschitz=lipschitz,
        max_precision=max_precision,
        sigma=sigma,
        family=family,
        noise=noise,
        weighting=weighting,
    )
    choices = assumptions.admit(choices, domain_of(prior, domain))
    return warned(infer(choices, assumptions, prior, draws, chains, seed, progress))


def infer(
    choices: Choices,
    assumptions: Assumptions,
    prior: Beliefs | TraitPrior = None,
    draws: int | None = None,
    chains: int = 4,
    seed: Seed = None,
    progress: bool = True,
    effort: Effort = EFFORT,
) -> Fit:
    """`fit_bayes` for admitted choices, without warnings."""
    from vnm_bayes.backends.compiling import callbacks

    check_run(draws, chains)
    graph, *others = _graphs(choices, assumptions, prior)
    for other in others:  # so that no later fit waits for a compiler
        callbacks(other, progress)
    if assumptions.family or graph.prior.floor:
        # A formula's parameters, and a population's traits, are often almost perfectly correlated.
        effort = effort._replace(adaptation="low_rank")

    def watch(points: Floats) -> Floats:
        return watched(choices, Draws(graph.prior, graph.traits(points), {}))

    points, statistics, checks = sample(
        graph, watch, effort, draws, chains, whole_seed(seed), progress
    )
    result = Draws(graph.prior, graph.traits(points), statistics)
    flags = posterior_flags(choices, result) | effort.standard.flags(checks)
    return Fit("posterior", choices, assumptions, result, flags, checks)


def watched(choices: Choices, draws: Draws, *left_out: str) -> Floats:
    """What must converge: all that ArviZ is shown, by chain, draw and quantity."""
    variables = exported(draws, shown_outcomes(choices)).drop_vars(left_out).values()
    return np.dstack([np.atleast_3d(variable) for variable in variables])


def pymc_model(
    choices: Choices,
    *,
    shape: str | None = None,
    domain: ArrayLike | None = None,
    lipschitz: None = None,
    max_precision: None = None,
    sigma: float | None = None,
    family: str | None = None,
    noise: str | None = None,
    weighting: str | None = None,
    prior: Beliefs = None,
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
    assumptions = assumed(
        prior,
        shape=shape,
        lipschitz=lipschitz,
        max_precision=max_precision,
        sigma=sigma,
        family=family,
        noise=noise,
        weighting=weighting,
    )
    choices = assumptions.admit(choices, domain_of(prior, domain))
    return _graphs(choices, assumptions, prior)[0].model()


def _graphs(
    choices: Choices, assumptions: Assumptions, prior: Beliefs | TraitPrior
) -> list[PersonGraph]:
    """The graphs of this model. The first has the coordinates that suit these answers."""
    if not isinstance(prior, TraitPrior):
        prior = prior_on(prior, choices.domain, choices.small_stake, assumptions)
    answers = Answers.of(choices, prior.chooser)
    if assumptions.rivals:
        return [WeightsGraph(answers, prior)]
    problem = Problem.of(choices, assumptions)
    best = maximise(problem, tolerance=1)
    weak = (
        best.precision < WEAK_PRECISION and best.value - problem.likelihood.coin_flips < WEAK_GAIN
    )
    graphs = [NormalsGraph(answers, prior), WeightsGraph(answers, prior)]
    return graphs if weak else graphs[::-1]
