"""Any combination of a model's parts, on tiny samples at extreme scales."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from reference import assert_has_shape, flags_allowed

import vnm_bayes as vb
from vnm_bayes.model.assumptions import Assumptions

pytestmark = flags_allowed
DOMAINS = [(0, 100), (-50, 100), (-80, 0), (20, 90), (-90, -10)]
SHAPES = [None, "concave", "increasing", "convex", "s-shaped", "free"]
UTILITIES = [{"shape": one} for one in SHAPES]
UTILITIES += [{"family": one} for one in ("crra", "cara", "prospect")]
WEIGHTINGS = [{}, {}, {"weighting": "tk", "ranking": "joint"}]
WEIGHTINGS += [{"weighting": one} for one in ("prelec", "prelec2", "tk")]
WEIGHTINGS += [{"weighting": "prelec", "loss_weighting": "tk"}]
LIMITS = [{}, {}, {"sigma": 0.1}, {"max_precision": 20}]


def case(seed, utilities=UTILITIES, weightings=WEIGHTINGS, limits=LIMITS):
    """Answers, and keywords that may be fitted to them. One seed spreads them most evenly."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    domain = np.array(pick(DOMAINS)) * 10.0 ** rng.integers(-6, 12)
    size, outcomes, power = pick([1, 3, 10, 30]), pick([3, 6, 15]), rng.uniform(0.2, 2)
    choices = vb.simulate(
        lambda x: ((x - domain[0]) / np.ptp(domain)) ** power,
        sigma=10 ** rng.uniform(-4, 0.5),
        lapse=pick([0, 0.1]),
        questions=vb.random_questions(size, outcomes=outcomes, domain=domain, seed=rng),
        seed=rng,
    )
    if rng.random() < 0.1:
        choices = replace(choices, answers=np.ones(size))

    options = (
        pick(utilities) | pick(weightings) | pick(limits) | {"noise": pick(["logit", "probit"])}
    )
    options |= {part: rng.random() < 0.4 for part in ("lapse", "bias", "context")}
    options["context"] &= options.get("shape") != "free"
    if domain[0] >= 0:
        options.pop("loss_weighting", None)
    named = Assumptions.given(**options).model(choices.domain).parameters
    options["fixed"] = {
        one.name: float(pick([one.neutral, *one.prior]))
        for one in named
        if one.name != "precision" and rng.random() < 0.25
    }
    return choices, options


def cases(*options):
    return st.integers(0, 2**32).map(lambda seed: case(seed, *options))


def assert_sound(fit):
    assert np.isfinite(fit.predict()).all() and np.isfinite(fit.log_likelihood)
    table = fit.summary()
    assert (table["lower"] <= table["upper"]).all(), table
    if not fit.precision:
        assert "no_signal" in fit.flags
        return table
    assert table.notna().all(axis=None), table
    assert_has_shape(fit)
    return table


def assert_sound_mle(choices, options):
    fit = vb.fit_mle(choices, **options)
    estimate, lower, upper = assert_sound(fit).to_numpy().T
    inside = np.isclose(estimate.clip(lower, upper), estimate, rtol=1e-6, atol=0)
    assert (inside | np.isnan(estimate)).all(), fit.summary()
    assert fit.log_likelihood > fit.uncertainty.supremum - 0.012
    # Nearly all the answers cannot be certain at a finite maximum.
    assert fit.log_likelihood < -0.02 or fit.flags or "sigma" in options


@settings(max_examples=15)
@given(cases())
@example(case(711))  # a cap on the precision in a valley between two peaks
def test_any_mle_is_sound(case):
    assert_sound_mle(*case)


@pytest.mark.slow
@pytest.mark.long
@settings(max_examples=300)
@given(cases())
def test_many_more_mles_are_sound(case):
    assert_sound_mle(*case)


POSTERIORS = cases(
    [one for one in UTILITIES if one != {"shape": "free"}],
    [*WEIGHTINGS, {"weighting": "free"}],
    LIMITS[:3],
)


@settings(max_examples=8)
@given(POSTERIORS)
def test_any_posterior_is_sound(case):
    choices, options = case
    fit = vb.fit_bayes(choices, **options, chains=2, seed=1, progress=False)
    assert_sound(fit)
    assert fit.details["r_hat"] <= 1.01 or "sampling" in fit.flags


@settings(max_examples=5)
@given(POSTERIORS)
def test_any_population_is_sound(case):
    choices, options = case
    rows = np.arange(4 * len(choices))
    columns = pd.DataFrame({"person": rows % 3, "cue": rows % 2})
    study = choices[rows // 4].with_columns(columns)
    fit = vb.fit_population(study, by="cue", **options, draws=50, chains=2, seed=1, progress=False)
    assert_sound(fit[0])
    assert fit.summary().iloc[:, :3].notna().all(axis=None) and np.isfinite(fit.predict()).all()
    assert fit.details["r_hat"] <= 1.05 or {"sampling", "unsettled"} & set(fit.flags)
