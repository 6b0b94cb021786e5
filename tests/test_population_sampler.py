"""The sampler of populations, against plain formulas, its own prior, and NUTS."""

import numpy as np
import pandas as pd
import pytest
from reference import flags_allowed, person
from scipy import special, stats

import vnm_bayes as vb
from vnm_bayes.autodiff.traced import record
from vnm_bayes.model.prior import assumed
from vnm_bayes.model.trials import Trials
from vnm_bayes.population import hierarchy
from vnm_bayes.population.density import StudyDensity
from vnm_bayes.population.hyperparameters import Hyperparameters, start
from vnm_bayes.population.likelihood import Likelihood
from vnm_bayes.population.run import Run
from vnm_bayes.population.transport import Quadratic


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


def log_likelihoods(likelihood, people):
    return record(lambda x, xp: likelihood(x, xp)[:, None], people.shape)(people)[0][:, 0]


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
    for members in (np.arange(4), np.array([1, 3])):
        found = log_likelihoods(Likelihood(model, members), own[members])
        assert found == pytest.approx(expected[members])


@pytest.mark.parametrize("largest", [52, 1], ids=["one transport", "one for each column"])
def test_the_density_is_the_hierarchys_in_other_coordinates(largest, monkeypatch):
    """Against SciPy's normal density, with the Jacobian and the gradient by finite differences."""
    monkeypatch.setattr("vnm_bayes.population.density.BATCH", (3, 3))
    monkeypatch.setattr("vnm_bayes.population.density.LARGEST_TRANSPORT", largest)
    model, rng = model_of(small_study(), weighting="prelec"), np.random.default_rng(0)
    density, (position, people) = StudyDensity(model), start(model, rng)
    information = density.expansion(people)[1]
    quadratic = Quadratic(information.T, rng.normal(size=people.T.shape))
    programs, split = density.programs(quadratic), len(position)

    def evaluated(point):
        parts = [one(point[rows]) for one, rows in zip(programs, density.batches, strict=True)]
        return map(np.vstack, zip(*parts, strict=True))

    position = position + rng.normal(0.5, 0.5, split)
    point = density.point(position, people, quadratic)
    found, gradient = evaluated(point)
    assert found[:, 1:] == pytest.approx(people)
    slopes = np.array(
        [
            (next(evaluated(point + h)) - next(evaluated(point - h))) / 2e-6
            for h in 1e-6 * np.eye(point.shape[1])
        ]
    ).transpose(1, 2, 0)
    assert gradient == pytest.approx(slopes[:, 0], abs=1e-4)

    population = Hyperparameters(model, position[:, None])
    _, covariance, deviations = (part[0] for part in population.state(people[None]))
    assert model.log_ceiling(covariance.diagonal()) < 0
    expected = stats.multivariate_normal(cov=covariance).logpdf(deviations.reshape(4, -1))
    expected += (
        np.linalg.slogdet(slopes[:, 1:, split:])[1] + len(covariance) * np.log(2 * np.pi) / 2
    )
    expected += log_likelihoods(density.likelihood, people)
    expected[0] += population.log_prior()[0]
    assert found[:, 0] == pytest.approx(expected, abs=1e-3)


def test_answers_that_say_nothing_leave_the_half_t_prior(monkeypatch):
    monkeypatch.setattr(hierarchy, "CEILING", 0)
    model = model_of(small_study(2, 4), "cue", sigma=1e6)
    # Many runs of the shortest length, in which tuning would bias the draws most.
    run = Run(model, draws=100, chains=16, seed=0, progress=False)
    run.extend(1500)
    coefficients, covariances, _ = map(np.concatenate, run.posterior.state)
    deviations = np.array([1, hierarchy.EFFECT_DEVIATION])
    for block, share in [(model.leading, 1), (slice(model.leading.start), hierarchy.FINE_SHARE)]:
        found = coefficients[..., block].std(axis=(0, 2))
        assert found == pytest.approx(share * deviations, rel=0.1)
    scaled = np.sqrt(covariances.diagonal(axis1=1, axis2=2)) / model.half_t_scales[model.scale_of]
    shares = 2 * stats.t.cdf(scaled, hierarchy.DEGREES) - 1
    for block in (model.leading, slice(-4, None)):
        quartiles = np.quantile(shares[:, block], [0.25, 0.5, 0.75])
        assert quartiles == pytest.approx([0.25, 0.5, 0.75], abs=0.07)


def test_a_wild_start_does_not_freeze_the_population():
    run = Run(model_of(small_study(), "1", family="crra"), 100, chains=2, seed=0, progress=False)
    wild = run.chains[0]
    wild.curvatures.append(1e16 * np.eye(len(wild.walker.momentum)))
    run.extend(1500)
    frozen, usual = run.posterior.state.coefficients.std(axis=1)
    assert frozen == pytest.approx(usual, rel=0.4)


@pytest.fixture
def one_unknown():
    """A run in which each person has only r, so that quadrature gives their posterior."""
    model = model_of(small_study(), "1", family="crra", sigma=0.05)
    run = Run(model, draws=200, chains=2, seed=0, progress=False)
    run.extend(1500)
    return run


def assert_from_posterior(draws, model, who, state):
    grid = np.linspace(-5, 5, 4001)
    trials = Trials.asked(model.choices.select(person=who))
    logs = model.prior.model.log_likelihood(model.prior.values(grid[:, None]), trials).sum(axis=-1)
    means, variances = (part.reshape(-1, 1) for part in state[:2])
    weights = special.softmax(logs + stats.norm.logpdf(grid, means, variances**0.5), axis=1)
    shares = (weights * (grid < np.reshape(draws, (-1, 1)))).sum(axis=1)
    assert stats.kstest(shares, "uniform").pvalue > 0.001


def test_more_steps_draw_a_person_from_their_posterior_in_each_population(one_unknown):
    before = one_unknown.posterior
    for chain in one_unknown.chains:
        for _, people in chain.record:
            people[2] = people[2].round()
    one_unknown.refresh([0, 2], 100)
    after = one_unknown.posterior
    assert np.array_equal(after.state.coefficients, before.state.coefficients)
    assert np.array_equal(after.normals(1), before.normals(1))
    assert_from_posterior(after.normals(2), one_unknown.hierarchy, 2, after.state)


def test_jumps_alone_bring_a_lost_person_to_their_posterior(one_unknown):
    chain, model, draws = one_unknown.chains[0], one_unknown.hierarchy, []
    people = chain.walker.found[:, 1:]
    for _ in range(300):
        people[:] = 4
        for _ in range(8):
            chain._jump()
        draws.append(people[2, 0])
    state = Hyperparameters(model, chain._position[:, None]).state(people[None])
    assert_from_posterior(draws, model, 2, state)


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


def test_a_run_that_grows_keeps_distinct_draws_and_drops_its_new_first_fifth(one_unknown):
    before = one_unknown.posterior.state.coefficients[0].ravel()
    one_unknown.extend(3000)
    after = one_unknown.posterior.state.coefficients[0].ravel()
    assert len(after) == 200 and len(set(after)) > 195
    # Sweeps 600 to 1,500 are the last three quarters of the old draws, and 3/8 of the new.
    assert np.isin(after[:75], before[50:]).all() and not np.isin(after[76:], before).any()
