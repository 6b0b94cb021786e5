"""The paper's maximum-likelihood estimator."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.backends.answer_flags import answer_flags
from vnm_bayes.backends.shape_tests import BENT, DOUBTED, gain_from_other_bends, gain_over_line
from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import SolverError, check_option, warned
from vnm_bayes.model.assumptions import Assumptions, keywords_in
from vnm_bayes.model.model import Model
from vnm_bayes.model.utility import Family
from vnm_bayes.model.weighting import Weighting
from vnm_bayes.result.clustering import Clusters
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.flags import RUGGED, flag
from vnm_bayes.result.region import LikelihoodRegion
from vnm_bayes.solvers.conic import CONIC_SOLVERS, maximise_conic
from vnm_bayes.solvers.nested import Solved, maxima
from vnm_bayes.solvers.search import Estimate, Point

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
    family: str | Family | None = None,
    noise: str | None = None,
    weighting: str | Weighting | None = None,
    loss_weighting: str | Weighting | None = None,
    ranking: str | None = None,
    lapse: bool | None = None,
    bias: bool | None = None,
    context: bool | None = None,
    wealth: float | None = None,
    fixed: Mapping[str, float] | None = None,
    solver: str = "newton",
) -> Fit:
    """Estimate one person's utility and noise by maximum likelihood.

    Maximises ``sum log logistic((E u(chosen) - E u(rejected)) / sigma)`` over sigma and over all
    curves u of a shape that run from 0 to 1. With `lipschitz` and `max_precision`, this is the
    paper's program (12) (Chen and Liu, 2026, Theorem 1), if ``shape="concave"``. It is solved by
    support reduction (Groeneboom, Jongbloed and Wellner, 2008).

    Parameters
    ----------
    choices : Choices
        One person's answers.
    shape : str, optional
        "concave", as in the paper, or "increasing", "convex", "s-shaped" or "free". "s-shaped" is
        convex below zero and concave above. Only "free" curves may fall. By default, "concave" if
        there are only gains and the answers support it, and otherwise "increasing".
    domain : (float, float), optional
        The outcomes at which u is 0 and 1. By default, that of `choices`.
    lipschitz : float, optional
        The steepest slope allowed, in utility per unit of outcome.
    max_precision : float, optional
        The largest ``1 / sigma`` allowed.
    sigma : float, optional
        Fixes the noise scale.
    family : str or Family, optional
        A formula in place of a shape: "crra" for ``x**(1 - r) / (1 - r)``, "cara" for
        ``(1 - exp(-a x)) / a``, or your own. Under those two, a loss is ``lambda`` times as bad as
        a gain of its size is good. "prospect" is ``x**(1 - r)`` for gains, and
        ``-lambda (-x)**(1 - r_loss)`` for losses (Tversky and Kahneman, 1992).
    noise : str, optional
        "logit" by default. Under "probit", A is chosen with probability
        ``Phi((E u(A) - E u(B)) / (sigma sqrt(2)))``.
    weighting : str or Weighting, optional
        Probability weighting: "prelec" for ``w(p) = exp(-(-log p)**gamma)``, "prelec2" for
        ``exp(-delta (-log p)**gamma)`` (Prelec, 1998), "tk" for
        ``p**gamma / (p**gamma + (1 - p)**gamma)**(1 / gamma)``, or your own.
    loss_weighting : str or Weighting, optional
        Gives losses a weighting of their own, whose parameters' names end in ``_loss``.
    ranking : {"sign", "joint"}, optional
        Under a weighting, gains and losses are ranked apart by default, as in cumulative prospect
        theory. "joint" ranks them together, as in rank-dependent utility (Quiggin, 1982).
    lapse : bool, optional
        Estimates ``lapse``, the share of answers that are coin flips.
    bias : bool, optional
        Estimates ``bias``, which is added to ``(V(A) - V(B)) / sigma``, and so favours option A.
    context : bool, optional
        Estimates ``context``. The noise is then ``sigma * range**context``, where the range is u
        of a question's best outcome less u of its worst. 1 is contextual utility (Wilcox, 2011).
    wealth : float, optional
        Background wealth, which a `family` adds to every outcome.
    fixed : mapping, optional
        Holds named parameters at values, as in ``{"lambda": 1}`` or ``{"context": 1}``.
    solver : str, default "newton"
        "ecos" and "clarabel" solve the paper's conic program (16), far more slowly.

    Returns
    -------
    Fit
        With profile-likelihood intervals. ``details["gap"]`` is a proven bound on how far its
        log-likelihood is below the highest. With a family, a weighting, a lapse, a bias or a
        context there is no such proof. The maximum is then searched for, starting from those of
        the models that have one part fewer.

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
    assumptions = Assumptions.given(**keywords_in(locals()))
    assumptions.check_searchable()
    choices = assumptions.admit(choices, domain)
    solved: Solved = {}
    return warned(estimate(choices, with_shape(choices, assumptions, solved), solver, solved))


def with_shape(
    choices: Choices, assumptions: Assumptions, solved: Solved | None = None
) -> Assumptions:
    """Where no shape is stated, choose concave only if the answers support it."""
    if assumptions.reason is None:
        return assumptions
    if choices.domain.low < 0:
        return assumptions.shaped("increasing", "many people like risk when they face losses")
    if Clusters.of(choices):
        return assumptions.shaped("increasing", "any large group has people who like risk")
    concave = _maximum(choices, replace(assumptions, shape="concave"), "newton", solved)[0]
    if (gain := gain_from_other_bends(concave)) > DOUBTED:
        return assumptions.shaped("increasing", f"convex bends gain {gain:.1f} in log-likelihood")
    if gain_over_line(concave) < BENT:
        return assumptions.shaped("increasing", "the answers show no clear aversion to risk")
    return assumptions.shaped("concave", "the answers support it")


def estimate(
    choices: Choices, assumptions: Assumptions, solver: str = "newton", solved: Solved | None = None
) -> Fit:
    """`fit_mle` for admitted choices and a settled shape, without warnings.

    Calls on the same choices that share `solved` do not repeat one another's searches.
    """
    region, found = _maximum(choices, assumptions, solver, solved)
    flags = _separation(found, region.model) | answer_flags(region, assumptions)
    if region.theta.values[-1]:
        flags |= _ambiguity(found)
    if limits := _binding_limits(region, assumptions):
        flags |= flag("capped", limits=" and ".join(limits))
    details: dict[str, object] = {"solver": "global search, with no certificate"}
    if region.model.supports("convex") and found.point.solution is not None:
        details = {"solver": solver, "gap": found.point.solution.gap}
    if region.clusters is not None:
        details |= {"clusters": region.clusters.count, "inflation": region.variance_inflation}
    return Fit("MLE", choices, assumptions, region, flags, details)


def any_maximum(choices: Choices, assumptions: Assumptions) -> Fit:
    """For the flags of the answers alone. Choosing among tied curves is most of an MLE's work."""
    search, (peak, *_) = maxima(assumptions.with_formulas(), choices, {})
    if peak.problem is not None and peak.solution is not None:
        peak = peak._replace(solution=peak.problem.without_rounding(peak.solution))
    region = LikelihoodRegion(search, peak, peak.value, np.empty((0, len(peak.coordinates))))
    return Fit("MLE", choices, assumptions, region, answer_flags(region, assumptions), {})


def mle_of(fit: Fit, assumptions: Assumptions) -> Fit:
    """The MLE of a fit's answers under some assumptions, which may be that very fit."""
    same = fit.uncertainty.kind == "profile-likelihood" and fit.assumptions == assumptions
    return replace(fit, assumptions=assumptions) if same else estimate(fit.choices, assumptions)


def _maximum(
    choices: Choices, assumptions: Assumptions, solver: str, solved: Solved | None
) -> tuple[LikelihoodRegion, Estimate]:
    check_option("solver", solver, ["newton", *CONIC_SOLVERS])
    if solver != "newton":
        model = assumptions.model(choices.domain)
        model.require(f"The conic program of solver={solver!r}", "convex", "logit")
    search, peaks = maxima(assumptions.with_formulas(), choices, {} if solved is None else solved)
    found = search.estimate(peaks[0])
    if solver != "newton":
        found = found._replace(point=_solved_by_cones(found, solver))
    coordinates = np.array([one.coordinates for one in peaks])
    others = coordinates[(np.abs(coordinates - found.point.coordinates) > 0.05).any(axis=1)]
    return LikelihoodRegion(
        search, found.point, found.supremum, others, Clusters.of(choices)
    ), found


def _solved_by_cones(found: Estimate, solver: str) -> Point:
    """Solve the same program again, and hold the answer against Newton's certificate."""
    ties, (_, _, program, certified) = found.ties, found.point
    assert ties is not None and program is not None and certified is not None
    if not certified.size:
        return found.point
    problem, solution = ties.problem, None
    if not ties.unique or problem.penalty or problem.precisions != program.precisions:
        # Where the precision is not determined, ask for the one that the flags' rules chose.
        with suppress(SolverError):
            solution = maximise_conic(problem.pinned(certified.precision), solver)
    solution = solution or maximise_conic(replace(problem, precisions=program.precisions), solver)
    shortfall = certified.value - solution.value
    if shortfall > CONIC_SHORTFALL * max(problem.likelihood.counts.sum(), 1000):
        raise SolverError(
            f"{solver} stopped {shortfall:.3g} below the highest log-likelihood; use "
            "solver='newton'."
        )
    solution = solution._replace(gap=max(certified.gap + shortfall, 0))
    return found.point._replace(solution=program.without_rounding(solution))


def _separation(found: Estimate, model: Model) -> dict[str, str]:
    if not found.separated:
        return {}
    # There the likelihood has many narrow peaks, and a profile may not get past the nearest.
    rugged = model.free_form and model.rule.extensions
    return flag("separated", remedy=RUGGED if rugged else "the bands or a posterior")


def _ambiguity(found: Estimate) -> dict[str, str]:
    if found.unidentified:
        return flag("unidentified", what=f"Other values of {' and '.join(found.unidentified)}")
    if found.ties is not None and found.ties.differ_by(AMBIGUITY):
        return flag("unidentified", what=f"Curves that differ by more than {AMBIGUITY}")
    return {}


def _binding_limits(region: LikelihoodRegion, assumptions: Assumptions) -> list[str]:
    point, theta, limits = region.estimate, region.theta.values, []
    if assumptions.max_precision and theta[-1] > assumptions.max_precision * (1 - 1e-6):
        limits.append(f"max_precision={assumptions.max_precision:g}")
    if theta[-1] and point.problem is not None and point.problem.cone.limits_slopes:
        excess = point.problem.cone.slope_limits(theta[None]).max()
        limits += [f"lipschitz={assumptions.lipschitz:g}"] if excess > -1e-6 * theta[-1] else []
    if theta[-1]:
        limits += [f"the range searched for {name}" for name in region.search.at_bounds(point)]
    if point.solution is not None and point.solution.penalised:
        limits.append("the limits of arithmetic")
    return limits
