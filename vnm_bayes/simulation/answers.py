"""The answers of a simulated person, or of a simulated study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.labels import ByLabel
from vnm_bayes.data.seeds import Seed
from vnm_bayes.data.utilities import Utility, evaluate
from vnm_bayes.errors import InputError, check_positive
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.trials import Trials
from vnm_bayes.population.result import Population
from vnm_bayes.result.fit import Fit

MOST_ANSWERS = 10_000_000


def simulate(
    utility: Utility | Fit | Population,
    *,
    sigma: float | None = None,
    questions: Choices | None = None,
    seed: Seed = None,
) -> Choices:
    """Answer questions as the paper's decision maker does, or as fitted people do.

    For a function, A is chosen when ``E u(A) + e1 >= E u(B) + e2``, with independent Gumbel errors
    of scale `sigma`. That happens with probability ``logistic((E u(A) - E u(B)) / sigma)``. A fit
    answers by its whole model, with any weighting and law of noise, at its point estimate.

    Parameters
    ----------
    utility : callable, Fit or Population
        The true utility of an outcome, which fits report rescaled to run from 0 to 1; or who
        answers. Under a population, each row is answered by the person it names, and a new name
        is a new person drawn from it. Everyone answers questions that name no one.
    sigma : float, optional
        The scale of the errors, in the units of the function. For a fit, it replaces the fit's.
    questions : Choices, optional
        Any answers are replaced. A row with a count is asked that many times. By default, those
        that a fit's people answered.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same answers.

    Returns
    -------
    Choices

    Examples
    --------
    >>> questions = vb.random_questions(500, outcomes=20, domain=(0, 1000), seed=1)
    >>> vb.simulate(lambda x: (x / 1000) ** 0.5, sigma=0.1, questions=questions, seed=1)
    <Choices: 500 answers on 20 outcomes in (0, 1000)>
    >>> again = vb.fit_mle(vb.simulate(mle, seed=1))
    >>> round(again.sigma / mle.sigma)
    1
    """
    if isinstance(utility, Fit | Population):
        if questions is None:
            questions = utility.choices[utility.choices.answered]
        check_choices(questions, "questions")
        questions = questions.on_domain(utility.domain)
    elif sigma is None or questions is None:
        raise InputError("To simulate from a utility function, give both sigma= and questions=.")
    if sigma is not None:
        check_positive("sigma", sigma)
    questions = one_at_a_time(questions)
    # A child stream, so that one seed for questions and answers does not tie them together.
    rng = np.random.default_rng(seed).spawn(1)[0]
    if isinstance(utility, Population):
        return _study(utility, sigma, questions, rng)
    if isinstance(utility, Fit):
        return answered_by(with_sigma(person_of(utility), sigma), questions, rng)
    # The function need hold only at the outcomes that are asked about.
    knots = np.unique(questions.outcomes)
    heights = evaluate(utility, knots)
    if len(knots) < 2:  # a curve needs two knots, though every question is then a coin flip
        knots, heights = np.array(questions.domain), np.zeros(2)
    model = Assumptions("free").model(questions.domain).on_knots(knots)
    person = Preferences(model, {"utility": heights, "precision": 1.0})
    return answered_by(with_sigma(_from_zero(person, questions), sigma), questions, rng)


def answered_by(person: Preferences, questions: Choices, rng: np.random.Generator) -> Choices:
    answers = person.model.simulate(person.values, Trials.asked(questions), rng)
    return replace(questions, answers=answers)


def person_of(fit: Fit) -> Preferences:
    """A fit's point estimate. With no signal, that is someone who guesses."""
    return fit.uncertainty.point


def with_sigma(person: Preferences, sigma: float | None) -> Preferences:
    return (
        person
        if sigma is None
        else replace(person, values={**person.values, "precision": 1 / sigma})
    )


def one_at_a_time(questions: Choices) -> Choices:
    """The questions, with a row for each time that one is asked."""
    check_choices(questions, "questions")
    if (questions.counts == 1).all():
        return questions
    if (questions.counts % 1).any():
        raise InputError("Some counts are fractions; a question is asked a whole number of times.")
    if questions.counts.sum() > MOST_ANSWERS:
        raise InputError(
            f"The counts add up to more than {MOST_ANSWERS:,} answers; simulate fewer of them."
        )
    rows = np.repeat(np.arange(len(questions)), questions.counts.astype(int))
    return replace(questions[rows], counts=np.ones(len(rows)))


def _from_zero(person: Preferences, questions: Choices) -> Preferences:
    """The same curve, moved to be 0 at the low end of the domain, as `Trials` take it to be."""
    lowest = person.model.utility(np.array([questions.domain.low]), person.values)
    return replace(person, values={**person.values, "utility": person.values["utility"] - lowest})


def _study(
    population: Population, sigma: float | None, questions: Choices, rng: np.random.Generator
) -> Choices:
    if not questions.people:
        questions = _put_to_everyone(population, questions)
    answers, prior = np.empty(len(questions)), population.predictive
    places = ByLabel(zip(population, range(len(population)), strict=True))
    for name, rows in questions.rows_by_person().items():
        if name in population:
            person = population.uncertainty.person(places[name]).point
        else:
            person = Preferences(prior.model, prior.draw(1, rng))[0]
        answers[rows] = answered_by(with_sigma(person, sigma), questions[rows], rng).answers
    return replace(questions, answers=answers)


def _put_to_everyone(population: Population, questions: Choices) -> Choices:
    people = pd.DataFrame({"person": list(population)})
    if population.by is not None:
        people[population.by] = pd.Index(population.groups)[population.uncertainty.groups]
    repeated = questions[np.tile(np.arange(len(questions)), len(people))]
    return repeated.with_columns(people.loc[people.index.repeat(len(questions))])
