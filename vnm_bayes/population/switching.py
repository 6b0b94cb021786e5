"""Multiple switching in price lists (Holt and Laury, 2002)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Indices, row_groups
from vnm_bayes.data.choices import Choices

SHORTEST_LIST = 5
# A list's questions are put to so many people, or to half of them. Random ones line up by chance.
FEWEST_ASKED = 5


def multiple_switches(choices: Choices, conditions: np.ndarray | int = 0) -> pd.Series:
    """By person: in how many price lists they switch more than once. Empty if there are no lists.

    A list is five or more of a person's questions, in one condition, that differ only in their
    probabilities or only in one outcome. Its order is that of A's lead in expected value, along
    which each lottery's own only rises or only falls.
    """
    people, names = pd.factorize(choices.column("person"))
    a, b = (choices.outcomes * choices.probabilities).sum(axis=2).T
    answers = pd.DataFrame({"person": people, "condition": conditions, "a": a, "b": b})
    answers = answers.assign(lead=a - b, chose_a=choices.answers)
    questions = row_groups(choices.outcomes, choices.probabilities)
    asked = answers.groupby(questions)["person"].transform("nunique")
    counted = choices.answered & (asked >= min(FEWEST_ASKED, len(names) / 2))

    multiple, keys = [], ["person", "condition", "list"]
    for lists in _possible_lists(choices):
        rungs = answers.assign(list=lists)[counted].groupby([*keys, "lead"]).mean()
        steps = rungs[["a", "b"]].groupby(keys).diff().round(9).groupby(keys)
        turns = ((steps.transform("min") < 0) & (steps.transform("max") > 0)).any(axis=1)
        rates = rungs["chose_a"]
        rates = rates[(rates.groupby(keys).transform("size") >= SHORTEST_LIST) & ~turns]
        sides = np.sign(rates - 0.5).replace(0, np.nan).groupby(keys).ffill()
        multiple.append((sides.groupby(keys).diff().abs() > 0).groupby(keys).sum() > 1)
    counts = pd.concat(multiple).groupby("person").sum()
    return counts.set_axis(names[counts.index]).rename("multiple switches")


def _possible_lists(choices: Choices) -> Iterator[pd.Series | Indices]:
    """Each way to group the questions: all but their probabilities alike, or all but an outcome."""
    outcomes = np.where(choices.probabilities > 0, choices.outcomes, np.nan)
    worst, best = np.nanmin(outcomes, axis=2), np.nanmax(outcomes, axis=2)
    # Where a probability reaches 1, two sure amounts end the list that has them as its extremes.
    risky = lists = pd.Series(row_groups(outcomes)).where((worst < best).any(axis=1))
    for extremes in (best, worst):
        lists = lists.fillna(risky.groupby(row_groups(extremes)).transform("first"))
    yield lists
    outcomes = outcomes.reshape(len(choices), -1)
    for one in range(outcomes.shape[1]):
        yield row_groups(choices.probabilities, np.delete(outcomes, one, axis=1))
