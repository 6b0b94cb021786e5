"""Results keep their meaning when they pass from one function to another."""

import numpy as np
import pandas as pd
import pytest
import reference
import xarray as xr
from reference import flags_allowed

import vnm_bayes as vb

QUESTIONS = vb.random_questions(200, outcomes=12, domain=(0, 100), seed=1)


@pytest.mark.slow
@pytest.mark.long
def test_an_exported_posterior_comes_back_with_its_model():
    choices = reference.person(200, domain=(-60, 100), power=0.9)
    model = {"family": "crra", "weighting": "prelec", "noise": "probit"}
    fit = vb.fit_bayes(choices, **model, seed=1, progress=False)
    again = vb.from_pymc(fit.to_datatree(), choices)
    assert again.assumptions == fit.assumptions
    np.testing.assert_allclose(again.predict(), fit.predict(), atol=1e-9)


@flags_allowed
def test_a_bootstrap_of_separated_answers_does_not_collapse(tmp_path):
    choices = vb.simulate(np.sqrt, sigma=1e-6, questions=QUESTIONS[:25], seed=1)
    mle = vb.fit_mle(choices, shape="concave")
    vb.bootstrap(mle, replicates=50, seed=1).save(tmp_path / "fit.nc")
    fit = vb.load(tmp_path / "fit.nc")
    assert fit.precision_interval().upper == np.inf
    assert fit.expected_utility({25: 1}).lower <= 0.5 <= fit.expected_utility({25: 1}).upper


WEALTH = vb.Parameter("w", neutral=10, prior=(3, 300), bounds=(1, 1e4), transform="log")


def test_a_saved_fit_knows_its_own_formula(tmp_path):
    family = vb.Family("mine", lambda x, w, xp: xp.log(w + x), [WEALTH])
    fit = vb.fit_mle(vb.simulate(np.sqrt, sigma=0.7, questions=QUESTIONS, seed=1), family=family)
    fit.save(tmp_path / "fit.nc")
    assert vb.load(tmp_path / "fit.nc", parts=family).utility(50) == fit.utility(50)
    edited = vb.Family("mine", lambda x, w, xp: (w + x) ** 2, [WEALTH])
    with pytest.raises(vb.InputError, match="not the formula that was fitted"):
        vb.load(tmp_path / "fit.nc", parts=[edited])


@pytest.mark.parametrize("formula", [lambda x, w: x, lambda x, w, xp: x if x < w else w])
def test_a_formula_that_cannot_run_is_explained(formula):
    with pytest.raises(vb.InputError, match=r"must take \(x, w, xp\)"):
        vb.Family("mine", formula, [WEALTH])


def test_probabilities_are_not_bought_as_an_asset():
    table = pd.DataFrame({"probability": [0.3, 0.5, 0.2], "stocks": [0.2, 0.05, -0.3]})
    with pytest.raises(vb.InputError, match="weights='probability'"):
        vb.read_returns(table)
    assert vb.read_returns(table, weights="probability").scenarios.shape == (3, 2)


def test_a_trace_is_refused_with_other_answers():
    one, other = (vb.simulate(np.sqrt, sigma=0.7, questions=QUESTIONS, seed=n) for n in (1, 2))
    trace = vb.fit_bayes(one, shape="concave", seed=1, progress=False).to_datatree()
    trace["constant_data"] = xr.Dataset(
        {"outcomes": (("answer", "lottery", "branch"), one.outcomes)}
    )
    trace["observed_data"] = xr.Dataset({"choice": ("answer", one.answers)})
    assert vb.from_pymc(trace, one).assumptions.shape == "concave"
    with pytest.raises(vb.InputError, match="other questions or answers"):
        vb.from_pymc(trace, other)


def test_a_table_of_people_gives_utility_where_asked():
    one = vb.simulate(np.sqrt, sigma=0.7, questions=QUESTIONS, seed=1).to_frame()
    fits = vb.fit_each(vb.read_choices(one.assign(person=np.arange(200) % 2)), shape="concave")
    assert fits.to_frame([25]).loc[1, "u(25)"] == pytest.approx(fits[1].utility(25))
