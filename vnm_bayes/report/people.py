"""A study's people as the rows of a report, with those who are flagged first."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from vnm_bayes.report.numbers import Estimate

MOST_PEOPLE = 200


class Row(NamedTuple):
    """One person, with an estimate by each method."""

    person: str
    notes: list[str]
    shaded: bool
    estimates: list[Estimate]


def people_rows(tables: Mapping[str, pd.DataFrame]) -> dict[str, list[Row]]:
    """The rows for each quantity, from each method's table of people.

    Those whom the first method flags come first, as the report's findings rest on that method.
    """
    everyone = pd.concat(tables, axis=1, sort=False)
    notes = pd.DataFrame({method: _notes(everyone[method]) for method in tables})
    order = notes.eq("").sort_values(list(tables), kind="stable").index[:MOST_PEOPLE]
    shown, first = everyone.loc[order], next(iter(tables.values()))
    labels = [
        [f"{method}: {note}" if len(tables) > 1 else note for method, note in own.items() if note]
        for _, own in notes.loc[order].iterrows()
    ]
    rows, shaded = {}, notes.loc[order].iloc[:, 0].ne("").tolist()
    # The curve is in the picture, and sigma and the noise only restate the precision.
    for name in first.columns[~first.columns.str.match(r"u\(|sigma$|noise$")]:
        if f"{name} lower" in first:
            estimates = zip(*(estimates_of(shown[method], name) for method in tables), strict=True)
            rows[name] = list(map(Row, map(label, order), labels, shaded, map(list, estimates)))
    return dict(sorted(rows.items(), key=lambda item: item[0] == "precision"))


def estimates_of(people: pd.DataFrame, name: str) -> list[Estimate]:
    ends = people.reindex(columns=[name, f"{name} lower", f"{name} upper"])
    return list(map(Estimate._make, ends.to_numpy(float).tolist()))


def label(key: object) -> str:
    """An index's label, of one level or several."""
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _notes(people: pd.DataFrame) -> pd.Series:
    notes = people["flags"].fillna("").str.replace(" ", ", ")
    if "error" in people:
        return notes.mask(people["error"].fillna("") != "", "not fitted; people.csv says why")
    return notes
