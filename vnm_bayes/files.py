"""Write a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from vnm_bayes.errors import InputError


@contextmanager
def atomic(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has finished."""
    target = Path(path).expanduser().resolve()
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
            scratch = Path(folder, target.name)
            yield scratch
            scratch.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check the folder and its free space."
        ) from error
