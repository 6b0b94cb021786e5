"""Multiple switching in price lists (Holt and Laury, 2002)."""

import numpy as np
import pandas as pd

from vnm_bayes.data.choices import Choices

SHORTEST_LIST = 5


def multiple_switches(choices: Choices, conditions: np.ndarray | int = 0) -> pd.Series:
    """By person: in how many price lists they switch more than once. Empty if there are no lists.

    A list is five or more of a person's questions, in one condition, that differ only in their
    probabilities or only in one outcome. Its order is that of A's lead in expected value, along
    which each probability only rises or only falls.
    """
    rows, answered = len(choices), choices.answered
    outcomes = np.where(choices.probabilities > 0, choices.outcomes, np.nan).reshape(rows, -1)
    probabilities = choices.probabilities.reshape(rows, -1)
    people, names = pd.factorize(choices.column("person"))
    means = (choices.outcomes * choices.probabilities).sum(axis=2)
    answers = pd.DataFrame(probabilities).assign(
        person=people, condition=conditions, lead=means[:, 0] - means[:, 1], chose_a=choices.answers
    )[answered]

    shared = [outcomes]
    shared += [
        np.c_[probabilities, np.delete(outcomes, one, 1)] for one in range(outcomes.shape[1])
    ]
    multiple = []
    for same in shared:
        lists = pd.util.hash_pandas_object(pd.DataFrame(same[answered]), index=False).to_numpy()
        keys = ["person", "condition", "list"]
        rungs = answers.assign(list=lists).groupby([*keys, "lead"]).mean()
        rates = rungs.pop("chose_a")
        steps = rungs.round(9).groupby(keys).diff().groupby(keys)
        turns = ((steps.transform("min") < 0) & (steps.transform("max") > 0)).any(axis=1)
        rates = rates[(rates.groupby(keys).transform("size") >= SHORTEST_LIST) & ~turns]
        sides = np.sign(rates - 0.5).replace(0, np.nan).groupby(keys).ffill()
        multiple.append((sides.groupby(keys).diff().abs() > 0).groupby(keys).sum() > 1)
    counts = pd.concat(multiple).groupby("person").sum()
    return counts.set_axis(names[counts.index]).rename("multiple switches")
