"""Simulated clients with 50,000 to invest, and what a portfolio truly costs them.

Their best portfolios come from SciPy, and owe nothing to the package's solvers.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from common import data_folder
from scipy import optimize, special

import vnm_bayes as vb

WEALTH = 50_000
NOISES = ("none", "slips", "paper")


@dataclass(frozen=True)
class Client:
    """`size` is the relative risk aversion at the client's wealth, or their loss aversion."""

    kind: str
    size: float

    def __str__(self):
        return f"{self.kind} {self.size:g}"

    def utility(self, wealth):
        x, size = np.asarray(wealth) / WEALTH, self.size
        if self.kind == "CARA":
            return -np.exp(-size * x)
        if self.kind == "loss-averse":
            return np.minimum(x - 1, size * (x - 1))
        with np.errstate(divide="ignore"):
            return np.log(x) if size == 1 else x ** (1 - size) / (1 - size)

    def equivalent(self, wealth, probabilities):
        u, size = self.utility(wealth) @ probabilities, self.size
        if self.kind == "CARA":
            return -WEALTH * np.log(-u) / size
        if self.kind == "loss-averse":
            return WEALTH * (1 + max(u, u / size))
        return WEALTH * (np.exp(u) if size == 1 else (u * (1 - size)) ** (1 / (1 - size)))

    def answer(self, question, noise, domain, rng, shift=0):
        """`shift` is final wealth less the question's amounts."""
        if noise == "paper":  # sigma is a tenth of the range of utility over the domain
            a, b = (self.utility(x.outcomes + shift) @ x.probabilities for x in question)
            sigma = 0.1 * np.ptp(self.utility(np.add(domain, shift)))
            return "A" if rng.random() < special.expit((a - b) / sigma) else "B"
        a, b = (self.equivalent(x.outcomes + shift, x.probabilities) for x in question)
        if noise == "none":
            return "A" if a > b else "B"
        span = np.ptp(np.concatenate([x.outcomes for x in question]))
        prefers_a = rng.random() < special.expit((a - b) / (0.03 * span))
        return "A" if prefers_a != (rng.random() < 0.05) else "B"

    def worth(self, returns, weights):
        return self.equivalent(WEALTH * (1 + returns.scenarios @ weights), returns.probabilities)

    def loss(self, returns, weights):
        return max(best_worth(self, returns) - self.worth(returns, np.asarray(weights)), 0)


CLIENTS = [
    *(Client("CRRA", r) for r in (1, 3, 6, 10)),
    *(Client("CARA", r) for r in (2, 6)),
    *(Client("loss-averse", ratio) for ratio in (2.25, 5)),
]


@cache
def best_worth(client, returns):
    assets = len(returns.assets)
    found = (
        optimize.minimize(
            lambda weights: -client.worth(returns, weights) / WEALTH,
            start,
            method="SLSQP",
            bounds=[(0, 1)] * assets,
            constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
            options={"ftol": 1e-10, "maxiter": 300},
        )
        for start in (np.full(assets, 1 / assets), np.eye(assets)[-1])
    )
    return max(client.worth(returns, one.x / one.x.sum()) for one in found)


@cache
def markets():
    """A year in 12 industries from 1949 on; and in the US market or Treasury bills from 1926 on."""
    folder = data_folder() / "returns"
    factors = pd.read_csv(folder / "factors_monthly_percent.csv")
    stocks = factors[["Date", "RF"]].assign(stocks=factors["Mkt-RF"] + factors["RF"])
    return {
        "industries": vb.read_returns(folder / "industries_monthly.csv", horizon=12),
        "market": vb.read_returns(stocks, units="percent", horizon=12, cash_rate="RF"),
    }


def safe_option(question):
    """The side whose worst outcome is better."""
    return "A" if question.a.outcomes[0] > question.b.outcomes[0] else "B"
