"""Sample a density with NUTS until the draws pass their checks: nutpie itself reports nothing."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.autodiff.traced import record
from vnm_bayes.errors import InputError, SolverError, check_whole
from vnm_bayes.parallel import interactive
from vnm_bayes.result.flags import flag

# The most numbers that a run may keep, of 8 bytes each. A person takes about 100 a draw.
MOST_NUMBERS = 200_000_000


class Density(Protocol):
    """A log density of `size` unconstrained variables."""

    @property
    def size(self) -> int: ...

    def __call__(self, point: Any, xp: Any) -> Any: ...

    def start(self, rng: np.random.Generator) -> Floats: ...


class Criteria(NamedTuple):
    """What draws must reach to count as converged (Vehtari and others, 2021)."""

    highest_r_hat: float
    fewest_effective: int
    divergent_share: float = 0.0

    def diverged(self, checks: dict[str, Any]) -> bool:
        return bool(checks.get("divergences", 0) > self.divergent_share * checks["draws"])

    def failing_chains(self, trace: dict[str, np.ndarray]) -> np.ndarray:
        return np.asarray(trace["diverging"].mean(axis=1) > self.divergent_share)

    def flags(self, checks: dict[str, Any]) -> dict[str, str]:
        enough = min(self.fewest_effective, checks["draws"] / 10)
        failures = {
            f"{checks.get('divergences')} divergences": self.diverged(checks),
            f"R-hat {checks['r_hat']:.3f}": not checks["r_hat"] <= self.highest_r_hat,
            f"only {checks['ess']:.0f} effective draws": not checks["ess"] >= enough,
        }
        trouble = ", ".join(text for text, failed in failures.items() if failed)
        return flag("sampling", trouble=trouble) if trouble else {}


class Settings(NamedTuple):
    """Unless the user sets the draws, a chain keeps from `first_draws` to `most_draws`."""

    criteria: Criteria
    first_draws: int
    most_draws: int
    tune: int
    target_accept: float
    most_runs: int
    most_doublings: int
    max_depth: int = 10
    adaptation: str = "draw_diag"


def check_run(draws: int | None, chains: int, size: int = 100) -> None:
    """Refuse a run, of `size` numbers a draw, that memory could not hold."""
    if draws is not None:
        check_whole("draws", draws, 10)
    check_whole("chains", chains, 1)
    if max(draws or 0, 200) * chains * max(size, 100) > MOST_NUMBERS:
        raise InputError(
            f"draws={draws} and chains={chains} would not fit in memory; ask for at most "
            f"{MOST_NUMBERS // max(size, 100):,} draws in all."
        )


def sample(
    density: Density,
    monitored: Callable[[Floats], Floats],
    settings: Settings,
    draws: int | None,
    chains: int,
    seed: int,
    progress: bool,
) -> tuple[Floats, dict[str, np.ndarray], dict[str, Any]]:
    """Return points, their statistics and their checks, doubling the run until it passes them.

    The checks are on the quantities that `monitored` makes of the points. A chain that diverges is
    thrown away, and started again with smaller steps.
    """
    from vnm_bayes.backends import nuts

    code, criteria = record(density, density.size), settings.criteria
    first, most = draws or settings.first_draws, draws or settings.most_draws
    options: dict[str, Any] = {
        "chains": chains,
        "progress_bar": progress and interactive(),
        "target_accept": settings.target_accept,
        "tune": settings.tune,
        "maxdepth": settings.max_depth,
        "adaptation": settings.adaptation,
    }
    runs: list[nuts.Trace] = []
    attempts = 0

    def run(**changes: Any) -> nuts.Trace:
        nonlocal attempts
        attempts += 1
        own = options | {"seed": seed + attempts - 1, "draws": first * 2 ** max(len(runs) - 1, 0)}
        return nuts.run(code, density.size, density.start, **own | changes)

    while True:
        latest, rejection = run(), 1 - options["target_accept"]
        while attempts < settings.most_runs and (failed := criteria.failing_chains(latest)).any():
            rejection = max(rejection / 4, 0.001)
            if failed.mean() > 0.5:  # no accident, so later runs take smaller steps too
                options["target_accept"] = 1 - rejection
            for name, values in run(chains=int(failed.sum()), target_accept=1 - rejection).items():
                latest[name][failed] = values
        runs.append(latest)
        kept = _thinned(runs, most)
        checks = convergence(monitored(kept["point"]))
        checks |= {"divergences": int(kept["diverging"].sum()), "seed": seed, "runs": attempts}
        spent = attempts == settings.most_runs or len(runs) > settings.most_doublings
        if spent or not criteria.flags(checks):
            return kept.pop("point"), kept, checks


def _thinned(runs: list[dict[str, np.ndarray]], most: int) -> dict[str, np.ndarray]:
    """The runs end to end, with at most so many draws a chain."""
    trace = {name: np.hstack([one[name] for one in runs]) for name in runs[0]}
    chains, draws = trace["diverging"].shape
    stride = max(draws // most, 1)
    kept = {name: values[:, ::stride].copy() for name, values in trace.items()}
    # A divergence counts even if its draw is not kept.
    kept["diverging"] = trace["diverging"].reshape(chains, -1, stride).any(axis=2)
    return kept


def convergence(series: Floats) -> dict[str, Any]:
    """The worst R-hat and effective size, of series with shape (chains, draws, quantities)."""
    from arviz_stats.base import array_stats

    if not np.isfinite(series).all():
        raise SolverError("The sampler returned draws that are not finite; use fit_mle.")
    count, series = series[..., 0].size, series.transpose(2, 0, 1)
    series = series[np.ptp(series, axis=(1, 2)) > 1e-9 * np.abs(series).max(axis=(1, 2))]
    if not len(series):
        raise SolverError("The sampler never moved; use fit_mle.")
    if series.shape[1] == 1:  # compare one chain's halves
        series = series[..., : series.shape[2] // 2 * 2].reshape(len(series), 2, -1)
    r_hats, sizes = array_stats.rhat(series), array_stats.ess(series)
    return {"draws": count, "r_hat": float(r_hats.max()), "ess": float(sizes.min())}
