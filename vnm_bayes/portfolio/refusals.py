"""What a portfolio must not be built on."""

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.refitting import refit_as_concave
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.investment import Investment
from vnm_bayes.errors import InputError, check_option
from vnm_bayes.portfolio.investor import Investor, is_concave
from vnm_bayes.portfolio.menu import REGRET_LEVEL
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.result.interval import number
from vnm_bayes.solvers.market import Market


def admitted(fit: Fit, market: Market, extend: str | None) -> Investor:
    """The investor, if the answers can speak of a portfolio in this market."""
    check_fit(fit)
    if extend is not None:
        check_option("extend", extend, ["linear", "flat"])
    fit.model.require("The portfolio program", "expected utility")
    Investment(outcomes=_outcomes(market)).completed_from(fit.choices)  # refuses the other reading
    if "no_signal" in fit.flags:
        raise InputError(
            "This fit has no signal: the answers cannot be told from guesses, and so say nothing "
            "about a portfolio. If they come from an interview, use its own fit(). Otherwise check "
            f"the choice codes, or ask again in {_interview(market)}."
        )
    fit = _concave(fit)
    if extend is None:
        check_stakes(fit.domain, market)
    return Investor(fit, market, extend)


def check_stakes(domain: Domain, market: Market) -> None:
    """Refuse a sum that the questions came nowhere near."""
    swing = market.stake * np.ptp(market.returns[:2000].mean(axis=1))
    too_small = domain.width < min(market.stake / 100, swing / 10)
    if too_small or domain.excludes(np.array(market.base)):
        meaning = "final wealth" if market.base else "gains"
        raise InputError(
            f"Stakes in the domain {domain} say nothing about the {meaning} of a portfolio of "
            f"{number(market.stake)}. Ask about sums of that size, check outcomes=, or invest less."
        )


def check_reach(investor: Investor, weights: Floats) -> None:
    """Refuse outcomes beyond the domain, unless the user said how utility goes on."""
    reached, domain = investor.market.outcomes(weights), investor.fit.domain
    if investor.extend is None and domain.excludes(reached).any():
        raise InputError(
            f"The portfolio's outcomes run from {number(reached.min())} to "
            f"{number(reached.max())}, outside the domain {domain}, where the answers say "
            f"nothing. Check outcomes=, ask about that range, invest less, hold less of the "
            "riskiest assets, or choose how utility goes on, with extend='linear' or extend='flat'."
        )


def check_regret(investor: Investor, weights: Floats, max_regret: float) -> None:
    """Refuse weights that plausible curves would much regret."""
    bound, wealth = investor.regret_bound(weights), investor.market.stake
    if bound > max_regret * wealth:
        raise InputError(
            f"These answers do not settle a portfolio: the {REGRET_LEVEL:.0%} bound on the regret "
            f"of the best is {number(bound)}, or {bound / wealth:.1%} of the wealth, and the limit "
            f"is {100 * max_regret:.3g}%. About 30 answers to {_interview(investor.market)} "
            "usually settle it. To invest in spite of the doubt, raise max_regret=."
        )


def _interview(market: Market) -> str:
    options = f"wealth={market.stake:.10g} and outcomes={_outcomes(market)!r}"
    return f"an Interview with returns=, {options}"


def _outcomes(market: Market) -> str:
    return "wealth" if market.base else "gains"


def _concave(fit: Fit) -> Fit:
    """The fit, if a portfolio can use it; or a concave one, if no shape was stated."""
    if (
        fit.assumptions.reason
        and fit.assumptions.shape != "concave"
        and fit.method != "typical person"
    ):
        fit = refit_as_concave(fit)
        if "shape_rejected" in fit.flags or not fit.precision:
            raise InputError(
                "These answers reject a concave curve: this person likes some risks, whose gambles "
                "the portfolio program would miss. To invest as if they did not, fit with "
                "shape='concave'."
            )
    if fit.assumptions.shape != "concave" and not is_concave(fit.theta):
        raise not_concave(fit)
    return fit


def not_concave(fit: Fit) -> InputError:
    instead = ", in place of the family" if fit.assumptions.family else ""
    return InputError(
        f"This {fit.assumptions.family or fit.assumptions.shape!r} fit is not concave, so the "
        f"portfolio program would miss its best gambles. Fit again with shape='concave'{instead}."
    )
