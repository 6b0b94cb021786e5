import numpy as np
import pytest
import reference
from reference import SLOW_POSTERIOR, flags_allowed, person, sure_things

import vnm_bayes as vb


def printed_bounds(choices, c, lipschitz, ridge, delta=0.05):
    """Theorem 2, Proposition 5, Corollary 1, Theorem 3 and Corollary 2, as printed."""
    grid, p = reference.design(choices)
    k, n = len(p), len(grid) - 1
    sigma_d = p[:, 1:].T @ p[:, 1:] / k
    rank, smallest = np.linalg.matrix_rank(sigma_d), max(np.linalg.eigvalsh(sigma_d)[0], 0)
    omega = 1 / (2 + 2 * np.exp(2 * c))

    def x(r):
        return (r + 2 * np.sqrt(-r * np.log(delta)) - 2 * np.log(delta)) / (omega**2 * k)

    weighted = np.sqrt(x(rank)) + np.sqrt(x(rank) + ridge * c**2 * n)
    l2 = weighted / np.sqrt(smallest + ridge)
    simple = 2 * np.sqrt(x(n) / smallest if rank == n else (x(n) + ridge * c**2 * n) / ridge)
    between = lipschitz * c * np.diff(grid).max()
    return [weighted, l2, simple, between + l2, between + simple], rank, smallest


@flags_allowed
@pytest.mark.parametrize("answers", [8, 300])
def test_the_bounds_are_the_papers(answers):
    choices = person(answers, outcomes=20)
    bounds = vb.error_bounds(
        vb.fit_mle(choices, max_precision=3, lipschitz=0.1, shape="concave"), regulariser=0.01
    )
    expected, rank, smallest = printed_bounds(choices, 3, 0.1, 0.01)
    assert bounds.table["bound"].tolist() == pytest.approx(expected)
    assert (bounds.rank, bounds.smallest_eigenvalue) == (rank, pytest.approx(smallest, abs=1e-12))


def test_the_default_regulariser_is_the_best(mle):
    best = vb.error_bounds(mle).table["log10"]
    for ridge in 10.0 ** np.arange(-8, 30, 4):
        assert (vb.error_bounds(mle, regulariser=ridge).table["log10"] >= best - 1e-9).all()


def test_bounds_do_not_overflow(mle):
    bounds = vb.error_bounds(mle, max_precision=1000)
    assert 860 < bounds.table["log10"]["Corollary 1"] < 880
    assert "e8" in repr(bounds) and "Every bound is vacuous" in bounds._repr_html_()


def test_a_bound_can_be_informative_and_then_holds():
    counts = np.array([1 / (1 + np.exp(-0.4)), 1 / (1 + np.exp(0.4))]) * 1e6
    choices = vb.read_choices(sure_things((1, 0, "A"), (1, 0, "B")).to_frame().assign(count=counts))
    bounds = vb.error_bounds(vb.fit_mle(choices, max_precision=1))
    assert bounds.vacuous == ["Theorem 3", "Corollary 2"]
    assert bounds.table["bound"]["Proposition 5"] < 0.15


def test_a_posterior_adds_its_distance_from_the_mle(mle, posterior):
    bounds = vb.error_bounds(posterior, max_precision=100, lipschitz=10)
    grid = mle.theta.knots
    distance = np.linalg.norm(posterior.theta(grid) - mle.theta(grid))
    assert bounds.table["bound"]["Proposition 5"] == pytest.approx(100 * np.sqrt(20) + distance)


@flags_allowed
@pytest.mark.parametrize("seed", range(6))
def test_the_zero_precision_test_is_the_best_hinges_advantage(seed):
    choices = person(20, sigma=10, seed=seed)
    grid, differences = reference.design(choices)
    signal = (
        (2 * choices.answers - 1) @ differences @ np.minimum(grid[:, None] / grid[1:], 1)
    ).max()
    found = vb.identification(choices, shape="concave")
    assert found.signal == pytest.approx(signal)
    fit = vb.fit_mle(choices, shape="concave")
    assert found.zero_precision == (signal <= 0) == (fit.precision == 0)
    assert "no_signal" in fit.flags or not found.zero_precision


def test_the_envelopes_are_the_chord_and_the_neighbouring_slopes():
    fit = vb.fit_mle(person(3000, outcomes=[0, 10, 40, 70, 100]), shape="concave")
    u10, u40, u70 = fit.utility([10, 40, 70])
    lower, upper = vb.identification(fit).envelope([25]).iloc[0]
    assert lower == pytest.approx(fit.utility(25))
    assert upper == pytest.approx(min(u10 * 2.5, u40 - (u70 - u40) / 2))


def test_identification_of_awkward_answers():
    found = vb.identification(sure_things((1, 0, "A")), shape="increasing", domain=(0, 2))
    assert (found.separated, found.unique, found.rank, found.dimension) == (True, False, 1, 2)


def test_calibration_shows_a_wrong_sigma(fit):
    def worst(one):
        table = vb.calibration(one, bins=5)
        assert table["answers"].sum() == 2000
        return (table["predicted"] - table["observed"]).abs().max()

    assert worst(fit) < 0.07 < 0.15 < worst(vb.fit_mle(fit.choices, sigma=0.5))


def test_a_planted_slip_is_the_biggest_surprise(fit):
    questions = [*fit.choices[:20], ({100: 1}, {0: 1})]
    choices = vb.Choices.from_questions(questions, [*fit.choices[:20].to_frame()["choice"], "B"])
    assert vb.surprises(fit, choices).index[0] == 20


@flags_allowed
@pytest.mark.parametrize("fitter", SLOW_POSTERIOR)
def test_concavity_is_tenable_only_for_the_risk_averse(fitter):
    for power, tenable in ((0.5, True), (3, False)):
        choices = person(600, power=power)
        table = vb.compare(
            {shape: fitter(choices, shape=shape) for shape in ("concave", "increasing")}
        )
        assert table["tenable"]["concave"] == tenable


@flags_allowed
def test_cross_validation_has_a_closed_form_and_agrees_with_leave_one_out():
    choices = sure_things(*[(1, 0, "A")] * 8, *[(1, 0, "B")] * 3)
    posterior = vb.fit_bayes(choices, seed=1)
    table = vb.compare({"MLE": vb.fit_mle(choices), "posterior": posterior}, folds=11)
    assert table["score"]["MLE"] == pytest.approx(8 * np.log(0.7) + 3 * np.log(0.2), abs=1e-5)
    left_out = vb.compare({"one": posterior, "again": posterior})
    assert table["score"]["posterior"] == pytest.approx(left_out["score"]["one"], abs=0.25)
    with pytest.raises(vb.InputError, match="other answers"):
        vb.compare({"one": posterior, "other": vb.fit_mle(choices[1:])})
