"""A separate fit for each person."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.bayes import infer, prior_for
from vnm_bayes.backends.mle import estimate, with_shape
from vnm_bayes.backends.sampling import check_run
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.labels import ByLabel
from vnm_bayes.data.seeds import Seed, person_seed, whole_seed
from vnm_bayes.errors import InputError, SolverError, check_level, check_option, warn
from vnm_bayes.model.assumptions import KEYWORDS, Assumptions
from vnm_bayes.model.prior import assumed, domain_of
from vnm_bayes.parallel import run_all
from vnm_bayes.population.switching import multiple_switches
from vnm_bayes.population.tables import people_table, person_row
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.summary import typical_outcomes
from vnm_bayes.solvers.nested import Solved

OPTIONS = {"mle": {"solver"}, "bayes": {"prior", "draws", "chains"}}


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Mapping[Hashable, Fit]):
    """What `fit_each` returns: a mapping from person to `Fit`, in which 1 and "1" match alike.

    Attributes
    ----------
    choices : Choices
        Everyone's rows.
    """

    choices: Choices
    _results: ByLabel[Fit | str]
    _jobs: int | None
    _progress: bool

    def __getitem__(self, person: Hashable) -> Fit:
        result = self._results[person]
        if isinstance(result, str):
            raise KeyError(f"{person!r} has no fit: {result}")
        return result

    def __iter__(self) -> Iterator[Hashable]:
        return (person for person, result in self._results.items() if isinstance(result, Fit))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    __hash__ = object.__hash__

    @property
    def failures(self) -> dict[Hashable, str]:
        """The people who could not be fitted, and why."""
        return {person: why for person, why in self._results.items() if isinstance(why, str)}

    def to_frame(
        self, outcomes: ArrayLike | None = None, *, stake: float | None = None, level: float = 0.9
    ) -> pd.DataFrame:
        """Tabulate each person's `Fit.summary`, ``shape``, ``flags`` and any ``error``.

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
            A row for each person, even one whose fit failed, as in `Population.to_frame`.
        """
        first = next(iter(self.values()))
        points = typical_outcomes(self.choices) if outcomes is None else outcomes
        points = first.domain.check(points).ravel()
        cases = [(result, points, stake, level) for result in self._results.values()]
        check_level(level)
        rows = run_all(_row, cases, self._jobs, "Intervals", self._progress)
        switches = multiple_switches(self.choices)
        return people_table(rows, self._results, switches, first.interval_name(level))

    def predict(self, choices: Choices | None = None) -> Floats:
        """Return the probability of A in each row, by the fit of the person whom it names.

        Parameters
        ----------
        choices : Choices, optional
            Questions inside the domain, with a ``person`` column. By default, the study's own.

        Returns
        -------
        ndarray
            A probability for each row; NaN for those of people whose fit failed.

        Examples
        --------
        >>> vb.fit_each(study).predict(study[:5]).shape
        (5,)
        """
        choices = self.choices if choices is None else choices
        check_choices(choices)
        chances = np.full(len(choices), np.nan)
        for person, rows in choices.rows_by_person().items():
            if person not in self._results:
                raise InputError(f"Person {person!r} was not fitted; select() the others.")
            if person in self:
                chances[rows] = self[person].predict(choices[rows])
        return chances

    def _counts(self) -> str:
        counts = Counter(code for fit in self.values() for code in fit.flags)
        counts.update(failed=len(self.failures))
        return ", ".join(f"{count:,} {code}" for code, count in counts.most_common() if count)

    def __repr__(self) -> str:
        return f"<Fits: {len(self._results):,} people; {self._counts() or 'no flags'}>"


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
        Whether to use `fit_mle` or `fit_bayes`.
    jobs : int, optional
        The number of processes, or -1 for one a core. By default joblib's setting holds: one,
        unless ``joblib.parallel_config`` says otherwise, as for a Dask cluster.
    seed : int, optional
        For "bayes". Each person's draws depend only on this and on their name.
    progress : bool
        Whether to show progress.
    **options
        The keywords of `fit_mle` or `fit_bayes`. With no ``shape``, each person's is chosen from
        their own answers.

    Returns
    -------
    Fits
        A mapping from person to `Fit`. Those who could not be fitted are in its ``failures``.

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
    shared = {name: options.pop(name) for name in KEYWORDS if name in options}
    assumptions = assumed(prior, **shared)
    if method == "mle":
        assumptions.check_searchable()
    if unknown := [name for name in options if name not in OPTIONS[method]]:
        raise InputError(f"method={method!r} takes no {unknown[0]}=; leave it out.")

    seed = whole_seed(seed)
    cases = [
        (choices[own], assumptions, method, options, person_seed(seed, person))
        for person, own in rows.items()
    ]
    results = run_all(_fit, cases, jobs, "People", progress)
    fits = Fits(
        choices,
        ByLabel(zip(choices.people, results, strict=True)),
        jobs,
        progress,
    )
    if not fits:
        raise InputError(f"No one could be fitted. For {choices.people[0]!r}: {results[0]}")
    if counts := fits._counts():
        warn(f"Of {len(results):,} people: {counts}. See each fit's flags, or to_frame().")
    return fits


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
            solved: Solved = {}
            shaped = with_shape(choices, assumptions, solved)
            return estimate(choices, shaped, solved=solved, **options)
        prior = prior_for(choices, assumptions, options.get("prior"))
        draws, chains = options.get("draws"), options.get("chains", 4)
        check_run(draws, chains)
        return infer(choices, prior, draws, chains, seed, progress=False)
    except Exception as error:
        return str(error) if isinstance(error, InputError | SolverError) else repr(error)


def _row(result: Fit | str, outcomes: Floats, stake: float | None, level: float) -> dict[str, Any]:
    """A person's, even if their fit or an interval failed."""
    if isinstance(result, str):
        return {"flags": "", "error": result}
    try:
        row, error = person_row(result, outcomes, stake, level), ""
    except SolverError as failure:
        row = {"answers": result.choices.n_answers, "flags": " ".join(result.flags)}
        error = str(failure)
    facts = {"log-likelihood": result.log_likelihood, "shape": result.assumptions.shape}
    return row | facts | {"error": error}
