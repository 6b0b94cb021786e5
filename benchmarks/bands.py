"""How often bands hold the truth on concave people: python benchmarks/bands.py [SECTION ...]."""

from functools import partial
from operator import methodcaller

import numpy as np
import pandas as pd
from common import CURVES, NEAR_MISS, TOP, coverage, person, run_all, run_sections, show, truth

import vnm_bayes as vb

# Answers, sigma, and runs for each true curve.
SETTINGS = [(300, 0.1, 30), (50, 0.1, 8), (300, 0.3, 8), (2000, 0.1, 4)]


def concave():
    for answers, sigma, runs in SETTINGS:
        tables = {
            name: coverage(truth(name), answers, sigma, runs, seed, shape="concave").to_frame()
            for seed, name in enumerate(CURVES)
        }
        rows = pd.concat(tables, names=["curve"])
        methods = rows.groupby("method")
        table = (
            methods[["coverage", "width", "rmse"]].mean().assign(worst=methods["coverage"].min())
        )
        show(f"90% bands: {answers} answers, sigma {sigma}", table)
        show("Coverage by curve", rows["coverage"].unstack())


def window():
    """500 answers on 100,000 to 101,000, and one attention check that pays 0."""

    def utility(x):
        return np.where(x < 1e5, 0.02 * (x - 1e5), np.sqrt(np.abs(x - 1e5) / 1e3))

    def questions(rng):
        narrow = vb.random_questions(500, outcomes=20, domain=(1e5, 101e3), seed=rng)
        return vb.Choices.from_questions([*narrow, ({0: 1}, {1e5: 1})])

    equivalents = {
        f"CE at p = {p}": methodcaller("certainty_equivalent", {1e5: 1 - p, 101e3: p})
        for p in (0.3, 0.5, 0.7, 0.9)
    }
    study = vb.coverage_study(
        utility, questions, sigma=0.1, quantities=equivalents, shape="concave", runs=30, seed=0
    )
    table = study.to_frame(by_quantity=True).filter(like="CE", axis=0)
    show("A narrow window", table[["bias", "coverage", "width"]])


def magnitudes():
    """Outcomes spread evenly in the logarithm, from 1 to a million."""
    outcomes = np.geomspace(1, 1e6, 40)
    curves = {"log": lambda x: np.log(x) / np.log(1e6), "power 0.3": lambda x: (x / 1e6) ** 0.3}
    tables = {
        name: vb.coverage_study(
            utility,
            lambda rng: vb.random_questions(500, outcomes=outcomes, domain=(1, 1e6), seed=rng),
            sigma=0.05,
            outcomes=np.geomspace(3, 3e5, 10),
            shape="concave",
            slack=NEAR_MISS,
            runs=20,
            seed=0,
        ).to_frame()
        for name, utility in curves.items()
    }
    show("Six powers of ten", pd.concat(tables)[["coverage", "coverage_se", "width"]])


def methods():
    """The table of the manual's "Comparing methods"."""
    compared = partial(coverage, methods=["mle", "bootstrap", "posterior", "always-valid"])
    tables = {
        name: compared(truth(name), 300, 0.1, 50, 0, points=3, shape="concave").to_frame()
        for name in ("square root", "linear")
    }
    show("Four kinds of 90% interval", pd.concat(tables))


def fixed(curve, seed):
    plausible = vb.confidence_set(vb.fit_mle(person(curve, 1000, seed=seed), shape="concave"))
    band = plausible.band(np.linspace(0.02, 0.38, 10) * TOP) if seed < 5 else None
    width = np.nan if band is None else (band.upper - band.lower).mean()
    return [{"curve": curve, "holds": plausible.contains(truth(curve), sigma=0.1), "width": width}]


def adaptive(curve, seed):
    """Ask the closest calls under the MLE so far, and stop as soon as the truth is ruled out."""
    pool, rng = person(curve, 3000, seed=seed), np.random.default_rng(seed)
    rows = np.arange(10)
    for _ in range(8):
        fit = vb.fit_mle(pool[rows], shape="concave")
        if not vb.confidence_set(fit).contains(truth(curve), sigma=0.1):
            return [{"curve": curve, "holds": False}]
        unasked = rng.choice(np.setdiff1d(np.arange(len(pool)), rows), 300, replace=False)
        closest = np.argsort(np.abs(fit.predict(pool[unasked]) - 0.5))[:25]
        rows = np.append(rows, unasked[closest])
    return [{"curve": curve, "holds": True}]


def confidence_set(runs=20):
    cases = [(curve, seed) for curve in CURVES for seed in range(runs)]
    tables = {
        task.__name__: run_all(task, cases).groupby("curve").mean() for task in (fixed, adaptive)
    }
    table = pd.concat(tables, axis=1)
    table.loc["all"] = table.mean()
    show("The 95% confidence set; width over the lower 40% of the domain", table)


if __name__ == "__main__":
    run_sections(concave, window, magnitudes, methods, confidence_set)
