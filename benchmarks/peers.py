"""What a careful researcher would write by hand. Nothing here calls vnm_bayes's numerics."""

import numpy as np
from scipy import optimize, sparse, special


def differences(choices):
    """The grid on [0, 1], and the sparse matrix of chosen less rejected probabilities."""
    choices = choices[choices.answered]
    grid, columns = np.unique(np.append(choices.outcomes, choices.domain), return_inverse=True)
    signs = np.where(choices.answers == 1, 1, -1)[:, None, None] * np.array([[1], [-1]])
    rows = np.repeat(np.arange(len(choices)), choices.outcomes[0].size)
    masses = (choices.probabilities * signs).ravel()
    matrix = sparse.csr_array((masses, (rows, columns[:-2])), (len(choices), len(grid)))
    matrix.eliminate_zeros()
    return (grid - grid[0]) / (grid[-1] - grid[0]), matrix


def generators(grid, shape, zero=0.0):
    """A column for each hinge or step."""
    x, after, before = grid[:, None], grid[1:], grid[:-1]
    if shape in ("increasing", "free"):
        return 1.0 * (x >= after)
    pivot = {"concave": 0, "convex": 1, "s-shaped": zero}[shape]
    start, end = np.minimum(before, pivot), np.maximum(after, pivot)
    return np.clip((x - start) / (end - start), 0, 1)


def conic_mle(choices, solver, shape="concave", lipschitz=None, max_precision=None, sigma=None):
    """The paper's program in cvxpy, in its fastest reliable form. Returns the log-likelihood."""
    import cvxpy as cp

    grid, matrix = differences(choices)
    basis = generators(grid, shape, -choices.domain.low / choices.domain.width)
    weights, theta = cp.Variable(len(grid) - 1, nonneg=shape != "free"), cp.Variable(len(grid))
    constraints = [theta == basis @ weights, theta[-1] >= 0]
    if lipschitz:
        rises = lipschitz * choices.domain.width * np.diff(grid) * theta[-1]
        constraints += [cp.diff(theta) <= rises] + [cp.diff(theta) >= -rises] * (shape == "free")
    if max_precision:
        constraints.append(theta[-1] <= max_precision)
    if sigma:
        constraints.append(theta[-1] == 1 / sigma)
    problem = cp.Problem(cp.Minimize(cp.sum(cp.logistic(-matrix @ theta))), constraints)
    return -problem.solve(solver=solver)


def lbfgs_mle(choices, shape="concave"):
    grid, matrix = differences(choices)
    basis = generators(grid, shape, -choices.domain.low / choices.domain.width)

    def loss(weights):
        margins = matrix @ (basis @ weights)
        return -special.log_expit(margins).sum(), -(special.expit(-margins) @ matrix) @ basis

    bounds = [(None if shape == "free" else 0, None)] * basis.shape[1]
    start, tight = np.zeros(basis.shape[1]), {"ftol": 1e-13, "gtol": 1e-7}
    return -optimize.minimize(loss, start, jac=True, bounds=bounds, options=tight).fun


def dirichlet_model(choices):
    """A flat Dirichlet on one hinge weight for each outcome. Returns the model and the hinges."""
    import pymc as pm

    grid, matrix = differences(choices)
    hinges = generators(grid, "concave")
    with pm.Model() as model:
        weights = pm.Dirichlet("weights", np.ones(hinges.shape[1]))
        precision = pm.LogNormal("precision", 2.5, 1.5)
        margins = precision * ((matrix @ hinges) @ weights)
        pm.Bernoulli("chosen", logit_p=margins, observed=np.ones(matrix.shape[0]))
    return model, hinges


def portfolio_lp(knots, values, returns, wealth, cap, solver, as_printed):
    """The linear program of section 4.3, in fractions of wealth. Returns the expected utility."""
    import cvxpy as cp

    slopes = np.diff(values) / np.diff(knots)
    weights, heights = cp.Variable(returns.shape[1], nonneg=True), cp.Variable(len(returns))
    # A variable for each scenario's growth makes the program far sparser than the printed one.
    growth = returns @ weights if as_printed else cp.Variable(len(returns))
    lines = zip(slopes * wealth, values[:-1] + slopes * (wealth - knots[:-1]), strict=True)
    constraints = [cp.sum(weights) <= 1, weights <= cap]
    constraints += [] if as_printed else [growth == returns @ weights]
    constraints += [heights <= slope * growth + intercept for slope, intercept in lines]
    problem = cp.Problem(cp.Maximize(cp.sum(heights) / len(returns)), constraints)
    return problem.solve(solver=solver)
