import _thread
import signal
import threading

import arviz as az
import numpy as np
import pandas as pd
import pytest
import reference
from reference import flags_allowed, person, slow
from scipy import special

import vnm_bayes as vb
from vnm_bayes.backends import nuts


def sample(choices, **options):
    return vb.fit_bayes(choices, **{"seed": 1, "progress": False} | options)


@flags_allowed
@pytest.mark.parametrize("shape", ["concave", "increasing", *slow("convex", "s-shaped")])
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


def test_arviz_reads_the_datatree(posterior):
    tree = posterior.to_datatree()
    assert az.summary(tree)["r_hat"].astype(float).max() <= 1.01
    assert az.loo(tree).elpd == pytest.approx(posterior.log_likelihood, abs=10)
    assert az.plot_trace(tree) and az.plot_trace_dist(tree)


def test_arviz_checks_predictions_and_the_prior():
    fit = sample(person(80))
    tree = fit.to_datatree([25, 50])
    predicted = tree["posterior_predictive"]["choice"].mean(["chain", "draw"])
    assert predicted.to_numpy() == pytest.approx(fit.predict(), abs=0.04)
    drawn = vb.prior_draws([25, 50], domain=fit.choices, draws=20_000, seed=1)[[25, 50]].mean()
    assert tree["prior"]["utility"].mean(["chain", "draw"]).values == pytest.approx(drawn, abs=0.03)
    assert az.plot_ppc_pava(tree) and az.plot_prior_posterior(tree, var_names="utility")


def test_repeats_are_left_out_one_at_a_time():
    choices = vb.read_choices(person(100).to_frame().assign(count=3))
    assert sample(choices).to_datatree()["log_likelihood"].sizes["answer"] == 300


@pytest.mark.slow
@flags_allowed
@pytest.mark.long
def test_memory_follows_the_rows(monkeypatch):
    asked = person(25).to_frame()
    both = pd.concat([asked.assign(count=3000), asked.assign(count=2000, choice="A")])
    fit = sample(vb.read_choices(both), shape="increasing", chains=2, draws=200)
    tree = fit.to_datatree()
    assert tree["log_likelihood"].sizes["answer"] == 50
    total = tree["log_likelihood"]["choice"].sum("answer").mean()
    assert total == pytest.approx(fit.log_likelihood, rel=1e-3)
    assert vb.compare({1: fit, 2: fit})["score"][1] == pytest.approx(fit.log_likelihood, rel=1e-3)
    monkeypatch.setattr("vnm_bayes.result.export.MOST_CELLS", 1000)
    with pytest.raises(vb.InputError, match="pointwise=False"):
        fit.to_datatree()
    assert "posterior" in fit.to_datatree(pointwise=False)


def test_a_narrow_window_beside_an_attention_check_is_resolved():
    questions = vb.random_questions(500, outcomes=20, domain=(100_000, 101_000), seed=1)
    close = vb.simulate(lambda x: np.sqrt(x / 1000 - 100), sigma=0.1, questions=questions, seed=1)
    answers = [*close.to_frame()["choice"], "B"]
    choices = vb.Choices.from_questions([*close, ({0: 1}, {100_000: 1})], answers)
    sure = sample(choices, chains=2).certainty_equivalent({100_000: 0.5, 101_000: 0.5}, level=0.99)
    assert 100_100 < sure.lower < 100_250 < sure.upper < 100_450


@pytest.mark.slow
def test_outcomes_that_span_powers_of_ten_are_resolved():
    grid = np.geomspace(1, 1e6, 40)
    questions = vb.random_questions(500, outcomes=grid, domain=(1, 1e6), seed=1)
    fit = sample(vb.simulate(np.log10, sigma=0.3, questions=questions, seed=1), chains=2)
    band, truth = fit.band([10, 100, 1000], level=0.99), np.arange(1, 4) / 6
    assert ((band["lower"] < truth) & (truth < band["upper"])).all()


@flags_allowed
def test_caution_in_one_part_of_the_domain_carries_over_to_the_rest():
    def relative_slope(power):
        questions = vb.random_questions(400, outcomes=np.arange(0, 51, 5), domain=(0, 100), seed=1)
        choices = vb.simulate(lambda x: (x / 50) ** power, sigma=0.05, questions=questions, seed=1)
        rises = np.diff(sample(choices, chains=2, shape="concave").utility([50, 60, 90, 100]))
        return rises[-1] / rises[0]

    assert relative_slope(0.3) < 0.6 and relative_slope(1) > 0.8


def test_a_prior_that_rules_out_the_answers_is_flagged():
    firm = vb.Prior(curve=lambda x: x, spread=0.02)
    with pytest.warns(vb.VnmBayesWarning, match="misfit"):
        sample(person(1000, power=0.2, sigma=0.05), prior=firm)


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
        {"draws": 0},
        {"draws": 10**9},
        {"chains": 10**6},
        {"prior": {"sigma": 1}},
        {"prior": vb.Prior(curve=np.square), "shape": "concave"},
        {"prior": vb.Prior(sigma=(0.1, 0.2)), "sigma": 0.1},
    ],
    ids=lambda options: "-".join(options),
)
def test_what_cannot_be_honoured_is_refused(options):
    with pytest.raises(vb.InputError):
        sample(person(), **options)


def test_bad_sampling_is_retried_and_then_flagged(monkeypatch):
    run, calls = nuts.run, []

    def diverging(*arguments, **settings):
        calls.append(settings["target_accept"])
        trace = run(*arguments, **settings | {"target_accept": 0.8, "tune": 100})
        return trace | {"diverging": np.ones_like(trace["diverging"])}

    monkeypatch.setattr(nuts, "run", diverging)
    with pytest.warns(vb.VnmBayesWarning, match="100 divergences"):
        fit = sample(person(), draws=50, chains=2)
    assert list(fit.flags) == ["sampling"] and calls[-1] > 0.99 > calls[0]


@flags_allowed
def test_the_number_of_draws_is_honoured():
    assert sample(person(), draws=60, chains=1).to_datatree()["posterior"]["precision"].shape == (
        1,
        60,
    )


@flags_allowed
def test_the_seed_that_was_used_is_recorded():
    other = {"shape": "s-shaped", "sigma": 0.1, "prior": vb.Prior(spread=0.5)}
    choices = person(40, domain=(-3, 7))
    first = sample(choices, seed=None, **other)
    assert sample(choices, seed=first.details["seed"], **other).band().equals(first.band())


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
