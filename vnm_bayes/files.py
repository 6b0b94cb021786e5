"""Write a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from vnm_bayes.errors import InputError


def real_path(path: str | os.PathLike[str]) -> Path:
    """The one spelling of a path, without links, dots or a tilde."""
    return Path(os.path.realpath(os.path.expanduser(path)))


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch file that replaces `path`, on disk, once the block has finished.

    A file that is replaced keeps its permissions, and a link keeps pointing at it.
    """
    target = real_path(path)
    # Not from tempfile, whose owner-only permissions a new file would keep.
    scratch = target.parent / f".writing-{token_hex(8)}{target.suffix}"
    try:
        replacing = target.exists()
        if replacing and not target.is_file():
            raise InputError(f"Cannot write {path}, which is a folder or a device; name a file.")
        scratch.touch(0o600 if replacing else 0o666, exist_ok=False)
        try:
            yield scratch
            with scratch.open("rb+") as file:  # Windows syncs only what is open for writing
                if target.exists():
                    _copy_permissions(target, scratch)
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            with suppress(OSError):  # so as not to hide the error that led here
                scratch.unlink()
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check the folder and its free space."
        ) from error
    _sync_folder(target.parent)


def _copy_permissions(old: Path, new: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # only a member may give a file to a group
            os.chown(new, -1, old.stat().st_gid)
    with suppress(PermissionError):  # a FAT drive has no modes
        shutil.copymode(old, new)


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut. Windows and some network drives offer no way to."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
