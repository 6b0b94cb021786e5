"""The PyMC model under PyMC's own tools, and the way back from its samples."""

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from reference import UNCOMPILED, flags_allowed, person

import vnm_bayes as vb

CHOICES = person(150)
QUICKLY = {"random_seed": 1, "compile_kwargs": {"mode": UNCOMPILED}}


@pytest.fixture(scope="module")
def model():
    return vb.pymc_model(CHOICES)


@pytest.fixture(scope="module")
def trace(model):
    return pm.sample(model=model, chains=4, target_accept=0.97, random_seed=1, quiet=True)


@pytest.mark.slow
def test_pymcs_own_sampler_gives_our_posterior(trace):
    theirs, ours = vb.from_pymc(trace, CHOICES), vb.fit_bayes(CHOICES, seed=1, progress=False)
    assert theirs.assumptions == ours.assumptions
    np.testing.assert_allclose(theirs.band(), ours.band(), atol=0.015)
    assert theirs.predict() == pytest.approx(ours.predict(), abs=0.015)
    assert vb.error_bounds(theirs).vacuous
    invest = {"returns": {"stocks": [0.3, -0.27]}, "wealth": 50, "outcomes": "wealth"}
    weights = [vb.optimize_portfolio(fit, **invest).weights["stocks"] for fit in (theirs, ours)]
    assert weights[0] == pytest.approx(weights[1], abs=0.15)


def test_the_graph_runs_from_slopes_to_choices(model):
    source = pm.model_to_graphviz(model).source
    assert all(
        edge in source for edge in ("slopes -> utility", "utility -> choice", "precision -> choice")
    )


@pytest.mark.slow
def test_prior_and_posterior_predictive_sampling_and_the_log_likelihood(model, trace):
    prior = pm.sample_prior_predictive(50, model=model, **QUICKLY)
    slopes = prior["prior"]["slopes"].to_numpy()
    assert slopes.min() >= 0 and np.diff(slopes).max() <= 1e-15
    assert prior["prior_predictive"]["choice"].shape == (1, 50, 150)

    some, fit = trace.isel(draw=slice(100)), vb.from_pymc(trace, CHOICES)
    predicted = pm.sample_posterior_predictive(some, model, progressbar=False, **QUICKLY)
    rates = predicted["posterior_predictive"]["choice"].mean(["chain", "draw"])
    assert np.abs(rates - fit.predict()).mean() < 0.03
    pm.compute_log_likelihood(
        some, model=model, progressbar=False, compile_kwargs={"mode": UNCOMPILED}
    )
    ours = fit.to_datatree()["log_likelihood"]["choice"][:, :100]
    np.testing.assert_allclose(some["log_likelihood"]["choice"], ours, atol=1e-8)


@pytest.mark.slow
def test_new_questions_and_interventions(trace):
    model, new = (
        vb.pymc_model(CHOICES),
        vb.Choices.from_questions([({100: 1}, {0: 1}), ({5: 1}, {90: 1})]),
    )
    data = {"outcomes": new.outcomes, "probabilities": new.probabilities, "chose_a": [0, 0]}
    pm.set_data(data, model=model)
    predicted = pm.sample_posterior_predictive(
        trace.isel(draw=slice(50)), model, progressbar=False, **QUICKLY
    )
    rates = predicted["posterior_predictive"]["choice"].mean(["chain", "draw"])
    assert rates.to_numpy() == pytest.approx([1, 0], abs=0.03)

    neutral = pm.do(vb.pymc_model(CHOICES), {"slopes": np.full(52, 0.01), "precision": 1e9})
    a, b = (CHOICES.outcomes * CHOICES.probabilities).sum(axis=-1).T
    drawn = pm.draw(neutral["choice"], mode=UNCOMPILED, random_seed=1)
    assert (drawn == (a > b))[np.abs(a - b) > 1e-6].all()


def test_ties_and_counts_can_be_simulated():
    table = CHOICES[:10].to_frame().assign(count=400, choice="tie")
    model = vb.pymc_model(vb.read_choices(table), family="crra", sigma=0.2)
    shares = pm.draw(pm.do(model, {"r": 0.0})["choice"], mode=UNCOMPILED, random_seed=1)
    a, b = (CHOICES.outcomes * CHOICES.probabilities)[:10].sum(axis=-1).T / np.ptp(
        model.coords["outcome"]
    )
    assert shares == pytest.approx(1 / (1 + np.exp((b - a) / 0.2)), abs=0.08)


def as_trace(model, **renamed):
    drawn = pm.sample_prior_predictive(200, model=model, **QUICKLY)
    groups = {
        "posterior": drawn["prior"].to_dataset().rename(renamed),
        "constant_data": drawn["constant_data"],
    }
    return xr.DataTree.from_dict(groups)


@flags_allowed
def test_a_trace_remembers_the_parts_of_its_model():
    options = {"family": "cara", "weighting": "prelec", "noise": "probit"}
    fit = vb.from_pymc(as_trace(vb.pymc_model(CHOICES, **options)), CHOICES)
    assert fit.assumptions.parts == options and list(fit.parameters) == ["a", "gamma"]
    assert "own terms" not in fit.details


@pytest.mark.slow
def test_a_term_of_the_users_own_is_reported_and_not_silently_left_out(trace):
    group = trace["posterior"].to_dataset()
    group = group.assign(tilt=group["caution"] * 0.1 + 3)
    fit = vb.from_pymc(xr.DataTree.from_dict({"posterior": group}), CHOICES)
    assert 2.8 < fit.parameters["tilt"] < 3.2
    with pytest.warns(vb.VnmBayesWarning, match="leave out whatever tilt"):
        fit.predict()
    pointwise = vb.from_pymc(trace, CHOICES).to_datatree()["log_likelihood"].to_dataset()
    same = xr.DataTree.from_dict({"posterior": group, "log_likelihood": pointwise})
    assert vb.from_pymc(same, CHOICES).predict().shape == (150,)


@pytest.mark.slow
def test_a_curve_may_be_slopes_alone_or_in_other_units(trace):
    group, expected = trace["posterior"].to_dataset(), vb.from_pymc(trace, CHOICES).summary()
    for variant in (
        group[["slopes", "precision"]],
        xr.Dataset({"utility": 5 + 3 * group["utility"], "sigma": 3 / group["precision"]}),
    ):
        found = vb.from_pymc(xr.DataTree.from_dict({"posterior": variant}), CHOICES).summary()
        np.testing.assert_allclose(found, expected)


@pytest.mark.slow
def test_a_trace_that_cannot_be_read_or_has_not_converged(trace):
    group = trace["posterior"].to_dataset()
    for variant, options, message in [
        (group[["precision"]], {}, "neither"),
        (group[["utility"]], {}, "no 'precision'"),
        (group.drop_vars("outcome"), {}, "coordinates"),
        (group, {"shape": "convex"}, "not convex"),
        (group, {"weighting": "prelec"}, "no 'gamma'"),
    ]:
        with pytest.raises(vb.InputError, match=message):
            vb.from_pymc(xr.DataTree.from_dict({"posterior": variant}), CHOICES, **options)
    stuck = group.assign(precision=group["precision"] + group["chain"])
    with pytest.warns(vb.VnmBayesWarning, match="R-hat"):
        vb.from_pymc(xr.DataTree.from_dict({"posterior": stuck}), CHOICES)
