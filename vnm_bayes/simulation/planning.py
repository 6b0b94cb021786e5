"""How many answers a study needs."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.backends.particles import Particles
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.questions import random_questions
from vnm_bayes.data.seeds import Seed, whole_seed
from vnm_bayes.data.utilities import Utility
from vnm_bayes.design.goals import WholeCurve
from vnm_bayes.design.interview import Interview
from vnm_bayes.design.priors import design_prior
from vnm_bayes.design.questionnaire import check_size, design_questionnaire
from vnm_bayes.errors import check_option, check_whole
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.prior import Beliefs, Prior
from vnm_bayes.model.trials import Trials
from vnm_bayes.result.fit import Fit
from vnm_bayes.simulation.coverage import Design, coverage_study


def plan_study(
    answers: Sequence[int],
    *,
    domain: ArrayLike,
    design: str | Choices = "fixed",
    utility: Utility | None = None,
    sigma: float | None = None,
    shape: str | None = None,
    prior: Beliefs = None,
    people: int = 20,
    level: float = 0.9,
    seed: Seed = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Simulate how wide the credible band will be after so many answers.

    Parameters
    ----------
    answers : list of int
        The numbers of answers to report on.
    domain : (float, float)
        The lowest and highest amount to ask about.
    design : str or Choices, default "fixed"
        "fixed" for `design_questionnaire`, "adaptive" for `Interview`, "random" for
        `random_questions`, or your own questions, which are repeated if they run out.
    utility : callable, optional
        The simulated people's curve. By default each person's is drawn from the prior.
    sigma : float, optional
        Their noise, in the units of `utility` if it is given. By default, drawn from the prior.
    shape : str, optional
        As for `Interview`.
    prior : Prior or Population, optional
        As for `fit_bayes`.
    people : int
        How many to simulate.
    level : float
        That of the band.
    seed : int, optional
        The same seed gives the same table.
    progress : bool
        Whether to show progress.

    Returns
    -------
    DataFrame
        By number of answers, over people and outcomes: the band's mean ``width``, the root mean
        squared ``error`` of utility, and the band's ``coverage`` to within 0.005.

    Examples
    --------
    >>> plan = vb.plan_study([10, 40], domain=(0, 1000), sigma=0.1, people=4, seed=1)
    >>> bool(plan["width"][40] < plan["width"][10])
    True
    """
    sizes, ends, seed = np.ravel(answers).tolist() or [0], Domain.declared(domain), whole_seed(seed)
    for size in sizes:
        check_size(size)
    check_whole("people", people, 1)
    joint = design_prior(prior, Choices.from_questions([], domain=ends), shape=shape)
    fully_given = utility is not None and sigma is not None
    study = coverage_study(
        utility if utility is not None and fully_given else prior or Prior(),
        _design(design, max(sizes), ends, shape, prior, seed),
        sigma=sigma,
        utility=None if fully_given else utility,
        methods={"posterior": partial(_particle_posterior, joint)},
        answers=sizes,
        outcomes=WholeCurve.on(ends).points,
        runs=people,
        level=level,
        slack=0.005,
        seed=seed,
        jobs=None,
        progress=progress,
        shape=joint.assumptions.shape,
    )
    table = study.to_frame().rename(columns={"rmse": "error"})[["width", "error", "coverage"]]
    return table.set_axis(pd.Index(sorted(set(sizes)), name="answers"))


def _design(
    design: str | Choices, size: int, domain: Domain, shape: str | None, prior: Beliefs, seed: int
) -> Design:
    if isinstance(design, Choices):
        return design.on_domain(domain)
    check_option("design", design, ["fixed", "adaptive", "random"])
    if design == "adaptive":
        return Interview(domain, shape=shape, prior=prior, seed=seed)
    if design == "fixed":
        return design_questionnaire(size, domain=domain, shape=shape, prior=prior, seed=seed)
    return lambda rng: random_questions(size, domain=domain, seed=rng)


def _particle_posterior(prior: JointPrior, choices: Choices, seed: int) -> Fit:
    """The posterior as an interview keeps it, which is quicker than NUTS."""
    particles = Particles.after(prior, Trials.asked(choices), np.random.default_rng(seed))
    return Fit("posterior", choices, prior.assumptions, particles.draws, {}, {})
