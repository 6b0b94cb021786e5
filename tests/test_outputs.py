"""Nothing that is written costs the user a file."""

import errno
import io
import os
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from reference import person

import vnm_bayes as vb
from vnm_bayes import parallel
from vnm_bayes.cli import main
from vnm_bayes.files import atomic

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links or pipes")
FIT = ["fit", "--method", "mle"]
INVEST = ["portfolio", "fit.nc", "returns.csv", "--wealth", "50", "--outcomes", "wealth"]


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A report's other models take most of a small fit's time, and write nothing.
    monkeypatch.setattr("vnm_bayes.report.pages._alternatives", lambda _: None)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    person().to_frame().assign(person=["\u0141ucja", "bo"] * 150).to_csv("people.csv", index=False)
    Path("returns.csv").write_text("stocks\n0.3\n-0.2\n")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(command, message, capsys):
    before = contents()
    assert main(command) == 1
    assert message in capsys.readouterr().err and contents() == before


@pytest.mark.parametrize("source", ["people.csv", "p*.csv", "~/people.csv"])
@pytest.mark.parametrize("out", [".", "~", "missing/.."])
def test_a_fit_never_replaces_its_answers(source, out, capsys):
    assert_refused([*FIT, source, "--out", out], "would overwrite", capsys)


@posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_nor_through_a_link(link, tmp_path, capsys):
    os.mkdir("out")
    link(tmp_path / "people.csv", "out/report.html")
    assert_refused([*FIT, "people.csv", "--out", "out"], "would overwrite", capsys)


def test_a_file_that_only_has_a_results_name_is_kept(capsys):
    Path("copy.csv").write_bytes(Path("people.csv").read_bytes())
    assert_refused([*FIT, "copy.csv", "--out", "."], "no earlier result", capsys)
    Path("runs.csv").write_text("mine")
    assert_refused(["reproduce", "--quick", "--out", "."], "no earlier result", capsys)


@pytest.mark.parametrize(
    "command",
    [
        [*INVEST, "--out", "./returns.csv"],
        [*INVEST, "--out", "~/fit.nc"],
        [*INVEST, "--out", "w.png", "--figure", "./w.png"],
        ["interview", "returns.csv", "--domain", "0", "100", "--returns", "./returns.csv"],
    ],
)
def test_no_other_command_replaces_a_file_that_it_uses(command, mle, capsys):
    mle.save("fit.nc")
    assert_refused(command, "would overwrite", capsys)


def test_a_folder_holds_one_fit_even_if_the_next_fails(monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    command = [*FIT, "people.csv", "--out", "out"]
    assert main([*command, "--pooled"]) == main([*command, "--person", "bo"]) == 0
    assert vb.load("out/mle.nc").choices.people == ["bo"]
    assert_refused(command, "holds an earlier", capsys)
    assert_refused([*INVEST, "--out", "out/estimates.csv"], "results of a fit", capsys)
    monkeypatch.setattr("vnm_bayes.cli.person.write_person", full)
    assert_refused([*command, "--pooled"], "No space left", capsys)


def test_the_command_line_takes_the_dates(mle, capsys):
    mle.save("fit.nc")
    Path("returns.csv").write_text("when,fund\n05/01/20,100\n04/02/20,102\n03/03/20,104\n")
    command = [*INVEST, "--units", "prices"]
    assert_refused(command, "--date-format %d/%m/%Y, or give --no-date", capsys)
    for options in (["--date", "when", "--date-format", "%d/%m/%y"], ["--no-date"]):
        assert main([*command, *options]) == 0
        assert "means of 1.98%" in capsys.readouterr().out


def test_a_terminal_that_lacks_a_letter_loses_no_result(monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main([*FIT, "people.csv", "--out", "\u0141"]) == 0
    assert "\u0141ucja" in pd.read_csv("\u0141/people.csv")["person"].tolist()


@posix
def test_a_closed_pipe_loses_no_result():
    command = [sys.executable, "-m", "vnm_bayes", *FIT, "people.csv", "--pooled", "--out", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        running.stdout.close()
    assert running.returncode == 0 and Path("out/mle.nc").exists()


def write(path, text):
    with atomic(path) as scratch:
        scratch.write_text(text)


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_a_replaced_file_keeps_its_mode_and_its_links(mode):
    write("new", "first")
    assert os.stat("new").st_mode == os.stat("returns.csv").st_mode
    os.chmod("new", mode)
    os.symlink("new", "link")
    write("link", "second")
    assert (stat.S_IMODE(os.stat("new").st_mode), Path("new").read_text()) == (mode, "second")


@posix
def test_the_file_is_synced_before_its_rename_and_the_folder_after(monkeypatch):
    synced = []

    def record(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), Path("new").exists()))

    monkeypatch.setattr(os, "fsync", record)
    write("new", "text")
    assert synced == [(False, False), (True, True)]


def test_a_full_disk_leaves_the_old_file(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(vb.InputError, match=r"returns\.csv: No space left"):
        write("returns.csv", "new")
    assert contents() == before


@posix
def test_only_a_file_is_replaced():
    os.mkfifo("pipe")
    with pytest.raises(vb.InputError, match="folder or a device"):
        write("pipe", "text")


def test_a_log_gets_a_plain_line_a_minute(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    monkeypatch.setattr(parallel, "monotonic", lambda: clock[0])
    for _ in parallel.tracked(range(150), "Rounds", True):
        clock[0] += 1
    assert capsys.readouterr().err == "".join(
        f"Rounds: {60 * minute + 1} of 150 after 0{minute}:01\n" for minute in range(3)
    )


def test_terminals_and_notebooks_are_interactive(monkeypatch):
    monkeypatch.setattr("sys.stderr", io.StringIO())
    assert not parallel.interactive()
    with monkeypatch.context() as notebook:
        shell = SimpleNamespace(kernel=object())
        notebook.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
        assert parallel.interactive()
    monkeypatch.setattr("sys.stderr", SimpleNamespace(isatty=lambda: True))
    assert parallel.interactive()
