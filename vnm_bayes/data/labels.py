"""Labels, such as people's names, which match whatever their type."""

import re
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property
from numbers import Real

from vnm_bayes.errors import InputError

# Soft hyphens, zero-width spaces, marks of direction, and the byte-order mark.
INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
# Not one that may mark thousands, as in 1,200.
DECIMAL_COMMA = re.compile(r"^(?!-?[1-9]\d{0,2},\d{3}$)(-?\d+),(\d+)$")


def clean(text: str) -> str:
    """Text without the differences that no one can see, such as a no-break space."""
    visible = INVISIBLE.sub("", unicodedata.normalize("NFC", text))
    return re.sub(r"[^\S\r\n]+", " ", visible).strip()


def label_key(value: object) -> str:
    """The text by which labels are matched, so that 1, 1.0, "1" and "1.0" are alike."""
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    return re.sub(r"^(-?\d+)\.0$", r"\1", clean(str(value)))


class ByLabel[T](dict[Hashable, T]):
    """A dictionary, filled once, whose keys are labels."""

    @cached_property
    def _labels(self) -> dict[str, Hashable]:
        return {label_key(label): label for label in self}

    def __missing__(self, label: object) -> T:
        if label not in self:
            raise KeyError(f"{label!r} is none of {_shown(list(self))}")
        return self[self._labels[label_key(label)]]

    def __contains__(self, label: object) -> bool:
        return label_key(label) in self._labels

    get = Mapping.get  # type: ignore[assignment]


def find_label(present: Sequence[Hashable], wanted: object, name: str) -> list[int]:
    """The positions of a label among the distinct labels of the column `name`."""
    key = label_key(wanted)
    found = [index for index, label in enumerate(present) if label_key(label) == key]
    found = found or [index for index, label in enumerate(present) if _same_number(label, wanted)]
    if not found or len({label_key(present[index]) for index in found}) > 1:
        raise InputError(f"No row has {name}={wanted!r}; its values are {_shown(present)}.")
    return found


def _same_number(label: object, wanted: object) -> bool:
    """Whether they write one number in two ways, as 0.5 and "0.50" do, or "0.5" and "0,50"."""
    pair = (label, wanted)
    # Texts in one notation, such as "20.2" and "20.20", are different labels.
    if len({(isinstance(one, str), "," in str(one)) for one in pair}) > 1:
        with suppress(InvalidOperation):
            return len({Decimal(DECIMAL_COMMA.sub(r"\1.\2", str(one))) for one in pair}) == 1
    return False


def _shown(labels: Sequence[Hashable]) -> str:
    return ", ".join(map(repr, list(labels)[:5])) + (", ..." if len(labels) > 5 else "")
