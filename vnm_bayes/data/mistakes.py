"""Warn of tables that read without fault, and would give a confident wrong answer."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Indices
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.tables import plain
from vnm_bayes.errors import warn

PERSON_LIKE = re.compile(
    r"(sub|subj|subject|participant|respondent|worker|user)?[ _.]?(id|nr|no)?|pid"
)


def warn_of_wrong_signs(choices: Choices) -> None:
    """Catch losses without their minus, and reversed codes. An even sample of the rows shows it."""
    sample = choices[:: 1 + len(choices) // 5000]
    dominant = sample.dominant()
    clear = sample.answered & ~np.isnan(dominant)
    violations = int((sample.answers == 1 - dominant).sum())
    if len(sample) >= 8 and not np.isnan(dominant).any():
        warn(
            "Every question has a dominant option, so the answers say nothing about risk. If "
            "losses were saved as positive numbers, negate their column, as in '-loss'."
        )
    elif violations >= 8 and violations > 0.75 * clear.sum():
        warn(
            f"The plainly worse option was chosen in {violations / clear.sum():.0%} of the "
            "questions that have one. Check whether the choice codes are reversed."
        )


def warn_of_split_people(choices: Choices) -> None:
    spellings: dict[str, str] = {}
    for name in (name for name in choices.people if isinstance(name, str)):
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            warn(f"{first!r} and {name!r} count as two people. If they are one, spell them alike.")
            return


def warn_of_pooled_people(choices: Choices) -> None:
    """Look for a column whose groups each answer much the same questions, or that is named so."""
    if choices.is_pooled:
        return
    candidates = {}
    for name, column in choices.columns.items():
        with suppress(TypeError):  # cells that hold lists
            groups, labels = pd.factorize(column)
            if 1 < len(labels) <= len(column) / 2 and (groups >= 0).mean() > 0.9:
                candidates[name] = groups + 1
    if not candidates:
        return
    questions = _question_numbers(choices)
    balance = {name: _balance(groups, questions) for name, groups in candidates.items()}
    named = [name for name in candidates if PERSON_LIKE.fullmatch(plain(name))]
    suspects = named or [name for name in candidates if balance[name] > 0]
    if suspects:
        name = max(suspects, key=balance.__getitem__)
        warn(
            f"Column {name!r} seems to tell people apart, and a fit would treat them as one. "
            f"If it does, give person={name!r}."
        )


def _question_numbers(choices: Choices) -> Indices:
    """Number the distinct questions, whatever the order of their sides and branches."""
    # Hash each lottery by the expectation of a fast sine, which ignores the order of branches.
    waves = np.sin(1 + choices.outcomes * (1000 / choices.domain.width))
    lotteries = np.einsum("ksb,ksb->ks", choices.probabilities, waves).round(9)
    # A complex number holds the sorted pair of hashes as one key.
    return pd.factorize(lotteries.min(axis=1) + 1j * lotteries.max(axis=1))[0]


def _balance(groups: Indices, questions: Indices) -> float:
    """By how many standard deviations groups share questions more evenly than by chance, or 0.

    Pearson's statistic for the table of groups by questions is 0 if all answer the same questions,
    and near its degrees of freedom for a column that is drawn at random, such as a response time.
    """
    per_group, per_question = np.bincount(groups), np.bincount(questions)
    cells, counts = np.unique(groups * len(per_question) + questions, return_counts=True)
    group, question = np.divmod(cells, len(per_question))
    statistic = len(groups) * (np.sum(counts**2 / per_group[group] / per_question[question]) - 1)
    freedom = (np.count_nonzero(per_group) - 1) * (len(per_question) - 1)
    if freedom == 0:
        return 0.0
    deviations = float((freedom - statistic) / np.sqrt(2 * freedom))
    # In a long table a slight balance is significant, and in a short one a perfect one is not.
    evident = statistic < freedom * (0.85 if deviations > 4 else 0.25)
    return deviations if evident else 0.0
