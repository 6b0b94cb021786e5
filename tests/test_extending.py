"""A utility family and a weighting from outside the package. The manual's are in test_docs.py."""

from dataclasses import replace

import numpy as np
import pytest
from reference import flags_allowed, person
from scipy import optimize, special

import vnm_bayes as vb

POWER = vb.Parameter("power", neutral=1, prior=(0.5, 2), bounds=(0.1, 10), transform="log")
WEALTH = vb.Parameter("wealth", neutral=100, prior=(3, 300), bounds=(0.1, 1e4), transform="log")
PESSIMISM = vb.Weighting("pessimism", lambda p, power, xp: p**power, [POWER])
LOGARITHM = vb.Family("logarithm", lambda x, wealth, xp: xp.log(wealth + x), [WEALTH])
OWN = {"family": LOGARITHM, "weighting": PESSIMISM}


def log_odds(choices, wealth, power, precision):
    order = choices.outcomes.argsort(axis=-1)
    outcomes, chances = (
        np.take_along_axis(x, order, -1) for x in (choices.outcomes, choices.probabilities)
    )
    weights = -np.diff(chances[..., ::-1].cumsum(axis=-1)[..., ::-1] ** power, append=0)
    a, b = (weights * np.log1p(outcomes / wealth)).sum(axis=-1).T
    return precision * (a - b) / np.log1p(100 / wealth)


def answered(count, seed=0):
    questions = person(count, seed=seed)
    chances = special.expit(log_odds(questions, 20, 1.5, 20))
    return replace(questions, answers=1.0 * (np.random.default_rng(seed).random(count) < chances))


def test_the_mle_agrees_with_scipy():
    choices = answered(800)
    signs = 2 * choices.answers - 1
    best = optimize.minimize(
        lambda x: -special.log_expit(signs * log_odds(choices, *np.exp(x))).sum(),
        np.log([20, 1.5, 20]),
    )
    fit = vb.fit_mle(choices, **OWN)
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-4)
    assert [*fit.parameters.values(), fit.precision] == pytest.approx(np.exp(best.x), rel=0.01)
    free_form = vb.fit_mle(choices, weighting=PESSIMISM)
    assert free_form.log_likelihood > fit.log_likelihood
    assert free_form.summary(level=0.99).loc["power", "lower"] > 1


@pytest.mark.slow
@flags_allowed
@pytest.mark.long
def test_a_population_recovers_the_parameters_and_is_saved_by_their_names(tmp_path):
    study = vb.read_choices(answered(2400).to_frame().assign(person=np.arange(2400) % 8))
    options = {"draws": 40, "seed": 1, "progress": False}
    population = vb.fit_population(study, **OWN, **options)
    table = population.typical.summary(level=0.99)
    for name, truth in {"wealth": 20, "power": 1.5}.items():
        assert truth / 3 < table["lower"][name] < truth < table["upper"][name] < 3 * truth
    population.save(tmp_path / "study.nc")
    with pytest.raises(vb.InputError, match="parts="):
        vb.load(tmp_path / "study.nc")
    loaded = vb.load(tmp_path / "study.nc", parts=OWN.values())
    assert loaded.typical.summary(level=0.99).equals(table)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: replace(POWER, prior=(2, 1)), "not a range"),
        (lambda: replace(POWER, prior=(-1, 1)), "where the log is defined"),
        (lambda: replace(POWER, neutral=20), "outside its bounds"),
        (lambda: vb.Weighting("x", lambda p, power, xp: 1 - p**power, [POWER]), "does not rise"),
        (lambda: vb.fit_mle(person(), family=np.sqrt), r"give vb.Family\(name"),
        (lambda: vb.Family("x", lambda x, p, xp: x if p == 1 else x**p, [POWER]), "in place of if"),
        (
            lambda: vb.Family("x", lambda x, b, power, xp: x, [POWER, replace(POWER, name="b")]),
            "passed in order",
        ),
        (lambda: vb.Family("x", np.log, POWER), "list of vb.Parameter"),
        (
            lambda: vb.fit_mle(person(), family=vb.Family("x", lambda x, xp: xp.log(x), [])),
            "not finite at the outcome 0",
        ),
        (
            lambda: vb.fit_mle(person(), family=vb.Family("x", lambda x, xp: -x, [])),
            "does not rise",
        ),
        (
            lambda: vb.fit_mle(
                person(), family=vb.Family("x", lambda x, p, xp: x**p, [POWER]), weighting=PESSIMISM
            ),
            "already has something named 'power'",
        ),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(vb.InputError, match=message):
        make()
