import json
import subprocess
import sys
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from reference import flags_allowed, person, sure_things

import vnm_bayes as vb

SAVED = Path(__file__).parent / "saved"
# Their releases did not simulate a cut-off for the noisy end of the interval, which widens it.
SIMULATED_CUT_OFF = {"1-mle", "2-weighted"}


def reloaded(fit, folder):
    fit.save(folder / "fit.nc")
    return vb.load(folder / "fit.nc")


def test_a_loaded_fit_does_everything(fit, tmp_path):
    loaded = reloaded(fit, tmp_path)
    assert repr(loaded) == repr(fit) and loaded.details == fit.details
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary())
    assert loaded.to_datatree().equals(fit.to_datatree())
    assert repr(vb.error_bounds(loaded)) == repr(vb.error_bounds(fit))
    plausible = vb.confidence_set(loaded, level=0.8)
    assert (
        reloaded(plausible, tmp_path)
        .band([30])
        .equals(vb.confidence_set(fit, level=0.8).band([30]))
    )


@flags_allowed
def test_flags_assumptions_and_the_users_columns_survive(tmp_path):
    frame = (
        person(20)
        .to_frame()
        .assign(person="é/=x", when=pd.Timestamp("2020-01-01 10:30:00.250"), count=1.5)
    )
    frame["a/b"] = [None, *"x" * 19]
    for fit in (
        vb.fit_mle(vb.read_choices(frame), shape="s-shaped", lipschitz=0.02, domain=(-5, 120)),
        vb.fit_mle(sure_things((1, 0, "B"))),
    ):
        loaded = reloaded(fit, tmp_path)
        pd.testing.assert_frame_equal(loaded.choices.to_frame(), fit.choices.to_frame())
        assert (loaded.flags, loaded.assumptions, loaded.domain) == (
            fit.flags,
            fit.assumptions,
            fit.domain,
        )
        pd.testing.assert_frame_equal(loaded.band(), fit.band())


def test_an_interrupted_save_leaves_the_old_file(mle, tmp_path, monkeypatch):
    def interrupted(path, _):
        path.write_text("half")
        raise KeyboardInterrupt

    mle.save(tmp_path / "fit.nc")
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mle.save(tmp_path / "fit.nc")
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]
    assert vb.load(tmp_path / "fit.nc").sigma == mle.sigma


def test_files_that_cannot_be_used(posterior, tmp_path):
    path = tmp_path / "fit.nc"

    def refused(message):
        with pytest.raises(vb.InputError, match=message):
            vb.load(path)

    refused("no file")
    posterior.save(path)
    whole = path.read_bytes()
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] = 99
    refused("newer.*upgrade")
    middle = len(whole) // 2
    for content in (whole[:middle], whole[:middle] + bytes(50) + whole[middle + 50 :], b"a,b\n"):
        path.write_bytes(content)
        refused("truncated or damaged")
    xr.Dataset({"x": 1}).to_netcdf(path, engine="h5netcdf")
    refused("not saved by vnm_bayes")
    with pytest.raises(vb.InputError, match="Cannot write"):
        posterior.save(tmp_path / "missing" / "fit.nc")


@flags_allowed
def test_columns_that_parquet_refuses_are_saved(tmp_path):
    frame = person(20).to_frame().assign(code=[10**23 + row for row in range(20)])
    fit = vb.fit_mle(vb.read_choices(frame), sigma=0.2)
    loaded = reloaded(vb.confidence_set(fit, level=np.float32(0.9)), tmp_path)
    assert list(map(int, loaded.choices.column("code"))) == frame["code"].tolist()
    assert loaded.level == pytest.approx(0.9)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_gives_an_error_and_leaves_the_old_file(mle, tmp_path):
    mle.save(tmp_path / "fit.nc")
    script = (
        "import resource, vnm_bayes as vb; fit = vb.load('fit.nc')\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)); fit.save('fit.nc')"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 1 and b"InputError: Cannot write" in done.stderr
    assert [vb.load(path).sigma for path in tmp_path.iterdir()] == [mle.sigma]


def test_arviz_opens_a_saved_posterior(posterior, tmp_path):
    posterior.save(tmp_path / "fit.nc")
    with az.from_netcdf(tmp_path / "fit.nc") as tree:
        utility = tree["posterior"]["utility"]
        expected = posterior.utility(utility["outcome"])
        assert utility.mean(["chain", "draw"]).to_numpy() == pytest.approx(expected)
        assert az.summary(tree)["r_hat"].astype(float).max() <= 1.01


@flags_allowed
@pytest.mark.parametrize("path", sorted(SAVED.glob("*.nc")), ids=lambda path: path.stem)
@pytest.mark.parametrize("saved_again", [False, True])
def test_files_of_every_format_version_give_what_their_release_gave(path, saved_again, tmp_path):
    saved, expected = vb.load(path), json.loads((SAVED / "released.json").read_text())[path.stem]
    saved = reloaded(saved, tmp_path) if saved_again else saved
    fit = getattr(saved, "typical", saved)
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"])
    assert fit.predict()[:5] == pytest.approx(expected["predictions"])
    table = fit.summary(fit.domain.quartiles)
    assert list(table.index) == list(expected["summary"])
    for name, (estimate, *ends) in expected["summary"].items():
        assert table["estimate"][name] == pytest.approx(estimate, nan_ok=True), name
        # The ends of an MLE's intervals are not saved, but searched for again, and more closely.
        width = np.ptp([x for x in (estimate, *ends) if np.isfinite(x)] or 0) * (
            fit.method == "MLE"
        )
        found = table.loc[name][1:].tolist()
        if path.stem in SIMULATED_CUT_OFF and name == "precision":
            assert 0 <= found.pop(0) <= ends.pop(0)
        if path.stem in SIMULATED_CUT_OFF and name == "sigma":
            assert found.pop() >= ends.pop()
        assert found == pytest.approx(ends, abs=0.03 * width + 1e-6), name
    for name, draws in expected.get("draws", {}).items():
        found = fit.to_datatree([10, 50])["posterior"][name][-1, -3:]
        assert found.to_numpy().ravel() == pytest.approx(draws)
    if fit is not saved:
        assert saved.spread(saved.domain.quartiles).to_numpy().ravel() == pytest.approx(
            expected["spread"]
        )
        people = vb.prior_draws([10, 50], domain=saved.domain, prior=saved, draws=50_000, seed=1)
        assert people.median().tolist() == pytest.approx(expected["prior"], rel=0.02)
