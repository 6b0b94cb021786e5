"""Labels, such as people's names, which match whatever their type."""

from collections.abc import Hashable, Sequence
from numbers import Real

from vnm_bayes.errors import InputError


def label_key(value: object) -> str:
    """The text by which labels are matched, so that 1, 1.0 and "1" are alike."""
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    return str(value).strip()


def find_label(present: Sequence[Hashable], wanted: object, name: str) -> list[int]:
    """The positions of a label among the distinct labels of the column `name`."""
    key = label_key(wanted)
    found = [index for index, label in enumerate(present) if label_key(label) == key]
    if not found:
        shown = ", ".join(map(repr, list(present)[:5])) + (", ..." if len(present) > 5 else "")
        raise InputError(f"No row has {name}={wanted!r}; its values are {shown}.")
    return found
