"""Read a table from an Excel workbook. pandas would take its broken cells for blanks."""

import re
from contextlib import closing
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pandas as pd
from openpyxl import load_workbook

from vnm_bayes.data.headers import TOP_LINES, NameTest, header_row, wanted_names
from vnm_bayes.data.tables import Table, heading_text
from vnm_bayes.errors import InputError

# A cell's row and column, counted from 0.
type Position = tuple[int, int]

UNCALCULATED = (
    "a formula that was never calculated. Open the workbook in a spreadsheet, recalculate it, and "
    "save it."
)


def read_workbook(
    content: Path | BytesIO, name: str, wanted: NameTest | None, sheet: str | int | None
) -> Table:
    """See `read_table`."""
    with closing(load_workbook(content, read_only=True)) as book:
        title = _choose_sheet(book.worksheets, name, wanted, sheet)
        cells = list(_rows(book[title]))
    formulas = _positions(cells, "f")
    results = cells
    if formulas:
        with closing(load_workbook(content, read_only=True, data_only=True)) as book:
            results = list(_rows(book[title]))
    faults = dict.fromkeys(_positions(results, "e"), "an error. Correct it, or clear the cell.")
    width = max(map(len, results), default=0)
    values = [[cell.value for cell in row] + [None] * (width - len(row)) for row in results]
    for row, column in _uncalculated(content, results, formulas):
        formula = cells[row][column].value
        values[row][column] = getattr(formula, "text", formula)
        faults[row, column] = UNCALCULATED

    grid = pd.DataFrame(values, dtype=object)
    first_rows = [["" if x is None else x for x in row] for row in grid.values[:TOP_LINES]]
    top = header_row(first_rows, wanted, name)
    # By column; from the bottom up, so that its first broken cell is the one named.
    messages = {
        heading_text(first_rows[top][column], column): (
            f"Cell {cells[row][column].coordinate} (sheet row {row + 1}) of {name} holds "
            f"{values[row][column]}, {fault}"
        )
        for (row, column), fault in sorted(faults.items(), reverse=True)
        if row > top
    }
    frame = grid.iloc[top + 1 :].set_axis(first_rows[top], axis=1)
    frame = frame.set_axis(frame.index + 1).infer_objects()
    return Table(frame, name, "sheet row", faults=messages)


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs record them wrongly
    return sheet.rows


def _positions(cells: list[Any], data_type: str) -> list[Position]:
    return [
        (i, j) for i, row in enumerate(cells) for j, x in enumerate(row) if x.data_type == data_type
    ]


def _choose_sheet(
    sheets: list[Any], name: str, wanted: NameTest | None, sheet: str | int | None
) -> str:
    titles = [one.title for one in sheets]
    if sheet is not None:
        if sheet not in titles and sheet not in range(-len(titles), len(titles)):
            raise InputError(f"{name} has no sheet {sheet!r}; it has {titles}.")
        return str(sheet if isinstance(sheet, str) else titles[sheet])
    scores = {}
    for one in sheets:
        rows = [[x.value for x in row if x.value] for row in islice(_rows(one), TOP_LINES)]
        scores[one.title] = max(wanted_names(rows, wanted)), any(rows)
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]][1]:
        raise InputError(f"{name} has tables on the sheets {best}; choose one with sheet=.")
    return str(best[0])


def _uncalculated(
    content: Path | BytesIO, results: list[Any], formulas: list[Position]
) -> list[Position]:
    """The formulas that a program wrote, and that no spreadsheet has evaluated since."""
    saved = {(row, column): results[row][column] for row, column in formulas}
    # XlsxWriter saves 0 as every result, and asks for a calculation when the file is opened.
    if saved and not any(cell.value for cell in saved.values()):
        with ZipFile(content) as archive:
            if re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")):
                return [at for at, cell in saved.items() if cell.data_type != "str"]
    # The type "str" marks a result of empty text.
    return [at for at, cell in saved.items() if cell.value is None and cell.data_type != "str"]
