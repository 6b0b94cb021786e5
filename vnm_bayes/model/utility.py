"""The first part of a model: utility, which runs from 0 to 1 over the domain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.domain import Domain
from vnm_bayes.errors import InputError
from vnm_bayes.model.curve import interpolate
from vnm_bayes.model.formula import Formula
from vnm_bayes.model.parameter import Library, Parameter, Values
from vnm_bayes.model.shapes import SHAPES, Shape, with_points


@dataclass(frozen=True, eq=False)
class FreeForm:
    """Any piecewise-linear curve of a shape. The value ``"utility"`` has shape (..., knots).

    Where it stands for a family's curve, it keeps the family's `parameters`, for reports.
    """

    shape: Shape
    knots: Floats
    lipschitz: float | None = None
    parameters: tuple[Parameter, ...] = ()

    def __call__(self, outcomes: Any, values: Values, xp: Library = np) -> Any:
        """u at a vector of outcomes, with shape (..., outcomes)."""
        return interpolate(self.knots, values["utility"], outcomes, xp)


class Family(Formula):
    """A parametric utility of your own, for ``family=``.

    Parameters
    ----------
    name : str
        What summaries and saved files call it.
    formula : callable
        ``formula(x, *parameters, xp)``: the utility of an array of outcomes, in any units, and
        rising in x. `xp` is NumPy or PyTensor, so write ``xp.exp`` and ``xp.where``.
    parameters : list of Parameter
        In the order of the formula's arguments.

    Examples
    --------
    >>> def shifted_log(x, wealth, xp):
    ...     return xp.log(wealth + x)
    >>> wealth = vb.Parameter("w", neutral=100, prior=(3, 300), bounds=(1, 1e4), transform="log")
    >>> fit = vb.fit_mle(choices, family=vb.Family("shifted log", shifted_log, [wealth]))
    >>> list(fit.parameters)
    ['w']
    """

    def __init__(
        self, name: str, formula: Callable[..., Any], parameters: Sequence[Parameter]
    ) -> None:
        super().__init__(name, formula, parameters)


@dataclass(frozen=True, eq=False)
class Parametric:
    """A family of ``wealth + outcome``, rescaled to run from 0 to 1 over a domain."""

    family: Family
    domain: Domain
    wealth: float = 0.0

    shape = SHAPES["increasing"]

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(self.family.parameters)

    @cached_property
    def knots(self) -> Floats:
        """Enough for a piecewise-linear curve to follow the formula: closer towards zero."""
        ends, nearest_zero = np.array(self.domain), np.clip(0.0 - self.wealth, *self.domain)
        shares = np.union1d(np.linspace(0, 1, 301), np.geomspace(1e-6, 1, 200))
        points = nearest_zero + np.outer(ends - nearest_zero, shares)
        return with_points(np.union1d(ends, nearest_zero), points.ravel())

    def __call__(self, outcomes: Any, values: Values, xp: Library = np) -> Any:
        """u at a vector of outcomes, with shape (..., outcomes)."""
        points = xp.concatenate([np.array(self.domain), outcomes])
        raw = self.family(self.wealth + points, values, xp)
        low, high = raw[..., 0, None], raw[..., 1, None]
        return (raw[..., 2:] - low) / (high - low)

    def check(self) -> None:
        """Refuse a formula that is no utility on this domain."""
        with np.errstate(all="ignore"):
            raw = self.family(self.wealth + self.knots, self.family.typical)
        if not np.isfinite(raw).all():
            raise InputError(
                f"The family {self.family.name!r} is not finite at the outcome "
                f"{self.knots[np.isfinite(raw).argmin()]:,.10g}, with {self.family.typical}. "
                f"Write a formula that holds on the whole domain, {self.domain}."
            )
        if raw[-1] <= raw[0] or np.diff(raw).min() < -1e-9 * (raw[-1] - raw[0]):
            raise InputError(
                f"The family {self.family.name!r} does not rise over the domain {self.domain}, "
                f"with {self.family.typical}. Check the formula's signs."
            )
