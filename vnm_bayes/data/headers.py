"""Find the header among the first rows of a file."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from vnm_bayes.data.tables import plain
from vnm_bayes.errors import InputError

# Whether a column's name, in lower case, is of a kind that the caller looks for.
type NameTest = Callable[[str], bool]
type Rows = Sequence[Sequence[object]]

# The header must be among this many first lines.
TOP_LINES = 60


def wanted_names(rows: Rows, wanted: NameTest | None) -> list[int]:
    """How many wanted names each row has."""
    names = {cell for cell in set().union(*rows) if wanted and wanted(plain(cell))}
    return [sum(cell in names for cell in row) for row in rows] or [0]


def header_row(rows: Rows, wanted: NameTest | None, name: str) -> int:
    """The row with the most wanted names, or else the first full row."""
    if any(hits := wanted_names(rows, wanted)):
        return int(np.argmax(hits))
    filled = [sum(bool(plain(cell)) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{name} is empty; it needs a header and at least one row.")
    # A header may leave the first column, the dates, unnamed.
    usual = Counter(filter(None, filled)).most_common(1)[0][0]
    unnamed_first = [bool(row) and not plain(row[0]) for row in rows]
    return next(i for i, count in enumerate(filled) if count and count + unnamed_first[i] >= usual)
