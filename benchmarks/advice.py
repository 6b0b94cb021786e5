"""From an interview to a portfolio: python benchmarks/advice.py [section ...].

Losses and bounds are certainty equivalents, in percent of the wealth.
"""

import time
from itertools import product

import numpy as np
import pandas as pd
from clients import CLIENTS, NOISES, WEALTH, markets, safe_option
from common import market, run_all, run_sections, show

import vnm_bayes as vb

QUESTIONS = 30
# The design was tuned on seeds below this one.
FIRST_SEED = 2000
# Each design's domain, what its lotteries pay, and what it is told of the investment.
AIMED = ("returns", "wealth", "outcomes")
DESIGNS = {
    "own domain": (None, "wealth", AIMED),
    "(0, 2W)": ((0, 2 * WEALTH), "wealth", AIMED),
    "plain": ((0, 2 * WEALTH), "wealth", ()),
    "plain, with wealth": ((0, 2 * WEALTH), "wealth", AIMED[1:]),
    "own, as gains": (None, "gains", AIMED),
}


def interviewed(design, returns, seed, answer):
    """An interview that `answer(question, interview, rng)` has been through, and its investment."""
    domain, outcomes, told = DESIGNS[design]
    investment = {"returns": returns, "wealth": WEALTH, "outcomes": outcomes}
    interview = vb.Interview(domain, **{name: investment[name] for name in told}, seed=seed)
    rng = np.random.default_rng([seed, 7])
    for _ in range(QUESTIONS):
        interview.answer(answer(interview.ask(), interview, rng))
    # The US market has more than doubled in a year, which (0, 2W) does not hold.
    return interview, investment | {"extend": None if domain is None else "linear"}


def advised(fit, investment, **options):
    """The portfolio, or None if it is refused."""
    try:
        return vb.optimize_portfolio(fit, **investment, **options)
    except vb.InputError:
        return None


def stocks(portfolio):
    return 1 - portfolio.weights["cash"]


def client_run(design, client, noise, name, seed, sampler="particles"):
    returns, shift = markets()[name], WEALTH * (DESIGNS[design][1] == "gains")
    interview, investment = interviewed(
        design, returns, seed, lambda q, talk, rng: client.answer(q, noise, talk.domain, rng, shift)
    )
    fit = interview.fit(progress=False) if sampler == "NUTS" else interview.quick_fit()
    best = advised(fit, investment)
    row = {"design": design, "client": str(client), "kind": client.kind, "noise": noise}
    row |= {"sampler": sampler, "refused": best is None, "flags": " ".join(fit.flags)}
    row["taken for a guesser"] = "no_signal" in fit.flags
    if best is None:
        return [row]
    loss = client.loss(returns, best.weights)
    row |= {"loss": 100 * loss / WEALTH, "bound": 100 * best.regret_bound / WEALTH}
    row["under bound"] = float(loss <= best.regret_bound + 0.5)  # SciPy's own error, in money
    for criterion in ("tail", "worst-case"):
        guarded = advised(fit, investment, criterion=criterion)
        row[f"{criterion} holds no more"] = float(stocks(guarded) <= stocks(best) + 1e-3)
    return [row]


def client_cases(designs, runs, first_seed=FIRST_SEED):
    """The paper's noise needs a finite utility, which CRRA lacks at 0."""
    cells = [
        (design, client, noise, name)
        for design, client, noise, name in product(designs, CLIENTS, NOISES, markets())
        if not (noise == "paper" and client.kind == "CRRA" and DESIGNS[design][0])
    ]
    return [(*cell, first_seed + seed) for seed, cell in enumerate(cells * runs)]


def summarise(rows, by):
    table = rows.groupby(by, sort=False).mean(numeric_only=True)
    table["bound"] = rows.groupby(by)["bound"].median()
    table["loss's error"] = rows.groupby(by)["loss"].sem()
    return table.assign(runs=rows.groupby(by).size())


def show_clients(rows):
    show("By design; the bound is a median", summarise(rows, "design"))
    show("By noise", summarise(rows, ["design", "noise"]).sort_index())
    show("By kind", summarise(rows, ["design", "kind"]).sort_index())
    show("Mean loss", rows.pivot_table("loss", "client", "design"))
    show("Mean loss", rows.pivot_table("loss", "client", ["design", "noise"]))


def clients():
    cases = client_cases(list(DESIGNS)[:2], 4) + client_cases(list(DESIGNS)[2:], 2)
    show_clients(run_all(client_run, cases))


def nuts():
    """Some of the same clients, with the fit that the command line saves."""
    cases = client_cases(["own domain", "(0, 2W)"], 3)[::27]
    rows = run_all(client_run, [(*case, how) for case in cases for how in ("particles", "NUTS")])
    show("Both samplers, on the same answers", summarise(rows, "sampler"))
    show("Flags", rows.groupby("sampler")["flags"].value_counts())


def odd_run(design, person, name, seed):
    def answer(question, _, rng):
        return safe_option(question) if person == "always safe" else rng.choice(["A", "B"])

    interview, investment = interviewed(design, markets()[name], seed, answer)
    best = advised(interview.quick_fit(), investment)
    held = np.nan if best is None else stocks(best)
    return [{"person": person, "design": design, "refused": best is None, "stocks": held}]


def odd_people(first_seed=FIRST_SEED):
    cells = [
        (design, person, name)
        for design, name in product(list(DESIGNS)[:4], markets())
        for person in ["always safe"] * 4 + ["guesser"] * 7
    ]
    rows = run_all(odd_run, [(*cell, first_seed + seed) for seed, cell in enumerate(cells)])
    table = rows.groupby(["person", "design"]).agg(["mean", "max", "size"])
    show("People who break the model", table)


def worst_case_run(client, answers, seed):
    """The paper's likelihood and noise, on random questions."""
    returns, domain = markets()["industries"], (15_000, 125_000)
    low, high = client.utility(domain)
    questions = vb.random_questions(answers, domain=domain, seed=seed)
    choices = vb.simulate(client.utility, sigma=0.1 * (high - low), questions=questions, seed=seed)
    fit = vb.fit_mle(choices, shape="concave")
    investment = {"returns": returns, "wealth": WEALTH, "outcomes": "wealth"}
    row = {"answers": answers, "refused": advised(fit, investment) is None}
    best, worst = (
        advised(fit, investment, criterion=criterion, max_regret=None)
        for criterion in ("expected", "worst-case")
    )
    if best is None:
        return [row]
    final = worst.final_wealth
    utility = (client.utility(final["wealth"]) @ final["probability"] - low) / (high - low)
    sure = client.worth(returns, worst.weights.to_numpy())
    loss = client.loss(returns, best.weights)
    row |= {
        "holds in utility": float(worst.value <= utility + 1e-9),
        "holds in money": float(worst.value_in_money <= sure + 1e-6),
        "holds no more": float(stocks(worst) <= stocks(best) + 1e-3),
        "stocks": stocks(worst),
        "MLE's loss": 100 * loss / WEALTH,
        "if accepted": np.nan if row["refused"] else 100 * loss / WEALTH,
        "if refused": 100 * loss / WEALTH if row["refused"] else np.nan,
        "refused, and over 1%": float(row["refused"] and loss > WEALTH / 100),
        "accepted, and over 1%": float(not row["refused"] and loss > WEALTH / 100),
        "under bound": float(loss <= best.regret_bound + 0.5),
    }
    return [row]


def worst_case(first_seed=FIRST_SEED, runs=2):
    cells = list(product(CLIENTS, (60, 300, 3000))) * runs
    rows = run_all(worst_case_run, [(*cell, first_seed + seed) for seed, cell in enumerate(cells)])
    show("The MLE and its worst case", rows.groupby("answers").mean())


def history_run(fit, years, seed):
    """A history drawn month by month from the real one, so that the true worth is known."""
    months, rng = markets()["industries"].history.returns[:, :-1], np.random.default_rng(seed)
    short, long = (
        vb.read_returns(months[rng.integers(len(months), size=size)], horizon=12)
        for size in (12 * years, 60_000)
    )
    investment = {"wealth": WEALTH, "outcomes": "wealth", "extend": "linear"}
    best = vb.optimize_portfolio(fit, short, **investment, max_regret=None)
    true = vb.score_portfolio(fit, long, weights=best.weights, **investment).value_in_money
    luck = best.history_interval
    row = {"years": years, "optimism": 100 * (luck.estimate - true) / WEALTH}
    row["width"] = 100 * (luck.upper - luck.lower) / WEALTH
    return [row | {"covers": luck.lower <= true <= luck.upper, "too high": true < luck.lower}]


def next_years_run(fit, start):
    """Choose on five real years. All other years stand for the long run; the next five do not."""
    months = markets()["industries"].history.returns[:, :-1]
    early, late, others = (
        vb.read_returns(rows, horizon=12)
        for rows in (
            months[start : start + 60],
            months[start + 60 : start + 120],
            np.delete(months, slice(start, start + 60), axis=0),
        )
    )
    investment = {"wealth": WEALTH, "outcomes": "wealth", "extend": "linear"}
    best = vb.optimize_portfolio(fit, early, **investment, max_regret=None)
    later, long_run = (
        vb.score_portfolio(fit, one, weights=best.weights, **investment).value_in_money
        for one in (late, others)
    )
    curve, luck = best.certainty_equivalent, best.history_interval
    # Two windows have independent errors, so their difference varies sqrt(2) times as much.
    middle, half = (luck.lower + luck.upper) / 2, (luck.upper - luck.lower) / 2
    row = {
        "all other years, in the history's interval": luck.lower <= long_run <= luck.upper,
        "the next five, in it": luck.lower <= later <= luck.upper,
        "in sqrt(2) times it": abs(later - middle) <= np.sqrt(2) * half,
        "in the curve's": curve.lower <= later <= curve.upper,
    }
    return [row]


def history(first_seed=FIRST_SEED, runs=40):
    client = CLIENTS[1]
    fit = interviewed(
        "own domain",
        markets()["industries"],
        first_seed,
        lambda question, talk, rng: client.answer(question, "slips", talk.domain, rng),
    )[0].quick_fit()
    cases = [(fit, years, first_seed + seed) for years in (5, 30) for seed in range(runs)]
    show("90% history intervals", run_all(history_run, cases).groupby("years").mean())
    rows = run_all(next_years_run, [(fit, start) for start in range(0, 700, 30)])
    show("Real windows of five years", rows.agg(["sum", "size"]))


def speed():
    """Milliseconds, for 1,000 scenarios of 12 assets."""
    investment = {"returns": vb.read_returns(market(1000, 12)), "wealth": WEALTH}
    investment["outcomes"] = "wealth"
    times, rng = {}, np.random.default_rng(0)

    def timed(name, call, *arguments, **options):
        start = time.perf_counter()
        result = call(*arguments, **options)
        times.setdefault(name, []).append(1000 * (time.perf_counter() - start))
        return result

    def turn(interview, client):
        interview.answer(client.answer(interview.ask(), "slips", interview.domain, rng))
        interview.ask()

    for seed, client in enumerate(CLIENTS[1:4:2]):
        plain = timed("starting a plain interview", vb.Interview, (0, 2 * WEALTH), seed=seed)
        aimed = timed("starting an aimed interview", vb.Interview, **investment, seed=seed)
        plain.ask(), aimed.ask()
        for _ in range(60):
            timed("next question, plain", turn, plain, client)
            timed("next question, aimed", turn, aimed, client)
        fit = aimed.fit(progress=False)
        for criterion in ("expected", "tail", "worst-case"):
            timed(criterion, vb.optimize_portfolio, fit, **investment, criterion=criterion)
    rows = {name: {"median": np.median(one), "slowest": max(one)} for name, one in times.items()}
    show("Milliseconds", pd.DataFrame(rows).T)


if __name__ == "__main__":
    run_sections(clients, odd_people, worst_case, history, nuts, speed)
