"""The coefficients and the covariance, given the people.

Each is over-relaxed (Adler, 1981): drawn on the far side of its conditional mean. That leaves its
distribution as it is, and keeps the population and its people moving the same way for longer.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.population.hierarchy import DEGREES, Hierarchy

RELAXATION = 0.8

# A step that leaves standard normal variables so.
type Step = Callable[[Floats], Floats]


def draw(
    hierarchy: Hierarchy,
    coefficients: Floats,
    precision: Floats,
    people: Floats,
    vigour: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """New coefficients, and a new inverse of the covariance."""

    def relaxed(normals: Floats) -> Floats:
        share = RELAXATION * vigour
        return np.asarray(
            np.sqrt(1 - share**2) * rng.standard_normal(normals.shape) - share * normals
        )

    coefficients = _coefficients(hierarchy, coefficients, precision, people, relaxed)
    # Given these Gamma variables, the half-t prior is a Wishart one.
    gammas = rng.gamma((DEGREES + hierarchy.block_sizes) / 2) / hierarchy.scale_rates(precision)
    deviations = people - hierarchy.means(coefficients)
    proposed = _precision(hierarchy, precision, deviations, 2 * DEGREES * gammas, relaxed)
    # The ceiling is not conjugate, and enters by a Metropolis step.
    new, old = map(hierarchy.log_ceiling, np.linalg.inv([proposed, precision]))
    return coefficients, proposed if new - old > -rng.exponential() else precision


def _coefficients(
    hierarchy: Hierarchy, coefficients: Floats, precision: Floats, people: Floats, step: Step
) -> Floats:
    (count, width, size), loadings = hierarchy.shape, hierarchy.regressors.loadings
    flat = loadings.reshape(count, -1)
    products = (flat.T @ flat).reshape(2 * loadings.shape[1:])
    total = np.einsum("kalb,kdle->adbe", products, precision.reshape(width, size, width, size))
    prior = np.diag(np.repeat(hierarchy.coefficient_deviations**-2, size))
    root = np.linalg.cholesky(prior + total.reshape(prior.shape))
    linear = loadings.reshape(count * width, -1).T @ (people @ precision).reshape(-1, size)
    centre = np.linalg.solve(root, linear.ravel())
    whitened = centre + step(coefficients.ravel() @ root - centre)
    return np.asarray(np.linalg.solve(root.T, whitened)).reshape(coefficients.shape)


def _precision(
    hierarchy: Hierarchy, precision: Floats, deviations: Floats, prior_squares: Floats, step: Step
) -> Floats:
    scale_of, leading, scatter = hierarchy.scale_of, hierarchy.leading, deviations.T @ deviations
    squares = prior_squares + np.bincount(scale_of, scatter.diagonal())
    degrees = DEGREES + len(deviations) * np.bincount(scale_of)
    chi_squares = _chi_squares(hierarchy.by_scale(precision.diagonal()) * squares, degrees, step)
    drawn = np.diag((chi_squares / squares)[scale_of])

    # Bartlett's factor of a Wishart has independent entries: chi on the diagonal, normal below.
    root = np.linalg.cholesky(scatter[leading, leading] + np.diag(prior_squares[scale_of[leading]]))
    factor = np.linalg.cholesky(root.T @ precision[leading, leading] @ root)
    degrees = DEGREES + len(deviations) + np.arange(len(root))[::-1]
    chis = np.sqrt(_chi_squares(factor.diagonal() ** 2, degrees, step))
    factor = np.linalg.solve(root.T, np.tril(step(factor), -1) + np.diag(chis))
    drawn[leading, leading] = factor @ factor.T
    return drawn


def _chi_squares(values: Floats, degrees: np.ndarray, step: Step) -> Floats:
    # Only at the start of a chain is a value so far out that its probability rounds to 0 or 1.
    normals = special.ndtri(special.chdtrc(degrees, values)).clip(-7, 7)
    return np.asarray(special.chdtri(degrees, special.ndtr(step(normals))))
