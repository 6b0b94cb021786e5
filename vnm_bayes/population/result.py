"""What `fit_population` returns."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.labels import ByLabel, label_key
from vnm_bayes.errors import InputError, check_level
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.links import log_probability
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.parallel import tracked
from vnm_bayes.population import tables
from vnm_bayes.population.cells import by_cell
from vnm_bayes.population.checks import Checks, checked
from vnm_bayes.population.effects import effects
from vnm_bayes.population.measures import Measures
from vnm_bayes.population.person import member
from vnm_bayes.population.posterior import PopulationDraws, Setting
from vnm_bayes.population.switching import multiple_switches
from vnm_bayes.result import display
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit, facts
from vnm_bayes.result.interval import interval_name
from vnm_bayes.result.summary import check_stake

if TYPE_CHECKING:
    import xarray as xr

# The flags of a study that also hold for each of its people.
PEOPLES_FLAGS = ("sampling", "noiseless")
TYPICAL = "typical person"


@dataclass(frozen=True, eq=False, repr=False)
class Population(Mapping[Hashable, Fit]):
    """A fitted study: a mapping from person to `Fit`, and a prior for new people.

    Where people answered under several conditions, ``population[person]`` is that person in their
    mean condition. `at` gives them in any other.

    Attributes
    ----------
    choices : Choices
        The study's rows, with those of anyone who gave no answers.
    by : str or None
        The column of groups.
    uncertainty : PopulationDraws
        The draws of the coefficients, the covariance and every person.

    Examples
    --------
    >>> population.typical.utility([0, 25, 100]).round(1)
    array([0. , 0.5, 1. ])
    >>> newcomer = vb.fit_bayes(choices[-20:], prior=population, seed=1, progress=False)
    """

    choices: Choices
    by: str | None
    uncertainty: PopulationDraws
    _flags: dict[str, str]
    _details: dict[str, Any]
    _progress: bool = True
    # Each person's, in their mean condition. A saved file does not keep them.
    _checks: list[Checks] | None = None

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    @property
    def flags(self) -> Mapping[str, str]:
        """What is awkward about the study: a code, and what to do. Empty if all is well."""
        return MappingProxyType(self._flags)

    @property
    def details(self) -> Mapping[str, Any]:
        """The worst ``r_hat`` and ``ess`` of all that is reported, and the ``seed``."""
        return MappingProxyType(self._details)

    @property
    def assumptions(self) -> Assumptions:
        """The shape, and any rival model."""
        return self.uncertainty.prior.assumptions

    @property
    def domain(self) -> Domain:
        """The outcomes at which everyone's utility is 0 and 1."""
        return self.choices.domain

    @cached_property
    def predictive(self) -> JointPrior:
        """What ``prior=population`` stands for: one more person, with any member's covariates."""
        return self.uncertainty.predictive()

    @cached_property
    def typical(self) -> Fit:
        """The people's mean curve and parameters, at their median precision, as a `Fit`.

        Its intervals are for that mean, and not for a person. Its certainty equivalents and loss
        aversion are those of this one curve; `summary` averages the people's own.
        """
        return self._typical({})

    @cached_property
    def groups(self) -> dict[Hashable, Fit]:
        """`typical` at each value of `by`, in sorted order. Empty without `by`."""
        if self.by is None:
            return {}
        levels = self.uncertainty.regressors.levels[self.by]
        return ByLabel((level, self._typical({self.by: level})) for level in levels)

    def at(self, person: Hashable = None, **values: Any) -> Fit:
        """Return one person, or the typical one, at some values of the formula's columns.

        Parameters
        ----------
        person : optional
            Whom to give. By default, the typical person, had everyone these values.
        **values
            As in ``cue="attend", age=30``. In any other column, people keep their own.

        Returns
        -------
        Fit
            With the answers that were given at those levels, if there are any.

        Examples
        --------
        >>> population.at(person=2).sigma == population[2].sigma
        True
        """
        setting = self.uncertainty.regressors.checked(values)
        if person is None:
            return self._typical(setting)
        if person not in self:
            raise InputError(f"Person {person!r} is not in this population; see list(population).")
        return self._member(self._index[person], setting)

    def summary(
        self,
        outcomes: ArrayLike | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        stake: float | None = None,
        level: float = 0.9,
    ) -> pd.DataFrame:
        """Tabulate the people's mean of each quantity, or their median for a ratio.

        The ratios are the precision, the noise, loss aversion and ``lambda``. The ``noise`` is
        sigma in money: the span from the questions' median worst outcome to their median best, over
        the log odds of choosing that best. Unlike the precision, it does not rest on the domain.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to give utility. By default, at the quartiles of the outcomes asked about.
        at : mapping, optional
            Values of the formula's columns to give everyone, as in ``{"cue": "attend"}``.
        stake : float, optional
            The loss at which to give loss aversion. By default, that of `Fit.summary`.
        level : float
            The level of the intervals, between 0 and 1.

        Returns
        -------
        DataFrame
            The posterior median ``estimate``, ``lower``, ``upper``, and the ``standard_error``
            that the interval's width implies.

        Examples
        --------
        >>> population.summary([25]).index.tolist()
        ['precision', 'noise', 'u(25)', 'certainty equivalent']
        """
        setting = self.uncertainty.regressors.checked(at or {})
        draws = self.uncertainty.summary(setting, self._measures(outcomes, stake))
        return tables.posterior_table(draws, level)

    def spread(
        self, outcomes: ArrayLike | None = None, *, stake: float | None = None, level: float = 0.9
    ) -> pd.DataFrame:
        """Tabulate the standard deviation between people who have the same covariates.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to give utility. By default, at the quartiles of the outcomes asked about.
        stake : float, optional
            The loss at which to give loss aversion. By default, that of `Fit.summary`.
        level : float
            The level of the intervals, between 0 and 1.

        Returns
        -------
        DataFrame
            ``estimate``, ``lower`` and ``upper`` for the quantities of `summary`, without the
            precision. A ratio's spread is that of its logarithm.

        Examples
        --------
        >>> bool(population.spread([50]).loc["u(50)", "estimate"] < 0.1)
        True
        """
        draws = self.uncertainty.spread(self._measures(outcomes, stake))
        return tables.posterior_table(draws, level).drop(columns="standard_error")

    def effects(
        self,
        outcomes: ArrayLike | None = None,
        *,
        baseline: Mapping[str, Hashable] | None = None,
        stake: float | None = None,
        level: float = 0.9,
    ) -> pd.DataFrame:
        """Tabulate how each term of the formula changes what `summary` shows.

        These are average marginal effects. A level, as in ``cue[regulate]``, is compared with its
        baseline, and a continuous column's effect is per unit. An interaction, as in
        ``age:cue[regulate]``, is how much the one changes the other's effect.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to give utility. By default, at the quartiles of the outcomes asked about.
        baseline : mapping, optional
            For any categorical column, the level to subtract. By default, the first when sorted.
        stake : float, optional
            The loss at which to give loss aversion. By default, that of `Fit.summary`.
        level : float
            The level of the intervals, between 0 and 1.

        Returns
        -------
        DataFrame
            By ``term`` and ``quantity``: the columns of `summary`, and the posterior probability
            that the effect is ``positive``. An effect of 0.1 on ``log noise`` is about 10% more.

        Examples
        --------
        >>> halves = study.with_columns(pd.DataFrame({"late": np.arange(600) >= 300}))
        >>> fit = vb.fit_population(halves, formula="late", family="crra", seed=1, progress=False)
        >>> fit.effects([25]).index[:2].tolist()
        [('late[True]', 'log noise'), ('late[True]', 'u(25)')]
        """
        if not self.uncertainty.regressors.terms:
            raise InputError("There are no terms; fit again with formula= or by= naming columns.")
        measures = self._measures(outcomes, stake)
        terms = effects(self.uncertainty, measures, {} if baseline is None else baseline)
        found = {term: tables.differences_table(draws, level) for term, draws in terms.items()}
        return pd.concat(found, names=["term"])

    def contrasts(
        self,
        outcomes: ArrayLike | None = None,
        *,
        baseline: Hashable = None,
        stake: float | None = None,
        level: float = 0.9,
    ) -> pd.DataFrame:
        """Tabulate how each value of `by` differs from a baseline; paired, where people met both.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to give utility. By default, at the quartiles of the outcomes asked about.
        baseline : optional
            The group to subtract. By default, the first when sorted.
        stake : float, optional
            The loss at which to give loss aversion. By default, that of `Fit.summary`.
        level : float
            The level of the intervals, between 0 and 1.

        Returns
        -------
        DataFrame
            That of `effects`, with labels such as ``"treated - control"``.
        """
        if self.by is None:
            raise InputError("There are no groups; use effects(), or fit again with by=.")
        regressors = self.uncertainty.regressors
        levels = regressors.levels[self.by]
        base = regressors.checked({self.by: levels[0] if baseline is None else baseline})
        table = self.effects(outcomes, baseline=base, stake=stake, level=level)
        labels = {f"{self.by}[{one}]": f"{one} - {base[self.by]}" for one in levels}
        return table.rename(labels, level="term").rename_axis([self.by, "quantity"])

    def to_frame(
        self, outcomes: ArrayLike | None = None, *, stake: float | None = None, level: float = 0.9
    ) -> pd.DataFrame:
        """Tabulate each person's covariates, `Fit.summary`, noise, log-likelihood and flags.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to give utility. By default, at the quartiles of the outcomes asked about.
        stake : float, optional
            The loss at which to give loss aversion. By default, that of `Fit.summary`.
        level : float
            The level of the intervals, between 0 and 1.

        Returns
        -------
        DataFrame
            A row for each person. Each quantity has its estimate, then ``lower``, ``upper`` and
            ``se``, the standard error that the interval's width implies. If there are price lists,
            ``multiple switches`` counts those in which the person switches more than once.
            The log-likelihood is that of the probabilities from `predict`.

        Examples
        --------
        >>> population.to_frame()["answers"].tolist()
        [200.0, 200.0, 200.0]
        >>> "u(25) lower" in population.to_frame([25])
        True
        """
        check_level(level)
        measures = self._measures(outcomes, stake)
        points = np.array(measures.outcomes)
        people = tracked(self.values(), "People", self._progress)
        rows = [
            tables.person_row(
                fit, points, stake, level, measures.noise(fit.uncertainty.sample.values)
            )
            | {"log-likelihood": score}
            for fit, score in zip(people, _log_likelihoods(self), strict=True)
        ]
        table = tables.people_table(rows, self, self._switches, interval_name(Draws.kind, level))
        for place, (name, column) in enumerate(self.uncertainty.regressors.between.items()):
            table.insert(place, name, column.array, allow_duplicates=True)
        return table

    def predict(self, choices: Choices | None = None) -> Floats:
        """Return the probability of A in each row, for the person and condition that it names.

        Someone who was left out for giving no answers is predicted as any new person would be.

        Parameters
        ----------
        choices : Choices, optional
            Questions inside the domain, with a ``person`` column and any of the formula's that
            vary within people. By default, the study's own.

        Returns
        -------
        ndarray
            A probability for each row, averaged over that person's draws.

        Examples
        --------
        >>> population.predict(study[:5]).shape
        (5,)
        """
        choices = self.choices if choices is None else choices
        check_choices(choices)
        known = set(map(label_key, self.choices.people))
        for person in choices.people:
            if label_key(person) not in known:
                raise InputError(
                    f"Person {person!r} is not in this population; for someone new, use "
                    "fit_bayes(their_choices, prior=population)."
                )
        choices, chances = choices.on_domain(self.domain), np.empty(len(choices))
        for rows, draws in draws_by_cell(self, choices):
            chances[rows] = draws.model.predict(draws.values, choices[rows])
        return chances

    def to_datatree(
        self, outcomes: ArrayLike | None = None, *, pointwise: bool = True
    ) -> "xr.DataTree":
        """Export for ArviZ.

        The ``posterior`` has the draws behind the tables: ``typical``, ``spread``, ``effects`` and
        ``people``. ``observed_data`` has each answer, and ``constant_data`` its ``respondent``.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to give utility. By default, at the quartiles of the outcomes asked about.
        pointwise : bool
            Whether to include ``log_likelihood`` and ``posterior_predictive``, which have a value
            for each draw and answer.

        Returns
        -------
        xarray.DataTree
            With those groups.

        Examples
        --------
        >>> population.to_datatree()["posterior"]["people"].dims
        ('chain', 'draw', 'person', 'quantity')
        """
        from vnm_bayes.population.export import datatree

        cells = (lambda answers: draws_by_cell(self, answers)) if pointwise else None
        return datatree(self.uncertainty, self._measures(outcomes, None), self._answers, cells)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one netCDF file that `load` reads back. An existing file is replaced atomically.

        Parameters
        ----------
        path : path
            The file to write, such as ``"study.nc"``.

        Examples
        --------
        >>> population.save(folder / "study.nc")
        >>> vb.load(folder / "study.nc")[1].sigma == population[1].sigma
        True
        """
        from vnm_bayes.population import storage

        facts = {"by": self.by, "flags": self._flags, "details": self._details}
        storage.write(path, self.choices, self.uncertainty, facts)

    def __getitem__(self, person: Hashable) -> Fit:
        return self._member(self._index[person], {})

    def __contains__(self, person: object) -> bool:
        return person in self._index

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._answers.people)

    def __len__(self) -> int:
        return len(self._index)

    @cached_property
    def _answers(self) -> Choices:
        return self.choices[self.choices.answered]

    @cached_property
    def _index(self) -> ByLabel[int]:
        return ByLabel((person, index) for index, person in enumerate(self))

    @cached_property
    def _rows(self) -> list[Indices]:
        return list(self._answers.rows_by_person().values())

    @cached_property
    def _switches(self) -> pd.Series:
        return multiple_switches(self._answers, self.uncertainty.regressors.cells)

    @cached_property
    def _usual_measures(self) -> Measures:
        return Measures.of(self.uncertainty.prior.model, self._answers)

    def _measures(self, outcomes: ArrayLike | None, stake: float | None) -> Measures:
        measures = replace(self._usual_measures, stake=stake)
        if stake is not None:
            check_stake(stake, self.domain)
        if outcomes is None:
            return measures
        return replace(measures, outcomes=tuple(self.domain.check(outcomes).ravel()))

    def _member(self, index: int, setting: Setting) -> Fit:
        draws, measures = self.uncertainty.person(index, setting), self._usual_measures
        if self._checks is None or setting:
            checks = checked(measures(draws.sample.values), measures)
        else:
            checks = self._checks[index]
        checks = checks | {"seed": self._details["seed"]}
        fit = member(self._answers_at(self._rows[index], setting), draws, self.assumptions, checks)
        codes = (code for code in PEOPLES_FLAGS if code in self._flags)
        shared = {code: f"Of the whole study: {self._flags[code]}" for code in codes}
        return replace(fit, _flags={**shared, **fit.flags})

    def _typical(self, setting: Setting) -> Fit:
        choices = self._answers_at(np.arange(len(self._answers)), setting).pooled()
        draws = self.uncertainty.typical(setting, self._usual_measures)
        return Fit(TYPICAL, choices, self.assumptions, draws, self._flags, self._details)

    def _answers_at(self, rows: Indices, setting: Setting) -> Choices:
        """Those of some rows that were given at a setting's levels; or all, if none was."""
        matching = rows[self.uncertainty.regressors.matching(setting, rows)]
        return self._answers[matching if matching.size else rows]

    def __repr__(self) -> str:
        return display.text_table(*_facts(self), self.flags)

    def _repr_html_(self) -> str:
        return display.html_table(*_facts(self), self.flags)


def draws_by_cell(
    population: Population, choices: Choices, rng: np.random.Generator | None = None
) -> Iterator[tuple[Indices, Preferences]]:
    """The rows of one person in one condition, with their draws. Anyone new is drawn afresh."""
    indices = np.array([population._index.get(person, -1) for person in choices.rows_by_person()])
    cells = by_cell(population.uncertainty, choices, indices, rng or np.random.default_rng(0))
    return iter(tracked(cells, "People and conditions", population._progress))


def _log_likelihoods(population: Population) -> Floats:
    """Each person's. Where a posterior is skewed, its mean curve can fit worse than guessing."""
    choices = population._answers
    log_odds = special.logit(population.predict(choices).clip(1e-15, 1 - 1e-15))
    terms = log_probability(log_odds, choices.answers * choices.counts, choices.counts)
    return np.array([terms[rows].sum() for rows in population._rows])


def _facts(population: Population) -> tuple[str, dict[str, str]]:
    typical, regressors = facts(population.typical)[1], population.uncertainty.regressors
    answers, switches, by = population.choices.n_answers, population._switches, population.by
    sizes = {} if by is None else regressors.table[by].value_counts()[regressors.levels[by]]
    spread = population.spread()["estimate"]
    rows = {
        "answers": f"{answers:,.10g} by {len(population):,} people on {population.domain}",
        "formula": regressors.formula if regressors.terms and by is None else "",
        "groups": ", ".join(f"{name} ({size:,})" for name, size in sizes.items()),
        "within people": ", ".join(regressors.table.columns.difference(regressors.between.columns)),
        "multiple switchers": "" if switches.empty else f"{(switches > 0).sum():,}",
        "typical utility": typical.get("utility", ""),
        "typical parameters": typical.get("parameters", ""),
        "typical noise": typical["noise"],
        "spread": ", ".join(f"{name} {value:.2g}" for name, value in spread.items()),
        "checks": typical["checks"],
    }
    heading = f"Population: {population.assumptions}"
    return heading, {name: value for name, value in rows.items() if value}
