"""Read choices from files or DataFrames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices, checked_choices
from vnm_bayes.data.columns import typed
from vnm_bayes.data.copies import refuse_copies
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.formats import read_table
from vnm_bayes.data.labels import label_key
from vnm_bayes.data.layout import Branches, Layout, Parts
from vnm_bayes.data.mistakes import warn_of_pooled_people, warn_of_split_people, warn_of_wrong_signs
from vnm_bayes.data.numbers import read_numbers
from vnm_bayes.data.price_lists import holt_laury
from vnm_bayes.data.sources import expand, people_in_names
from vnm_bayes.data.surveys import Survey, answered_by_each
from vnm_bayes.data.tables import Source, Table, plain
from vnm_bayes.errors import InputError, warn

# Where an interview's file records its domain.
DOMAIN_COLUMNS = ["domain_low", "domain_high"]


def read_choices(
    source: Source | Sequence[Source],
    *,
    a: Branches | None = None,
    b: Branches | None = None,
    questions: Choices | Source | None = None,
    choice: str | Sequence[str] | None = None,
    switch: str | Sequence[str] | None = None,
    codes: Mapping[Any, str | None] | None = None,
    person: str | None = None,
    count: str | None = None,
    person_pattern: str | None = None,
    domain: ArrayLike | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Choices:
    """Read a table with one row for each answer, or with `questions`, one for each person.

    The standard table has the columns ``a_x1, a_p1, a_x2, a_p2, ..., b_x1, b_p1, ..., choice``:
    each lottery's outcomes and probabilities, with blanks as padding, and then ``A``, ``B``,
    ``tie`` or a blank. ``person`` and ``count`` are optional, and other columns are kept.

    Parameters
    ----------
    source : path, glob, list of paths, or DataFrame
        CSV, TSV, Excel, Parquet or Stata, which may be compressed.
    a : list of (outcome, probability), optional
        Lottery A of another layout. Each entry is a number or a column, which may be negated
        (``"-loss"``) or divided (``"percent/100"``). The probability ``"rest"`` is the remainder.
    b : list of (outcome, probability), optional
        Lottery B, written as `a` is.
    questions : Choices, path or DataFrame, optional
        The questionnaire of a survey whose export has a row for each person and a column for each
        question. A table is the standard one, and needs no ``choice``. ``"holt-laury"`` stands for
        `holt_laury`.
    choice : str or list of str, optional
        The column that holds the answer. With `questions`, the columns, in the questions' order:
        a list, or a pattern such as ``"Q{}"``. By default, those that the questionnaire's column
        ``question`` names, or else those numbered from 1.
    switch : str or list of str, optional
        If `questions` is a price list: the column with the first row at which each person took the
        option that improves down the list. ``"safe+1"`` reads a column that counts the rows before
        it. Several lists have a column each, in the order of the questionnaire's column ``list``.
    codes : mapping, optional
        What each answer means: ``"A"``, ``"B"``, ``"tie"``, or None for no answer. The code ``""``
        stands for an empty cell.
    person : str, optional
        The column that says who answered.
    count : str, optional
        The column that says how many times the row was answered so.
    person_pattern : str, optional
        A regular expression that finds the person in a file's name. Several files without a
        person column default to ``sub-01`` where the name has that form, and else the whole name.
    domain : (float, float), optional
        The outcomes at which utility is 0 and 1. By default, the lowest and the highest.
    decimal : str, optional
        ``"."`` or ``","``. Needed only where no cell shows what ``1,200`` means.
    encoding : str, optional
        Of a text file that is not UTF-8.
    sheet : str or int, optional
        Of a workbook with several tables.

    Returns
    -------
    Choices
        The rows of all the sources, in order, on one domain.

    Raises
    ------
    InputError
        Naming the row, the value and the remedy.

    Warns
    -----
    VnmBayesWarning
        If losses seem to lack their minus sign, the choice codes seem reversed, or people seem
        to be pooled or split; and if a survey's extra header rows are left out.

    Examples
    --------
    >>> table = pd.DataFrame({"gain": [20, 12], "loss": [5, 15], "accept": [1, 0]})
    >>> vb.read_choices(
    ...     table, a=[("gain", 0.5), ("-loss", "rest")], b=[(0, 1)],
    ...     choice="accept", codes={1: "A", 0: "B"},
    ... )
    <Choices: 2 answers on 5 outcomes in (-15, 20)>
    >>> export = pd.DataFrame({"id": ["p1", "p2"], "row": [5, 7]})
    >>> vb.read_choices(export, questions=vb.holt_laury(), switch="row", person="id")
    <Choices: 20 answers by 2 people on 4 outcomes in (0.1, 3.85)>
    """
    sources, several = expand(source)
    if questions is not None:
        if any(given is not None for given in (a, b, count, person_pattern)):
            raise InputError(
                "With questions=, a row is a person; leave out a=, b=, count= and person_pattern=."
            )
        survey = Survey(read_questions(questions, decimal, domain), choice, switch, codes, person)
        return _read_survey(survey, sources, encoding, sheet)
    if switch is not None or not isinstance(choice, str | None):
        raise InputError("switch=, and several columns of answers, need questions= as well.")
    layout = Layout(a, b, choice, codes, person, count, decimal)
    tables = [_read(one, layout, encoding, sheet) for one in sources]
    parts = [layout.read(table) for table in tables]
    anonymous = [which for which, part in enumerate(parts) if "person" not in part.columns]
    if person_pattern is not None and len(anonymous) < len(parts):
        raise InputError("The table has a person column; leave out person_pattern.")
    if anonymous and (several or person_pattern is not None):
        names = people_in_names(sources, person_pattern)
        for which in anonymous:
            parts[which].columns.insert(0, "person", names[which])
    starts = np.cumsum([0, *(len(part.answers) for part in parts)])
    if starts[-1] == 0:
        raise InputError(f"There are no answers in {tables[0].name}; add rows below the header.")

    def place(row: int) -> str:
        which = int(np.searchsorted(starts, row, side="right")) - 1
        return tables[which].place(row - starts[which])

    whole = parts[0] if len(parts) == 1 else _joined(parts)
    _set_types(whole.columns, tables, but="person" if len(anonymous) == len(parts) else None)
    choices = checked_choices(**whole._asdict(), domain=domain, place=place)

    if domain is None:
        _refuse_mixed_domains(choices, tables, decimal)
    if len(parts) > 1:
        shared = set(whole.columns).intersection(*(part.columns for part in parts))
        refuse_copies(choices, tables, shared, named_by_file=bool(anonymous))
    if anonymous and person_pattern is None:
        longest = max(anonymous, key=lambda which: len(parts[which].answers))
        warn_of_pooled_people(choices[starts[longest] : starts[longest + 1]])
    warn_of_split_people(choices)
    warn_of_wrong_signs(choices)
    return choices


def read_questions(
    source: Choices | Source, decimal: str | None = None, domain: ArrayLike | None = None
) -> Choices:
    """A questionnaire, as ``questions=`` gives it. Any answers are ignored."""
    if isinstance(source, str) and source == "holt-laury":
        source = holt_laury()
    if not isinstance(source, Choices):
        layout = Layout(decimal=decimal)
        table = _read(source, layout)
        if table.frame.empty:
            raise InputError(f"There are no questions in {table.name}; add rows below the header.")
        table = replace(table, frame=table.frame.assign(**{table.find("choice") or "choice": None}))
        source = checked_choices(**layout.read(table)._asdict(), place=table.place)
    if len(source.people) > 1 or not len(source):
        raise InputError(
            f"The questionnaire has {len(source):,} rows and names {len(source.people):,} people; "
            "give each of its questions once, in the order in which they were asked."
        )
    return source if domain is None else source.on_domain(domain)


def _read(
    source: Source, layout: Layout, encoding: str | None = None, sheet: str | int | None = None
) -> Table:
    # Under a decimal comma, pandas must parse nothing: it would take 1.200 for 1.2.
    numeric = (lambda _: False) if layout.decimal == "," else layout.holds_numbers
    return read_table(source, layout.wants, numeric=numeric, encoding=encoding, sheet=sheet)


def _read_survey(
    survey: Survey, sources: list[Source], encoding: str | None, sheet: str | int | None
) -> Choices:
    tables = [
        read_table(one, survey.wants, numeric=lambda _: False, encoding=encoding, sheet=sheet)
        for one in sources
    ]
    answers, frames = zip(*map(survey.read, tables), strict=True)
    people = pd.concat(_spelled_alike(frames), ignore_index=True)
    if not any("person" in frame for frame in frames):
        people.insert(0, "person", people.index + 1)
    if people["person"].hasnans:
        raise InputError("Only some of the files have a person column; name it alike in all.")
    _set_types(people, tables)
    if (again := people["person"][people["person"].duplicated()]).size:
        warn(
            f"{label_key(again.iloc[0])!r} has more than one row, and all of them count as that "
            "person's answers. If a form was sent twice, delete one."
        )
    choices = answered_by_each(survey.questions, np.concatenate(answers), people)
    warn_of_split_people(choices)
    warn_of_wrong_signs(choices)
    return choices


def _set_types(columns: pd.DataFrame, tables: list[Table], but: str | None = None) -> None:
    """Type the columns once the tables are joined, so that a label is read alike in every file."""
    untyped = not all(table.has_own_index for table in tables)
    for name, column in columns.items():
        if name != but:
            columns[name] = typed(column, untyped_source=untyped, person=name == "person")


def saved_domains(table: Table, decimal: str | None = None) -> list[Domain]:
    """The domains of the interviews that saved a table's rows."""
    if not all(name in table.frame for name in DOMAIN_COLUMNS):
        return []
    ends = pd.DataFrame(read_numbers(table, DOMAIN_COLUMNS, decimal)).dropna().drop_duplicates()
    return [Domain(*pair) for pair in ends.to_numpy().tolist()]


def _refuse_mixed_domains(choices: Choices, tables: list[Table], decimal: str | None) -> None:
    """Refuse interviews that differ in their domain, or that reach beyond the other tables."""
    saved = [saved_domains(table, decimal) for table in tables]
    names = {repr(one): x.name for x, own in zip(tables, saved, strict=True) for one in own}
    if len(names) == 1:
        others = np.repeat([not own for own in saved], [len(table.frame) for table in tables])
        outcomes = choices.outcomes[others]
        if outcomes.size and (rest := Domain(outcomes.min(), outcomes.max())) != choices.domain:
            names[repr(rest)] = tables[saved.index([])].name
    if len(names) > 1:
        (one, here), (other, there) = list(names.items())[:2]
        raise InputError(
            f"{here} holds an interview on the domain {one}, and {there} has answers on {other}. "
            "Joining them would change the scale of everyone's utility. Read them apart, or give "
            "a domain= that covers both."
        )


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
        pd.concat(_spelled_alike(columns), ignore_index=True),
    )


def _spelled_alike(frames: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """The frames, with each column named as in the first that has it, whatever the letter case."""
    first = {plain(name): name for frame in reversed(frames) for name in frame}
    return [
        frame.rename(columns={x: first[plain(x)] for x in frame if first[plain(x)] not in frame})
        for frame in frames
    ]
