"""CRRA, CARA, probit and Prelec, against formulas written out here and SciPy's optimisers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import reference
from reference import flags_allowed, person
from scipy import optimize, special, stats

import vnm_bayes as vb


def utility(family, x, aversion, losses=1.0):
    size = np.abs(x)
    if family == "cara":
        gain = -np.expm1(-aversion * size) / aversion
    else:
        gain = size ** (1 - aversion) / (1 - aversion)
    return np.where(x < 0, -losses * gain, gain)


def chances(choices, u, precision, gamma=1.0, noise="logit"):
    model = {"weighting": "prelec", "noise": noise}
    return reference.chances(choices, u, {"precision": precision, "gamma": gamma}, **model)


def log_likelihood(choices, family, noise="logit", *, precision, gamma=1.0, **curve):
    aversion, losses = curve.get("r", curve.get("a")), curve.get("lambda", 1.0)
    chance = chances(
        choices, lambda x: utility(family, x, aversion, losses), precision, gamma, noise
    )
    return np.log(np.where(choices.answers == 1, chance, 1 - chance) + 1e-300).sum()


def answered(domain, family, n=400, seed=0, precision=15, gamma=1.0, **curve):
    questions = vb.random_questions(n, outcomes=15, domain=domain, seed=seed)
    aversion, losses = curve.get("r", curve.get("a")), curve.get("lambda", 1.0)
    chance = chances(questions, lambda x: utility(family, x, aversion, losses), precision, gamma)
    return replace(questions, answers=1.0 * (np.random.default_rng([seed, 1]).random(n) < chance))


def climb(choices, family, noise, start, **held):
    """SciPy's best values for the parameters in `start`, and their log-likelihood."""
    scales = np.abs([*start.values()])

    def loss(point):
        values = dict(zip(start, point * scales, strict=True))
        return -log_likelihood(choices, family, noise, **values, **held)

    found = optimize.minimize(loss, np.sign([*start.values()]), method="Nelder-Mead", tol=1e-6)
    return dict(zip(start, found.x * scales, strict=True)), -found.fun


CASES = {
    "gains": ((0, 100), "crra", {"r": 0.4}),
    "risk seeking": ((0, 100), "crra", {"r": -0.8}),
    "wealth": ((20_000, 90_000), "crra", {"r": 3.0}),
    "losses only": ((-80, 0), "crra", {"r": 0.3}),
    "mixed": ((-60, 100), "crra", {"r": 0.3, "lambda": 2.0}),
    "exponential": ((0, 1e6), "cara", {"a": 3e-6}),
    "exponential, mixed": ((-50, 100), "cara", {"a": 0.01, "lambda": 1.5}),
    "weighted": ((0, 100), "crra", {"r": 0.4, "gamma": 0.6}),
    "weighted, mixed": ((-60, 100), "cara", {"a": 0.01, "lambda": 2.0, "gamma": 0.7}),
}


@pytest.mark.parametrize("noise", ["logit", "probit"])
@pytest.mark.parametrize("case", CASES)
def test_a_family_agrees_with_scipy(case, noise):
    domain, family, truth = CASES[case]
    choices = answered(domain, family, **truth)
    weighting = "prelec" if "gamma" in truth else None
    fit = vb.fit_mle(choices, family=family, noise=noise, weighting=weighting)
    best, value = climb(choices, family, noise, truth | {"precision": 15})
    assert fit.log_likelihood == pytest.approx(value, abs=1e-4)
    asked = np.unique(choices.outcomes)
    curve = utility(family, asked, best.get("r", best.get("a")), best.get("lambda", 1))
    assert fit.utility(asked) == pytest.approx((curve - curve[0]) / np.ptp(curve), abs=1e-3)
    assert fit.uncertainty.estimates | {"precision": fit.precision} == pytest.approx(best, rel=3e-3)
    assert "gap" not in fit.details and "no certificate" in repr(fit)


@pytest.mark.parametrize("case", ["gains", "mixed", "weighted"])
def test_a_parameters_interval_ends_where_its_profile_crosses_the_threshold(case):
    domain, family, truth = CASES[case]
    choices = answered(domain, family, **truth)
    fit = vb.fit_mle(choices, family=family, weighting="prelec" if "gamma" in truth else None)
    intervals = fit.parameters | {"precision": fit.precision_interval()}
    for name, interval in intervals.items():
        others = {key: float(value) for key, value in intervals.items() if key != name}
        for end in (interval.lower, interval.upper):
            value = climb(choices, family, "logit", others, **{name: end})[1]
            assert 2 * (fit.log_likelihood - value) == pytest.approx(2.706, abs=0.1)
    if case == "gains":
        ends = 0.3 ** (1 - np.array([intervals["r"].lower, intervals["r"].upper]))
        assert fit.band([30]).iloc[0, 1:].tolist() == pytest.approx(ends, abs=1e-4)


@flags_allowed
@pytest.mark.parametrize("name", ["tom2007", "rieskamp2008", "zhou_hey2018", "cappelen2019"])
def test_the_search_is_global_on_real_people(tidy, name):
    everyone = tidy(name)
    for who in everyone.people[:3]:
        choices = everyone.select(person=who)
        choices = choices[choices.answered]
        bounds = {"r": (-3, 0.98), "precision": (0, 3000)}
        bounds |= {"lambda": (0.1, 10)} if choices.domain.low < 0 else {}

        def loss(point, choices=choices, bounds=bounds):
            return -log_likelihood(choices, "crra", **dict(zip(bounds, point, strict=True)))

        found = optimize.differential_evolution(loss, [*bounds.values()], rng=0, popsize=8)
        assert vb.fit_mle(choices, family="crra").log_likelihood > -found.fun - 0.011


def test_probit_with_a_free_curve_is_a_probit_regression():
    choices = person(1500, outcomes=6)
    grid, differences = reference.design(choices)
    signed = (2 * choices.answers - 1)[:, None] * differences[:, 1:]
    found = optimize.minimize(lambda b: -stats.norm.logcdf(signed @ b).sum(), np.zeros(5))
    fit = vb.fit_mle(choices, shape="free", noise="probit")
    assert fit.theta(grid[1:]) / np.sqrt(2) == pytest.approx(found.x, abs=2e-3)
    assert fit.log_likelihood == pytest.approx(-found.fun, abs=1e-4) and fit.details["gap"] < 1e-5
    assert fit.predict() == pytest.approx(stats.norm.cdf(differences[:, 1:] @ found.x), abs=1e-3)


def test_a_weighted_free_form_curve_solves_the_convex_program_at_its_gamma():
    choices = answered((0, 100), "crra", 600, r=0.4, gamma=0.6)
    fit = vb.fit_mle(choices, weighting="prelec", shape="concave")

    def profile(gamma):
        weights = reference.decision_weights(choices, {"gamma": gamma}, "prelec")
        return reference.program_12(replace(choices, probabilities=weights))

    gamma = fit.parameters["gamma"]
    assert gamma.lower < 0.6 < gamma.upper
    assert fit.log_likelihood == pytest.approx(profile(gamma), abs=1e-3)
    assert max(profile(gamma * 0.97), profile(gamma * 1.03)) < fit.log_likelihood
    assert 2 * (fit.log_likelihood - profile(gamma.upper)) == pytest.approx(2.706, abs=0.02)
    long_shot = fit.certainty_equivalent(vb.Lottery({0: 0.98, 100: 0.02}))
    assert fit.utility(long_shot) == pytest.approx(np.exp(-((-np.log(0.02)) ** gamma)))


def test_a_weighting_that_the_answers_cannot_tell_is_flagged_and_neutral():
    gains, losses = np.meshgrid(np.arange(10, 41, 3), np.arange(5, 21, 2))
    pairs = [({g: 0.5, -x: 0.5}, {0: 1}) for g, x in zip(gains.flat, losses.flat, strict=True)]
    questions = vb.Choices.from_questions(pairs * 3)
    choices = vb.simulate(lambda x: min(x, 2 * x), sigma=3, questions=questions, seed=0)
    with pytest.warns(vb.VnmBayesWarning, match="Other values of gamma"):
        fit = vb.fit_mle(choices, family="crra", weighting="prelec")
    plain = vb.fit_mle(choices, family="crra")
    assert fit.parameters["gamma"] == 1
    assert fit.loss_aversion(10).upper == pytest.approx(plain.loss_aversion(10).upper, abs=0.01)


@pytest.mark.slow
@pytest.mark.long
def test_the_posterior_of_a_rival_is_its_prior_weighted_by_the_likelihood(tmp_path):
    choices = answered((-60, 100), "crra", 40, r=0.3, gamma=0.6, **{"lambda": 2.0})
    options = {"family": "crra", "weighting": "prelec", "noise": "probit"}
    fit = vb.fit_bayes(choices, **options, seed=1, progress=False)
    prior = fit.uncertainty.prior
    people = pd.DataFrame(prior.draw(6000, np.random.default_rng(0)))
    values = [log_likelihood(choices, "crra", "probit", **row) for row in people.to_dict("records")]
    weights = special.softmax(values)
    for name, interval in (fit.parameters | {"precision": fit.precision_interval()}).items():
        below = [
            weights[people[name] < x].sum() for x in (interval.lower, interval, interval.upper)
        ]
        assert below == pytest.approx([0.05, 0.5, 0.95], abs=0.06)
    assert {"r", "lambda", "gamma"} <= set(fit.to_datatree()["posterior"])
    mle = vb.fit_mle(answered((0, 100), "crra", r=0.4, gamma=0.6), weighting="prelec")
    for one in (fit, mle, vb.fit_mle(mle.choices, family="cara")):
        one.save(tmp_path / "fit.nc")
        pd.testing.assert_frame_equal(vb.load(tmp_path / "fit.nc").summary(), one.summary())


def test_compare_finds_the_true_model():
    choices = answered((0, 100), "crra", 800, precision=25, r=0.4, gamma=0.5)
    fits = {name: vb.fit_mle(choices, family="crra", weighting=name) for name in ("prelec", None)}
    assert vb.compare(fits, folds=4)["tenable"].tolist() == [True, False]


@flags_allowed
def test_what_rests_on_the_papers_model_says_so():
    choices, gamble = person(), vb.Lottery({0: 0.5, 50: 0.5})
    weighted, probit, crra = (
        vb.fit_mle(choices, **one)
        for one in ({"weighting": "prelec"}, {"noise": "probit"}, {"family": "crra"})
    )
    invest = {"returns": {"stocks": [0.3, -0.2]}, "wealth": 50, "outcomes": "wealth"}
    for call in (
        *(lambda fit=fit: vb.error_bounds(fit) for fit in (weighted, probit, crra)),
        lambda: vb.optimize_portfolio(weighted, **invest),
        lambda: vb.optimize_portfolio(crra, **invest, criterion="worst-case"),
        lambda: vb.preference_at_risk(probit, gamble),
        lambda: vb.confidence_set(weighted),
        lambda: vb.identification(crra),
        lambda: vb.fit_mle(choices, noise="probit", solver="clarabel"),
    ):
        with pytest.raises(vb.InputError, match="paper's model"):
            call()
    # Two scenarios have a closed form: the ratio of final wealths is (0.3 / 0.2) ** (1 / r).
    ratio = 1.5 ** (
        1 / vb.fit_mle(wary := answered((10, 100), "crra", r=3), family="crra").parameters["r"]
    )
    best = vb.optimize_portfolio(vb.fit_mle(wary, family="crra"), **invest)
    assert best.weights["stocks"] == pytest.approx((ratio - 1) / (0.3 + 0.2 * ratio), abs=0.02)
    stocks = best.summary().loc["stocks"]
    assert stocks["5%"] < stocks["weight"] < stocks["95%"]


@pytest.mark.parametrize(
    "options",
    [{"family": "power"}, {"noise": 1}, {"family": "crra", "shape": "convex"}, {"weighting": "x"}],
)
def test_unknown_or_conflicting_models_are_refused(options):
    for backend in reference.BACKENDS:
        with pytest.raises(vb.InputError):
            backend(person(), **options)


@flags_allowed
def test_every_person_of_tom2007_gets_intervals_for_a_power_utility(tidy):
    table = vb.fit_each(tidy("tom2007"), family="crra").to_frame()
    assert (table["r lower"] <= table["r upper"]).all() and not table["error"].any()


@flags_allowed
def test_a_peak_that_needs_a_far_higher_precision_is_found(tidy):
    # At a lower precision this person looks best as satiated, nine points worse.
    choices = tidy("cappelen2019").select(person=27021)
    fit = vb.fit_mle(choices, family="cara")
    assert (
        log_likelihood(choices, "cara", precision=fit.precision, **fit.uncertainty.estimates)
        > -0.011
    )


def test_a_level_parameter_is_noticed_at_a_high_precision(tidy):
    with pytest.warns(vb.VnmBayesWarning) as caught:
        fit = vb.fit_mle(tidy("narps").select(person="sub-006"), family="crra", weighting="prelec")
    assert fit.precision > 1000 and fit.uncertainty.estimates["gamma"] == 1
    assert any("gamma fit these answers equally" in str(one.message) for one in caught)


def test_the_band_of_a_family_with_one_parameter_follows_its_interval():
    fit = vb.fit_mle(person(), family="crra")
    r, band = fit.parameters["r"], fit.band([25])
    ends = 0.25 ** (1 - np.array([r.lower, r.upper]))
    assert band.loc[25, ["lower", "upper"]].tolist() == pytest.approx(ends, abs=1e-3)


def test_many_answers_agree_with_scipy():
    truth = {"r": 0.3, "lambda": 2.0, "gamma": 0.7}
    choices = answered((-60, 100), "crra", 3000, **truth)
    value = climb(choices, "crra", "logit", truth | {"precision": 15})[1]
    fit = vb.fit_mle(choices, family="crra", weighting="prelec")
    assert fit.log_likelihood == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("limit", [{"sigma": 0.2}, {"max_precision": 5}], ids=str)
@flags_allowed
def test_a_family_at_a_given_precision_agrees_with_scipy(limit):
    truth = {"r": 0.3, "lambda": 2.0}
    choices = answered((-60, 100), "crra", **truth)
    fit = vb.fit_mle(choices, family="crra", **limit)
    value = climb(choices, "crra", "logit", truth, precision=5)[1]
    assert (fit.precision, fit.log_likelihood) == pytest.approx((5, value), abs=1e-4)


@pytest.mark.parametrize("family", ["crra", "cara"])
def test_loss_aversion_has_an_interval_where_one_side_of_the_curve_is_tiny(tidy, family):
    # The region reaches curves so convex that losses hold a millionth of the range of utility.
    fit = vb.fit_mle(tidy("narps").select(person="sub-001"), family=family)
    ratio, offset = fit.parameters["lambda"], fit.loss_aversion(10)
    # From a brute-force profile.
    assert (ratio.lower, ratio.upper) == pytest.approx((0.96, 1.125), abs=0.015)
    assert 0.97 < offset.lower < offset.upper < 1.06


def test_a_familys_portfolio_has_ranges_though_some_plausible_curves_are_convex():
    fit = vb.fit_mle(answered((0, 100), "crra", 100, r=0.1, seed=2), family="crra")
    assert fit.parameters["r"].lower < 0 < fit.parameters["r"]
    best = vb.optimize_portfolio(fit, {"stocks": [0.21, -0.2]}, wealth=50, outcomes="wealth")
    assert np.isfinite(best.summary()).all(axis=None) and best.regret >= 0
