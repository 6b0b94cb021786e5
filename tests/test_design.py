import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import flags_allowed, person, slow
from scipy import special

import vnm_bayes as vb
from vnm_bayes.cli import main

RETURNS = np.random.default_rng(0).normal(0.04, 0.25, (200, 2)).clip(-0.6, 0.6)
AIM = {"returns": RETURNS, "wealth": 500, "outcomes": "wealth"}


def conduct(interview, count, utility=lambda x: np.sqrt(x / 1000), sigma=0.1, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        a, b = (utility(one.outcomes) @ one.probabilities for one in interview.ask())
        interview.answer("A" if rng.random() < special.expit((a - b) / sigma) else "B")
    return interview


def vectors(questions):
    answered = vb.read_choices(questions.to_frame().assign(choice="A"), domain=questions.domain)
    return reference.design(answered)


def test_scores_are_those_of_section_3_5():
    questions = person(60, outcomes=6)
    grid, p = vectors(questions)
    chance = special.expit(p @ np.sqrt(grid / 100) / 0.2)
    fisher = (p[:, 1:].T * chance * (1 - chance)) @ p[:, 1:]
    scores = vb.score_questions(questions, utility=np.sqrt, sigma=2)
    np.testing.assert_allclose(scores.fisher, fisher, atol=1e-12)
    assert scores.d_error == pytest.approx(np.linalg.det(np.linalg.inv(fisher)) ** (1 / 5))
    assert scores.e_criterion == pytest.approx(np.linalg.eigvalsh(fisher)[0])
    assert scores.smallest_eigenvalue == pytest.approx(
        np.linalg.eigvalsh(p[:, 1:].T @ p[:, 1:] / 60)[0]
    )
    assert vb.score_questions(questions, outcomes=[33.33]).d_error == np.inf


def test_each_null_space_question_raises_the_rank():
    questions, grid = [({50: 1}, {0: 0.3, 100: 0.7})], [0, 10, 30, 50, 80, 100]
    for rank in range(2, 6):
        questions.append(
            vb.null_space_question(vb.Choices.from_questions(questions), outcomes=grid)
        )
        assert np.linalg.matrix_rank(vectors(vb.Choices.from_questions(questions))[1], 1e-9) == rank
    with pytest.raises(vb.InputError, match="full rank"):
        vb.null_space_question(vb.Choices.from_questions(questions))


def test_the_weakest_direction_is_an_eigenvector():
    questions = person(60, outcomes=6)
    both = vb.Choices.from_questions([*questions, vb.weakest_direction_question(questions)])
    p = vectors(both)[1][:, 1:]
    gram = p[:-1].T @ p[:-1]
    assert gram @ p[-1] == pytest.approx(np.linalg.eigvalsh(gram)[0] * p[-1])


@flags_allowed
@given(st.sets(st.integers(-50, 100), min_size=2, max_size=12))
def test_the_orthogonal_design_is_orthogonal(outcomes):
    p = vectors(vb.orthogonal_design(list(outcomes)))[1][:, 1:]
    gram = p @ p.T
    assert gram.shape == (len(outcomes) - 1,) * 2 and gram.diagonal().min() > 0
    np.testing.assert_allclose(gram, np.diag(gram.diagonal()), atol=1e-9)


def test_the_multi_round_design_grows_as_the_paper_says():
    design = vb.multi_round_design(6, [0, 40, 100])
    assert (len(design), len(np.unique(design.outcomes))) == (sum(range(3, 9)), 9)
    scores = vb.score_questions(design)
    assert scores.rank == 8 and scores.smallest_eigenvalue * len(design) <= 1


@pytest.mark.parametrize(
    "domain", [(-20, 40), (137.3, 962.1), *slow((0, 100_000), (0, 1), (-5000, -100))]
)
def test_questions_can_be_answered(domain):
    def utility(x):
        return np.sqrt((x - domain[0]) / (domain[1] - domain[0]))

    asked = conduct(vb.Interview(domain, seed=1), 25, utility).choices
    for questions in (asked, vb.design_questionnaire(25, domain=domain, seed=1)):
        assert questions.outcomes.shape[-1] <= 3 and np.isnan(questions.dominant()).all()
        assert all(float(f"{x:.3g}") == x for x in questions.outcomes.ravel())
        np.testing.assert_allclose(
            questions.probabilities * 20, (questions.probabilities * 20).round()
        )
        assert (
            3
            < (
                np.ptp(questions.outcomes[:, 0], axis=1) > np.ptp(questions.outcomes[:, 1], axis=1)
            ).sum()
            < 22
        )


@pytest.mark.slow
@pytest.mark.long
def test_chosen_questions_beat_random_ones():
    widths = [
        vb.plan_study(
            [30], domain=(0, 1000), design=design, sigma=3, utility=np.sqrt, people=6, seed=1
        )["width"][30]
        for design in ("adaptive", "fixed", "random")
    ]
    assert max(widths[:2]) < 0.8 * widths[2]


@pytest.mark.slow
def test_a_long_interview_agrees_with_the_sampler():
    interview = conduct(vb.Interview((0, 1000), seed=1), 250)
    points = [30, 100, 300, 700]
    np.testing.assert_allclose(
        interview.band(points), interview.fit(progress=False).band(points), atol=0.015
    )


def test_undo_and_resume_change_nothing(tmp_path):
    path = tmp_path / "answers.csv"
    first = conduct(vb.Interview((-200, 1000), path=path), 12, lambda x: x / 1200)
    question, band = first.ask(), first.band([300])
    first.answer("tie")
    assert len(vb.read_choices(path)) == 13
    first.undo()
    for interview in (first, vb.Interview((-200, 1000), path=path)):
        assert (len(interview), interview.ask()) == (12, question)
        pd.testing.assert_frame_equal(interview.band([300]), band)
    with pytest.raises(vb.InputError, match=r"domain \(-200, 1000\)"):
        vb.Interview((0, 1000), path=path)


def test_another_file_is_never_overwritten(tmp_path):
    person().to_frame().to_csv(tmp_path / "study.csv", index=False)
    with pytest.raises(vb.InputError, match="not saved by an interview"):
        vb.Interview((0, 100), path=tmp_path / "study.csv")


def test_misuse_of_an_interview():
    interview = vb.Interview((0, 1000), seed=1)
    for call in (interview.undo, lambda: interview.answer("A"), lambda: interview.expected_regret):
        with pytest.raises(vb.InputError):
            call()
    interview.ask()
    for answer in ("x", None, 1):
        with pytest.raises(vb.InputError):
            interview.answer(answer)
    with pytest.raises(vb.InputError, match="all of"):
        vb.Interview((0, 1000), returns=RETURNS)


def test_regret_falls_and_agrees_with_the_portfolios():
    interview = vb.Interview((0, 1000), **AIM, stop_regret=1, seed=1)
    before = interview.expected_regret
    while not interview.done and len(interview) < 150:
        conduct(interview, 1, sigma=0.03, seed=len(interview))
    assert interview.done and interview.expected_regret < 1 < before
    portfolio = vb.optimize_portfolio(interview.quick_fit(), **AIM)
    assert portfolio.regret == pytest.approx(interview.expected_regret, rel=0.6)


def test_an_interview_needs_no_pymc():
    code = (
        "import sys, vnm_bayes as vb; i = vb.Interview((0, 9)); i.ask(); i.answer('a'); i.band()\n"
        "sys.exit('pymc' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_terminal_asks_again_undoes_and_resumes(tmp_path, monkeypatch, capsys):
    command = ["interview", str(tmp_path / "me.csv"), "--domain", "0", "1000", "--questions", "9"]
    monkeypatch.setattr("sys.stdin", io.StringIO("u\na\nx\n B \nu\nt\n"))
    assert main(command) == 0
    assert "'x' is not one of the choices" in capsys.readouterr().out
    monkeypatch.setattr("sys.stdin", io.StringIO("b\nb\nq\n"))
    assert main(command) == 0
    assert "Resuming after 2" in capsys.readouterr().out
    assert vb.read_choices(tmp_path / "me.csv").answers.tolist() == [1, 0.5, 0, 0]


def test_the_widget_answers_undoes_and_ignores_a_double_click(monkeypatch):
    interview, clock = vb.Interview((0, 1000), seed=1), [0]
    monkeypatch.setattr("vnm_bayes.widget.monotonic", lambda: clock[0])
    _, row, others = vb.interview_widget(interview).children
    band = row.children[2].value
    for _ in range(2):
        row.children[1].children[1].click()
    assert interview.choices.answers.tolist() == [0] and row.children[2].value != band
    clock[0] = 1
    others.children[1].click()
    assert (len(interview), row.children[2].value) == (0, band)


def test_a_second_window_cannot_overwrite_answers(tmp_path):
    first, second = (vb.Interview((0, 1000), path=tmp_path / "me.csv") for _ in range(2))
    conduct(first, 3)
    with pytest.raises(vb.InputError, match="has changed"):
        conduct(second, 1)
    assert len(vb.read_choices(tmp_path / "me.csv")) == 3


def test_resuming_keeps_the_shape_and_a_spreadsheets_changes(tmp_path):
    path = tmp_path / "me.csv"
    first = conduct(vb.Interview((0, 1.5), shape="convex", path=path), 5, np.square)
    pd.read_csv(path).assign(note=list("vwxyz")).to_csv(path, sep=";", decimal=",", index=False)
    resumed = vb.Interview((0, 1.5), path=path)
    pd.testing.assert_frame_equal(resumed.band([0.7]), first.band([0.7]))
    conduct(resumed, 2)
    assert pd.read_csv(path)["note"].dropna().tolist() == list("vwxyz")
    while len(resumed):
        resumed.undo()
    assert len(vb.Interview((0, 1.5), path=path)) == 0


def test_answers_put_as_gains_are_never_read_as_wealth(tmp_path):
    interview = vb.Interview((0, 1000), outcomes="gains", path=tmp_path / "answers.csv", seed=1)
    interview.ask()
    interview.answer("A")
    assert vb.Interview(path=tmp_path / "answers.csv").wording.outcomes == "gains"
    with pytest.raises(vb.InputError, match="put as gains"):
        vb.Interview(outcomes="wealth", path=tmp_path / "answers.csv")
    with pytest.raises(vb.InputError, match="put as gains"):
        vb.optimize_portfolio(
            interview.quick_fit(), {"x": [0.2, -0.1]}, wealth=500, outcomes="wealth"
        )
