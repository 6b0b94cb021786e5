"""A separate fit for each person."""

import zlib
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vnm_bayes.backends.bayes import infer
from vnm_bayes.backends.mle import estimate
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.labels import label_key
from vnm_bayes.data.simulation import Seed, whole_seed
from vnm_bayes.errors import InputError, SolverError, check_level, check_option, warn
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.prior import assumed, domain_of
from vnm_bayes.parallel import run_all
from vnm_bayes.result.fit import Fit

OPTIONS = {"mle": {"solver"}, "bayes": {"prior", "draws", "chains"}}


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Mapping[Hashable, Fit]):
    """What `fit_each` returns: a mapping from person to `Fit`, in which 1 and "1" match alike."""

    _results: dict[str, tuple[Hashable, Fit | str]]
    _jobs: int | None
    _progress: bool

    def __getitem__(self, person: Hashable) -> Fit:
        result = self._results[label_key(person)][1]
        if isinstance(result, str):
            raise KeyError(f"{person!r} has no fit: {result}")
        return result

    def __iter__(self) -> Iterator[Hashable]:
        return (person for person, result in self._results.values() if isinstance(result, Fit))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    __hash__ = object.__hash__

    @property
    def failures(self) -> dict[Hashable, str]:
        """The people who could not be fitted, and why."""
        return {person: why for person, why in self._results.values() if isinstance(why, str)}

    def to_frame(self, *, level: float = 0.9) -> pd.DataFrame:
        """Tabulate each person's `Fit.summary`, ``answers``, ``flags`` and any ``error``.

        Each quantity has its estimate, then ``lower`` and ``upper`` columns.
        """
        check_level(level)
        cases = [(result, level) for _, result in self._results.values()]
        people = pd.Index([person for person, _ in self._results.values()], name="person")
        table = pd.DataFrame(
            run_all(person_row, cases, self._jobs, "Intervals" if self._progress else None), people
        )
        table = table[[*table.columns.drop(["flags", "error"]), "flags", "error"]]
        return table.rename_axis(
            columns=next((f.interval_name(level) for f in self.values()), None)
        )

    def _counts(self) -> str:
        counts = Counter(code for fit in self.values() for code in fit.flags)
        counts.update(failed=len(self.failures))
        return ", ".join(f"{count:,} {code}" for code, count in counts.most_common() if count)

    def __repr__(self) -> str:
        return f"<Fits: {len(self._results):,} people; {self._counts() or 'no flags'}>"


def person_row(result: Fit | str, level: float) -> dict[str, Any]:
    if isinstance(result, str):
        return {"flags": "", "error": result}
    row: dict[str, Any] = {"answers": result.choices.n_answers}
    try:
        for name, (value, lower, upper) in result.summary(level=level).iterrows():
            row |= {name: value, f"{name} lower": lower, f"{name} upper": upper}
        error = ""
    except SolverError as failure:
        error = str(failure)
    return row | {"flags": " ".join(result.flags), "error": error}


def fit_each(
    choices: Choices,
    method: str = "mle",
    *,
    jobs: int | None = None,
    seed: Seed = None,
    progress: bool = True,
    **options: Any,
) -> Fits:
    """Fit every person separately, on one domain. One person's failure does not lose the others.

    Parameters
    ----------
    choices : Choices
        With a ``person`` column.
    method : {"mle", "bayes"}
    jobs : int, optional
        The number of processes, or -1 for one a core. By default joblib's setting holds: one,
        unless ``joblib.parallel_config`` says otherwise, as for a Dask cluster.
    seed : int, optional
        For "bayes". Each person's draws depend only on this and on their name.
    progress : bool
    **options
        The keywords of `fit_mle` or `fit_bayes`.

    Warns
    -----
    VnmBayesWarning
        Once, with the number of people who have each flag.

    Examples
    --------
    >>> fits = vb.fit_each(study)
    >>> fits["2"].choices.n_answers, fits.to_frame().index.tolist()
    (200.0, [1, 2, 3])
    """
    check_choices(choices)
    check_option("method", method, OPTIONS)
    rows = choices.rows_by_person()
    prior = options.get("prior")
    if (domain := domain_of(prior, options.pop("domain", None))) is not None:
        choices = choices.on_domain(domain)
    shared = {name: options.pop(name) for name in vars(Assumptions()) if name in options}
    assumptions = assumed(prior, **shared)
    for name in options.keys() - OPTIONS[method]:
        raise InputError(f"method={method!r} takes no {name}=; leave it out.")

    seed = whole_seed(seed)
    cases = [
        (choices[own], assumptions, method, options, person_seed(seed, person))
        for person, own in rows.items()
    ]
    results = run_all(_fit, cases, jobs, "People" if progress else None)
    fits = Fits(
        {label_key(p): (p, r) for p, r in zip(choices.people, results, strict=True)}, jobs, progress
    )
    if not fits:
        raise InputError(f"No one could be fitted. For {choices.people[0]!r}: {results[0]}")
    if counts := fits._counts():
        warn(f"Of {len(results):,} people: {counts}. See each fit's flags, or to_frame().")
    return fits


def person_seed(seed: int, person: Hashable) -> np.random.SeedSequence:
    """A stream that depends only on the study's seed and the person's name."""
    return np.random.SeedSequence([seed, zlib.crc32(label_key(person).encode())])


def _fit(
    choices: Choices,
    assumptions: Assumptions,
    method: str,
    options: dict[str, Any],
    seed: Seed,
) -> Fit | str:
    try:
        assumptions.admit(choices)
        if method == "mle":
            return estimate(choices, assumptions, **options)
        return infer(choices, assumptions, **options, seed=seed, progress=False)
    except Exception as error:
        return str(error) if isinstance(error, InputError | SolverError) else repr(error)
