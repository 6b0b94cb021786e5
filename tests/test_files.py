"""Files as people save them. Each form in docs/files.md is here."""

import hashlib
import http.server
import io
import threading
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import flags_allowed, person

import vnm_bayes as vb
from vnm_bayes.data import examples, formats, tables
from vnm_bayes.data.numbers import readings

CLEAN = """person,a_x1,a_p1,b_x1,b_p1,b_x2,b_p2,choice
p1,1200,1,2500.5,0.45,-30,0.55,A
p1,800,1,2000,0.06,0,0.94,B
p2,50,1,1200,0.5,-30,0.5,
"""
EXPECTED = vb.read_choices(pd.read_csv(io.StringIO(CLEAN))).to_frame()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
TOM = {"a": [(0, 1)], "b": [("gain", 0.5), ("-loss", "rest")], "choice": "respcat"}
TOM_CODES = {1: "B", 0: "A", -1: None}


def read(tmp_path, text, name="choices.csv", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return vb.read_choices(tmp_path / name, **options)


ACCEPTED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": GERMAN,
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "points for thousands": GERMAN.replace("1200", "1.200").replace("2500,5", "2.500,50 €"),
    "spaces for thousands": GERMAN.replace("1200", "1\u00a0200"),
    "quoted decimal commas": CLEAN.replace("0.45", '"0,45"').replace("0.55", '"0,55"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line endings": CLEAN.replace("\n", "\r\n"),
    "old Mac line endings": CLEAN.replace("\n", "\r"),
    "a title": "Risk study, wave 2\n\n" + CLEAN,
    "a title and old Mac line endings": ("Risk study\n\n" + CLEAN).replace("\n", "\r"),
    "a padded title": "sep=;\nRisk study;;;;;;;\n" + GERMAN,
    "empty rows": CLEAN.replace("A\n", "A\n\n,,,,,,,\n  \n") + "\n\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "letter case": CLEAN.replace("a_x1", "A_X1").replace("choice", "Choice").replace(",A", ",a"),
    "percent signs": CLEAN.replace("0.45", "45%").replace("0.55", "55 %"),
    "currency": CLEAN.replace("1200", '"$1,200.00"').replace("-30", "-$30"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "accountants' negatives": CLEAN.replace("-30,0.55", "(30),0.55").replace("-30", "−30"),
    "fractions": CLEAN.replace(",0.5,", ",1/2,"),
    "single precision": CLEAN.replace("0.06", "0.05999999866").replace("0.94", "0.9399999976"),
    "words for blanks": CLEAN.replace("0.5,\n", "0.5,NA\n"),
}
REFUSED = {
    "another encoding": (CLEAN.replace("p1,", "é,").encode("cp1252"), "encoding="),
    "UTF-16": (CLEAN.encode("utf-16"), "encoding="),
    "an unquoted comma": (CLEAN.replace("1200,1,25", "1,200,1,25"), r"Row 1 \(line 2\).*quotes"),
    "an ambiguous comma": ('a_x1,a_p1,b_x1,b_p1,choice\n"1,200",1,5,1,A', "1200 or 1.2.*decimal="),
    "an ambiguous point": ("a_x1;a_p1;b_x1;b_p1;choice\n1.200;1;5;1;A", "1.2 or 1200.*decimal="),
    "percentages without a sign": (
        CLEAN.replace("0.45", "45").replace("0.55", "55"),
        "percentages",
    ),
    "a percentage among amounts": (CLEAN.replace("800", "15%"), "Row 2 .*percentage among"),
    "two currencies": (CLEAN.replace("800", "$800").replace(",50,", ",€50,"), "currencies"),
    "a repeated column": (CLEAN.replace("b_x2", "b_x1"), "2 columns named"),
    "a missing column": (CLEAN.replace("choice", "answer"), "no column 'choice'"),
    "no header": (CLEAN.split("\n", 1)[1], "no column"),
    "a note below the table": ("Title\n" + CLEAN + "\nSource: lab", r"Row 4 \(line 7\)"),
    "an empty file": ("", "empty"),
    "only a header": (CLEAN.split("\n")[0], "no answers"),
}


@pytest.mark.parametrize("form", ACCEPTED)
def test_accepted_forms_equal_the_clean_file(tmp_path, form):
    pd.testing.assert_frame_equal(
        read(tmp_path, ACCEPTED[form]).to_frame(), EXPECTED, atol=1e-15, rtol=0
    )


@pytest.mark.parametrize("form", REFUSED)
def test_refused_forms_name_the_cause(tmp_path, form):
    with pytest.raises(vb.InputError, match=REFUSED[form][1]):
        read(tmp_path, REFUSED[form][0])


def test_options_settle_what_is_ambiguous(tmp_path):
    assert read(tmp_path, REFUSED["UTF-16"][0], encoding="utf-16").to_frame().equals(EXPECTED)
    text = REFUSED["an ambiguous comma"][0]
    assert [read(tmp_path, text, decimal=mark)[0].a.mean for mark in ".,"] == [1200, 1.2]


def test_rounded_probabilities(tmp_path):
    assert vb.Lottery({1: 0.33, 2: 0.33, 3: 0.33}) == vb.Lottery(dict.fromkeys([1, 2, 3], 1 / 3))
    assert vb.Lottery({1: 0.13, 2: 0.88}).probabilities.sum() == pytest.approx(1)


def test_whole_numbers_name_people_with_or_without_a_point(tmp_path):
    text = CLEAN.replace("p1,1200", "1,1200").replace("p1,800", "1.0,800").replace("p2,50", "2,50")
    assert read(tmp_path, text).people == [1, 2]


def test_names_stay_what_they_are(tmp_path):
    text = CLEAN.replace("p1,1200", "007,1200").replace("p1,800", "7,800").replace("p2,50", "NA,50")
    assert read(tmp_path, text).people == ["007", "7", "NA"]


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "dta"])
def test_other_formats(tmp_path, kind):
    frame, path = pd.read_csv(io.StringIO(CLEAN)), tmp_path / f"choices.{kind}"
    if kind == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"Notes": ["pilot"]}).to_excel(book, sheet_name="about", index=False)
            frame.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    elif kind == "parquet":
        frame.to_parquet(path)
    else:
        frame.astype({"b_p1": "float32", "b_p2": "float32"}).fillna("").to_stata(
            path, write_index=False
        )
    pd.testing.assert_frame_equal(vb.read_choices(path).to_frame(), EXPECTED)
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(vb.InputError, match="Cannot read"):
        vb.read_choices(path)


def test_people_come_from_file_names(tmp_path):
    anonymous = "\n".join(line.partition(",")[2] for line in CLEAN.splitlines())
    for name in ("x7_run1.csv", "x7_run2.csv", "x8_run1.csv"):
        read(tmp_path, anonymous, name)
    assert vb.read_choices(tmp_path / "x*.csv").people == ["x7_run1", "x7_run2", "x8_run1"]
    assert vb.read_choices(tmp_path / "x*.csv", person_pattern=r"x(\d)").people == ["7", "8"]
    (tmp_path / "x8_run1.csv").write_text(anonymous.replace("0.06", "0.6"))
    with pytest.raises(vb.InputError, match=r"Row 2 \(line 3\) of x8_run1.csv"):
        vb.read_choices(sorted(tmp_path.iterdir()))


@pytest.mark.parametrize(
    "a", [[("__import__('os')", 1)], [("x/0", 1)], [("x", "rest"), (0, "rest")], "x", [("x", "x")]]
)
def test_bad_mappings(a):
    with pytest.raises(vb.InputError):
        vb.read_choices(pd.DataFrame({"x": [45], "choice": "A"}), a=a, b=[(0, 1)])


def test_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 2)
    with pytest.raises(vb.InputError, match="more than 2 rows"):
        read(tmp_path, CLEAN)
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(formats.MOST_BYTES + 1)
    with pytest.raises(vb.InputError, match="limit of 1 GB"):
        vb.read_choices(tmp_path / "huge.csv")


def test_mistakes_that_give_confident_wrong_answers_warn():
    gambles = pd.DataFrame({"gain": range(10, 30), "loss": 8, "respcat": [0, 1] * 10})
    with pytest.warns(vb.VnmBayesWarning, match="losses were saved as positive"):
        vb.read_choices(gambles, **TOM | {"b": [("gain", 0.5), ("loss", 0.5)]}, codes=TOM_CODES)
    with pytest.warns(vb.VnmBayesWarning, match="reversed"):
        flipped = vb.read_choices(person().to_frame(), codes={"A": "B", "B": "A"})
    with pytest.warns(vb.VnmBayesWarning):
        assert "reversed" in vb.fit_mle(flipped).flags


@given(
    st.floats(-1e9, 1e9).map(lambda x: round(x, 2)),
    st.sampled_from(["{:,.2f}", "${:,.2f}", "{:.2f} €"]),
)
def test_formatted_numbers_read_back(value, form):
    text = form.format(value)
    assert readings(text)["."] == readings(text.translate({44: 46, 46: 44}))[","] == value


@flags_allowed
@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.text(',;."\n\r\t%-e01 A\0', max_size=3)),
        max_size=5,
    )
)
def test_damaged_text_is_read_or_refused_but_never_crashes(tmp_path_factory, edits):
    text = CLEAN
    for position, insertion in edits:
        text = text[:position] + insertion + text[position + 1 :]
    with suppress(vb.InputError):
        choices = read(tmp_path_factory.mktemp("fuzz"), text)
        assert np.isfinite(choices.outcomes).all()
        np.testing.assert_allclose(choices.probabilities.sum(axis=-1), 1)


def assert_same_answers(found, expected):
    assert list(map(str, found.column("person"))) == list(map(str, expected.column("person")))
    np.testing.assert_array_equal(found.answers, expected.answers)
    for power in range(1, 6):  # equal moments, whatever the order of the branches
        moments = [(x.outcomes**power * x.probabilities).sum(axis=-1) for x in (found, expected)]
        np.testing.assert_allclose(*moments, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", ["tom2007", "garcia2022"])
def test_the_examples_equal_the_tidy_files(data, tidy, tmp_path, monkeypatch, name):
    monkeypatch.setenv("VNM_BAYES_EXAMPLES", str(data / "raw"))
    monkeypatch.setitem(examples.SOURCES, name, "http://127.0.0.1:9/")
    assert_same_answers(vb.load_example(name), tidy(name))


def test_examples_are_downloaded_once_and_checked(tmp_path, monkeypatch):
    text = "subject,format,p1,p2,n1,n2,choice\n1,symbolic,1,0.55,14,47,True\n"
    (tmp_path / "study.csv").write_text(text, newline="")
    listing = [("garcia2022.csv", hashlib.sha256(text.encode()).hexdigest(), "study.csv")]
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(
            examples.SOURCES, "garcia2022", f"http://127.0.0.1:{server.server_port}/"
        )
        monkeypatch.setattr(examples, "_listing", lambda: listing)
        monkeypatch.setenv("VNM_BAYES_EXAMPLES", str(tmp_path / "cache"))
        assert vb.load_example("garcia2022")[0].b == vb.Lottery({47: 0.55, 0: 0.45})
        (tmp_path / "study.csv").write_text("changed")
        assert len(vb.load_example("garcia2022")) == 1
        monkeypatch.setenv("VNM_BAYES_EXAMPLES", str(tmp_path / "empty"))
        with pytest.raises(vb.InputError, match="Could not get"):
            vb.load_example("garcia2022")
        server.shutdown()


def test_the_recipes_in_the_docs_read_the_raw_files(data, tidy, monkeypatch):
    from test_docs import blocks

    monkeypatch.chdir(data / "raw")
    names = {"vb": vb, "pd": pd}
    for block in blocks("docs/recipes.md"):
        exec(block, names)
    for name in ("tom2007", "rieskamp2008", "zhou_hey2018"):
        assert_same_answers(names[name], tidy(name))
    assert_same_answers(names["garcia2022"].select(format="symbolic"), tidy("garcia2022"))
    assert names["mturk"][0] == (vb.Lottery({102: 0.98, 0: 0.02}), vb.Lottery({1000: 0.1, 0: 0.9}))
    assert names["shared"].n_answers == 4
    assert names["shared"][0].a == vb.Lottery({10: 0.54, 20: 0.1, 30: 0.36})


def test_a_column_that_seems_to_name_people_warns():
    with pytest.warns(vb.VnmBayesWarning, match="person='Subject_ID'"):
        vb.read_choices(person().to_frame().assign(Subject_ID=[1, 2] * 150, id=range(300)))


def test_a_file_listed_twice_and_a_folder_are_refused(tmp_path):
    read(tmp_path, CLEAN)
    with pytest.raises(vb.InputError, match="listed twice"):
        vb.read_choices([tmp_path / "choices.csv", tmp_path / "*.csv"])
    with pytest.raises(vb.InputError, match="is a folder"):
        vb.read_choices(tmp_path)


def test_a_person_in_the_index_is_not_lost():
    assert vb.read_choices(EXPECTED.set_index("person")).people == ["p1", "p2"]


def test_a_long_file_keeps_its_labels(tmp_path):
    header, row = CLEAN.splitlines()[:2]
    rows = [row.replace("p1", name) for name in ["7"] * 200_000 + ["x", "007"]]
    assert read(tmp_path, "\n".join([header, *rows])).people == ["7", "x", "007"]
