"""Numbers as people type them: 45%, $1,200.00, 1.200,50 or 1/3."""

import re
from collections.abc import Iterable
from numbers import Real

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.data.tables import BLANKS, Table, distinct
from vnm_bayes.errors import InputError, check_option

CURRENCY = re.compile(r"(?:US)?[$€£¥₹]|USD|EUR|GBP|CHF|JPY|DKK|SEK|NOK", re.IGNORECASE)
GROUP_SPACE = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
DIGITS = {
    decimal: re.compile(
        rf"(?=[{decimal}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{2}})*(?:[{group}]\d{{3}})+)"
        rf"(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}


def readings(text: str) -> dict[str, float]:
    """What a cell means under each decimal mark that can read it."""
    text = CURRENCY.sub("", text.replace("−", "-").replace("–", "-"), count=1).strip()
    sign, divisor = 1, 1
    if text.startswith("(") and text.endswith(")"):
        sign, text = -1, text[1:-1].strip()
    if text.endswith("%"):
        divisor, text = 100, text[:-1].strip()
    if text.startswith(("-", "+")) and sign > 0:
        sign, text = int(text[0] + "1"), text[1:].strip()
    if fraction := re.fullmatch(r"(\d{1,15})\s*/\s*([1-9]\d{0,14})", text):
        text, divisor = fraction[1], divisor * int(fraction[2])
    text = GROUP_SPACE.sub("", text)
    return {
        mark: sign * float(text.replace(group, "").replace(mark, ".")) / divisor
        for mark, group in (".,", ",.")
        if DIGITS[mark].fullmatch(text)
    }


def read_numbers(
    table: Table, names: Iterable[str], decimal: str | None = None
) -> dict[str, Floats]:
    """Read columns as floats. A cell such as 1,200 follows the decimal mark of the others."""
    if decimal is not None:
        check_option("decimal", decimal, [".", ","])
    numbers, commas, texts = {}, {}, {}
    for name in names:
        column = table.frame[name]
        if column.dtype.kind in "iuf" and column.dtype.itemsize != 4:
            numbers[name] = column.to_numpy(dtype=float)
        elif decimal != "." and _plain_decimal_commas(column):
            commas[name] = (
                column.str.replace(",", ".")
                .astype("float64[pyarrow]")
                .to_numpy(float, na_value=np.nan)
            )
        else:
            codes, cells = distinct(column)
            texts[name] = codes, [_cell_readings(cell) for cell in cells]
    if not texts:
        return numbers | commas

    _refuse_mixed_currencies(table, texts)
    evidence = {
        mark for _, cells in texts.values() for cell in cells if len(cell) == 1 for mark in cell
    }
    evidence |= {","} if commas else set()
    if not evidence and any((np.nan_to_num(values) % 1).any() for values in numbers.values()):
        evidence = {"."}
    mark = decimal or (evidence.pop() if len(evidence) == 1 else None)
    for name, (codes, cells) in texts.items():
        values = np.full(len(cells) + 1, np.nan)
        for code, cell in enumerate(cells):
            meanings = set(cell.values())
            if len(meanings) == 1 or mark in cell:
                values[code] = cell.get(mark or ".", meanings.pop())
            elif cell and cell["."] < cell[","] and not (table.semicolons or evidence):
                values[code] = cell["."]
            else:
                row = int(np.argmax(codes == code))
                problem = (
                    f"may mean {cell['.']:.10g} or {cell[',']:.10g}; say which with decimal='.' or "
                    "decimal=','"
                    if cell
                    else "is not a number; correct it, or leave the cell or its column out"
                )
                shown = str(table.frame[name].iloc[row])
                raise InputError(f"{table.place(row)}: {shown!r} in column {name!r} {problem}.")
        numbers[name] = values[codes]
    return numbers | commas


def _plain_decimal_commas(column: pd.Series) -> bool:
    """Whether every cell is like -0,25, and some comma cannot be a thousands mark."""
    if not isinstance(column.dtype, pd.StringDtype):
        return False
    plain = column.str.fullmatch(r"-?[0-9]+(?:,[0-9]+)?(?:[eE][+-]?[0-9]+)?", na=True).all()
    return bool(plain and column.head(1000).str.contains(r"^-?0,|,\d\d?$|,\d{4}", na=False).any())


def _cell_readings(cell: object) -> dict[str, float]:
    if isinstance(cell, Real) and not isinstance(cell, bool):
        # Through text, so that 0.1 in single precision is 0.1.
        return dict.fromkeys(".,", float(str(cell)))
    return dict.fromkeys(".,", np.nan) if cell in BLANKS else readings(str(cell))


def _refuse_mixed_currencies(table: Table, names: Iterable[str]) -> None:
    cells = (str(cell) for name in names for cell in table.frame[name].unique())
    signs = {found[0][-1] for cell in cells if (found := CURRENCY.search(cell))} & set("$€£¥₹")
    if len(signs) > 1:
        raise InputError(
            f"{table.name} mixes the currencies {' and '.join(sorted(signs))}; convert them to one."
        )
