"""The sampler of populations, against plain formulas, its own prior, and NUTS."""

import numpy as np
import pandas as pd
import pytest
from reference import flags_allowed, person
from scipy import stats

import vnm_bayes as vb
from vnm_bayes.model.prior import assumed
from vnm_bayes.model.trials import Trials
from vnm_bayes.population import hierarchy, transport
from vnm_bayes.population.chain import Chain
from vnm_bayes.population.likelihood import Likelihood
from vnm_bayes.population.transport import Transport


def small_study(people=4, answers=30, outcomes=12):
    tables = [
        person(answers, outcomes, power=0.4 + 0.1 * who, seed=who)
        .to_frame()
        .assign(person=who, age=who**2, cue=np.arange(answers) % 2)
        for who in range(people)
    ]
    return vb.read_choices(pd.concat(tables))


def model_of(choices, formula="age * cue", **options):
    return hierarchy.Hierarchy.of(choices, formula, assumed(None, **options), None)


def warmed(model, sweeps):
    chain = Chain(model, Likelihood(model, False), np.random.default_rng(0))
    for _ in range(sweeps):
        chain.warm_up(sweeps)
    return chain


@pytest.mark.parametrize("outcomes", [12, 200], ids=["on the grid", "on the knots"])
@pytest.mark.parametrize("options", [{}, {"lapse": True, "bias": True, "context": True}])
def test_the_compiled_likelihood_is_that_of_each_answer(outcomes, options):
    choices = small_study(outcomes=outcomes)
    model = model_of(choices, **options)
    own = np.random.default_rng(0).normal(0, 0.5, model.shape)
    varying = model.regressors.rows(choices.columns).varying
    expected = np.zeros(4)
    for row, who in enumerate(choices.column("person")):
        values = model.prior.values(varying[row] @ own[who])
        expected[who] += model.prior.model.log_likelihood(values, Trials.asked(choices[[row]]))[0]
    own = own.reshape(4, -1)
    assert Likelihood(model, False)(own).log_likelihoods == pytest.approx(expected)
    some = np.array([1, 3])
    assert Likelihood(model, False, some)(own[some]).log_likelihoods == pytest.approx(
        expected[some]
    )


def test_the_transport_has_the_gradient_of_its_density():
    chain = warmed(model := model_of(small_study()), 10)
    start, likelihood = chain.point
    start = Transport.at(model, start.quadratic, start.coefficients, start.precision / 100)
    assert model.log_ceiling(start.covariance) < 0
    residuals = start.residuals(likelihood.people)
    assert start.people(residuals) == pytest.approx(likelihood.people)

    def density(position):
        moved = Transport(model, start.quadratic, position)
        return moved.log_density(chain.likelihood(moved.people(residuals)))

    steps = 1e-5 * np.eye(len(start.position))
    slopes = [(density(start.position + h) - density(start.position - h)) / 2e-5 for h in steps]
    found = start.gradients(residuals, likelihood).sum(axis=0) + start.prior_gradient()
    assert found == pytest.approx(slopes, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("without", [None, "_transport", "_draw_population"])
def test_answers_that_say_nothing_leave_the_half_t_prior(without, monkeypatch):
    if without:
        monkeypatch.setattr(Chain, without, lambda *_: None)
    for module in (hierarchy, transport):
        monkeypatch.setattr(module, "CEILING", 0)
    model = model_of(small_study(2, 4), "cue", sigma=1e6)
    chain, states = warmed(model, 100), []
    for _ in range(2000):
        chain.sweep()
        states.append(chain.state)
    coefficients, covariances, _ = map(np.array, zip(*states, strict=True))
    assert coefficients.std(axis=(0, 2)) == pytest.approx([1, hierarchy.EFFECT_DEVIATION], rel=0.1)
    scaled = np.sqrt(covariances.diagonal(axis1=1, axis2=2)) / model.half_t_scales[model.scale_of]
    shares = 2 * stats.t.cdf(scaled, hierarchy.DEGREES) - 1
    for block in (model.leading, slice(-4, None)):
        quartiles = np.quantile(shares[:, block], [0.25, 0.5, 0.75])
        assert quartiles == pytest.approx([0.25, 0.5, 0.75], abs=0.07)


@pytest.mark.slow
@flags_allowed
@pytest.mark.long
def test_nuts_on_the_pymc_hierarchy_agrees():
    import pymc as pm

    choices, options = small_study(6, 40), {"formula": "age + cue", "family": "crra"}
    with vb.pymc_model(choices, **options):
        nuts = pm.sample(
            700, chains=2, nuts_sampler="nutpie", target_accept=0.9, random_seed=1, quiet=True
        )["posterior"]
    population = vb.fit_population(choices, **options, seed=1, progress=False)
    state = population.uncertainty.state
    cells = [population.at(person=who, cue=cue) for who in range(6) for cue in (0, 1)]
    pairs = [
        (state.coefficients, nuts["coefficients"]),
        (
            np.einsum("cdii->cdi", state.covariance) ** 0.5,
            np.einsum("cdii->cdi", nuts["covariance"]) ** 0.5,
        ),
        (np.dstack([fit.uncertainty.sample.values["r"] for fit in cells]), nuts["r"]),
    ]
    for ours, theirs in pairs:
        found, expected = (
            np.quantile(one, [0.05, 0.5, 0.95], axis=(0, 1)) for one in (ours, theirs)
        )
        # About three Monte Carlo errors of an interval's end, at 100 effective draws.
        assert (np.abs(found - expected) < (expected[2] - expected[0]) / 5).all()
