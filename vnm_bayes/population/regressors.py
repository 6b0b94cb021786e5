"""A study's design matrix: what is known of each person, and of each condition that they met."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import linalg

from vnm_bayes.arrays import Floats, Indices, Mask
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.labels import find_label
from vnm_bayes.errors import InputError, is_number, warn
from vnm_bayes.population.formulas import columns_in

MOST_COLUMNS = 40


class Rows(NamedTuple):
    """Rows of the design matrix; and of its columns whose effects differ between people."""

    fixed: Floats
    varying: Floats


@dataclass(frozen=True, eq=False)
class Regressors:
    """A *cell* is one person under one set of the formula's values.

    `table` has those values for each cell, and `owners` its person, in rising order. `cells` gives
    the cell of each row of the choices. Beside the intercept, the columns of `Rows` are centred and
    orthonormal, so that no result depends on a covariate's units or on the order of its levels.
    """

    formula: str
    table: pd.DataFrame
    owners: Indices
    cells: Indices

    @classmethod
    def of(cls, choices: Choices, formula: str) -> Self:
        """For choices that all have an answer."""
        table = covariates(choices, columns_in(formula))
        people = pd.factorize(choices.column("person"))[0]
        codes = np.array([people, *(pd.factorize(table[name])[0] for name in table)])
        _, first, cells = np.unique(codes, axis=1, return_index=True, return_inverse=True)
        regressors = cls(formula, table.iloc[first].reset_index(drop=True), people[first], cells)
        regressors._check()
        return regressors

    @cached_property
    def levels(self) -> dict[str, list[Hashable]]:
        """The values of each categorical column, sorted. The first is the usual baseline."""
        return {
            str(name): pd.Index(state["categories"]).tolist()
            for factor, (kind, state) in self._spec.encoder_state.items()
            if kind.value == "categorical"
            for name in self._columns_of(self._spec.factor_variables[factor])
        }

    @cached_property
    def terms(self) -> list[tuple[str, ...]]:
        """The columns in each term. Terms in the same columns, as of a polynomial, count as one."""
        found = (self._columns_of(used) for used in self._spec.term_variables.values())
        return [term for term in dict.fromkeys(found) if term]

    @cached_property
    def between(self) -> pd.DataFrame:
        """Each person's values, in the columns where no one has two."""
        by_person = self.table.groupby(self.owners)
        constant = [name for name in self.table if by_person[name].nunique().max() == 1]
        return self.table[constant].iloc[self._starts]

    def rows(self, table: pd.DataFrame) -> Rows:
        """For any values of the formula's columns."""
        matrix = self._matrix(table)
        return Rows(matrix @ self._whitening.fixed, matrix @ self._whitening.varying)

    @cached_property
    def observed(self) -> Rows:
        """For each cell."""
        return self.rows(self.table)

    def by_person(self, values: Mapping[str, Any]) -> Rows:
        """Each person's mean row, if they had these values and kept their others."""
        table = self.table.copy()
        for name, value in values.items():
            table[name] = value
        counts = np.bincount(self.owners)[:, None]
        return Rows(*(np.add.reduceat(rows, self._starts) / counts for rows in self.rows(table)))

    @cached_property
    def loadings(self) -> Floats:
        """For each person, the matrix A with ``fixed = varying @ A`` in all of their cells."""
        fixed, varying = (np.split(rows, self._starts[1:]) for rows in self.observed)
        return np.array(
            [np.linalg.lstsq(*own, 1e-9)[0] for own in zip(varying, fixed, strict=True)]
        )

    def checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """A user's values for some of the columns, with levels spelled as the study spells them."""
        found = {}
        for name, value in values.items():
            if name not in self.table:
                have = ", ".join(map(repr, self.table)) or "no columns"
                raise InputError(f"{name!r} is not in this study's formula, which has {have}.")
            if name in self.levels:
                value = self.levels[name][find_label(self.levels[name], value, name)[0]]
            elif not is_number(value):
                raise InputError(
                    f"{name}={value!r} is not a number, and that column is continuous."
                )
            elif not (low := self.table[name].min()) <= value <= (high := self.table[name].max()):
                warn(
                    f"{name}={value:g} is outside the study's range, {low:g} to {high:g}, so this "
                    "is an extrapolation."
                )
            found[name] = value
        return found

    def baselines(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The level with which each categorical column's others are compared."""
        if not isinstance(values, Mapping):
            raise InputError(f"The baseline {values!r} must map columns to levels: {self.levels}.")
        for name in values:
            if name in self.table and name not in self.levels:
                raise InputError(
                    f"{name!r} is continuous, and has no baseline. To take its values as levels, "
                    f"write C({name}) in the formula."
                )
        return {name: levels[0] for name, levels in self.levels.items()} | self.checked(values)

    def matching(self, values: Mapping[str, Any], rows: Indices) -> Mask:
        """Which of some rows of the choices have these values, where they are a level."""
        found = np.ones(len(rows), dtype=bool)
        for name in values.keys() & self.levels.keys():
            found &= (self.table[name] == values[name]).to_numpy()[self.cells[rows]]
        return found

    @cached_property
    def _starts(self) -> Indices:
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    @cached_property
    def _spec(self) -> Any:
        import formulaic

        try:
            with np.errstate(all="ignore"):
                matrix = formulaic.model_matrix(
                    self.formula, self.table, context={}, na_action="ignore"
                )
        except formulaic.errors.FormulaicError as error:
            raise InputError(f"formula={self.formula!r} cannot be computed: {error}") from None
        return matrix.model_spec

    def _columns_of(self, variables: set[str]) -> tuple[str, ...]:
        return tuple(name for name in self.table if name in variables)

    def _matrix(self, table: pd.DataFrame) -> Floats:
        if table.columns.empty:
            return np.ones((len(table), 1))
        # Levels such as True and False would otherwise pass for numbers.
        table = table.astype(self.table.select_dtypes(exclude="number").dtypes.to_dict())
        with np.errstate(all="ignore"):
            matrix = self._spec.get_model_matrix(table).to_numpy(dtype=float)
        if not np.isfinite(matrix).all():
            row, column = np.argwhere(~np.isfinite(matrix))[0]
            raise InputError(
                f"The term {self._spec.column_names[column]} is not finite at "
                f"{table.iloc[row].to_dict()}; change the term, or the value."
            )
        return np.asarray(matrix)

    @cached_property
    def _whitening(self) -> Rows:
        """The maps from formulaic's columns to those of `Rows`."""
        matrix = self._matrix(self.table)
        weighted = (
            matrix / np.sqrt(np.bincount(self.owners)[self.owners] * len(self._starts))[:, None]
        )

        def orthonormalising(columns: list[int]) -> Floats:
            triangle = np.linalg.qr(weighted[:, columns], mode="r")
            triangle *= np.sign(triangle.diagonal())[:, None]
            return np.asarray(np.eye(matrix.shape[1])[:, columns] @ linalg.inv(triangle))

        everything = list(range(matrix.shape[1]))
        standard = matrix @ orthonormalising(everything)
        people = [own for own in np.split(standard, self._starts[1:]) if len(own) > 1]
        # In `age * cue`, a person's own effect of the cue leaves none for the interaction to add.
        ranks = [
            sum(np.linalg.matrix_rank(own[:, : column + 1], 1e-7) for own in people)
            for column in everything
        ]
        varying = [0, *(1 + np.flatnonzero(np.diff(ranks))).tolist()]
        return Rows(orthonormalising(everything), orthonormalising(varying))

    def _check(self) -> None:
        for name in self.table:
            if name.casefold() == "person":
                raise InputError("The model already has a curve for each person; leave that out.")
            if name in self.levels and set(self.levels[name]) != set(self.table[name]):
                raise InputError(
                    f"The formula makes levels from a function of {name!r}; compute that as a "
                    "column of its own."
                )
            if name in self.levels and not re.search(rf"C\(\s*`?{re.escape(name)}", self.formula):
                _check_stray_text(name, self.table[name])
            if self.table[name].nunique() < 2:
                raise InputError(
                    f"{name!r} needs 2 or more values, not 1, to have an effect; leave it out."
                )
        matrix = self._matrix(self.table)
        if matrix.shape[1] > MOST_COLUMNS:
            raise InputError(
                f"{self.formula!r} makes {matrix.shape[1]:,} columns, and at most {MOST_COLUMNS} "
                "can be fitted. Check for numbers that were read as text, or merge some levels."
            )
        scaled = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
        for column in range(1, matrix.shape[1]):
            if np.linalg.matrix_rank(scaled[:, : column + 1], 1e-9) <= column:
                raise InputError(
                    f"In these choices, {self._spec.column_names[column]} follows from the terms "
                    "before it, as when no one has some combination of levels. Its effect cannot "
                    "be told from theirs, so leave one out."
                )


def _check_stray_text(name: str, column: pd.Series) -> None:
    """One word among numbers would make each number a level."""
    values = column.drop_duplicates().astype(str)
    words = values[pd.to_numeric(values, errors="coerce").isna()]
    if len(words) and len(values) > 4 * len(words):
        raise InputError(
            f"{name!r} holds numbers, and also {words.iloc[0]!r}. Correct that, or leave those "
            f"rows out; or to take each value as a level, write C({name})."
        )


def covariates(choices: Choices, names: list[str]) -> pd.DataFrame:
    """Some columns, each as numbers or as levels, with no blanks."""
    table = pd.DataFrame(index=range(len(choices)))
    for name in names:
        column = choices.column(name)
        if column.isna().any():
            person = choices.column("person")[column.isna()].tolist()[0]
            raise InputError(
                f"Person {person!r} has a blank {name!r}; fill it in, or leave those rows out "
                f"with choices[choices.column({name!r}).notna()]."
            )
        if isinstance(column.dtype, pd.CategoricalDtype):
            table[name] = column.cat.remove_unused_categories()
        else:
            column = column.infer_objects()
            table[name] = column.to_numpy(None if column.dtype.kind in "iuf" else object)
    return table
