"""A survey's export, with a row for each person and a column for each question."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import ANSWERS, Choices
from vnm_bayes.data.codes import check_codes, loose_code, read_answers
from vnm_bayes.data.labels import label_key
from vnm_bayes.data.layout import other_columns
from vnm_bayes.data.price_lists import switch_answers, switch_codes
from vnm_bayes.data.tables import BLANKS, Table, check_rows, plain
from vnm_bayes.errors import InputError, warn

# Survey tools put up to this many rows of descriptions under the names of the columns.
MOST_EXTRA_HEADERS = 3


@dataclass(frozen=True)
class Survey:
    """The arguments of `read_choices` that join an export to its questions."""

    questions: Choices
    choice: str | Sequence[str] | None = None
    switch: str | Sequence[str] | None = None
    codes: Mapping[Any, str | None] | None = None
    person: str | None = None

    def __post_init__(self) -> None:
        check_codes(self.codes)
        if self.switch is not None and not (self.choice is None and self.codes is None):
            raise InputError("switch= gives all of a list's answers; leave out choice= and codes=.")

    def wants(self, name: str) -> bool:
        """Whether a header's cell names a column that is known to be needed."""
        known = [self.person or "person", *(column for column, _ in self._switches)]
        return name in map(plain, [*known, *(self._named or ())])

    def read(self, table: Table) -> tuple[Floats, pd.DataFrame]:
        """The answers, of shape (people, questions), and the table's other columns."""
        if table.frame.empty:
            raise InputError(f"There are no answers in {table.name}; add rows below the header.")
        check_rows(f"{table.name}, with a row for each answer,", len(table.frame) * self._size)
        table = _with_distinct_names(table)
        person = table.require(self.person) if self.person else table.find("person")
        if self.switch is None:
            columns = self._answer_columns(table)
            table = _below_extra_headers(table, columns, self.codes or ANSWERS, person)
            answers = np.column_stack([read_answers(table, name, self.codes) for name in columns])
        else:
            columns = [table.require(column) for column, _ in self._switches]
            codes = switch_codes(self._size) | switch_codes(self._size, offset=1)
            table = _below_extra_headers(table, columns, codes, person)
            answers = np.empty((len(table.frame), self._size))
            for column, (_, offset), rows in zip(columns, self._switches, self._lists, strict=True):
                answers[:, rows] = switch_answers(table, column, self.questions[rows], offset)
        return answers, other_columns(table, person, set(columns))

    @property
    def _size(self) -> int:
        return len(self.questions)

    def _own_column(self, name: str) -> list[str] | None:
        """A column of the questionnaire, as text."""
        if name not in map(plain, self.questions.columns):
            return None
        return list(map(label_key, self.questions.column(name)))

    @cached_property
    def _switches(self) -> list[tuple[str, int]]:
        """Each column of switch rows, and what to add to it."""
        terms = [self.switch] if isinstance(self.switch, str) else self.switch or []
        names = [re.sub(r"\s*\+\s*1$", "", str(term)) for term in terms]
        return [(name, int(name != str(term))) for name, term in zip(names, terms, strict=True)]

    @cached_property
    def _lists(self) -> list[np.ndarray]:
        """Which questions belong to each price list."""
        labels = np.array(self._own_column("list") or [""] * self._size)
        lists = [labels == label for label in pd.unique(labels)]
        if len(lists) != len(self._switches):
            raise InputError(
                f"switch= names {len(self._switches)} columns, and the questionnaire's column "
                f"'list' tells {len(lists)} lists apart. Name one column for each list."
            )
        return lists

    @cached_property
    def _labels(self) -> list[str]:
        """What the questions are called: as the questionnaire has it, or else 1, 2 and so on."""
        return self._own_column("question") or [str(k + 1) for k in range(self._size)]

    @cached_property
    def _named(self) -> list[str] | None:
        """The columns of answers, if the call or the questionnaire names them."""
        if isinstance(self.choice, str):
            names = [self.choice.replace("{}", label) for label in self._labels]
        elif self.choice is not None:
            names = list(map(str, self.choice))
        elif self.switch is None and not all(map(str.isdecimal, self._labels)):
            names = self._labels
        else:
            return None
        if not len(names) == len(set(map(plain, names))) == self._size:
            raise InputError(
                f"There are {self._size} questions, and {len(set(names))} names for their columns, "
                f"starting with {names[:3]}. Name each once, or give a pattern, as choice='Q{{}}'."
            )
        return names

    def _answer_columns(self, table: Table) -> list[str]:
        if self._named is not None:
            return [table.require(name) for name in self._named]
        runs = _numbered_runs(table.frame.columns, list(map(int, self._labels)))
        if len(runs) > 1:  # such as each question's answer and its time
            valid = set(map(loose_code, self.codes or ANSWERS))
            runs = [run for run in runs if _mostly(table.frame[run], valid)] or runs
        if len(runs) == 1:
            return [table.require(name) for name in runs[0]]
        found = (
            f"several sets, which start with {[run[0] for run in runs]}"
            if runs
            else f"no such set among {', '.join(map(repr, table.frame.columns[:30]))}"
        )
        raise InputError(
            f"The {self._size} questions need columns numbered {self._labels[0]} to "
            f"{self._labels[-1]}, and {table.name} has {found}. Name the columns of answers with "
            "choice=, as a list or as a pattern such as 'Q{}', or a switch row's with switch=."
        )


def answered_by_each(questions: Choices, answers: Floats, people: pd.DataFrame) -> Choices:
    """`answers` has shape (people, questions)."""
    rows = put_to_each(questions, people)
    return replace(rows, answers=answers.ravel(), counts=np.ones(answers.size))


def put_to_each(questions: Choices, people: pd.DataFrame) -> Choices:
    """The questions, repeated for each row of `people`, and with its columns."""
    rows = questions[np.tile(np.arange(len(questions)), len(people))]
    return rows.with_columns(people.iloc[np.arange(len(people)).repeat(len(questions))])


def _with_distinct_names(table: Table) -> Table:
    """Number the columns that share a name, as those of a form's untitled questions do."""
    names = table.frame.columns.to_series(index=range(table.frame.shape[1]))
    numbers = names.groupby(names).cumcount() + 1
    distinct = names.mask(names.duplicated(keep=False), names + " " + numbers.astype(str))
    faults = {
        new: table.faults[old]
        for old, new in zip(names, distinct, strict=True)
        if old in table.faults
    }
    return replace(table, frame=table.frame.set_axis(distinct.tolist(), axis=1), faults=faults)


def _numbered_runs(names: Iterable[str], numbers: list[int]) -> list[list[str]]:
    """The sets of columns whose names differ in a number, and have just these numbers."""
    alike: dict[tuple[str, str | None], list[tuple[int, str]]] = defaultdict(list)
    for name in names:
        for found in re.finditer(r"\d{1,9}", text := plain(name)):
            # What follows the number may be a suffix that all share, or each question's wording.
            for suffix in (text[found.end() :], None):
                alike[text[: found.start()], suffix].append((int(found[0]), name))
    runs = [
        tuple(dict(run)[number] for number in numbers)
        for run in alike.values()
        if sorted(number for number, _ in run) == sorted(numbers)
    ]
    return list(map(list, dict.fromkeys(runs)))


def _mostly(cells: pd.DataFrame, valid: set[str]) -> bool:
    """Whether most filled cells are valid, in the last rows, which are far from any header."""
    filled = [loose_code(cell) for cell in cells.tail(50).to_numpy().flat if pd.notna(cell)]
    return sum(cell in valid for cell in filled) > len(filled) / 2


def _below_extra_headers(
    table: Table, columns: list[str], codes: Iterable[Any], person: str | None
) -> Table:
    """Leave out first rows that hold no answer, but only words or else no person, and say so."""
    valid, blanks = (set(map(loose_code, some)) for some in (codes, BLANKS))

    def is_header(row: pd.Series) -> bool:
        cells = {loose_code("" if pd.isna(cell) else cell) for cell in row[columns]}
        worded = cells.isdisjoint(blanks) and all(re.search(r"[^\W\d]", cell) for cell in cells)
        return cells.isdisjoint(valid) and (worded or (person is not None and pd.isna(row[person])))

    top = table.frame.head(MOST_EXTRA_HEADERS + 1)
    # If every row is so, the codes are wrong, and reading the answers will say that.
    extra = next((at for at, (_, row) in enumerate(top.iterrows()) if not is_header(row)), 0)
    if extra:
        rows = "an extra header row" if extra == 1 else f"the first of {extra} extra header rows"
        warn(
            f"{table.place(0)} holds no answer, and was left out as {rows}. If "
            f"{str(top[columns[0]].iloc[0])[:40]!r} is an answer, write it as the others are."
        )
    return replace(table, frame=table.frame.iloc[extra:])
