"""Coordinates in which the population can move, and take its people along.

Were each person's log-likelihood quadratic, they would be normal given the population. Their
`residuals` from that normal distribution are held still while the population moves. So a person
follows it where their answers say little, and stays put where they say much (Papaspiliopoulos,
Roberts and Sköld, 2007). A poor quadratic only slows the sampler: the density is exact.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from vnm_bayes.arrays import Floats, matvec, vecmat
from vnm_bayes.population.hierarchy import CEILING, DEGREES, Hierarchy
from vnm_bayes.population.likelihood import Evaluation


class Quadratic(NamedTuple):
    """Each person's log-likelihood is about ``linear @ v - v @ information @ v / 2``."""

    information: Floats
    linear: Floats


@dataclass(frozen=True, eq=False)
class Transport:
    """The population at a `position`, which lists the coefficients, log scales and correlations.

    The covariance's inverse is ``factor.T @ factor``. That factor is a unit lower triangular matrix
    of the correlation terms, with each column divided by its scale.
    """

    hierarchy: Hierarchy
    quadratic: Quadratic
    position: Floats

    @classmethod
    def at(
        cls, hierarchy: Hierarchy, quadratic: Quadratic, coefficients: Floats, precision: Floats
    ) -> Self:
        factor = np.linalg.cholesky(precision[::-1, ::-1])[::-1, ::-1].T
        log_scales = -hierarchy.by_scale(np.log(factor.diagonal()))
        correlations = (factor / factor.diagonal())[hierarchy.correlated]
        return cls(hierarchy, quadratic, np.r_[coefficients.ravel(), log_scales, correlations])

    @cached_property
    def _parts(self) -> list[Floats]:
        hierarchy = self.hierarchy
        count = len(hierarchy.coefficient_deviations) * hierarchy.prior.size
        return np.split(self.position, [count, count + len(hierarchy.half_t_scales)])

    @cached_property
    def coefficients(self) -> Floats:
        return self._parts[0].reshape(-1, self.hierarchy.prior.size)

    @cached_property
    def _factor(self) -> Floats:
        unit = np.eye(len(self.hierarchy.scale_of))
        unit[self.hierarchy.correlated] = self._parts[2]
        return np.asarray(unit * np.exp(-self._parts[1])[self.hierarchy.scale_of])

    @cached_property
    def precision(self) -> Floats:
        return self._factor.T @ self._factor

    @cached_property
    def covariance(self) -> Floats:
        return np.linalg.inv(self.precision)

    @cached_property
    def means(self) -> Floats:
        return self.hierarchy.means(self.coefficients)

    @cached_property
    def roots(self) -> Floats:
        """Given the population, each person's covariance is about ``root.T @ root``."""
        return inverse_factors(self.precision + self.quadratic.information)

    @cached_property
    def _centres(self) -> Floats:
        linear = self.means @ self.precision + self.quadratic.linear
        return vecmat(matvec(self.roots, linear), self.roots)

    def people(self, residuals: Floats) -> Floats:
        return self._centres + vecmat(residuals, self.roots)

    def residuals(self, people: Floats) -> Floats:
        apart = people - self._centres
        pulls = apart @ self.precision + matvec(self.quadratic.information, apart)
        return matvec(self.roots, pulls)

    def log_density(self, likelihood: Evaluation) -> float:
        """Of the position and the residuals, given the likelihood of the people that they make."""
        hierarchy, log_scales = self.hierarchy, self._parts[1]
        degrees = DEGREES + hierarchy.block_sizes
        return float(
            likelihood.log_likelihoods.sum()
            - (((likelihood.people - self.means) @ self._factor.T) ** 2).sum() / 2
            - len(self.roots) * log_scales[hierarchy.scale_of].sum()
            + np.log(self.roots.diagonal(axis1=1, axis2=2)).sum()
            - ((self.coefficients.T / hierarchy.coefficient_deviations) ** 2).sum() / 2
            + hierarchy.log_ceiling(self.covariance)
            - (degrees - 1) @ log_scales
            - degrees @ np.log(hierarchy.scale_rates(self.precision)) / 2
        )

    def gradients(self, residuals: Floats, likelihood: Evaluation) -> Floats:
        """Each person's term in the gradient of `log_density`. `prior_gradient` is the rest."""
        hierarchy, roots, deviations = self.hierarchy, self.roots, likelihood.people - self.means
        forces = matvec(roots, likelihood.scores - deviations @ self.precision)
        steps = vecmat(forces, roots)
        in_means = ((deviations + steps) @ self.precision).reshape(hierarchy.shape)
        in_coefficients = (hierarchy.regressors.loadings.mT @ in_means).reshape(len(roots), -1)

        # Through the root, by the derivative of a Cholesky factor (Murray, 2016); then directly.
        identity = np.eye(len(self.precision))
        lower = residuals[:, :, None] * (np.tri(len(identity)) - identity / 2) * forces[:, None]
        left = np.stack([steps, deviations / 2], axis=2)
        right = np.stack([self._centres - self.means, deviations], axis=1)
        in_precision = -(roots.mT @ (lower + identity / 2) @ roots + left @ right)
        return np.hstack([in_coefficients, self._in_covariance(in_precision, 1)])

    def prior_gradient(self) -> Floats:
        hierarchy = self.hierarchy
        degrees, counts = DEGREES + hierarchy.block_sizes, np.bincount(hierarchy.scale_of)
        slopes = -degrees * DEGREES / (2 * hierarchy.scale_rates(self.precision) * counts)
        covariance, scale_of = self.covariance, hierarchy.scale_of
        ceiling = CEILING * len(self.roots) * hierarchy.excesses(covariance) / covariance.diagonal()
        in_precision = np.diag(slopes[scale_of]) + (covariance * ceiling) @ covariance
        in_covariance = self._in_covariance(in_precision, ((degrees - 1) / counts)[scale_of])
        in_coefficients = -self.coefficients / hierarchy.coefficient_deviations[:, None] ** 2
        return np.append(in_coefficients, in_covariance)

    def prior_masses(self) -> Floats:
        """About the prior's curvature, along each coordinate of the position."""
        coefficients = np.repeat(
            self.hierarchy.coefficient_deviations**-2, self.hierarchy.prior.size
        )
        scales, correlations = map(np.ones_like, self._parts[1:])
        return np.r_[coefficients, 2 * scales, DEGREES * correlations]

    def _in_covariance(self, in_precision: Floats, powers: Floats | float) -> Floats:
        """The chain rule, for a density that is also divided by each scale to some power."""
        scale_of, (rows, columns) = self.hierarchy.scale_of, self.hierarchy.correlated
        in_factor = self._factor @ (in_precision + in_precision.mT)
        in_logs = -np.einsum("...ij,ij->...j", in_factor, self._factor) - powers
        in_scales = in_logs @ (scale_of[:, None] == np.arange(scale_of[-1] + 1))
        in_correlations = in_factor[..., rows, columns] * self._factor.diagonal()[columns]
        return np.concatenate([in_scales, in_correlations], axis=-1)


def inverse_factors(matrices: Floats) -> Floats:
    """The inverses of Cholesky factors; for many, faster than `numpy.linalg.inv`."""
    roots = np.linalg.cholesky(matrices)
    if len(roots) < 25:
        return np.linalg.inv(roots)
    inverses = np.zeros_like(roots)
    for row in range(roots.shape[-1]):
        inverses[:, row, :row] = -np.einsum(
            "nk,nkj->nj", roots[:, row, :row], inverses[:, :row, :row]
        )
        inverses[:, row, row] = 1
        inverses[:, row] /= roots[:, row, row, None]
    return inverses
