"""How values are written on the command line, and the options of any file that is read."""

import argparse
from fractions import Fraction
from typing import Any

FILE_OPTIONS = ("decimal", "encoding", "sheet")


class Merge(argparse.Action):
    """An option of names and values that may be given more than once."""

    def __call__(self, _: object, namespace: argparse.Namespace, values: Any, *__: object) -> None:
        setattr(namespace, self.dest, (getattr(namespace, self.dest) or {}) | values)


def number_or_name(text: str) -> float | str:
    try:
        return float(Fraction(text))
    except (ValueError, ArithmeticError):
        return text.strip()


def names(text: str) -> list[str]:
    return text.split(",")


def pairs(text: str, mark: str, example: str) -> list[tuple[str, str]]:
    split = [item.rpartition(mark) for item in text.split(",")]
    if not all(left.strip() for left, _, _ in split):
        raise argparse.ArgumentTypeError(f"write it like {example}, not {text!r}")
    return [(left.strip(), right.strip()) for left, _, right in split]


def branches(text: str) -> list[tuple[float | str, float | str]]:
    found = pairs(text, ":", "gain:0.5,-loss:rest")
    return [(number_or_name(outcome), number_or_name(chance)) for outcome, chance in found]


def codes(text: str) -> dict[str, str | None]:
    return {code: answer or None for code, answer in pairs(text, "=", "1=A,0=B,-1=")}


def selection(text: str) -> dict[str, str]:
    return dict(pairs(text, "=", "treatment=month"))


def caps(text: str) -> float | dict[str, float]:
    if "=" not in text:
        return float(text)
    return {asset: float(cap) for asset, cap in pairs(text, "=", "0.3 or Utils=0.2,Money=0.1")}


def add_file_options(group: argparse._ActionsContainer) -> None:
    group.add_argument("--decimal", metavar="MARK", help="'.' or ',', where the file is ambiguous")
    group.add_argument("--encoding", help="such as cp1252, if the file is not UTF-8")
    group.add_argument("--sheet", help="the sheet of a workbook")
