"""Catch a file that repeats another, whose answers would count double."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from vnm_bayes.data.choices import Choices
from vnm_bayes.data.formats import without_suffixes
from vnm_bayes.data.tables import Table
from vnm_bayes.errors import InputError

# A person may well give fewer answers than this twice over.
FEWEST_ANSWERS = 5


def refuse_copies(
    choices: Choices, tables: Sequence[Table], shared: set[str], named_by_file: bool
) -> None:
    """Compare the tables that `choices` were joined from, on the columns that are `shared`.

    Two people may answer alike, so equal rows make a copy only if the person is the same too, or
    if the people come from the files' names and one name extends the other.
    """
    starts = np.cumsum([0, *(len(table.frame) for table in tables)])[:-1]
    answers, people = _row_hashes(choices, shared - {"person"}), choices.column("person")
    counts = [int(answered.sum()) for answered in np.split(choices.answered, starts[1:])]
    answering = np.flatnonzero(counts).tolist()

    personal = answers + pd.factorize(people)[0].astype(np.uint64)
    rows = [_numbered(part) for part in np.split(personal, starts[1:])]
    holders = defaultdict(list)
    for which in answering:
        for row in rows[which]:
            holders[row].append(which)
    for copy in reversed(answering):
        for original in holders[min(rows[copy])]:
            if original != copy and rows[copy] <= rows[original]:
                whole = rows[copy] == rows[original] and not named_by_file
                if whole or counts[copy] >= FEWEST_ANSWERS:
                    raise _copied(tables[copy], tables[original])

    if named_by_file:
        alike, parts = defaultdict(list), np.split(answers, starts[1:])
        for which in answering:
            names = str(people[starts[which]]), without_suffixes(Path(tables[which].name)).name
            alike[np.sort(parts[which]).tobytes()].append((names, tables[which]))
        for group in alike.values():
            for (longer, table), (shorter, other) in permutations(group, 2):
                if any(map(_extends, longer, shorter)):
                    raise _copied(table, other)


def _row_hashes(choices: Choices, columns: set[str]) -> np.ndarray:
    lotteries = [x.reshape(len(choices), -1) for x in (choices.outcomes, choices.probabilities)]
    numbers = pd.DataFrame(np.column_stack([*lotteries, choices.answers, choices.counts]))
    # Rounded, as a copy in another format may differ in the last digits.
    frame = numbers.assign(**{name: choices.column(name) for name in sorted(columns)}).round(6)
    frame = frame.astype({name: str for name in frame if frame[name].dtype == object})
    return np.asarray(pd.util.hash_pandas_object(frame, index=False))


def _numbered(rows: np.ndarray) -> set[tuple[int, int]]:
    """Each row with its rank among its equals, so that repeats count in a comparison of sets."""
    rows = np.sort(rows)
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    return set(zip(rows.tolist(), ranks.tolist(), strict=True))


def _extends(longer: str, shorter: str) -> bool:
    """Whether a name is another with words added, as "p1 (2)" is, and "p12" is not."""
    if shorter == longer or shorter not in longer:
        return False
    return bool(re.search(rf"(?<![^\W_]){re.escape(shorter)}(?![^\W_])", longer))


def _copied(copy: Table, original: Table) -> InputError:
    return InputError(
        f"Every row of {copy.name} is also in {original.name}, so it seems to be a copy, whose "
        "answers would count twice. Leave it out; or, if they were given twice, add a column such "
        "as 'session' that tells the files apart."
    )
