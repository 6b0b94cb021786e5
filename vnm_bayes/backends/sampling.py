"""Run nutpie on the PyMC graph, and check what comes back: nutpie itself reports nothing."""

import sys
import threading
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
MOST_ATTEMPTS = 4
MOST_THINNING = 20

_compiled: list[Any] = []
_compiling = threading.Lock()


def _sampler(posterior: Posterior, progress: bool) -> Any:
    """The compiled graph with this posterior's data. It is compiled once in a process."""
    with _compiling:
        if not _compiled:
            if progress:
                print("Compiling the PyMC model, once in this session...", file=sys.stderr)
            import nutpie

            _compiled.append(nutpie.compile_pymc_model(posterior.model(), var_names=["weights"]))
    return _compiled[0].with_data(**posterior.data())


def sample(
    posterior: Posterior, outcomes: Floats, draws: int, chains: int, seed: int, progress: bool
) -> tuple[Draws, dict[str, Any]]:
    """Return draws and their checks at `outcomes`, after longer runs if the first fails them."""
    sampler = _sampler(posterior, progress)
    import nutpie

    target_accept, thinning = 0.9, 1
    for attempt in range(1, MOST_ATTEMPTS + 1):
        run = nutpie.sample(
            sampler,
            draws=draws * thinning,
            tune=300 * attempt,
            chains=chains,
            seed=seed + attempt - 1,
            target_accept=target_accept,
            save_warmup=False,
            progress_bar=progress,
            blocking=False,  # when blocking, nutpie swallows Ctrl-C and returns half a trace
        )
        try:
            trace = run.wait()
        except BaseException:
            run.cancel()
            raise
        weights, statistics = trace["posterior"]["weights"].to_numpy(), trace["sample_stats"]
        if not np.isfinite(weights).all():
            raise SolverError("The sampler returned draws that are not finite; use fit_mle.")
        kept = {name: statistics[name].to_numpy()[:, ::thinning].copy() for name in STATISTICS}
        # A divergence counts even if its draw is not kept.
        kept["diverging"] = (
            statistics["diverging"].to_numpy().reshape(chains, draws, -1).any(axis=2)
        )
        result = Draws(posterior.prior, weights[:, ::thinning].copy(), kept)
        checks = _checks(result, outcomes) | {"seed": seed, "attempts": attempt}
        if not trouble(checks):
            break
        if checks["divergences"]:
            target_accept = 1 - (1 - target_accept) / 4
        # Run long enough for half of the kept draws to be effective, and keep as many as before.
        longer = np.clip(checks["draws"] / 2 / checks["ess"], 1.1, 6)
        thinning = min(int(np.ceil(thinning * longer)), MOST_THINNING)
    return result, checks


def _checks(draws: Draws, outcomes: Floats) -> dict[str, Any]:
    from arviz_stats.base import array_stats

    variables = exported(draws, outcomes).values()
    series = np.dstack([np.atleast_3d(variable) for variable in variables]).transpose(2, 0, 1)
    series = series[np.ptp(series, axis=(1, 2)) > 1e-9 * np.abs(series).max(axis=(1, 2))]
    if series.shape[1] == 1:  # compare one chain's halves
        series = series[..., : series.shape[2] // 2 * 2].reshape(len(series), 2, -1)
    return {
        "draws": draws.precisions.size,
        "r_hat": float(array_stats.rhat(series).max()),
        "ess": float(array_stats.ess(series).min()),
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
