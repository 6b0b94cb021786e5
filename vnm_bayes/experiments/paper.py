"""Figures 2, 3 and 4 and Table 2, at the paper's own settings."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import vnm_bayes as vb
from vnm_bayes.arrays import Floats
from vnm_bayes.errors import check_positive, check_whole
from vnm_bayes.experiments.questions import DEFICIENT, Design, full_rank, unrestricted
from vnm_bayes.parallel import run_all

TOP, LIPSCHITZ, CAP = 100_000, 10.0, 100.0
CONCAVE = {"shape": "concave"}
PROGRAM_12 = {**CONCAVE, "lipschitz": LIPSCHITZ, "max_precision": CAP}


def true_utility(outcomes: Floats) -> Floats:
    """Equation (37)."""
    return np.asarray(np.expm1(-6e-5 * outcomes) / np.expm1(-6))


@dataclass(frozen=True)
class Experiment:
    """Each line of a figure has its questions, and its keywords for the fit."""

    outcomes: int
    sizes: list[int]
    lines: dict[str, tuple[Design, dict[str, Any]]]
    posteriors: dict[str, tuple[Design, dict[str, Any]]]


THOUSANDS = [1000, 2000, 3000, 4000, 5000]
EXPERIMENTS = {
    "Figure 2": Experiment(
        50,
        [50, 100, 200, 400, 600, 800, *THOUSANDS],
        {
            "sigma estimated": (unrestricted, PROGRAM_12),
            "sigma fixed at 1": (unrestricted, {**CONCAVE, "lipschitz": LIPSCHITZ, "sigma": 1}),
            "sigma fixed at 100": (unrestricted, {**CONCAVE, "lipschitz": LIPSCHITZ, "sigma": 100}),
        },
        {"posterior": (unrestricted, CONCAVE)},
    ),
    "Figure 3": Experiment(
        50,
        [*range(400, 1000, 100), *THOUSANDS],
        {
            "concave and Lipschitz": (unrestricted, PROGRAM_12),
            **{
                shape: (unrestricted, {"shape": shape, "max_precision": CAP})
                for shape in ("concave", "increasing", "free")
            },
        },
        {f"posterior, {s}": (unrestricted, {"shape": s}) for s in ("concave", "increasing")},
    ),
    "Figure 4": Experiment(
        200,
        [*range(50, 300, 50), *range(300, 1001, 100)],
        {"full rank": (full_rank, PROGRAM_12)}
        | {name: (design, PROGRAM_12) for name, design in DEFICIENT.items()},
        {"posterior, full rank": (full_rank, CONCAVE)},
    ),
}
# The sizes of the paper's Table 2 that its text compares, and at which posteriors are fitted.
KEY_SIZES = [200, 400, 1000]


def reproduce(
    *,
    runs: int = 30,
    sigma: float = 10.0,
    posterior: bool = False,
    quick: bool = False,
    jobs: int | None = -1,
    seed: int = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Run the three experiments of Chen and Liu (2026), section 5.

    Parameters
    ----------
    runs : int
        How many times to repeat each experiment, on new outcomes, questions and answers.
    sigma : float
        The simulated noise. At the paper's 10, answers are close to coin flips.
    posterior : bool
        Whether to fit posteriors too, at 200, 400 and 1,000 answers.
    quick : bool
        Whether to fit only at those three sizes.
    jobs : int
        The number of processes, which does not change the result.
    seed : int
        The same seed gives the same table.
    progress : bool
        Whether to show progress.

    Returns
    -------
    DataFrame
        For each ``figure``, ``line``, number of ``answers`` and ``run``: the ``l2`` and ``largest``
        error in ``u / sigma`` on the grid, and for full rank the ``eigenvalue`` of ``P'P``.

    Examples
    --------
    >>> errors = vb.reproduce(runs=1, quick=True, jobs=1)
    >>> errors["figure"].unique().tolist()
    ['Figure 2', 'Figure 3', 'Figure 4']
    """
    check_whole("runs", runs, 1)
    check_whole("seed", seed, 0)
    check_positive("sigma", sigma)
    cases = [
        (name, run, seed, sigma, posterior, quick) for run in range(runs) for name in EXPERIMENTS
    ]
    return pd.DataFrame(
        [row for rows in run_all(_run, cases, jobs, "Runs", progress) for row in rows]
    )


def _run(name: str, run: int, seed: int, sigma: float, posterior: bool, quick: bool) -> list[dict]:
    """One run. Its data sets are nested, and lines with the same questions share their answers."""
    experiment, key = EXPERIMENTS[name], [seed, run, list(EXPERIMENTS).index(name)]
    lattice = np.random.default_rng(key).choice(
        np.arange(100, TOP, 100), experiment.outcomes - 2, False
    )
    grid = np.union1d(lattice, [0, TOP]).astype(float)
    rows, data = [], {}
    for line, (design, options) in (
        experiment.lines | (experiment.posteriors if posterior else {})
    ).items():
        if design not in data:
            rng = np.random.default_rng([*key, 1])
            questions = design(experiment.sizes[-1], grid, rng)
            data[design] = vb.simulate(true_utility, sigma=sigma, questions=questions, seed=rng)
        sampled = line in experiment.posteriors
        every_size = not (quick or sampled or line in list(DEFICIENT)[1:])
        for size in experiment.sizes:
            if (every_size or size in KEY_SIZES) and (design is not full_rank or size >= len(grid)):
                choices = data[design][:size]
                with warnings.catch_warnings(action="ignore", category=vb.VnmBayesWarning):
                    fit = (
                        vb.fit_bayes(choices, **options, chains=2, seed=run, progress=False)
                        if sampled
                        else vb.fit_mle(choices, **options)
                    )
                errors = np.abs(fit.theta(grid) - true_utility(grid) / sigma)
                row = {"figure": name, "line": line, "answers": size, "run": run}
                row |= {"l2": np.linalg.norm(errors), "largest": errors.max()}
                if line == "full rank":
                    row["eigenvalue"] = size * vb.score_questions(choices).smallest_eigenvalue
                rows.append(row)
    return rows
