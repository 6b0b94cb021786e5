"""Check that a table's numbers are the kind of return, or price, that they are said to be."""

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.tables import Table
from vnm_bayes.errors import InputError, warn

UNITS = ("fraction", "percent", "gross", "prices")
# How the Fama-French files mark a missing return.
MISSING_CODES = (-99.99, -999.0)


def checked_values(table: Table, numbers: dict[str, Floats], units: str | None) -> Floats:
    """The table as prices or as fractions, if it can be what `units` says."""
    names, values = list(numbers), np.array(list(numbers.values())).T

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            cell = table.frame[names[column]].iloc[row]
            raise InputError(f"{table.place(row)} has {cell} for {names[column]!r}, {problem}")

    missing = "a missing value. Fill it in, drop the row, or leave the asset out with assets=."
    refuse(~np.isfinite(values), missing)
    if units == "prices":
        refuse(values <= 0, "which is not a price. If these are returns, leave out units='prices'.")
        if len(values) > 20 and (_near_one(values) & ~_wanders(values)).all():
            warn(
                f"The prices in {table.name} jump about 1, as gross returns do. If 1.03 means a "
                "gain of 3%, give units='gross'."
            )
        return values
    if units == "gross":
        refuse(values < 0, "which is no gross return. If 0.03 means 3%, leave out units='gross'.")
        return values - 1
    if values.min(initial=0) < -1:
        refuse(np.isin(values, MISSING_CODES), missing)
    if units == "percent" and len(values):
        values = values / [1 if table.percent_signs(name).any() else 100 for name in names]
        _check_typical_size(table.name, names, values)
        if len(values) > 20 and np.abs(values).max() < 0.01:
            warn(f"No return in {table.name} reaches 1%. If it holds fractions, leave out units=.")
    elif units is None and len(values):
        _refuse_gross_returns(table.name, names, values)
        _check_typical_size(table.name, names, values)
    refuse(values < -1, "a loss of over 100%. If these are percentages, give units='percent'.")
    return values


def _near_one(values: Floats) -> np.ndarray:
    """Mark the columns that are positive, and typically near 1."""
    sample = values[:2000]
    return np.asarray((sample > 0).all(axis=0) & (np.abs(np.median(sample, axis=0) - 1) < 0.3))


def _wanders(values: Floats) -> np.ndarray:
    """Mark the columns in which each value stays near the last, by von Neumann's ratio."""
    sample = values[:2000]
    return np.asarray((np.diff(sample, axis=0) ** 2).sum(axis=0) < len(sample) * sample.var(axis=0))


def _refuse_gross_returns(table: str, names: list[str], values: Floats) -> None:
    near_one = _near_one(values)
    # Only a long table shows whether its numbers wander, as prices do.
    long = len(values) > 20
    if near_one.all() and not (long and _wanders(values).all()):
        other = "" if long else " If they are the levels of a price, say that instead."
        raise InputError(
            f"The typical value of {names[0]!r} in {table} is {np.median(values[:, 0]):.3g}; these "
            "look like gross returns, in which 1.03 means a gain of 3%. Subtract 1, or use "
            f"read_returns(..., units='gross'); or units='fraction' if it is right.{other}"
        )


def _check_typical_size(table: str, names: list[str], values: Floats) -> None:
    sample = values[:: 1 + len(values) // 2000]
    typical, positive = np.median(np.abs(sample), axis=0), (sample > 0).all(axis=0)
    # A few hand-written scenarios may well be double or nothing.
    large = typical > (0.5 if len(values) > 5 and np.median(typical) > 0.5 else 1)
    drifting = np.median(np.abs(np.diff(values[:2000], axis=0, prepend=0)), axis=0) < typical / 10
    if len(values) > 20 and (positive & drifting & (np.ptp(sample, axis=0) > 0)).all():
        large |= typical > 0.02
    # Nothing earns 10% a period without ever losing, but a T-bill rate in percent looks so.
    large |= (len(values) > 20) & (typical > 0.1) & ((sample >= 0).mean(axis=0) > 0.95)
    if large.any():
        column = large.argmax()
        guess = (
            "prices"
            if positive[column] and (drifting[column] or typical[column] > 1)
            else "percent"
        )
        raise InputError(
            f"The typical size of {names[column]!r} in {table} is {typical[column]:.3g}, a return "
            f"of {typical[column]:,.0%}; this looks like {guess}. Say what it is with "
            f"read_returns(..., units={guess!r}), or units='fraction' if it is right."
        )
