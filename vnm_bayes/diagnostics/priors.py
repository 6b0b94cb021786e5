"""What the prior implies, and how much a posterior leans on it."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.seeds import Seed
from vnm_bayes.errors import InputError, check_whole
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.prior import Beliefs, assumed, joint_prior
from vnm_bayes.model.trials import Trials
from vnm_bayes.result.export import by_draw
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.result.summary import typical_outcomes

# ArviZ's threshold for a power-scaling sensitivity that deserves attention.
SENSITIVE = 0.05


def _people(
    domain: Choices | ArrayLike,
    shape: str | None,
    prior: Beliefs,
    draws: int,
    rng: np.random.Generator,
) -> Preferences:
    check_whole("draws", draws, 1)
    choices = domain if isinstance(domain, Choices) else Choices.from_questions([], domain=domain)
    joint = joint_prior(prior, choices, assumed(prior, shape=shape).before_answers(choices.domain))
    return Preferences(joint.model, joint.draw(draws, rng))


def prior_draws(
    outcomes: ArrayLike,
    *,
    domain: Choices | ArrayLike,
    shape: str | None = None,
    prior: Beliefs = None,
    draws: int = 1000,
    seed: Seed = None,
) -> pd.DataFrame:
    """Draw people from the prior.

    Parameters
    ----------
    outcomes : array_like
        Where to evaluate their utility.
    domain : (float, float) or Choices
        Choices give exactly the prior that `fit_bayes` would use for them, under the same shape.
    shape : str, optional
        As for `fit_bayes`. By default, "concave", or "increasing" if the domain holds losses. A
        population as `prior` gives its own.
    prior : Prior or Population, optional
        The beliefs to draw people from. By default, ``Prior()``.
    draws : int
        The number of people.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same people.

    Returns
    -------
    DataFrame
        A row for each person: utility in a column for each outcome, then ``sigma``.

    Examples
    --------
    >>> draws = vb.prior_draws([50], domain=(0, 100), seed=1)
    >>> bool(draws[50].round(9).between(0.5, 1).all())
    True
    """
    people = _people(domain, shape, prior, draws, np.random.default_rng(seed))
    utility = people.model.utility
    points = Domain(*utility.knots[[0, -1]]).check(outcomes).ravel()
    table = pd.DataFrame(utility(points, people.values), columns=points)
    return table.assign(sigma=1 / people.values["precision"])


def prior_predictive(
    questions: Choices,
    *,
    shape: str | None = None,
    prior: Beliefs = None,
    draws: int = 1000,
    seed: Seed = None,
) -> Floats:
    """Answer questions as people drawn from the prior would.

    Parameters
    ----------
    questions : Choices
        The questions to put. Any answers are ignored.
    shape : str, optional
        As for `fit_bayes`. By default, "concave", or "increasing" if the domain holds losses. A
        population as `prior` gives its own.
    prior : Prior or Population, optional
        The beliefs to draw people from. By default, ``Prior()``.
    draws : int
        The number of people.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same people and answers.

    Returns
    -------
    ndarray, shape (draws, rows)
        1 for A and 0 for B.

    Examples
    --------
    >>> vb.prior_predictive(choices, draws=20, seed=1).shape
    (20, 2000)
    """
    check_choices(questions, "questions")
    rng = np.random.default_rng(seed)
    people = _people(questions, shape, prior, draws, rng)
    return people.model.simulate(people.values, Trials.asked(questions), rng)


def prior_sensitivity(fit: Fit, outcomes: ArrayLike | None = None) -> pd.DataFrame:
    """Measure how far the posterior moves when the prior, or the likelihood, is given more power.

    This is ArviZ's power-scaling (Kallioinen and others, 2024).
    A sensitivity above 0.05 deserves attention.

    Parameters
    ----------
    fit : Fit
        A posterior.
    outcomes : array_like, optional
        By default, the quartiles of the outcomes asked about.

    Returns
    -------
    DataFrame
        For utility at each outcome and for the precision: the sensitivity to the ``prior`` and to
        the ``likelihood``, and whether it ``leans_on_prior``.

    Examples
    --------
    >>> bool(vb.prior_sensitivity(posterior).loc["precision", "leans_on_prior"])
    False
    """
    check_fit(fit)
    outcomes = typical_outcomes(fit.choices) if outcomes is None else outcomes
    tree = fit.to_datatree(outcomes, pointwise=False)
    if "log_prior" not in tree:
        raise InputError("This fit has no prior of ours to scale; pass the result of fit_bayes.")
    import arviz as az

    people, trials = fit.uncertainty.people, fit.model.compile(fit.choices)
    blocks = (trials[block] for block in trials.blocks(people.size))
    total = sum(fit.model.log_likelihood(people.values, one).sum(axis=-1) for one in blocks)
    tree["log_likelihood"] = by_draw(
        {"choice": np.reshape(total, tree["posterior"]["precision"].shape)}
    )
    names = [f"u({outcome:.10g})" for outcome in tree["posterior"]["outcome"].to_numpy()]
    variables = ["utility"] if fit.assumptions.sigma else ["utility", "precision"]
    table = pd.DataFrame(index=names + variables[1:])
    for group in ("prior", "likelihood"):
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # ArviZ's, of xarray
            found = az.psense(tree, var_names=variables, group=group)
        table[group] = np.concatenate([np.atleast_1d(found[name]) for name in variables])
    return table.assign(leans_on_prior=table["prior"] > SENSITIVE)
