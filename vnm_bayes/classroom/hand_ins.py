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
TABLES = {".csv", ".tsv", ".xlsx"}
QUOTED_CELL = re.compile(r'(?<![^,;\t\n])"(?:[^"]|"")*"')
# Beside a valid code, only this passes for a mistyped one: a letter, a digit, a dashed group.
DASHED = re.compile(r"(?=.*[a-z])(?=.*\d)[\w-]+-\w{4}-[\w-]*", re.I)
# On a line with none, so does a shorter or longer group, or a long word or groups with a digit.
LIKE_A_CODE = re.compile(
    r"(?=.*[a-z])([\w-]+-\w{3,5}-[\w-]*|(?=.*\d)(\w+( \w{4})+ \w{1,4}|[\w-]{7,}))", re.I
)


def read_hand_ins(path: Path, decode: Decoder, encoding: str | None) -> dict[str, Answers]:
    """Each student's answers. A table has a code in each row; other text may have more lines."""
    found: list[HandIn] = []
    invalid: list[str] = []
    is_table = path.suffix.lower() in TABLES
    rows = [(n, line) for n, line in enumerate(_lines(path, encoding), 1) if re.search(r"\w", line)]
    for number, line in rows:
        codes, unread = _codes_in(line, decode)
        if len(codes) > 1:
            raise InputError(
                f"Line {number} of {path.name} has {len(codes)} codes; give each a line."
            )
        found += codes
        missing = is_table and number > rows[0][0]
        if (missing and not codes) or any(
            map((DASHED if codes else LIKE_A_CODE).fullmatch, unread)
        ):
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
    if len(rows) > len(found) + 1:
        warn(
            f"{path.name} has {len(found):,} codes, and {len(rows) - len(found):,} lines of other "
            "text, which were passed over. Check that count against your class."
        )
    return _by_person(found)


def _lines(path: Path, encoding: str | None) -> list[str]:
    """A table's row is one line, even if a cell has several."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is over {MOST_BYTES / 1e6:g} MB; keep only the codes.")
        if path.suffix.lower() == ".xlsx":
            sheet = pd.read_excel(path, header=None, dtype=str, na_filter=False)
            return ["\t".join(row) for row in sheet.to_numpy()]
        text = path.read_text(encoding or "utf-8-sig")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except DAMAGED:
        raise InputError(
            f"{path.name} is neither {encoding or 'UTF-8'} text nor an .xlsx workbook. Save it as "
            "one, or name its encoding, such as encoding='cp1252' or encoding='utf-16'."
        ) from None
    if path.suffix.lower() in TABLES:
        text = QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), text)
    return text.split("\n")


def _codes_in(line: str, decode: Decoder) -> tuple[set[HandIn], list[str]]:
    """A code may be a whole cell, typed with spaces, or one word among others; and what is left."""
    codes, unread = set(), []
    for cell in re.split(r"[,;:|\t]", line):
        whole = decode(cell)
        for piece in [cell] if whole else [cell, *cell.split()]:
            if code := decode(piece):
                codes.add(code)
            else:
                unread.append(piece.strip("\"'.!() \r").replace("\N{EN DASH}", "-"))
    return codes, unread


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
