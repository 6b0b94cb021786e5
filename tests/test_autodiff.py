"""Tapes and their kernel, against NumPy, SciPy and finite differences."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, special

import vnm_bayes as vb
from vnm_bayes.autodiff.traced import FUNCTIONS, record

KNOWN = np.linspace(-2, 3, 6).reshape(2, 3)
MATRIX = sparse.csr_array(np.array([[0, 2.0, 0, 0, 0, -1], [0] * 6, [1, 1, 1, 0, 0, 3]]))
# Each takes and gives an array of shape (2, 3).
STEPS = {
    "arithmetic": lambda x, xp: (1 - x) * KNOWN / (3 + x * x) - -x,
    "a traced number": lambda x, xp: x * x[0, 1] + x[1, 2],
    "rows and columns": lambda x, xp: (
        x[:, :1] * x[0] + x.sum(axis=0) - x.sum(axis=1, keepdims=True)
    ),
    "indexing": lambda x, xp: x.T.ravel()[[5, 0, 0, 3, 3, 1]].reshape(2, 3)[::-1],
    "joining": lambda x, xp: xp.concatenate(
        [xp.zeros_like(x[:, :1]), xp.stack([x[1], KNOWN[0]])[:, 1:]], axis=1
    ),
    "products": lambda x, xp: x @ (KNOWN.T @ KNOWN) / 9 + x[0] @ x[1] + xp.vecdot(x, x, axis=0),
    "traced matrices": lambda x, xp: KNOWN[:, :2] @ x + x[:, 1:] @ x,
    "sparse": lambda x, xp: (
        x + (MATRIX @ x.ravel() if xp is np else xp.sparse_product(MATRIX, x.ravel()))
    ),
    "cumsum": lambda x, xp: xp.cumsum(x, axis=0) - xp.cumsum(x, axis=-1),
    "softmax": lambda x, xp: (
        (e := xp.exp(x - x.max(axis=-1, keepdims=True))) / e.sum(axis=-1)[:, None]
    ),
    "powers": lambda x, xp: x**3 / 9 + (1 + xp.square(x)) ** -2 + xp.sqrt(2 + xp.tanh(x)) + 1.5**x,
    "a base of 0": lambda x, xp: np.maximum(KNOWN, 0) ** (0.5 + xp.logaddexp(0, x)) / 9,
    "logs": lambda x, xp: xp.log(1 + x * x) + xp.log1p(xp.exp(x)) + xp.logaddexp(x, x[::-1]),
    "hyperbolic": lambda x, xp: xp.sinh(x / 3) + xp.arcsinh(x) + xp.expm1(-xp.abs(x + 0.01)),
    "limits": lambda x, xp: xp.clip(x, -0.51, 1.01) + xp.maximum(x, KNOWN + 0.01) * xp.sign(x - 9),
    "conditions": lambda x, xp: xp.where(
        (x >= 0.11) & ~(x > 1.1) | (x == 9) | (x <= -1.1), x, 2 * x
    ),
    "an undefined side": lambda x, xp: xp.where(
        x > 0.11, xp.log(x), xp.where(KNOWN < 0, x, KNOWN ** xp.tanh(x))
    ),
}


@settings(max_examples=150)
@given(st.lists(st.sampled_from(list(STEPS)), min_size=1, max_size=4), st.integers(0, 10**6))
def test_any_chain_of_operations_has_numpys_value_and_its_gradient(names, seed):
    def formula(x, xp):
        for name in names:
            x = xp.tanh(STEPS[name](x, xp) / 3) * 2
        return (x * (KNOWN + 0.5)).sum()

    point = np.random.default_rng(seed).normal(size=(2, 3))
    value, gradient = record(formula, point.shape)(point)
    with np.errstate(all="ignore"):
        assert value[0] == pytest.approx(formula(point, np), abs=1e-11)
        steps = 1e-7 * np.eye(6).reshape(6, 2, 3)
        slopes = [(formula(point + h, np) - formula(point - h, np)) / 2e-7 for h in steps]
    assert gradient.ravel() == pytest.approx(slopes, abs=1e-6)


WIDE = np.concatenate([np.linspace(-700, 700, 2001), np.linspace(-3, 3, 601), [1e-12, -1e-200]])


@pytest.mark.parametrize(
    ("function", "slope", "points"),
    [
        (np.exp, np.exp, np.append(WIDE, [-1e4, -np.inf, 1e4, np.nan])),
        (np.log, np.reciprocal, np.append(np.exp(WIDE), [0, -1, np.inf, np.nan, 1 + 1e-9])),
        (lambda x: np.logaddexp(0, x), special.expit, np.append(WIDE, [-1e4, 1e4])),
        (special.erfcx, lambda x: 2 * x * special.erfcx(x) - 2 / np.pi**0.5, np.abs(WIDE) / 20),
    ],
)
def test_functions_are_exact_over_their_whole_range(function, slope, points):
    values, gradient = record(lambda x, xp: function(x)[:, None], len(points))(points)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(values[:, 0], function(points), rtol=1e-12)
        np.testing.assert_allclose(gradient, slope(points), rtol=1e-8)


def test_given_arrays_are_replaced_and_other_columns_have_no_gradient():
    def formula(x, scales, shift, xp):
        return xp.stack([scales * x + shift, x**2], axis=1)

    first = record(formula, 2, np.zeros(2), np.zeros(1))
    outputs, gradient = first.given(np.array([2.0, 3]), np.array([10.0]))(np.array([1.0, 5]))
    assert outputs.tolist() == [[12, 1], [25, 25]] and gradient.tolist() == [2, 3]
    assert first(np.array([1.0, 5]))[0][:, 0].tolist() == [0, 0]


def test_a_function_without_a_gradient_is_named_with_those_that_have_one():
    assert np.arctan not in FUNCTIONS
    with pytest.raises(vb.InputError, match=r"applies arctan to a parameter.*log1p"):
        record(lambda x, xp: xp.arctan(x).sum(), 2)


SCRIPT = """
import numpy as np, vnm_bayes as vb
from vnm_bayes.autodiff import kernel
questions = vb.random_questions(90, domain=(0, 100), seed=1)
one = vb.simulate(np.sqrt, sigma=1, questions=questions, seed=1)
study = vb.read_choices(one.to_frame().assign(person=np.arange(len(one)) % 3))
one = vb.fit_bayes(one, draws=50, seed=1, progress=False)
print(one.precision, vb.fit_population(study, family="crra", seed=1, progress=False).details)
print(kernel.play.cache_hits)
"""


@pytest.mark.slow
def test_a_seeds_draws_are_the_same_from_a_new_cache_an_old_one_and_a_damaged_one(tmp_path):
    def sampled():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-W", "ignore", "-c", SCRIPT]
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    draws, hits = sampled()
    assert hits == "0" and sampled() == [draws, "1"]
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:100])
    assert sampled() == [draws, "0"]
