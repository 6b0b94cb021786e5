"""The paper's statements, and the places where docs/paper.md departs from them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import flags_allowed, person, sure_things
from scipy import optimize, special

import vnm_bayes as vb
from vnm_bayes.cli import main
from vnm_bayes.experiments.paper import true_utility
from vnm_bayes.experiments.questions import DEFICIENT, full_rank

ROOT = Path(__file__).parents[1]


def test_the_map_names_real_functions_and_tests():
    page = (ROOT / "docs/paper.md").read_text("utf-8")
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/test_*.py"))
    assert not [name for name in re.findall(r"`(test_\w+)`", page) if f"def {name}(" not in tests]
    assert set(re.findall(r"`vb\.(\w+)", page)) <= set(vb.__all__)
    counts = {
        "Assumption": 3,
        "Definition": 3,
        "Theorem": 3,
        "Lemma": 4,
        "Proposition": 8,
        "Corollary": 2,
    }
    assert all(f"{kind} {n}" in page for kind, count in counts.items() for n in range(1, count + 1))


def test_interpolation_keeps_the_likelihood(mle):
    grid, points = mle.theta.knots, np.linspace(0, 100, 500)

    def interpolant(x):
        return np.interp(x, grid, np.sqrt(grid))

    assert (interpolant(points) <= np.sqrt(points) + 1e-12).all()
    smooth, linear = (reference.log_likelihood(mle.choices, f) for f in (np.sqrt, interpolant))
    assert smooth == pytest.approx(linear) and linear < mle.log_likelihood


@flags_allowed
def test_capped_fits_obey_lemmas_1_and_2():
    choices = person(30)
    fits = [vb.fit_mle(choices, shape=shape, max_precision=3) for shape in ("concave", "convex")]
    grid, p = reference.design(choices)
    first, second = (fit.theta(grid) for fit in fits)
    assert np.linalg.norm(first - second) <= 3 * np.sqrt(len(grid) - 1)
    assert np.abs(p @ first).max() <= 3  # half of Lemma 2's bound is enough


@given(st.integers(0, 100), st.integers(3, 30))
def test_the_smallest_eigenvalue_has_a_ceiling(seed, outcomes):
    questions = vb.random_questions(300, outcomes=outcomes, seed=seed)
    scores = vb.score_questions(questions)
    assert scores.smallest_eigenvalue <= 1 / scores.dimension


def test_the_papers_answers_are_nearly_coin_flips():
    questions = vb.random_questions(20_000, outcomes=200, seed=0)
    a, b = (true_utility(questions.outcomes) * questions.probabilities).sum(axis=-1).T
    assert 0.505 < special.expit(np.abs(a - b) / 10).mean() < 0.51
    assert np.linalg.norm(true_utility(np.unique(questions.outcomes)) / 10) < 1.62  # Table 2's best


def test_condition_20_needs_a_zero_vector():
    # Its entries sum to zero, so here one is positive, and yet the best precision is zero.
    choices = sure_things((1, 0, "B"), (2, 0, "B"))
    assert ((2 * choices.answers - 1) @ reference.design(choices)[1]).max() > 0
    assert vb.identification(choices, shape="concave").zero_precision


def test_zero_is_not_the_only_optimum_under_ties():
    choices = sure_things((0.5, 1, "A"), (0.5, 1, "B")).on_domain((0, 1))
    assert vb.identification(choices, shape="concave").zero_precision
    assert reference.log_likelihood(choices, lambda x: 9 * np.minimum(x, 0.5)) == pytest.approx(
        -2 * np.log(2)
    )


@flags_allowed
def test_the_papers_worst_case_is_often_above_the_truth():
    fits = [
        vb.fit_mle(person(seed=seed, outcomes=[0, 10, 25, 60, 100]), shape="concave")
        for seed in range(40)
    ]
    above = [vb.identification(fit).envelope([25])["lower"].item() > 0.5 for fit in fits]
    assert np.mean(above) > 0.25


def test_preference_at_risk_is_subadditive_above_one_over_e(mle):
    def excess(delta):
        both, first, second = (vb.preference_at_risk(mle, {x: 1}, delta=delta) for x in (30, 0, 30))
        return both - first - second

    assert excess(0.36) > 0 > excess(0.37)


def test_the_probit_likelihood_is_concave():
    """So the certificate holds: no start takes another optimiser any higher."""
    choices = person(200, outcomes=6)
    grid, differences = reference.design(choices)
    hinges = np.minimum(grid[:, None] / grid[1:], 1)
    design = (2 * choices.answers - 1)[:, None] * differences @ hinges / np.sqrt(2)
    fit = vb.fit_mle(choices, noise="probit", shape="concave")
    for start in np.random.default_rng(0).exponential(5, (3, 5)):
        found = optimize.minimize(
            lambda weights: -special.log_ndtr(design @ weights).sum(),
            start,
            bounds=[(0, None)] * 5,
            tol=1e-13,
        )
        assert -found.fun == pytest.approx(fit.log_likelihood, abs=1e-4)
    assert fit.details["gap"] < 1e-5


def test_the_questionnaires_have_the_ranks_they_claim():
    grid, rng = np.linspace(0, 100_000, 200), np.random.default_rng(0)
    assert vb.score_questions(full_rank(199, grid, rng)).rank == 199
    for generator in DEFICIENT.values():
        assert vb.score_questions(generator(1000, grid, rng), outcomes=grid).rank < 199


@pytest.mark.slow
def test_table_2_reproduces():
    """The published means are of 30 runs and ours of 12, which sets the tolerance."""
    results = vb.reproduce(runs=12, quick=True, jobs=1).query("line == 'full rank'")
    by_size = results.groupby("answers")
    errors = by_size["l2"].std() * np.sqrt(1 / 12 + 1 / 30)
    assert (np.abs(by_size["l2"].mean() - [4.57, 3.11, 1.62]) < 3 * errors).all()
    assert by_size["eigenvalue"].mean()[1000] == pytest.approx(0.44, abs=0.08)


def test_the_number_of_workers_does_not_change_the_result(tmp_path):
    for jobs in "12":
        assert (
            main(
                [
                    "reproduce",
                    "--quick",
                    "--runs",
                    "2",
                    "--jobs",
                    jobs,
                    "--out",
                    str(tmp_path / jobs),
                ]
            )
            == 0
        )
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / jobs / "runs.csv") for jobs in "12"))
    assert len(list((tmp_path / "1").glob("figure-?.png"))) == 3
