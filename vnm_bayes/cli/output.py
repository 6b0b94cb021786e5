"""What the commands print and write."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
        text = (
            _without_rounding(part).to_string(float_format=number)
            if isinstance(part, pd.DataFrame)
            else part
        )
        try:
            print(text, end="\n\n", flush=True)
        except BrokenPipeError:  # the reader has left, as `head` does, but results are still due
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _without_rounding(table: pd.DataFrame) -> pd.DataFrame:
    """An interval's end that is only a solver's rounding, beside the other end, becomes 0."""
    if not {"lower", "upper"} <= set(table.columns):
        return table
    negligible = table["lower"].abs() < 1e-4 * table["upper"].abs().clip(upper=1)
    return table.assign(lower=table["lower"].mask(negligible, 0))


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table in which a spreadsheet will take no text for a formula."""

    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    with atomic(path) as scratch:
        table.map(as_text).rename(columns=as_text).to_csv(scratch, index=False)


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
