import numpy as np
import pandas as pd
import pytest
from reference import person
from scipy import special

import vnm_bayes as vb


def table(**changes):
    rows = {"a_x1": [10, 20, 5], "a_p1": 1, "b_x1": 0, "b_p1": 0.5, "b_x2": 40, "b_p2": 0.5}
    return pd.DataFrame(rows | {"choice": ["A", "B", "A"]} | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"b_p2": [0.5, 0.4, 0.5]}, r"Row 2 .*lottery B.* sum to 0.9, not 1\. Correct"),
        ({"b_p2": [0.5, 0.49, 0.5]}, r"Row 2 .*sum to 0.99"),
        ({"b_x2": [40, 40, None]}, r"Row 3 .*missing or infinite.*give a finite"),
        ({"a_x1": [np.inf, 1, 1]}, r"Row 1 .*lottery A.*infinite"),
        ({"b_p1": [0.5, None, 0.5]}, r"Row 2 .*no probability"),
        ({"b_p1": -0.2, "b_p2": 1.2}, r"Row 1 .*-0.2"),
        ({"a_p1": 100, "b_p1": 50, "b_p2": 50}, "percentages"),
        ({"a_x1": 5, "b_x1": 5, "b_x2": 5}, "two distinct outcomes"),
        ({"choice": [1, 0, 1]}, r"Row 1 .*codes="),
        ({"choice": [True, False, True]}, r"Row 1 .*codes="),
        ({"a_x1": [10, "ten", 5]}, r"Row 2 .*'ten'.*not a number"),
        ({"count": [1, -1, 1]}, r"Row 2 .*count -1"),
        ({"person": ["x", None, "x"]}, r"Row 2 .*no person"),
    ],
)
def test_bad_tables_name_the_row_and_the_remedy(changes, message):
    with pytest.raises(vb.InputError, match=message):
        vb.read_choices(table(**changes))


def test_an_outcome_outside_the_domain_names_its_row():
    with pytest.raises(vb.InputError, match=r"Row 1 .*pays 40, outside the domain.*Widen"):
        vb.read_choices(table(), domain=(0, 30))
    with pytest.raises(vb.InputError, match=r"Row 1.*Widen"):
        vb.fit_mle(vb.read_choices(table()), domain=(0, 30))


def test_a_bad_row_of_a_long_table_is_counted_from_the_top():
    frame = person(40_000).to_frame()
    frame.loc[39_000, "a_p1"] += 0.3
    with pytest.raises(vb.InputError, match="Row 39001 "):
        vb.read_choices(frame)


def test_no_answers():
    with pytest.raises(vb.InputError, match="no answers"):
        vb.read_choices(table().head(0))
    with pytest.raises(vb.InputError, match="no answers"):
        vb.fit_mle(vb.read_choices(table(choice=None)))


def test_only_outcomes_that_can_happen_set_the_domain():
    choices = vb.read_choices(table(b_x3=[999, np.inf, None], b_p3=0))
    assert choices.domain == (0, 40)
    assert choices[1] == (vb.Lottery({20: 1}), vb.Lottery({0: 0.5, 40: 0.5}))


def test_the_standard_table_reads_back():
    frame = table(
        choice=["A", "tie", None], count=[1, 2.5, 1], person=[1, 1, 2], note=["x", None, "z"]
    )
    choices = vb.read_choices(frame)
    pd.testing.assert_frame_equal(
        vb.read_choices(choices.to_frame()).to_frame(), choices.to_frame()
    )
    np.testing.assert_equal(choices.answers, [1, 0.5, np.nan])
    assert choices.n_answers == 3.5
    assert choices.to_frame()["note"][2] == "z"


def test_select_keeps_the_scale_and_matches_numbers_to_text():
    choices = vb.read_choices(table(person=[1, 2, 2], b_x2=[80, 40, 40]))
    one = choices.select(person="2")
    assert (len(one), one.domain, one.small_stake) == (2, (0, 80), 5)
    assert len(choices.select(person=[1, 2.0])) == 3
    with pytest.raises(vb.InputError, match="its values are 1, 2"):
        choices.select(person=3)
    with pytest.raises(vb.InputError, match=r"select.*fit_each.*pooled"):
        vb.fit_mle(choices)


def test_choices_do_not_share_memory_with_their_table():
    frame = table(count=[1.0, 2.0, 3.0], a_x1=[1.0, 2.0, 3.0], note=[0.5, 1.5, 2.5])
    choices = vb.read_choices(frame)
    before = choices.to_frame()
    frame.iloc[0, [0, 7, 8]] = 9.0
    pd.testing.assert_frame_equal(choices.to_frame(), before)
    with pytest.raises(ValueError, match="read-only"):
        choices.answers[0] = 0


def test_summary_counts_dominance_violations():
    choices = vb.read_choices(table(a_x1=[50, 50, 20], choice=["A", "B", None], person=[1, 2, 2]))
    assert choices.summary().to_dict() == {
        "people": 2,
        "answers": 2,
        "unanswered": 1,
        "outcomes": 4,
        "answers with a dominant option": 2,
        "dominance violations": 1,
    }


@pytest.mark.parametrize("branches", [{}, {1: 0.5}, {np.nan: 1}, {1: "x"}, [1, 2]])
def test_bad_lotteries(branches):
    with pytest.raises(vb.InputError):
        vb.Lottery(branches)


def test_random_questions_are_like_table_1():
    questions = vb.random_questions(2000, outcomes=200, seed=1)
    assert len(np.unique(questions.outcomes)) == 200
    assert not (questions.outcomes % 100).any()
    np.testing.assert_allclose(questions.probabilities * 20, (questions.probabilities * 20).round())
    assert {len(question.a.outcomes) for question in questions[:100]} == {2, 3, 4}


def test_gumbel_errors_give_the_logit_law():
    questions = vb.Choices.from_questions([({0: 0.3, 1: 0.7}, {0.5: 1})])[
        np.zeros(40_000, dtype=int)
    ]
    answers = vb.simulate(lambda x: min(x, 2), sigma=0.25, questions=questions, seed=1).answers
    assert answers.mean() == pytest.approx(special.expit(0.2 / 0.25), abs=0.008)
