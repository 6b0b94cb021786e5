"""Is the sampler right, and clean? python benchmarks/sampler.py [calibration|people]."""

import numpy as np
from common import STUDIES, TOP, run_all, run_sections, show, study
from scipy import stats

import vnm_bayes as vb

POINTS = np.array([0.05, 0.25, 0.5, 0.8]) * TOP


def ranks(shape, seed):
    """Where a truth drawn from the prior falls among 99 posterior draws. It should be uniform."""
    questions = vb.random_questions(100, outcomes=30, seed=seed)
    grid = np.union1d(questions.outcomes, POINTS)
    truth = vb.prior_draws(grid, domain=questions, shape=shape, draws=1, seed=[seed, 1]).iloc[0]
    values, sigma = truth.to_numpy()[:-1], truth["sigma"]
    choices = vb.simulate(
        lambda x: np.interp(x, grid, values), sigma=sigma, questions=questions, seed=seed
    )
    fit = vb.fit_bayes(choices, shape=shape, chains=2, seed=seed, progress=False)
    draws = fit.to_datatree(POINTS)["posterior"]
    sample = np.column_stack(
        [draws["utility"].to_numpy().reshape(-1, 4), draws["precision"].to_numpy().ravel()]
    )
    below = sample[np.linspace(0, len(sample) - 1, 99).astype(int)] < [
        *np.interp(POINTS, grid, values),
        1 / sigma,
    ]
    names = [*(f"u({x:g})" for x in POINTS), "precision"]
    return [{"shape": shape, **dict(zip(names, below.sum(axis=0), strict=True))}]


def calibration(runs=400):
    table = run_all(
        ranks, [(shape, seed) for shape in ("concave", "increasing") for seed in range(runs)]
    )
    uniform = table.groupby("shape").agg(
        lambda r: stats.chisquare(np.bincount(r // 10, minlength=10)).pvalue
    )
    show(f"Simulation-based calibration: p-values of uniform ranks, {runs} runs", uniform)


def check(name, shape, choices):
    fit = vb.fit_bayes(choices, shape=shape, seed=1, progress=False)
    clean = fit.details["divergences"] == 0 and fit.details["r_hat"] <= 1.01
    return [{"study": name, "shape": shape, "clean": clean, "first run": fit.details["runs"] == 1}]


def people(each=20):
    cases = []
    for name in [*STUDIES, "bland2026"]:
        everyone = study(name)
        chosen = np.random.default_rng(0).permutation(everyone.people)[:each]
        for shape, count in (("concave", each), ("increasing", each // 4)):
            cases += [(name, shape, everyone.select(person=one)) for one in chosen[:count]]
    table = run_all(check, cases)
    totals = {
        "people": ("clean", "size"),
        "clean": ("clean", "mean"),
        "first": ("first run", "mean"),
    }
    show("No divergence and R-hat at most 1.01", table.groupby(["shape", "study"]).agg(**totals))
    show("In all", table.groupby("shape").agg(**totals))


if __name__ == "__main__":
    run_sections(calibration, people)
