"""A named formula with parameters: what utility families and weighting functions share."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vnm_bayes.errors import InputError
from vnm_bayes.model.parameter import Library, Parameter, Values


@dataclass(frozen=True, repr=False)
class Formula:
    """``formula(x, *parameters, xp)``, for a vector x and one person or a stack of them."""

    name: str
    formula: Callable[..., Any]
    parameters: Sequence[Parameter]

    def __post_init__(self) -> None:
        listed = isinstance(self.parameters, list | tuple) and all(
            isinstance(one, Parameter) for one in self.parameters
        )
        if not (isinstance(self.name, str) and callable(self.formula) and listed):
            raise InputError(
                f"A {type(self).__name__} takes a name, a function and a list of vb.Parameter, "
                f"and got {self.name!r}, {self.formula!r} and {self.parameters!r}."
            )
        object.__setattr__(self, "parameters", tuple(self.parameters))
        names, taken = (
            [one.name for one in self.parameters],
            list(inspect.signature(self.formula).parameters)[1:-1],
        )
        if taken != names and sorted(taken) == sorted(names):
            raise InputError(
                f"The formula of {self.name!r} takes {taken}, and its parameters are listed as "
                f"{names}. They are passed in order, so list them in the formula's."
            )
        try:
            with np.errstate(all="ignore"):
                self(
                    np.ones(3) / 2,
                    {name: np.array([one] * 2) for name, one in self.typical.items()},
                )
        except (TypeError, ValueError) as error:
            arguments = ", ".join(["x", *(one.name for one in self.parameters), "xp"])
            raise InputError(
                f"The formula of {self.name!r} failed: {error}. It must take ({arguments}), and "
                "work on arrays, so write xp.where in place of if, and xp.log in place of math.log."
            ) from error

    def __call__(self, x: Any, values: Values, xp: Library = np) -> Any:
        """Evaluate the formula.

        Parameters
        ----------
        x : ndarray
            A vector of points: for a `Family`, outcomes.
        values : mapping
            Each parameter's value, by name. Leading axes, such as chain and draw, make a stack of
            people.
        xp : module
            The array library: NumPy, or PyTensor under NumPy's names.

        Returns
        -------
        ndarray, shape (..., len(x))
            In the formula's own units.
        """
        arguments = (
            values[one.name] if one.size else xp.asarray(values[one.name])[..., None]
            for one in self.parameters
        )
        with np.errstate(invalid="ignore"):  # as on the side of a `where` that is not taken
            return self.formula(x, *arguments, xp)

    @property
    def typical(self) -> dict[str, Any]:
        """The prior's median of each parameter."""
        return {
            one.name: np.full(one.size or (), one.transform.constrain(one.mean)).tolist()
            for one in self.parameters
        }

    def fingerprint(self) -> list[float]:
        """Evaluate the formula at a few points, which tell it from another of the same name.

        Returns
        -------
        list of float
            Finite numbers, for a saved file.
        """
        values = {one.name: np.full(one.size or (), 0.7) for one in self.parameters}
        with np.errstate(all="ignore"):
            heights = self(np.array([-3.0, 0.1, 0.6, 4.0, 300.0]), values)
        return np.nan_to_num(np.ravel(heights), posinf=0, neginf=0).tolist()

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"
