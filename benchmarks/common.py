"""What the benchmarks share: true curves, simulated people, real studies and tables."""

import os
import platform
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

import vnm_bayes as vb

TOP, SEED = 100_000, 11
NEAR_MISS = 0.005
# Each is given on [0, 1].
CURVES = {
    "linear": lambda x: x,
    "power 0.8": lambda x: x**0.8,
    "square root": np.sqrt,
    "logarithmic": lambda x: np.log1p(20 * x) / np.log(21),
    "exponential": lambda x: np.expm1(-6 * x) / np.expm1(-6),
    "quadratic": lambda x: 1 - (1 - x) ** 2,
    "kinked": lambda x: np.interp(x, [0, 0.3, 1], [0, 0.7, 1]),
    "kinked late": lambda x: np.interp(x, [0, 0.7, 1], [0, 0.9, 1]),
    "satiated": lambda x: np.minimum(x / 0.45, 1),
}
STUDIES = ["tom2007", "narps", "garcia2022", "zhou_hey2018", "rieskamp2008", "cappelen2019"]


def quiet():
    warnings.simplefilter("ignore", vb.VnmBayesWarning)


def truth(name):
    return lambda x: CURVES[name](np.asarray(x) / TOP)


def person(name, answers, sigma=0.1, seed=0, outcomes=50):
    """A simulated person's answers; every argument changes the questions."""
    rng = np.random.default_rng([seed, answers, outcomes, list(CURVES).index(name)])
    questions = vb.random_questions(answers, outcomes=outcomes, domain=(0, TOP), seed=rng)
    return vb.simulate(truth(name), sigma=sigma, questions=questions, seed=rng)


def coverage(utility, answers, sigma, runs, seed, domain=(0, TOP), points=10, **options):
    """A study of 90% bands at even points, with new questions on 50 outcomes in each run."""
    return vb.coverage_study(
        utility,
        lambda rng: vb.random_questions(answers, outcomes=50, domain=domain, seed=rng),
        sigma=sigma,
        outcomes=np.interp((np.arange(points) + 0.5) / points, (0, 1), domain),
        slack=NEAR_MISS,
        runs=runs,
        seed=seed,
        **options,
    )


def simulated_study(exponents, seed, people=15, answers=180):
    """Groups of people with power utility, whose exponents and precisions are log-normal."""
    rng = np.random.default_rng(seed)
    questions, tables, truth = vb.random_questions(answers, domain=(0, 100), seed=rng), [], []
    for group, middle in enumerate(exponents):
        for power in middle * rng.lognormal(0, 0.3, people):
            own = vb.simulate(
                lambda x, p=power: (x / 100) ** p,
                sigma=0.08 * rng.lognormal(0, 0.4),
                questions=questions,
                seed=rng,
            )
            tables.append(own.to_frame().assign(person=len(tables), group=group))
            truth.append(0.25**power)
    return vb.read_choices(pd.concat(tables)), np.array(truth)


def data_folder():
    if "VNM_BAYES_DATA" not in os.environ:
        raise SystemExit("Set VNM_BAYES_DATA to the folder that holds tidy/ and returns/.")
    return Path(os.environ["VNM_BAYES_DATA"])


def study(name):
    return vb.read_choices(next(data_folder().glob(f"*/{name}.csv")))


def run_all(task, cases):
    """A row for each case, from as many processes as there are cores."""

    def quietly(case):
        quiet()
        return task(*case)

    cases = list(cases)
    rows = Parallel(-1, return_as="generator")(delayed(quietly)(case) for case in cases)
    return pd.DataFrame(
        [row for rows in tqdm(rows, total=len(cases), disable=None) for row in rows]
    )


def show(title, table):
    print(f"\n## {title}\n\n{table.to_string(float_format=lambda x: f'{x:.4g}')}", flush=True)


def show_machine():
    packages = ", ".join(f"{p} {version(p)}" for p in ("numpy", "scipy", "cvxpy", "pymc", "nutpie"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {packages}")


def run_sections(*sections):
    """Those named on the command line, or else all."""
    show_machine()
    known = {section.__name__: section for section in sections}
    for name in sys.argv[1:] or known:
        known[name]()


def real_people(name, count=7):
    everyone = study(name)
    chosen = np.random.default_rng(SEED).permutation(everyone.people)[:count]
    return [everyone.select(person=one) for one in chosen]


def market(scenarios, assets):
    rng = np.random.default_rng(SEED)
    shocks = 0.6 * rng.standard_normal((scenarios, 1)) + rng.standard_normal((scenarios, assets))
    return rng.uniform(0.01, 0.05, assets) + (shocks * rng.uniform(0.1, 0.25, assets)).clip(
        -0.9, 0.9
    )
