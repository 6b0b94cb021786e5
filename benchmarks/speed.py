"""Time vnm_bayes beside its peers, in one run: python benchmarks/speed.py [SECTION ...]."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from common import CURVES, TOP, data_folder, person, quiet, show, show_machine, study

import vnm_bayes as vb


def seconds(call, budget=0.3):
    """The best time of a call that is repeated for about `budget` seconds, and its result."""
    times = []
    while sum(times) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def race(ours, rivals, tolerance):
    """Milliseconds for us and for each peer. A peer that fails, or falls short, is NaN."""
    our_time, best = seconds(ours, 0.05)
    row = {"ours": our_time * 1000}
    for name, rival in rivals.items():
        try:
            their_time, value = seconds(rival, 0.05)
        except Exception:
            their_time, value = np.nan, np.nan
        row[name] = their_time * 1000 if abs(value - best) < tolerance else np.nan
    return row | {"ratio": pd.Series(row).iloc[1:].min() / row["ours"]}


def mle_race(choices, **assumptions):
    rivals = {s: partial(peers.conic_mle, choices, s, **assumptions) for s in ("ECOS", "CLARABEL")}
    row = race(lambda: vb.fit_mle(choices, **assumptions).uncertainty.supremum, rivals, 0.02)
    if set(assumptions) <= {"shape"}:
        best = vb.fit_mle(choices, **assumptions).uncertainty.supremum
        their_time, value = seconds(partial(peers.lbfgs_mle, choices, **assumptions), 0.05)
        row["L-BFGS-B"] = their_time * 1000 if value > best - 0.02 else np.nan
        row["ratio to L-BFGS-B"] = row["L-BFGS-B"] / row["ours"]
    return row


def mle():
    """Medians over people: one for each true curve, or the first nine of a real study."""
    cases = {
        f"{answers} answers, {outcomes} outcomes": (
            [person(name, answers, seed=7, outcomes=outcomes) for name in CURVES],
            {},
        )
        for answers, outcomes in [(100, 10), (1000, 50), (5000, 100)]
    }
    middling = cases["1000 answers, 50 outcomes"][0][1::3]
    for options in (
        *({"shape": shape} for shape in ("increasing", "convex", "free")),
        {"max_precision": 5},
        {"sigma": 0.2},
        {"lipschitz": 1.5 / TOP},
        {"shape": "increasing", "lipschitz": 1.5 / TOP},
    ):
        cases[f"1000, {options}"] = middling, options
    for name, shape in [
        ("tom2007", "concave"),
        ("garcia2022", "increasing"),
        ("rieskamp2008", "s-shaped"),
    ]:
        everyone = study(name)
        people = [everyone.select(person=one) for one in everyone.people[:9]]
        cases[f"{name}, {shape}"] = people, {"shape": shape}
    rows = {
        label: pd.DataFrame([mle_race(one, **options) for one in people]).median()
        for label, (people, options) in cases.items()
    }
    show("fit_mle, milliseconds", pd.DataFrame(rows).T)
    fit = vb.fit_mle(person("square root", 1000, seed=7))
    points = np.linspace(0, TOP, 52)[1:-1]
    print(
        f"\nA band of 50 points at 1,000 answers: {seconds(lambda: fit.band(points), 2)[0]:.2f} s"
    )


def scaling():
    rows = {}
    sizes = [(10_000, 500), (100_000, 500), (1_000_000, 500), (20_000, 10_000)]
    for (answers, outcomes), shape in [
        (size, s) for s in ("concave", "increasing") for size in sizes
    ]:
        choices = person("square root", answers, seed=7, outcomes=outcomes)
        fit = partial(vb.fit_mle, choices, shape=shape)
        taken = seconds(fit)[0]
        tracemalloc.start()
        fit()
        rows[shape, answers, outcomes] = {
            "s": taken,
            "MB": tracemalloc.get_traced_memory()[1] / 1e6,
        }
        tracemalloc.stop()
    show("fit_mle on many answers", pd.DataFrame(rows).T)


def posterior():
    import arviz as az
    import nutpie

    def rates(utilities, taken):
        ess = az.ess(az.from_dict({"posterior": {"u": utilities}}))["u"].to_numpy()
        return {"s": taken, "least": ess.min() / taken, "median": np.median(ess) / taken}

    rows = {}
    small = person("square root", 300, seed=7)
    vb.fit_bayes(small, progress=False)
    for name in ("square root", "exponential", "kinked"):
        choices = person(name, 1000, seed=7, outcomes=100)
        model, hinges = peers.dirichlet_model(choices)
        compiled = nutpie.compile_pymc_model(model)
        taken, trace = seconds(
            partial(nutpie.sample, compiled, chains=4, seed=1, progress_bar=False)
        )
        theirs = rates(trace["posterior"]["weights"].to_numpy() @ hinges[1:-1].T, taken)
        taken, fit = seconds(partial(vb.fit_bayes, choices, seed=1, progress=False))
        tree = fit.to_datatree(np.unique(choices.outcomes)[1:-1])
        ours = rates(tree["posterior"]["utility"].to_numpy(), taken)
        ratios = {f"ratio, {key}": ours[key] / theirs[key] for key in ("least", "median")}
        rows[name] = ours | {f"peer's {key}": value for key, value in theirs.items()} | ratios
    show("Effective draws of u a second, over the outcomes", pd.DataFrame(rows).T)
    again = [
        seconds(partial(vb.fit_bayes, person(n, 300), seed=1, progress=False))[0] for n in CURVES
    ]
    print(
        f"\nA further fit of 300 answers: median {np.median(again):.2f} s, at most {max(again):.2f}"
    )


def reading():
    wide = person("square root", 1_000_000, seed=7).to_frame()
    wide = wide.assign(person=[f"p{row // 100}" for row in range(len(wide))])
    narps = pd.read_csv(data_folder() / "tidy" / "narps.csv").sample(
        len(wide), replace=True, random_state=0
    )
    tables = {
        "100,000 by 18 columns": wide.head(100_000),
        "1,000,000 by 18 columns": wide,
        "1,000,000 by 8, numbered people": narps.assign(person=np.arange(len(wide)) // 100),
    }
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            path = Path(folder, "choices.csv")
            table.to_csv(path, index=False)
            ours, theirs = (
                seconds(partial(read, path), 2)[0] for read in (vb.read_choices, pd.read_csv)
            )
            rows[name] = {"ours": ours, "pandas.read_csv": theirs, "times as long": ours / theirs}
    show("read_choices, seconds", pd.DataFrame(rows).T)


def market(scenarios, assets, seed=7):
    rng = np.random.default_rng(seed)
    shocks = 0.6 * rng.standard_normal((scenarios, 1)) + rng.standard_normal((scenarios, assets))
    return rng.uniform(0.01, 0.05, assets) + (shocks * rng.uniform(0.1, 0.25, assets)).clip(
        -0.9, 0.9
    )


def portfolio():
    fit = vb.fit_mle(person("exponential", 5000, seed=7))
    knots, values = fit.theta.knots, fit.utility(fit.theta.knots)
    industries = vb.read_returns(data_folder() / "returns" / "industries_monthly.csv", horizon=12)
    markets = {
        "industries": industries.scenarios[:, :-1],
        "800 by 12": market(800, 12),
        "5000 by 30": market(5000, 30),
    }
    best = partial(vb.optimize_portfolio, fit, wealth=40_000, outcomes="wealth", max_weight=0.3)
    rows = {}
    for name, returns in markets.items():
        lp = partial(peers.portfolio_lp, knots, values, returns, 40_000, 0.3)
        for form in ("as printed", "sparse"):
            # HiGHS, the slower on the sparse form, is left out of the largest printed one.
            solvers = ["CLARABEL"] + ["HIGHS"] * (form == "sparse" or len(returns) < 5000)
            rivals = {solver: partial(lp, solver, form == "as printed") for solver in solvers}
            ours = partial(lambda table: best(table).expected_utility, returns)
            rows[name, form] = race(ours, rivals, 1e-6)
    show("optimize_portfolio against the paper's LP, milliseconds", pd.DataFrame(rows).T)
    huge = market(100_000, 50)
    taken = seconds(partial(best, huge))[0]
    tracemalloc.start()
    best(huge)
    print(f"\n100,000 by 50: {taken:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()


def start_up():
    """Whole processes, with warm disk caches."""
    prepare = "import common, peers, vnm_bayes as vb; one = common.person('kinked', 300); "
    by_hand = "import nutpie; model = nutpie.compile_pymc_model(peers.dirichlet_model(one)[0]); "
    command = [sys.executable, "-c", "from vnm_bayes.cli import main; main()"]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "choices.csv")
        person("kinked", 300).to_frame().to_csv(table, index=False)
        scripts = {
            "first MLE": "vb.fit_mle(one)",
            "first MLE, cvxpy by hand": "peers.conic_mle(one, 'CLARABEL')",
            "first posterior": "vb.fit_bayes(one, progress=False)",
            "first posterior, PyMC by hand": by_hand
            + "nutpie.sample(model, chains=4, progress_bar=False)",
        }
        runs = {
            name: [sys.executable, "-c", prepare + script] for name, script in scripts.items()
        } | {
            "vnm-bayes --help": [*command, "--help"],
            "vnm-bayes fit --method mle": [
                *command,
                "fit",
                table,
                "--method",
                "mle",
                "--out",
                folder,
            ],
            "vnm-bayes fit": [*command, "fit", table, "--out", folder],
            "vnm-bayes demo": [*command, "demo", "--out", Path(folder, "demo.png")],
        }
        run = partial(subprocess.run, cwd=Path(__file__).parent, check=True, capture_output=True)
        times = {
            name: min(seconds(partial(run, args))[0] for _ in range(2))
            for name, args in runs.items()
        }
    show("From a new process, seconds", pd.Series(times))


SECTIONS = {f.__name__: f for f in (mle, scaling, posterior, reading, portfolio, start_up)}

if __name__ == "__main__":
    quiet()
    warnings.filterwarnings("ignore", "Solution may be inaccurate")
    show_machine()
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
