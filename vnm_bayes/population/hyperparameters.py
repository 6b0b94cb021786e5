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

    It lists the coefficients, the log scales and the correlation terms. The covariance's inverse
    is ``factor.T @ factor``. That factor is a unit lower triangular matrix of the correlation
    terms, with each column divided by its scale.
    """

    hierarchy: Hierarchy
    position: Any

    @cached_property
    def coefficients(self) -> Any:
        columns, size = len(self.hierarchy.coefficient_deviations), self.hierarchy.prior.size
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
    def factor(self) -> Any:
        (rows, columns), size = self.hierarchy.correlated, len(self.scales)
        inverses = np.exp(-self.log_scales)[self.hierarchy.scale_of]
        lower = self.position[len(self.position) - len(rows) :] * inverses[columns]
        entries = np.concatenate([np.zeros_like(inverses[:1]), inverses, lower])
        places = np.diag(1 + np.arange(size))
        places[rows, columns] = 1 + size + np.arange(len(rows))
        return entries[places]

    @cached_property
    def precision(self) -> Any:
        return dot(self.factor[:, :, None], self.factor[:, None])

    @cached_property
    def root(self) -> Any:
        """The factor's inverse, by forward substitution. The covariance is ``root @ root.T``."""
        rows: list[Any] = []
        for row, unit in enumerate(np.eye(len(self.scales))[:, :, None]):
            known = dot(self.factor[row, :row, None], np.stack(rows)) if row else 0
            rows.append((unit - known) * self.scales[row])
        return np.stack(rows)

    def means(self, members: Indices) -> Any:
        """What these people's deviations are from: a block for each varying column."""
        loadings = self.hierarchy.regressors.loadings[members].T
        means = dot(loadings[:, :, None], self.coefficients[:, None])
        return means.reshape(-1, means.shape[-1])

    def log_density(self, deviations: Any) -> Any:
        """That of people's deviations, up to a constant."""
        whitened = dot(self.factor.swapaxes(0, 1), deviations[:, None])
        log_determinant = self.log_scales[self.hierarchy.scale_of].sum(axis=0)
        return -dot(whitened, whitened) / 2 - log_determinant

    def log_prior(self) -> Any:
        """That of the position, up to a constant. Huang and Wand's mixing is integrated out."""
        hierarchy, degrees = self.hierarchy, DEGREES + self.hierarchy.block_sizes[:, None]
        firsts = np.unique(hierarchy.scale_of, return_index=True)[1]
        rates = DEGREES * self.precision[firsts, firsts] + hierarchy.half_t_scales[:, None] ** -2
        standard = self.coefficients / hierarchy.coefficient_deviations[:, None, None]
        return (
            -(standard**2).sum(axis=0).sum(axis=0) / 2
            - ((degrees - 1) * self.log_scales + degrees * np.log(rates) / 2).sum(axis=0)
            + hierarchy.log_ceiling((self.root**2).sum(axis=1))
        )

    def state(self, people: Floats) -> State:
        """For a stack of draws, with the people's own coefficients in each."""
        coefficients, root = (np.moveaxis(one, -1, 0) for one in (self.coefficients, self.root))
        means = self.hierarchy.regressors.loadings @ coefficients[:, None]
        deviations = people.reshape(means.shape) - means
        return State(coefficients, root @ root.mT, deviations.astype(np.float32))


def prior_masses(hierarchy: Hierarchy) -> Floats:
    """About the prior's curvature, along each coordinate of a position."""
    coefficients = np.repeat(hierarchy.coefficient_deviations**-2, hierarchy.prior.size)
    scales, correlations = map(np.ones_like, (hierarchy.half_t_scales, hierarchy.correlated[0]))
    return np.r_[coefficients, 2 * scales, DEGREES * correlations]


def start(hierarchy: Hierarchy, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A position, and its people's own coefficients, at random."""
    coefficients = np.zeros((len(hierarchy.coefficient_deviations), hierarchy.prior.size))
    coefficients[0] = 0.5 * rng.standard_normal(hierarchy.prior.size)
    correlations = np.zeros(len(hierarchy.correlated[0]))
    position = np.r_[coefficients.ravel(), np.log(hierarchy.half_t_scales), correlations]
    population = Hyperparameters(hierarchy, position[:, None])
    means = population.means(np.arange(hierarchy.shape[0]))
    return position, (means + population.scales * rng.standard_normal(means.shape)).T.copy()
