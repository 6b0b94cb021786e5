"""How often the three kinds of band hold the truth: python benchmarks/bands.py [bands|set]."""

import sys

import numpy as np
import pandas as pd
from common import CURVES, TOP, person, run_all, show, show_machine, truth

import vnm_bayes as vb

POINTS = np.linspace(0.05, 0.95, 10) * TOP
NEAR_MISS = 0.005
# Shape, answers, sigma, and runs for each true curve.
SETTINGS = [
    ("concave", 300, 0.1, 30),
    *(("concave", answers, sigma, 8) for answers in (50, 2000) for sigma in (0.1, 0.3)),
    ("concave", 300, 0.3, 8),
    ("increasing", 300, 0.1, 8),
]


def score(shape, answers, sigma, curve, seed):
    choices, true = person(curve, answers, sigma, seed), truth(curve)(POINTS)
    fits = {
        "MLE": vb.fit_mle(choices, shape=shape),
        "posterior": vb.fit_bayes(choices, shape=shape, chains=2, seed=seed, progress=False),
    }
    if seed < 3:
        fits["always-valid"] = vb.confidence_set(fits["MLE"], level=0.9)
    # An MLE with no signal has no curve, so that run is left out of every squared error.
    defined = 1 if fits["MLE"].precision else np.nan
    return [
        {"shape": shape, "answers": answers, "sigma": sigma, "band": name, "curve": curve}
        | {
            "coverage": ((band.lower - NEAR_MISS < true) & (true < band.upper + NEAR_MISS)).mean(),
            "width": (band.upper - band.lower).mean(),
            "squared": ((band.estimate - true) ** 2).mean() * defined,
        }
        for name, fit in fits.items()
        for band in [fit.band(POINTS, level=0.9)]
    ]


def bands():
    cases = [
        (*case, curve, seed) for *case, runs in SETTINGS for curve in CURVES for seed in range(runs)
    ]
    rows, keys = run_all(score, cases), ["shape", "sigma", "answers", "band"]
    by_curve = rows.groupby([*keys, "curve"])["coverage"].mean().unstack()
    table = rows.groupby(keys)[["coverage", "width", "squared"]].mean()
    table.insert(1, "worst curve", by_curve.min(axis=1))
    table["width / RMSE"] = table["width"] / np.sqrt(table["squared"])
    table["squared / MLE's"] = table["squared"] / table["squared"].xs("MLE", level="band")
    show("90% bands", table.drop(columns="squared"))
    show("Coverage by curve", by_curve.loc["concave", 0.1, 300].T)


def fixed(curve, seed):
    plausible = vb.confidence_set(vb.fit_mle(person(curve, 1000, seed=seed)))
    band = plausible.band(np.linspace(0.02, 0.38, 10) * TOP) if seed < 5 else None
    width = np.nan if band is None else (band.upper - band.lower).mean()
    return [{"curve": curve, "holds": plausible.contains(truth(curve), sigma=0.1), "width": width}]


def adaptive(curve, seed):
    """Ask the closest calls under the MLE so far, and stop as soon as the truth is ruled out."""
    pool, rng = person(curve, 3000, seed=seed), np.random.default_rng(seed)
    rows = np.arange(10)
    for _ in range(8):
        fit = vb.fit_mle(pool[rows])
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
    show_machine()
    for section in sys.argv[1:] or ("bands", "set"):
        {"bands": bands, "set": confidence_set}[section]()
