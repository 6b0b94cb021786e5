"""The sections of speed.py in which a function runs beside its peers."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from common import (
    CURVES,
    SEED,
    TOP,
    data_folder,
    market,
    person,
    real_people,
    simulated_study,
    study,
)
from timing import median, race, timed

import vnm_bayes as vb
from vnm_bayes.model.slopes import MonotoneSlopes

SOLVERS = ("ECOS", "CLARABEL") if sys.version_info < (3, 13) else ("CLARABEL",)


def mle_race(choices, **assumptions):
    assumptions = {"shape": "concave"} | assumptions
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
        ("narps", "concave"),
        ("cappelen2019", "concave"),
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
            lambda: np.array(
                [fit.log_likelihood for fit in vb.fit_each(everyone, shape="concave").values()]
            ),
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
            lambda: vb.fit_mle(choices, shape="concave").band(points).to_numpy()[:, 1:].ravel(),
            {solver: partial(peers.conic_band, choices, points, solver) for solver in SOLVERS},
            0.005,
        ),
    )


def rivals():
    def power_race(choices, weighting):
        model = {"weighting": weighting, "ranking": "joint"} if weighting else {}
        return race(
            lambda: vb.fit_mle(choices, family="crra", **model).log_likelihood,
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

    def utilities(fit, outcomes):
        return fit.to_datatree(outcomes, pointwise=False)["posterior"]["utility"].to_numpy()

    def person_race(choices):
        ours, fit = timed(partial(concave, choices))
        grid, slopes = (
            np.unique([*choices.outcomes.flat, *choices.domain]),
            MonotoneSlopes.on(choices, -np.inf),
        )
        row = {"ours": 1000 * ours / effective(utilities(fit, grid[1:-1]))}
        for name, (model, ramps) in {
            "flat Dirichlet": peers.dirichlet_model(choices),
            "the same prior": peers.slopes_model(choices, **vars(slopes)),
        }.items():
            theirs, trace = sampled(model)
            row[name] = 1000 * theirs / effective(trace["weights"].to_numpy() @ ramps[1:-1].T)
        return row

    concave = partial(vb.fit_bayes, shape="concave", seed=1, progress=False)
    concave(person("linear", 30))
    for answers, outcomes in ((100, 10), (1000, 100)):
        people = [person(name, answers, seed=SEED, outcomes=outcomes) for name in list(CURVES)[::2]]
        row = median(map(person_race, people))
        for name in list(row)[1:]:
            label = f"fit_bayes: {answers:,} answers, {outcomes} outcomes, per 1,000 effective"
            yield f"{label}, {name}", {"ours": row["ours"], "PyMC": row[name]}

    large = [person(name, 5000, seed=SEED, outcomes=100) for name in list(CURVES)[::2]]
    times = [timed(partial(concave, one))[0] for one in large]
    yield "fit_bayes: 5,000 answers, the quickest of five", {"ours": min(times)}
    yield "fit_bayes: 5,000 answers, the slowest of five", {"ours": max(times)}

    choices = simulated_study([0.6], SEED, people=30)[0]
    fit = partial(vb.fit_population, shape="increasing", seed=1, progress=False)
    fit(choices.select(person=[0, 1]), draws=10)
    theirs, trace = sampled(peers.population_model(choices), draws=500, target_accept=0.9)
    ours, population = timed(partial(fit, choices))
    middle = utilities(population.typical, [100 * 6 / 13])
    yield (
        "fit_population: 30 by 180, per 1,000 effective",
        {
            "ours": 1000 * ours / effective(middle),
            "PyMC": 1000 * theirs / effective(trace["middle"].to_numpy()),
        },
    )


def simulation():
    """The peer refits each replicate by L-BFGS-B."""
    choices = person("square root", 300, seed=SEED)
    fit = vb.fit_mle(choices, shape="concave")

    def by_hand():
        return [peers.lbfgs_mle(vb.simulate(fit, questions=choices, seed=n)) for n in range(1000)]

    ours = partial(vb.bootstrap, fit, replicates=1000, seed=1, progress=False)
    yield (
        "bootstrap: 1,000 replicates of 300 answers",
        {"ours": timed(ours)[0], "L-BFGS-B": timed(by_hand)[0]},
    )
    study = partial(vb.coverage_study, fit, choices, shape="concave", seed=1, progress=False)
    yield "coverage_study: 200 runs, MLE and posterior", {"ours": timed(study)[0]}


def portfolio():
    """The peer is the faster of two solvers on a sparser form of the paper's LP."""
    fit = vb.fit_mle(person("exponential", 5000, seed=SEED), shape="concave")
    knots, values = fit.theta.knots, fit.utility(fit.theta.knots)
    industries = vb.read_returns(data_folder() / "returns" / "industries_monthly.csv", horizon=12)
    investment = {"wealth": 40_000, "outcomes": "wealth", "max_weight": 0.3}
    best = partial(vb.optimize_portfolio, fit, **investment, max_regret=None)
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
            # In turns, as the first reads of either pay for fresh memory.
            calls = partial(read, path), partial(pd.read_csv, path, **form)
            ours, floor = np.min([[timed(call)[0] for call in calls] for _ in range(6)], axis=0)
            yield name, {"ours": ours, "floor": floor}
