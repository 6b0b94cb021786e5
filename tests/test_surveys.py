"""Exports with a row for each person, and price lists given as a switch row."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import flags_allowed

import vnm_bayes as vb
from vnm_bayes.cli import main

QUESTIONS = "a_x1,a_p1,b_x1,b_p1,b_x2,b_p2\n10,1,40,0.5,0,0.5\n20,1,40,0.5,0,0.5\n5,1,9,0.9,0,0.1\n"
EXPORT = "person,age,Q1,Q2,Q3\n007,19,B,A,tie\nbo,21,A,,B\n"
LONG = """person,age,a_x1,a_p1,b_x1,b_p1,b_x2,b_p2,choice
007,19,10,1,40,0.5,0,0.5,B
007,19,20,1,40,0.5,0,0.5,A
007,19,5,1,9,0.9,0,0.1,tie
bo,21,10,1,40,0.5,0,0.5,A
bo,21,20,1,40,0.5,0,0.5,
bo,21,5,1,9,0.9,0,0.1,B
"""
QUALTRICS = EXPORT.replace(
    "\n",
    '\nWho?,Age,"10, or a gamble?","20,\nor a gamble?",And now?\n'
    + ",".join(f'"{{""ImportId"":""QID{k}""}}"' for k in range(5))
    + "\n",
    1,
)


@pytest.fixture(autouse=True)
def _questions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("questions.csv").write_text(QUESTIONS)


def read(text, questions="questions.csv", **options):
    Path("export.csv").write_text(text, "utf-8", newline="")
    return vb.read_choices("export.csv", questions=questions, **options)


def assert_as_long(choices):
    expected = read(LONG, None).to_frame()
    pd.testing.assert_frame_equal(choices.to_frame()[expected.columns], expected)


def named(names):
    return EXPORT.replace("Q1,Q2,Q3", names)


SAME = {
    "clean": (EXPORT, {}),
    "semicolons and a title": ("Wave 2\r\n\r\n" + EXPORT.replace(",", ";"), {}),
    "bare numbers": (named("1,2,3"), {}),
    "a matrix": (named("Q3_1,Q3_2,Q3_3"), {}),
    "worded": (named('1. 10 or 40?,"2. 20, or 40?",3. 5 or 9?'), {}),
    "untitled": (named("Which?,Which?,Which?"), {}),
    "out of order": ("Q3,Q01,person,q2,age\ntie,b,007,A,19\nB,A,bo,n/a,21\n", {}),
    "with times": ("person,age,t1,Q1,t2,Q2,t3,Q3\n007,19,4,B,5,A,6,tie\nbo,21,1,A,2,,3,B\n", {}),
    "a list of columns": (named("x,y,z"), {"choice": ["x", "y", "z"]}),
    "a pattern": ("person,age,Q1,Q2,Q3,Q4\n007,19,B,A,tie,A\nbo,21,A,,B,B\n", {"choice": "Q{}"}),
    "codes": (
        "id,age,Q1,Q2,Q3\n007,19,2,1,3\nbo,21,1,-99,2\n",
        {"codes": {1: "A", 2: "B", 3: "tie", -99: None}, "person": "id"},
    ),
    "named in the questionnaire": (
        named("ten,twenty,five"),
        {
            "questions": pd.read_csv(io.StringIO(QUESTIONS)).assign(
                Question=["ten", "twenty", "five"]
            )
        },
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_an_export_equals_the_long_table(form):
    text, options = SAME[form]
    assert_as_long(read(text, **options))


def test_a_workbook_and_several_files():
    table = pd.read_csv(io.StringIO(EXPORT), dtype=str)
    table[:1].to_excel("first.xlsx", index=False)
    table[1:].to_csv("second.csv", index=False)
    assert_as_long(vb.read_choices(["first.xlsx", "second.csv"], questions="questions.csv"))


def test_extra_header_rows_are_named_as_such():
    with pytest.warns(vb.VnmBayesWarning, match="line 2.*the first of 2 extra header rows"):
        choices = read(QUALTRICS)
    assert_as_long(choices)
    with pytest.warns(vb.VnmBayesWarning, match="line 2.*an extra header row"):
        choices = read(EXPORT.replace("\n", "\n,years,,,\n", 1))
    assert_as_long(choices)


def test_a_first_answer_that_names_its_row_is_no_header():
    worded, plain = (read(f"at\n{one}\n7\n", "holt-laury", switch="at") for one in ("Row 5", "5"))
    assert worded.to_frame().equals(plain.to_frame())


def test_without_a_person_column_each_row_is_a_person():
    assert read(EXPORT.replace("person", "name")).people == [1, 2]
    with pytest.warns(vb.VnmBayesWarning, match="'bo' has more than one row"):
        read(EXPORT.replace("007", "bo"))


REFUSED = {
    "numbered 1 to 3.*no such set": (named("Q2,Q3,Q4"), {}),
    "no such set": ("Q1,Q2,Q3,Q4\n19,B,A,A\n", {}),
    "several sets": ("x1,x2,x3,y1,y2,y3\nA,A,A,B,B,B\n", {}),
    r"line 3.*'C' in column 'Q3'": (EXPORT.replace(",,B", ",,C"), {}),
    r"line 2.*'left'.*codes=": ("Q1,Q2,Q3\nleft,right,left\nleft,left,left\n", {}),
    "3 questions, and 2 names": (EXPORT, {"choice": ["Q1", "Q2"]}),
    "no answers": ("Q1,Q2,Q3\n", {}),
    "leave out a=": (EXPORT, {"count": "age"}),
    "need questions=": (EXPORT, {"questions": None, "switch": "age"}),
    "names 2 people": (EXPORT, {"questions": pd.read_csv(io.StringIO(LONG))}),
    "no price list": ("row\n1\n", {"switch": "row"}),
    r"line 3.*'0'.*switch='row\+1'": ("row\n4\n0\n", {"questions": "holt-laury", "switch": "row"}),
    "'4.5'": ("row\n4.5\n", {"questions": "holt-laury", "switch": "row"}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_in_doubt_is_refused(message):
    text, options = REFUSED[message]
    with pytest.raises(vb.InputError, match=message):
        read(text, **options)


def test_too_many_answers_are_refused_before_they_are_laid_out():
    with pytest.raises(vb.InputError, match="more than 10,000,000 rows"):
        vb.read_choices(pd.DataFrame({"Q1": range(6000)}), questions=vb.random_questions(2000))


def test_holt_laury_has_the_published_differences_in_expected_payoff():
    published = [1.17, 0.83, 0.50, 0.16, -0.18, -0.51, -0.85, -1.18, -1.52, -1.85]
    found = [a.mean - b.mean for a, b in vb.holt_laury()]
    np.testing.assert_allclose(found, published, atol=0.00501)


@flags_allowed
@given(st.lists(st.integers(1, 11), min_size=1, max_size=5))
def test_a_switch_row_is_the_list_filled_in(rows):
    ladder, table = vb.holt_laury(), pd.DataFrame({"row": rows, "safe": np.subtract(rows, 1)})
    filled = [float(k < row) for row in rows for k in range(1, 11)]
    mirrored = vb.Choices.from_questions([(b, a) for a, b in ladder])
    for switch in ("row", "safe+1"):
        assert vb.read_choices(table, questions=ladder, switch=switch).answers.tolist() == filled
    assert (1 - vb.read_choices(table, questions=mirrored, switch="row").answers).tolist() == filled


def test_several_lists_with_blanks_and_people_who_never_switch():
    lists = pd.concat(vb.holt_laury(scale).to_frame().assign(list=scale) for scale in (1, 20))
    choices = read("low,high\n5,Never\n,7.0\n", lists, switch=["low", "high"])
    np.testing.assert_array_equal(choices.answers.reshape(4, 10).sum(axis=1), [4, 10, np.nan, 6])


def test_the_command_line():
    Path("export.csv").write_text(named("x,y,z"))
    fit = ["fit", "export.csv", "--method", "mle", "--person", "007"]
    assert main([*fit, "--questions", "questions.csv", "--choice", "x,y,z", "--out", "out"]) == 0
    assert vb.load("out/mle.nc").choices.answers.tolist() == [0, 1, 0.5]


def test_a_studys_report_counts_multiple_switchers():
    rows = ["AAAABBBBBB", "AAAABBBBBA", "AAAAAABBBB"]
    tables = [
        vb.Choices.from_questions(list(vb.holt_laury()), list(row)).to_frame().assign(person=who)
        for who, row in enumerate(rows)
    ]
    pd.concat(tables).to_csv("study.csv", index=False)
    assert main(["fit", "study.csv", "--method", "mle", "--out", "out"]) == 0
    assert "1 of 3 people switch more than once" in Path("out/report.html").read_text("utf-8")
