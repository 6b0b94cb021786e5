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
from vnm_bayes.backends import bayes
from vnm_bayes.backends.sampling import Standard, convergence
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.labels import find_label, label_key
from vnm_bayes.errors import InputError, check_level
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.prior import TraitPrior
from vnm_bayes.parallel import run_all
from vnm_bayes.population.each import person_row, person_seed
from vnm_bayes.population.members import answering_people
from vnm_bayes.population.posterior import PopulationDraws
from vnm_bayes.population.tables import contrast, medians
from vnm_bayes.result import display
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.interval import interval_name

STANDARD = Standard(highest_r_hat=1.05, fewest_effective=100, divergent_share=0.005)
# For sampling one person again, under the learned population.
ALONE = bayes.EFFORT._replace(standard=STANDARD, first=500, tune=200, most_runs=4, deepest=8)


@dataclass(frozen=True, eq=False, repr=False)
class Population(Mapping[Hashable, Fit]):
    """A fitted study: a mapping from person to `Fit`, and a prior for new people.

    A person whose draws fail their checks, as is common after the approximate method, is sampled
    again when asked for, with the population as prior. `to_frame` and `predict` skip that step.

    Attributes
    ----------
    method : {"full", "approximate"}
    choices : Choices
    by : str or None
        The column of groups.

    Examples
    --------
    >>> population.typical.utility([0, 25, 100]).round(1)
    array([0. , 0.5, 1. ])
    >>> newcomer = vb.fit_bayes(choices[-20:], prior=population, seed=1, progress=False)
    """

    method: str
    choices: Choices
    by: str | None
    _posterior: PopulationDraws
    _flags: dict[str, str]
    _details: dict[str, Any]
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
        return self._posterior.prior.chooser.assumptions

    @property
    def domain(self) -> Domain:
        """The outcomes at which everyone's utility is 0 and 1."""
        return self.choices.domain

    @cached_property
    def newcomer(self) -> TraitPrior:
        """What ``prior=population`` stands for: a person from any of the groups."""
        return self._posterior.newcomer()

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
        return {
            name: self._typical(self._members[codes == group], group)
            for group, name in enumerate(names.tolist())
        }

    def spread(self, outcomes: ArrayLike | None = None, *, level: float = 0.9) -> pd.DataFrame:
        """Tabulate the standard deviation between people of one group, with its interval.

        The rows are utility at `outcomes`, by default the domain's quartiles, the log of the
        precision, and any rival parameters.

        Examples
        --------
        >>> bool(population.spread([50]).loc["u(50)", "estimate"] < 0.1)
        True
        """
        points = self._outcomes(outcomes)
        deviations, names = self._posterior.spread(np.array([*points.values()]))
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
            Where to compare utility. By default, at the domain's quartiles.
        baseline : optional
            The group to subtract. By default, the first.
        level : float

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
        typicals = [self._posterior.typical(group) for group in range(len(names))]
        tables = {
            f"{names[group]} - {names[base]}": contrast(typical, typicals[base], points, level)
            for group, typical in enumerate(typicals)
            if group != base
        }
        return pd.concat(tables, names=[self.by])

    def to_frame(self, *, level: float = 0.9) -> pd.DataFrame:
        """Tabulate each person's group, ``answers``, `Fit.summary` and ``flags``.

        Examples
        --------
        >>> population.to_frame()["answers"].tolist()
        [200.0, 200.0, 200.0]
        """
        check_level(level)
        cases = [(index,) for index in range(len(self))]
        rows = run_all(lambda index: person_row(self._drawn(index), level), cases, 1, "People")
        table = pd.DataFrame(rows, pd.Index(list(self), name="person")).drop(columns="error")
        if self.by is not None:
            table.insert(
                0, self.by, pd.Index(self.groups)[self._posterior.groups], allow_duplicates=True
            )
        return table.rename_axis(columns=interval_name(Draws.kind, level))

    def predict(self, choices: Choices | None = None) -> Floats:
        """Return the probability of A in each row, for the person whom that row names.

        Someone who was left out for giving no answers is predicted as any new person would be.

        Examples
        --------
        >>> population.predict(study[:5]).shape
        (5,)
        """
        choices = self.choices if choices is None else choices
        check_choices(choices)
        choices, chances = choices.on_domain(self.domain), np.empty(len(choices))
        for person, rows in choices.rows_by_person().items():
            if person in self:
                draws = self._posterior.person(self._index[label_key(person)])
            elif label_key(person) in map(label_key, self.choices.people):
                draws = Draws(self.newcomer, self.newcomer.draw(2000, np.random.default_rng(0)), {})
            else:
                raise InputError(
                    f"Person {person!r} is not in this population; for someone new, use "
                    "fit_bayes(their_choices, prior=population)."
                )
            chances[rows] = draws.predict(choices[rows])
        return chances

    def save(self, path: str | PathLike[str]) -> None:
        """Write one netCDF file that `load` reads back. An existing file is replaced atomically.

        Examples
        --------
        >>> population.save(folder / "study.nc")
        >>> vb.load(folder / "study.nc")[1].sigma == population[1].sigma
        True
        """
        from vnm_bayes.population.storage import save

        save(self, path)

    def __getitem__(self, person: Hashable) -> Fit:
        if person not in self:
            raise KeyError(
                f"{person!r} is not in this population, whose first person is {next(iter(self))!r}."
            )
        index = self._index[label_key(person)]
        if index not in self._fits:
            self._fits[index] = self._checked(index)
        return self._fits[index]

    def __contains__(self, person: object) -> bool:
        return label_key(person) in self._index

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._members.people)

    def __len__(self) -> int:
        return len(self._index)

    @cached_property
    def _members(self) -> Choices:
        return answering_people(self.choices)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {label_key(person): index for index, person in enumerate(self)}

    @cached_property
    def _rows(self) -> list[Indices]:
        return list(self._members.rows_by_person().values())

    def _drawn(self, index: int) -> Fit:
        """A person, from the study's own draws, unchecked."""
        choices, draws = self._members[self._rows[index]], self._posterior.person(index)
        shared = {code: text for code, text in self._flags.items() if code != "reversed_people"}
        flags = bayes.answer_flags(choices, draws) | shared
        return Fit("posterior", choices, self.assumptions, draws, flags, {})

    def _checked(self, index: int) -> Fit:
        fit = self._drawn(index)
        draws = fit.uncertainty
        assert isinstance(draws, Draws)
        checks = convergence(bayes.watched(fit.choices, draws)) | {"seed": self._details["seed"]}
        if not STANDARD.flags(checks):
            return replace(fit, _details=checks)
        seed = person_seed(checks["seed"], fit.choices.people[0])
        again = bayes.infer(
            fit.choices,
            self.assumptions,
            draws.prior,
            chains=2,
            seed=seed,
            progress=False,
            effort=ALONE,
        )
        return replace(again, _flags={**fit.flags, **again.flags})

    def _typical(self, choices: Choices, group: int | None) -> Fit:
        draws = self._posterior.typical(group)
        return Fit(
            "typical person", choices.pooled(), self.assumptions, draws, self._flags, self._details
        )

    def _outcomes(self, outcomes: ArrayLike | None) -> dict[str, float]:
        points = None if outcomes is None else self.domain.check(outcomes).ravel()
        return display.named_outcomes(self.domain, points)

    def _facts(self) -> tuple[str, dict[str, str]]:
        typical = display.facts(self.typical)[1]
        sizes = zip(self.groups, np.bincount(self._posterior.groups), strict=False)
        spread = self.spread()["estimate"]
        rows = {
            "answers": f"{self.choices.n_answers:,.10g} by {len(self):,} people on {self.domain}",
            "groups": ", ".join(f"{name} ({size:,})" for name, size in sizes),
            "typical utility": typical["utility"],
            "typical parameters": typical.get("parameters", ""),
            "typical noise": typical["noise"],
            "spread": ", ".join(f"{name} {value:.2g}" for name, value in spread.items()),
            "checks": typical["checks"],
        }
        heading = f"Population: {self.method} sampling, {self.assumptions}"
        return heading, {name: value for name, value in rows.items() if value}

    def __repr__(self) -> str:
        return display.text_table(*self._facts(), self.flags)

    def _repr_html_(self) -> str:
        return display.html_table(*self._facts(), self.flags)
