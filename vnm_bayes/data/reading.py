"""Read choices from files or DataFrames."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from glob import glob
from io import IOBase
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices, checked_choices
from vnm_bayes.data.formats import read_table
from vnm_bayes.data.layout import Branches, Layout, Parts
from vnm_bayes.data.tables import Source, plain
from vnm_bayes.errors import InputError, warn

# How the BIDS standard names a person in a file's name.
BIDS_SUBJECT = r"(?<![A-Za-z])sub-[A-Za-z0-9]+"
PERSON_LIKE = re.compile(
    r"(sub|subj|subject|participant|respondent|worker|user)?[ _.]?(id|nr|no)?|pid"
)


def read_choices(
    source: Source | Sequence[Source],
    *,
    a: Branches | None = None,
    b: Branches | None = None,
    choice: str | None = None,
    codes: Mapping[Any, str | None] | None = None,
    person: str | None = None,
    count: str | None = None,
    person_pattern: str | None = None,
    domain: ArrayLike | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Choices:
    """Read a table with one row for each answer.

    The standard table has the columns ``a_x1, a_p1, a_x2, a_p2, ..., b_x1, b_p1, ..., choice``:
    each lottery's outcomes and probabilities, with blanks as padding, and then ``A``, ``B``,
    ``tie`` or a blank. ``person`` and ``count`` are optional, and other columns are kept.

    Parameters
    ----------
    source : path, glob, list of paths, or DataFrame
        CSV, TSV, Excel, Parquet or Stata.
    a, b : list of (outcome, probability), optional
        The lotteries of another layout. Each entry is a number or a column, which may be negated
        (``"-loss"``) or divided (``"percent/100"``). The probability ``"rest"`` is the remainder.
    choice, person, count : str, optional
        The columns that hold the answer, who gave it, and how many times.
    codes : mapping, optional
        What each answer means: ``"A"``, ``"B"``, ``"tie"``, or None for no answer.
    person_pattern : str, optional
        A regular expression that finds the person in a file's name. Several files without a
        person column default to ``sub-01`` where the name has that form, and else the whole name.
    domain : (float, float), optional
        The outcomes at which utility is 0 and 1. By default, the lowest and the highest.
    decimal : {".", ","}, optional
        Needed only where no cell shows what ``1,200`` means.
    encoding : str, optional
        Of a text file that is not UTF-8.
    sheet : str or int, optional
        Of a workbook with several tables.

    Returns
    -------
    Choices

    Raises
    ------
    InputError
        Naming the row, the value and the remedy.

    Warns
    -----
    VnmBayesWarning
        If losses seem to lack their minus sign, or the choice codes seem reversed.

    Examples
    --------
    >>> table = pd.DataFrame({"gain": [20, 12], "loss": [5, 15], "accept": [1, 0]})
    >>> vb.read_choices(
    ...     table, a=[("gain", 0.5), ("-loss", "rest")], b=[(0, 1)],
    ...     choice="accept", codes={1: "A", 0: "B"},
    ... )
    <Choices: 2 answers on 5 outcomes in (-15, 20)>
    """
    layout = Layout(a, b, choice, codes, person, count, decimal)
    sources, several = _expand(source)
    tables = [
        read_table(one, layout.wants, labels=[person or "person"], encoding=encoding, sheet=sheet)
        for one in sources
    ]
    parts = [layout.read(table) for table in tables]
    if person_pattern is not None or (several and any("person" not in p.columns for p in parts)):
        for part, name in zip(parts, _people(sources, person_pattern), strict=True):
            if person_pattern is not None and "person" in part.columns:
                raise InputError("The table has a person column; leave out person_pattern.")
            if "person" not in part.columns:
                part.columns.insert(0, "person", [name] * len(part.answers))
    starts = np.cumsum([0, *(len(part.answers) for part in parts)])
    if starts[-1] == 0:
        raise InputError(f"There are no answers in {tables[0].name}; add rows below the header.")

    def place(row: int) -> str:
        which = int(np.searchsorted(starts, row, side="right")) - 1
        return tables[which].place(row - starts[which])

    whole = parts[0] if len(parts) == 1 else _joined(parts)
    choices = checked_choices(**whole._asdict(), domain=domain, place=place)
    _warn_of_mistakes(choices)
    return choices


def _expand(source: Source | Sequence[Source]) -> tuple[list[Source], bool]:
    """The sources behind a list or a glob, and whether the user meant several."""
    listed = not isinstance(source, str | os.PathLike | pd.DataFrame | IOBase) and isinstance(
        source, Iterable
    )
    sources: list[Source] = []
    for one in source if listed else [source]:  # type: ignore[union-attr]
        pattern = os.path.expanduser(one) if isinstance(one, str | Path) else ""
        if os.path.isdir(pattern):
            raise InputError(
                f"{one} is a folder; give a pattern such as '{Path(pattern, '*.csv')}'."
            )
        if re.search(r"[*?]", pattern) and not os.path.exists(pattern):
            listed, found = True, sorted(glob(pattern, recursive=True))
            if not found:
                raise InputError(f"No file matches {one}; check the folder and the pattern.")
            sources += found
        else:
            sources.append(one)
    if not sources:
        raise InputError("The list of files is empty; check the folder and the pattern.")
    paths = Counter(os.path.realpath(one) for one in sources if isinstance(one, str | Path))
    for path in (path for path, times in paths.items() if times > 1):
        raise InputError(
            f"{path} is listed twice, so its answers would count double; list it once."
        )
    return sources, listed


def _people(sources: list[Source], pattern: str | None) -> list[str]:
    if any(isinstance(source, pd.DataFrame) for source in sources):
        raise InputError("A DataFrame has no file name to take a person from; add a person column.")
    paths = [Path(source).absolute() for source in sources]
    shared = os.path.commonpath([path.parent for path in paths])
    names = [path.relative_to(shared).with_suffix("").as_posix() for path in paths]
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


def _joined(parts: list[Parts]) -> Parts:
    width = max(part.outcomes.shape[-1] for part in parts)

    def padded(branches: Floats) -> Floats:
        padding = [(0, 0), (0, 0), (0, width - branches.shape[-1])]
        return np.pad(branches, padding, constant_values=np.nan)

    outcomes, probabilities, answers, counts, columns = zip(*parts, strict=True)
    return Parts(
        np.concatenate(list(map(padded, outcomes))),
        np.concatenate(list(map(padded, probabilities))),
        np.concatenate(answers),
        np.concatenate(counts),
        pd.concat(columns, ignore_index=True),
    )


def _warn_of_mistakes(choices: Choices) -> None:
    """Catch what would give a confident wrong answer. An even sample of the rows shows it."""
    sample = choices[:: 1 + len(choices) // 5000]
    for name, column in sample.columns.items():
        several = PERSON_LIKE.fullmatch(plain(name)) and 1 < column.nunique() <= len(column) / 2
        if several and not choices.people:
            warn(
                f"Column {name!r} seems to tell people apart, and a fit would treat them as one. "
                f"If it does, give person={name!r}."
            )
    dominant = sample.dominant()
    clear = sample.answered & ~np.isnan(dominant)
    violations = int((sample.answers == 1 - dominant).sum())
    if len(sample) >= 8 and not np.isnan(dominant).any():
        warn(
            "Every question has a dominant option, so the answers say nothing about risk. If "
            "losses were saved as positive numbers, negate their column, as in '-loss'."
        )
    elif violations >= 8 and violations > 0.75 * clear.sum():
        warn(
            f"The plainly worse option was chosen in {violations / clear.sum():.0%} of the "
            "questions that have one. Check whether the choice codes are reversed."
        )
