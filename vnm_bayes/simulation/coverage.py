"""How well methods recover a known truth, by simulation."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.bayes import fit_bayes
from vnm_bayes.backends.mle import fit_mle
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.seeds import Seed, whole_seed
from vnm_bayes.data.utilities import Utility
from vnm_bayes.design.interview import Interview
from vnm_bayes.diagnostics.confidence import confidence_set
from vnm_bayes.errors import InputError, VnmBayesWarning, check_level, check_option, check_whole
from vnm_bayes.model.assumptions import KEYWORDS
from vnm_bayes.model.prior import Learned, assumed
from vnm_bayes.parallel import run_all
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import Interval
from vnm_bayes.result.summary import named_outcomes, reported
from vnm_bayes.simulation.answers import one_at_a_time
from vnm_bayes.simulation.bootstrap import bootstrap
from vnm_bayes.simulation.coverage_table import CoverageStudy
from vnm_bayes.simulation.respondents import Respondent, Source, Truth

type Method = Callable[..., Fit]
type Design = Choices | Interview | Callable[[np.random.Generator], Choices]
type Quantity = Callable[[Fit], Interval]


def coverage_study(
    truth: Truth,
    questions: Design,
    *,
    sigma: float | None = None,
    utility: Utility | None = None,
    methods: Sequence[str] | Mapping[Any, str | Method] = ("mle", "posterior"),
    answers: int | Sequence[int] | None = None,
    outcomes: ArrayLike | None = None,
    quantities: Mapping[str, Quantity] | None = None,
    runs: int = 200,
    level: float = 0.9,
    slack: float = 0.0,
    seed: Seed = None,
    jobs: int | None = -1,
    progress: bool = True,
    **assumptions: Any,
) -> CoverageStudy:
    """Simulate a person many times, and score each method's estimates and intervals.

    Bias, error and coverage, with their Monte Carlo errors, are those of Morris, White and Crowther
    (2019). The quantities are utility at the `outcomes`, the precision and any named parameters.

    Parameters
    ----------
    truth : callable, Fit, Prior or Population
        A utility function, with `sigma`; a fit, at its estimate; a prior or a population, from
        which each run draws a person; or, for someone who breaks the model, a function
        ``truth(questions, rng)`` that returns their answers, with `utility`.
    questions : Choices, Interview or callable
        The same questions in every run; an interview, started afresh in each; or a function
        ``questions(rng)`` that draws them.
    sigma : float, optional
        The noise, in the units of a utility function. It replaces that of a fit or a prior.
    utility : callable, optional
        The curve that the intervals should hold, where `truth` only gives answers. It replaces
        that of a fit or a prior.
    methods : list or mapping
        Any of "mle", "posterior", "bootstrap" and "always-valid". A mapping from labels may also
        hold functions from choices to a `Fit`; one that takes ``seed`` is given the run's.
    answers : int or list of int, optional
        How many answers to fit. An interview needs it. Other questions are all asked by default,
        and are repeated if they run out.
    outcomes : array_like, optional
        Where to score utility. By default, at the domain's quartiles.
    quantities : mapping, optional
        More to score, by name: functions from a `Fit` to an `Interval`, such as
        ``lambda fit: fit.loss_aversion(10)``.
    runs : int
        How many times to simulate.
    level : float
        That of the intervals.
    slack : float
        A miss in utility smaller than this counts as a hit. Give about 0.005 for a truth on the
        edge of its shape, such as a straight line, which a posterior nears but never holds.
    seed : int, optional
        Each run depends only on this and on its number.
    jobs : int, optional
        The number of processes, which does not change the result. By default, one a core.
    progress : bool
        Whether to show progress.
    **assumptions
        Keywords such as ``shape`` for the named methods, and ``prior`` for the posterior. An
        interview supplies its own shape and prior.

    Returns
    -------
    CoverageStudy

    Examples
    --------
    >>> study = vb.coverage_study(mle, choices[:200], methods=["mle"], runs=20, seed=1, jobs=1)
    >>> table = study.to_frame()
    >>> list(table.columns[:4]), bool(table.loc["MLE", "coverage"] > 0.7)
    (['bias', 'rmse', 'coverage', 'width'], True)
    """
    check_whole("runs", runs, 1)
    check_level(level)
    if isinstance(questions, Interview):
        if answers is None:
            raise InputError("An interview has no end; say how many to ask with answers=.")
        assumptions = questions.beliefs | assumptions
    elif not callable(questions):
        check_choices(questions, "questions")
    sizes = [] if answers is None else sorted(set(np.ravel(answers).tolist())) or [0]
    for size in sizes:
        check_whole("answers", size, 1)

    keywords = {name: value for name, value in assumptions.items() if name != "prior"}
    own = assumed(truth if isinstance(truth, Learned) else None, **keywords)
    trial = Trial(
        Source(truth, sigma, utility, own),
        questions,
        _methods(methods, assumptions, level),
        sizes or [None],
        outcomes,
        dict(quantities or {}),
        level,
    )
    seed = whole_seed(seed)
    results = run_all(trial, [(seed, run) for run in range(runs)], jobs, "Runs", progress)
    return CoverageStudy.of([row for rows in results for row in rows], level, slack, seed)


@dataclass(frozen=True, eq=False)
class Trial:
    """One run of a study: a person, their answers, and each method's intervals."""

    source: Source
    design: Design
    methods: dict[Any, Method]
    sizes: Sequence[int | None]
    outcomes: ArrayLike | None
    quantities: dict[str, Quantity]
    level: float

    def __call__(self, seed: int, run: int) -> list[dict[str, Any]]:
        rng = np.random.default_rng([seed, run])
        with warnings.catch_warnings(action="ignore", category=VnmBayesWarning):
            questions = self._questions(rng)
            domain = questions.domain
            points = (
                domain.quartiles if self.outcomes is None else domain.check(self.outcomes).ravel()
            )
            person = self.source.draw(questions, points, rng)
            choices = self._answers(person, questions, rng)
            truth, rows = person.as_fit(questions), []
            quantities = self._quantities(person, truth, points)
            true = {name: float(quantity(truth)) for name, quantity in quantities.items()}
            method_seed = int(rng.integers(2**32))
            for size in self.sizes:
                for label, method in self.methods.items():
                    fit = replace(_fitted(method, choices[:size], method_seed), level=self.level)
                    row = {"method": label, "answers": size or len(choices), "run": run}
                    row |= {"kind": fit.uncertainty.kind, "flags": " ".join(fit.flags)}
                    rows += [row | one for one in self._scores(fit, quantities, true, len(points))]
        return rows

    def _questions(self, rng: np.random.Generator) -> Choices:
        design, truth = self.design, self.source.truth
        if isinstance(design, Interview):
            return design.candidates
        questions = one_at_a_time(design if isinstance(design, Choices) else design(rng))
        check_whole("The number of questions", len(questions), 1)
        domain: Domain | None = getattr(truth, "domain", None)
        questions = questions if domain is None else questions.on_domain(domain)
        return questions[np.arange(self.sizes[-1] or len(questions)) % len(questions)]

    def _answers(self, person: Respondent, questions: Choices, rng: np.random.Generator) -> Choices:
        if not isinstance(self.design, Interview):
            return person.answer(questions, rng)
        interview = self.design.restarted(rng)
        for _ in range(self.sizes[-1] or 0):
            asked = Choices.from_questions([interview.ask()], domain=questions.domain)
            interview.answer({1: "A", 0: "B", 0.5: "tie"}[person.answer(asked, rng).answers[0]])
        return interview.choices

    def _quantities(self, person: Respondent, truth: Fit, points: Floats) -> dict[str, Quantity]:
        """Utility at the points first."""
        found: dict[str, Quantity] = {
            name: methodcaller("expected_utility", {outcome: 1})
            for name, outcome in named_outcomes(points).items()
        }
        if person.answering is None:
            found["precision"] = methodcaller("precision_interval")
            found |= {name: partial(_parameter, name) for name in reported(truth.uncertainty)}
        return found | self.quantities

    def _scores(
        self, fit: Fit, quantities: dict[str, Quantity], true: dict[str, float], utilities: int
    ) -> list[dict[str, Any]]:
        rows = []
        for place, (name, quantity) in enumerate(quantities.items()):
            if (interval := quantity(fit)) is not None:
                ends = {
                    "estimate": interval.estimate,
                    "lower": interval.lower,
                    "upper": interval.upper,
                }
                rows.append(
                    {"quantity": name, "utility": place < utilities, "truth": true[name], **ends}
                )
        return rows


def _parameter(name: str, fit: Fit) -> Any:
    """None, for a method whose model lacks the parameter."""
    return fit.parameters.get(name)


def _fitted(method: Method, choices: Choices, seed: int) -> Fit:
    takes_seed = "seed" in inspect.signature(method).parameters
    return method(choices, seed=seed) if takes_seed else method(choices)


def _methods(
    methods: Sequence[str] | Mapping[Any, str | Method], assumptions: dict[str, Any], level: float
) -> dict[Any, Method]:
    mle: Method = partial(
        fit_mle, **{name: value for name, value in assumptions.items() if name in KEYWORDS}
    )
    known: dict[str, Method] = {
        "mle": mle,
        "posterior": partial(fit_bayes, **assumptions, chains=2, progress=False),
        "bootstrap": lambda choices, seed: bootstrap(
            mle(choices), replicates=200, seed=seed, progress=False
        ),
        "always-valid": lambda choices: confidence_set(mle(choices), level=level),
    }
    if not isinstance(methods, Mapping):
        listed = [methods] if isinstance(methods, str) else list(methods)
        for name in listed:
            check_option("methods", name, known)
        methods = {"MLE" if name == "mle" else name: name for name in listed}
    for method in methods.values():
        if not callable(method):
            check_option("methods", method, known)
    if not methods:
        raise InputError("There are no methods; name at least one, such as 'mle'.")
    return {label: known[one] if isinstance(one, str) else one for label, one in methods.items()}
