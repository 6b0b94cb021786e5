"""Ask each question in the light of the answers so far."""

from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.backends.bayes import fit_bayes
from vnm_bayes.backends.particles import Particles
from vnm_bayes.data.choices import Choices, Question, answer_share
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.investment import Investment
from vnm_bayes.data.lottery import Lottery, as_lottery
from vnm_bayes.data.seeds import Seed, whole_seed
from vnm_bayes.design.aim import Aim
from vnm_bayes.design.answer_file import AnswerFile
from vnm_bayes.design.candidates import candidates, in_random_order
from vnm_bayes.design.goals import BestPortfolio, NearSavings, WholeCurve, attention, ranked
from vnm_bayes.design.priors import client_prior, design_prior, interview_keywords
from vnm_bayes.design.wording import Wording
from vnm_bayes.errors import InputError
from vnm_bayes.model.prior import Beliefs, Learned, domain_of
from vnm_bayes.model.trials import Trials
from vnm_bayes.portfolio.limits import Fractions, Scenarios
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.flags import flag

# Easy questions are mixed in until the answers are this many times as likely as under guessing.
# It is above what a fit asks for, so that a late surprise does not undo it.
ATTENTION_WANTED = 20
# Stopping early asks for this power of it, as a guesser gets a fresh chance with every answer.
TO_STOP = 2
# After so many answers, this share of the log evidence is due. A fit's needs are met early, and the
# rest can wait, as close calls give some of it for nothing. None is due before the first two.
ATTENTION_DUE = ((2, 14, 28), (0, 0.7, 1))
# No question is asked again within so many.
MEMORY = 20


class _Step(NamedTuple):
    question: Question
    answer: str
    after: Particles


class Interview:
    """An adaptive questionnaire.

    Each question is the one whose answer should most lower the posterior variance of utility over
    the domain. Given `returns`, it is the one that should most lower the portfolio's regret. Easy
    questions are mixed in until the answers could not be guesses. The model allows for slips and
    for noise that grows with the stakes, as ``fit_bayes(lapse=True, context=True)`` does.

    Parameters
    ----------
    domain : (float, float), optional
        The lowest and highest amount to ask about. It may hold losses. By default, that of a
        resumed interview or of a population; or else, given `returns`, the range of sums that the
        portfolio could reach.
    shape : str, optional
        As for `fit_bayes`. By default, that of a resumed interview or of a population; or else
        "concave", unless the domain holds losses and there is no `wealth`, when it is
        "increasing".
    prior : Prior or Population, optional
        Beliefs about the person before any answer, as for `fit_bayes`.
    returns : Returns, DataFrame, array or path, optional
        The scenarios of the portfolio to aim at, as for `optimize_portfolio`. They need `wealth`
        and `outcomes` too.
    wealth : float, optional
        The sum to invest, in the units of the domain. The prior is then that of an investor, who
        may mind losses from there, and some questions are bets from there. It needs `outcomes`.
    outcomes : {"wealth", "gains"}, optional
        Whether the lotteries pay final wealth, or changes to it. `describe` says which.
    currency : str, optional
        A symbol or a word for `describe`, such as "$" or "CHF".
    max_weight : float or mapping
        With `returns`, as for `optimize_portfolio`.
    min_weight : float or mapping
        With `returns`, as for `optimize_portfolio`.
    max_loss : float, optional
        With `returns`, as for `optimize_portfolio`.
    stop_regret : float, optional
        With `returns`, the expected regret, in money, under which the interview is `done`.
    path : path, optional
        A CSV file to which every answer is saved at once. If it exists, the interview resumes,
        and `wealth`, `outcomes` and `currency` are by default the file's.
    seed : int, optional
        The same seed and answers give the same questions. By default, that of a resumed interview,
        or else a new one.

    Examples
    --------
    >>> interview = vb.Interview(domain=(0, 1000), seed=1)
    >>> for _ in range(30):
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
        returns: Scenarios | None = None,
        wealth: float | None = None,
        outcomes: str | None = None,
        currency: str | None = None,
        max_weight: Fractions = 1.0,
        min_weight: Fractions = 0.0,
        max_loss: float | None = None,
        stop_regret: float | None = None,
        path: str | PathLike[str] | None = None,
        seed: Seed = None,
    ) -> None:
        self._prior, self._investment = prior, Investment(wealth, outcomes, currency)
        domain = domain_of(prior, domain)
        stated = None if domain is None else Domain.declared(domain)
        self._file = None if path is None else AnswerFile(path, stated)
        if saved := self._file and self._file.saved:
            stated, shape = stated or saved.domain, shape or saved.column("shape")[0]
            seed = saved.column("seed")[0] if seed is None else seed
            self._investment = self._investment.completed_from(saved)
        wealth, outcomes, currency = self._investment
        self.wording = Wording(currency, outcomes)
        aim = Aim.given(returns, wealth, outcomes, max_weight, min_weight, max_loss, stop_regret)
        if (ends := stated or (aim.reach if aim else None)) is None:
            raise InputError(
                "An interview needs the amounts to ask about: give domain=(low, high), or all of "
                "returns=, wealth= and outcomes=."
            )
        self.domain, self.seed = ends, whole_seed(seed)

        rng = self._rng(0, 0)
        focus = aim.focus(ends) if aim else None
        self._client = client_prior(self._investment, ends)
        savings = self._client.kink if self._client else None
        self._pool = candidates(ends, rng, focus, savings)
        if self._client and not isinstance(prior, Learned):
            shape = shape or "concave"
        keywords = interview_keywords(self._client, prior, shape=shape)
        joint = design_prior(questions=self._pool, **keywords)
        self._shape = joint.assumptions.shape
        self._candidates = Trials.asked(self._pool)
        # However cautious, a client refuses a spread that pays less on average. To take one that
        # pays more is no test of attention, as the most cautious would fail it.
        safer_pays_more = self._candidates.design @ (self._candidates.grid - ends.low) > 0
        self._easy_rows = np.flatnonzero(safer_pays_more | (self._client is None))
        self._start = Particles.drawn(joint, rng)
        unaimed = WholeCurve.on(ends) if savings is None else NearSavings.on(ends, savings)
        self._goal = BestPortfolio.on(joint, aim, rng) if aim else unaimed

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
            due = TO_STOP if self._regret_is_low else np.interp(len(self), *ATTENTION_DUE, left=-1)
            gains, rows = self._goal.gains, np.arange(len(self._pool))
            if not self._shows_attention(due):
                gains, rows = attention, self._easy_rows
            recent = {frozenset(step.question) for step in self._steps[-MEMORY:]}
            order = rows[ranked(gains, self._particles, self._candidates[rows])].tolist()
            best = next(row for row in order if frozenset(self._pool[row]) not in recent)
            self._pending = in_random_order(self._pool[[best]], self._rng(1, len(self)))[0]
        return self._pending

    def describe(self, lottery: Lottery) -> str:
        """Put a lottery in the client's words, with the interview's `currency` and `outcomes`.

        Parameters
        ----------
        lottery : Lottery
            One side of a question. A mapping from outcome to probability will do.

        Returns
        -------
        str
            Plain text, with the best outcome first.

        Examples
        --------
        >>> interview = vb.Interview((-500, 1000), outcomes="gains", currency="$")
        >>> interview.describe({800: 0.6, -300: 0.4})
        '60% chance that you win $800; 40% chance that you lose $300'
        """
        return self.wording.lottery(as_lottery(lottery))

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
        """The answers so far, with any `wealth`, `outcomes` and `currency` in further columns.

        Those are named ``invested``, ``amounts`` and ``currency``.
        """
        notes = pd.DataFrame(self._investment.columns, range(len(self)))
        return self._as_choices(self._steps).with_columns(notes)

    @property
    def candidates(self) -> Choices:
        """The questions among which each is chosen."""
        return self._pool

    @property
    def path(self) -> Path | None:
        """The file to which each answer is saved, if there is one."""
        return None if self._file is None else self._file.path

    @property
    def beliefs(self) -> dict[str, Any]:
        """The ``shape`` and the ``prior`` that the interview was given, for any likelihood."""
        return {"shape": self._shape, "prior": self._prior}

    @property
    def assumptions(self) -> dict[str, Any]:
        """The interview's model and prior, as keywords of `fit_bayes`."""
        return interview_keywords(self._client, **self.beliefs)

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
        return self.quick_fit().band(outcomes, level=level)

    @property
    def expected_regret(self) -> float:
        """The certainty equivalent that investing now would lose, on average, in money."""
        if not isinstance(self._goal, BestPortfolio):
            raise InputError("Regret needs a portfolio; give returns=, wealth= and outcomes=.")
        return float(self._goal.regrets(self._particles).mean())

    @property
    def attentive(self) -> bool:
        """Whether the answers so far are five times as likely under the model as under guessing."""
        return self._particles.beats_guessing

    @property
    def done(self) -> bool:
        """Whether the expected regret is under `stop_regret`, and a portfolio would be accepted.

        For that the answers must clearly not be guesses, which takes at least nine of them.
        """
        return self._shows_attention(TO_STOP) and self._regret_is_low

    def fit(self, **options: Any) -> Fit:
        """Return `fit_bayes` of the answers, with the interview's `assumptions` and seed.

        Parameters
        ----------
        **options
            Keywords of `fit_bayes`, which override the interview's own. ``lapse=False`` and
            ``context=False`` give the paper's likelihood.

        Returns
        -------
        Fit
            The posterior, sampled by NUTS.
        """
        keywords: dict[str, Any] = self.beliefs | {"seed": self.seed} | options
        return fit_bayes(self.choices, **interview_keywords(self._client, **keywords))

    def quick_fit(self) -> Fit:
        """Return the posterior that the interview keeps, at once and without PyMC.

        Returns
        -------
        Fit
            From 2,000 draws of sequential Monte Carlo. They are rougher than those of `fit`, and
            have no checks of convergence or of the curve's shape.

        Examples
        --------
        >>> list(vb.Interview((0, 1000)).quick_fit().parameters)
        ['lapse', 'context']
        """
        flags = {} if self.attentive else flag("no_signal")
        assumptions, draws = self._start.prior.assumptions, self._particles.draws
        return Fit("posterior", self.choices, assumptions, draws, flags, {"seed": self.seed})

    def __repr__(self) -> str:
        return f"<Interview: {len(self)} answers on {self.domain}>"

    @property
    def _particles(self) -> Particles:
        return self._steps[-1].after if self._steps else self._start

    @property
    def _regret_is_low(self) -> bool:
        return isinstance(self._goal, BestPortfolio) and self._goal.is_settled(self._particles)

    def _shows_attention(self, share: float = 1.0) -> bool:
        """Whether there is this share of the evidence that is wanted against guessing."""
        return bool(self._particles.evidence >= share * np.log(ATTENTION_WANTED))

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
            self._file.write(self._as_choices(steps), self._shape, self.seed, self._investment)
        self._steps = steps
