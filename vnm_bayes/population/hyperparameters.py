"""A population as the sampler moves it: one unconstrained vector, its *position*."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats, Indices, dot
from vnm_bayes.population.hierarchy import DEGREES, Hierarchy, State


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """A stack of populations, on the last axis of a `position`, which may be traced.

    It lists the coefficients, the log scales and the correlation terms. The leading normals have
    the precision ``factor.T @ factor``. That factor is a unit lower triangular matrix of the
    correlation terms, with each column divided by its scale.
    """

    hierarchy: Hierarchy
    position: Any

    @cached_property
    def coefficients(self) -> Any:
        columns, size = self.hierarchy.coefficient_deviations.shape
        return self.position[: columns * size].reshape(columns, size, -1)

    @cached_property
    def log_scales(self) -> Any:
        start = self.coefficients.shape[0] * self.coefficients.shape[1]
        return self.position[start : start + len(self.hierarchy.half_t_scales)]

    @cached_property
    def scales(self) -> Any:
        """For each of a person's deviations."""
        return np.exp(self.log_scales)[self.hierarchy.scale_of]

    @cached_property
    def precision(self) -> Any:
        return self._matrix(self.scales**-2, self._factor)

    @cached_property
    def covariance(self) -> Any:
        """The factor is inverted by forward substitution."""
        rows: list[Any] = []
        for row, unit in enumerate(np.eye(len(self._factor))[:, :, None]):
            known = dot(self._factor[row, :row, None], np.stack(rows)) if row else 0
            rows.append((unit - known) / self._factor[row, row])
        return self._matrix(self.scales**2, np.stack(rows, axis=1))

    def means(self, members: Indices) -> Any:
        """What these people's deviations are from: a block for each varying column."""
        loadings = self.hierarchy.regressors.loadings[members].T
        means = dot(loadings[:, :, None], self.coefficients[:, None])
        return means.reshape(-1, means.shape[-1])

    def log_density(self, deviations: Any) -> Any:
        """That of people's deviations, up to a constant."""
        squares = dot(dot(self.precision, deviations[:, None]), deviations)
        return -squares / 2 - self.log_scales[self.hierarchy.scale_of].sum(axis=0)

    def strangers(self, rng: np.random.Generator) -> Floats:
        """Everyone's own coefficients, drawn from one population without regard to any answer."""
        means = self.means(np.arange(self.hierarchy.shape[0])).T
        root = np.linalg.cholesky(self.covariance[..., 0])
        return np.ascontiguousarray(means + rng.standard_normal(means.shape) @ root.T)

    def log_prior(self) -> Any:
        """That of the position, up to a constant. Huang and Wand's mixing is integrated out."""
        hierarchy, degrees = self.hierarchy, DEGREES + self.hierarchy.block_sizes[:, None]
        firsts = np.unique(hierarchy.scale_of, return_index=True)[1]
        rates = DEGREES * self.precision[firsts, firsts] + hierarchy.half_t_scales[:, None] ** -2
        standard = self.coefficients / hierarchy.coefficient_deviations[..., None]
        return (
            -(standard**2).sum(axis=0).sum(axis=0) / 2
            - ((degrees - 1) * self.log_scales + degrees * np.log(rates) / 2).sum(axis=0)
            + hierarchy.log_ceiling(self.covariance[np.diag_indices(len(self.scales))])
        )

    def state(self, people: Floats) -> State:
        """For a stack of draws, with the people's own coefficients in each."""
        coefficients = np.moveaxis(self.coefficients, -1, 0)
        loadings = self.hierarchy.regressors.loadings
        means = np.matmul(loadings, coefficients[:, None], dtype=people.dtype)
        return State(coefficients, self.covariance.T, people.reshape(means.shape) - means)

    @cached_property
    def _factor(self) -> Any:
        inverses = 1 / self.scales[self.hierarchy.leading]
        rows, columns = np.tril_indices(len(inverses), -1)
        lower = self.position[len(self.position) - len(rows) :] * inverses[columns]
        return _filled(inverses, (rows, columns), lower)

    def _matrix(self, diagonal: Any, factor: Any) -> Any:
        """A diagonal matrix, but for the leading block, which is ``factor.T @ factor``."""
        block = dot(factor[:, :, None], factor[:, None])
        rows, columns = np.indices(block.shape[:2]).reshape(2, -1)
        start = self.hierarchy.leading.start
        return _filled(diagonal, (start + rows, start + columns), block[rows, columns])


def _filled(diagonal: Any, places: tuple[Indices, Indices], entries: Any) -> Any:
    """A stack of matrices that have this diagonal, and then these entries."""
    sources = np.diag(1 + np.arange(len(diagonal)))
    sources[places] = 1 + len(diagonal) + np.arange(len(entries))
    return np.concatenate([np.zeros_like(diagonal[:1]), diagonal, entries])[sources]


def prior_masses(hierarchy: Hierarchy) -> Floats:
    """About the prior's curvature, along each coordinate of a position."""
    coefficients = hierarchy.coefficient_deviations.ravel() ** -2
    scales, correlations = map(np.ones_like, (hierarchy.half_t_scales, hierarchy.correlated[0]))
    return np.r_[coefficients, 2 * scales, DEGREES * correlations]


def start(hierarchy: Hierarchy, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A position, and its people's own coefficients, at random."""
    coefficients = np.zeros_like(hierarchy.coefficient_deviations)
    coefficients[0] = 0.5 * rng.standard_normal(hierarchy.prior.size)
    correlations = np.zeros(len(hierarchy.correlated[0]))
    position = np.r_[coefficients.ravel(), np.log(hierarchy.half_t_scales), correlations]
    return position, Hyperparameters(hierarchy, position[:, None]).strangers(rng)
