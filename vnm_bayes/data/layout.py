"""Where a table keeps its lotteries and answers."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import ANSWERS, answer_share
from vnm_bayes.data.labels import label_key
from vnm_bayes.data.numbers import read_numbers
from vnm_bayes.data.tables import BLANKS, Table, distinct, plain
from vnm_bayes.errors import InputError, is_number

type Branches = Sequence[tuple[str | float, str | float]]

STANDARD_BRANCH = re.compile(r"([ab])[_ ]([xp])(\d+)")
TERM = re.compile(r"(-?)\s*(.+?)(?:\s*/\s*(\d*\.?\d+))?")
WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})(\.0+)?")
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
        if not isinstance(self.codes, Mapping | None):
            raise InputError(f"codes={self.codes!r} is not a mapping such as {{1: 'A', 0: 'B'}}.")

    def wants(self, name: str) -> bool:
        """Whether a header's cell names a column of this layout."""
        labels = [plain(self.choice or "choice"), plain(self.person or "person")]
        if self.a is None or self.b is None:
            return name in labels or bool(STANDARD_BRANCH.fullmatch(name))
        terms = [TERM.fullmatch(plain(term)) for branch in (*self.a, *self.b) for term in branch]
        named = [term[2] for term in terms if term and not re.fullmatch(r"[\d.]+", term[2])]
        return name in [*labels, *named]

    def read(self, table: Table) -> Parts:
        sides = _standard_branches(table) if self.a is None or self.b is None else [self.a, self.b]
        terms = [[[_term(table, term) for term in branch] for branch in side] for side in sides]
        choice = table.require(self.choice or "choice", MAP_IT)
        person = table.require(self.person) if self.person else table.find("person")
        count = table.require(self.count) if self.count else None
        count = count or (table.find("count") if self.a is None else None)

        used = [term.column for side in terms for branch in side for term in branch if term]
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
            self._answers(table, choice),
            np.ones(len(table.frame)) if count is None else _counts(table, numbers[count]),
            _other_columns(table, person, {*numbers, choice}),
        )

    def _answers(self, table: Table, name: str) -> Floats:
        codes = {answer: answer for answer in ANSWERS} if self.codes is None else self.codes
        shares = dict.fromkeys(map(_code_key, BLANKS), np.nan)
        shares |= {_code_key(code): answer_share(to, "codes") for code, to in codes.items()}
        positions, cells = distinct(table.frame[name])
        for position, cell in enumerate(cells):
            if _code_key(cell) not in shares:
                raise InputError(
                    f"{table.place(int(np.argmax(positions == position)))}: the answer "
                    f"{str(cell)!r} in column {name!r} is none of {list(codes)}. Say what each "
                    "code means, as in codes={1: 'A', 0: 'B', -1: None}."
                )
        return np.array([*(shares[_code_key(cell)] for cell in cells), np.nan])[positions]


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


def _code_key(code: object) -> str:
    """The text by which choice codes are matched, so that 1, "1.0" and True are alike."""
    text = plain(code).replace("−", "-")
    text = {"true": "1", "false": "0"}.get(text, text)
    with suppress(ValueError):
        return label_key(float(text.replace(",", ".")))
    return text


def _counts(table: Table, counts: Floats) -> Floats:
    for row in np.flatnonzero(~(counts >= 0) | np.isinf(counts))[:1]:
        raise InputError(
            f"{table.place(row)} has the count {counts[row]:g}; give a number, 0 or more."
        )
    return counts.copy()


def _other_columns(table: Table, person: str | None, used: set[str]) -> pd.DataFrame:
    """The person and the unused columns, under names that the standard table does not claim."""
    columns = {}
    if person is not None:
        for row in np.flatnonzero(table.frame[person].isna())[:1]:
            raise InputError(f"{table.place(row)} names no person in {person!r}; fill it in.")
        columns["person"] = _labels(table.frame[person])
    for name, column in table.frame.items():
        if name not in used and name != person:
            while name in columns or Layout().wants(plain(name)) or plain(name) == "count":
                name = f"{name}_original"
            columns[name] = _labels(column)
    return pd.DataFrame(columns, copy=False)


def _labels(column: pd.Series) -> Any:
    """A column's values, as whole numbers where that loses nothing."""
    is_text = isinstance(column.dtype, pd.StringDtype)
    if column.dtype.kind == "O" and (
        not is_text or column.head(1).str.fullmatch(WHOLE.pattern).any()
    ):
        with suppress(TypeError):
            codes, cells = distinct(column)
            whole = (codes >= 0).all() and all(WHOLE.fullmatch(str(cell)) for cell in cells)
            labels = pd.Index([int(str(x).partition(".")[0]) for x in cells] if whole else cells)
            return labels.array.take(codes, allow_fill=not whole)
    if column.dtype.kind == "f" and (column % 1 == 0).all() and (column.abs() < 2**53).all():
        return column.to_numpy(dtype=np.int64)
    return column.array.copy()
