"""Read a table from text with commas, tabs or semicolons."""

import csv
import re
import warnings
from collections import Counter
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path

import pandas as pd

from vnm_bayes.data.headers import TOP_LINES, NameTest, Rows, header_row, wanted_names
from vnm_bayes.data.tables import BLANKS, Table, check_rows, plain
from vnm_bayes.errors import InputError

DELIMITERS = "\t;|,"


def read_delimited(
    content: Path | BytesIO,
    name: str,
    wanted: NameTest | None,
    numeric: NameTest | None,
    encoding: str | None,
) -> Table:
    """See `read_table`."""
    encoding = encoding or "utf-8-sig"

    def opened() -> TextIOWrapper:
        if isinstance(content, Path):
            return content.open(encoding=encoding)
        return TextIOWrapper(BytesIO(content.getvalue()), encoding)

    with opened() as file:
        lines = list(islice(file, TOP_LINES))
        unix_or_windows = file.newlines in ("\n", "\r\n")
    if any("\0" in line for line in lines):
        raise UnicodeError
    delimiter, rows = _split(lines, wanted)
    top = header_row(rows, wanted, name)
    if len(lines) == TOP_LINES:  # refuse from the lines' length, before reading them all
        size = content.stat().st_size if isinstance(content, Path) else len(content.getvalue())
        check_rows(name, size / max(map(len, lines)) / 2)
    # One column more than any row seen, to catch a row that an unquoted comma has lengthened.
    names = rows[top] + [""] * (1 + max(map(len, rows[top:])) - len(rows[top]))
    named = range(len(rows[top]))
    labels = {i for i in named if numeric and not numeric(plain(names[i]))}
    # Keeping a million measurements as text is slow, and they lose nothing as numbers.
    labels -= {
        i
        for i in labels
        if not (wanted and wanted(plain(names[i]))) and _is_measured(rows[top + 1 :], i)
    }

    def parse(text_columns: set[int]) -> pd.DataFrame:
        mixed_types = warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning)
        with mixed_types, opened() as file:
            next(islice(file, top, None))
            # pandas reads a path in parallel, but miscounts lines in titles and old Mac files.
            direct = top == 0 and unix_or_windows and isinstance(content, Path)
            return pd.read_csv(
                content if direct else file,
                sep=delimiter,
                encoding=encoding,
                skiprows=int(direct),
                names=range(len(names)),
                dtype=dict.fromkeys(text_columns, str),
                na_values={i: [""] if i in labels else BLANKS for i in range(len(names))},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=any(f'{delimiter} "' in line for line in lines),
            )

    # Where commas may be decimal marks, "1.200" must not be taken for 1.2 unseen.
    frame = parse(set(named) if delimiter == ";" else labels)
    if delimiter != ";" and any(_has_comma_numbers(frame[i]) for i in named if i not in labels):
        frame = parse(set(named))
    frame = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(len(frame)) + top + 2)
    table = Table(frame, name, "line", semicolons=delimiter == ";")
    too_long = frame.iloc[:, len(named) :].notna().to_numpy().any(axis=1)
    if too_long.any():
        raise InputError(
            f"{table.place(int(too_long.argmax()))} has more cells than the header has names. Put "
            f"quotes around any value that holds {delimiter!r}, or name every column. If a second "
            "table starts there, save each in a file of its own."
        )
    return table


def _split(lines: list[str], wanted: NameTest | None) -> tuple[str, list[list[str]]]:
    """The delimiter that suits the lines best, and their cells."""
    # Line by line, so that a stray quote in a title swallows nothing.
    split = {
        mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines]
        for mark in DELIMITERS
    }
    return max(
        split.items(), key=lambda item: (max(wanted_names(item[1], wanted)), _regularity(item[1]))
    )


def _regularity(rows: Rows) -> int:
    """How many rows share the commonest number of cells, if that is more than one cell."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _is_measured(rows: list[list[str]], column: int) -> bool:
    """Whether a column starts with many distinct numbers of three decimals or more."""
    cells = {row[column] for row in rows if column < len(row)}
    return sum(bool(re.fullmatch(r"-?(0|[1-9]\d*)\.\d{3,}", cell)) for cell in cells) > 40


def _has_comma_numbers(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return False
    return bool(column.drop_duplicates().astype(str).str.contains(r"\d,\d", na=False).any())
