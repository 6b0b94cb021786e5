"""Run nutpie on a PyMC graph, and check what comes back: nutpie itself reports nothing."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError, check_whole
from vnm_bayes.result.flags import flag

if TYPE_CHECKING:
    from vnm_bayes.backends.compiling import Graph

STATISTICS = ("diverging", "energy", "n_steps", "step_size")

type Trace = dict[str, np.ndarray]


class Standard(NamedTuple):
    """What draws must reach."""

    highest_r_hat: float
    fewest_effective: int
    divergent_share: float = 0.0

    def diverged(self, checks: dict[str, Any]) -> bool:
        return bool(checks.get("divergences", 0) > self.divergent_share * checks["draws"])

    def flags(self, checks: dict[str, Any]) -> dict[str, str]:
        enough = min(self.fewest_effective, checks["draws"] / 10)
        failures = {
            f"{checks.get('divergences')} divergences": self.diverged(checks),
            f"R-hat {checks['r_hat']:.3f}": not checks["r_hat"] <= self.highest_r_hat,
            f"only {checks['ess']:.0f} effective draws": not checks["ess"] >= enough,
        }
        trouble = ", ".join(text for text, failed in failures.items() if failed)
        return flag("sampling", trouble=trouble) if trouble else {}


class Effort(NamedTuple):
    """How hard to try. Unless the user sets the draws, a chain keeps from `first` to `most`."""

    standard: Standard
    first: int
    most: int
    tune: int
    target_accept: float
    most_runs: int
    most_doublings: int
    deepest: int = 10
    adaptation: str = "draw_diag"


def check_run(draws: int | None, chains: int) -> None:
    if draws is not None:
        check_whole("draws", draws, 10)
    check_whole("chains", chains, 1)


def sample(
    graph: "Graph",
    watched: Callable[[Floats], Floats],
    effort: Effort,
    draws: int | None,
    chains: int,
    seed: int,
    progress: bool,
) -> tuple[Floats, Trace, dict[str, Any]]:
    """Return points, their statistics and their checks, doubling the run until it passes them.

    The checks are on what `watched` makes of the points. A run that diverges is thrown away,
    and started again with smaller steps.
    """
    from vnm_bayes.backends.compiling import compiled

    sampler = compiled(graph, progress)
    first, most = draws or effort.first, draws or effort.most
    settings: dict[str, Any] = {
        "chains": chains,
        "progress_bar": progress,
        "target_accept": effort.target_accept,
        "tune": effort.tune,
        "maxdepth": effort.deepest,
        "adaptation": effort.adaptation,
    }
    runs: list[Trace] = []
    for attempt in range(effort.most_runs):
        length = first * 2 ** max(len(runs) - 1, 0)
        runs.append(run(sampler, draws=length, seed=seed + attempt, **settings))
        trace = {name: np.hstack([one[name] for one in runs]) for name in runs[0]}
        stride = max(trace["point"].shape[1] // most, 1)
        kept = {name: values[:, ::stride].copy() for name, values in trace.items()}
        # A divergence counts even if its draw is not kept.
        kept["diverging"] = trace["diverging"].reshape(chains, -1, stride).any(axis=2)
        checks = convergence(watched(kept["point"]))
        checks |= {"divergences": int(kept["diverging"].sum()), "seed": seed, "runs": attempt + 1}
        if not effort.standard.flags(checks) or len(runs) > effort.most_doublings:
            break
        if checks["ess"] < effort.standard.fewest_effective:
            # NUTS turns back once its fast directions have; the slow ones need longer paths.
            settings["mindepth"] = 5
        if effort.standard.diverged(checks):
            runs, settings["tune"] = [], 2 * effort.tune
            settings["target_accept"] = min(1 - (1 - settings["target_accept"]) / 4, 0.999)
    return kept.pop("point"), kept, checks


def run(sampler: Any, **settings: Any) -> Trace:
    """One run of nutpie: its points and statistics after warm-up, by chain and draw."""
    import nutpie
    import pyarrow as pa

    # When it blocks, nutpie swallows Ctrl-C and returns half a trace.
    running = nutpie.sample(sampler, blocking=False, return_raw_trace=True, **settings)
    try:
        points, statistics = running.wait().get_arrow_trace()
    except RuntimeError as error:
        raise SolverError("The sampler could not start on these answers; use fit_mle.") from error
    except BaseException:
        running.cancel()
        raise
    trace = {name: np.array([pa.array(chain[name]) for chain in statistics]) for name in STATISTICS}
    flat = np.array([pa.array(chain["point"]).flatten() for chain in points])
    trace["point"] = flat.reshape(*trace["energy"].shape, -1)
    return {name: values[:, settings["tune"] :] for name, values in trace.items()}


def convergence(series: Floats) -> dict[str, Any]:
    """The worst R-hat and effective size, over quantities that run by chain, draw and quantity."""
    from arviz_stats.base import array_stats

    if not np.isfinite(series).all():
        raise SolverError("The sampler returned draws that are not finite; use fit_mle.")
    count, series = series[..., 0].size, series.transpose(2, 0, 1)
    series = series[np.ptp(series, axis=(1, 2)) > 1e-9 * np.abs(series).max(axis=(1, 2))]
    if not len(series):
        raise SolverError("The sampler never moved; use fit_mle.")
    if series.shape[1] == 1:  # compare one chain's halves
        series = series[..., : series.shape[2] // 2 * 2].reshape(len(series), 2, -1)
    with ThreadPoolExecutor(2) as pool:  # both sort the draws, which frees the interpreter
        r_hats, sizes = (
            pool.submit(check, series) for check in (array_stats.rhat, array_stats.ess)
        )
    return {
        "draws": count,
        "r_hat": float(r_hats.result().max()),
        "ess": float(sizes.result().min()),
    }
