"""What both backends give for the paper's model. test_contract.py has every kind of fit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from reference import BACKENDS, SLOW_POSTERIOR, flags_allowed, person, slow

import vnm_bayes as vb

GAMBLE = vb.Lottery({4: 0.5, 64: 0.5})


def test_the_estimate_is_a_concave_curve_near_the_truth(fit):
    points = np.linspace(0, 100, 101)
    utility = fit.utility(points)
    assert type(fit) is vb.Fit
    assert (utility[0], utility[-1]) == (0, 1)
    assert np.diff(utility).min() >= 0 and np.diff(utility, 2).max() < 1e-12
    assert utility[10:] == pytest.approx(np.sqrt(points[10:] / 100), abs=0.06)
    assert fit.sigma == 1 / fit.precision == pytest.approx(0.1, rel=0.15)
    assert fit.flags == {}


def test_the_log_likelihood_is_equation_9(fit):
    expected = reference.log_likelihood(fit.choices, lambda x: fit.utility(x) / fit.sigma)
    assert fit.log_likelihood == pytest.approx(expected)


def test_derived_quantities_agree_with_the_curve(fit):
    expected, sure = fit.expected_utility(GAMBLE), fit.certainty_equivalent(GAMBLE)
    assert expected == pytest.approx(fit.utility([4, 64]).mean())
    assert fit.utility(sure.estimate) == pytest.approx(expected)
    assert sure.lower < sure.estimate < sure.upper < GAMBLE.mean
    premium = fit.risk_premium(GAMBLE)
    assert (premium.lower, premium.upper) == (34 - sure.upper, 34 - sure.lower)
    certain = fit.certainty_equivalent(vb.Lottery({30: 1}))
    assert (certain.lower, certain.estimate, certain.upper) == (30, 30, 30)


@pytest.mark.parametrize("fitter", BACKENDS)
def test_loss_aversion(fitter):
    questions = vb.random_questions(3000, outcomes=np.arange(-40, 61, 5), domain=(-40, 60), seed=1)
    choices = vb.simulate(lambda x: np.minimum(x, 2 * x), sigma=8, questions=questions, seed=1)
    fit = fitter(choices, shape="concave")
    ratio = fit.loss_aversion(stake=15, level=0.999)
    assert ratio.lower < 2 < ratio.upper < 3
    assert fit.utility([-15, 15 * ratio]).mean() == pytest.approx(fit.utility(0))
    assert fit.loss_aversion(stake=40) == np.inf  # no gain in the domain makes up for it


def test_predictions(fit):
    questions = vb.random_questions(700, domain=(0, 100), seed=5)
    a, b = (fit.utility(questions.outcomes) * questions.probabilities).sum(axis=-1).T
    assert fit.predict(questions) == pytest.approx(1 / (1 + np.exp((b - a) / fit.sigma)), abs=0.03)


def test_reprs_are_short_and_say_what_matters(fit):
    assert len(repr(fit).splitlines()) <= 8
    for text in (repr(fit), fit._repr_html_()):
        assert all(part in text for part in (fit.method, "2,000", fit.interval_name()))


@pytest.mark.parametrize("fitter", SLOW_POSTERIOR)
def test_threads_do_not_disturb_each_other(fitter):
    people = [person(seed=1), person(150, seed=2, power=0.3)]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(fitter, people))
    for one, fit in zip(people, together, strict=True):
        assert fit.band([30]).equals(fitter(one).band([30]))


@flags_allowed
@pytest.mark.parametrize(
    "name",
    [
        "zhou_hey2018",
        "rieskamp2008",
        "bland2026",
        *slow("tom2007", "narps", "garcia2022", "cappelen2019"),
    ],
)
def test_a_real_person_goes_from_answers_to_a_plot(tidy, name):
    one = tidy(name).select(person=tidy(name).people[0])
    fits = {"MLE": vb.fit_mle(one), "Posterior": vb.fit_bayes(one, seed=1, progress=False)}
    assert "sampling" not in fits["Posterior"].flags
    assert fits["MLE"].log_likelihood + 0.011 > fits["Posterior"].log_likelihood
    assert all(vb.error_bounds(fit).vacuous for fit in fits.values())
    assert len(vb.plot_utility(fits).collections) == 2
