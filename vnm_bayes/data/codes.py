"""What the cells in a column of answers mean."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import ANSWERS, answer_share
from vnm_bayes.data.labels import label_key
from vnm_bayes.data.tables import BLANKS, Table, distinct, plain
from vnm_bayes.errors import InputError


def check_codes(codes: object) -> None:
    if not isinstance(codes, Mapping | None):
        raise InputError(f"codes={codes!r} is not a mapping such as {{1: 'A', 0: 'B'}}.")


def read_answers(table: Table, name: str, codes: Mapping[Any, str | None] | None) -> Floats:
    """The share of each row's answer that goes to A. A declared code beats a word for a blank."""
    codes = {answer: answer for answer in ANSWERS} if codes is None else codes
    shares = {_exact(code): answer_share(answer, "codes") for code, answer in codes.items()}
    blanks, labels = set(map(loose_code, BLANKS)), table.value_labels.get(name, {})
    positions, cells = distinct(table.frame[name])

    def share(position: int, cell: Any) -> float:
        spellings = [cell, labels[cell]] if cell in labels else [cell]
        for spelling in spellings:
            if _exact(spelling) in shares:
                return shares[_exact(spelling)]
            loose = loose_code(spelling)
            alike = {value for code, value in shares.items() if loose_code(code) == loose}
            if len(alike) == 1:
                return alike.pop()
        if loose_code(spellings[-1]) in blanks:
            return np.nan
        raise InputError(
            f"{table.place(int(np.argmax(positions == position)))}: the answer "
            f"{label_key(cell)!r} in column {name!r} is none of {list(codes)}. Say what each code "
            "means, as in codes={1: 'A', 0: 'B', -1: None}."
        )

    found = [share(position, cell) for position, cell in enumerate(cells)]
    return np.array([*found, shares.get("", np.nan)])[positions]


def _exact(code: object) -> str:
    return "" if pd.isna(code) is True else label_key(code)


def loose_code(code: object) -> str:
    """The text by which codes match whatever their case or type, as 1, "1,0" and True do."""
    text = plain(code).replace("\N{MINUS SIGN}", "-")
    text = {"true": "1", "false": "0"}.get(text, text)
    with suppress(ValueError):
        return label_key(float(text.replace(",", ".")))
    return text
