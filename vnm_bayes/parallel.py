"""Long loops, which show their progress and may run in parallel."""

import sys
from collections.abc import Callable, Iterable, Sequence, Sized
from time import monotonic
from typing import Any

from tqdm import auto, tqdm

SECONDS_BETWEEN_LINES = 60


def interactive() -> bool:
    """Whether a progress bar can be redrawn in place, as in a terminal or a notebook."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") or (sys.stderr is not None and sys.stderr.isatty())


class _LoggedProgress(tqdm):
    """Progress as an occasional plain line, for a log, which would keep every redrawing."""

    _next_line = 0.0

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        # tqdm erases a bar by displaying an empty message.
        if msg is None and monotonic() >= self._next_line:
            self._next_line = monotonic() + SECONDS_BETWEEN_LINES
            print(self, file=sys.stderr, flush=True)
        return False


def tracked(steps: Iterable[Any] | None, label: str, shown: bool, total: int | None = None) -> tqdm:
    """Show progress once the work proves long."""
    options = {"leave": False, "delay": 1, "disable": not shown or sys.stderr is None}
    if interactive():
        return auto.tqdm(steps, label, total, **options)
    of = " of {total_fmt}" if total or isinstance(steps, Sized) else ""
    line = "{desc}: {n_fmt}" + of + " after {elapsed}"
    return _LoggedProgress(steps, label, total, bar_format=line, **options)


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
