"""Labels, such as people's names, which match whatever their type."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from numbers import Real

from vnm_bayes.errors import InputError


def label_key(value: object) -> str:
    """The text by which labels are matched, so that 1, 1.0 and "1" are alike."""
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    return str(value).strip()


class ByLabel[T](dict[Hashable, T]):
    """A dictionary, filled once, whose keys are labels."""

    @cached_property
    def _labels(self) -> dict[str, Hashable]:
        return {label_key(label): label for label in self}

    def __missing__(self, label: object) -> T:
        if label not in self:
            raise KeyError(f"{label!r} is none of {_shown(list(self))}.")
        return self[self._labels[label_key(label)]]

    def __contains__(self, label: object) -> bool:
        return label_key(label) in self._labels

    get = Mapping.get  # type: ignore[assignment]


def find_label(present: Sequence[Hashable], wanted: object, name: str) -> list[int]:
    """The positions of a label among the distinct labels of the column `name`."""
    key = label_key(wanted)
    found = [index for index, label in enumerate(present) if label_key(label) == key]
    if not found:
        raise InputError(f"No row has {name}={wanted!r}; its values are {_shown(present)}.")
    return found


def _shown(labels: Sequence[Hashable]) -> str:
    return ", ".join(map(repr, list(labels)[:5])) + (", ..." if len(labels) > 5 else "")
