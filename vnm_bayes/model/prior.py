"""The prior over curves and precision.

theta is a sum of `GENERATORS` fixed curves of the chosen shape, with positive weights. The
weights' log ratios and the log of their sum, which is the precision, are jointly normal. The
generators depend on the domain and not on the outcomes, so the prior means the same on any grid.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, ndimage, optimize, special

from vnm_bayes.arrays import Floats, as_floats, freeze
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.simulation import Utility, unit_utility
from vnm_bayes.errors import InputError, check_positive
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.shapes import SHAPES, Cone

GENERATORS = 13
# Each generator's corner is rounded over a few of these parts of a cell.
PARTS = 4
# Takes log weights to their log ratios against the last.
LOG_RATIOS = np.column_stack([np.eye(GENERATORS - 1), -np.ones(GENERATORS - 1)])


@dataclass(frozen=True, eq=False)
class WeightPrior:
    """A normal distribution over the weights' log ratios and, last, the log precision."""

    basis: Curve
    mean: Floats
    covariance: Floats

    def __post_init__(self) -> None:
        freeze(self.mean, self.covariance)

    @cached_property
    def root(self) -> Floats:
        return np.asarray(linalg.cholesky(self.covariance, lower=True))

    @cached_property
    def whitener(self) -> Floats:
        return np.asarray(linalg.solve_triangular(self.root, np.eye(GENERATORS), lower=True))

    def weights(self, normals: Floats) -> Floats:
        """Turn standard normal vectors into draws of the weights."""
        coordinates = self.mean + normals @ self.root.T
        precision = np.exp(coordinates[..., -1:])
        coordinates[..., -1] = 0
        return np.asarray(precision * special.softmax(coordinates, axis=-1))

    def normals(self, weights: Floats) -> Floats:
        """The inverse of `weights`."""
        ratios = np.log(weights) @ LOG_RATIOS.T
        coordinates = np.append(ratios, np.log(weights.sum(axis=-1, keepdims=True)), axis=-1)
        return (coordinates - self.mean) @ self.whitener.T

    def theta(self, weights: Floats) -> Curve:
        return Curve(self.basis.knots, weights @ self.basis.values)


@dataclass(frozen=True, kw_only=True)
class Prior:
    """What you believe about a person before any answer.

    Parameters
    ----------
    sigma : (float, float)
        The range that holds the noise scale with probability 90%, where utility runs from 0 to 1.
        The default spans nearly faultless to nearly random answers.
    curve : callable, optional
        A utility function to centre on, in any units. By default there is none, and straight,
        smooth, kinked and satiated curves are all plausible.
    spread : float
        How far curves stray from the centre, relative to the default. With a `curve`, 0.3 makes
        it a firm guess.

    Examples
    --------
    >>> prior = vb.Prior(sigma=(0.05, 0.2), curve=np.sqrt, spread=0.1)
    >>> draws = vb.prior_draws([25], domain=(0, 100), prior=prior, seed=1)
    >>> round(float(draws[25].mean()), 1)
    0.5
    """

    sigma: tuple[float, float] = (0.007, 1.0)
    curve: Utility | None = None
    spread: float = 1.0

    def __post_init__(self) -> None:
        check_positive("spread", self.spread)
        sigmas = as_floats("sigma", self.sigma)
        if sigmas.shape != (2,) or not 0 < sigmas[0] < sigmas[1] < np.inf:
            raise InputError(
                f"Prior(sigma={self.sigma!r}) is not a range; give (low, high) with 0 < low < "
                "high. To fix the noise scale, pass sigma= to the fit."
            )

    def on(self, domain: Domain, small_stake: float, shape: str) -> WeightPrior:
        """The distribution that these beliefs give on one domain."""
        if SHAPES[shape].may_fall:
            raise InputError(
                f"shape={shape!r} has no prior, as slopes are non-negative under it; use "
                "shape='increasing', or fit_mle."
            )
        stake = float(np.clip(small_stake, 1e-6 * domain.width, None))
        knots = _knots(domain, stake)
        cone = Cone(SHAPES[shape], knots[::PARTS])
        basis = _rounded(Curve(cone.grid, cone.ramps()), knots)
        mean, covariance = _smooth_slopes(cone, stake) if cone.pivot is None else _few_bends(cone)
        if self.curve is not None:
            mean = np.log(_weights_of(self.curve, basis) + 0.002)
        low, high = -np.log(self.sigma)
        return WeightPrior(
            basis,
            np.append(LOG_RATIOS @ mean, (low + high) / 2),
            linalg.block_diag(
                self.spread**2 * LOG_RATIOS @ covariance @ LOG_RATIOS.T,
                ((low - high) / (2 * special.ndtri(0.95))) ** 2,
            ),
        )


def as_prior(prior: Prior | None) -> Prior:
    if not isinstance(prior, Prior | None):
        raise InputError(f"prior={prior!r} is not a Prior; write prior=vb.Prior(...).")
    return prior or Prior()


def _knots(domain: Domain, stake: float) -> Floats:
    """Knots that are closer near zero, where curves bend most. Every `PARTS`-th bounds a cell."""
    logs = np.linspace(np.arcsinh(domain.low / stake), np.arcsinh(domain.high / stake), 1001)
    outcomes = np.r_[domain.low, stake * np.sinh(logs[1:-1]), domain.high]
    warped = 0.7 * (outcomes - domain.low) / domain.width + 0.3 * np.linspace(0, 1, len(logs))
    # The first cell is half as long, for curves that are very steep at the low end.
    corners = np.append(0, np.arange(GENERATORS) + 0.5) / (GENERATORS - 0.5)
    zero = np.interp(0, outcomes, warped)
    nearest = 1 + np.abs(corners[1:-1] - zero).argmin()
    straddles = domain.low < 0 < domain.high
    if straddles:
        corners[nearest] = zero
    steps = np.arange(GENERATORS * PARTS + 1) / PARTS
    knots = np.interp(np.interp(steps, np.arange(len(corners)), corners), warped, outcomes)
    knots[[0, -1]] = domain
    if straddles:
        knots[nearest * PARTS] = 0
    return np.asarray(knots)


def _rounded(ramps: Curve, knots: Floats) -> Curve:
    """Smooth the ramps' slopes, which keeps their shape. A kink at zero stays sharp."""
    cells = np.diff(knots)
    slopes = np.repeat(ramps.slopes, PARTS, axis=1)
    for side in (knots[:-1] < 0, knots[:-1] >= 0):
        slopes[:, side] = ndimage.gaussian_filter1d(slopes[:, side], 1.1, mode="nearest", radius=2)
    values = np.pad((slopes * cells).cumsum(axis=1), [(0, 0), (1, 0)])
    return Curve(knots, values).normalised()


def _few_bends(cone: Cone) -> tuple[Floats, Floats]:
    """Log weights for a concave or convex part: so dispersed that a few bends carry the curve.

    Such sparse draws are what let bands cover straight, kinked and satiated curves. The straight
    line, and loss aversion's kink at zero, get about a quarter of the weight.
    """
    landmarks = [cone.grid[0], 0.0, cone.grid[-1]]
    convex = np.arange(GENERATORS) < (cone.pivot or 0)
    straight = np.isin(np.where(convex, cone.grid[:-1], cone.grid[1:]), landmarks)
    return np.where(straight, 4.9, 0.0), np.diag(np.where(straight, 2.5, 3.5) ** 2)


def _smooth_slopes(cone: Cone, stake: float) -> tuple[Floats, Floats]:
    """Log weights for steps: a power law on each side of zero, a kink there, and a slow drift."""
    middles = cone.grid[:-1] + cone.cells / 2
    power = np.log(np.abs(middles) + stake / 2)
    power -= power.mean()
    trends = np.array([0.5 * power, 0.3 * power * np.sign(middles), 1.0 * (middles < 0)])
    apart = np.abs(np.subtract.outer(*[np.arange(GENERATORS)] * 2))
    return np.log(cone.cells) - 0.2 * power, trends.T @ trends + 1.6**2 * np.exp(-apart / 6)


def _weights_of(curve: Utility, basis: Curve) -> Floats:
    values = unit_utility(curve, basis.knots)
    weights = optimize.nnls(basis.values.T, values)[0]
    if np.abs(weights @ basis.values - values).mean() > 0.02:
        raise InputError(
            "The prior's curve does not have the fit's shape; change the curve, or use "
            "shape='increasing'."
        )
    return np.asarray(weights / weights.sum())
