"""Time every feature beside its peers, in one run: python benchmarks/speed.py [SECTION ...].

Each section yields rows of milliseconds: ours, and each peer's. The table ranks the gaps.
"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import peers
from common import (
    CURVES,
    TOP,
    data_folder,
    person,
    quiet,
    show,
    show_machine,
    simulated_study,
    study,
)

import vnm_bayes as vb

SEED = 11
SOLVERS = ("ECOS", "CLARABEL") if sys.version_info < (3, 13) else ("CLARABEL",)


def timed(call, budget=0.05):
    """The best milliseconds of a call that is repeated for about `budget` seconds; its result."""
    times = []
    while sum(times) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return 1000 * min(times), result


def race(ours, rivals, tolerance):
    """A peer that fails, or reaches another value, gets NaN."""
    row = {}
    row["ours"], best = timed(ours)
    for name, rival in rivals.items():
        try:
            taken, value = timed(rival)
        except Exception:
            taken, value = np.nan, np.nan
        row[name] = taken if np.abs(value - best).max() < tolerance else np.nan
    return row


def median(rows):
    return pd.DataFrame(rows).median().to_dict()


def real_people(name, count=7):
    everyone = study(name)
    chosen = np.random.default_rng(SEED).permutation(everyone.people)[:count]
    return [everyone.select(person=one) for one in chosen]


def mle_race(choices, **assumptions):
    rivals = {
        solver: partial(peers.conic_mle, choices, solver, **assumptions) for solver in SOLVERS
    }
    if set(assumptions) <= {"shape"}:
        rivals["L-BFGS-B"] = partial(peers.lbfgs_mle, choices, **assumptions)
    return race(lambda: vb.fit_mle(choices, **assumptions).uncertainty.supremum, rivals, 0.02)


def mle():
    """Medians over people: one for each true curve, or seven of a real study."""
    for answers, outcomes in [(100, 10), (1000, 50), (5000, 100)]:
        people = [person(name, answers, seed=SEED, outcomes=outcomes) for name in CURVES]
        yield f"fit_mle: {answers:,} answers, {outcomes} outcomes", median(map(mle_race, people))
    middling = [person(name, 1000, seed=SEED) for name in list(CURVES)[1::3]]
    for options in (
        *({"shape": shape} for shape in ("increasing", "convex", "free")),
        {"max_precision": 5},
        {"sigma": 0.2},
        {"lipschitz": 1.5 / TOP},
        {"shape": "increasing", "lipschitz": 1.5 / TOP},
    ):
        label = ", ".join(value if key == "shape" else key for key, value in options.items())
        yield f"fit_mle: 1,000, {label}", median([mle_race(one, **options) for one in middling])
    for name, shape in [
        ("tom2007", "concave"),
        ("garcia2022", "increasing"),
        ("rieskamp2008", "s-shaped"),
    ]:
        yield (
            f"fit_mle: {name}, {shape}",
            median([mle_race(one, shape=shape) for one in real_people(name)]),
        )

    everyone = study("rieskamp2008")

    def loop(peer):
        return np.array([peer(everyone.select(person=one)) for one in everyone.people])

    yield (
        "fit_each: rieskamp2008",
        race(
            lambda: np.array([fit.log_likelihood for fit in vb.fit_each(everyone).values()]),
            {
                "ECOS": partial(loop, partial(peers.conic_mle, solver=SOLVERS[0])),
                "L-BFGS-B": partial(loop, peers.lbfgs_mle),
            },
            0.02,
        ),
    )
    choices, points = person("square root", 300, seed=SEED), np.array([0.1, 0.3, 0.6]) * TOP
    yield (
        "fit_mle and band: 300 answers, 3 points",
        race(
            lambda: vb.fit_mle(choices).band(points).to_numpy()[:, 1:].ravel(),
            {solver: partial(peers.conic_band, choices, points, solver) for solver in SOLVERS},
            0.005,
        ),
    )


def rivals():
    def power_race(choices, weighting):
        return race(
            lambda: vb.fit_mle(choices, family="crra", weighting=weighting).log_likelihood,
            {"L-BFGS-B": partial(peers.power_mle, choices, bool(weighting))},
            0.02,
        )

    large = [person("square root", 5000, seed=SEED)]
    for name, people in {
        "rieskamp2008": real_people("rieskamp2008"),
        "5,000 answers": large,
    }.items():
        for weighting in (None, "prelec"):
            label = f"fit_mle: {name}, crra" + ", prelec" * bool(weighting)
            yield label, median([power_race(one, weighting) for one in people])


def effective(draws):
    from arviz_stats.base import array_stats

    return array_stats.ess(np.moveaxis(np.atleast_3d(draws), -1, 0)).min()


def posterior():
    """For 1,000 effective draws, at the worst outcome, once compiled."""
    import nutpie

    def sampled(model, **settings):
        compiled = nutpie.compile_pymc_model(model)
        taken, trace = timed(
            partial(nutpie.sample, compiled, chains=4, seed=1, progress_bar=False, **settings)
        )
        return taken, trace["posterior"]

    def person_race(choices):
        model, hinges = peers.dirichlet_model(choices)
        theirs, trace = sampled(model)
        ours, fit = timed(partial(vb.fit_bayes, choices, seed=1, progress=False))
        utilities = fit.to_datatree(np.unique(choices.outcomes)[1:-1])["posterior"]["utility"]
        return {
            "ours": 1000 * ours / effective(utilities.to_numpy()),
            "PyMC": 1000 * theirs / effective(trace["weights"].to_numpy() @ hinges[1:-1].T),
        }

    vb.fit_bayes(person("linear", 30), progress=False)
    for answers, outcomes in ((100, 10), (1000, 100)):
        people = [person(name, answers, seed=SEED, outcomes=outcomes) for name in list(CURVES)[::2]]
        label = f"fit_bayes: {answers:,} answers, {outcomes} outcomes, per 1,000 effective"
        yield label, median(map(person_race, people))

    choices = simulated_study([0.6], SEED, people=30)[0]
    fit = partial(vb.fit_population, shape="increasing", seed=1, progress=False)
    fit(choices.select(person=[0, 1]), draws=10)
    theirs, trace = sampled(peers.population_model(choices), draws=500, target_accept=0.9)
    ours, population = timed(partial(fit, choices))
    middle = population.typical.uncertainty.utilities(np.array([100 * 6 / 13]))
    yield (
        "fit_population: 30 by 180, per 1,000 effective",
        {
            "ours": 1000 * ours / effective(middle),
            "PyMC": 1000 * theirs / effective(trace["middle"].to_numpy()),
        },
    )


def market(scenarios, assets):
    rng = np.random.default_rng(SEED)
    shocks = 0.6 * rng.standard_normal((scenarios, 1)) + rng.standard_normal((scenarios, assets))
    return rng.uniform(0.01, 0.05, assets) + (shocks * rng.uniform(0.1, 0.25, assets)).clip(
        -0.9, 0.9
    )


def portfolio():
    """The peer is the faster of two solvers on a sparser form of the paper's LP."""
    fit = vb.fit_mle(person("exponential", 5000, seed=SEED))
    knots, values = fit.theta.knots, fit.utility(fit.theta.knots)
    industries = vb.read_returns(data_folder() / "returns" / "industries_monthly.csv", horizon=12)
    best = partial(vb.optimize_portfolio, fit, wealth=40_000, outcomes="wealth", max_weight=0.3)
    for name, returns in {
        "industries": industries.scenarios[:, :-1],
        "3,000 by 30": market(3000, 30),
    }.items():
        lp = partial(peers.portfolio_lp, knots, values, returns, 40_000, 0.3)
        solvers = {f"LP, {solver}": partial(lp, solver, False) for solver in ("CLARABEL", "HIGHS")}
        if len(returns) < 1000:
            solvers["LP as printed"] = partial(lp, "CLARABEL", True)
        yield (
            f"optimize_portfolio: {name}",
            race(lambda table=returns: best(table).expected_utility, solvers, 1e-6),
        )
    yield (
        "optimize_portfolio: 100,000 by 50",
        {"ours": timed(partial(best, market(100_000, 50)))[0]},
    )


def reading():
    """`pandas.read_csv` is the floor: it checks nothing, and we call it."""
    wide = person("square root", 1_000_000, seed=SEED).to_frame()
    returns = pd.DataFrame(market(20_000, 20).round(6)).add_prefix("asset ")
    cases = {
        "read_choices: 300 rows": (wide.head(300), vb.read_choices, {}),
        "read_choices: a million rows": (wide, vb.read_choices, {}),
        "read_returns: 20,000 by 20": (returns, vb.read_returns, {}),
        "read_returns: the same, with decimal commas": (
            returns,
            vb.read_returns,
            {"sep": ";", "decimal": ","},
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, (table, read, form) in cases.items():
            table.to_csv(path, index=False, **form)
            ours, floor = (
                timed(call, 1)[0]
                for call in (partial(read, path), partial(pd.read_csv, path, **form))
            )
            yield name, {"ours": ours, "floor": floor}


def calls(answers, outcomes, folder):
    """A call of each feature that has no peer."""
    choices = person("square root", answers, seed=SEED, outcomes=outcomes)
    fit, draws = vb.fit_mle(choices), vb.fit_bayes(choices, seed=1, progress=False)
    other, gamble, domain = (
        vb.fit_mle(choices, shape="increasing"),
        vb.Lottery({0: 0.5, TOP: 0.5}),
        (0, TOP),
    )
    invest = partial(
        vb.optimize_portfolio, draws, market(answers, 8), wealth=40_000, outcomes="wealth"
    )
    grid, saved, chosen = np.unique(choices.outcomes), Path(folder, "fit.nc"), invest()
    people = vb.fit_each(simulated_study([0.6], SEED, outcomes // 2, 100)[0])

    def interview():
        talk = vb.Interview(domain, seed=1)
        for _ in range(outcomes):
            a, b = talk.ask()
            talk.answer("A" if a.mean > b.mean else "B")
        return vb.interview_widget(talk)

    return {
        "random_questions, simulate": lambda: person("linear", answers),
        "fit_mle, probit": lambda: vb.fit_mle(choices, noise="probit"),
        "fit_mle, prelec, and summary": lambda: vb.fit_mle(choices, weighting="prelec").summary(),
        "fit_bayes": lambda: vb.fit_bayes(choices, seed=1, progress=False),
        "pymc_model": lambda: vb.pymc_model(choices),
        "summary, of both": lambda: (fit.summary(), draws.summary()),
        "predict, to_datatree": lambda: (draws.predict(), draws.to_datatree()),
        "save, load": lambda: (draws.save(saved), vb.load(saved)),
        "confidence_set, and its band": lambda: vb.confidence_set(fit).band(),
        "error_bounds, identification": lambda: (vb.error_bounds(fit), vb.identification(fit)),
        "calibration, surprises": lambda: (vb.calibration(fit), vb.surprises(fit)),
        "compare, of two MLEs": lambda: vb.compare({1: fit, 2: other}),
        "prior_draws, prior_predictive": lambda: (
            vb.prior_draws(grid, domain=choices),
            vb.prior_predictive(choices),
        ),
        "prior_sensitivity": lambda: vb.prior_sensitivity(draws),
        "optimize_portfolio, worst-case and tail": lambda: [
            invest(criterion=one) for one in ("worst-case", "tail")
        ],
        "Portfolio.summary, preference_at_risk": lambda: (
            invest().summary(),
            vb.preference_at_risk(fit, gamble),
        ),
        "Interview, interview_widget": interview,
        "design_questionnaire": lambda: vb.design_questionnaire(outcomes, domain=domain, seed=1),
        "plan_study": lambda: vb.plan_study(
            [outcomes], domain=domain, people=5, seed=1, progress=False
        ),
        "score_questions, and the paper's four rules": lambda: (
            vb.score_questions(choices),
            vb.weakest_direction_question(choices),
            vb.null_space_question(vb.orthogonal_design(grid)[1:]),
            vb.multi_round_design(2, grid),
        ),
        "plot_utility, of both": lambda: vb.plot_utility([fit, draws]),
        "seven other plots": lambda: (
            vb.plot_calibration(fit),
            vb.plot_maximisers(fit),
            vb.plot_prior(choices),
            vb.plot_prior_predictive(choices),
            vb.plot_weights(chosen),
            vb.plot_wealth(chosen),
            vb.plot_population(people),
            plt.close("all"),
        ),
    }


def unmatched():
    with tempfile.TemporaryDirectory() as folder:
        small, large = calls(200, 20, folder), calls(5000, 100, folder)
        for name in small:
            small[name]()  # waits for imports
            yield f"{name}: 200 answers", {"ours": timed(small[name])[0]}
            yield f"{name}: 5,000 answers", {"ours": timed(large[name])[0]}


PREPARE = "import common, peers, vnm_bayes as vb; one = common.person('kinked', 300)\n"
SCRIPTS = {
    "first MLE": {
        "ours": "vb.fit_mle(one)",
        "cvxpy": "peers.conic_mle(one, 'CLARABEL')",
        "L-BFGS-B": "peers.lbfgs_mle(one)",
        "floor": "",
    },
    "first posterior": {
        "ours": "vb.fit_bayes(one, progress=False)",
        "PyMC": "import pymc as pm; pm.sample(chains=4, nuts_sampler='nutpie', quiet=True, "
        "model=peers.dirichlet_model(one)[0])",
        "floor": "import nutpie",
    },
}


def process(*arguments, typed=b""):
    """The better of two whole runs, the first of which warms the disk caches."""
    run = partial(
        subprocess.run,
        [sys.executable, *arguments],
        cwd=Path(__file__).parent,
        check=True,
        capture_output=True,
        input=typed,
    )
    return min(timed(run)[0] for _ in range(2))


def cold_start():
    """The floor imports NumPy, pandas and SciPy's optimisers and, for a posterior, nutpie."""
    for name, scripts in SCRIPTS.items():
        yield (
            f"new process: {name}",
            {who: process("-c", PREPARE + code) for who, code in scripts.items()},
        )


def notebook():
    """Cells run in a new kernel, with their results displayed."""
    from jupyter_client.manager import run_kernel

    def cells(code):
        with run_kernel(cwd=Path(__file__).parent) as kernel:
            times = []
            for cell in (PREPARE + code, code):
                start = time.perf_counter()
                reply = kernel.execute_interactive(cell, output_hook=lambda _: None, timeout=300)
                assert reply["content"]["status"] == "ok", reply["content"]
                times.append(1000 * (time.perf_counter() - start))
        return times

    for name, scripts in SCRIPTS.items():
        times = pd.DataFrame({who: cells(code) for who, code in scripts.items()})
        yield f"notebook: {name}", times.iloc[0].to_dict()
        yield f"notebook: {name.replace('first', 'second')}", times.iloc[1].drop("floor").to_dict()


def command_line():
    with tempfile.TemporaryDirectory() as folder:
        person("kinked", 300).to_frame().to_csv(f"{folder}/one.csv", index=False)
        pd.DataFrame(market(800, 12)).add_prefix("asset").to_csv(
            f"{folder}/returns.csv", index=False
        )
        commands = {
            "--help": "--help",
            "fit --method mle": "fit {0}/one.csv --method mle --out {0}/mle",
            "fit": "fit {0}/one.csv --out {0}/both",
            "fit, rieskamp2008": "fit {1}/tidy/rieskamp2008.csv --shape increasing --out {0}/study",
            "portfolio": "portfolio {0}/both/posterior.nc {0}/returns.csv --wealth 40000 "
            "--outcomes wealth",
            "interview, 30 answers": "interview {0}/talk.csv --domain 0 1000 --questions 60",
            "demo": "demo --out {0}/demo.png",
            "reproduce --quick": "reproduce --quick --out {0}/paper",
        }
        for name, command in commands.items():
            words = [word.format(folder, data_folder().resolve()) for word in command.split()]
            yield (
                f"vnm-bayes {name}",
                {"ours": process("-m", "vnm_bayes", *words, typed=b"a\nb\n" * 15)},
            )


def scaling():
    sizes = [(10_000, 500), (100_000, 500), (1_000_000, 500), (20_000, 10_000)]
    for answers, outcomes in sizes:
        choices = person("square root", answers, seed=SEED, outcomes=outcomes)
        for shape in ("concave", "increasing"):
            fit = partial(vb.fit_mle, choices, shape=shape)
            taken = min(timed(fit, 0.3)[0] for _ in range(2))
            tracemalloc.start()
            fit()
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            yield (
                f"fit_mle: {answers:,} answers, {outcomes:,} outcomes, {shape}",
                {"ours": taken, "MB": peak},
            )


def ranked(rows):
    table = pd.DataFrame(rows).T
    own = table.filter(["ours", "floor", "MB"])
    others = table.drop(columns=own.columns).dropna(how="all")
    if others.size:
        own = own.assign(peer=others.idxmin(axis=1), theirs=others.min(axis=1))
        own = own.assign(ratio=own["theirs"] / own["ours"]).sort_values("ratio", kind="stable")
    return own


SECTIONS = (
    mle,
    rivals,
    posterior,
    portfolio,
    cold_start,
    notebook,
    reading,
    scaling,
    command_line,
    unmatched,
)

if __name__ == "__main__":
    quiet()
    plt.switch_backend("agg")
    warnings.filterwarnings("ignore", "Solution may be inaccurate")
    show_machine()
    rows = {}
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            for name, row in section():
                print(name, {who: round(value, 1) for who, value in row.items()}, file=sys.stderr)
                rows[name] = row
    show("Milliseconds, with the smallest lead first", ranked(rows))
