"""The portfolio that is best for a fitted curve: the paper's section 4, and beyond it."""

from vnm_bayes.errors import InputError, check_level, check_option, warned
from vnm_bayes.portfolio import criteria
from vnm_bayes.portfolio.investor import Investor, has_concave_rivals
from vnm_bayes.portfolio.limits import Fractions, Scenarios, as_returns, check_share, market_of
from vnm_bayes.portfolio.menu import MAX_REGRET
from vnm_bayes.portfolio.refusals import admitted, check_reach, check_regret, not_concave
from vnm_bayes.portfolio.result import Portfolio
from vnm_bayes.result.fit import Fit
from vnm_bayes.solvers.allocation import LP_SOLVERS


def optimize_portfolio(
    fit: Fit,
    returns: Scenarios,
    *,
    wealth: float,
    outcomes: str,
    max_weight: Fractions = 1.0,
    min_weight: Fractions = 0.0,
    max_loss: float | None = None,
    criterion: str = "expected",
    level: float | None = None,
    max_regret: float | None = MAX_REGRET,
    extend: str | None = None,
    solver: str = "cuts",
) -> Portfolio:
    """Divide wealth between assets and cash so as to maximise its certainty equivalent.

    For one curve this is the sample-average problem of section 4.3,
    ``max mean(u(wealth * (1 + returns @ w)))``, over weights w that obey the limits and sum to 1.
    For a posterior it maximises the mean over draws of ``u^-1(mean(u(...)))``, so that a cautious
    draw counts as much as a bold one. The solver is the cutting-plane method of Kelley (1960).

    Parameters
    ----------
    fit : Fit
        With a concave curve. One person with no stated shape is fitted again as concave,
        unless their answers reject that.
    returns : Returns, DataFrame, array or path
        Fractions, with a row for each scenario. `read_returns` takes prices, percentages, a
        holding period, a cash rate and scenario weights.
    wealth : float
        The sum to invest, in the units of the choices.
    outcomes : {"wealth", "gains"}
        Whether the lotteries paid final wealth, or changes to it.
    max_weight : float or mapping
        The largest fraction in any one asset, or a cap for each. Cash has none.
    min_weight : float or mapping
        The least fraction in every asset, or a floor for each. A mapping may name ``"cash"``.
    max_loss : float, optional
        The most that may be lost on average in the worst 5% of scenarios (the CVaR), as a
        fraction of `wealth`.
    criterion : {"expected", "worst-case", "tail"}
        The certainty equivalent under an MLE, or its mean over a posterior's draws; its lowest
        value over `confidence_set`; or its mean over the worst ``1 - level`` of the draws. A
        posterior whose model has no confidence set takes its worst case over the `level` of its
        draws that fit the answers best.
    level : float, optional
        For "worst-case" (0.95) and "tail" (0.9).
    max_regret : float or None
        The answers are refused if the `Portfolio.regret_bound` of the "expected" portfolio passes
        this fraction of `wealth`. None skips the check, and so does "worst-case", which is meant
        for answers that leave much doubt.
    extend : {"linear", "flat"}, optional
        Lets scenarios leave the domain. Below it, the first slope continues; above it, the last
        slope does, or utility stays level. By default such a portfolio is refused.
    solver : {"cuts", "highs", "clarabel"}
        The last two solve the paper's linear program, far more slowly. For a posterior, they
        solve the last step of the search.

    Returns
    -------
    Portfolio
        The weights, with their certainty equivalent and their regret.

    Raises
    ------
    InputError
        If the answers look like guesses, or leave too much regret, or were about other sums.

    Examples
    --------
    >>> returns = pd.DataFrame({"stocks": [0.4, -0.2], "bonds": [0.03, -0.04]})
    >>> best = vb.optimize_portfolio(
    ...     posterior, returns, wealth=50, outcomes="wealth", max_weight=0.6
    ... )
    >>> best.weights.round(2).to_dict()
    {'stocks': 0.6, 'bonds': 0.0, 'cash': 0.4}
    """
    level = _level(criterion, level)
    check_option("solver", solver, ["cuts", *LP_SOLVERS])
    if criterion != "expected" and solver != "cuts":
        raise InputError(f"solver={solver!r} solves only criterion='expected'; leave solver out.")
    if max_regret is not None:
        check_share("max_regret", max_regret)
    returns = as_returns(returns)
    market = market_of(returns, wealth, outcomes, max_weight, min_weight, max_loss)
    investor = admitted(fit, market, extend)
    _check_criterion(investor, criterion)

    if criterion == "worst-case":
        choice = criteria.best_worst_case(investor, level)
        check_reach(investor, choice.weights)
    else:
        expected = criteria.best_expected(investor, solver)
        choice = criteria.best_tail(investor, level) if criterion == "tail" else expected
        check_reach(investor, choice.weights)
        if max_regret is not None and has_concave_rivals(investor.fit):
            check_regret(investor, expected.weights, max_regret)
    return warned(Portfolio(investor, returns, choice, criterion, investor.fit is not fit))


def _level(criterion: str, level: float | None) -> float:
    check_option("criterion", criterion, ["expected", "worst-case", "tail"])
    if level is None:
        return 0.9 if criterion == "tail" else 0.95
    if criterion == "expected":
        raise InputError(
            "level= is for criterion='worst-case' or 'tail'; name one, or leave it out."
        )
    check_level(level)
    return level


def _check_criterion(investor: Investor, criterion: str) -> None:
    fit = investor.fit
    if criterion == "expected":
        return
    if fit.assumptions.family or not investor.averages_draws:
        fit.model.require(f"criterion={criterion!r}", "convex")
    if fit.assumptions.shape != "concave":
        raise not_concave(fit)
    if criterion == "tail" and fit.uncertainty.people.size == 1:
        raise InputError("criterion='tail' needs draws; use fit_bayes, or criterion='worst-case'.")
