"""Lapses, bias, context and prospect theory, against formulas written out apart, and SciPy."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import flags_allowed, person
from scipy import optimize, special

import vnm_bayes as vb
from vnm_bayes.cli import main

pytestmark = flags_allowed
RULE = {"lapse": True, "bias": True, "context": True}
ERRORS = {"lapse": 0.1, "bias": 0.5, "context": 0.7}
TRUTH = {"r": 0.3, "r_loss": 0.15, "lambda": 2.0, "precision": 20, "gamma": 0.6, "gamma_loss": 0.9}
posterior = partial(vb.fit_bayes, seed=1, progress=False)


def prospect(x, values):
    powers = 1 - np.where(x < 0, values.get("r_loss", values["r"]), values["r"])
    return np.where(x < 0, -values.get("lambda", 1), 1) * np.abs(x) ** powers


def chances(choices, values, **parts):
    return reference.chances(choices, partial(prospect, values=values), values, **parts)


def score(choices, chance):
    return np.log(np.where(choices.answers == 1, chance, 1 - chance) + 1e-300).sum()


def answered(values, n=600, domain=(-60, 100), outcomes=15, seed=0, **parts):
    questions = vb.random_questions(n, outcomes=outcomes, domain=domain, seed=seed)
    flips = np.random.default_rng([seed, 1]).random(n)
    return replace(questions, answers=1.0 * (flips < chances(questions, values, **parts)))


def climb(function, start, **held):
    """SciPy's maximum over the values in `start`."""
    scales = np.abs([*start.values()])
    found = optimize.minimize(
        lambda point: -function(dict(zip(start, point * scales, strict=True)) | held),
        np.sign([*start.values()]),
        method="L-BFGS-B",
        bounds=[(None if name in ("bias", "r_loss") else 1e-6, None) for name in start],
        options={"ftol": 1e-14},
    )
    return dict(zip(start, found.x * scales, strict=True)), -found.fun


def test_prospect_theory_with_every_part_agrees_with_scipy():
    parts, truth = {"weighting": "prelec2", "loss_weighting": "tk"}, TRUTH | ERRORS | {"delta": 1}
    choices = answered(truth, 1500, **parts)
    fit = vb.fit_mle(choices, family="prospect", **parts, **RULE)
    best, value = climb(lambda values: score(choices, chances(choices, values, **parts)), truth)
    assert fit.log_likelihood == pytest.approx(value, abs=1e-3)
    assert fit.uncertainty.estimates | {"precision": fit.precision} == pytest.approx(best, abs=0.05)
    assert "gap" not in fit.details and "no certificate" in repr(fit)


def test_a_free_curve_with_every_part_agrees_with_scipy_and_so_do_its_profiles():
    truth = {"r": 0.3, "lambda": 2.0, "precision": 12, "gamma": 0.6} | ERRORS
    choices = answered(truth, 2500, outcomes=6, weighting="prelec")
    fit = vb.fit_mle(choices, shape="increasing", weighting="prelec", **RULE)
    grid = np.union1d(choices.outcomes, 0)
    rises = {f"rise {n}": x for n, x in enumerate(np.diff(fit.theta(grid)) * 1.1 + 0.1)}

    def log_likelihood(values):
        theta = np.cumsum([0, *(values[name] for name in rises)])
        own = values | {"precision": theta[-1]}
        chance = reference.chances(
            choices, lambda x: np.interp(x, grid, theta), own, "logit", "prelec"
        )
        return score(choices, chance)

    start = rises | ERRORS | {"gamma": 0.6}
    assert fit.log_likelihood == pytest.approx(climb(log_likelihood, start)[1], abs=1e-3)
    upper = fit.parameters["lapse"].upper
    del start["lapse"]
    drop = fit.log_likelihood - climb(log_likelihood, start, lapse=upper)[1]
    # The cut-off allows about 1% for overfitting here, and the edge is found to 4%.
    assert 2 * drop == pytest.approx(2.706 * 1.01, rel=0.04)


def test_ranking_apart_recovers_lambda_and_ranking_jointly_does_not():
    truth = {"r": 0.2, "lambda": 1.0, "precision": 30, "gamma": 0.6}
    choices = answered(truth, 30_000, weighting="prelec")
    apart, joint = (
        vb.fit_mle(choices, family="crra", weighting="prelec", ranking=one)
        for one in (None, "joint")
    )
    assert apart.parameters["lambda"] == pytest.approx(1, abs=0.07)
    assert apart.log_likelihood > joint.log_likelihood + 5


def test_a_mixed_lotterys_certainty_equivalent_is_prospect_theorys():
    parts = {"weighting": "tk", "loss_weighting": "tk"}
    fixed = {"r": 0.12, "r_loss": 0.12, "lambda": 2.25, "gamma": 0.61, "gamma_loss": 0.69}
    fit = vb.fit_mle(answered(TRUTH, 50, **parts), family="prospect", fixed=fixed, **parts)
    w = reference.WEIGHTINGS["tk"]
    value = w(0.7, 0.61) * 100**0.88 - 2.25 * w(0.3, 0.69) * 20**0.88
    sure = fit.certainty_equivalent(vb.Lottery({100: 0.7, -20: 0.3}))
    assert [sure.lower, sure, sure.upper] == pytest.approx([value ** (1 / 0.88)] * 3, rel=1e-3)
    offset = (2.25 * w(0.5, 0.69) / w(0.5, 0.61)) ** (1 / 0.88)
    assert fit.loss_aversion(10) == pytest.approx(offset, rel=1e-3)


@pytest.mark.parametrize("family", [None, "crra"])
def test_the_band_of_a_weighting_is_its_parameters_interval(family):
    choices = answered(TRUTH, weighting="prelec", loss_weighting="prelec")
    fit = vb.fit_mle(choices, family=family, weighting="prelec", loss_weighting="prelec")
    for name, losses in (("gamma", False), ("gamma_loss", True)):
        gamma, band = fit.parameters[name], fit.weighting_band([0, 0.1, 1], losses=losses)
        expected = np.exp(-(np.log(10) ** np.array([gamma, gamma.upper, gamma.lower])))
        assert band.to_numpy() == pytest.approx(np.array([[0] * 3, expected, [1] * 3]), abs=2e-3)
    if family:
        assert len(vb.plot_weighting(fit).collections) == 2


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([None, "crra"]), st.sampled_from([8, 40, 150]))
def test_a_model_never_ends_below_one_nested_in_it(seed, family, answers):
    rng = np.random.default_rng(seed)
    choices = person(answers, domain=(-40, 100), sigma=10 ** rng.uniform(-2.5, 0), seed=seed)
    parts = {"weighting": "prelec", **RULE}
    kept = {name: value for name, value in parts.items() if rng.random() < 0.6}
    whole, nested = (vb.fit_mle(choices, family=family, **one) for one in (parts, kept))
    assert whole.uncertainty.supremum > nested.uncertainty.supremum - 1e-3
    assert whole.log_likelihood > whole.uncertainty.supremum - 0.011
    assert np.isfinite(whole.predict()).all()


def test_a_fixed_sigma_at_the_estimate_leaves_the_maximum_where_it_is():
    choices = answered({"r": 0.4, "precision": 16} | ERRORS, 400, (0, 100))
    free = vb.fit_mle(choices, shape="concave", **RULE)
    held = vb.fit_mle(choices, shape="concave", sigma=free.sigma, **RULE)
    assert held.log_likelihood == pytest.approx(free.log_likelihood, abs=1e-3)


def test_under_cara_the_size_of_the_wealth_does_not_matter():
    choices = person(domain=(-40, 100))
    poor, rich = (vb.fit_mle(choices, family="cara", wealth=wealth) for wealth in (10, 1000))
    assert poor.parameters == pytest.approx(rich.parameters, rel=1e-4)


def test_lapses_do_not_drive_a_free_curve_to_an_infinite_precision():
    values = {"r": 0.4, "precision": 16, "lapse": 0.1}
    people = (answered(values, 300, (0, 100), 30, seed) for seed in range(12))
    precisions = [vb.fit_mle(one, shape="increasing", lapse=True).precision for one in people]
    assert max(precisions) < 16 * 5


def test_the_posterior_of_the_errors_is_their_prior_weighted_by_the_likelihood(tmp_path):
    choices = answered({"r": 0.4, "precision": 10} | ERRORS, 40, (0, 100))
    stated = vb.Prior(parameters={"lapse": (0.05, 0.3), "bias": (0, 1)})
    fit = posterior(choices, shape="increasing", **RULE, prior=stated)
    prior = fit.uncertainty.prior
    people = prior.draw(150_000, np.random.default_rng(0))
    assert np.quantile(people["lapse"], [0.05, 0.95]) == pytest.approx([0.05, 0.3], rel=0.05)
    assert np.quantile(people["bias"], [0.05, 0.95]) == pytest.approx([0, 1], abs=0.03)
    weights = special.softmax(
        prior.model.log_likelihood(people, prior.model.compile(choices)).sum(1)
    )
    for name, interval in fit.parameters.items():
        ends = (interval.lower, interval, interval.upper)
        below = [weights[people[name] < x].sum() for x in ends]
        assert below == pytest.approx([0.05, 0.5, 0.95], abs=0.05)
    for one in (fit, vb.fit_mle(choices, fixed={"context": 1}, bias=True, shape="concave")):
        one.save(tmp_path / "fit.nc")
        again = vb.load(tmp_path / "fit.nc")
        assert again.assumptions == one.assumptions
        pd.testing.assert_frame_equal(again.summary(), one.summary())


@pytest.mark.slow
@pytest.mark.long
def test_a_free_weighting_finds_a_curve_that_no_formula_here_has():
    def kinked(p, xp):
        return xp.where(p < 0.5, 0.4 * p, 1.6 * p - 0.6)

    questions = vb.random_questions(1200, outcomes=10, domain=(0, 100), seed=1)
    truth = vb.Weighting("kinked", kinked, [])
    choices = vb.simulate(np.sqrt, sigma=0.4, weighting=truth, questions=questions, seed=1)
    band = posterior(choices, weighting="free", chains=2, draws=500).weighting_band()
    assert band["estimate"].to_numpy() == pytest.approx(kinked(band.index, np), abs=0.05)
    assert band["upper"][0.5] < 0.5, "the band must rule out no weighting"


def test_simulated_answers_have_the_stated_chances():
    values, questions = TRUTH | ERRORS, person(6, domain=(-60, 100))
    parts, top = (
        {"weighting": "prelec", "loss_weighting": "tk"},
        np.ptp(prospect(np.array([-60, 100]), TRUTH)),
    )
    named = {name: values[name] for name in ("gamma", "gamma_loss", *ERRORS)}
    answers = vb.simulate(
        lambda x: prospect(x, values) / top,
        sigma=1 / 20,
        questions=questions[np.arange(120_000) % 6],
        seed=1,
        **parts,
        **named,
    ).answers
    assert answers.reshape(-1, 6).mean(0) == pytest.approx(
        chances(questions, values, **parts), abs=0.012
    )


def test_check_assumptions_finds_the_parts_that_a_person_has():
    truth = {"r": 0.4, "precision": 20, "lapse": 0.15, "gamma": 0.5}
    choices = answered(truth, 1500, (0, 100), weighting="prelec")
    fit = vb.fit_mle(choices, shape="concave", lapse=True)
    table = vb.check_assumptions(fit, progress=False)
    verdicts = table["verdict"]
    assert verdicts["shape='convex'"] == "the answers reject it"
    assert (
        verdicts[table["gain"].idxmax()]
        == verdicts["weighting='prelec'"]
        == "clearly better: use it"
    )
    whole = vb.fit_mle(choices, shape="concave", lapse=True, weighting="prelec")
    gain = whole.log_likelihood - fit.log_likelihood
    assert table["gain"].max() == pytest.approx(gain, abs=0.06)
    assert not vb.check_assumptions(whole, progress=False)["verdict"].str.contains("use it").any()


@pytest.mark.parametrize("part", RULE)
def test_what_rests_on_the_papers_model_names_the_part(part):
    fit = vb.fit_mle(person(), shape="concave", **{part: True})
    for call in (vb.error_bounds, vb.confidence_set, vb.identification):
        with pytest.raises(vb.InputError, match=f"does not hold with {part}=True"):
            call(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lapse": 0.05}, "give fixed=.'lapse': value"),
        ({"fixed": {"lamda": 1}, "family": "crra"}, "has only r, lambda, precision"),
        ({"fixed": {"lapse": 1.2}}, "from 0 to 0.5"),
        ({"fixed": ["lapse"]}, "a number for each name"),
        ({"wealth": 100}, "is for family="),
        ({"wealth": 10, "family": "crra"}, "at least 40"),
        ({"loss_weighting": "tk"}, "needs a weighting="),
        ({"ranking": "apart", "weighting": "tk"}, "sign"),
        ({"weighting": "free"}, "needs a prior"),
        ({"context": True, "shape": "free"}, "never falls"),
    ],
    ids=str,
)
def test_a_model_that_cannot_be_meant_is_refused(options, message):
    with pytest.raises(vb.InputError, match=message):
        vb.fit_mle(person(domain=(-40, 100)), **options)


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"gamma": (0.5, 1)}, "has only precision, lapse"),
        ({"lapse": (0, 0.1)}, "must lie strictly inside"),
        ({"lapse": 0.1}, "not a range"),
        ({"lapse": (0.2, 0.1)}, "not a range"),
    ],
    ids=str,
)
def test_a_prior_that_cannot_be_meant_is_refused(stated, message):
    with pytest.raises(vb.InputError, match=message):
        posterior(person(), lapse=True, prior=vb.Prior(parameters=stated))


def test_the_command_line_takes_every_part(tmp_path):
    choices = answered(TRUTH | ERRORS, 200, weighting="tk")
    choices.to_frame().to_csv(tmp_path / "choices.csv", index=False)
    options = "--method mle --family crra --weighting tk --ranking joint --lapse --wealth 80"
    more = ["--fixed", "context=1", "--fixed", "r=0.5", "--out", str(tmp_path / "out")]
    assert not main(["fit", str(tmp_path / "choices.csv"), *options.split(), *more])
    model = {
        "weighting": "tk",
        "ranking": "joint",
        "lapse": True,
        "fixed": {"context": 1, "r": 0.5},
    }
    same = vb.fit_mle(choices, family="crra", wealth=80, **model)
    assert vb.load(tmp_path / "out" / "mle.nc").log_likelihood == pytest.approx(same.log_likelihood)


def test_a_spike_in_the_likelihood_does_not_narrow_the_intervals(data):
    choices = vb.read_choices(data / "published" / "pedroni2017.csv").select(person=122)
    model = {"family": "prospect", "weighting": "prelec", "lapse": True, "bias": True}
    fit = vb.fit_mle(choices, **model)
    r = fit.parameters["r"]
    for value in (-3, 0.5):
        other = vb.fit_mle(choices, **model, fixed={"r": value})
        assert other.log_likelihood < fit.log_likelihood - 1.353 or r.lower < value < r.upper


def test_prospect_theory_does_not_depend_on_the_unit_of_money(data):
    table = pd.read_csv(data / "tidy" / "rieskamp2008.csv").query("person == 2")
    cents = table.assign(**100 * table.filter(like="_x"))
    one, other = (
        vb.fit_mle(vb.read_choices(x), family="prospect", weighting="prelec")
        for x in (table, cents)
    )
    assert not one.flags and not other.flags
    rows = ["r", "r_loss", "gamma"]
    pd.testing.assert_frame_equal(one.summary().loc[rows], other.summary().loc[rows], atol=0.02)


def test_pedroni2017s_fits_are_matched(data):
    authors = pd.read_csv(data / "published" / "pedroni2017_fits.csv", index_col="person")[:50]
    choices = vb.read_choices(data / "published" / "pedroni2017.csv").select(
        person=authors.index.tolist()
    )
    fits = vb.fit_each(choices, family="crra", weighting="prelec", progress=False).values()
    deviances = np.array([-2 * fit.log_likelihood for fit in fits])
    assert (deviances < authors["deviance"] + 0.01).mean() >= 0.8
    median = np.median([fit.uncertainty.estimates["lambda"] for fit in fits])
    assert median == pytest.approx(authors["lambda"].median(), abs=0.1)


def test_andersen2008s_wealth_and_contextual_noise_are_matched(data):
    table = pd.read_csv(data / "published" / "andersen2008.csv")
    fit = partial(vb.fit_mle, family="crra")
    assert fit(vb.read_choices(table).pooled(), wealth=118).parameters["r"] == pytest.approx(
        0.739, abs=1e-3
    )
    # A list's last row shows low prizes that cannot be won. The file has none, and they count here.
    for side in "ab":
        lows = table.groupby(["a_x1", "b_x1"])[f"{side}_x2"].transform("min")
        table = table.fillna({f"{side}_x2": lows, f"{side}_p2": 1e-9})
    contextual = fit(vb.read_choices(table).pooled(), fixed={"context": 1})
    assert contextual.uncertainty.estimates["r"] == pytest.approx(0.664, abs=1e-3)
    assert contextual.log_likelihood == pytest.approx(-3483.87, abs=0.01)
