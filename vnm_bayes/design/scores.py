"""How informative a questionnaire is, before anyone answers it: the paper's section 3.5."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.utilities import Utility, scaled_utility
from vnm_bayes.diagnostics.identification import Spectrum
from vnm_bayes.errors import InputError
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.shapes import with_points
from vnm_bayes.solvers.likelihood import Likelihood


@dataclass(frozen=True, eq=False)
class DesignScores:
    """What `score_questions` found.

    Attributes
    ----------
    rank : int
        The rank of the information matrix ``P'P / K`` of equation (21), for K questions.
    dimension : int
        The size of that matrix: ``N - 1``, for N outcomes.
    smallest_eigenvalue : float
        Of that matrix. It cannot exceed ``1 / (N - 1)``.
    d_error : float
        ``det(fisher) ** (-1 / (N - 1))``. Lower is better; infinite if the rank is deficient.
    e_criterion : float
        The smallest eigenvalue of `fisher`. Higher is better.
    fisher : DataFrame
        The Fisher information about ``u / sigma`` at every outcome but the lowest.
    """

    rank: int
    dimension: int
    smallest_eigenvalue: float
    d_error: float
    e_criterion: float
    fisher: pd.DataFrame = field(repr=False)


def score_questions(
    questions: Choices,
    *,
    utility: Utility | None = None,
    sigma: float | None = None,
    outcomes: ArrayLike = (),
) -> DesignScores:
    """Score a questionnaire. Any answers are ignored.

    The Fisher information is ``sum(q (1 - q) p p')``, where p is a question's probability of each
    outcome in A less that in B, and q is its probability of A.

    Parameters
    ----------
    questions : Choices
        The questionnaire. Each row counts as often as its ``count``.
    utility : callable, optional
        The person to expect.
    sigma : float, optional
        Their noise, in the units of `utility`. Without the two, q is one half, which suits
        only very noisy people: it counts an obvious question like a close one.
    outcomes : array_like, optional
        Further amounts in the domain at which utility should be learned.

    Returns
    -------
    DesignScores
        The rank, the D-error and the E-criterion of Chen and Liu (2026), section 3.5.

    Examples
    --------
    >>> scores = vb.score_questions(vb.orthogonal_design([0, 10, 20, 50]), utility=np.sqrt, sigma=1)
    >>> scores.rank, scores.dimension
    (3, 3)
    """
    likelihood, weights = weighted_questions(questions, utility, sigma, outcomes)
    spectrum, fisher = Spectrum.of(likelihood), Spectrum.of(likelihood, weights).eigenvalues
    return DesignScores(
        rank=spectrum.rank,
        dimension=len(fisher),
        smallest_eigenvalue=float(spectrum.eigenvalues[0]),
        d_error=float(np.exp(-np.log(fisher).mean())) if fisher.all() else np.inf,
        e_criterion=float(fisher[0]),
        fisher=pd.DataFrame(likelihood.information(weights), *[likelihood.grid[1:]] * 2),
    )


def weighted_questions(
    questions: Choices, utility: Utility | None, sigma: float | None, outcomes: ArrayLike
) -> tuple[Likelihood, Floats]:
    """The distinct questions on their grid, and each one's weight in the Fisher information."""
    check_choices(questions, "questions")
    if not questions.counts.any():
        raise InputError("There are no questions; start from at least one.")
    if (utility is None) != (sigma is None):
        raise InputError("Give utility= and sigma= together, or neither.")
    model = Assumptions().model(questions.domain)
    trials = model.compile(replace(questions, answers=np.zeros(len(questions))))
    likelihood = Likelihood.of(trials, model, {})
    likelihood = likelihood.refined(with_points(likelihood.grid, questions.domain.check(outcomes)))
    theta = np.zeros(len(likelihood.grid))
    if utility is not None and sigma is not None:
        theta = scaled_utility(utility, sigma, likelihood.grid)
    return likelihood, likelihood.at(theta).curvatures
