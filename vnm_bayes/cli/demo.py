"""``vnm-bayes demo``: the whole job, on a simulated investor."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import vnm_bayes as vb
from vnm_bayes.cli.destinations import check_outputs
from vnm_bayes.cli.output import figure, say
from vnm_bayes.errors import check_whole


def true_utility(wealth: np.ndarray) -> np.ndarray:
    return (1 - np.exp(-wealth / 25_000)) / (1 - np.exp(-4))


def yearly_returns(seed: int) -> pd.DataFrame:
    """Made-up scenarios for three assets, none beyond two and a half standard deviations."""
    shocks = np.random.default_rng(seed).standard_normal((400, 3)).clip(-2.5, 2.5)
    shocks = np.vstack([shocks, -shocks])
    returns = [0.05, 0.012, 0.01] + shocks * [0.22, 0.09, 0.16]
    return pd.DataFrame(returns, columns=["stocks", "bonds", "gold"])


def run(arguments: Namespace) -> None:
    seed = arguments.seed
    check_whole("seed", seed, 0)
    check_outputs([arguments.out])
    say("1. Simulating an investor who chooses between 1,000 pairs of lotteries, with sigma = 0.1")
    questions = vb.random_questions(1000, outcomes=50, domain=(0, 100_000), seed=seed)
    choices = vb.simulate(true_utility, sigma=0.1, questions=questions, seed=seed)
    say(f"For example:\n  A   {choices[0].a}\n  B   {choices[0].b}")

    say("2. Maximising the likelihood")
    mle = vb.fit_mle(choices, shape="concave")
    say(mle)

    say("3. Sampling the posterior")
    posterior = vb.fit_bayes(choices, shape="concave", seed=seed, progress=False)
    points = np.array([10_000, 25_000, 50_000])
    bands = {fit.interval_name(): fit.band(points) for fit in (mle, posterior)}
    table = pd.concat(bands, axis=1).rename_axis(columns=[None, None])
    table.insert(0, ("truth", ""), true_utility(points))
    say(posterior, table.round(3).rename(index="u({:,.0f})".format).rename_axis(None))

    say("4. Computing the paper's error bounds", vb.error_bounds(mle))
    valid = vb.confidence_set(mle).expected_utility(vb.Lottery({25_000: 1}))
    say(f"The confidence set does say something: u(25,000) = {valid!r}")

    say("5. Investing 50,000 for a year, on simulated returns")
    invest = partial(
        vb.optimize_portfolio, returns=yearly_returns(seed), wealth=50_000, outcomes="wealth"
    )
    # The MLE's portfolio is only for comparison, so it is shown whatever its regret.
    portfolios = [invest(mle, max_regret=None), invest(posterior)]
    say(*portfolios)

    with figure(arguments.out, 2) as drawing:
        left, right = drawing.axes
        vb.plot_utility({"MLE": mle, "Posterior": posterior}, truth=true_utility, ax=left)
        vb.plot_weights(portfolios[1], ax=right)
        left.set_title("Utility from 1,000 noisy choices")
        right.set_title("The posterior's portfolio")
    print(f"Wrote the figure to {Path(arguments.out).resolve()}")
