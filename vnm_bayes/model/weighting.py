"""Probability weighting functions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vnm_bayes.errors import InputError
from vnm_bayes.model.curve import interpolate
from vnm_bayes.model.formula import Formula
from vnm_bayes.model.parameter import Z_90, Library, Parameter, Values


class Weighting(Formula):
    """A probability weighting function of your own, for ``weighting=``.

    A gain x has the decision weight ``w(P(X >= x)) - w(P(X > x))``, and a loss has
    ``w(P(X <= x)) - w(P(X < x))`` (Tversky and Kahneman, 1992). The built-in "prelec" is
    ``w(p) = exp(-(-log p)**gamma)`` (Prelec, 1998).

    Parameters
    ----------
    name : str
        What summaries and saved files call it.
    formula : callable
        ``formula(p, *parameters, xp)``: w at an array of probabilities strictly between 0 and 1,
        rising from 0 to 1. `xp` is NumPy or PyTensor, so write ``xp.exp`` and ``xp.log``.
    parameters : list of Parameter
        In the order of the formula's arguments.

    Examples
    --------
    >>> power = vb.Parameter("power", neutral=1, prior=(0.5, 2), bounds=(0.1, 10), transform="log")
    >>> pessimism = vb.Weighting("power", lambda p, power, xp: p**power, [power])
    >>> list(vb.fit_mle(choices, weighting=pessimism).parameters)
    ['power']
    """

    def __init__(
        self, name: str, formula: Callable[..., Any], parameters: Sequence[Parameter]
    ) -> None:
        super().__init__(name, formula, parameters)
        with np.errstate(all="ignore"):
            curve = self(np.linspace(0, 1, 21), self.typical)
        if not (np.diff(curve) >= 0).all():
            raise InputError(
                f"The weighting {name!r} does not rise from 0 to 1, with {self.typical}. Check "
                "the formula."
            )

    def __call__(self, x: Any, values: Values, xp: Library = np) -> Any:
        """Evaluate the weighting function w.

        Parameters
        ----------
        x : ndarray
            A vector of probabilities.
        values : mapping
            Each parameter's value, by name. Leading axes, such as chain and draw, make a stack of
            people.
        xp : module
            The array library: NumPy, or PyTensor under NumPy's names.

        Returns
        -------
        ndarray, shape (..., len(x))
            The weights. Probabilities of 0 and 1 stay as they are.
        """
        inside = (x > 0) & (x < 1)
        return xp.where(inside, super().__call__(xp.where(inside, x, 0.5), values, xp), x)


def prelec(p: Any, gamma: Any, xp: Library) -> Any:
    """Prelec (1998). Below a gamma of 1, small chances of extreme outcomes are overweighted."""
    return xp.exp(-((-xp.log(p)) ** gamma))


def prelec2(p: Any, gamma: Any, delta: Any, xp: Library) -> Any:
    """Prelec (1998), with an elevation. Above a delta of 1, w lies lower."""
    return prelec(p, gamma, xp) ** delta


def tversky_kahneman(p: Any, gamma: Any, xp: Library) -> Any:
    """Tversky and Kahneman (1992). It rises only for a gamma of 0.28 or more."""
    return p**gamma / (p**gamma + (1 - p) ** gamma) ** (1 / gamma)


def free(p: Any, waves: Any, xp: Library) -> Any:
    """Piecewise linear, with log slopes that are a sum of cosines. It rises, whatever they are."""
    rises = xp.exp(waves @ COSINES) * np.diff(KNOTS)
    heights = xp.cumsum(xp.concatenate([xp.zeros_like(rises[..., :1]), rises], axis=-1), axis=-1)
    return interpolate(KNOTS, heights / heights[..., -1, None], p, xp)


# The knots of the free weighting crowd towards 0 and 1, where weighting functions bend most.
ANGLES = np.linspace(0, np.pi, 25)
KNOTS = (1 - np.cos(ANGLES)) / 2
# The first cosine raises or lowers w, and the second makes an S or an inverse S.
AMPLITUDES = np.array([0.6, 0.7, 0.35, 0.35, 0.25, 0.25])
COSINES = AMPLITUDES[:, None] * np.cos(
    np.outer(1 + np.arange(len(AMPLITUDES)), (ANGLES[:-1] + ANGLES[1:]) / 2)
)

GAMMA = Parameter(
    "gamma",
    neutral=1,
    prior=(np.exp(-0.2 - 0.5 * Z_90), np.exp(-0.2 + 0.5 * Z_90)),
    bounds=(0.1, 5),
    transform="log",
)
DELTA = Parameter("delta", neutral=1, prior=(0.5, 2), bounds=(0.1, 10), transform="log")
WEIGHTINGS = {
    "prelec": Weighting("prelec", prelec, [GAMMA]),
    "prelec2": Weighting("prelec2", prelec2, [GAMMA, DELTA]),
    "tk": Weighting("tk", tversky_kahneman, [GAMMA.within(0.28, 5)]),
    "free": Weighting("free", free, [Parameter.standard_normal("waves", len(AMPLITUDES))]),
}
