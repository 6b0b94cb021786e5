"""What `fit_population` returns."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.labels import ByLabel, find_label, label_key
from vnm_bayes.errors import InputError, check_level
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.parallel import tracked
from vnm_bayes.population.hierarchy import State
from vnm_bayes.population.members import answering_people
from vnm_bayes.population.person import checked_member
from vnm_bayes.population.posterior import PopulationDraws
from vnm_bayes.population.tables import contrast, medians, people_table, person_row
from vnm_bayes.result import display
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.fit import facts as fit_facts
from vnm_bayes.result.interval import interval_name
from vnm_bayes.result.summary import named_outcomes, typical_outcomes

# The dimensions of each part of a `State`.
DIMENSIONS = (("group", "row"), ("row", "column"), ("person", "row"))
# The flags of a study that also hold for each of its people.
PEOPLES_FLAGS = ("sampling", "noiseless")


@dataclass(frozen=True, eq=False, repr=False)
class Population(Mapping[Hashable, Fit]):
    """A fitted study: a mapping from person to `Fit`, and a prior for new people.

    A person whose draws fail their checks, as is common after the approximate method, is sampled
    again when asked for, with the population as prior; in a small group, they may be flagged.

    Attributes
    ----------
    method : {"full", "approximate"}
        The sampler that was used: NUTS, or Gibbs.
    choices : Choices
        The study's rows, with those of anyone who gave no answers.
    by : str or None
        The column of groups.
    uncertainty : PopulationDraws
        The draws of the group means, the covariance and every person.

    Examples
    --------
    >>> population.typical.utility([0, 25, 100]).round(1)
    array([0. , 0.5, 1. ])
    >>> newcomer = vb.fit_bayes(choices[-20:], prior=population, seed=1, progress=False)
    """

    method: str
    choices: Choices
    by: str | None
    uncertainty: PopulationDraws
    _flags: dict[str, str]
    _details: dict[str, Any]
    _progress: bool = True
    _fits: dict[int, Fit] = field(default_factory=dict)

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    @property
    def flags(self) -> Mapping[str, str]:
        """What is awkward about the study: a code, and what to do. Empty if all is well."""
        return MappingProxyType(self._flags)

    @property
    def details(self) -> Mapping[str, Any]:
        """How the sampler was checked, and its ``seed``."""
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
        """What ``prior=population`` stands for: a person from any of the groups."""
        return self.uncertainty.predictive()

    @cached_property
    def typical(self) -> Fit:
        """The population's mean curve, at its median precision, as a `Fit`.

        Its intervals are for that mean, and not for a person.
        """
        return self._typical(self._members, None)

    @cached_property
    def groups(self) -> dict[Hashable, Fit]:
        """`typical` for each group, in order of appearance. Empty without `by`."""
        if self.by is None:
            return {}
        codes, names = pd.factorize(self._members.column(self.by))
        return ByLabel(
            (name, self._typical(self._members[codes == group], group))
            for group, name in enumerate(names.tolist())
        )

    def spread(self, outcomes: ArrayLike | None = None, *, level: float = 0.9) -> pd.DataFrame:
        """Tabulate the standard deviation between people of one group, with its interval.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to give the spread of utility. By default, at the quartiles of those asked about.
        level : float
            The level of the intervals, between 0 and 1.

        Returns
        -------
        DataFrame
            The posterior median ``estimate``, ``lower`` and ``upper``. The rows are utility at each
            outcome, the log of the precision unless it was fixed, and any rival parameters.

        Examples
        --------
        >>> bool(population.spread([50]).loc["u(50)", "estimate"] < 0.1)
        True
        """
        points = named_outcomes(self._outcomes(outcomes))
        deviations, names = self.uncertainty.spread(np.array([*points.values()]))
        return medians(
            dict(zip([*points, *names], np.moveaxis(deviations, -1, 0), strict=True)), level
        )

    def contrasts(
        self, outcomes: ArrayLike | None = None, *, baseline: Hashable = None, level: float = 0.9
    ) -> pd.DataFrame:
        """Tabulate how each group's typical person differs from a baseline group's.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to compare utility. By default, at the quartiles of those asked about.
        baseline : optional
            The group to subtract. By default, the first.
        level : float
            The level of the intervals, between 0 and 1.

        Returns
        -------
        DataFrame
            By group and quantity: the median difference, its interval, and the posterior
            probability that it is ``positive``. The quantities are those of `Fit.summary`.
        """
        if self.by is None:
            raise InputError("There are no groups; fit again with by= naming their column.")
        names, points = list(self.groups), self._outcomes(outcomes)
        base = 0 if baseline is None else find_label(names, baseline, self.by)[0]
        typicals = list(self.groups.values())
        tables = {
            f"{names[group]} - {names[base]}": contrast(typical, typicals[base], points, level)
            for group, typical in enumerate(typicals)
            if group != base
        }
        return pd.concat(tables, names=[self.by])

    def to_frame(self, outcomes: ArrayLike | None = None, *, level: float = 0.9) -> pd.DataFrame:
        """Tabulate each person's group, ``answers``, `Fit.summary` and ``flags``.

        Parameters
        ----------
        outcomes : array_like, optional
            Where to give utility. By default, at the quartiles of the outcomes asked about.
        level : float
            The level of the intervals, between 0 and 1.

        Returns
        -------
        DataFrame
            A row for each person. Each quantity has its estimate, then ``lower`` and ``upper``
            columns.

        Examples
        --------
        >>> population.to_frame()["answers"].tolist()
        [200.0, 200.0, 200.0]
        >>> "u(25) lower" in population.to_frame([25])
        True
        """
        check_level(level)
        people = tracked(self, "People", self._progress)
        points = self._outcomes(outcomes)
        rows = [person_row(_uncached_copy(self[person]), points, level) for person in people]
        table = people_table(rows, self, interval_name(Draws.kind, level)).drop(
            columns=["shape", "error"]
        )
        if self.by is not None:
            table.insert(
                0, self.by, pd.Index(self.groups)[self.uncertainty.groups], allow_duplicates=True
            )
        return table

    def predict(self, choices: Choices | None = None) -> Floats:
        """Return the probability of A in each row, for the person whom that row names.

        Someone who was left out for giving no answers is predicted as any new person would be.

        Parameters
        ----------
        choices : Choices, optional
            Questions inside the domain, with a ``person`` column. By default, the study's own.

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
        choices, chances = choices.on_domain(self.domain), np.empty(len(choices))
        for person, rows in tracked(choices.rows_by_person().items(), "People", self._progress):
            if person in self:
                values = self[person].uncertainty.people.values
            elif label_key(person) in map(label_key, self.choices.people):
                values = self.predictive.draw(2000, np.random.default_rng(0))
            else:
                raise InputError(
                    f"Person {person!r} is not in this population; for someone new, use "
                    "fit_bayes(their_choices, prior=population)."
                )
            chances[rows] = self.predictive.model.predict(values, choices[rows])
        return chances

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
        import xarray as xr

        from vnm_bayes.result import netcdf

        posterior = self.uncertainty
        facts = {
            "method": self.method,
            "by": self.by,
            "assumptions": self.assumptions.to_json(),
            "flags": self._flags,
            "details": self._details,
        }
        parts = zip(State._fields, DIMENSIONS, posterior.state, strict=True)
        draws = {name: (("chain", "draw", *dims), values) for name, dims, values in parts}
        groups = {
            "choices": netcdf.choices_group(self.choices),
            "joint_prior": netcdf.prior_group(posterior.prior),
            "draws": xr.Dataset(draws | {"groups": ("person", posterior.groups)}),
        }
        netcdf.write(path, "Population", groups, facts)

    def __getitem__(self, person: Hashable) -> Fit:
        index = self._index[person]
        if index not in self._fits:
            self._fits[index] = self._sampled(index)
        return self._fits[index]

    def __contains__(self, person: object) -> bool:
        return person in self._index

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._members.people)

    def __len__(self) -> int:
        return len(self._index)

    @cached_property
    def _members(self) -> Choices:
        return answering_people(self.choices)

    @cached_property
    def _index(self) -> ByLabel[int]:
        return ByLabel((person, index) for index, person in enumerate(self))

    @cached_property
    def _rows(self) -> list[Indices]:
        return list(self._members.rows_by_person().values())

    def _sampled(self, index: int) -> Fit:
        choices, seed = self._members[self._rows[index]], self._details["seed"]
        fit = checked_member(choices, self.uncertainty, index, seed)
        shared = {code: self._flags[code] for code in PEOPLES_FLAGS if code in self._flags}
        return replace(fit, _flags={**shared, **fit.flags})

    def _typical(self, choices: Choices, group: int | None) -> Fit:
        draws = self.uncertainty.typical(group)
        return Fit(
            "typical person", choices.pooled(), self.assumptions, draws, self._flags, self._details
        )

    def _outcomes(self, outcomes: ArrayLike | None) -> Floats:
        return (
            typical_outcomes(self._members)
            if outcomes is None
            else self.domain.check(outcomes).ravel()
        )

    def __repr__(self) -> str:
        return display.text_table(*facts(self), self.flags)

    def _repr_html_(self) -> str:
        return display.html_table(*facts(self), self.flags)


def _uncached_copy(fit: Fit) -> Fit:
    """A copy to cache curves on, as those of thousands of people would fill the memory."""
    draws = fit.uncertainty
    assert isinstance(draws, Draws)
    return replace(fit, uncertainty=replace(draws, sample=replace(draws.sample)))


def facts(population: Population) -> tuple[str, dict[str, str]]:
    typical = fit_facts(population.typical)[1]
    sizes = zip(population.groups, np.bincount(population.uncertainty.groups), strict=False)
    spread = population.spread()["estimate"]
    answers = population.choices.n_answers
    rows = {
        "answers": f"{answers:,.10g} by {len(population):,} people on {population.domain}",
        "groups": ", ".join(f"{name} ({size:,})" for name, size in sizes),
        "typical utility": typical.get("utility", ""),
        "typical parameters": typical.get("parameters", ""),
        "typical noise": typical["noise"],
        "spread": ", ".join(f"{name} {value:.2g}" for name, value in spread.items()),
        "checks": typical["checks"],
    }
    heading = f"Population: {population.method} sampling, {population.assumptions}"
    return heading, {name: value for name, value in rows.items() if value}
