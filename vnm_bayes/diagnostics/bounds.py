"""The paper's error bounds, section 3.4. They overflow floats, so they are computed as decimals."""

from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Decimal, localcontext
from html import escape

import numpy as np
import pandas as pd

from vnm_bayes.backends.mle import estimate
from vnm_bayes.diagnostics.confidence import refuse_pooled
from vnm_bayes.diagnostics.identification import Spectrum
from vnm_bayes.errors import InputError, check_level, check_positive
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.shapes import SHAPES
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.result.interval import number
from vnm_bayes.solvers.likelihood import Likelihood

PAPERS_CAP = 100.0


@dataclass(frozen=True, eq=False, repr=False)
class ErrorBounds:
    """What `error_bounds` found.

    Attributes
    ----------
    table : DataFrame
        For each result of the paper: the ``error`` that it bounds, the ``bound`` and its
        ``log10``, the ``trivial`` bound that needs no data, whether it is ``vacuous``, the
        ``regulariser`` used, and the ``distance`` from the MLE that was added.
    rank : int
        The rank of the information matrix ``P'P / K`` of equation (21), for K answers.
    dimension : int
        The size of that matrix: ``N - 1``, for N outcomes.
    smallest_eigenvalue : float
        Of that matrix; 0 if its rank is deficient.
    level : float
        The probability with which the bounds hold: the paper's ``1 - delta``.
    max_precision : float
        The paper's c: the largest ``1 / sigma`` allowed.
    lipschitz : float
        The paper's L: the steepest slope allowed, in utility per unit of outcome.
    mesh : float
        The paper's mu: the widest gap between neighbouring outcomes.
    shape : str
        That which the truth must have.
    """

    table: pd.DataFrame
    rank: int
    dimension: int
    smallest_eigenvalue: float
    level: float
    max_precision: float
    lipschitz: float
    mesh: float
    shape: str

    @property
    def vacuous(self) -> list[str]:
        """The results whose bound is no better than the trivial one."""
        return list(self.table.index[self.table["vacuous"]])

    def _parts(self) -> tuple[str, pd.DataFrame, str]:
        heading = (
            f"{100 * self.level:.6g}% bounds on the error in u / sigma, if the true curve is "
            f"{self.shape}, the precision is at most {number(self.max_precision)} and no slope "
            f"exceeds {self.lipschitz:.4g}.\n"
            f"The information matrix has rank {self.rank} of {self.dimension} and smallest "
            f"eigenvalue {self.smallest_eigenvalue:.3g}."
        )
        shown = self.table[["error"]].assign(
            bound=self.table["log10"].map(_from_log10),
            trivial=self.table["trivial"].map(number),
            vacuous=self.table["vacuous"].map({True: "yes", False: "no"}),
        )
        which = (
            "Every bound" if self.table["vacuous"].all() else "Each of " + ", ".join(self.vacuous)
        )
        verdict = f"{which} is vacuous: no better than with no answers. Use confidence_set instead."
        return heading, shown, verdict if self.vacuous else "No bound is vacuous."

    def __repr__(self) -> str:
        heading, shown, verdict = self._parts()
        return f"{heading}\n{shown.to_string()}\n{verdict}"

    def _repr_html_(self) -> str:
        heading, shown, verdict = self._parts()
        return f"<p>{escape(heading)}</p>{shown.to_html()}<p>{escape(verdict)}</p>"


def _from_log10(exponent: float) -> str:
    return (
        number(10**exponent) if exponent < 6 else f"{10 ** (exponent % 1):.1f}e{exponent // 1:.0f}"
    )


def error_bounds(
    fit: Fit,
    *,
    level: float = 0.95,
    max_precision: float | None = None,
    lipschitz: float | None = None,
    regulariser: float | None = None,
) -> ErrorBounds:
    """Compute the paper's bounds on the error in ``theta = u / sigma``, and say which are vacuous.

    With rank R, K answers, N outcomes, ``t = -log(1 - level)`` and ``omega = 1 / (2 + 2 exp(2c))``,
    let ``A = sqrt((R + 2 sqrt(R t) + 2 t) / K) / omega`` and ``D = c sqrt(N - 1)``.

    - Theorem 2 bounds the error, in the norm of ``P'P / K + lambda I``, by
      ``A + sqrt(A^2 + lambda D^2)``.
    - Proposition 5 divides that by ``sqrt(smallest eigenvalue + lambda)``, for the l2 error.
    - Corollary 1 simplifies it, for full and for deficient rank.
    - Theorem 3 and Corollary 2 add ``L c mu`` to those two, for the largest error at any outcome.

    They bound the MLE's error. For a posterior, or other constants than the fit's, the distance
    from the MLE under those constants is added. They hold for questions and a shape that are fixed
    in advance, so the shape is "increasing" unless you stated one.

    Parameters
    ----------
    fit : Fit
        From either backend, with logit noise, no family or weighting, and a curve that never falls.
    level : float
        The probability with which the bounds hold: the paper's ``1 - delta``.
    max_precision : float, optional
        The paper's c, which the truth must obey. By default the fit's own limit, or else the
        paper's 100. It may not be taken from the estimate.
    lipschitz : float, optional
        The paper's L, in utility per unit of outcome, which the truth must obey. By default the
        fit's own limit, or else a rise from 0 to 1 between the two closest outcomes.
    regulariser : float, optional
        The paper's lambda. By default the one that minimises each bound, which is 0 or infinite.

    Returns
    -------
    ErrorBounds
        A row for each of those results of Chen and Liu (2026), with the constants used.

    Examples
    --------
    >>> vb.error_bounds(mle).vacuous
    ['Theorem 2', 'Proposition 5', 'Corollary 1', 'Theorem 3', 'Corollary 2']
    """
    check_fit(fit)
    check_level(level)
    fit.model.require("Each error bound", "convex", "logit")
    refuse_pooled(fit, "Each error bound")
    if regulariser is not None:
        check_positive("regulariser", regulariser)
    if SHAPES[fit.assumptions.shape].may_fall:
        raise InputError(
            "The paper's bounds need a curve that never falls; use shape='increasing'."
        )
    cap, slope, error = _constants(fit, max_precision, lipschitz)
    likelihood = Likelihood.of(fit.model.compile(fit.choices), fit.model, {})
    spectrum = Spectrum.of(likelihood)
    mesh = float(np.diff(likelihood.grid).max())
    with localcontext(Emax=MAX_EMAX, Emin=MIN_EMIN):
        rows = _bounds(likelihood, spectrum, error, level, cap, slope * mesh, regulariser)
    dimension, smallest = len(spectrum.eigenvalues), float(spectrum.eigenvalues[0])
    return ErrorBounds(
        pd.DataFrame(rows.values(), list(rows)),
        spectrum.rank,
        dimension,
        smallest,
        level,
        cap,
        slope,
        mesh,
        fit.assumptions.fixed_in_advance().shape,
    )


def _bounds(
    likelihood: Likelihood,
    spectrum: Spectrum,
    error: Curve,
    level: float,
    cap: float,
    largest_rise: float,
    regulariser: float | None,
) -> dict[str, dict[str, object]]:
    answers, dimension = float(likelihood.counts.sum()), len(spectrum.eigenvalues)
    smallest, largest = map(Decimal, spectrum.eigenvalues[[0, -1]])
    c, t = Decimal(cap), Decimal(-np.log1p(-level))
    omega, diameter = 1 / (2 + 2 * (2 * c).exp()), c * Decimal(dimension).sqrt()

    def root(rank: int, ridge: Decimal) -> Decimal:
        noise = (rank + 2 * (rank * t).sqrt() + 2 * t) / (omega**2 * Decimal(answers))
        return (noise + ridge * diameter**2).sqrt()

    def theorem_2(ridge: Decimal) -> Decimal:
        return root(spectrum.rank, Decimal(0)) + root(spectrum.rank, ridge)

    def proposition_5(ridge: Decimal) -> Decimal:
        return theorem_2(ridge) / (smallest + ridge).sqrt() if ridge.is_finite() else diameter

    def corollary_1(ridge: Decimal) -> Decimal:
        return 2 * (
            root(dimension, ridge) / (smallest + ridge).sqrt() if ridge.is_finite() else diameter
        )

    # Proposition 5 is least at lambda = 0 if that beats Lemma 1, which is its limit at infinity.
    light = Decimal(float(regulariser or 0))
    best = light if light or (smallest and proposition_5(light) < diameter) else Decimal("inf")
    simple, between = Decimal(0) if smallest else best, c * Decimal(largest_rise)
    on_grid, anywhere = float(np.linalg.norm(error(likelihood.grid))), np.abs(error.values).max()
    in_differences = likelihood.counts @ likelihood.predictors(error) ** 2 / answers
    weighted = np.sqrt(in_differences + float(light) * on_grid**2)

    def row(norm: str, bound: Decimal, ridge: Decimal) -> dict[str, object]:
        trivial, distance = {
            "weighted": (diameter * (largest + ridge).sqrt(), weighted),
            "l2": (diameter, on_grid),
            "largest": (c, anywhere),
        }[norm]
        bound += Decimal(distance)
        return {
            "error": norm,
            "bound": float(bound),
            "log10": float(bound.log10()),
            "trivial": float(trivial),
            "vacuous": bound >= trivial,
            "regulariser": float(ridge),
            "distance": distance,
        }

    return {
        "Theorem 2": row("weighted", theorem_2(light), light),
        "Proposition 5": row("l2", proposition_5(best), best),
        "Corollary 1": row("l2", corollary_1(simple), simple),
        "Theorem 3": row("largest", between + proposition_5(best), best),
        "Corollary 2": row("largest", between + corollary_1(simple), simple),
    }


def _constants(
    fit: Fit, max_precision: float | None, lipschitz: float | None
) -> tuple[float, float, Curve]:
    """The paper's c and L, and the fit's curve less the MLE under them."""
    own = fit.assumptions.fixed_in_advance()
    Assumptions(own.shape, lipschitz, max_precision).admit(fit.choices)
    cap = max_precision or own.max_precision or (1 / own.sigma if own.sigma else PAPERS_CAP)
    # The steepest slope that a curve can show on these outcomes.
    slope = lipschitz or own.lipschitz or 1 / np.diff(fit.model.compile(fit.choices).grid).min()
    mle = estimate(fit.choices, Assumptions(own.shape, slope, cap)).theta
    knots = np.union1d(fit.theta.knots, mle.knots)
    return float(cap), float(slope), Curve(knots, fit.theta(knots) - mle(knots))
