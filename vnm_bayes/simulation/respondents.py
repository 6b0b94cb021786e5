"""Simulated people: how each answers, and what is true of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices, answer_share
from vnm_bayes.data.utilities import Utility, scaled_utility, unit_utility
from vnm_bayes.errors import InputError, check_positive
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.prior import Learned, Prior, joint_prior
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit
from vnm_bayes.simulation.answers import answered_by, person_of, with_sigma

# A user's own person: from questions and a generator, to their answers.
type Answering = Callable[[Choices, np.random.Generator], Any]
type Truth = Utility | Answering | Fit | Prior | Learned


@dataclass(frozen=True, eq=False)
class Respondent:
    """With `answering`, the person answers in their own way, and only their curve is known."""

    preferences: Preferences
    answering: Answering | None = None

    def answer(self, questions: Choices, rng: np.random.Generator) -> Choices:
        if self.answering is None:
            return answered_by(self.preferences, questions, rng)
        given = self.answering(questions, rng)
        if isinstance(given, Choices):
            return given.on_domain(questions.domain)
        answers = np.atleast_1d(given)
        if answers.dtype.kind in "OU":
            answers = np.array([answer_share(one, "The truth") for one in answers])
        if answers.shape != (len(questions),) or not np.isin(answers, (0, 0.5, 1)).all():
            raise InputError(
                f"The truth must give one answer to each of {len(questions)} questions: 'A' or "
                "True, 'B' or False, or 'tie'."
            )
        return replace(questions, answers=answers.astype(float))

    def as_fit(self, questions: Choices) -> Fit:
        """The truth as a fit with no doubt, of which any quantity can be asked."""
        person = self.preferences
        values = {name: np.array([[value]]) for name, value in person.values.items()}
        draws = Draws(Preferences(person.model, values))
        return Fit("truth", questions, Assumptions("free"), draws, {}, {})


@dataclass(frozen=True, eq=False)
class Source:
    """Where each run's person comes from; see `coverage_study`."""

    truth: Truth
    sigma: float | None
    utility: Utility | None
    assumptions: Assumptions

    def __post_init__(self) -> None:
        if self.sigma is not None:
            check_positive("sigma", self.sigma)
        if isinstance(self.truth, Fit) and not self.truth.precision:
            raise InputError("The truth is a fit with no signal, which has no curve to cover.")
        if isinstance(self.truth, Fit | Prior | Learned):
            return
        if not callable(self.truth) or (self.sigma is None) == (self.utility is None):
            raise InputError(
                "The truth is a Fit, a Prior, a Population, a utility function with sigma=, or a "
                "function truth(questions, rng) that gives answers, with its curve as utility=."
            )

    def draw(self, questions: Choices, outcomes: Floats, rng: np.random.Generator) -> Respondent:
        """One person, whose curve is exact on the questions and at the `outcomes`."""
        truth, domain = self.truth, questions.domain
        grid = np.unique(np.r_[np.linspace(*domain, 2001), outcomes, questions.outcomes.ravel()])
        plain = Assumptions("free").model(domain)
        if isinstance(truth, Fit):
            person = person_of(truth)
        elif isinstance(truth, Prior | Learned):
            prior = joint_prior(truth, questions, self.assumptions.before_answers(domain))
            person = Preferences(prior.model, prior.draw(1, rng))[0]
        elif self.utility is not None:
            theta = Curve(grid, unit_utility(self.utility, grid))
            return Respondent(Preferences.through(plain, theta, {}), truth)  # type: ignore[arg-type]
        else:
            assert self.sigma is not None
            theta = Curve(grid, scaled_utility(truth, self.sigma, grid))  # type: ignore[arg-type]
            return Respondent(Preferences.through(plain, theta, {}))
        if self.utility is not None:  # this curve, with the noise and the rest of that person
            values = {**person.values, "utility": unit_utility(self.utility, grid)}
            person = Preferences(person.model.on_knots(grid), values)
        return Respondent(with_sigma(person, self.sigma))
