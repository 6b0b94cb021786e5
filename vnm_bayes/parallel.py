"""Long loops, which show their progress and may run in parallel."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tqdm.auto import tqdm


def tracked(steps: Iterable[Any] | None, label: str, shown: bool, total: int | None = None) -> tqdm:
    """Show a progress bar once the work proves long."""
    return tqdm(steps, label, total, leave=False, delay=1, disable=not shown)


def run_all[T](
    task: Callable[..., T],
    cases: Sequence[tuple[Any, ...]],
    jobs: int | None,
    label: str,
    shown: bool,
) -> list[T]:
    """Return each case's result, in order."""
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    streams = get_active_backend()[0].supports_return_generator
    results = Parallel(jobs, return_as="generator" if streams else "list")(
        delayed(task)(*case) for case in cases
    )
    return list(tracked(results, label, shown, len(cases)))
