"""Whether the answers determine a curve: the paper's section 3.3."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.backends.mle import with_shape
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.errors import InputError
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import onto_knots
from vnm_bayes.result.fit import Fit
from vnm_bayes.solvers.likelihood import Likelihood
from vnm_bayes.solvers.maximisers import Maximisers, optimum
from vnm_bayes.solvers.problem import Problem

# The eigenvalues of a larger dense matrix take minutes.
MOST_OUTCOMES = 5000


class Spectrum(NamedTuple):
    """The eigenvalues of a weighted ``P'P``, rising, with those that are rounding set to 0."""

    eigenvalues: np.ndarray

    @classmethod
    def of(cls, likelihood: Likelihood, weights: np.ndarray | None = None) -> "Spectrum":
        """By default, of the information matrix ``P'P / K`` of equation (21)."""
        if len(likelihood.grid) > MOST_OUTCOMES:
            raise InputError(
                f"Rank and eigenvalues need at most {MOST_OUTCOMES:,} distinct outcomes, and there "
                f"are {len(likelihood.grid):,}. Round the outcomes."
            )
        weights = likelihood.counts / likelihood.counts.sum() if weights is None else weights
        values = np.linalg.eigvalsh(likelihood.information(weights))
        return cls(np.where(values > 1e-14 * values[-1] * np.sqrt(len(values)), values, 0))

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.eigenvalues))


@dataclass(frozen=True, eq=False)
class Identification:
    """What `identification` found.

    Attributes
    ----------
    signal : float
        The left side of test (18): the largest total, over utility curves, of
        ``E u(chosen) - E u(rejected)``.
    zero_precision : bool
        Whether a precision of zero is optimal (Proposition 2).
    separated : bool
        Whether the likelihood rises for ever with the precision (Remark 5).
    rank : int
        The rank of the information matrix ``P'P / K`` of equation (21), for K answers.
    dimension : int
        The size of that matrix: ``N - 1``, for N outcomes.
    smallest_eigenvalue : float
        Of that matrix; 0 if its rank is deficient.
    unique : bool
        Whether every maximiser has the same utility at the outcomes asked about. Full rank is
        enough (Proposition 3), but the shape often makes it so without.
    """

    signal: float
    zero_precision: bool
    separated: bool
    rank: int
    dimension: int
    smallest_eigenvalue: float
    unique: bool
    _maximisers: Maximisers = field(repr=False)

    def envelope(self, outcomes: ArrayLike | None = None) -> pd.DataFrame:
        """Return the ``lower`` and ``upper`` envelope of all maximisers (Proposition 4, Lemma 3).

        This is the doubt left by interpolation and by ties alone. It has no sampling error in it.

        Parameters
        ----------
        outcomes : array_like, optional
            Amounts inside the domain. By default, those asked about, and the domain's ends.

        Returns
        -------
        DataFrame
            The ``lower`` and ``upper`` utility, by outcome.
        """
        grid = self._maximisers.problem.grid
        points = grid if outcomes is None else Domain(*grid[[0, -1]]).check(outcomes).ravel()
        if self.zero_precision:
            raise InputError("The best precision is zero, so no curve maximises the likelihood.")
        ties = self._maximisers.with_knots(points)
        rows = np.array([onto_knots(ties.problem.grid, x[None], np.ones(1)) for x in points])
        index = pd.Index(points, name="outcome")
        return pd.DataFrame(ties.ranges(rows), index, ["lower", "upper"])


def identification(source: Fit | Choices, **assumptions: Any) -> Identification:
    """Test for zero precision, separation and uniqueness, and describe all the maximisers.

    These are Propositions 2 to 4 and Remark 5 of Chen and Liu (2026). They do not cover a family or
    a weighting.

    Parameters
    ----------
    source : Fit or Choices
        One person's answers, or a fit, which gives its answers and its assumptions.
    **assumptions
        With choices, the keywords of `fit_mle`, such as ``shape``.

    Returns
    -------
    Identification
        The result of each test, and the envelope of the maximisers.

    Examples
    --------
    >>> found = vb.identification(choices)
    >>> found.zero_precision, found.separated, found.unique, found.rank == found.dimension
    (False, False, True, True)
    """
    if isinstance(source, Fit):
        if assumptions:
            raise InputError(f"A fit has its own assumptions; leave out {', '.join(assumptions)}.")
        choices, assumed = source.choices, source.assumptions
    else:
        domain = assumptions.pop("domain", None)
        assumed = Assumptions.given(**assumptions)
        choices = assumed.admit(source, domain)
        assumed = with_shape(choices, assumed)
    model = assumed.model(choices.domain)
    model.require("The theory of identification", "convex")
    trials = model.compile(choices)
    problem = Problem.of(model, trials)
    _, ties, _, separated = optimum(problem)
    likelihood = problem.likelihood
    advantage = likelihood.transposed @ (2 * likelihood.centred)
    spectrum = Spectrum.of(Likelihood.of(trials, model, {}))
    zero_precision = not problem.has_signal(ties.solution)
    return Identification(
        signal=float((problem.cone.best(advantage) @ advantage).max()),
        zero_precision=zero_precision,
        separated=separated,
        rank=spectrum.rank,
        dimension=len(spectrum.eigenvalues),
        smallest_eigenvalue=float(spectrum.eigenvalues[0]),
        unique=not (zero_precision or separated or ties.differ_by(1e-6)),
        _maximisers=ties,
    )
