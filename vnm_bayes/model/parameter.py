"""A named parameter, with its transform, its prior and the range that the MLE searches."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from vnm_bayes.errors import InputError, check_option, is_number

# NumPy, or a library with its names: PyTensor, or `autodiff`. Every formula takes it as `xp`.
type Library = Any
# Parameters by name. Leading axes, such as chain and draw, make a stack of people.
type Values = Mapping[str, Any]

# Each maps the real line onto a parameter's support, and back.
TRANSFORMS = {
    "identity": (lambda y, xp: y, lambda x: x),
    "log": (lambda y, xp: xp.exp(y), np.log),
    "logit": (lambda y, xp: 1 / (1 + xp.exp(-y)), special.logit),
    "asinh": (lambda y, xp: xp.sinh(y), np.arcsinh),
}
# The half-width of a normal distribution's central 90%, in standard deviations.
Z_90 = float(special.ndtri(0.95))


class Transform(NamedTuple):
    """``value = shift + scale * f(unconstrained)``, where f is the inverse of the named map."""

    name: str
    shift: float = 0.0
    scale: float = 1.0

    def constrain(self, unconstrained: Any, xp: Library = np) -> Any:
        standard = TRANSFORMS[self.name][0](unconstrained, xp)
        return self.shift + self.scale * standard

    def unconstrain(self, value: Any) -> Any:
        with np.errstate(divide="ignore", invalid="ignore"):
            return TRANSFORMS[self.name][1]((np.asarray(value) - self.shift) / self.scale)


@dataclass(frozen=True)
class Parameter:
    """A parameter of a utility `Family` or a `Weighting`.

    Parameters
    ----------
    name : str
        Its name in ``fit.parameters`` and in the PyMC model.
    neutral : float
        The value at which the part does least. The MLE starts there, and stays there if the
        answers cannot tell values apart.
    prior : (float, float)
        The range that holds it with prior probability 90%.
    bounds : (float, float)
        The range that the MLE searches.
    transform : str, default "identity"
        The scale on which the prior is normal: "identity", "log" for a positive parameter, or
        "logit" for one between 0 and 1.
    size : int, optional
        The length of a vector, whose entries are alike and independent under the prior.

    Examples
    --------
    >>> delta = vb.Parameter("delta", neutral=1, prior=(0.5, 2), bounds=(0.1, 10), transform="log")
    >>> round(delta.deviation, 2)
    0.42
    """

    name: str
    _: KW_ONLY
    neutral: float
    prior: tuple[float, float]
    bounds: tuple[float, float]
    transform: Any = "identity"
    size: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.transform, Transform):
            check_option("transform", self.transform, TRANSFORMS)
            object.__setattr__(self, "transform", Transform(self.transform))
        for field in ("prior", "bounds"):
            ends = getattr(self, field)
            if np.shape(ends) != (2,) or not all(map(is_number, ends)) or ends[0] > ends[1]:
                raise InputError(
                    f"{field}={ends!r} of {self.name!r} is not a range; give two finite numbers, "
                    "(low, high)."
                )
            object.__setattr__(self, field, (float(ends[0]), float(ends[1])))
        if not (is_number(self.neutral) and self.bounds[0] <= self.neutral <= self.bounds[1]):
            raise InputError(
                f"neutral={self.neutral!r} of {self.name!r} is outside its bounds, {self.bounds}; "
                "move it, or widen them."
            )
        inside = np.isfinite(self.transform.unconstrain(self.prior)).all()
        if not inside or np.isnan(self.transform.unconstrain(self.bounds)).any():
            raise InputError(
                f"prior={self.prior} and bounds={self.bounds} of {self.name!r} must lie where the "
                f"{self.transform.name} is defined; narrow them, or use transform='identity'."
            )

    @classmethod
    def standard_normal(cls, name: str, size: int | None = None) -> Self:
        """Return a parameter with a standard normal prior, such as a latent variable.

        Parameters
        ----------
        name : str
            Its name in the model.
        size : int, optional
            The length of a vector of independent entries. By default it is one number.

        Returns
        -------
        Parameter
            Neutral at 0, with the bounds (-9, 9).
        """
        return cls(name, neutral=0, prior=(-Z_90, Z_90), bounds=(-9, 9), size=size)

    @property
    def mean(self) -> float:
        """The prior's mean, on the unconstrained scale."""
        return float(self.transform.unconstrain(self.prior).mean())

    @property
    def deviation(self) -> float:
        """The prior's standard deviation, on the unconstrained scale."""
        return float(np.ptp(self.transform.unconstrain(self.prior)) / (2 * Z_90))

    @property
    def fixed(self) -> bool:
        """Whether the bounds leave only one value."""
        return self.bounds[0] == self.bounds[1]

    @cached_property
    def search_scale(self) -> Transform:
        """The scale on which the MLE is searched for. It reaches a bound such as 0."""
        if np.isfinite(self.transform.unconstrain(self.bounds)).all():
            return self.transform
        return Transform("asinh", self.transform.shift, np.ptp(self.prior) / 100)

    def check_value(self, value: float, source: str) -> None:
        """Refuse a value outside the bounds.

        Parameters
        ----------
        value : float
            What the user gave.
        source : str
            How they gave it, for the message.
        """
        low, high = self.bounds
        if not low <= value <= high:
            raise InputError(
                f"{source} is out of range; give a value from {low:.4g} to {high:.4g}."
            )

    def within(self, low: float, high: float) -> Self:
        """Return the same parameter with other bounds.

        Parameters
        ----------
        low : float
            The lowest value.
        high : float
            The highest value. If it equals `low`, the parameter is fixed.

        Returns
        -------
        Parameter
            With `neutral` moved inside the new bounds, if it was outside.
        """
        return replace(self, neutral=min(max(self.neutral, low), high), bounds=(low, high))
