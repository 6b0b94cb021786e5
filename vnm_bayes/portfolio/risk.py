"""Preference-at-Risk and its robust form: the paper's sections 4.1 and 4.2."""

import numpy as np

from vnm_bayes.data.lottery import Lottery, as_lottery
from vnm_bayes.diagnostics.confidence import confidence_set
from vnm_bayes.errors import InputError, check_level, check_option
from vnm_bayes.model.curve import onto_knots
from vnm_bayes.model.quantities import gathered
from vnm_bayes.result.fit import Fit, check_fit
from vnm_bayes.solvers.maximisers import optimum
from vnm_bayes.solvers.problem import Problem


def preference_at_risk(
    fit: Fit, lottery: Lottery, *, delta: float = 0.05, over: str = "estimate"
) -> float:
    """Return the utility that a lottery is felt to reach with probability ``1 - delta``.

    This is ``E u(lottery) - sigma log(-log delta)``, with the fit's sigma (Chen and Liu, 2026,
    Definition 2 and Proposition 6). The shift is the same for every lottery, so the best portfolio
    is that of `optimize_portfolio`.

    Parameters
    ----------
    fit : Fit
        With logit noise, and no family or weighting.
    lottery : Lottery
        For a portfolio, ``portfolio.lottery``.
    delta : float
        The probability of the lower tail: 0.05, not 0.95.
    over : {"estimate", "maximisers", "confidence set"}
        The curves over which to take the lowest value (Definition 3, Proposition 7). The paper's
        maximisers cover interpolation and ties alone: for a unique concave MLE they change
        nothing (Proposition 8). The 95% confidence set covers sampling error in u.

    Returns
    -------
    float
        In utility, where the domain's ends have 0 and 1. The noise can take it outside that range.

    Examples
    --------
    >>> gamble = vb.Lottery({10: 0.5, 90: 0.5})
    >>> at_risk = vb.preference_at_risk(mle, gamble)
    >>> round((at_risk - mle.expected_utility(gamble)) / mle.sigma, 3)
    -1.097
    >>> vb.preference_at_risk(mle, gamble, over="confidence set") < at_risk
    True
    """
    check_fit(fit)
    fit.model.require("Preference-at-Risk", "convex", "logit")
    check_level(delta, "delta")
    check_option("over", over, ["estimate", "maximisers", "confidence set"])
    if "no_signal" in fit.flags:
        raise InputError(
            "This fit has no signal, so its noise swamps any lottery; ask more questions."
        )
    lottery = as_lottery(lottery)
    points, weights = fit.domain.check(lottery.outcomes), lottery.probabilities
    # The fit's own curve is always among those considered, as Proposition 7 needs.
    lowest = float(fit.theta.normalised().expectation(points, weights))
    if over == "confidence set":
        lowest = min(lowest, confidence_set(fit).expected_utility(lottery).lower)
    elif over == "maximisers":
        ties = optimum(Problem.of(fit.model, fit.model.compile(fit.choices))).ties
        ties = ties.with_knots(gathered(points, weights)[0])
        functional = onto_knots(ties.problem.grid, points, weights)
        lowest = min(lowest, next(ties.ranges(functional[None]))[0])
    return float(lowest - fit.sigma * np.log(-np.log(delta)))
