"""The paper's mathematics written plainly, sharing no numerics with the package."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import optimize, special, stats

import vnm_bayes as vb

flags_allowed = pytest.mark.filterwarnings("ignore::vnm_bayes.VnmBayesWarning")
UNCOMPILED = "FAST_COMPILE"
BACKENDS = [vb.fit_mle, partial(vb.fit_bayes, seed=1, progress=False)]
SLOW_POSTERIOR = [BACKENDS[0], pytest.param(BACKENDS[1], marks=pytest.mark.slow)]


def slow(*cases):
    """Cases of a parametrised test that only `pytest -m slow` runs."""
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


def person(answers=300, outcomes=12, domain=(0, 100), power=0.5, sigma=0.1, seed=0):
    questions = vb.random_questions(answers, outcomes=outcomes, domain=domain, seed=seed)
    low, high = domain
    return vb.simulate(
        lambda x: ((x - low) / (high - low)) ** power, sigma=sigma, questions=questions, seed=seed
    )


def tallied(truth, questions, times, sigma=None, seed=1):
    """Simulated answers to each question, asked many times, as counts of A and of B."""
    size = len(questions)
    repeated = questions[np.arange(size * times) % size]
    answers = vb.simulate(truth, sigma=sigma, questions=repeated, seed=seed).answers
    chose_a = answers.reshape(times, size).sum(axis=0)
    both = replace(questions[np.arange(2 * size) % size], answers=np.repeat([1.0, 0.0], size))
    counts = np.r_[chose_a, times - chose_a]
    return replace(both[counts > 0], counts=counts[counts > 0])


def sure_things(*rows):
    """Choices between sure amounts, from (a, b, answer) triples."""
    return vb.Choices.from_questions(
        [({a: 1}, {b: 1}) for a, b, _ in rows], [row[2] for row in rows]
    )


WEIGHTINGS = {
    None: lambda p, **_: p,
    "prelec": lambda p, gamma, **_: np.exp(-(np.abs(np.log(p)) ** gamma)),
    "prelec2": lambda p, gamma, delta, **_: np.exp(-delta * np.abs(np.log(p)) ** gamma),
    "tk": lambda p, gamma, **_: p**gamma / (p**gamma + (1 - p) ** gamma) ** (1 / gamma),
}


def decision_weights(choices, values, weighting, loss_weighting=None, ranking="sign"):
    others, own = choices.outcomes[..., None, :], choices.outcomes[..., None]
    of_losses = {name[:-5]: x for name, x in values.items() if name.endswith("_loss")}

    def w(kept, name=weighting, values=values):
        chance = (choices.probabilities[..., None, :] * kept).sum(axis=-1).round(12)
        with np.errstate(divide="ignore"):
            return WEIGHTINGS[name](chance, **values)

    weights = w(others >= own) - w(others > own)
    if ranking == "sign":
        theirs = (loss_weighting, of_losses) if loss_weighting else ()
        losses = w(others <= own, *theirs) - w(others < own, *theirs)
        weights = np.where(choices.outcomes < 0, losses, weights)
    return weights / (others == own).sum(axis=-1)


def chances(choices, u, values, noise="logit", weighting=None, **ranks):
    """P(A) under the whole model, for u in any units."""
    top = np.ptp(u(np.array(choices.domain)))
    heights = (u(choices.outcomes) - u(np.clip([0.0], *choices.domain))) / top
    a, b = (heights * decision_weights(choices, values, weighting, **ranks)).sum(axis=-1).T
    scale = (1e-9 + np.ptp(heights, axis=(1, 2))) ** values.get("context", 0)
    z = values["precision"] * (a - b) / scale + values.get("bias", 0)
    attending = special.expit(z) if noise == "logit" else stats.norm.cdf(z / np.sqrt(2))
    return values.get("lapse", 0) / 2 + (1 - values.get("lapse", 0)) * attending


def design(choices, extra=()):
    """The grid, and for each answer the probability of each outcome in A less that in B."""
    choices = choices[choices.answered]
    grid = np.unique([*choices.outcomes.ravel(), *choices.domain, *extra])
    masses = (choices.outcomes[..., None] == grid) * choices.probabilities[..., None]
    return grid, masses[:, 0].sum(axis=1) - masses[:, 1].sum(axis=1)


def log_likelihood(choices, theta):
    """Equation (9) for a function theta."""
    choices = choices[choices.answered]
    a, b = (theta(choices.outcomes) * choices.probabilities).sum(axis=-1).T
    each = choices.answers * special.log_expit(a - b) + (1 - choices.answers) * special.log_expit(
        b - a
    )
    return choices.counts @ each


def program_12(choices, shape="concave", lipschitz=None, max_precision=None, sigma=None, tie=None):
    """The maximum of program (12), written in slopes. `tie` = (x, t) adds u(x) = t."""
    import cvxpy as cp

    low, high = choices.domain
    extra = [0.0] * (low < 0 < high) + ([tie[0]] if tie else [])
    grid, differences = design(choices, extra)
    answers = choices.answers[choices.answered]
    theta = cp.Variable(len(grid))
    slopes = cp.diff(theta) / (np.diff(grid) / (high - low))
    bends = {
        "concave": -np.ones(len(grid) - 2),
        "convex": np.ones(len(grid) - 2),
        "s-shaped": -np.sign(grid[1:-1]),
    }
    constraints = [theta[0] == 0, theta[-1] >= 0]
    if shape != "free":
        constraints.append(slopes >= 0)
    if shape in bends:
        constraints.append(cp.multiply(bends[shape], cp.diff(slopes)) >= 0)
    if lipschitz:
        constraints.append(cp.abs(slopes) <= lipschitz * (high - low) * theta[-1])
    if max_precision:
        constraints.append(theta[-1] <= max_precision)
    if sigma:
        constraints.append(theta[-1] == 1 / sigma)
    if tie:
        constraints.append(theta[list(grid).index(tie[0])] == tie[1] * theta[-1])
    margins = differences @ theta
    objective = answers @ margins - cp.sum(cp.logistic(margins))
    return cp.Problem(cp.Maximize(objective), constraints).solve(solver="CLARABEL")


def is_separated(choices, shape):
    """Remark 5(iv) as one linear program over every generator."""
    grid, differences = design(choices)
    generators = {
        "concave": np.minimum((grid[:, None] - grid[0]) / (grid[1:] - grid[0]), 1),
        "increasing": 1.0 * (grid[:, None] >= grid[1:]),
    }[shape]
    margins = (2 * choices.answers[choices.answered, None] - 1) * differences @ generators
    best = optimize.linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(0, 1))
    return -best.fun > 1e-5


def portfolio_lp(fit, returns, wealth, cap):
    """The best expected utility by the linear program of section 4.3."""
    from scipy import sparse

    knots = fit.theta.knots
    values = fit.utility(knots)
    slopes = np.diff(values) / np.diff(knots)
    scenarios, assets = returns.shape
    rows = sparse.vstack(
        [sparse.hstack([-slope * wealth * returns, sparse.eye(scenarios)]) for slope in slopes]
        + [np.append(np.ones(assets), np.zeros(scenarios))[None]]
    )
    limits = np.append(np.repeat(values[:-1] + slopes * (wealth - knots[:-1]), scenarios), 1)
    costs = np.append(np.zeros(assets), np.full(scenarios, -1 / scenarios))
    bounds = [(0, cap)] * assets + [(None, None)] * scenarios
    return -optimize.linprog(costs, rows, limits, bounds=bounds).fun


def assert_has_shape(fit):
    knots, shape = fit.theta.knots, fit.assumptions.shape
    values = fit.utility(knots)
    assert values[[0, -1]] == pytest.approx([0, 1])
    assert shape == "free" or np.diff(values).min() >= -1e-9
    share = (knots[1:-1] - knots[:-2]) / (knots[2:] - knots[:-2])
    above_chord = values[1:-1] - (1 - share) * values[:-2] - share * values[2:]
    signs = {"concave": 1, "convex": -1, "s-shaped": np.sign(knots[1:-1])}
    assert (above_chord * signs.get(shape, 0) >= -1e-9).all()
    if fit.assumptions.lipschitz:
        assert (np.abs(np.diff(values)) <= fit.assumptions.lipschitz * np.diff(knots) + 1e-8).all()
    assert fit.precision <= (fit.assumptions.max_precision or np.inf) * (1 + 1e-12)
