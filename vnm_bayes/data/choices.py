"""Questions with their answers."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, Indices, Mask, freeze
from vnm_bayes.data.branches import Place, check_inside, dominant, settle_questions
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.labels import find_label
from vnm_bayes.data.lottery import Lottery, as_lottery
from vnm_bayes.errors import InputError

# The share of each answer that goes to lottery A.
ANSWERS = {"A": 1.0, "B": 0.0, "tie": 0.5}
POOLED_PERSON = "pooled_person"
NO_COLUMNS = pd.DataFrame()


class Question(NamedTuple):
    """Two lotteries to choose between.

    Attributes
    ----------
    a : Lottery
        Option A.
    b : Lottery
        Option B.
    """

    a: Lottery
    b: Lottery


@dataclass(frozen=True, eq=False, repr=False)
class Choices:
    """Questions between two lotteries, with the answers so far.

    Get one from `read_choices`, `simulate` or `Choices.from_questions`. ``choices[3]`` is a
    question; a slice, a mask or a list of rows gives `Choices` on the same domain.

    Attributes
    ----------
    outcomes : ndarray, shape (rows, 2, branches)
        The amounts of lotteries A and B.
    probabilities : ndarray, shape (rows, 2, branches)
        Their probabilities. Padding has probability 0.
    answers : ndarray
        1 for A, 0 for B, 0.5 for a tie, NaN if not answered.
    counts : ndarray
        How many times each row was answered so.
    domain : (float, float)
        The outcomes at which utility is 0 and 1.
    small_stake : float
        The smallest non-zero stake of the study. The prior resolves curves down to this size.

    Examples
    --------
    >>> gamble, sure = vb.Lottery({0: 0.5, 40: 0.5}), vb.Lottery({15: 1})
    >>> choices = vb.Choices.from_questions([(gamble, sure), (sure, gamble)], ["B", "A"])
    >>> choices
    <Choices: 2 answers on 3 outcomes in (0, 40)>
    >>> choices[0].b
    Lottery({15: 1})
    """

    outcomes: Floats
    probabilities: Floats
    answers: Floats
    counts: Floats
    domain: Domain
    small_stake: float
    _columns: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        freeze(self.outcomes, self.probabilities, self.answers, self.counts)

    @classmethod
    def from_questions(
        cls,
        questions: Iterable[tuple[Lottery, Lottery]],
        answers: Iterable[str | None] | None = None,
        *,
        domain: ArrayLike | None = None,
    ) -> "Choices":
        """Build choices from pairs of lotteries and their answers.

        Parameters
        ----------
        questions : iterable of (Lottery, Lottery)
            Lotteries A and B. A mapping from outcome to probability will do for each.
        answers : iterable of str or None, optional
            ``"A"``, ``"B"``, ``"tie"`` or None for each question. By default, none is answered.
        domain : (float, float), optional
            The outcomes at which utility is 0 and 1. By default, the lowest and the highest.

        Returns
        -------
        Choices
            A row for each question.

        Examples
        --------
        >>> vb.Choices.from_questions([({10: 1}, {0: 0.5, 30: 0.5})], ["A"])
        <Choices: 1 answers on 3 outcomes in (0, 30)>
        """
        pairs = [(as_lottery(a), as_lottery(b)) for a, b in questions]
        given = [None] * len(pairs) if answers is None else list(answers)
        if len(given) != len(pairs):
            raise InputError(
                f"There are {len(pairs)} questions and {len(given)} answers; give one answer "
                "for each question, or None where there is none."
            )
        width = max((len(lottery.outcomes) for pair in pairs for lottery in pair), default=1)
        branches = np.full((2, len(pairs), 2, width), np.nan)
        for row, pair in enumerate(pairs):
            for side, lottery in enumerate(pair):
                branches[:, row, side, : len(lottery.outcomes)] = (
                    lottery.outcomes,
                    lottery.probabilities,
                )
        shares = [answer_share(answer, f"Row {row}") for row, answer in enumerate(given, 1)]
        return checked_choices(*branches, answers=np.array(shares, dtype=float), domain=domain)

    def __len__(self) -> int:
        return len(self.answers)

    @overload
    def __getitem__(self, rows: int) -> Question: ...
    @overload
    def __getitem__(self, rows: slice | Sequence[int] | Indices | Mask) -> Self: ...
    def __getitem__(self, rows: Any) -> Question | Self:
        if isinstance(rows, int | np.integer):
            lotteries = (
                Lottery(pd.Series(probabilities).groupby(outcomes).sum().to_dict())
                for outcomes, probabilities in zip(
                    self.outcomes[rows], self.probabilities[rows], strict=True
                )
            )
            return Question(*lotteries)
        columns = self._columns
        return replace(
            self,
            outcomes=self.outcomes[rows],
            probabilities=self.probabilities[rows],
            answers=self.answers[rows],
            counts=self.counts[rows],
            _columns=columns.iloc[rows].reset_index(drop=True) if columns.shape[1] else columns,
        )

    def __iter__(self) -> Iterator[Question]:
        return (self[row] for row in range(len(self)))

    @property
    def answered(self) -> Mask:
        """Which rows hold an answer."""
        return ~np.isnan(self.answers) & (self.counts > 0)

    @property
    def n_answers(self) -> float:
        """The number of answers, with repeats."""
        return float(self.counts[self.answered].sum())

    @cached_property
    def _people(self) -> tuple[Hashable, ...]:
        return tuple(self._columns["person"].unique().tolist()) if "person" in self._columns else ()

    @property
    def people(self) -> list[Hashable]:
        """The values of the ``person`` column, in order of appearance."""
        return list(self._people)

    @property
    def columns(self) -> pd.DataFrame:
        """A copy of the columns that came with the table, such as ``person``."""
        return self._columns.copy()

    def column(self, name: str) -> pd.Series:
        """One of the columns that came with the table, such as ``"treatment"``.

        Parameters
        ----------
        name : str
            Its name, in any letter case.

        Returns
        -------
        Series
            A copy, with a value for each row.

        Examples
        --------
        >>> study.column("person").head(3).tolist()
        [1, 2, 3]
        """
        matches = [have for have in self._columns if str(have).casefold() == name.casefold()]
        if not matches:
            have = ", ".join(map(repr, self._columns)) or "only lotteries and answers"
            raise InputError(f"There is no column {name!r}; these choices have {have}.")
        return self._columns[name if name in matches else matches[0]].copy()

    def select(self, **values: Any) -> Self:
        """Keep the rows with the given values, on the same domain.

        Parameters
        ----------
        **values
            A column and a value, or a list of values. 1 and "1" match alike.

        Returns
        -------
        Choices
            The rows that match in every column.

        Examples
        --------
        >>> study.select(person=2).people
        [2]
        """
        keep = np.ones(len(self), dtype=bool)
        for name, wanted in values.items():
            codes, present = pd.factorize(self.column(name))
            listed = wanted if pd.api.types.is_list_like(wanted) else [wanted]
            keep &= np.isin(codes, [i for one in listed for i in find_label(present, one, name)])
        if not keep.any():
            raise InputError(f"No row has all of {values}; select by fewer columns.")
        return self[keep]

    def rows_by_person(self) -> dict[Hashable, Indices]:
        """The positions of each person's rows, in order of appearance.

        Returns
        -------
        dict
            Each person, with an array of positions.

        Examples
        --------
        >>> study.rows_by_person()[2][:3].tolist()
        [1, 4, 7]
        """
        if "person" not in self._columns:
            raise InputError(
                "These choices have no person column; name it with read_choices(person=)."
            )
        rows = self._columns.groupby("person", sort=False).indices
        return {person: rows[person] for person in self._people}

    def pooled(self) -> Self:
        """Fit one curve to everyone's answers. Intervals then allow for clustering by person.

        Returns
        -------
        Choices
            The same rows, with the ``person`` column renamed ``pooled_person``.

        Examples
        --------
        >>> study.pooled().people
        []
        """
        if "person" not in self._columns:
            return self
        kept = self._columns.drop(columns=POOLED_PERSON, errors="ignore")
        return replace(self, _columns=kept.rename(columns={"person": POOLED_PERSON}))

    @property
    def is_pooled(self) -> bool:
        """Whether these choices come from `pooled`."""
        return POOLED_PERSON in self._columns

    def with_columns(self, columns: pd.DataFrame) -> Self:
        """Add or replace columns, such as ``person``.

        Parameters
        ----------
        columns : DataFrame
            With a row for each of these, in their order.

        Returns
        -------
        Choices
            The same rows, with these columns first.
        """
        if len(columns) != len(self):
            raise InputError(
                f"There are {len(self):,} rows, and the columns have {len(columns):,}."
            )
        kept = self._columns.drop(columns=columns.columns, errors="ignore")
        return replace(self, _columns=pd.concat([columns.reset_index(drop=True), kept], axis=1))

    def on_domain(self, domain: ArrayLike) -> Self:
        """The same choices with utility 0 and 1 at other outcomes.

        Parameters
        ----------
        domain : (float, float)
            The new ends, between which every outcome must lie.

        Returns
        -------
        Choices
            The same rows.

        Examples
        --------
        >>> choices.on_domain((0, 200)).domain
        (0, 200)
        """
        declared = Domain.declared(domain)
        check_inside(declared, self.outcomes, _row_number)
        return replace(self, domain=declared)

    def one_by_one(self) -> Self:
        """The answered rows, with each whole-number count written out as that many rows.

        Returns
        -------
        Choices
            Rows whose count is 1, or a fraction.

        Examples
        --------
        >>> len(vb.read_choices(choices[:2].to_frame().assign(count=3)).one_by_one())
        6
        """
        repeats = np.where(self.counts % 1, 1, self.counts).astype(int) * self.answered
        rows = np.repeat(np.arange(len(self)), repeats)
        return replace(self[rows], counts=self.counts[rows] / repeats[rows])

    def dominant(self) -> Floats:
        """Find the lotteries that first-order stochastically dominate their rival.

        Returns
        -------
        ndarray
            For each row, 1 if A dominates B, 0 if B dominates A, or else NaN.

        Examples
        --------
        >>> vb.Choices.from_questions([({10: 1}, {5: 1})]).dominant().tolist()
        [1.0]
        """
        return dominant(self.outcomes, self.probabilities)

    def summary(self) -> pd.Series:
        """Count the people, answers, unanswered rows, outcomes and dominance violations.

        A violation is the choice of a lottery that is worse for everyone who likes money.

        Returns
        -------
        Series
            The counts, by name.

        Examples
        --------
        >>> int(study.summary()["people"])
        3
        """
        better = self.dominant()
        counts = {
            "people": max(len(self._people), 1),
            "answers": self.n_answers,
            "unanswered": np.isnan(self.answers).sum(),
            "outcomes": len(pd.unique(self.outcomes.ravel(order="K"))),
            "answers with a dominant option": self.counts[self.answered & (better >= 0)].sum(),
            "dominance violations": self.counts[self.answers == 1 - better].sum(),
        }
        return pd.Series(counts, dtype=float if (self.counts % 1).any() else "int64")

    def to_frame(self) -> pd.DataFrame:
        """Return the standard table, which `read_choices` reads back.

        Returns
        -------
        DataFrame
            A row for each answer, with the other columns first.

        Examples
        --------
        >>> vb.Choices.from_questions([({10: 1}, {0: 0.5, 30: 0.5})], ["A"]).to_frame()
           a_x1  a_p1  b_x1  b_p1  b_x2  b_p2 choice
        0  10.0   1.0   0.0   0.5  30.0   0.5      A
        """
        table: dict[Hashable, Any] = dict(self._columns.items())
        for side, branch in np.ndindex(self.outcomes.shape[1:]):
            used = self.probabilities[:, side, branch] > 0
            if branch == 0 or self.probabilities[:, side, branch:].any():
                for kind, values in (("x", self.outcomes), ("p", self.probabilities)):
                    name = f"{'ab'[side]}_{kind}{branch + 1}"
                    table[name] = np.where(used, values[:, side, branch], np.nan)
        table["choice"] = pd.Series(self.answers).map({v: k for k, v in ANSWERS.items()})
        if (self.counts != 1).any():
            table["count"] = self.counts
        return pd.DataFrame(table)

    def __repr__(self) -> str:
        unanswered = int(np.isnan(self.answers).sum())
        parts = [
            f"{self.n_answers:,.10g} answers" if unanswered < len(self) else "",
            f"by {len(self._people):,} people" if len(self._people) > 1 else "",
            "and" if 0 < unanswered < len(self) else "",
            f"{unanswered:,} unanswered questions" if unanswered else "",
            f"on {len(np.unique(self.outcomes)):,} outcomes in {self.domain}",
        ]
        return f"<Choices: {' '.join(filter(None, parts))}>"


def check_choices(choices: object, name: str = "choices") -> None:
    if not isinstance(choices, Choices):
        raise InputError(
            f"{name} is a {type(choices).__name__}, not Choices; pass a table or a path through "
            "read_choices first."
        )


def answered_rows(choices: Choices) -> Choices:
    """The rows that hold an answer. Other columns are slow to index, and may be left out."""
    answered = choices.answered
    return choices if answered.all() else replace(choices, _columns=NO_COLUMNS)[answered]


def _row_number(row: int) -> str:
    return f"Row {row + 1}"


def checked_choices(
    outcomes: Floats,
    probabilities: Floats,
    *,
    answers: Floats | None = None,
    counts: Floats | None = None,
    columns: pd.DataFrame | None = None,
    domain: ArrayLike | None = None,
    place: Place = _row_number,
) -> Choices:
    """Check arrays of shape (rows, 2, branches), padded with NaN, and keep them as `Choices`."""
    rows = len(outcomes)
    if rows == 0 and domain is None:
        raise InputError("There are no questions and no answers; give at least one row.")

    ends, small_stake = settle_questions(outcomes, probabilities, place)
    if rows and ends.is_a_point:
        raise InputError(
            f"{place(0)} and every other row pay only {ends.low:,.10g}. Utility needs at least two "
            "distinct outcomes; check the outcome columns."
        )
    if domain is not None:
        ends = Domain.declared(domain)
        check_inside(ends, outcomes, place)
    return Choices(
        outcomes,
        probabilities,
        np.full(rows, np.nan) if answers is None else answers,
        np.ones(rows) if counts is None else counts,
        ends,
        small_stake if rows else ends.width / 100,
        pd.DataFrame() if columns is None else columns,
    )


def answer_share(answer: object, place: str) -> float:
    """The share of an answer that goes to A; NaN for a blank."""
    text = "" if pd.isna(answer) else str(answer).strip().casefold()
    shares = {"": np.nan} | {name.casefold(): share for name, share in ANSWERS.items()}
    if text not in shares:
        raise InputError(f"{place} has the answer {answer!r}; write 'A', 'B', 'tie' or None.")
    return shares[text]
