"""Race the question designs: python benchmarks/designs.py [curves|regret|latency]."""

import time

import numpy as np
import pandas as pd
from common import CURVES, TOP, data_folder, run_all, run_sections, show, truth
from scipy import special

import vnm_bayes as vb
from vnm_bayes.model.curve import Curve
from vnm_bayes.portfolio.optimize import market_of
from vnm_bayes.solvers.allocation import maximise_by_cuts

SIZES = [10, 30, 90, 180]
GRID = np.linspace(0, TOP, 11)
INVESTMENT = {"wealth": 50_000, "outcomes": "wealth", "max_weight": 0.3}


def grown(rule, questions, size):
    questions = list(questions)
    while len(questions) < size:
        questions.append(rule(vb.Choices.from_questions(questions, domain=(0, TOP)), outcomes=GRID))
    return vb.Choices.from_questions(questions)


def designs():
    least, low, high, most = (np.array([0.1, 1.6, 2, 3.85]) - 0.1) / 3.75 * TOP
    price_list = [({high: p, low: 1 - p}, {most: p, least: 1 - p}) for p in np.arange(1, 11) / 10]
    full_rank = grown(vb.null_space_question, [({TOP / 2: 1}, {0: 0.3, TOP: 0.7})], 10)
    return {
        "adaptive": "adaptive",
        "fixed": vb.design_questionnaire(SIZES[-1], domain=(0, TOP), seed=0),
        "random": "random",
        "Holt-Laury": vb.Choices.from_questions(price_list),
        "orthogonal": vb.orthogonal_design(GRID),
        "null space, then weakest": grown(vb.weakest_direction_question, full_rank, SIZES[-1]),
        "multi-round": vb.multi_round_design(17, GRID[::5]),
    }


def learn(name, design, sigma, curve):
    headline = sigma == 0.1 and name in ("adaptive", "random")
    plan = vb.plan_study(
        SIZES,
        domain=(0, TOP),
        design=design,
        utility=truth(curve),
        sigma=sigma,
        people=8 if headline else 3,
        seed=list(CURVES).index(curve),
        progress=False,
    )
    return (
        plan.assign(design=name, sigma=sigma, squared=plan["error"] ** 2)
        .reset_index()
        .to_dict("records")
    )


def curves():
    cases = [
        (*design, sigma, curve)
        for design in designs().items()
        for sigma in (0.1, 0.3)
        for curve in CURVES
    ]
    means = run_all(learn, cases).groupby(["sigma", "design", "answers"], sort=False).mean()
    show("Root mean squared error in u", np.sqrt(means["squared"]).unstack().sort_index())
    show("Coverage of 90% bands", means["coverage"].unstack().xs("adaptive", level="design"))


def reply(question, curve, sigma, rng):
    a, b = (truth(curve)(lottery.outcomes) @ lottery.probabilities for lottery in question)
    return "A" if rng.random() < special.expit((a - b) / sigma) else "B"


def lose(returns, goal, sigma, curve, seed):
    """What the portfolio for the mean curve so far loses against the true investor's best."""
    aim = {"returns": returns, **INVESTMENT} if goal == "regret" else {}
    interview, rng = (
        vb.Interview((0, TOP), seed=seed, **aim),
        np.random.default_rng([seed, len(curve)]),
    )
    grid, market = np.linspace(0, TOP, 101), market_of(returns, **INVESTMENT)[1]
    true = Curve(grid, truth(curve)(grid))
    best, rows = market.worth(true, maximise_by_cuts(market, true, 1e-8)[0]), []
    for answers in range(1, 81):
        interview.answer(reply(interview.ask(), curve, sigma, rng))
        if answers in (5, 10, 20, 40, 80):
            mean = Curve(grid, interview.band(grid)["estimate"].to_numpy())
            lost = best - market.worth(true, maximise_by_cuts(market, mean, 1e-7)[0])
            rows.append({"sigma": sigma, "goal": goal, "answers": answers, "lost": lost})
    return rows


def volatile_returns():
    """Twelve industries' yearly returns, with their means cut so that risk aversion matters."""
    returns = vb.read_returns(data_folder() / "returns" / "industries_monthly.csv", horizon=12)
    return vb.read_returns(returns.scenarios[:, :-1] - 0.08)


def regret(runs=14):
    returns = volatile_returns()
    cases = [
        (returns, goal, 0.1, curve, seed)
        for goal in ("curve", "regret")
        for curve in CURVES
        for seed in range(runs)
    ]
    rows = run_all(lose, cases)
    show(
        "Certainty equivalent lost, of 50,000",
        rows.groupby(["sigma", "goal", "answers"])["lost"].mean().unstack(),
    )


def latency():
    rows, rng = {}, np.random.default_rng(0)
    for goal, aim in {"curve": {}, "regret": {"returns": volatile_returns(), **INVESTMENT}}.items():
        times = [time.perf_counter()]
        interview = vb.Interview((0, TOP), seed=1, **aim)
        for _ in range(100):
            question = interview.ask()
            times.append(time.perf_counter())
            interview.answer(reply(question, "square root", 0.1, rng))
        first, *later = np.diff(times) * 1000
        rows[goal] = {"first": first, "median": np.median(later), "slowest": max(later)}
    show("Milliseconds from an answer to the next question, over 100", pd.DataFrame(rows).T)


if __name__ == "__main__":
    run_sections(latency, curves, regret)
