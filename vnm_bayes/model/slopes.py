"""Priors on the slopes of a free-form utility, as functions of standard normal variables.

Slopes are in utility per unit of outcome, one for each segment between two knots.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg, ndimage

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import InputError
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.knots import CELLS, SEGMENTS, knots_for, smallest_stake, stretched
from vnm_bayes.model.parameter import Library, Parameter, Values
from vnm_bayes.model.shapes import Shape

# A bend for each cell, but one for the first two together; and two at zero, down and up.
BENDS = CELLS + 1
# A bend is log-normal while small, and so dispersed that most are negligible. Large ones have a
# normal tail, without which NUTS diverges. The kink at zero, loss aversion, is usually there.
BEND_MEANS = np.append(np.full(CELLS - 1, -6.2), [-2.0, -3.5])
BEND_DEVIATIONS = np.append(np.full(CELLS - 1, 3.5), [2.0, 2.0])
BEND_CAUTION = np.append(np.full(CELLS - 1, 1.3), [0.0, 0.0])
# Two cells are in one gap if at most this share of the outcomes lies between their middles.
STRAY_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class MonotoneSlopes:
    """Slopes that only fall, where the curve is concave, or only rise, where it is convex.

    At each knot the log slope changes by a smooth amount and a sparse one. The smooth part spans
    linear, CARA and CRRA people. The sparse part gives kinks and satiation. Both grow with
    ``caution``, so what the answers show in one part of the domain carries over to the rest.

    Each array has an entry for the knot at the start of each segment. `steps` is its share of the
    domain, negative where slopes fall. `log_distances` is from the end where curves bend most.
    `bend_shares`, of shape (bends, segments), lays each bend over its knots, with its sign.
    """

    knots: Floats
    steps: Floats
    log_distances: Floats
    bend_shares: Floats

    parameters = (
        Parameter.standard_normal("caution"),
        Parameter.standard_normal("decay"),
        Parameter.standard_normal("bends", BENDS),
    )

    def __call__(self, values: Values, xp: Library = np) -> Any:
        """The slopes, with shape (..., segments)."""
        caution, decay = values["caution"][..., None], values["decay"][..., None]
        smooth = smooth_level(caution, xp) * self.smooth_shares(decay, xp)
        sparse = bend_sizes(values["bends"], caution, xp) @ self.bend_shares
        return self.from_changes(smooth + sparse, xp)

    def smooth_shares(self, decay: Any, xp: Library = np) -> Any:
        """How the smooth part lies over the knots: evenly for CARA, as a power law for CRRA."""
        return self.steps * xp.exp(-(0.4 + 0.6 * decay) * self.log_distances)

    def from_changes(self, changes: Any, xp: Library = np) -> Any:
        """The slopes whose logs change by so much at each knot, scaled to climb from 0 to 1."""
        log_slopes = xp.cumsum(changes, axis=-1)
        slopes = xp.exp(log_slopes - log_slopes.max(axis=-1, keepdims=True))
        return slopes / (slopes @ np.diff(self.knots))[..., None]

    @classmethod
    def on(cls, choices: Choices, pivot: float) -> Self:
        """For curves that are convex below the `pivot` and concave above."""
        knots, domain = knots_for(choices), choices.domain
        ruler = stretched(Curve(np.array(domain), np.array([0.0, 1.0])), choices)
        origin = np.clip(pivot, *domain) if np.isfinite(pivot) else domain.low
        places = ruler(knots) - ruler(np.array(origin))
        places /= np.abs(places).max()
        signs = np.append(0, np.sign(pivot - knots[1:-1]))

        # Each cell's bend is shared by its knots, the two at its ends counting half.
        offsets = np.arange(len(signs)) - SEGMENTS * (np.arange(CELLS)[:, None] + 0.5)
        shares = np.clip(SEGMENTS / 2 + 0.5 - np.abs(offsets), 0, 1) * signs
        shares = np.vstack([shares[0] + shares[1], shares[2:]])
        at_zero = (knots[:-1] == 0) & (domain.low < 0)
        kinks = [-1.0 * (at_zero & (signs <= 0)), 1.0 * (at_zero & (signs >= 0))]
        return cls(
            knots,
            signs * np.gradient(places)[:-1],
            np.log((np.abs(places[:-1]) + 0.02) / 0.52),
            np.vstack([shares / np.abs(shares).sum(axis=1, keepdims=True), *kinks]),
        )

    @property
    def used(self) -> np.ndarray:
        """Which of the standard normals matter: a kink needs a domain that holds zero."""
        return np.append([True, True], self.bend_shares.any(axis=1))


def smooth_level(caution: Any, xp: Library = np) -> Any:
    """The size of the smooth part. The softplus leaves a quarter of people almost straight."""
    return 2 * (xp.logaddexp(0, 5 * (caution + 0.7)) / 5) ** 1.7


def level_caution(log_level: Any, xp: Library = np) -> tuple[Any, Any]:
    """The inverse of `smooth_level`, from its log; and the log of that slope, up to a constant."""
    softplus = 5 * xp.exp((log_level - np.log(2)) / 1.7)
    argument = _inverse_softplus(softplus, xp)
    return argument / 5 - 0.7, log_level / 1.7 + softplus - argument


def _inverse_softplus(x: Any, xp: Library) -> Any:
    return x + xp.log(-xp.expm1(-x))


def bend_sizes(normals: Any, caution: Any, xp: Library = np) -> Any:
    """How much each bend changes the log slope."""
    return 2 * xp.logaddexp(0, BEND_MEANS + BEND_DEVIATIONS * normals + BEND_CAUTION * caution)


def bend_normals(sizes: Any, caution: Any, xp: Library = np) -> tuple[Any, Any]:
    """The inverse of `bend_sizes`, and the log of its slope up to a constant."""
    argument = _inverse_softplus(sizes / 2, xp)
    normals = (argument - BEND_MEANS - BEND_CAUTION * caution) / BEND_DEVIATIONS
    return normals, sizes / 2 - argument


@dataclass(frozen=True, eq=False)
class LogNormalSlopes:
    """Any positive slopes: a mixture of basis functions, whose log weights are jointly normal.

    The log weights are ``mean + root @ innovations``. `basis`, of shape (cells, segments), holds
    the slopes of curves that each climb from 0 to 1.
    """

    knots: Floats
    mean: Floats
    root: Floats
    basis: Floats

    parameters = (Parameter.standard_normal("innovations", CELLS - 1),)
    used = np.ones(CELLS - 1, dtype=bool)

    def __call__(self, values: Values, xp: Library = np) -> Any:
        """The slopes, with shape (..., segments)."""
        log_weights = self.mean + self.departures(values, xp)
        weights = xp.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
        return (weights / weights.sum(axis=-1, keepdims=True)) @ self.basis

    def departures(self, values: Values, xp: Library = np) -> Any:
        """Those of the log weights from their mean."""
        return values["innovations"] @ self.root.T

    @classmethod
    def on(cls, choices: Choices) -> Self:
        """Power laws about zero, a kink there, a trend to or from satiation, and a slow drift."""
        knots = knots_for(choices)
        widths = np.diff(knots[::SEGMENTS])
        middles = knots[:-1:SEGMENTS] + widths / 2
        power = np.log(np.abs(middles) + smallest_stake(choices) / 2)
        power -= power.mean()
        far = (middles / np.abs(middles).max()) ** 2
        trends = np.array([0.5 * power, 0.3 * power * np.sign(middles), middles < 0, 6 * far])
        apart = np.abs(np.subtract.outer(*[np.arange(CELLS)] * 2))
        covariance = trends.T @ trends + 1.6**2 * np.exp(-apart / 6)
        # Only the weights' ratios matter, so the last log weight stays at its mean.
        ratios = np.column_stack([np.eye(CELLS - 1), -np.ones(CELLS - 1)])
        root = linalg.cholesky(ratios @ covariance @ ratios.T, lower=True)
        mean = np.log(widths) - 0.2 * power
        return cls(knots, mean, np.pad(root, [(0, 1), (0, 0)]), _rounded_steps(knots))


@dataclass(frozen=True, eq=False)
class GapSlopes(LogNormalSlopes):
    """The cells in a gap between the outcomes asked about have a log-normal total weight.

    Answers measure that total, and not its split. Were it a sum of log-normal weights, a study's
    mean would lie on a thin, curved ridge. Column k of `shares` has each cell's usual share of the
    gap that cell k is in. The total's log departs by the mean of its cells', weighted by those.
    """

    shares: Floats

    def departures(self, values: Values, xp: Library = np) -> Any:
        own = super().departures(values, xp)
        within = own - own @ self.shares
        return own - xp.log(xp.exp(within) @ self.shares)

    @classmethod
    def of(cls, slopes: LogNormalSlopes, choices: Choices) -> Self:
        between, _ = np.histogram(choices.outcomes, slopes.knots[SEGMENTS // 2 :: SEGMENTS])
        gap_of = np.append(0, np.cumsum(between > STRAY_SHARE * choices.outcomes.size))
        weights = np.exp(slopes.mean)[:, None] * np.equal.outer(gap_of, gap_of)
        return cls(**vars(slopes), shares=weights / weights.sum(axis=0))


def _rounded_steps(knots: Floats) -> Floats:
    """The slopes of a step across each cell. Corners are rounded, but a kink at zero is not."""
    widths = np.diff(knots)
    rises = np.repeat(np.eye(CELLS), SEGMENTS, axis=1)
    for side in (knots[:-1] < 0, knots[:-1] >= 0):
        rises[:, side] = ndimage.gaussian_filter1d(rises[:, side], 1.1, mode="nearest", radius=2)
    # Beside a far narrower cell, a step must not spill most of its climb into the wider one.
    slopes = rises / np.maximum(widths, np.diff(knots[::SEGMENTS])[:, None] / SEGMENTS)
    return np.asarray(slopes / (slopes @ widths)[:, None])


type SlopePrior = MonotoneSlopes | LogNormalSlopes


def slope_prior(choices: Choices, shape: Shape) -> SlopePrior:
    if shape.may_fall:
        raise InputError(
            "shape='free' has no prior, as slopes are non-negative under it; use "
            "shape='increasing', or fit_mle."
        )
    if shape.pivot is None:
        return LogNormalSlopes.on(choices)
    return MonotoneSlopes.on(choices, shape.pivot)


def utility_from(slopes: Any, knots: Floats, xp: Library = np) -> Any:
    """u at the knots, with shape (..., knots)."""
    integral = xp.cumsum(slopes * np.diff(knots), axis=-1)
    return xp.concatenate([xp.zeros_like(integral[..., :1]), integral], axis=-1)
