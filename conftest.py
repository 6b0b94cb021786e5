"""Fixtures for the tests, and the names that the docstrings' examples use."""

import os
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import vnm_bayes as vb
from vnm_bayes.data.examples import SOURCES

# For pytest's workers, which start later and have a core each.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
plt.switch_backend("agg")
settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# `pytest -m quick` runs these files, without the tests that sample.
QUICK = "choices docstrings files golden intervals mle package surveys"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        listed = item.path.stem in {f"test_{name}" for name in QUICK.split()}
        if listed and "posterior" not in item.fixturenames and not item.get_closest_marker("slow"):
            item.add_marker("quick")


@pytest.fixture(scope="session")
def choices():
    """2,000 answers by a person with u = sqrt(x / 100) and sigma = 0.1."""
    questions = vb.random_questions(2000, outcomes=21, domain=(0, 100), seed=1)
    return vb.simulate(lambda x: np.sqrt(x / 100), sigma=0.1, questions=questions, seed=1)


@pytest.fixture(scope="session")
def mle(choices):
    return vb.fit_mle(choices, shape="concave")


@pytest.fixture(scope="session")
def posterior(choices):
    return vb.fit_bayes(choices, shape="concave", seed=1, progress=False)


@pytest.fixture(scope="session", params=["mle", "posterior"])
def fit(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def study(choices):
    """600 of those answers, as if by three people."""
    return vb.read_choices(choices[:600].to_frame().assign(person=np.arange(600) % 3 + 1))


@pytest.fixture(scope="session")
def population(study):
    return vb.fit_population(study, shape="increasing", seed=1, progress=False)


@pytest.fixture(scope="session")
def portfolio(posterior):
    returns = np.random.default_rng(1).normal([0.03, 0.02], [0.2, 0.15], (200, 2)).clip(-0.5, 0.5)
    return vb.optimize_portfolio(posterior, returns, wealth=50, outcomes="wealth")


@pytest.fixture(scope="session")
def data():
    if "VNM_BAYES_DATA" not in os.environ:
        pytest.skip("VNM_BAYES_DATA does not name the folder of real data")
    return Path(os.environ["VNM_BAYES_DATA"]).resolve()


@pytest.fixture(scope="session")
def tidy(request):
    """Reads a real study. Without that folder, those that may be downloaded can still be had."""

    @cache
    def read(name):
        downloading = "VNM_BAYES_EXAMPLES" in os.environ and "VNM_BAYES_DATA" not in os.environ
        if downloading and name in SOURCES:
            return vb.load_example(name)
        return vb.read_choices(request.getfixturevalue("data") / "tidy" / f"{name}.csv")

    return read


@pytest.fixture(autouse=True)
def _examples(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(vb=vb, np=np, pd=pd, folder=request.getfixturevalue("tmp_path"))
        source = "".join(example.source for example in request.node.dtest.examples)
        for name in ("choices", "mle", "posterior", "study", "population", "portfolio"):
            if name in source:
                doctest_namespace[name] = request.getfixturevalue(name)
    yield
    plt.close("all")
