"""Who is in a study, and in which group."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Indices
from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import InputError, warn

MOST_GROUPS = 20


def answering_people(choices: Choices) -> Choices:
    """The rows of the people who gave an answer."""
    answering = choices[choices.answered].rows_by_person()
    return choices[choices.column("person").isin(answering).to_numpy()]


def check_members(choices: Choices, members: Choices) -> None:
    if len(members.people) < 2:
        raise InputError(
            f"A population needs answers from at least 2 people, not {len(members.people)}; for "
            "one person, use fit_bayes."
        )
    if silent := sorted(set(choices.people) - set(members.people), key=str):
        warn(f"Left out, as they gave no answers: {listed(silent)}.")


def group_numbers(choices: Choices, people: Indices, by: str | None) -> Indices:
    """Number each person's group, in order of appearance."""
    if by is None:
        return np.zeros(people.max() + 1, np.intp)
    if not isinstance(by, str):
        raise InputError(f"by={by!r} is not a column's name; combine several columns into one.")
    codes, names = pd.factorize(choices.column(by))
    groups = codes[np.unique(people, return_index=True)[1]]
    if (blank := codes < 0).any():
        row = np.flatnonzero(blank)[0]
        raise InputError(
            f"Person {choices.people[people[row]]!r} has a blank {by!r}; fill it in, or "
            "select() the others."
        )
    if (conflicting := codes != groups[people]).any():
        row = np.flatnonzero(conflicting)[0]
        raise InputError(
            f"Person {choices.people[people[row]]!r} has both {names[groups[people[row]]]} and "
            f"{names[codes[row]]} in {by!r}, and by= needs each person in one group. Give them a "
            "name of their own in each, or select() one."
        )
    if not 1 < len(names) <= MOST_GROUPS:
        raise InputError(
            f"by={by!r} needs a column with 2 to {MOST_GROUPS} values, not {len(names):,}."
        )
    return np.asarray(groups, np.intp)


def listed(people: list[Hashable]) -> str:
    more = f" and {len(people) - 5:,} more" if len(people) > 5 else ""
    return ", ".join(map(str, people[:5])) + more
