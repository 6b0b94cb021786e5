"""Money lost against the true investor's best portfolio: python benchmarks/regret.py."""

import numpy as np
from common import CURVES, TOP, data_folder, person, run_all, show, show_machine, truth

import vnm_bayes as vb
from vnm_bayes.model.curve import Curve
from vnm_bayes.portfolio.limits import market_of
from vnm_bayes.solvers.equivalents import best_for, equivalents

INVESTMENT = {"wealth": 50_000, "outcomes": "wealth", "max_weight": 0.3}
RUNS = 2


def losses(returns, answers, curve, seed):
    choices, grid = person(curve, answers, seed=seed), np.linspace(0, TOP, 1001)
    true, market = Curve(grid, truth(curve)(grid)), market_of(returns, **INVESTMENT)

    def worth(weights):
        return equivalents(market, Curve(grid, true.values[None]), weights).item()

    best = worth(best_for(market, true, market.cash, 1e-8))
    mle = vb.fit_mle(choices, shape="concave")
    posterior = vb.fit_bayes(choices, shape="concave", chains=2, seed=seed, progress=False)
    choosers = {
        "MLE": (mle, "expected"),
        "posterior": (posterior, "expected"),
        "worst case": (mle, "worst-case"),
        "tail": (posterior, "tail"),
    }
    row = {"answers": answers, "curve": curve}
    for name, (fit, criterion) in choosers.items():
        found = vb.optimize_portfolio(
            fit, returns, **INVESTMENT, criterion=criterion, max_regret=None
        )
        weights = found.weights.to_numpy()
        row[name] = best - worth(weights)
        if criterion == "worst-case":
            row["bound holds"] = found.value <= market.tangent(true, market.outcomes(weights))[0]
    return [row]


if __name__ == "__main__":
    show_machine()
    returns = vb.read_returns(data_folder() / "returns" / "industries_monthly.csv", horizon=12)
    cases = [
        (returns, n, curve, seed)
        for n in (50, 200, 1000)
        for curve in CURVES
        for seed in range(RUNS)
    ]
    rows = run_all(losses, cases)
    show("Certainty equivalent lost, of 50,000", rows.groupby("answers").mean(numeric_only=True))
    show("At 200 answers", rows[rows["answers"] == 200].groupby("curve").mean(numeric_only=True))
