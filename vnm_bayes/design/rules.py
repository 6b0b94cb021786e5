"""The design rules of the paper's section 3.5, each turned into valid lotteries.

They follow directions in the space of utilities, so their lotteries have many branches and odd
probabilities. For questions that a person can answer, use `design_questionnaire` or `Interview`.
"""

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, as_floats
from vnm_bayes.data.choices import Choices, Question
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.lottery import Lottery
from vnm_bayes.data.utilities import Utility
from vnm_bayes.design.scores import score_questions, weighted_questions
from vnm_bayes.errors import InputError, check_whole


def question_along(direction: Floats, grid: Floats) -> Question:
    """The question whose vector p is as long a multiple of `direction` as lotteries allow.

    The lowest outcome balances the rest. The positive part is then A, and the negative part B.
    """
    direction = np.where(np.abs(direction) > 1e-12 * np.abs(direction).max(), direction, 0)
    masses = np.append(-direction.sum(), direction)
    sides = (np.where(sign * masses > 1e-14, sign * masses, 0) for sign in (1, -1))
    return Question(*(Lottery(dict(zip(grid, side / side.sum(), strict=True))) for side in sides))


def weakest_direction_question(
    questions: Choices,
    *,
    utility: Utility | None = None,
    sigma: float | None = None,
    outcomes: ArrayLike = (),
) -> Question:
    """Return the question along the eigenvector of least information.

    This is the greedy rule of Chen and Liu (2026), section 3.5, applied to the Fisher information
    of `score_questions`.

    Parameters
    ----------
    questions : Choices
        The questions so far. Any answers are ignored.
    utility : callable, optional
        The curve of the person to expect, in any units.
    sigma : float, optional
        Their noise, in the units of `utility`. Without the two, every answer counts as a coin flip.
    outcomes : array_like, optional
        Further amounts in the domain at which utility should be learned.

    Returns
    -------
    Question
        Two lotteries whose probabilities differ by a multiple of that eigenvector.

    Examples
    --------
    >>> asked = vb.Choices.from_questions([({10: 1}, {0: 1})] * 5 + [({20: 1}, {0: 1})])
    >>> sorted(lottery.mean for lottery in vb.weakest_direction_question(asked))
    [0.0, 20.0]
    """
    likelihood, weights = weighted_questions(questions, utility, sigma, outcomes)
    directions = np.linalg.eigh(likelihood.information(weights)).eigenvectors
    return question_along(directions[:, 0], likelihood.grid)


def null_space_question(questions: Choices, *, outcomes: ArrayLike = ()) -> Question:
    """Return a question orthogonal to all those so far, which raises the rank by one.

    This is the rule that follows equation (28) of Chen and Liu (2026). Questions that already have
    full rank are refused.

    Parameters
    ----------
    questions : Choices
        The questions so far. Any answers are ignored.
    outcomes : array_like, optional
        Further amounts in the domain at which utility should be learned.

    Returns
    -------
    Question
        Two lotteries whose difference in probabilities is in the null space of ``P'P``.

    Examples
    --------
    >>> asked = vb.Choices.from_questions([({10: 1}, {0: 0.5, 20: 0.5})])
    >>> both = vb.Choices.from_questions([*asked, vb.null_space_question(asked)])
    >>> vb.score_questions(both).rank
    2
    """
    scores = score_questions(questions, outcomes=outcomes)
    if scores.rank == scores.dimension:
        raise InputError(
            f"These questions already have full rank, {scores.rank}; use "
            "weakest_direction_question, or add outcomes=."
        )
    return weakest_direction_question(questions, outcomes=outcomes)


def orthogonal_design(outcomes: ArrayLike) -> Choices:
    """Return ``N - 1`` mutually orthogonal questions on N outcomes: the fewest with full rank.

    The first measures the precision. In the others A and B have equal means, so none is obvious.

    Parameters
    ----------
    outcomes : array_like
        At least two distinct amounts. The lowest and the highest make the domain.

    Returns
    -------
    Choices
        Unanswered questions: the orthogonal design of Chen and Liu (2026), section 3.5.

    Examples
    --------
    >>> vb.orthogonal_design([0, 10, 20, 50])
    <Choices: 3 unanswered questions on 4 outcomes in (0, 50)>
    """
    grid = np.unique(as_floats("outcomes", outcomes))
    check_whole("The number of distinct outcomes", len(grid), 2)
    domain = Domain.declared(grid[[0, -1]])
    line = (grid[1:] - domain.low) / domain.width
    directions = np.linalg.qr(np.column_stack([line, np.eye(len(line))[:, :-1]])).Q
    return Choices.from_questions(
        [question_along(one, grid) for one in directions.T], domain=domain
    )


def multi_round_design(rounds: int, outcomes: ArrayLike) -> Choices:
    """Return the paper's questionnaire that refines its grid, starting from `outcomes`.

    Each round is an `orthogonal_design`, then one question that adds the middle of the widest gap,
    offered for sure against an even chance of its neighbours.

    Parameters
    ----------
    rounds : int
        How many rounds. Each adds one outcome.
    outcomes : array_like
        The first round's amounts: at least two. The lowest and the highest make the domain.

    Returns
    -------
    Choices
        Unanswered questions, round by round: N for a round that starts with N outcomes (Chen and
        Liu, 2026, section 3.5).

    Examples
    --------
    >>> vb.multi_round_design(3, [0, 50, 100])
    <Choices: 12 unanswered questions on 6 outcomes in (0, 100)>
    """
    check_whole("rounds", rounds, 1)
    grid, questions = np.unique(as_floats("outcomes", outcomes)), []
    for _ in range(rounds):
        questions += list(orthogonal_design(grid))
        widest = int(np.diff(grid).argmax())
        below, above = grid[widest : widest + 2]
        middle = (below + above) / 2
        questions.append(Question(Lottery({middle: 1}), Lottery({below: 0.5, above: 0.5})))
        grid = np.insert(grid, widest + 1, middle)
    return Choices.from_questions(questions)
