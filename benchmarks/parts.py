"""Lapses, bias, context and prospect theory: python benchmarks/parts.py [SECTION ...]."""

import time
from functools import partial

import numpy as np
import pandas as pd
from common import NEAR_MISS, data_folder, quiet, real_people, run_all, run_sections, show

import vnm_bayes as vb

BACKENDS = {
    "MLE": lambda choices, seed, **model: vb.fit_mle(choices, **model),
    "posterior": partial(vb.fit_bayes, chains=2, draws=500, progress=False),
}
RULE = {"lapse": True, "bias": True, "context": True}
PROSPECT = {"family": "prospect", "weighting": "prelec2", "loss_weighting": "tk"}
# Each person's true values are uniform over these ranges.
RANGES = {
    "lapse": (0.03, 0.2),
    "bias": (-0.8, 0.8),
    "context": (0.2, 1.1),
    "r": (0, 0.6),
    "r_loss": (0, 0.6),
    "lambda": (1, 3),
    "gamma": (0.5, 1.1),
    "delta": (0.7, 1.4),
    "gamma_loss": (0.5, 1.1),
}
GAINS, MIXED = (0, 100), (-60, 100)
# The domain, the keywords of the fit, and the parameters that the people have.
SETTINGS = {
    "gains": (GAINS, RULE, list(RULE)),
    "with losses": (MIXED, RULE, list(RULE)),
    "prospect theory": (MIXED, PROSPECT, ["gamma", "delta", "gamma_loss"]),
}


def simulated(domain, names, seed, **parts):
    """300 answers by someone with a power on each side, and sigma = 0.06; and their values."""
    rng = np.random.default_rng([seed, 1])
    truth = {name: rng.uniform(*ends) for name, ends in RANGES.items()}

    def utility(x):
        sizes = np.abs(x) ** (1 - np.where(x < 0, truth["r_loss"], truth["r"]))
        return np.where(x < 0, -truth["lambda"], 1) * sizes

    questions = vb.random_questions(300, outcomes=30, domain=domain, seed=rng)
    top = np.ptp(utility(np.array(domain, dtype=float)))
    named = {name: truth[name] for name in names}
    choices = vb.simulate(
        lambda x: utility(x) / top, sigma=0.06, questions=questions, seed=rng, **parts, **named
    )
    return choices, truth


def covered(setting, backend, seed):
    domain, model, names = SETTINGS[setting]
    parts = {name: value for name, value in model.items() if name.endswith("weighting")}
    choices, truth = simulated(domain, names, seed, **parts)
    fit = BACKENDS[backend](choices, seed=seed, **model)
    found = {name: one.lower <= truth[name] <= one.upper for name, one in fit.parameters.items()}
    return [{"setting": setting, "backend": backend, **found}]


def recovery(runs=100):
    cases = [(one, backend, n) for one in SETTINGS for backend in BACKENDS for n in range(runs)]
    table = run_all(covered, cases).set_index(["setting", "backend"]).astype(float)
    show(f"90% intervals that hold the truth, {runs} people", table.groupby(level=[0, 1]).mean())


def alarms(setting, backend, seed):
    choices = simulated(SETTINGS[setting][0], [], seed)[0]
    found = BACKENDS[backend](choices, seed=seed, **RULE).parameters
    # A posterior never puts a lapse at exactly 0.
    least = {"lapse": 0.01 if backend == "posterior" else 0, "bias": 0, "context": 0}
    row = {name: found[name].lower > least[name] or found[name].upper < 0 for name in RULE}
    rows = [{"setting": setting, "by": backend, **row}]
    if backend == "MLE":
        verdicts = vb.check_assumptions(vb.fit_mle(choices), progress=False)["verdict"]
        row = {name: verdicts[f"{name}=True"].startswith("clearly") for name in RULE}
        rows.append({"setting": setting, "by": "check_assumptions", **row})
    return rows


def false_alarms(runs=100):
    settings = ["gains", "with losses"]
    cases = [(one, backend, n) for one in settings for backend in BACKENDS for n in range(runs)]
    table = run_all(alarms, cases).groupby(["setting", "by"]).mean()
    show(f"Parts that are reported for people who have none, {runs} people", table)


def slipping(backend, lapse, questions, seed):
    rng = np.random.default_rng([seed, 2])
    power, sigma, top = rng.uniform(0.4, 1), rng.uniform(0.01, 0.04), questions.domain.high
    choices = vb.simulate(
        lambda x: (x / top) ** power, sigma=sigma, lapse=0.1, questions=questions, seed=rng
    )
    points = np.quantile(np.unique(questions.outcomes), [0.1, 0.3, 0.5, 0.7, 0.9])
    band, truth = (
        BACKENDS[backend](choices, seed=seed, lapse=lapse).band(points),
        (points / top) ** power,
    )
    held = (band["lower"] - NEAR_MISS <= truth) & (truth <= band["upper"] + NEAR_MISS)
    width = (band["upper"] - band["lower"]).mean()
    return [{"backend": backend, "lapse": lapse, "coverage": held.mean(), "width": width}]


def slips():
    people = list(enumerate(real_people("garcia2022", 64)))
    cases = [
        (backend, lapse, questions, seed)
        for backend in BACKENDS
        for lapse in (False, True)
        for seed, questions in people
    ]
    table = run_all(slipping, cases).groupby(["backend", "lapse"]).mean()
    show("90% bands, for people who slip on 10% of garcia2022's questions", table)


def weighted(name, seed):
    choices, truth = simulated(GAINS, ["gamma"], seed, weighting=name)
    p, gamma = np.array([0.1, 0.3, 0.5, 0.7, 0.9]), truth["gamma"]
    w = np.exp(-((-np.log(p)) ** gamma))
    w = w if name == "prelec" else p**gamma / (p**gamma + (1 - p) ** gamma) ** (1 / gamma)
    band = BACKENDS["posterior"](choices, seed=seed, weighting="free").weighting_band(p)
    held = (band["lower"] <= w) & (w <= band["upper"])
    return [
        {"truth": name, "coverage": held.mean(), "width": (band["upper"] - band["lower"]).mean()}
    ]


def free_weighting(runs=20):
    table = run_all(weighted, [(name, n) for name in ("prelec", "tk") for n in range(runs)])
    show("90% bands of a free weighting, beside a free utility", table.groupby("truth").mean())


def published():
    folder = data_folder() / "published"
    fits = vb.fit_each(
        vb.read_choices(folder / "pedroni2017.csv"), family="crra", weighting="prelec"
    )
    authors = pd.read_csv(folder / "pedroni2017_fits.csv", index_col="person")
    ours = pd.DataFrame(
        {
            "deviance": [-2 * fits[one].log_likelihood for one in authors.index],
            "lambda": [fits[one].uncertainty.estimates["lambda"] for one in authors.index],
        },
        authors.index,
    )
    figures = {
        "share with a deviance as low, to 0.01": (
            ours["deviance"] < authors["deviance"] + 0.01
        ).mean(),
        "median lambda": ours["lambda"].median(),
        "the authors'": authors["lambda"].median(),
    }
    show("pedroni2017", pd.Series(figures))


def timing(runs=20):
    rows = []
    for seed in range(runs):
        choices = simulated(MIXED, [*RULE, "gamma"], seed, weighting="prelec")[0]
        for family in (None, "crra", "prospect"):
            start = time.process_time()
            fit = vb.fit_mle(choices, family=family, weighting="prelec", **RULE)
            fitted = time.process_time()
            fit.summary()
            rows.append((family or "free-form", fitted - start, time.process_time() - fitted))
    table = pd.DataFrame(rows, columns=["utility", "fit", "summary"]).groupby("utility")
    show("Seconds for an MLE with every part, at 300 answers", table.agg(["median", "max"]))


if __name__ == "__main__":
    quiet()
    run_sections(recovery, false_alarms, slips, free_weighting, published, timing)
