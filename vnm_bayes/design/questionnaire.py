"""A questionnaire that is fixed in advance."""

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.seeds import Seed
from vnm_bayes.design.candidates import candidates, in_random_order
from vnm_bayes.design.goals import WholeCurve, chances
from vnm_bayes.design.priors import design_prior
from vnm_bayes.errors import InputError, check_whole
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.prior import Beliefs
from vnm_bayes.model.trials import Trials

MOST_QUESTIONS = 2000


def design_questionnaire(
    n: int,
    *,
    domain: ArrayLike,
    shape: str | None = None,
    prior: Beliefs = None,
    seed: Seed = None,
) -> Choices:
    """Choose `n` questions, fixed in advance, that teach the most about people from the prior.

    Each in turn is the one that most lowers the error of the best linear prediction of utility
    from the answers. So the first few are a good short questionnaire too. Amounts are round,
    probabilities are in steps of 5%, no option dominates, and sides are in random order.

    Parameters
    ----------
    n : int
        The number of questions, at most 2,000.
    domain : (float, float)
        The lowest and highest amount to ask about. It may hold losses.
    shape : str, optional
        As for `fit_bayes`. By default, "concave", or "increasing" if the domain holds losses. A
        population as `prior` gives its own.
    prior : Prior or Population, optional
        Beliefs about the people who will answer. By default, ``Prior()``.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same questions.

    Returns
    -------
    Choices
        Unanswered. ``to_frame().to_csv(...)`` writes them as the standard table.

    Examples
    --------
    >>> questions = vb.design_questionnaire(20, domain=(0, 1000), seed=1)
    >>> len(questions), bool(np.isnan(questions.dominant()).all())
    (20, True)
    """
    check_size(n)
    rng = np.random.default_rng(seed)
    pool = candidates(Domain.declared(domain), rng)
    joint = design_prior(prior, pool, shape=shape)
    people = Preferences(joint.model, joint.draw(3000, rng))
    chance = chances(people, Trials.asked(pool))
    noise = (chance * (1 - chance)).mean(axis=0)
    chance = (chance - chance.mean(axis=0)) / people.size**0.5

    # Kalman updates of the covariances between utility and each candidate's expected answer.
    cross = people.curves(WholeCurve.on(pool.domain).points).T @ chance / people.size**0.5
    variances, seen, chosen = (chance**2).sum(axis=0, dtype=float), np.zeros((n, len(pool))), []
    for turn in range(n):
        best = int(((cross**2).sum(axis=0) / (variances + noise)).argmax())
        size = np.sqrt(variances[best] + noise[best])
        seen[turn] = (chance[:, best] @ chance - seen[:turn, best] @ seen[:turn]) / size
        cross -= np.outer(cross[:, best] / size, seen[turn])
        variances -= seen[turn] ** 2
        chosen.append(best)
    return in_random_order(pool[chosen], rng)


def check_size(n: int) -> None:
    check_whole("The number of questions", n, 1)
    if n > MOST_QUESTIONS:
        raise InputError(
            f"{n:,} questions are past the limit of {MOST_QUESTIONS:,}; ask for fewer."
        )
