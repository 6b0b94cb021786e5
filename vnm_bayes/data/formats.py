"""From a file, as people save it, to a table."""

import bz2
import csv
import gzip
import lzma
import re
import struct
import zlib
from collections.abc import Callable
from functools import cache, partial
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import pandas as pd

from vnm_bayes.data.delimited import read_delimited
from vnm_bayes.data.headers import NameTest
from vnm_bayes.data.tables import Source, Table, tidy
from vnm_bayes.errors import InputError

MOST_BYTES = 1_000_000_000
TEXT_SUFFIXES = ("", ".csv", ".tsv", ".psv", ".txt", ".tab", ".dat", ".log")
# These may be text, or wrap text, and would be taken for a badly written table.
UNREAD_SUFFIXES = (".xls", ".ods", ".json", ".jsonl", ".xml", ".html", ".tar")
# What the libraries raise for a damaged file. The XML parser's error is a SyntaxError.
DAMAGED = (
    *(ValueError, LookupError, EOFError, SyntaxError, BadZipFile),
    *(csv.Error, struct.error, zlib.error, lzma.LZMAError),
)


def read_table(
    source: Source,
    wanted: NameTest | None = None,
    *,
    numeric: NameTest | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Table:
    """Read a table whose header is the row with the most `wanted` names, or the first full row.

    Of a text file, only the `numeric` columns are parsed, by default all. The others stay text,
    unless they are plainly measurements, so that "007", "20.20" and "None" stay what they are.
    """
    wanted = cache(wanted) if wanted else None
    if isinstance(source, pd.DataFrame):
        return tidy(Table(_with_index(source, wanted), "the table"))
    if not isinstance(source, str | PathLike):
        raise InputError(f"Cannot read a {type(source).__name__}; give a path or a DataFrame.")
    path = Path(source).expanduser()
    try:
        content, kind = _unpacked(path)
        if kind in UNREAD_SUFFIXES:
            raise _unread_format(path.name)
        if kind in (".xlsx", ".xlsm"):
            from vnm_bayes.data.workbooks import read_workbook  # openpyxl is slow to import

            return tidy(read_workbook(content, path.name, wanted, sheet))
        if sheet is not None:
            raise InputError(f"{path.name} is not an .xlsx workbook; leave out sheet=.")
        if kind in (".parquet", ".pq"):
            return tidy(Table(_with_index(pd.read_parquet(content), wanted), path.name))
        if kind == ".dta":
            return tidy(_read_stata(content, path.name))
        try:
            return tidy(read_delimited(content, path.name, wanted, numeric, encoding))
        except UnicodeError:
            if kind not in TEXT_SUFFIXES or _is_binary(content):
                raise _unread_format(path.name) from None
            raise InputError(
                f"{path.name} is not {encoding or 'UTF-8'} text. Name its encoding, such as "
                "encoding='cp1252' or encoding='utf-16', or save it as UTF-8."
            ) from None
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or error}. Check the path."
        ) from None
    except DAMAGED as error:
        raise InputError(f"Cannot read {path.name}: {str(error).strip()}") from error


def without_suffixes(path: Path) -> Path:
    """The path without its format's suffix, and without that of its compression."""
    return (path.with_suffix("") if path.suffix.lower() in UNPACKERS else path).with_suffix("")


def _open_zstandard(path: Path) -> IO[bytes]:
    import pyarrow

    return pyarrow.input_stream(path, compression="zstd")


def _open_only_member(path: Path) -> IO[bytes]:
    with ZipFile(path) as archive:
        # The Finder adds hidden files to an archive.
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.", name)]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {len(names)} files; unpack it, and name those.")
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # a password, or a method of compression that Python lacks
            raise InputError(f"Cannot open {path.name}; unpack it first.") from error


UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstandard,
    ".zip": _open_only_member,
}


def _unpacked(path: Path) -> tuple[Path | BytesIO, str]:
    """A file, or what it holds if it is compressed; and the suffix of its format."""
    kind = path.suffix.lower()
    if kind not in UNPACKERS:
        _check_size(path.name, path.stat().st_size)
        return path, kind
    content = BytesIO()
    with UNPACKERS[kind](path) as file:
        for block in iter(partial(file.read, 1 << 24), b""):
            content.write(block)
            _check_size(path.name, content.tell())
        name = file.name if kind == ".zip" else path.stem
    content.seek(0)
    return content, Path(name).suffix.lower()


def _check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{name} holds more than the limit of {MOST_BYTES / 1e9:g} GB; split it by person."
        )


def _unread_format(name: str) -> InputError:
    return InputError(
        f"{name} is in a format that is not read, or has the wrong suffix. Save it as .csv, .tsv, "
        ".xlsx, .parquet or .dta, or load it with pandas and pass the DataFrame."
    )


def _is_binary(content: Path | BytesIO) -> bool:
    """Whether a file has control characters, which text has only as halves of UTF-16."""
    with content.open("rb") if isinstance(content, Path) else BytesIO(content.getvalue()) as file:
        start = file.read(2048)
    utf16 = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    return not utf16 and bool(re.search(rb"[\x01-\x08\x0e-\x19]", start))


def _with_index(frame: pd.DataFrame, wanted: NameTest | None) -> pd.DataFrame:
    """Make columns of a named index, which may hold the person."""
    names = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(names) if wanted and names else frame


def _read_stata(content: Path | BytesIO, name: str) -> Table:
    with pd.read_stata(content, iterator=True, convert_categoricals=False) as reader:
        frame, label_sets = reader.read(), reader.value_labels()
        # pandas has no public way to tell which set of labels a column uses.
        used = dict(zip(frame.columns, reader._lbllist, strict=True))
    labels = {column: label_sets[key] for column, key in used.items() if key in label_sets}
    for column, meanings in list(labels.items()):
        # Stata's `encode` stores the amounts 10 and 50 as 1 and 2, and shows them as labels.
        numbers = pd.to_numeric(frame[column].dropna().map(meanings), errors="coerce")
        if numbers.notna().all():
            frame[column] = frame[column].map(labels.pop(column))
    return Table(frame, name, value_labels=labels)
