"""From a file, as people save it, to a table."""

import csv
import re
import struct
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from vnm_bayes.data.tables import BLANKS, Source, Table, check_rows, distinct, plain, tidy
from vnm_bayes.errors import InputError

# Whether a column name, in lower case, is one that the caller looks for.
type Wanted = Callable[[str], bool]


MOST_BYTES = 1_000_000_000
# The header must be among this many first lines.
TOP_LINES = 60
DELIMITERS = "\t;|,"
SAFE_LABEL = re.compile(r"(?i)[1-9]\d{0,11}|0|(?!true|false|inf|nan)[a-z].*")


def read_table(
    source: Source,
    wanted: Wanted | None = None,
    *,
    labels: Sequence[str] = (),
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Table:
    """Read a table whose header is the row with the most `wanted` names, or the first full row.

    Columns named in `labels` are read as text, so that "007" and "NA" stay what they are.
    """
    wanted = cache(wanted) if wanted else None
    if isinstance(source, pd.DataFrame):
        return tidy(Table(_with_index(source, wanted), "the table"))
    if not isinstance(source, str | PathLike):
        raise InputError(f"Cannot read a {type(source).__name__}; give a path or a DataFrame.")
    path = Path(source).expanduser()
    kind = path.suffix.lower()
    try:
        if (size := path.stat().st_size) > MOST_BYTES:
            raise InputError(
                f"{path.name} has {size / 1e9:.1f} GB, past the limit of {MOST_BYTES / 1e9:g} GB; "
                "split it by person."
            )
        if kind in (".xlsx", ".xlsm"):
            return tidy(_read_excel(path, wanted, sheet))
        if sheet is not None or kind in (".xls", ".ods"):
            raise InputError(f"{path.name} is not an .xlsx workbook; save it as one, or as CSV.")
        if kind in (".parquet", ".pq", ".dta"):
            frame = pd.read_stata(path) if kind == ".dta" else pd.read_parquet(path)
            return tidy(Table(_with_index(frame, wanted), path.name))
        return tidy(_read_text(path, wanted, labels, encoding or "utf-8-sig"))
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Name its encoding, such as "
            "encoding='cp1252' or encoding='utf-16', or save it as UTF-8."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or error}. Check the path."
        ) from None
    except (ValueError, LookupError, BadZipFile, csv.Error, struct.error) as error:
        raise InputError(f"Cannot read {path.name}: {str(error).strip()}") from error


def _with_index(frame: pd.DataFrame, wanted: Wanted | None) -> pd.DataFrame:
    """Make columns of a named index, which may hold the person."""
    names = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(names) if wanted and names else frame


def _read_text(path: Path, wanted: Wanted | None, labels: Sequence[str], encoding: str) -> Table:
    with path.open(encoding=encoding) as file:
        lines = list(islice(file, TOP_LINES))
        unix_or_windows = file.newlines in ("\n", "\r\n")
    if any("\0" in line for line in lines):
        raise UnicodeError
    # Line by line, so that a stray quote in a title swallows nothing.
    split = {
        mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines]
        for mark in DELIMITERS
    }
    delimiter = max(
        split, key=lambda mark: (max(_hits(split[mark], wanted)), _regularity(split[mark]))
    )
    rows = split[delimiter]
    top = _header_row(rows, wanted, path.name)
    if len(lines) == TOP_LINES:  # refuse from the lines' length, before reading them all
        check_rows(path.name, path.stat().st_size / max(map(len, lines)) / 2)
    # One column more than any row seen, to catch a row that an unquoted comma has lengthened.
    names = rows[top] + [""] * (1 + max(map(len, rows[top:])) - len(rows[top]))
    as_text = {i for i, name in enumerate(names) if plain(name) in map(plain, labels)}

    def parse(text_columns: set[int]) -> pd.DataFrame:
        mixed_types = warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning)
        with mixed_types, path.open(encoding=encoding) as file:
            next(islice(file, top, None))
            # pandas reads a path in parallel, but miscounts lines in titles and old Mac files.
            direct = top == 0 and unix_or_windows
            return pd.read_csv(
                path if direct else file,
                sep=delimiter,
                encoding=encoding,
                skiprows=int(direct),
                names=range(len(names)),
                dtype=dict.fromkeys(text_columns, str),
                na_values={i: [""] if i in as_text else BLANKS for i in range(len(names))},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=any(f'{delimiter} "' in line for line in lines),
            )

    # Forcing text is slow. A long file does without, where its first labels would lose nothing.
    long = path.stat().st_size > 5_000_000
    safe = {
        i
        for i in as_text
        if long and all(SAFE_LABEL.fullmatch("".join(row[i : i + 1])) for row in rows[top + 1 :])
    }
    # Where commas may be decimal marks, "1.200" must not be taken for 1.2 unseen.
    all_text = delimiter == ";"
    if not all_text:
        frame = parse(as_text - safe)
        others = [i for i in frame if i not in as_text]
        for i in (i for i in others if isinstance(frame[i].dtype, pd.StringDtype)):
            frame[i] = pd.Categorical.from_codes(*distinct(frame[i]))  # hashed only once
        mixed = any(frame[i].dtype == object for i in safe)
        all_text = mixed or any(_has_comma_numbers(frame[i]) for i in others)
    if all_text:
        frame = parse(set(range(len(names))))
    frame = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(len(frame)) + top + 2)
    table = Table(frame, path.name, "line", semicolons=delimiter == ";")
    beyond = frame.iloc[:, len(rows[top]) :]
    for row in np.flatnonzero(beyond.notna().to_numpy().any(axis=1))[:1]:
        raise InputError(
            f"{table.place(row)} has more cells than the header has names. Put quotes around any "
            f"value that holds {delimiter!r}, or name every column."
        )
    return table


def _has_comma_numbers(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return False
    return bool(
        pd.Series(column.unique().tolist(), dtype=str).str.contains(r"\d,\d", na=False).any()
    )


def _read_excel(path: Path, wanted: Wanted | None, sheet: str | int | None) -> Table:
    book = pd.read_excel(
        path,
        None if sheet is None else [sheet],
        header=None,
        dtype=object,
        keep_default_na=False,
        na_values=[""],
        engine="openpyxl",
    )
    tops = {name: cells.head(TOP_LINES).fillna("").values.tolist() for name, cells in book.items()}
    scores = {name: (max(_hits(rows, wanted)), bool(rows)) for name, rows in tops.items()}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and tops[best[0]]:
        raise InputError(f"{path.name} has tables on the sheets {best}; choose one with sheet=.")
    top = _header_row(tops[best[0]], wanted, path.name)
    frame = book[best[0]].iloc[top + 1 :].set_axis(tops[best[0]][top], axis=1)
    return Table(frame.set_axis(frame.index + 1).infer_objects(), path.name, "sheet row")


def _hits(rows: list[list[str]], wanted: Wanted | None) -> list[int]:
    """How many wanted names each row has."""
    names = {cell for cell in set().union(*rows) if wanted and wanted(plain(cell))}
    return [sum(cell in names for cell in row) for row in rows] or [0]


def _regularity(rows: list[list[str]]) -> int:
    """How many rows share the commonest number of cells, if that is more than one cell."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _header_row(rows: list[list[str]], wanted: Wanted | None, name: str) -> int:
    if any(hits := _hits(rows, wanted)):
        return int(np.argmax(hits))
    filled = [sum(bool(plain(cell)) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{name} is empty; it needs a header and at least one row.")
    # A header may leave the first column, the dates, unnamed.
    usual = Counter(filter(None, filled)).most_common(1)[0][0]
    unnamed_first = [bool(row) and not plain(row[0]) for row in rows]
    return next(i for i, count in enumerate(filled) if count and count + unnamed_first[i] >= usual)
