from itertools import count

import pytest

import vnm_bayes as vb


def buttons(interview):
    """The heading, and the buttons for A and Undo."""
    heading, row, others = vb.interview_widget(interview).children
    return heading, row.children[0].children[1], others.children[1]


@pytest.fixture
def interview(monkeypatch):
    monkeypatch.setattr("vnm_bayes.widget.monotonic", count().__next__)
    return vb.Interview((0, 1000), seed=1)


def test_a_click_after_an_undo_elsewhere_shows_the_open_question(interview):
    heading, choose, _ = buttons(interview)
    first = interview.ask()
    choose.click()
    interview.undo()
    choose.click()
    assert (
        len(interview) == 0 and "Question 1." in heading.value and "Not recorded" in heading.value
    )
    choose.click()
    assert list(interview.choices) == [first]


def test_a_second_widget_neither_answers_nor_undoes_what_it_has_not_shown(interview):
    (_, choose, _), (heading, other, undo) = buttons(interview), buttons(interview)
    for answers, stale in enumerate([other, undo], 1):
        choose.click()
        stale.click()
        assert len(interview) == answers and f"Question {answers + 1}." in heading.value


def test_quick_clicks_on_undo_all_count(interview, monkeypatch):
    _, choose, undo = buttons(interview)
    for _ in range(4):
        choose.click()
    monkeypatch.setattr("vnm_bayes.widget.monotonic", lambda: 100)
    for _ in range(3):
        undo.click()
    choose.click()
    assert len(interview) == 1


def test_it_says_where_answers_are_saved_and_when_to_stop(tmp_path, monkeypatch):
    monkeypatch.setattr("vnm_bayes.widget.monotonic", count().__next__)
    path = tmp_path / "a&b.csv"
    interview = vb.Interview((0, 1000), outcomes="wealth", currency="<i>", path=path, seed=1)
    heading, row, _ = vb.interview_widget(interview, questions=2).children
    assert "About 2 answers" in heading.value and "a&amp;b.csv" in heading.value
    assert "your savings would be &lt;i&gt;" in row.children[0].children[0].value
    assert "<i>" not in row.children[2].value
    notes = []
    while "you may stop" not in heading.value and len(interview) < 30:
        a, b = interview.ask()
        row.children[int(b.mean > a.mean)].children[1].click()
        notes.append(heading.value)
    assert "guesses" in notes[1] and "you may stop" in notes[-1]


def test_it_says_so_when_answers_are_not_saved(interview):
    assert "not saved" in buttons(interview)[0].value
