"""Where a table keeps its lotteries and answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.data.codes import check_codes, read_answers
from vnm_bayes.data.numbers import read_numbers
from vnm_bayes.data.tables import Table, plain
from vnm_bayes.errors import InputError, is_number

type Branches = Sequence[tuple[str | float, str | float]]

STANDARD_BRANCH = re.compile(r"([ab])[_ ]([xp])(\d+)")
TERM = re.compile(r"(-?)\s*(.+?)(?:\s*/\s*(\d*\.?\d+))?")
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A")
REST = "rest"
MAP_IT = "For another layout, map its columns with a=, b=, choice= and codes=."


class Term(NamedTuple):
    """A column, or else 1, times one number and divided by another."""

    column: str | None
    factor: float = 1.0
    divisor: float = 1.0


class Parts(NamedTuple):
    """What a table holds, unchecked."""

    outcomes: Floats
    probabilities: Floats
    answers: Floats
    counts: Floats
    columns: pd.DataFrame


@dataclass(frozen=True)
class Layout:
    """The mapping arguments of `read_choices`. With none, the standard table."""

    a: Branches | None = None
    b: Branches | None = None
    choice: str | None = None
    codes: Mapping[Any, str | None] | None = None
    person: str | None = None
    count: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if (self.a is None) != (self.b is None):
            raise InputError("Map both lotteries, with a= and b=, or neither.")
        for name, branches in (("a", self.a), ("b", self.b)):
            if branches is not None and not _is_mapping(branches):
                raise InputError(
                    f"{name}={branches!r} is not a list of (outcome, probability) pairs, such as "
                    "[('gain', 0.5), ('-loss', 'rest')]. Each is a number or a column, and one "
                    "probability may be 'rest'."
                )
        check_codes(self.codes)

    def wants(self, name: str) -> bool:
        """Whether a header's cell names a column of this layout."""
        return name in self._label_columns or self.holds_numbers(name)

    def holds_numbers(self, name: str) -> bool:
        """Whether a header's cell names a column of outcomes, probabilities or counts."""
        if name in self._label_columns:
            return False
        if self.a is None or self.b is None:
            return name == plain(self.count or "count") or bool(STANDARD_BRANCH.fullmatch(name))
        terms = [plain(x) for branch in (*self.a, *self.b) for x in branch if isinstance(x, str)]
        columns = [match[2] for match in map(TERM.fullmatch, terms) if match]
        return name in [*terms, *columns] or (self.count is not None and name == plain(self.count))

    @property
    def _label_columns(self) -> list[str]:
        return [plain(self.choice or "choice"), plain(self.person or "person")]

    def read(self, table: Table) -> Parts:
        sides = _standard_branches(table) if self.a is None or self.b is None else [self.a, self.b]
        terms = [[[_term(table, term) for term in branch] for branch in side] for side in sides]
        choice = table.require(self.choice or "choice", MAP_IT)
        used = [term.column for side in terms for branch in side for term in branch if term]
        person, count = (table.require(x) if x else None for x in (self.person, self.count))
        # A column that was given one role does not take another by its name.
        declared = {plain(name) for name in (*used, choice, person, count) if name}
        if person is None and "person" not in declared:
            person = table.find("person")
        if count is None and self.a is None and "count" not in declared:
            count = table.find("count")

        numbers = read_numbers(table, dict.fromkeys(filter(None, [*used, count])), self.decimal)
        for name in filter(None, {x.column for side in terms for x, _ in side if x}):
            _refuse_stray_percentage(table, name, numbers[name])
        # Stored with rows innermost, as every check runs down the rows.
        values = np.zeros((2, 2, max(map(len, sides)), len(table.frame)))
        for side, branches in enumerate(terms):
            _fill(values[:, side], branches, numbers)
        outcomes, probabilities = np.moveaxis(values, -1, 1)
        return Parts(
            outcomes,
            probabilities,
            read_answers(table, choice, self.codes),
            np.ones(len(table.frame)) if count is None else _counts(table, numbers[count]),
            other_columns(table, person, {*numbers, choice}),
        )


def _fill(lottery: Floats, branches: list[list[Term | None]], numbers: dict[str, Floats]) -> None:
    """Write the branches' outcomes and probabilities into an array of zeros."""
    rest = None
    for branch, terms in enumerate(branches):
        for cells, term in zip(lottery[:, branch], terms, strict=True):
            if term is None:
                rest = cells
                continue
            np.multiply(1.0 if term.column is None else numbers[term.column], term.factor, cells)
            if term.divisor != 1:
                cells /= term.divisor
    if rest is not None:
        left = 1 - np.nansum(lottery[1], axis=0)
        rest[:] = np.where(np.abs(left) < 1e-6, 0, left)


def _refuse_stray_percentage(table: Table, name: str, amounts: Floats) -> None:
    signs = table.percent_signs(name)
    if signs.any() and signs.sum() < (np.abs(amounts) > 0).sum():
        raise InputError(
            f"{table.place(int(signs.argmax()))} has a percentage among the amounts of column "
            f"{name!r}; write it as an amount."
        )


def _is_mapping(branches: Any) -> bool:
    try:
        terms = [(outcome, probability) for outcome, probability in branches]
    except (TypeError, ValueError):
        return False
    valid = all(isinstance(term, str) or is_number(term) for pair in terms for term in pair)
    rests = [[term == REST for term in pair] for pair in terms]
    return bool(terms) and valid and np.sum(rests, axis=0).tolist() in ([0, 0], [0, 1])


def _standard_branches(table: Table) -> list[Branches]:
    found = [match for name in table.frame if (match := STANDARD_BRANCH.fullmatch(plain(name)))]
    names = {(match[1], match[2], int(match[3])): match[0] for match in found}
    return [
        [
            (names.get((side, "x", n), f"{side}_x{n}"), names.get((side, "p", n), f"{side}_p{n}"))
            for n in sorted({number for lottery, _, number in names if lottery == side} or {1})
        ]
        for side in "ab"
    ]


def _term(table: Table, term: str | float) -> Term | None:
    """Resolve a number, a column, "-column" or "column/100"; None stands for the rest."""
    if not isinstance(term, str):
        return Term(None, term)
    if term == REST:
        return None
    if (column := table.find(term)) or not (parts := TERM.fullmatch(term.strip())):
        return Term(column or table.require(term))
    divisor = float(parts[3] or 1)
    if divisor == 0:
        raise InputError(f"The mapping {term!r} divides by zero; divide by a positive number.")
    column = table.require(parts[2], MAP_IT)
    if divisor != 1 and table.percent_signs(column).any():
        raise InputError(
            f"Column {column!r} has % signs, which already divide it; drop /{parts[3]}."
        )
    return Term(column, -1.0 if parts[1] else 1.0, divisor)


def _counts(table: Table, counts: Floats) -> Floats:
    wrong = ~(counts >= 0) | np.isinf(counts)
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.place(row)} has the count {counts[row]:g}; give a number, 0 or more."
        )
    return counts.copy()


def other_columns(table: Table, person: str | None, used: set[str]) -> pd.DataFrame:
    """The person and the unused columns, under names that the standard table does not claim."""
    columns = {}
    if person is not None:
        _check_people(table, table.frame[person])
        columns["person"] = _with_value_labels(table, table.frame[person])
    for name, column in table.frame.items():
        if name not in used and name != person:
            while name in columns or Layout().wants(plain(name)):
                name = f"{name}_original"
            columns[name] = _with_value_labels(table, column)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table.frame)), copy=False)


def _check_people(table: Table, people: pd.Series) -> None:
    errors = [cell for cell in people.unique() if SPREADSHEET_ERROR.fullmatch(str(cell))]
    unnamed = people.isna() | people.isin(errors) if errors else people.isna()
    if unnamed.any():
        row = int(unnamed.argmax())
        found = f", only {people.iloc[row]}" if pd.notna(people.iloc[row]) else ""
        raise InputError(
            f"{table.place(row)} names no person in {people.name!r}{found}; fill it in."
        )


def _with_value_labels(table: Table, column: pd.Series) -> Any:
    """A column's values, in Stata's words if it has words that keep them apart."""
    if labels := table.value_labels.get(column.name):
        worded = column.map(lambda value: labels.get(value, value))
        if worded.nunique() == column.nunique():
            return worded.array
    return column.array
