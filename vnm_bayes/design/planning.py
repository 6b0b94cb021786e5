"""Fixed questionnaires, and how many answers a study needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.seeds import Seed
from vnm_bayes.data.simulation import random_questions
from vnm_bayes.data.utilities import Utility, scaled_utility, unit_utility
from vnm_bayes.design.candidates import candidates, in_random_order
from vnm_bayes.design.goals import WholeCurve, chances, most_informative
from vnm_bayes.design.particles import Particles, design_prior
from vnm_bayes.errors import InputError, check_level, check_option, check_positive, check_whole
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.prior import Beliefs
from vnm_bayes.model.trials import Trials
from vnm_bayes.parallel import tracked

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
    _check_size(n)
    rng = np.random.default_rng(seed)
    pool = candidates(Domain.declared(domain), rng)
    joint = design_prior(prior, pool, shape)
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
    design : {"fixed", "adaptive", "random"} or Choices
        `design_questionnaire`, `Interview`, `random_questions`, or your own questions, which are
        repeated if they run out.
    utility : callable, optional
    sigma : float, optional
        The simulated people's curve, and noise in its units. By default each person's are drawn
        from the prior, with utility from 0 to 1.
    shape, prior, level, seed, progress
        As for `fit_bayes` and its bands.
    people : int
        How many to simulate.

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
    sizes = sorted(set(np.ravel(answers).tolist())) or [0]
    for size in sizes:
        _check_size(size)
    check_whole("people", people, 1)
    check_level(level)
    if sigma is not None:
        check_positive("sigma", sigma)
    rng, ends = np.random.default_rng(seed), Domain.declared(domain)
    trait_prior = design_prior(prior, Choices.from_questions([], domain=ends), shape)
    goal, grid = WholeCurve.on(ends), np.linspace(*ends, 2001)
    if not isinstance(design, Choices):
        check_option("design", design, ["fixed", "adaptive", "random"])
    if design == "fixed":
        design = design_questionnaire(sizes[-1], domain=ends, shape=shape, prior=prior, seed=rng)

    def learning(questions: Choices, theta: Curve) -> Iterator[Particles]:
        particles = Particles.drawn(trait_prior, rng)
        person, pool = Preferences.through(trait_prior.model, theta, {}), Trials.asked(questions)
        rows, said = list[int](), list[float]()
        for turn in range(sizes[-1]):
            adaptive = design == "adaptive"
            rows.append(most_informative(goal, particles, pool) if adaptive else turn % len(pool))
            said.extend(person.model.simulate(person.values, pool[np.array(rows[-1:])], rng))
            answers = replace(
                pool[np.array(rows)], successes=np.array(said), counts=np.ones(turn + 1)
            )
            particles = particles.updated(answers, rng)
            if turn + 1 in sizes:
                yield particles

    results = []
    for _ in tracked(range(people), "Simulated people", progress):
        drawn = Preferences(trait_prior.model, trait_prior.draw(1, rng))[0]
        values = drawn.curves(grid) if utility is None else unit_utility(utility, grid)
        precision = drawn.values["precision"] if sigma is None else 1 / sigma
        if utility is not None and sigma is not None:
            precision = scaled_utility(utility, sigma, grid)[-1]
        theta = Curve(grid, values * precision)
        true = np.interp(goal.points, grid, values)
        for particles in learning(_questions(design, sizes[-1], ends, rng), theta):
            draws = particles.people[particles.pick()].curves(goal.points)
            lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
            inside = (lower - 0.005 < true) & (true < upper + 0.005)
            results.append([upper - lower, (draws.mean(axis=0) - true) ** 2, inside])
    width, squared, coverage = np.reshape(results, (people, len(sizes), 3, -1)).mean(axis=(0, 3)).T
    columns = {"width": width, "error": np.sqrt(squared), "coverage": coverage}
    return pd.DataFrame(columns, pd.Index(sizes, name="answers"))


def _questions(
    design: str | Choices, size: int, domain: Domain, rng: np.random.Generator
) -> Choices:
    if isinstance(design, Choices):
        check_whole("The number of questions", len(design), 1)
        return design.on_domain(domain)
    if design == "adaptive":
        return candidates(domain, rng)
    return random_questions(size, domain=domain, seed=rng)


def _check_size(n: int) -> None:
    check_whole("The number of questions", n, 1)
    if n > MOST_QUESTIONS:
        raise InputError(
            f"{n:,} questions are past the limit of {MOST_QUESTIONS:,}; ask for fewer."
        )
