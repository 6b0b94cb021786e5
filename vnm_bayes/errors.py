"""The package's errors and its warning, and the checks of single arguments."""

import math
import warnings
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Protocol


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the value and the remedy."""


class SolverError(RuntimeError):
    """A solver's answer failed its check, so none is returned."""


class VnmBayesWarning(UserWarning):
    """A result that needs a second look. The message says what to do."""


class Flagged(Protocol):
    @property
    def flags(self) -> Mapping[str, str]: ...


def warn(message: str) -> None:
    """Issue a `VnmBayesWarning` that points at the caller's own line."""
    warnings.warn(message, VnmBayesWarning, skip_file_prefixes=(str(Path(__file__).parent),))


def warned[T: Flagged](result: T) -> T:
    """Issue a warning for each of a result's flags."""
    for code, message in result.flags.items():
        warn(f"{code}: {message}")
    return result


def is_number(value: object) -> bool:
    """Whether `value` is one finite number."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_positive(name: str, value: float) -> None:
    if not (is_number(value) and value > 0):
        raise InputError(f"{name}={value!r} is not a positive, finite number; give one above 0.")


def check_whole(name: str, value: int, least: int) -> None:
    if not (isinstance(value, Integral) and value >= least):
        raise InputError(f"{name}={value!r} will not do; give a whole number of at least {least}.")


def check_level(level: float, name: str = "level") -> None:
    if not (is_number(level) and 0 < level < 1):
        raise InputError(f"{name}={level!r} is not between 0 and 1; write 90% as 0.9.")


def check_option(name: str, value: object, options: Collection[str]) -> None:
    if not (isinstance(value, str) and value in options):
        raise InputError(
            f"{name}={value!r} is unknown; use one of {', '.join(map(repr, options))}."
        )
