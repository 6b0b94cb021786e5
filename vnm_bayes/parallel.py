"""Run many tasks through joblib, with progress."""

from collections.abc import Callable, Sequence
from typing import Any

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from tqdm.auto import tqdm


def run_all[T](
    task: Callable[..., T], cases: Sequence[tuple[Any, ...]], jobs: int | None, label: str | None
) -> list[T]:
    """Return each case's result, in order. A label shows progress once the work proves long."""
    streams = get_active_backend()[0].supports_return_generator
    results = Parallel(jobs, return_as="generator" if streams else "list")(
        delayed(task)(*case) for case in cases
    )
    return list(tqdm(results, label, len(cases), leave=False, delay=1, disable=label is None))
