"""Array types, and the one way that arguments become arrays."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from vnm_bayes.errors import InputError

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

# Long arrays are worked on so many rows at a time, which stay in the processor's cache.
BLOCK = 32_768


def as_floats(name: str, values: ArrayLike | None) -> Floats:
    """Return a copy of an argument as an array of floats."""
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, but {error}.") from None


def gaps(rising: np.ndarray) -> Floats:
    """How far each value is above the one before; the first is infinitely far."""
    return np.concatenate([[np.inf], rising[1:] - rising[:-1]])[: len(rising)]


def row_groups(*arrays: Floats) -> Indices:
    """A number for each row, in order of appearance. Rows alike in every array share theirs."""
    table = pd.DataFrame(np.hstack([one.reshape(len(one), -1) for one in arrays]))
    return np.asarray(table.groupby(list(table), sort=False, dropna=False).ngroup())


def matvec(matrices: Floats, vectors: Floats) -> Floats:
    """A product for each pair in a stack; NumPy has its own only from version 2.2."""
    return (matrices @ vectors[..., None])[..., 0]


def vecmat(vectors: Floats, matrices: Floats) -> Floats:
    return (vectors[..., None, :] @ matrices)[..., 0, :]


def dot(a: Any, b: Any) -> Any:
    """The sum of ``a * b`` over the first axis."""
    return np.vecdot(a, b, axis=0)  # type: ignore[call-overload]


def freeze(*arrays: np.ndarray) -> None:
    """Make arrays read-only, so that the objects that hold them are immutable."""
    for array in arrays:
        array.flags.writeable = False


def on_unit_interval(points: Floats) -> Floats:
    """Rising points, rescaled to run from 0 to 1."""
    return np.asarray((points - points[0]) / (points[-1] - points[0]))


def random_successes(
    counts: Floats, chances: Floats | float, sets: int, rng: np.random.Generator
) -> Floats:
    """Binomial draws, of shape (sets, questions). A fractional count is drawn whole, and scaled."""
    whole = np.ceil(counts).astype(int)
    return np.asarray(rng.binomial(whole, chances, (sets, len(whole))) / whole * counts)
