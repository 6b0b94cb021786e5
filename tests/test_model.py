"""Every fast path and the PyMC model, against the plain formula and one written out here."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import UNCOMPILED, flags_allowed, person
from scipy import special, stats

import vnm_bayes as vb
from vnm_bayes.autodiff.traced import record
from vnm_bayes.backends.density import PersonDensity
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.prior import joint_prior
from vnm_bayes.model.trials import Trials

UTILITIES = [{}, {"shape": "increasing"}, {"family": "crra"}, {"family": "cara"}]
COMBINATIONS = [
    utility | weighting | noise
    for utility, weighting, noise in itertools.product(
        UTILITIES, [{}, {"weighting": "prelec"}], [{}, {"noise": "probit"}]
    )
]
RULE = {"lapse": True, "bias": True, "context": True}
EXTENDED = [
    {"shape": "concave", "lapse": True},
    {"bias": True, "noise": "probit", "weighting": "prelec2", "ranking": "joint"},
    {"family": "crra", "wealth": 50, "context": True, "fixed": {"context": 1}},
    {"family": "prospect", "weighting": "prelec2", "loss_weighting": "tk", **RULE},
]
every_combination = pytest.mark.parametrize(
    "options", COMBINATIONS + EXTENDED, ids=lambda options: "-".join(map(str, options.values()))
)
CHOICES = person(60, domain=(-40, 100))


def prior_of(options, choices=CHOICES):
    return joint_prior(None, choices, Assumptions.given(**options))


@every_combination
def test_the_formula_and_its_sparse_form_are_the_documented_model(options):
    prior = prior_of(options)
    model, values = prior.model, prior.values(np.sin(np.arange(prior.size)) / 2)
    plain = model.formula(values, CHOICES.outcomes, CHOICES.probabilities)
    assert model.log_odds(values, Trials.asked(CHOICES)) == pytest.approx(plain)

    def utility(x):
        return model.utility(x.ravel(), values).reshape(x.shape)

    parts = {name: x for name, x in options.items() if name == "noise" or name.endswith("ing")}
    expected = reference.chances(CHOICES, utility, values, **parts)
    assert special.expit(plain) == pytest.approx(expected)


@flags_allowed
@every_combination
def test_the_mles_likelihood_is_pymcs(options):
    fit, model = vb.fit_mle(CHOICES, **options), vb.pymc_model(CHOICES, **options)
    given = {**fit.uncertainty.estimates, "precision": fit.precision}
    if "family" not in options:
        # PyMC's curve has its own knots, so move the outcomes to where it has the MLE's values.
        knots = np.array(model.coords["outcome"])
        corners = np.array([knots[0], 0, knots[-1]])
        heights = (fit.utility(corners) + 1e-9 * np.arange(3)) / (1 + 2e-9)
        given["utility"] = np.interp(knots, corners, heights)
        ranks = 1e-11 * CHOICES.outcomes  # keeps the order of outcomes with equal utility
        moved = np.interp(fit.utility(CHOICES.outcomes), heights, corners)
        model["outcomes"].set_value(np.copysign(moved, CHOICES.outcomes) + ranks)
    import pymc as pm

    fixed = pm.do(model, given, prune_vars=True)
    found = fixed.compile_fn(fixed.observedlogp, inputs=[], mode=UNCOMPILED, point_fn=False)()
    assert found == pytest.approx(fit.log_likelihood, abs=1e-5)
    assert fit.uncertainty.supremum == pytest.approx(found, abs=0.011)


@pytest.mark.parametrize(
    "options",
    [*COMBINATIONS[::3], {"shape": "s-shaped", "sigma": 0.2}, *EXTENDED, {"weighting": "free"}],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_the_sampled_density_is_that_of_the_pymc_model(options):
    table = CHOICES[np.arange(90) % 60].to_frame()
    table.loc[3, "choice"] = "tie"
    choices = vb.read_choices(table.assign(count=1 + np.arange(90) % 2))
    prior, model = prior_of(options, choices), vb.pymc_model(choices, **options)
    density = PersonDensity.of(prior, prior.model.compile(choices))
    ours, theirs = record(density, prior.size), model.compile_logp(mode=UNCOMPILED)
    differences = []
    for point in np.random.default_rng(0).uniform(-1, 1, (3, prior.size)):
        unconstrained = prior.mean + prior.root @ density.normals(point)
        # PyMC's free variables are the same unconstrained parameters, in the same order.
        free = (unconstrained[place] for one, place in prior.places.items() if not one.fixed)
        values = {variable.name: x for variable, x in zip(model.value_vars, free, strict=True)}
        steps = density.normals(point + 1e-6 * np.eye(prior.size)) - density.normals(point)
        differences.append(ours(point)[0][0] - theirs(values) - np.linalg.slogdet(steps / 1e-6)[1])
    assert np.ptp(differences) < 1e-5
    slopes = [
        (density(point + h, np) - density(point - h, np)) / 2e-6 for h in 1e-6 * np.eye(prior.size)
    ]
    assert ours(point)[1] == pytest.approx(slopes, rel=1e-5, abs=1e-4)


def test_probit_log_odds_hold_far_into_the_tails():
    link, predictors = (
        Assumptions(noise="probit").model(CHOICES.domain).rule.link,
        np.linspace(-90, 90, 61),
    )
    scores = predictors / np.sqrt(2)
    assert link.log_odds(predictors, np) == pytest.approx(
        stats.norm.logcdf(scores) - stats.norm.logsf(scores)
    )


@given(st.integers(0, 10**6), st.sampled_from(COMBINATIONS + EXTENDED), st.booleans())
def test_merging_repeats_keeps_each_persons_likelihood(seed, options, symmetric):
    rng = np.random.default_rng(seed)
    asked = [question[:: rng.choice([1, -1])] for question in CHOICES[rng.integers(4, size=30)]]
    choices = vb.Choices.from_questions(asked, rng.choice(["A", "B", "tie"], 30), domain=(-40, 100))
    owners, prior = np.arange(30) % 3, prior_of(options, choices)
    model, people = prior.model, prior.draw(3, rng)
    symmetric &= model.rule.symmetric
    each = model.log_likelihood(people, Trials.asked(choices))[owners, np.arange(30)]
    trials = Trials.answered(choices, symmetric, owners)
    merged = np.bincount(trials.owners, model.log_likelihood(people, trials))
    assert merged == pytest.approx(np.bincount(owners, each))
    assert len(trials) <= 3 * (4 if symmetric else 8)
    if not symmetric:
        assert trials.successes.sum() == choices.answers.sum()


def test_questions_that_differ_only_in_a_common_consequence_stay_apart():
    allais = [({1: 1}, {0: 0.01, 1: 0.89, 5: 0.1}), ({0: 0.89, 1: 0.11}, {0: 0.9, 5: 0.1})]
    assert len(Trials.answered(vb.Choices.from_questions(allais, "AB"))) == 2


@given(st.integers(0, 10**6), st.sampled_from(["concave", "convex", "s-shaped", "increasing"]))
def test_the_prior_has_its_shape_on_any_outcomes_and_ignores_the_answers(seed, shape):
    rng = np.random.default_rng(seed)
    outcomes = (
        rng.lognormal(0, rng.uniform(0.01, 4), 8) - rng.choice([0, 1])
    ) * 10.0 ** rng.integers(-3, 9)
    questions = vb.random_questions(
        30, outcomes=outcomes, domain=np.sort(outcomes)[[0, -1]], seed=rng
    )
    answered = replace(questions, answers=1.0 * rng.integers(2, size=30))
    prior, other = (prior_of({"shape": shape}, one) for one in (questions, answered))
    knots, curves = prior.slopes.knots, prior.draw(50, rng)["utility"]
    assert (knots == other.slopes.knots).all() and (np.diff(knots) > 0).all()
    assert (
        curves[:, [0, -1]] == pytest.approx(np.tile([0, 1], (50, 1))) and np.diff(curves).min() >= 0
    )
    share = np.diff(knots)[:-1] / (knots[2:] - knots[:-2])
    above_chord = curves[:, 1:-1] - (1 - share) * curves[:, :-2] - share * curves[:, 2:]
    signs = {"concave": 1, "convex": -1, "s-shaped": np.sign(knots[1:-1]), "increasing": 0}
    assert (above_chord * signs[shape]).min() > -1e-12
