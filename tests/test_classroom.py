"""A class's page and codes. browser_tests/ has the page at work."""

import string
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vnm_bayes as vb
from vnm_bayes.classroom.codes import decode, encode
from vnm_bayes.cli import main

PAGE = vb.Questionnaire(vb.random_questions(22, seed=1))
ANSWERS = {"007": "AB" * 11, "BO": "AAB" * 7 + "B", "CY3": "B" * 22}
CODES = [PAGE.code(*one) for one in ANSWERS.items()]
ids = st.text(string.ascii_uppercase + string.digits, min_size=1, max_size=20)
answers = st.lists(st.booleans(), min_size=1, max_size=200).map(tuple)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, page=PAGE):
    Path("codes.txt").write_text(text, "utf-8", newline="")
    return page.read_codes("codes.txt")


def given_by(choices):
    return choices.to_frame().groupby("person", sort=False)["choice"].sum().to_dict()


@given(ids, answers)
def test_a_code_round_trips(person, chose_a):
    assert decode("key", len(chose_a), encode("key", person, chose_a)) == (person, chose_a)


@given(ids, answers, st.data())
def test_no_slip_of_one_character_changes_what_is_read(person, chose_a, data):
    code = encode("key", person, chose_a)
    at = data.draw(st.integers(0, len(code) - 1))
    before, after = code[:at], code[at + 1 :]
    slips = [before + after, before + after[:1] + code[at] + after[1:]]
    for typed in string.printable:
        slips += [before + typed + after, before + typed + code[at:]]
    assert {decode("key", len(chose_a), slip) for slip in slips} <= {None, (person, chose_a)}


FORMS = {
    "a list": "\n".join(CODES),
    "from Windows": "\ufeffCodes, 2026-27\r\n\r\n" + "\r\n".join(CODES) + "\r\n,,\r\n",
    "a form's export": "Timestamp,Code\n" + "".join(f'2027-01-02 10:11,"{x}"\n' for x in CODES),
    "a chat": "".join(f"From a student: my code is {code}. Thanks!\n" for code in CODES),
    "typed with spaces": "\n".join(CODES).replace("-", " ").lower(),
    "long dashes": "\n".join(CODES).replace("-", "\N{EN DASH}"),
    "letters for zeros": "\n".join([*CODES[:2], CODES[2].replace("0", "O")]),
    "handed in twice": "\n".join([*CODES, CODES[0].lower()]),
}


@pytest.mark.parametrize("form", FORMS)
def test_codes_as_they_are_collected(form):
    assert given_by(read(FORMS[form])) == ANSWERS


def test_a_workbook_and_a_saved_page():
    pd.DataFrame({"Number": [1, 2, 3], "Code": CODES}).to_excel("codes.xlsx", index=False)
    PAGE.save("page.html")
    choices = vb.Questionnaire.load("page.html").read_codes("codes.xlsx")
    assert given_by(choices) == ANSWERS and list(choices[:22]) == list(PAGE.questions)


@pytest.mark.parametrize("line", range(3))
@pytest.mark.parametrize(
    "slip", [lambda x: x[:-1], lambda x: "X" + x, lambda x: x[:-1].replace("-", "")]
)
def test_a_mistyped_code_is_named_on_any_line(line, slip):
    typed = [slip(code) if row == line else code for row, code in enumerate(CODES)]
    with pytest.raises(vb.InputError, match=f"2 valid codes.*\n  line {line + 1}: {typed[line]}"):
        read("\n".join(typed))


def test_a_table_needs_a_code_in_every_row_and_may_have_comments_of_several_lines():
    rows = [f'{code},"Thanks,\nsee you Monday"' for code in CODES]
    Path("form.csv").write_text("\n".join(["Code,Comment", *rows]))
    assert given_by(PAGE.read_codes("form.csv")) == ANSWERS
    Path("form.csv").write_text("\n".join(["Code,Comment", ",forgot", *rows]))
    with pytest.raises(vb.InputError, match="line 2: ,forgot"):
        PAGE.read_codes("form.csv")


def test_pasted_mail_is_read_but_a_mistyped_code_in_it_is_not_passed_over():
    mail = "From: s1@example.edu\nDate: 2027-01-02\n\nHi,\n{}\nThanks\n"
    with pytest.warns(vb.VnmBayesWarning, match="3 codes, and 12 lines of other text"):
        assert given_by(read("".join(map(mail.format, CODES)))) == ANSWERS
    for slip in (CODES[0][:-1], f"{CODES[1]}, {CODES[0][:-2]}X{CODES[0][-2:]}"):
        with pytest.raises(vb.InputError, match="1 that cannot be read:\n  line 5"):
            read("".join(map(mail.format, [slip, *CODES[1:]])))


def test_what_would_lose_or_mix_up_students_is_said():
    with pytest.raises(vb.InputError, match="no code from this questionnaire"):
        read("\n".join(CODES), vb.Questionnaire(vb.random_questions(22, seed=2)))
    with pytest.raises(vb.InputError, match="has 3 codes"):
        read(", ".join(CODES))
    with pytest.warns(vb.VnmBayesWarning, match="same id: BO"):
        assert read(f"{CODES[1]}\n{PAGE.code('bo', 'A' * 22)}").people == ["BO", "BO (2)"]


def test_a_page_is_never_replaced_by_other_questions(capsys):
    command = ["questionnaire", "--questions", "holt-laury"]
    assert main(command) == main([*command, "--title", "Week 2"]) == 0
    before = Path("questionnaire.html").read_bytes()
    PAGE.questions.to_frame().to_csv("own.csv", index=False)
    assert main(["questionnaire", "--questions", "own.csv"]) == 1
    assert main(["questionnaire", "--questions", "own.csv", "--out", "own.csv"]) == 1
    assert capsys.readouterr().err.count("does not hold these questions") == 2
    assert Path("questionnaire.html").read_bytes() == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("questionnaire --length 201", "1 to 200 questions"),
        ("class codes.txt page.html", "codes.txt is not a page"),
        ("class page.html missing.txt", "Cannot read missing.txt"),
        ("class page.html one.txt", "two or more"),
        ("class page.html codes.txt", "--encoding utf-16"),
    ],
)
def test_bad_input_gets_its_remedy(command, message, capsys):
    PAGE.save("page.html")
    Path("codes.txt").write_text("\n".join(CODES), "utf-16")
    Path("one.txt").write_text(CODES[0])
    assert main(command.split()) == 1 and message in capsys.readouterr().err
