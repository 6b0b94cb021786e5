"""The paper's maximum-likelihood estimator."""

from contextlib import suppress
from dataclasses import replace

from numpy.typing import ArrayLike

from vnm_bayes.backends.answer_flags import curve_flags
from vnm_bayes.backends.rivals import best_of
from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import SolverError, check_option, warned
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.flags import flag
from vnm_bayes.result.region import Region
from vnm_bayes.result.slices import slices_of
from vnm_bayes.solvers.conic import CONIC_SOLVERS, maximise_conic
from vnm_bayes.solvers.formula_search import search_of
from vnm_bayes.solvers.maximisers import Maximisers
from vnm_bayes.solvers.problem import Problem, Solution

# Equally good curves that differ by more than this in utility make a fit "unidentified".
AMBIGUITY = 0.05
# How far a conic solver's log-likelihood may fall below the certified maximum, for each answer.
CONIC_SHORTFALL = 1e-6


def fit_mle(
    choices: Choices,
    *,
    shape: str | None = None,
    domain: ArrayLike | None = None,
    lipschitz: float | None = None,
    max_precision: float | None = None,
    sigma: float | None = None,
    family: str | None = None,
    noise: str | None = None,
    weighting: str | None = None,
    solver: str = "newton",
) -> Fit:
    """Estimate one person's utility and noise by maximum likelihood.

    Maximises ``sum log logistic((E u(chosen) - E u(rejected)) / sigma)`` over sigma and over all
    curves u of a shape that run from 0 to 1. With `lipschitz` and `max_precision`, this is the
    paper's program (12).

    Parameters
    ----------
    choices : Choices
        One person's answers.
    shape : {"concave", "increasing", "convex", "s-shaped", "free"}
        "concave" by default. "s-shaped" is convex below zero and concave above. Only "free" curves
        may fall.
    domain : (float, float), optional
        The outcomes at which u is 0 and 1. By default, that of `choices`.
    lipschitz : float, optional
        The steepest slope allowed, in utility per unit of outcome.
    max_precision : float, optional
        The largest ``1 / sigma`` allowed.
    sigma : float, optional
        Fixes the noise scale.
    family : {"crra", "cara"}, optional
        A formula in place of a shape: ``x**(1 - r) / (1 - r)`` or ``(1 - exp(-a x)) / a``. A loss
        is ``lambda`` times as bad as a gain of its size is good.
    noise : {"logit", "probit"}
        "logit" by default. Under "probit", A is chosen with probability
        ``Phi((E u(A) - E u(B)) / (sigma sqrt(2)))``.
    weighting : {"prelec"}, optional
        Rank-dependent utility, with ``w(p) = exp(-(-log p)**gamma)``.
    solver : {"newton", "ecos", "clarabel"}
        The last two solve the paper's conic program (16), far more slowly.

    Returns
    -------
    Fit
        With profile-likelihood intervals. ``details["gap"]`` is a proven bound on how far its
        log-likelihood is below the highest. With a `family` or a `weighting` there is no such
        proof: their parameters are searched over a wide range.

    Warns
    -----
    VnmBayesWarning
        For each of the fit's flags.

    Examples
    --------
    >>> fit = vb.fit_mle(choices, shape="increasing")
    >>> round(fit.sigma, 1), fit.details["gap"] < 1e-6
    (0.1, True)
    >>> round(vb.fit_mle(choices, family="crra").parameters["r"], 1)
    0.5
    """
    assumptions = Assumptions.given(
        shape=shape,
        lipschitz=lipschitz,
        max_precision=max_precision,
        sigma=sigma,
        family=family,
        noise=noise,
        weighting=weighting,
    )
    return warned(estimate(assumptions.admit(choices, domain), assumptions, solver))


def estimate(choices: Choices, assumptions: Assumptions, solver: str = "newton") -> Fit:
    """`fit_mle` for admitted choices, without warnings."""
    check_option("solver", solver, ["newton", *CONIC_SOLVERS])
    if solver != "newton":
        assumptions.refuse(f"The conic program of solver={solver!r}")
    search = search_of(choices, assumptions)
    (problem, ties, supremum, separated), peaks, tied, at_limit = best_of(search)
    solution = ties.least()
    if solver != "newton" and solution.size:
        solution = _checked_conic(ties, solution, solver, problem.precisions)
    if not problem.has_signal(solution):
        solution = solution._replace(curves=solution.curves * (problem.grid < problem.grid[-1]))

    flags = flag("separated") if separated else {}
    flags |= curve_flags(problem, solution)
    if solution.precision and (tied or ties.differ_by(AMBIGUITY)):
        curves = f"Curves that differ by more than {AMBIGUITY}"
        flags |= flag(
            "unidentified", what=f"Other values of {' and '.join(tied)}" if tied else curves
        )
    limits = _binding_limits(problem, solution, assumptions)
    limits += [f"the range searched for {name}" for name in at_limit if solution.precision]
    limits += ["the limits of arithmetic"] * solution.restrained
    if limits:
        flags |= flag("capped", limits=" and ".join(limits))
    region = Region(problem, solution, supremum, weigh=search.weigh(peaks[0]))
    if search.parameters:
        details = {"solver": "global search, with no certificate"}
        return Fit("MLE", choices, assumptions, slices_of(search, peaks, region), flags, details)
    return Fit("MLE", choices, assumptions, region, flags, {"solver": solver, "gap": solution.gap})


def _checked_conic(
    ties: Maximisers, certified: Solution, solver: str, precisions: tuple[float, float]
) -> Solution:
    """Solve the same program again, and hold the answer against Newton's certificate."""
    problem, solution = ties.problem, None
    if not ties.unique or problem.price or problem.precisions != precisions:
        # Where the precision is not determined, ask for the one that the flags' rules chose.
        with suppress(SolverError):
            solution = maximise_conic(problem.pinned(certified.precision), solver)
    solution = solution or maximise_conic(replace(problem, precisions=precisions), solver)
    shortfall = certified.value - solution.value
    if shortfall > CONIC_SHORTFALL * max(problem.likelihood.totals.sum(), 1000):
        raise SolverError(
            f"{solver} stopped {shortfall:.3g} below the highest log-likelihood; use "
            "solver='newton'."
        )
    return solution._replace(gap=max(certified.gap + shortfall, 0))


def _binding_limits(problem: Problem, solution: Solution, assumptions: Assumptions) -> list[str]:
    limits = []
    if assumptions.max_precision and solution.precision > assumptions.max_precision * (1 - 1e-6):
        limits.append(f"max_precision={assumptions.max_precision:g}")
    if problem.cone.limits_slopes and solution.precision:
        excess = problem.cone.slope_limits(solution.theta[None]).max()
        if excess > -1e-6 * solution.precision:
            limits.append(f"lipschitz={assumptions.lipschitz:g}")
    return limits
