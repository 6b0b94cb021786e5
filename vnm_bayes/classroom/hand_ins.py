"""Find a class's codes in a list, or in the export of a form."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from vnm_bayes.classroom.codes import Answers, HandIn
from vnm_bayes.data.formats import DAMAGED
from vnm_bayes.errors import InputError, warn

type Decoder = Callable[[str], HandIn | None]

MOST_BYTES = 5_000_000
MOST_SHOWN = 20
# Loose enough for a mistyped code, and too strict for a heading or a year such as 2026-27.
LIKE_A_CODE = re.compile(r"\w\W\w{3,5}[-\u2013]\w|\w[-\u2013]\w{3,5}\W\w|(?=[a-z]*\d)\w{7}", re.I)


def read_hand_ins(path: Path, decode: Decoder, encoding: str | None) -> dict[str, Answers]:
    """Each student's answers. Every line holds one valid code, except for headings at the top."""
    found: list[HandIn] = []
    invalid: list[str] = []
    for number, line in enumerate(_lines(path, encoding), 1):
        codes = _codes_in(line, decode)
        if len(codes) > 1:
            raise InputError(
                f"Line {number} of {path.name} has {len(codes)} codes; give each a line."
            )
        found += codes
        if not codes and re.search(r"\w", line) and (found or invalid or LIKE_A_CODE.search(line)):
            invalid.append(f"\n  line {number}: {line.strip()[:120]}")
    if not found:
        raise InputError(
            f"{path.name} has no code from this questionnaire. Check that this is the page that "
            "the class answered, and that each code is on a line of its own."
        )
    if invalid:
        raise InputError(
            f"{path.name} has {len(found):,} valid codes, and {len(invalid):,} that cannot be read:"
            f"{''.join(invalid[:MOST_SHOWN])}\nEach is mistyped, missing or from another "
            "questionnaire. A student's page keeps their code; correct the line, or delete it."
        )
    return _by_person(found)


def _lines(path: Path, encoding: str | None) -> list[str]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is over {MOST_BYTES / 1e6:g} MB; keep only the codes.")
        if path.suffix.lower() == ".xlsx":
            sheet = pd.read_excel(path, header=None, dtype=str, na_filter=False)
            return ["\t".join(row) for row in sheet.to_numpy()]
        return path.read_text(encoding or "utf-8-sig").split("\n")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except DAMAGED:
        raise InputError(
            f"{path.name} is neither {encoding or 'UTF-8'} text nor an .xlsx workbook. Save it as "
            "one, or name its encoding, such as encoding='cp1252' or encoding='utf-16'."
        ) from None


def _codes_in(line: str, decode: Decoder) -> list[HandIn]:
    """A code may be a whole cell, typed with spaces, or one word among others."""
    cells = re.split(r"[,;:|\t]", line)
    pieces = [piece for cell in cells for piece in (cell, *cell.split())]
    return list(set(filter(None, map(decode, pieces))))


def _by_person(found: list[HandIn]) -> dict[str, Answers]:
    """Count a code that was handed in twice once, and tell apart those who took the same id."""
    people, uses = {}, Counter[str]()
    for person, answers in dict.fromkeys(found):
        uses[person] += 1
        people[person if uses[person] == 1 else f"{person} ({uses[person]})"] = answers
    if shared := [person for person, count in uses.items() if count > 1]:
        warn(
            f"Different codes have the same id: {', '.join(shared)}. They count as different "
            f"students, as in '{shared[0]} (2)'. If someone answered twice, delete one line."
        )
    return people
