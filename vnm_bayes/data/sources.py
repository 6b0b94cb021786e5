"""The files behind a list or a glob, and the people that their names give."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from glob import glob
from io import IOBase
from pathlib import Path

import pandas as pd

from vnm_bayes.data.formats import without_suffixes
from vnm_bayes.data.labels import clean
from vnm_bayes.data.tables import Source
from vnm_bayes.errors import InputError

# How the BIDS standard names a person in a file's name.
BIDS_SUBJECT = r"(?<![A-Za-z])sub-[A-Za-z0-9]+"


def expand(source: Source | Sequence[Source]) -> tuple[list[Source], bool]:
    """The sources behind a list or a glob, and whether the user meant several."""
    single = isinstance(source, str | os.PathLike | pd.DataFrame | IOBase)
    listed = not single and isinstance(source, Iterable)
    sources = matching_files(source if listed else [source])  # type: ignore[arg-type]
    if not sources:
        raise InputError("The list of files is empty; check the folder and the pattern.")
    paths = Counter(os.path.realpath(one) for one in sources if isinstance(one, str | Path))
    if twice := [path for path, times in paths.items() if times > 1]:
        raise InputError(
            f"{twice[0]} is listed twice, so its answers would count double; list it once."
        )
    return sources, listed or _is_glob(source)


def matching_files(sources: Iterable[Source]) -> list[Source]:
    """The sources, with each glob replaced by the files that match it."""
    files: list[Source] = []
    for one in sources:
        if isinstance(one, str | Path) and os.path.isdir(os.path.expanduser(one)):
            raise InputError(f"{one} is a folder; give a pattern such as '{Path(one, '*.csv')}'.")
        found = sorted(glob(os.path.expanduser(one), recursive=True)) if _is_glob(one) else [one]
        if not found:
            raise InputError(f"No file matches {one}; check the folder and the pattern.")
        files += found
    return files


def _is_glob(source: object) -> bool:
    path = os.path.expanduser(source) if isinstance(source, str | Path) else ""
    return bool(re.search(r"[*?]", path)) and not os.path.exists(path)


def people_in_names(sources: list[Source], pattern: str | None) -> list[str]:
    """The person that each file's name gives."""
    if any(isinstance(source, pd.DataFrame) for source in sources):
        raise InputError("A DataFrame has no file name to take a person from; add a person column.")
    paths = [Path(source).absolute() for source in sources]
    shared = os.path.commonpath([path.parent for path in paths])
    names = [clean(without_suffixes(path.relative_to(shared)).as_posix()) for path in paths]
    try:
        found = [re.search(pattern or BIDS_SUBJECT, name) for name in names]
    except re.error as error:
        raise InputError(f"person_pattern={pattern!r} is no regular expression: {error}.") from None
    if all(found):
        return [match[match.lastindex or 0] for match in found if match]
    if pattern is not None:
        raise InputError(
            f"person_pattern={pattern!r} finds no person in {names[found.index(None)]!r}; change "
            "the pattern, or leave that file out."
        )
    return names
