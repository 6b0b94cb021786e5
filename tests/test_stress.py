"""Awkward numbers, damaged text, threads and interruptions."""

import io
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, suppress

import numpy as np
import pytest
import reference
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from reference import assert_has_shape, flags_allowed, person

import vnm_bayes as vb
from vnm_bayes.cli import main
from vnm_bayes.data.numbers import readings
from vnm_bayes.solvers import newton

pytestmark = flags_allowed
RISING = ["concave", "increasing", "convex", "s-shaped"]


@st.composite
def awkward_choices(draw):
    """Tiny samples at any scale, with near-duplicate outcomes and extreme probabilities."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    grid = rng.uniform(draw(st.sampled_from([-1, 0.01])), 3, 7) * 10.0 ** draw(st.integers(-6, 12))
    grid[1] = grid[0] * (1 + draw(st.sampled_from([1e-15, 1e-9, 1e-5, 0.1])))
    evenness, rows = draw(st.sampled_from([0.05, 1])), draw(st.sampled_from([1, 2, 5, 40]))

    def lottery():
        return dict(
            zip(rng.choice(grid, 3, replace=False), rng.dirichlet([evenness] * 3), strict=True)
        )

    pairs = [(lottery(), lottery()) for _ in range(rows)]
    assume(all(len(one) == 3 for pair in pairs for one in pair))
    return vb.Choices.from_questions(pairs, rng.choice(["A", "B", "tie"], rows, p=[0.5, 0.4, 0.1]))


def assert_usable(fit):
    assert np.isfinite(fit.predict()).all() and np.isfinite(fit.log_likelihood)
    table = fit.summary()
    assert (table["lower"] <= table["upper"]).all()
    if fit.precision:
        assert_has_shape(fit)


@settings(max_examples=150)
@given(
    awkward_choices(),
    st.sampled_from([*RISING, "free"]),
    st.sampled_from([None, "lipschitz", "max_precision", "sigma"]),
)
def test_the_mle_is_feasible_and_certified(choices, shape, limit):
    limits = {"lipschitz": 2 / choices.domain.width, "max_precision": 100, "sigma": 0.1}
    fit = vb.fit_mle(choices, shape=shape, **({limit: limits[limit]} if limit else {}))
    assert fit.details["gap"] < (0.011 if "separated" in fit.flags else 1e-4)
    assert fit.log_likelihood == pytest.approx(
        reference.log_likelihood(choices, fit.theta), abs=1e-5
    )
    assert_usable(fit)


@pytest.mark.slow
@settings(max_examples=25)
@given(
    awkward_choices(),
    st.sampled_from([{"family": "crra"}, {"family": "cara"}, {"weighting": "prelec"}]),
    st.sampled_from(["logit", "probit"]),
)
def test_a_rival_is_no_worse_than_the_straight_line_within_it(choices, rival, noise):
    fit = vb.fit_mle(choices, noise=noise, **rival)
    line = vb.fit_mle(choices, noise=noise, lipschitz=1 / choices.domain.width, max_precision=1e4)
    assert fit.log_likelihood > line.log_likelihood - 0.012
    assert_usable(fit)


@pytest.mark.slow
@settings(max_examples=20)
@given(awkward_choices(), st.sampled_from(RISING))
def test_the_posterior_converges(choices, shape):
    fit = vb.fit_bayes(choices, shape=shape, chains=2, seed=1, progress=False)
    assert "sampling" not in fit.flags
    assert_usable(fit)


def test_many_answers_reach_the_same_maximum_from_a_sample(monkeypatch):
    choices = person(40_000, outcomes=100)
    for shape in ("concave", "increasing"):
        fit = vb.fit_mle(choices, shape=shape)
        with monkeypatch.context() as plain:
            plain.setattr("vnm_bayes.solvers.likelihood.SAMPLE", 10**9)
            plain.setattr("vnm_bayes.solvers.likelihood.BLOCK", np.inf)
            assert vb.fit_mle(choices, shape=shape).log_likelihood == pytest.approx(
                fit.log_likelihood, abs=2e-5
            )


JUNK = st.text('0123456789,.;:/%-+eE$€() "\n\t=AB\u2212\u0663\u00b2', max_size=8)


@settings(max_examples=500)
@given(JUNK)
def test_a_cell_is_read_with_exactly_its_own_digits_or_not_at_all(text):
    found = readings(text)
    if text.isascii() and text.isdigit():
        assert found == dict.fromkeys(".,", float(text))
    if found and not set(text) & set("/eE"):
        digits = "".join(str(int(x)) for x in text if x.isdecimal()).strip("0")
        assert all(
            f"{abs(x):.10e}".split("e")[0].replace(".", "").strip("0") == digits
            for x in found.values()
        )
    assert not found or any(x.isdecimal() for x in text)


RETURNS = "date,stocks,bonds\n" + "".join(f"2020-0{m}-28,0.0{m},-0.0{9 - m}\n" for m in range(1, 8))


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, len(RETURNS)), JUNK), max_size=3), st.integers(1, 2))
def test_damaged_returns_are_read_or_refused(tmp_path_factory, edits, horizon):
    text, path = RETURNS, tmp_path_factory.getbasetemp() / "returns.csv"
    for position, insertion in edits:
        text = text[:position] + insertion + text[position + 1 :]
    path.write_text(text, "utf-8")
    with suppress(vb.InputError):
        scenarios = vb.read_returns(path, horizon=horizon).scenarios
        assert np.isfinite(scenarios).all() and scenarios.min() >= -1


@settings(max_examples=150)
@given(
    st.sampled_from(["--a", "--codes", "--select"]),
    st.lists(st.sampled_from([*"-/:,=01 ", "gain", "rest", "1e999", "nan", "A"]), max_size=7).map(
        "".join
    ),
)
def test_a_garbled_option_ends_in_a_message(tmp_path_factory, option, text):
    folder = tmp_path_factory.getbasetemp()
    (folder / "raw.csv").write_text("gain,choice\n10,1\n20,0\n")
    options = {"--a": "gain:0.5,0:rest", "--b": "5:1", "--codes": "1=A,0=B", option: text}
    words = [f"{name}={value}" for name, value in options.items()]
    # This pair is refused once the file has been read, which spares the fit.
    with redirect_stderr(io.StringIO()) as message, pytest.raises(SystemExit) as ended:
        sys.exit(main(["fit", str(folder / "raw.csv"), *words, "--shape=free", "--method=bayes"]))
    last = message.getvalue().splitlines()[-1]
    if ended.value.code == 2:
        assert f"error: argument {option}: write it like" in last
    else:
        assert ended.value.code == 1 and last.startswith("error: ") and len(last.split()) > 6


@pytest.mark.slow
def test_fits_in_threads_equal_those_made_in_turn(study):
    def fit(job):
        kind, seed = job
        if kind == "population":
            options = {"draws": 10, "seed": seed, "progress": False}
            return vb.fit_population(study, family="crra", **options).typical.band()
        choices = person(seed=seed)
        return (
            vb.fit_mle(choices)
            if kind == "MLE"
            else vb.fit_bayes(choices, seed=seed, progress=False)
        ).band()

    jobs = [
        ("population", 1),
        *((kind, seed) for seed in range(3) for kind in ("MLE", "posterior")),
    ]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(fit, jobs))
    assert all(one.equals(fit(job)) for one, job in zip(together, jobs, strict=True))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_study_promptly_and_writes_nothing(tmp_path):
    person(20_000).to_frame().assign(person=np.arange(20_000) // 20).to_csv(
        tmp_path / "big.csv", index=False
    )
    running = subprocess.Popen(
        [sys.executable, "-m", "vnm_bayes", "fit", "big.csv"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with running:
        started = any(b"Sweeps" in line for line in running.stderr)
        running.send_signal(signal.SIGINT)
        assert started
        assert b"100%" not in running.stderr.read() and running.wait() == 130
    assert [path.name for path in tmp_path.iterdir()] == ["big.csv"]


def test_a_fit_that_rounding_keeps_from_its_certificate_is_held_back_and_flagged(monkeypatch):
    ascend, best = newton._ascend, vb.fit_mle(person())

    def uncertain_without_a_penalty(problem, *rest):
        solution = ascend(problem, *rest)
        return solution if problem.penalty else solution._replace(gap=1.0)

    monkeypatch.setattr(newton, "_ascend", uncertain_without_a_penalty)
    fit = vb.fit_mle(best.choices)
    assert "limits of arithmetic" in fit.flags["capped"] and fit.precision < best.precision
    assert fit.log_likelihood == pytest.approx(best.log_likelihood, abs=1e-6)


def test_a_free_curve_keeps_a_fixed_sigma_however_far_it_swings():
    choices = vb.Choices.from_questions([({0: 0.5, 5: 1e-8, 9: 0.5 - 1e-8}, {0: 0.5, 9: 0.5})], "A")
    for one in (choices, reference.sure_things((5, 0, "A"), (9, 0, "A"))):
        fit = vb.fit_mle(one, shape="free", sigma=0.1)
        assert fit.sigma == pytest.approx(0.1) and np.isfinite(fit.utility(5))
