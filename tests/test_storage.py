from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from reference import flags_allowed, person, sure_things

import vnm_bayes as vb

SAVED = Path(__file__).parent / "saved"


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
    def interrupted(self, path, **_):
        Path(path).write_text("half")
        raise KeyboardInterrupt

    mle.save(tmp_path / "fit.nc")
    monkeypatch.setattr(xr.DataTree, "to_netcdf", interrupted)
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


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.nc")), ids=lambda path: path.stem)
def test_files_of_every_format_version_still_open(path):
    saved = vb.load(path)
    band = getattr(saved, "typical", saved).band([10, 50])
    expected = pd.read_csv(SAVED / "bands.csv", index_col=[0, 1]).loc[path.stem]
    np.testing.assert_allclose(band, expected, atol=1e-3)
