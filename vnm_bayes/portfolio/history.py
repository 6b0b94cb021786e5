"""How much a portfolio's worth owes to the luck of one history of returns."""

from dataclasses import replace

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.history import History
from vnm_bayes.model.curve import Curve
from vnm_bayes.parallel import tracked
from vnm_bayes.portfolio.investor import Investor
from vnm_bayes.result.draws import equal_tails
from vnm_bayes.result.interval import Interval
from vnm_bayes.solvers.allocation import maximise_by_cuts, safest
from vnm_bayes.solvers.equivalents import Minorant, equivalents
from vnm_bayes.solvers.market import Market

REPLICATES = 200
MOST_CURVES, MOST_SCENARIOS = 200, 10_000


def history_interval(
    investor: Investor, history: History, weights: Floats, criterion: str
) -> Interval:
    """A basic bootstrap interval for the certainty equivalent, with the curves held fixed.

    Weights that were chosen on a history look better on it than they are. So they are chosen again
    on each resampled history, and their worth there is held against their worth on all together.
    A cautious `criterion` is imitated by choosing for the curves that like the weights least.
    """
    market, judges, level = investor.market, investor.judges, investor.fit.level
    judges = Curve(judges.knots, judges.values[:: 1 + len(judges.values) // MOST_CURVES])
    choosers = judges
    if criterion in ("tail", "worst-case"):
        order = equivalents(market, judges, weights).argsort()
        choosers = Curve(judges.knots, judges.values[order[: 1 + len(order) // 10]])

    def resampled(replicate: int) -> Market:
        return _with_scenarios(
            market, *history.resampled(np.random.default_rng(replicate)).scenarios()
        )

    step = 1 + REPLICATES * len(market.returns) // MOST_SCENARIOS
    parts = [
        (one.returns[turn % step :: step].copy(), one.probabilities[turn % step :: step].copy())
        for turn, one in enumerate(map(resampled, range(REPLICATES)))
    ]
    pooled = _with_scenarios(market, *map(np.concatenate, zip(*parts, strict=True)))

    errors = []
    for one in map(resampled, tracked(range(REPLICATES), "Resampled histories", True)):
        held = weights if criterion == "given" else _chosen_again(one, choosers, weights)
        errors.append((equivalents(one, judges, held) - equivalents(pooled, judges, held)).mean())
    low, high = equal_tails(np.array(errors), level)
    sure = investor.worth(weights)
    return Interval(sure, sure - high, sure - low, level, "bootstrap")


def _with_scenarios(market: Market, returns: Floats, likelihoods: Floats) -> Market:
    possible = likelihoods > 0
    probabilities = likelihoods[possible] / likelihoods.sum()
    return replace(market, returns=returns[possible], probabilities=probabilities)


def _chosen_again(market: Market, judges: Curve, weights: Floats) -> Floats:
    """Nearly the best weights in another market. A loss limit gives way where none can obey it."""
    start = weights
    if market.max_loss < np.inf:
        start = safest(market)
        market = replace(market, max_loss=max(market.max_loss, market.tail_loss(start)))
    minorant = Minorant.touching(market, judges, len(judges.values), weights)
    return maximise_by_cuts(market, minorant, start, 2e-4)[0]
