"""What every kind of fit promises, whichever model and backend made it."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from reference import flags_allowed
from scipy import special

import vnm_bayes as vb

pytestmark = flags_allowed
GAMBLE = vb.Lottery({4: 0.5, 64: 0.5})
# Each takes a function that gets a fixture by name.
KINDS = {
    "MLE": lambda get: get("mle"),
    "posterior": lambda get: get("posterior"),
    "increasing": lambda get: vb.fit_mle(get("choices"), shape="increasing"),
    "probit": lambda get: vb.fit_mle(get("choices"), noise="probit"),
    "weighted": lambda get: vb.fit_mle(get("choices")[:600], weighting="prelec"),
    "family": lambda get: vb.fit_mle(get("choices"), family="crra"),
    "weighted family": lambda get: vb.fit_mle(get("choices"), family="cara", weighting="prelec"),
    "biased": lambda get: vb.fit_mle(get("choices")[:800], bias=True),
    "confidence set": lambda get: vb.confidence_set(get("mle"), level=0.9),
    "bootstrap": lambda get: vb.bootstrap(get("mle"), replicates=400, seed=1),
    "from PyMC": lambda get: vb.from_pymc(get("posterior").to_datatree(), get("choices")),
    "member": lambda get: get("population")[2],
    "typical person": lambda get: get("population").typical,
}


@pytest.fixture(scope="module", params=KINDS)
def fit(request):
    return KINDS[request.param](request.getfixturevalue)


def test_the_curve_runs_from_0_to_1_near_the_truth(fit):
    points = np.linspace(0, 100, 101)
    utility = fit.utility(points)
    assert (utility[0], utility[-1]) == (0, 1) and np.diff(utility).min() >= -1e-12
    assert utility[20:] == pytest.approx(np.sqrt(points[20:] / 100), abs=0.13)
    assert fit.sigma == 1 / fit.precision == pytest.approx(0.11, rel=0.35)


def test_intervals_are_ordered_and_nest_and_name_themselves(fit):
    narrow, wide = (fit.band([0, 10, 50, 100], level=level) for level in (0.5, 0.99))
    ends = np.array([wide.lower, narrow.lower, narrow.estimate, narrow.upper, wide.upper])
    assert (np.diff(ends[:, 1:3], axis=0) > 0).all()
    assert ends[:, [0, 3]] == pytest.approx(np.tile([0, 1], (5, 1)))
    assert wide.columns.name.startswith("99% ") and wide.attrs["level"] == 0.99
    table = fit.summary()
    assert ((table.lower < table.estimate) & (table.estimate < table.upper)).all()
    assert table.columns.name.startswith("90% ") and set(fit.parameters) <= set(table.index)


def test_derived_quantities_agree_with_the_curve(fit):
    assert fit.expected_utility(GAMBLE) == pytest.approx(fit.utility([4, 64]).mean())
    sure, premium = fit.certainty_equivalent(GAMBLE), fit.risk_premium(GAMBLE)
    chance = np.exp(-(np.log(2) ** fit.parameters.get("gamma", 1)))
    assert fit.utility(sure.estimate) == pytest.approx(fit.utility([4, 64]) @ [1 - chance, chance])
    assert 4 < sure.lower < sure.estimate < sure.upper < 64
    assert (premium.lower, premium.upper) == (34 - sure.upper, 34 - sure.lower)
    certain = fit.certainty_equivalent(vb.Lottery({30: 1}))
    assert (certain.lower, certain.estimate, certain.upper) == (30, 30, 30)


def test_predictions_are_near_the_truth_and_score_the_answers(fit):
    questions = vb.random_questions(300, outcomes=np.unique(fit.choices.outcomes), seed=5)
    a, b = (np.sqrt(questions.outcomes) * questions.probabilities).sum(axis=-1).T
    assert np.abs(fit.predict(questions) - special.expit(a - b)).mean() < 0.04
    chances = fit.predict()
    score = np.log(np.where(fit.choices.answers == 1, chances, 1 - chances)).sum()
    assert score == pytest.approx(fit.log_likelihood, abs=1e-6 if fit.method == "MLE" else 2)


def test_bad_requests(fit):
    for call in (
        lambda: fit.utility([101]),
        lambda: fit.utility(np.nan),
        lambda: fit.band([-1]),
        lambda: fit.band(level=90),
        lambda: fit.certainty_equivalent({0: 0.5, 200: 0.5}),
        lambda: fit.loss_aversion(stake=10),
        lambda: fit.predict(vb.random_questions(5)),
    ):
        with pytest.raises(vb.InputError):
            call()


def test_a_fit_is_immutable(fit):
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.level = 0.5
    with pytest.raises(TypeError):
        fit.flags["x"] = "y"
    with pytest.raises(ValueError, match="read-only"):
        fit.theta.values[1] = 0


def test_a_fit_survives_pickling_and_saving(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    for copy in (pickle.loads(pickle.dumps(fit)), vb.load(tmp_path / "fit.nc")):
        assert type(copy) is type(fit) and repr(copy) == repr(fit)
        pd.testing.assert_frame_equal(copy.band([30]), fit.band([30]))
    interval = fit.precision_interval()
    assert repr(pickle.loads(pickle.dumps(interval))) == repr(interval)


def test_a_fit_can_be_shown_exported_and_checked(fit):
    for text in (repr(fit), fit._repr_html_()):
        assert fit.method in text and fit.interval_name() in text
    tree = fit.to_datatree([20, 70], pointwise=False)
    assert tree["estimate"]["utility"].to_numpy() == pytest.approx(fit.utility([20, 70]))
    assert vb.calibration(fit)["answers"].sum() == fit.choices.n_answers


def test_reversed_ends_are_not_hidden():
    interval = vb.Interval(1, 2, 0, 0.9, "credible")
    assert (interval.lower, interval.upper) == (2, 0)
