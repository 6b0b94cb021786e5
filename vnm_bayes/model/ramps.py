"""The free-form curves of a posterior: sums of `GENERATORS` rounded ramps, with positive weights.

The ramps depend on the domain and not on the outcomes, so a prior means the same on any grid.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage, optimize

from vnm_bayes.arrays import Floats
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.utilities import Utility, unit_utility
from vnm_bayes.errors import InputError
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.parameter import Library
from vnm_bayes.model.shapes import SHAPES, Cone

GENERATORS = 13
# Each generator's corner is rounded over a few of these parts of a cell.
PARTS = 4


@dataclass(frozen=True, eq=False)
class Ramps:
    """Free-form generators. `Formula` is the parametric kind, and documents the methods."""

    basis: Curve

    parameters = ()

    @property
    def knots(self) -> Floats:
        return self.basis.knots

    @property
    def count(self) -> int:
        return len(self.basis.values)

    n_features = count

    def features(self, outcomes: Floats) -> list[Floats]:
        return list(self.basis(outcomes))

    def heights(self, traits: Any, features: Any, xp: Library = np) -> Any:
        return (traits[..., None, None, : self.count] @ features[..., : self.count, :])[..., 0, :]

    def values(self, traits: Floats, knots: Floats) -> Floats:
        return traits[..., : self.count] @ self.basis(knots)

    def report(self, traits: Floats) -> dict[str, Floats]:
        return {}


def ramps_on(
    domain: Domain, small_stake: float, shape: str, centre: Utility | None
) -> tuple[Ramps, Floats, Floats]:
    """A shape's ramps, with the prior's mean and covariance for their log weights."""
    if SHAPES[shape].may_fall:
        raise InputError(
            f"shape={shape!r} has no prior, as slopes are non-negative under it; use "
            "shape='increasing', or fit_mle."
        )
    stake = max(small_stake, 1e-6 * domain.width)
    knots = _knots(domain, stake)
    cone = Cone(SHAPES[shape], knots[::PARTS])
    basis = _rounded(Curve(cone.grid, cone.ramps()), knots)
    mean, covariance = _smooth_slopes(cone, stake) if cone.pivot is None else _few_bends(cone)
    if centre is not None:
        mean = np.log(_weights_of(centre, basis) + 0.002)
    return Ramps(basis), mean, covariance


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
    """Log weights for steps: power laws about zero, a kink there, satiation and a slow drift."""
    middles = cone.grid[:-1] + cone.cells / 2
    power = np.log(np.abs(middles) + stake / 2)
    power -= power.mean()
    far = (middles / np.abs(middles).max()) ** 2
    trends = np.array([0.5 * power, 0.3 * power * np.sign(middles), 1.0 * (middles < 0), 6 * far])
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
