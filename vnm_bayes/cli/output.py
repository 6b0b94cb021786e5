"""What the commands print and write."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from vnm_bayes.errors import InputError
from vnm_bayes.files import atomic
from vnm_bayes.result.interval import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def say(*parts: object) -> None:
    """Print each part, with a blank line after it."""
    for part in parts:
        text = part.to_string(float_format=number) if isinstance(part, pd.DataFrame) else part
        print(text, end="\n\n", flush=True)


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table in which a spreadsheet will take no text for a formula."""

    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    with atomic(path) as scratch:
        table.map(as_text).rename(columns=as_text).to_csv(scratch, index=False)


def folder_for(given: str | None, name: str) -> Path:
    """Make the folder that was asked for, or else a new one, so that no earlier result is lost."""
    stem = "vnm-bayes-" + re.sub(r"[^\w.-]+", "_", name)[:80]
    fresh = (Path(stem if n == 1 else f"{stem}-{n}") for n in count(1))
    folder = Path(given) if given else next(path for path in fresh if not path.exists())
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Give another --out.") from None
    return folder


@contextmanager
def figure(path: str | Path, panels: int) -> Iterator["Figure"]:
    """Yield a figure with panels side by side, and write it afterwards."""
    from matplotlib.figure import Figure

    drawing = Figure(figsize=(5.4 * panels, 4.3), layout="constrained")
    kind = Path(path).suffix[1:].lower() or "png"
    if kind not in drawing.canvas.get_supported_filetypes():
        raise InputError(f"Cannot draw a .{kind} file; name one that ends in .png, .svg or .pdf.")
    drawing.subplots(1, panels)
    yield drawing
    with atomic(path) as scratch:
        drawing.savefig(scratch, format=kind, dpi=130)
