"""The cache of compiled densities, on a density so small that it compiles in seconds."""

import os
import subprocess
import sys

import numpy as np
import pytensor
import pytest

from vnm_bayes.backends import compiling

SCRIPT = """
from vnm_bayes.backends import compiling, nuts
import os, sys; sys.path.insert(0, os.getcwd())  # as in a notebook
def density(point, xp):  # {comment}
    return -((point[0] - xp.asarray({centre})) ** 2) / 2
code = compiling.compiled(density, progress=True)
settings = dict(draws=2000, tune=200, chains=1, seed=1, progress_bar=False)
print(nuts.run(code, 1, lambda rng: rng.normal(size=1), **settings)["point"].mean())
"""


def sampled(folder, centre=3.0, comment="", **environment):
    """In a new process: the draws' mean, and whether it compiled."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", SCRIPT.format(centre=centre, comment=comment)],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return float(done.stdout), "Compiling" in done.stderr


@pytest.mark.slow
def test_the_cache_is_where_pytensor_says_and_damage_costs_only_time(tmp_path):
    (tmp_path / "struct.py").write_text("open('ran', 'w'); raise SystemExit(1)")
    (tmp_path / "scratch").mkdir()
    flags = f"base_compiledir={tmp_path / 'cache'},floatX=float32"
    settings = {"PYTENSOR_FLAGS": flags, "TMPDIR": str(tmp_path / "scratch")}
    first, compiled = sampled(tmp_path, **settings)
    assert compiled and first == pytest.approx(3, abs=0.15)
    assert not (tmp_path / "ran").exists() and not list((tmp_path / "scratch").iterdir())

    other, compiled = sampled(tmp_path, -5.0, "other data, and a comment", **settings)
    assert not compiled and other == pytest.approx(-5, abs=0.15)

    machine_code = list((tmp_path / "cache").rglob("*.nb?"))
    assert machine_code
    for path in machine_code:
        path.write_bytes(path.read_bytes()[:100])
    assert sampled(tmp_path, **settings) == (first, True)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="home is not set by HOME")
def test_a_home_that_cannot_be_written_does_no_harm(tmp_path):
    (tmp_path / "file").touch()
    mean = sampled(tmp_path, HOME=str(tmp_path / "file" / "home"), PYTENSOR_FLAGS="")[0]
    assert mean == pytest.approx(3, abs=0.15)


def test_the_key_follows_the_formula_and_the_settings_and_not_the_data(monkeypatch):
    keys = []
    monkeypatch.setattr(compiling, "_loaded", {})
    monkeypatch.setattr(compiling, "_cached", lambda folder, *_: keys.append(folder.name))

    def compile_with(power=2.0, data=(1.0, 2.0)):
        compiling.compiled(
            lambda x, xp: -(xp.abs(x - xp.asarray(np.array(data))) ** power).sum(), False
        )
        return len(keys)

    assert [compile_with(), compile_with(data=(5.0,) * 7), compile_with(2 + 1e-12)] == [1, 1, 2]
    with pytensor.config.change_flags(numba__fastmath=False):
        assert compile_with() == 3
