"""Ask each question in the light of the answers so far."""

from copy import copy
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.backends.bayes import fit_bayes
from vnm_bayes.backends.chance import better_than_chance
from vnm_bayes.data.choices import Choices, Question, answer_share
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.returns import Returns
from vnm_bayes.data.seeds import Seed, whole_seed
from vnm_bayes.data.tables import Source
from vnm_bayes.design.answer_file import AnswerFile
from vnm_bayes.design.candidates import candidates, in_random_order
from vnm_bayes.design.goals import BestPortfolio, WholeCurve, most_informative
from vnm_bayes.design.particles import Particles, design_prior
from vnm_bayes.errors import InputError, check_positive
from vnm_bayes.model.prior import Beliefs, Learned, domain_of
from vnm_bayes.model.trials import Trials
from vnm_bayes.portfolio.optimize import Caps, check_stakes, market_of
from vnm_bayes.result.fit import Fit


class _Step(NamedTuple):
    question: Question
    answer: str
    after: Particles


class Interview:
    """An adaptive questionnaire.

    Each question is the one whose answer should most lower the posterior variance of utility over
    the domain. Given `returns`, it is the one that should most lower the portfolio's regret.

    Parameters
    ----------
    domain : (float, float)
        The lowest and highest amount to ask about. It may hold losses. If the prior is a
        population, its domain.
    shape : str, optional
        As for `fit_bayes`. By default, that of a resumed interview or of a population; or else
        "concave", unless the domain holds losses and there are no `returns`, when it is
        "increasing".
    prior : Prior or Population, optional
        Beliefs about the person before any answer, as for `fit_bayes`.
    returns : Returns, DataFrame, array or path, optional
        The scenarios of the portfolio to aim at, as for `optimize_portfolio`. They need `wealth`
        and `outcomes` too.
    wealth : float, optional
        With `returns`, the sum to invest, in the units of the domain.
    outcomes : {"wealth", "gains"}, optional
        With `returns`, whether the lotteries pay final wealth, or changes to it.
    max_weight : float or mapping
        With `returns`, the largest fraction in any one asset, or a cap for each.
    stop_regret : float, optional
        With `returns`, the expected regret, in money, under which the interview is `done`.
    path : path, optional
        A CSV file to which every answer is saved at once. If it exists, the interview resumes.
    seed : int, optional
        The same seed and answers give the same questions. By default, that of a resumed interview,
        or else a new one.

    Examples
    --------
    >>> interview = vb.Interview(domain=(0, 1000), seed=1)
    >>> for _ in range(20):
    ...     a, b = interview.ask()
    ...     expected = [np.sqrt(one.outcomes) @ one.probabilities for one in (a, b)]
    ...     interview.answer("A" if expected[0] > expected[1] else "B")
    >>> interview.band([250])["estimate"].round(1).item()
    0.5
    """

    def __init__(
        self,
        domain: ArrayLike | None = None,
        *,
        shape: str | None = None,
        prior: Beliefs = None,
        returns: Returns | Source | ArrayLike | None = None,
        wealth: float | None = None,
        outcomes: str | None = None,
        max_weight: Caps = 1.0,
        stop_regret: float | None = None,
        path: str | PathLike[str] | None = None,
        seed: Seed = None,
    ) -> None:
        self.domain, self._prior = (
            Domain.declared(domain_of(prior, domain)),
            prior,
        )
        self._file = None if path is None else AnswerFile(path, self.domain)
        if saved := self._file and self._file.saved:
            shape = shape or saved.column("shape")[0]
            seed = saved.column("seed")[0] if seed is None else seed
        self.seed = whole_seed(seed)

        rng = self._rng(0, 0)
        self._pool = candidates(self.domain, rng)
        if returns is not None and not isinstance(prior, Learned):
            shape = shape or "concave"
        joint = design_prior(prior, self._pool, shape)
        self._shape = joint.assumptions.shape
        self._candidates = Trials.asked(self._pool)
        self._start = Particles.drawn(joint, rng)
        self._goal: WholeCurve | BestPortfolio = WholeCurve.on(self.domain)
        self._stop_regret = stop_regret
        if returns is not None and wealth is not None and outcomes is not None:
            if stop_regret is not None:
                check_positive("stop_regret", stop_regret)
            if self._shape != "concave":
                raise InputError(f"A portfolio needs shape='concave', not {self._shape!r}.")
            market = market_of(returns, wealth, outcomes, max_weight)[1]
            check_stakes(self.domain, market, "or invest less")
            self._goal = BestPortfolio.on(joint, market, rng)
        elif any(x is not None for x in (returns, wealth, outcomes, stop_regret)):
            raise InputError("To aim at a portfolio, give all of returns=, wealth= and outcomes=.")

        self._steps: list[_Step] = []
        self._pending: Question | None = None
        if saved:
            for question, answer in zip(saved, saved.to_frame()["choice"], strict=True):
                self._steps.append(self._step(question, answer))

    def ask(self) -> Question:
        """Return the next question: the same one, until it is answered.

        Returns
        -------
        Question
            Lotteries A and B, in random order.
        """
        if self._pending is None:
            best = self._pool[[most_informative(self._goal, self._particles, self._candidates)]]
            self._pending = in_random_order(best, self._rng(1, len(self)))[0]
        return self._pending

    def answer(self, answer: str) -> None:
        """Record the answer to the question last asked, and save it if there is a path.

        Parameters
        ----------
        answer : {"A", "B", "tie"}
            The lottery chosen, in any letter case.
        """
        if self._pending is None:
            raise InputError("No question is open; call ask() first.")
        self._keep([*self._steps, self._step(self._pending, answer)])
        self._pending = None

    def undo(self) -> None:
        """Take back the last answer, so that its question is asked again."""
        if not self._steps:
            raise InputError("There is no answer to undo.")
        last = self._steps[-1].question
        self._keep(self._steps[:-1])
        self._pending = last

    def __len__(self) -> int:
        return len(self._steps)

    def __bool__(self) -> bool:
        """True even before the first answer."""
        return True

    @property
    def choices(self) -> Choices:
        """The answers so far."""
        return self._as_choices(self._steps)

    @property
    def candidates(self) -> Choices:
        """The questions among which each is chosen."""
        return self._pool

    @property
    def assumptions(self) -> dict[str, Any]:
        """The ``shape`` and the ``prior``, as keywords of `fit_bayes`."""
        return {"shape": self._shape, "prior": self._prior}

    def restarted(self, seed: Seed = None) -> Self:
        """Return an interview like this one for someone else, with no answers and no file.

        Parameters
        ----------
        seed : int, optional
            For the new interview's draws.

        Returns
        -------
        Interview
            With the same prior, goal and candidate questions.
        """
        fresh = copy(self)
        fresh.seed, fresh._steps, fresh._pending, fresh._file = whole_seed(seed), [], None, None
        fresh._start = Particles.drawn(self._start.prior, fresh._rng(0, 0))
        return fresh

    def band(self, outcomes: ArrayLike | None = None, *, level: float = 0.9) -> pd.DataFrame:
        """Return the credible band so far, as `Fit.band` does, at once and without PyMC.

        Parameters
        ----------
        outcomes : array_like, optional
            Amounts inside the domain. By default, 11 evenly spaced over it.
        level : float
            The level of the intervals, between 0 and 1.

        Returns
        -------
        DataFrame
            ``estimate``, ``lower`` and ``upper`` by outcome, from the interview's weighted draws.
        """
        rough = Fit(
            "posterior", self._pool, self._start.prior.assumptions, self._particles.draws, {}, {}
        )
        return rough.band(outcomes, level=level)

    @property
    def expected_regret(self) -> float:
        """The certainty equivalent that investing now would lose, on average, in money."""
        if not isinstance(self._goal, BestPortfolio):
            raise InputError("Regret needs a portfolio; give returns=, wealth= and outcomes=.")
        return self._goal.regret(self._particles.people[self._particles.pick()])

    @property
    def done(self) -> bool:
        """Whether the expected regret is under `stop_regret`, and the answers beat chance."""
        settled = self._steps and self._stop_regret and self.expected_regret < self._stop_regret
        return bool(settled and better_than_chance(Trials.answered(self.choices)))

    def fit(self, **options: Any) -> Fit:
        """Return `fit_bayes` of the answers, with this shape, prior and seed.

        Parameters
        ----------
        **options
            Keywords of `fit_bayes`, which override the interview's own.

        Returns
        -------
        Fit
            The posterior, sampled by NUTS.
        """
        own: dict[str, Any] = {**self.assumptions, "seed": self.seed}
        return fit_bayes(self.choices, **own | options)

    def __repr__(self) -> str:
        return f"<Interview: {len(self)} answers on {self.domain}>"

    @property
    def _particles(self) -> Particles:
        return self._steps[-1].after if self._steps else self._start

    def _rng(self, purpose: int, step: int) -> np.random.Generator:
        """A stream of its own for each step, so that undoing and resuming change nothing."""
        return np.random.default_rng([self.seed, purpose, step])

    def _step(self, question: Question, answer: str) -> _Step:
        if np.isnan(answer_share(answer, f"Question {len(self) + 1}")):
            raise InputError(f"Question {len(self) + 1} needs an answer: 'A', 'B' or 'tie'.")
        step = _Step(question, answer, self._particles)
        answers = Trials.asked(self._as_choices([*self._steps, step]))
        return step._replace(after=self._particles.updated(answers, self._rng(2, len(self))))

    def _as_choices(self, steps: list[_Step]) -> Choices:
        questions, answers = [step.question for step in steps], [step.answer for step in steps]
        choices = Choices.from_questions(questions, answers, domain=self.domain)
        return replace(choices, small_stake=self._pool.small_stake)

    def _keep(self, steps: list[_Step]) -> None:
        """Save first, so that memory is never ahead of the file."""
        if self._file is not None:
            self._file.write(self._as_choices(steps), self._shape, self.seed)
        self._steps = steps
