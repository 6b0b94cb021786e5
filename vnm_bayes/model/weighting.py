"""The second part of a model: rank-dependent probability weighting (Quiggin, 1982).

An outcome's decision weight is ``w(P(X >= x)) - w(P(X > x))``, in place of its probability.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vnm_bayes.errors import InputError
from vnm_bayes.model.formula import Formula
from vnm_bayes.model.parameter import Z_90, Library, Parameter, Values


class Weighting(Formula):
    """A probability weighting function of your own, for ``weighting=``.

    Under rank dependence (Quiggin, 1982), an outcome x has the decision weight
    ``w(P(X >= x)) - w(P(X > x))``. The built-in "prelec" is ``w(p) = exp(-(-log p)**gamma)``
    (Prelec, 1998).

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


GAMMA = Parameter(
    "gamma",
    neutral=1,
    prior=(np.exp(-0.2 - 0.5 * Z_90), np.exp(-0.2 + 0.5 * Z_90)),
    bounds=(0.1, 5),
    transform="log",
)
WEIGHTINGS = {"prelec": Weighting("prelec", prelec, [GAMMA])}


def tail_probabilities(outcomes: Any, probabilities: Any, xp: Library = np) -> tuple[Any, Any]:
    """For each branch, the probability of a better one: with the branch itself, and without.

    Branches lie along the last axis, in any order. Of equal outcomes, the later ranks higher.
    """
    place = xp.arange(outcomes.shape[-1])
    other, own = outcomes[..., None, :], outcomes[..., :, None]
    later = place[None, :] - place[:, None]
    order = xp.where(other > own, 1, xp.where(other < own, -1, later))
    better, worse = (
        (probabilities[..., None, :] * kept).sum(axis=-1) for kept in (order > 0, order < 0)
    )
    # As shares of a total, so that a certainty is exactly 1, where w can be infinitely steep.
    total = (better + probabilities) + worse
    return (better + probabilities) / total, better / total
