"""Run nutpie on the PyMC graph, and check what comes back: nutpie itself reports nothing."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.backends.graph import Posterior
from vnm_bayes.errors import SolverError
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.export import posterior as exported

HIGHEST_R_HAT = 1.01
FEWEST_EFFECTIVE = 400
STATISTICS = ("diverging", "energy", "n_steps", "step_size")
MOST_RUNS = 7
MOST_DOUBLINGS = 4
FIRST_DRAWS = 1000
# Unless the user sets the number of draws, longer runs keep up to this many from each chain.
MOST_DRAWS = 4000

type Trace = dict[str, np.ndarray]

_compiled: list[Any] = []
_compiling = threading.Lock()


def _sampler(posterior: Posterior, progress: bool) -> Any:
    """The compiled graph with this posterior's data. It is compiled once in a process."""
    with _compiling:
        if not _compiled:
            if progress:
                print("Compiling the PyMC model, once in this process...", file=sys.stderr)
            import nutpie

            _compiled.append(nutpie.compile_pymc_model(posterior.model(), var_names=["weights"]))
    return _compiled[0].with_data(**posterior.data())


def sample(
    posterior: Posterior,
    outcomes: Floats,
    draws: int | None,
    chains: int,
    seed: int,
    progress: bool,
) -> tuple[Draws, dict[str, Any]]:
    """Return draws and their checks at `outcomes`, doubling the run until it passes them.

    A run with a divergence is thrown away, and started again with smaller steps.
    """
    sampler = _sampler(posterior, progress)
    first, most = draws or FIRST_DRAWS, draws or MOST_DRAWS
    settings: dict[str, Any] = {
        "chains": chains,
        "progress_bar": progress,
        "target_accept": 0.85,
        "tune": 300,
    }
    runs: list[Trace] = []
    for attempt in range(MOST_RUNS):
        length = first * 2 ** max(len(runs) - 1, 0)
        runs.append(run(sampler, draws=length, seed=seed + attempt, **settings))
        trace = {name: np.hstack([one[name] for one in runs]) for name in runs[0]}
        stride = max(trace["weights"].shape[1] // most, 1)
        kept = {name: values[:, ::stride].copy() for name, values in trace.items()}
        # A divergence counts even if its draw is not kept.
        kept["diverging"] = trace["diverging"].reshape(chains, -1, stride).any(axis=2)
        result = Draws(posterior.prior, kept.pop("weights"), kept)
        checks = _checks(result, outcomes) | {"seed": seed, "runs": attempt + 1}
        if not trouble(checks) or len(runs) > MOST_DOUBLINGS:
            break
        if checks["ess"] < FEWEST_EFFECTIVE:
            # NUTS turns back once its fast directions have; the slow ones need longer paths.
            settings["mindepth"] = 5
        if checks["divergences"]:
            runs, settings["tune"] = [], 600
            settings["target_accept"] = min(1 - (1 - settings["target_accept"]) / 4, 0.999)
    return result, checks


def run(sampler: Any, **settings: Any) -> Trace:
    """One run of nutpie: its variables and statistics, by chain and draw."""
    import nutpie

    # When it blocks, nutpie swallows Ctrl-C and returns half a trace.
    running = nutpie.sample(
        sampler, adaptation="draw_diag", save_warmup=False, blocking=False, **settings
    )
    try:
        tree = running.wait()
    except BaseException:
        running.cancel()
        raise
    variables = {str(name): values.to_numpy() for name, values in tree["posterior"].items()}
    if not all(np.isfinite(values).all() for values in variables.values()):
        raise SolverError("The sampler returned draws that are not finite; use fit_mle.")
    variables.pop("coordinates")
    return variables | {name: tree["sample_stats"][name].to_numpy() for name in STATISTICS}


def _checks(draws: Draws, outcomes: Floats) -> dict[str, Any]:
    from arviz_stats.base import array_stats

    variables = exported(draws, outcomes).values()
    series = np.dstack([np.atleast_3d(variable) for variable in variables]).transpose(2, 0, 1)
    series = series[np.ptp(series, axis=(1, 2)) > 1e-9 * np.abs(series).max(axis=(1, 2))]
    if series.shape[1] == 1:  # compare one chain's halves
        series = series[..., : series.shape[2] // 2 * 2].reshape(len(series), 2, -1)
    with ThreadPoolExecutor(2) as pool:  # both sort the draws, which frees the interpreter
        r_hats, sizes = (
            pool.submit(check, series) for check in (array_stats.rhat, array_stats.ess)
        )
    return {
        "draws": draws.precisions.size,
        "r_hat": float(r_hats.result().max()),
        "ess": float(sizes.result().min()),
        "divergences": int(draws.statistics["diverging"].sum()),
    }


def trouble(checks: dict[str, Any]) -> str:
    """Describe the checks that failed, if any did."""
    enough = min(FEWEST_EFFECTIVE, checks["draws"] / 10)
    failures = {
        f"{checks['divergences']} divergences": checks["divergences"] > 0,
        f"R-hat {checks['r_hat']:.3f}": not checks["r_hat"] <= HIGHEST_R_HAT,
        f"only {checks['ess']:.0f} effective draws": not checks["ess"] >= enough,
    }
    return ", ".join(text for text, failed in failures.items() if failed)
