"""The answers of a simulated person, or of a simulated study."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.seeds import Seed
from vnm_bayes.data.surveys import put_to_each
from vnm_bayes.data.utilities import Utility, evaluate
from vnm_bayes.errors import InputError, check_positive, is_number
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.rules import EXTENSIONS
from vnm_bayes.model.trials import Trials
from vnm_bayes.population.result import Population, draws_by_cell
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit

MOST_ANSWERS = 10_000_000
# The keywords that name a part of a simulated person's model.
PARTS = ("noise", "weighting", "loss_weighting", "ranking")


def simulate(
    utility: Utility | Fit | Population,
    *,
    sigma: float | None = None,
    questions: Choices | None = None,
    seed: Seed = None,
    **model: Any,
) -> Choices:
    """Answer questions as the paper's decision maker does, or as fitted people do.

    For a function, A is chosen when ``E u(A) + e1 >= E u(B) + e2``, with independent Gumbel errors
    of scale `sigma`. That happens with probability ``logistic((E u(A) - E u(B)) / sigma)``. A fit
    answers by its whole model, at its point estimate.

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
    **model
        With a function, the rest of the person's model: `noise`, `weighting`, `loss_weighting`
        and `ranking` as for `fit_mle`, and the value of each named parameter, as in ``lapse=0.1``
        or ``weighting="prelec", gamma=0.6``.

    Returns
    -------
    Choices

    Examples
    --------
    >>> questions = vb.random_questions(500, outcomes=20, domain=(0, 1000), seed=1)
    >>> vb.simulate(lambda x: (x / 1000) ** 0.5, sigma=0.1, questions=questions, seed=1)
    <Choices: 500 answers on 20 outcomes in (0, 1000)>
    >>> slips = vb.simulate(np.sqrt, sigma=1, lapse=0.2, questions=questions, seed=1)
    >>> vb.fit_mle(slips, family="crra", lapse=True).parameters["lapse"].lower > 0
    True
    >>> again = vb.fit_mle(vb.simulate(mle, seed=1))
    >>> round(again.sigma / mle.sigma)
    1
    """
    if isinstance(utility, Fit | Population):
        if model:
            raise InputError(
                f"{next(iter(model))}= is for a utility function. A fit answers by its own model; "
                "to change that, fit again with fixed=."
            )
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
    person = person_of(utility) if isinstance(utility, Fit) else _stated(utility, questions, model)
    return answered_by(with_sigma(person, sigma), questions, rng)


def _stated(utility: Utility, questions: Choices, keywords: dict[str, Any]) -> Preferences:
    """The person with this function, in its own units, and the rest of their model as stated."""
    parts = {name: value for name, value in keywords.items() if name in PARTS}
    named = {name: value for name, value in keywords.items() if name not in PARTS}
    for name, value in named.items():
        if not is_number(value):
            raise InputError(
                f"{name}={value!r} will not do. The function is the utility; besides it, give "
                f"only {', '.join(PARTS)}, and a number for each parameter, as in lapse=0.1."
            )
    switches = {one.name: True for one in EXTENSIONS if one.name in named}
    model = Assumptions.given(**parts, **switches).model(questions.domain)
    for name, value in named.items():
        model.parameter(name, "simulate").check_value(value, f"{name}={value:g}")
    if missing := [one.name for one in model.parameters if one.name not in (*named, "precision")]:
        raise InputError(f"The weighting needs a value for {missing[0]}; give {missing[0]}= too.")

    # The function need hold only at the outcomes that are asked about, and any reference point.
    knots = np.unique(questions.outcomes)
    if model.weighting is not None and knots[0] < 0 < knots[-1]:
        knots = np.union1d(knots, 0)
    heights = evaluate(utility, knots)
    if len(knots) < 2:  # a curve needs two knots, though every question is then a coin flip
        knots, heights = np.array(questions.domain), np.zeros(2)
    if "context" in named and (np.diff(heights) < 0).any():
        raise InputError("context= needs a utility that never falls; check the function.")
    # `Trials` take utility to be 0 at the low end of the domain.
    heights = heights - Curve(knots, heights)(np.array(questions.domain.low))
    return Preferences(model.on_knots(knots), {**named, "utility": heights, "precision": 1.0})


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


def _study(
    population: Population, sigma: float | None, questions: Choices, rng: np.random.Generator
) -> Choices:
    if not questions.people:
        questions = put_to_each(questions, _conditions(population, questions))
    answers = np.empty(len(questions))
    # Someone new is one draw, and the same draw in all of their conditions.
    draw = tuple(rng.integers(population.uncertainty.state.coefficients.shape[:2]))
    people = questions.column("person")
    for rows, draws in draws_by_cell(population, questions, rng):
        person = Draws(draws).point if people[rows[0]] in population else draws[draw]
        answers[rows] = answered_by(with_sigma(person, sigma), questions[rows], rng).answers
    return replace(questions, answers=answers)


def _conditions(population: Population, questions: Choices) -> pd.DataFrame:
    """Each person is asked in each of their conditions, unless the questions name their own."""
    regressors = population.uncertainty.regressors
    cells = regressors.table.drop(columns=questions.columns.columns, errors="ignore")
    cells.insert(0, "person", pd.Index(list(population))[regressors.owners])
    return cells.drop_duplicates()
