import _thread
import signal
import threading

import arviz as az
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
import reference
from reference import flags_allowed, person
from scipy import special

import vnm_bayes as vb
from vnm_bayes.backends import sampling
from vnm_bayes.backends.logit_op import LogitLikelihood


def sample(choices, **options):
    return vb.fit_bayes(choices, **{"seed": 1, "progress": False} | options)


@flags_allowed
@pytest.mark.parametrize("shape", ["concave", "increasing", "convex", "s-shaped"])
def test_the_posterior_is_prior_draws_weighted_by_the_likelihood(shape):
    choices = person(25, domain=(-30, 70), sigma=0.2)
    grid, differences = reference.design(choices)
    prior = vb.prior_draws(grid, domain=choices, shape=shape, draws=200_000, seed=1)
    utilities, sigmas = prior.to_numpy()[:, :-1], prior["sigma"].to_numpy()
    margins = (2 * choices.answers - 1) * (utilities @ differences.T) / sigmas[:, None]
    weights = special.softmax(special.log_expit(margins).sum(axis=1))
    fit = sample(choices, shape=shape, draws=5000)
    assert fit.utility(grid) == pytest.approx(weights @ utilities, abs=0.015)
    ends = np.quantile(1 / sigmas, [0.05, 0.95], weights=weights, method="inverted_cdf")
    interval = fit.precision_interval()
    assert (interval.lower, interval.upper) == pytest.approx(tuple(ends), rel=0.15)


def test_the_users_model_has_the_same_likelihood_and_decreasing_slopes():
    choices = person()
    model = vb.pymc_model(choices)
    outputs = model.replace_rvs_by_values(
        [model[name] for name in ("slopes", "precision", "likelihood")]
    )
    evaluate = pytensor.function(model.value_vars, outputs, mode="FAST_COMPILE")
    slopes, precision, likelihood = evaluate(np.linspace(-2, 1, 13))
    knots = np.append(model.coords["segment"], 100)
    values = np.append(0, np.cumsum(slopes * np.diff(knots)))
    assert slopes.min() >= 0 and np.diff(slopes).max() < 1e-12 and values[-1] == pytest.approx(1)
    expected = reference.log_likelihood(choices, lambda x: precision * np.interp(x, knots, values))
    assert likelihood == pytest.approx(expected)


def test_the_compiled_likelihood_is_exact():
    margins = np.concatenate([np.linspace(-60, 60, 2001), [-1e4, 1e4, 1e-12]])
    totals = 1.0 + np.arange(len(margins)) % 3
    wins = totals * (np.arange(len(margins)) % 5) / 4
    symbol = pt.dvector()
    value = LogitLikelihood()(symbol, wins - totals / 2, totals)[0]
    slope = pt.grad(value, symbol)
    found = pytensor.function([symbol], [value, slope, pt.grad(slope.sum(), symbol)], mode="NUMBA")(
        margins
    )
    chance = special.expit(margins)
    exact = wins @ special.log_expit(margins) + (totals - wins) @ special.log_expit(-margins)
    assert found[0] == pytest.approx(exact, rel=1e-13)
    assert found[1] == pytest.approx(wins - totals * chance, abs=1e-13)
    assert found[2] == pytest.approx(-totals * chance * (1 - chance), abs=1e-13)


def test_arviz_reads_the_datatree(posterior):
    tree = posterior.to_datatree()
    assert az.summary(tree)["r_hat"].astype(float).max() <= 1.01
    assert az.loo(tree).elpd == pytest.approx(posterior.log_likelihood, abs=10)
    assert az.plot_trace(tree) and az.plot_trace_dist(tree)


def test_repeats_are_left_out_one_at_a_time():
    choices = vb.read_choices(person(100).to_frame().assign(count=3))
    assert sample(choices).to_datatree()["log_likelihood"].sizes["answer"] == 300


def test_a_fixed_sigma_stays_fixed():
    interval = sample(person(), sigma=0.25).precision_interval()
    assert (interval.lower, interval.upper) == pytest.approx((4, 4))


@flags_allowed
def test_a_firm_prior_moves_a_small_sample():
    choices = person(10)
    firm = sample(choices, prior=vb.Prior(curve=lambda x: x, spread=0.1, sigma=(0.4, 0.5)))
    assert firm.utility(30) == pytest.approx(0.31, abs=0.02)
    assert 0.4 < firm.sigma < 0.5
    assert vb.prior_sensitivity(sample(choices))["leans_on_prior"].any()


def test_the_prior_means_what_it_says():
    people = vb.prior_draws(
        [50], domain=(0, 100), prior=vb.Prior(sigma=(0.1, 0.4)), draws=20_000, seed=1
    )
    assert people["sigma"].quantile([0.05, 0.95]).tolist() == pytest.approx([0.1, 0.4], rel=0.03)


@pytest.mark.parametrize(
    "options",
    [
        {"shape": "free"},
        {"lipschitz": 1},
        {"max_precision": 100},
        {"draws": 0},
        {"prior": {"sigma": 1}},
        {"prior": vb.Prior(curve=np.square)},
        {"prior": vb.Prior(sigma=(0.1, 0.2)), "sigma": 0.1},
    ],
    ids=lambda options: "-".join(options),
)
def test_what_cannot_be_honoured_is_refused(options):
    with pytest.raises(vb.InputError):
        sample(person(), **options)


def test_bad_sampling_is_retried_and_then_flagged(monkeypatch):
    run, calls = sampling.run, []

    def diverging(sampler, **settings):
        calls.append(settings["target_accept"])
        trace = run(sampler, **settings | {"target_accept": 0.8, "tune": 100})
        return trace | {"diverging": np.ones_like(trace["diverging"])}

    monkeypatch.setattr(sampling, "run", diverging)
    with pytest.warns(vb.VnmBayesWarning, match="100 divergences"):
        fit = sample(person(), draws=50, chains=2)
    assert list(fit.flags) == ["sampling"] and calls[-1] > 0.99 > calls[0]


@flags_allowed
def test_the_number_of_draws_is_honoured():
    assert sample(person(), draws=60, chains=1).to_datatree()["posterior"]["precision"].shape == (
        1,
        60,
    )


def test_a_second_fit_does_not_compile_and_its_seed_is_recorded(posterior, monkeypatch):
    monkeypatch.setattr("pymc.Model", None)
    first = sample(person(), seed=None, shape="increasing")
    assert sample(person(), seed=first.details["seed"], shape="increasing").sigma == first.sigma


def test_ctrl_c_stops_sampling(posterior, request):
    # A process started in the background ignores the signal until it has a handler.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        sample(posterior.choices, draws=100_000)


def test_the_published_posterior_of_bland2026(tidy):
    for who, mean, deviation in [(1, 0.6641, 0.0365), (2, 0.5948, 0.0232)]:
        fit = sample(tidy("bland2026").select(person=who), shape="increasing")
        assert fit.utility(0.1) == pytest.approx(mean, abs=deviation / 2)
