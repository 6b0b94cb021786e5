"""What the user declares beats any default, labels are text, and each person counts once."""

import bz2
import gzip
import lzma
import re
import shutil
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import person

import vnm_bayes as vb
from vnm_bayes.data import formats


def table(**columns):
    rows = {"a_x1": [10, 20, 5, 15], "a_p1": 1, "b_x1": 0, "b_p1": 0.5, "b_x2": 40, "b_p2": 0.5}
    return pd.DataFrame(rows | {"choice": ["A", "B", "B", "A"]} | columns)


def saved(folder, frame, name="choices.csv", **options):
    frame.to_csv(folder / name, index=False, **options)
    return folder / name


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("+", "-"),
        ("Some", "None"),
        ("NA", "."),
        ("1.1", "1.10"),
        ("01", "1"),
        ("x", "X"),
        ("y", ""),
    ],
)
@pytest.mark.parametrize("sep", [",", ";"])
def test_declared_codes_beat_the_words_for_a_blank(tmp_path, a, b, sep):
    path = saved(tmp_path, table(choice=[a, b, b, a]), sep=sep)
    assert vb.read_choices(path, codes={a: "A", b: "B"}).answers.tolist() == [1, 0, 0, 1]


def test_a_declared_role_or_decimal_mark_beats_the_default(tmp_path):
    choices = vb.read_choices(table().rename(columns={"choice": "person"}), choice="person")
    assert (choices.people, choices.n_answers) == ([], 4)
    path = saved(tmp_path, table(b_x2="1.200", b_p1="1/2", b_p2="1/2"), sep="\t")
    assert vb.read_choices(path, decimal=",").domain == (0, 1200)


@pytest.mark.parametrize(
    "labels",
    [
        ("None", "Some"),
        ("None", "10"),
        ("NA", "EU"),
        ("20.20", "80.20"),
        ("1.1", "1.10"),
        ("1e3", "2"),
    ],
)
def test_labels_stay_as_they_are_written(tmp_path, labels):
    choices = vb.read_choices(saved(tmp_path, table(group=labels * 2, person=labels * 2)))
    assert choices.column("group").tolist() == [*labels, *labels]
    assert choices.people == list(labels)
    assert choices.select(group=labels[1]).answers.tolist() == [0, 1]


def test_measurements_are_still_numbers(tmp_path):
    times = [f"{n / 20:.2f}" for n in range(300)]
    extra = {"rt": times, "age": [26, "NA", 30] * 100, "left": ["TRUE", "FALSE"] * 150}
    frame = person().to_frame().assign(**extra, fee=["0.50", "1.00"] * 150, person=1)
    choices = vb.read_choices(saved(tmp_path, frame))
    np.testing.assert_allclose(choices.column("rt"), np.arange(300) / 20)
    assert choices.column("age").mean() == 28
    assert len(choices.select(left=True)) == len(choices.select(fee=0.5)) == 150


def test_a_number_selects_cells_with_a_decimal_comma():
    choices = person(4).with_columns(pd.DataFrame({"fee": ["0,50", "0,50", "1,200", "none"]}))
    assert len(choices.select(fee=0.5)) == len(choices.select(fee="0.5")) == 2
    with pytest.raises(vb.InputError, match="No row has fee"):
        choices.select(fee=1.2)  # the cell may mean twelve hundred


@given(st.lists(st.text("019.e-", min_size=1, max_size=25), min_size=4, max_size=4))
def test_people_are_the_same_in_one_file_as_in_two(tmp_path_factory, names):
    folder, frame = tmp_path_factory.mktemp("people"), table(person=names)
    halves = [saved(folder, frame[:2], "1.csv"), saved(folder, frame[2:], "2.csv")]
    people = vb.read_choices(halves).column("person").tolist()
    assert people == vb.read_choices(saved(folder, frame)).column("person").tolist()
    assert list(map(str, people)) == [re.sub(r"^(-?\d+)\.0$", r"\1", name) for name in names]


def test_ids_are_typed_once_for_all_files(tmp_path):
    first = saved(tmp_path, table(person=["09", "09", "10", "10"], Arm="x"))
    choices = vb.read_choices([first, table(person=[10, 10, 11, 11], arm="x")])
    assert choices.people == ["09", "10", "11"]
    assert (len(choices.select(person=10)), len(choices.select(arm="x"))) == (4, 8)


def test_what_no_one_can_see_splits_no_one(tmp_path):
    names = ["Zo\u00eb Li", "Zo\u00eb\u00a0Li", "Zoe\u0308  Li\u00a0", "\u200bZo\u00eb Li"]
    choices = vb.read_choices(saved(tmp_path, table(person=names, site=names)))
    assert choices.people == names[:1] and len(choices.select(site=names[1])) == 4
    with pytest.warns(vb.VnmBayesWarning, match="'p1' and 'P1' count as two"):
        vb.read_choices(table(person=["p1", "P1"] * 2))


def test_a_copy_is_refused_in_any_form(tmp_path):
    frame = person(40).to_frame().assign(person=np.arange(40) // 20, rt=np.linspace(1, 2, 40))
    original = saved(tmp_path, frame)
    frame[::-1].to_excel(tmp_path / "backup.xlsx", index=False)
    for copy in (tmp_path / "backup.xlsx", saved(tmp_path, frame[:20], "early.csv", sep="\t")):
        with pytest.raises(vb.InputError, match=f"Every row of {copy.name} is also in choices.csv"):
            vb.read_choices([original, copy])
    retest = [frame.assign(session=session) for session in (1, 2)]
    assert vb.read_choices(retest).n_answers == 80


@pytest.mark.parametrize(
    "names",
    [("p1", "p1 (2)"), ("p1", "Copy of p1"), ("p1", "old/p1"), ("sub-01_run-1", "sub-01_run-2")],
)
def test_a_copy_is_refused_where_names_give_the_people(tmp_path, names):
    (tmp_path / "old").mkdir()
    paths = [saved(tmp_path, person(10).to_frame(), f"{name}.csv") for name in names]
    with pytest.raises(vb.InputError, match="seems to be a copy"):
        vb.read_choices(paths)


def test_two_people_may_answer_alike(tmp_path):
    frame = person(40).to_frame()
    paths = [saved(tmp_path, frame, f"{name}.csv") for name in ("p1", "p12")]
    assert vb.read_choices(paths).people == ["p1", "p12"]
    assert vb.read_choices([frame.assign(person=name) for name in "xy"]).people == ["x", "y"]


def test_interviews_on_different_domains_are_joined_only_on_request(tmp_path):
    for name, high in (("ann", 100), ("bo", 5000)):
        interview = vb.Interview((0, high), path=tmp_path / f"{name}.csv", seed=1)
        interview.ask()
        interview.answer("A")
    with pytest.raises(vb.InputError, match=r"ann.csv .*\(0, 100\), and bo.csv .*5000.*domain="):
        vb.read_choices(tmp_path / "*.csv")
    assert vb.read_choices(tmp_path / "*.csv", domain=(0, 5000)).people == ["ann", "bo"]
    with pytest.raises(vb.InputError, match=r"bo.csv .*5000.*choices.csv has answers on \(0, 40\)"):
        vb.read_choices([saved(tmp_path, table()), tmp_path / "bo.csv"])


@pytest.mark.parametrize("share", [1, 0.7])
def test_people_are_noticed_under_any_heading(tmp_path, share):
    asked = person(30).to_frame()
    people = [
        asked.sample(frac=share, random_state=n).assign(sex=n % 2, ppt=f"5f{n}c") for n in range(8)
    ]
    frame = pd.concat(people).assign(trial=lambda rows: rows.groupby("ppt").cumcount())
    waves = [saved(tmp_path, frame.assign(wave=n), f"wave{n}.csv") for n in (1, 2)]
    for source in (frame, frame.sample(frac=1, random_state=0), waves):
        with pytest.warns(vb.VnmBayesWarning, match="person='ppt'"):
            vb.read_choices(source)


@given(st.integers(0, 1000))
def test_one_persons_other_columns_do_not_warn(seed):
    rng = np.random.default_rng(seed)
    frame = pd.concat([person(30).to_frame()] * 6, ignore_index=True)
    extra = {"side": rng.choice(["L", "R"], 180), "rating": rng.integers(7, size=180)}
    frame = frame.assign(**extra, item=np.arange(180) % 30, key=frame["choice"])
    assert vb.read_choices(frame).people == []


def test_a_real_response_time_is_not_taken_for_a_person(data):
    frame = pd.read_csv(data / "published" / "frydman_jin2022.csv")
    assert vb.read_choices(frame.drop(columns=["person", "high", "highfirst"])).people == []


def workbook(folder, **cells):
    table(person="x", note="fine").to_excel(folder / "book.xlsx", index=False)
    book = openpyxl.load_workbook(folder / "book.xlsx")
    for cell, value in cells.items():
        book.active[cell] = value
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def with_result(path, attributes, result):
    """Give a workbook's formula a saved result."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            formula = r"(><f>.*?</f>)<v ?(/>|></v>)"
            archive.writestr(name, re.sub(formula, rf"{attributes}\1<v>{result}</v>", text))
    return path


@pytest.mark.parametrize("cell", ["A3", "G3", "H3"])
@pytest.mark.parametrize("value", ["#REF!", "#N/A", "#DIV/0!", "=A2+10"])
def test_broken_cells_of_a_workbook_are_named(tmp_path, cell, value):
    with pytest.raises(vb.InputError, match=f"Cell {cell} .*{re.escape(value)}"):
        vb.read_choices(workbook(tmp_path, **{cell: value}))
    assert vb.read_choices(workbook(tmp_path, I3=value)).column("note")[1] == value


def test_calculated_formulas_are_read_and_placeholders_are_not(tmp_path):
    assert vb.read_choices(with_result(workbook(tmp_path, A3="=A2+11"), "", 21))[1].a.mean == 21
    assert vb.read_choices(with_result(workbook(tmp_path, G3='=""'), ' t="str"', "")).n_answers == 3
    with pytest.raises(vb.InputError, match="never calculated"):
        vb.read_choices(with_result(workbook(tmp_path, A3="=A2+11"), "", 0))
    with pytest.raises(vb.InputError, match=r"names no person.*#REF!"):
        vb.read_choices(saved(tmp_path, table(person=["x", "#REF!"] * 2)))


@pytest.mark.parametrize("codes", [{1: "A", 2: "B"}, {"safe": "A", "risky": "B"}])
def test_statas_values_and_their_labels_both_serve(tmp_path, codes):
    labels = {
        "choice": {1: "safe", 2: "risky"},
        "arm": {0: "control", 1: "treated"},
        "mood": {1: "other", 2: "other"},
        "b_x1": {0: "nothing"},
    }
    frame = table(choice=[1, 2, 2, 1], arm=[0, 0, 1, 1], mood=[1, 2, 1, 2], person=1)
    frame["a_x1"] = pd.Categorical(frame["a_x1"].astype(str))
    frame.to_stata(tmp_path / "study.dta", write_index=False, value_labels=labels)
    choices = vb.read_choices(tmp_path / "study.dta", codes=codes)
    read = choices.to_frame().drop(columns=["person", "arm", "mood"])
    assert read.equals(vb.read_choices(table()).to_frame())
    assert (len(choices.select(arm="treated")), len(choices.select(mood=2))) == (2, 2)


@pytest.mark.parametrize("kind", ["sparse", "nullable", "categorical", "arrow"])
def test_any_type_of_column_gives_the_same_choices(kind):
    frame = table(person=[1, 1, 2, 2], rare=[1.0, None, None, None], b_x3=np.nan, b_p3=np.nan)
    converted = {
        "sparse": frame.apply(pd.arrays.SparseArray),
        "nullable": frame.convert_dtypes().astype({"rare": "Float64", "a_x1": "Float64"}),
        "categorical": frame.astype("category"),
        "arrow": frame.convert_dtypes(dtype_backend="pyarrow"),
    }[kind]
    found, expected = (vb.read_choices(one).to_frame() for one in (converted, frame))
    assert found.pop("rare").isna().tolist() == expected.pop("rare").isna().tolist()
    assert found.to_csv() == expected.to_csv()


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst", "zip"])
def test_compressed_files_open(tmp_path, monkeypatch, kind):
    content, path = saved(tmp_path, table(), sep=";").read_bytes(), tmp_path / f"ann.csv.{kind}"
    packers = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
    if kind == "zip":
        shutil.make_archive(tmp_path / "ann.csv", "zip", tmp_path, "choices.csv")
    else:
        path.write_bytes(packers.get(kind, lambda x: pyarrow.compress(x, "zstd", True))(content))
    assert (
        vb.read_choices([path]).to_frame().equals(vb.read_choices(table(person="ann")).to_frame())
    )
    with monkeypatch.context() as small:
        small.setattr(formats, "MOST_BYTES", len(content) - 1)
        with pytest.raises(vb.InputError, match="limit"):
            vb.read_choices(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(vb.InputError, match="Cannot read"):
        vb.read_choices(path)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("study.feather", pd.DataFrame.to_feather),
        ("study.pkl", pd.DataFrame.to_pickle),
        ("study.json", pd.DataFrame.to_json),
        ("study.csv", pd.DataFrame.to_parquet),
        ("study.sav", lambda _, path: path.write_bytes(b"$FL2 SPSS \xe9\0\0")),
    ],
)
def test_another_format_is_not_blamed_on_its_encoding(tmp_path, name, write):
    write(table(), tmp_path / name)
    with pytest.raises(vb.InputError, match="format that is not read") as caught:
        vb.read_choices(tmp_path / name)
    assert "encoding" not in str(caught.value)
