"""The log posterior density of a population, as NUTS samples it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from vnm_bayes.arrays import Floats
from vnm_bayes.model.parameter import Library
from vnm_bayes.population.hierarchy import Hierarchy, State


class Frame(NamedTuple):
    """Axes, in rows; and along each, the share of people's variance that their answers measure."""

    axes: Any
    inverse: Any
    origin: Any
    measured: Any


@dataclass(frozen=True, eq=False)
class PopulationDensity:
    """A hierarchy as a `Density`, in coordinates that a short pilot run makes round.

    The axes are those in which the pilot's people have unit covariance and independent errors,
    best measured first. Along each, a person is sampled directly as far as their answers measure
    them, and for the rest as a deviation from the population, which removes the funnel.
    """

    hierarchy: Hierarchy
    pilot: State
    information: Floats

    @property
    def size(self) -> int:
        return int(self._size(*self.hierarchy.members.shape))

    def _size(self, groups: Any, people: Any) -> Any:
        size = self.hierarchy.size
        return size * (size + 1) // 2 + size * (groups + people)

    @cached_property
    def _frame(self) -> Frame:
        origin, covariance = self.pilot.means.mean(axis=(0, 1)), self.pilot.covariance.mean(axis=0)
        errors = np.linalg.inv(np.linalg.inv(covariance) + self.information).mean(axis=0)
        left, directions = linalg.eigh(errors, covariance)
        return Frame(np.linalg.inv(directions), directions, origin, 1 - left)

    def _unpacked(
        self, point: Any, frame: Frame, groups: Any, count: Any, xp: Library = np
    ) -> tuple[Any, ...]:
        """In the frame: the means, the inverse covariance's factor, that eased, and the people."""
        size, triangle = self.hierarchy.size, self._size(0, 0)
        places, identity = np.zeros((size, size), int), np.eye(size)
        places[np.tril_indices(size, -1)] = np.arange(size, triangle)
        vectors = point[triangle:].reshape((-1, size))
        means, deviations = vectors[:count], vectors[count:]
        factor = xp.exp(point[:size])[:, None] * (identity + point[places] * (places > 0))
        eased = frame.measured * identity + (1 - frame.measured)[:, None] * factor
        offsets = (means @ factor.T) * (1 - frame.measured)
        return means, factor, eased, (deviations + offsets[groups]) @ xp.linalg.inv(eased).T

    def state(self, point: Floats) -> State:
        frame, hierarchy = self._frame, self.hierarchy
        means, factor, _, people = self._unpacked(
            point, frame, hierarchy.groups, len(hierarchy.members)
        )
        root = np.linalg.solve(factor.T, frame.axes)
        return State(
            frame.origin + means @ frame.axes, root.T @ root, frame.origin + people @ frame.axes
        )

    def start(self, rng: np.random.Generator) -> Floats:
        """One of the pilot's draws."""
        frame, draw = self._frame, rng.integers(len(self.pilot.means))
        means, people = (
            (values[draw] - frame.origin) @ frame.inverse
            for values in (self.pilot.means, self.pilot.people)
        )
        factor = np.linalg.inv(
            np.linalg.cholesky(frame.inverse.T @ self.pilot.covariance[draw] @ frame.inverse)
        )
        residuals = (people - means[self.hierarchy.groups]) @ factor.T
        deviations = frame.measured * people + (1 - frame.measured) * residuals
        diagonal = factor.diagonal()
        slopes = (factor / diagonal[:, None])[np.tril_indices(len(factor), -1)]
        return np.concatenate([np.log(diagonal), slopes, means.ravel(), deviations.ravel()])

    def __call__(self, point: Any, xp: Any) -> Any:
        hierarchy, size = self.hierarchy, self.hierarchy.size
        frame = Frame(*map(xp.asarray, self._frame))
        groups, count, degrees = map(
            xp.asarray, (hierarchy.groups, len(hierarchy.members), float(hierarchy.degrees))
        )
        means, factor, eased, people = self._unpacked(point, frame, groups, count, xp)
        density = -((frame.origin + means @ frame.axes) ** 2).sum() / 2

        # The inverse Wishart, with the Jacobian of the factor.
        density += hierarchy.log_scale_prior(((factor @ frame.inverse.T) ** 2).sum(), degrees, xp)
        density += point[:size] @ (degrees - size + 1 + 2 * np.arange(size))

        residuals = (people - means[groups]) @ factor.T
        volume = (point[:size] - xp.log((eased * np.eye(size)).sum(axis=1))).sum()
        density += groups.shape[0] * volume - (residuals**2).sum() / 2

        log_odds = hierarchy.log_odds(frame.origin + people @ frame.axes, xp)
        return density + xp.log_likelihood(
            log_odds, hierarchy.trials.centred, hierarchy.trials.counts
        )
