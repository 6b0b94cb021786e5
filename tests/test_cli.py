import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from reference import person

import vnm_bayes as vb
from vnm_bayes.cli import main


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_demo(tmp_path, capsys):
    assert main(["demo"]) == 0
    out, err = capsys.readouterr()
    assert all(word in out for word in ("MLE", "posterior", "vacuous", "stocks", str(tmp_path)))
    assert "warning" not in err
    assert (tmp_path / "vnm-bayes-demo.png").read_bytes().startswith(b"\x89PNG")


def test_fit_writes_fits_a_table_and_a_page_in_which_names_stay_text(tmp_path):
    name = "=1+1<script>alert(1)</script>"
    person().to_frame().assign(person=[name, "other"] * 150).to_csv("study.csv", index=False)
    assert main(["fit", "study.csv", "--person", name, "--out", "out"]) == 0
    page, table = (tmp_path / "out/report.html").read_text(), pd.read_csv("out/estimates.csv")
    assert "<script" not in page and "&lt;script" in page and 'src="http' not in page
    assert set(table["person"]) == {"'" + name}
    assert main(["fit", "study.csv", "--person", "other", "--method", "mle", "--out", "out"]) == 1
    for method in ("MLE", "posterior"):
        row = table.query("method == @method and quantity == 'sigma'")
        assert row["estimate"].item() == pytest.approx(vb.load(f"out/{method.lower()}.nc").sigma)


def test_fit_takes_a_mapping_and_keeps_earlier_results(tmp_path):
    frame = pd.DataFrame(
        {"gain": [10, 20, 30] * 4, "loss": [5, 15] * 6, "take": [1, 0, 1, 1, -1, 0] * 2}
    )
    frame.to_csv("raw.csv", index=False)
    command = (
        "fit raw.csv --a gain:1/2,-loss:rest --b 0:1 --choice take --codes 1=A,0=B,-1= --method mle"
    )
    assert main(command.split()) == main(command.split()) == 0
    loaded = vb.load("vnm-bayes-raw-2/mle.nc").choices
    assert (loaded.n_answers, loaded[0].a) == (10, vb.Lottery({10: 0.5, -5: 0.5}))
    assert (tmp_path / "vnm-bayes-raw" / "report.html").exists()


def test_portfolio(posterior, capsys):
    posterior.save("fit.nc")
    returns = np.random.default_rng(0).normal(0.5, 5, (120, 2))
    pd.DataFrame(returns, columns=["@x", "$y^$"]).to_csv("returns.csv", index=False)
    command = (
        "portfolio fit.nc returns.csv --wealth 40 --outcomes wealth --horizon 6 --max-weight 0.7"
    )
    assert main(command.split()) == 1
    assert "with --units percent, or" in capsys.readouterr().err
    assert (
        main([*command.split(), "--units", "percent", "--out", "w.csv", "--figure", "w.png"]) == 0
    )
    scenarios = vb.read_returns(returns, units="percent", horizon=6)
    expected = vb.optimize_portfolio(
        posterior, scenarios, wealth=40, outcomes="wealth", max_weight=0.7
    )
    table = pd.read_csv("w.csv")
    assert table["weight"].tolist() == pytest.approx(expected.weights.tolist(), abs=1e-3)
    assert table["asset"][0] == "'@x"


def test_bad_input_exits_with_a_message_and_no_traceback(tmp_path):
    (tmp_path / "bad.csv").write_text("a_x1,a_p1,b_x1,b_p1,choice\n1,0.9,2,1,A\n")
    done = subprocess.run(
        [sys.executable, "-m", "vnm_bayes", "fit", "bad.csv"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert (
        done.stderr.startswith("error: Row 1 (line 2) of bad.csv")
        and "Traceback" not in done.stderr
    )
    assert list(tmp_path.iterdir()) == [tmp_path / "bad.csv"]
