"""What a careful researcher would write by hand. Nothing here calls vnm_bayes's numerics."""

import numpy as np
import pandas as pd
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


def slopes_model(choices, knots, steps, log_distances, bend_shares):
    """The concave posterior of `fit_bayes`, non-centred, given its knots and their constants."""
    import pymc as pm
    import pytensor.tensor as pt

    grid, matrix = differences(choices)
    shares = (knots - knots[0]) / (knots[-1] - knots[0])
    ramps = np.clip((grid[:, None] - shares[:-1]) / np.diff(shares), 0, 1)
    cells = bend_shares[:-2]  # the last two are kinks at zero, which gains do not have
    with pm.Model() as model:
        caution, decay = pm.Normal("caution"), pm.Normal("decay")
        bends = 2 * pt.softplus(-6.2 + 3.5 * pm.Normal("bends", shape=len(cells)) + 1.3 * caution)
        level = 2 * (pt.softplus(5 * (caution + 0.7)) / 5) ** 1.7
        changes = level * pt.exp(-(0.4 + 0.6 * decay) * log_distances) * steps + bends @ cells
        log_rises = pt.cumsum(changes) + np.log(np.diff(shares))
        weights = pm.Deterministic("weights", pm.math.softmax(log_rises))
        margins = pm.LogNormal("precision", 2.5, 1.5) * ((matrix @ ramps) @ weights)
        pm.Bernoulli("chosen", logit_p=margins, observed=np.ones(int(choices.n_answers)))
    return model, ramps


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


def conic_band(choices, points, solver):
    """Profile intervals of u at each point, by root finding on the concave program."""
    import cvxpy as cp

    grid, matrix = differences(choices)
    shares = (points - choices.domain.low) / choices.domain.width
    knots = np.union1d(grid, shares)
    hinges = generators(knots, "concave")
    weights, theta = cp.Variable(len(knots) - 1, nonneg=True), cp.Variable(len(grid))
    row = cp.Parameter(len(knots) - 1, value=np.zeros(len(knots) - 1))
    constraints = [theta == hinges[np.searchsorted(knots, grid)] @ weights, row @ weights == 0]
    problem = cp.Problem(cp.Minimize(cp.sum(cp.logistic(-matrix @ theta))), constraints)
    limit = problem.solve(solver=solver) + special.chdtri(1, 0.1) / 2
    best, ends = weights.value / weights.value.sum(), []
    for share, heights in zip(shares, hinges[np.searchsorted(knots, shares)], strict=True):

        def excess(utility, heights=heights):
            row.value = heights - utility
            return problem.solve(solver=solver) - limit

        for far in (share + 1e-4, 1 - 1e-4):
            ends.append(
                far if excess(far) < 0 else optimize.brentq(excess, heights @ best, far, xtol=1e-3)
            )
    return np.array(ends)


def power_mle(choices, weighted=False, starts=(0.3, 0.7, 1.5)):
    """The log-likelihood of power utility with loss aversion, by L-BFGS-B from a few starts."""
    choices = choices[choices.answered]
    order = choices.outcomes.argsort(axis=-1)
    amounts = np.take_along_axis(choices.outcomes, order, -1) / np.abs(choices.domain).max()
    chances = np.take_along_axis(choices.probabilities, order, -1)
    tails = chances[..., ::-1].cumsum(axis=-1)[..., ::-1].round(12)
    logs, sizes, signs = -np.log(tails.clip(1e-300, 1)), np.abs(amounts), 2 * choices.answers - 1
    losses = (amounts < 0).any()

    def loss(point):
        power, precision, *others = np.exp(point)
        values = sizes**power * (np.where(amounts < 0, -others[0], 1) if losses else 1)
        weights = -np.diff(np.exp(-(logs ** others[-1])), append=0) if weighted else chances
        a, b = (values * weights).sum(axis=-1).T
        return -special.log_expit(signs * precision * (a - b)).sum()

    rest = [2.0] + [0.0] * (int(losses) + weighted)
    found = (optimize.minimize(loss, [np.log(one), *rest], method="L-BFGS-B") for one in starts)
    return -min(one.fun for one in found)


def population_model(choices):
    """A non-centred hierarchy of smooth, increasing curves on gains, with a precision each."""
    import pymc as pm

    grid, matrix = differences(choices)
    people = pd.factorize(choices.column("person"))[0]
    knots = np.linspace(0, 1, 14)
    steps = matrix @ np.clip((grid[:, None] - knots[:-1]) * 13, 0, 1)
    waves = np.array([np.cos(np.pi * k * (knots[:-1] + 1 / 26)) * 1.5 / k for k in range(1, 10)])
    with pm.Model() as model:
        means, spreads = pm.Normal("means", shape=10), pm.HalfNormal("spreads", 0.5, shape=10)
        own = means + spreads * pm.Normal("own", shape=(people.max() + 1, 10))
        rises = pm.math.softmax(own[:, 1:] @ waves, axis=1)
        pm.Deterministic("middle", rises[:, :6].sum(axis=1).mean())
        weights = rises * pm.math.exp(2.5 + 1.5 * own[:, :1])
        pm.Bernoulli(
            "chosen", logit_p=(steps * weights[people]).sum(axis=1), observed=np.ones(len(people))
        )
    return model
