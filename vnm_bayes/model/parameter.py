"""A parameter in which a rival model is not linear."""

from typing import Any, NamedTuple

# NumPy or `pytensor.tensor`. A formula written for either serves the MLE and the PyMC graph.
type Library = Any


class Parameter(NamedTuple):
    """All figures are for a coordinate that may be any real number, such as the logarithm.

    The MLE searches within `limits`, and prefers `neutral` where the answers cannot tell. The
    prior is normal, with this `mean` and `deviation`.
    """

    name: str
    limits: tuple[float, float]
    neutral: float
    mean: float
    deviation: float
