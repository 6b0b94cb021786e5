"""Simulating from fits, the bootstrap, fits side by side, and studies of coverage."""

import numpy as np
import pandas as pd
import pytest
from reference import flags_allowed, person, sure_things, tallied
from scipy import optimize, special, stats
from test_rivals import answered

import vnm_bayes as vb

pytestmark = flags_allowed
QUIET = {"seed": 1, "progress": False}
# 100 choices between a sure 1 and a sure 0, of which 75 took the 1: a binomial experiment.
BINOMIAL = sure_things(*[(1, 0, "A")] * 75, *[(1, 0, "B")] * 25)


def test_a_fit_answers_by_its_whole_model():
    options = {"family": "crra", "weighting": "prelec", "noise": "probit"}
    fit = vb.fit_mle(answered((0, 100), "crra", r=0.4, gamma=0.6), **options)
    # At 200,000 answers, the standard errors of r and gamma are about 0.005.
    again = vb.fit_mle(tallied(fit, person(400), 500), **options)
    assert again.parameters == pytest.approx(fit.parameters, abs=0.03)
    assert again.sigma == pytest.approx(fit.sigma, rel=0.05)
    assert len(vb.simulate(fit)) == len(fit.choices)
    with pytest.raises(vb.InputError, match="sigma="):
        vb.simulate(np.sqrt, questions=person())


def test_a_population_answers_person_by_person(population):
    asked = person(3)[np.arange(6000) % 3]
    simulated = vb.simulate(population, questions=asked, seed=1)
    assert simulated.people == list(population)
    for who, fit in population.items():
        rates = simulated.select(person=who).answers.reshape(-1, 3).mean(axis=0)
        assert rates == pytest.approx(fit.predict(asked[:3]), abs=0.04)
    newcomer = asked.with_columns(pd.DataFrame({"person": ["new"] * len(asked)}))
    assert vb.fit_mle(vb.simulate(population, questions=newcomer, seed=1)).precision > 1


@pytest.mark.parametrize("by", ["model", "answer"])
def test_the_bootstrap_of_a_binomial_has_its_quantiles(by):
    interval = vb.bootstrap(
        vb.fit_mle(BINOMIAL), by=by, replicates=2000, **QUIET
    ).precision_interval()
    counts = 100 * special.expit([interval.lower, interval.upper])
    assert counts == pytest.approx(stats.binom.ppf([0.05, 0.95], 100, 0.75), abs=1.01)
    assert interval == pytest.approx(np.log(3), abs=1e-3) and interval.kind == "bootstrap"


def test_a_bootstrap_is_seeded_and_says_where_it_is_unreliable():
    mle = vb.fit_mle(
        answered((0, 100), "crra", r=0.4, gamma=0.6), weighting="prelec", shape="concave"
    )
    first = vb.bootstrap(mle, replicates=60, progress=False)
    again = vb.bootstrap(mle, replicates=60, seed=first.details["seed"], progress=False)
    assert (
        first.summary().equals(again.summary())
        and first.parameters["gamma"] == mle.parameters["gamma"]
    )
    for few in (person(12), person(60, sigma=100)):
        fit = vb.bootstrap(vb.fit_mle(few, shape="concave"), replicates=100, **QUIET)
        assert "irregular" in fit.flags and fit.band().iloc[:, 1:].notna().all(axis=None)
    with pytest.raises(vb.InputError, match="several people"):
        vb.bootstrap(mle, by="person")


def test_a_study_of_a_binomial_has_its_exact_bias_coverage_and_width():
    truth, rows = np.log(3), []
    for heads in range(51, 100):

        def excess(x, heads=heads):
            best = stats.binom.logpmf(heads, 100, heads / 100)
            return (
                best - stats.binom.logpmf(heads, 100, special.expit(x)) - stats.chi2.ppf(0.9, 1) / 2
            )

        estimate = special.logit(heads / 100)
        lower, upper = (
            max(optimize.brentq(excess, -5, estimate), 0),
            optimize.brentq(excess, estimate, 20),
        )
        rows.append(
            [estimate - truth, (estimate - truth) ** 2, lower < truth < upper, upper - lower]
        )
    rows, chances, runs = np.array(rows), stats.binom.pmf(np.arange(51, 100), 100, 0.75), 600
    exact = chances @ rows
    errors = np.sqrt(chances @ (rows - exact) ** 2 / runs)
    exact[1] **= 0.5
    errors[1] /= 2 * exact[1]
    study = vb.coverage_study(
        vb.fit_mle(BINOMIAL), BINOMIAL, methods=["mle"], outcomes=[], runs=runs, jobs=1, **QUIET
    )
    # Given its count of heads, a run has no Monte Carlo error.
    each = study.runs
    expected = rows[np.rint(100 * special.expit(each["estimate"])).astype(int) - 51]
    assert (each["estimate"] - each["truth"]).to_numpy() == pytest.approx(expected[:, 0], abs=1e-6)
    assert (each["covered"] == expected[:, 2]).all()
    assert (each["upper"] - each["lower"]).to_numpy() == pytest.approx(expected[:, 3], abs=1e-3)

    found = study.to_frame(by_quantity=True).loc["MLE", "precision"]
    columns = ["bias", "rmse", "coverage", "width"]
    # The exact errors: an estimated one shrinks just when coverage is high by chance.
    assert (np.abs(found[columns] - exact) < 3 * errors).all()
    assert found[[f"{name}_se" for name in columns]].to_numpy() == pytest.approx(errors, rel=0.2)


@pytest.mark.slow
def test_the_number_of_workers_does_not_change_a_study(posterior):
    def study(jobs):
        return vb.coverage_study(
            np.sqrt, person(80), sigma=1, shape="concave", runs=4, jobs=jobs, **QUIET
        )

    one, two = study(1), study(2)
    pd.testing.assert_frame_equal(one.runs, two.runs, check_exact=True)
    assert list(one.to_frame().index) == ["MLE", "posterior"] and "4 runs" in repr(one)


def test_someone_who_breaks_the_model_can_be_studied():
    def pessimist(questions, rng):
        """Has a straight utility, and doubts every chance of a prize."""
        a, b = (questions.outcomes / 100 * questions.probabilities**3).sum(axis=-1).T
        return np.where(a - b > rng.logistic(0, 0.05, len(a)), "A", "B")

    def honest(questions, rng):
        return vb.simulate(lambda x: x, sigma=5, questions=questions, seed=rng)

    options = {"utility": lambda x: x, "methods": ["mle"], "runs": 20, "jobs": 1, **QUIET}
    broken, whole = (
        vb.coverage_study(one, person(), **options).to_frame() for one in (pessimist, honest)
    )
    assert broken["coverage"].item() < 0.6 and whole["coverage"].item() > 0.75
    with pytest.raises(vb.InputError, match="one answer to each"):
        vb.coverage_study(lambda questions, rng: [2], person(), **options)
    with pytest.raises(vb.InputError, match="utility="):
        vb.coverage_study(honest, person())


def test_a_prior_as_the_truth_under_an_interview(tmp_path):
    interview = vb.Interview((0, 100), path=tmp_path / "answers.csv", seed=1)
    gamble = vb.Lottery({0: 0.5, 100: 0.5})
    study = vb.coverage_study(
        vb.Prior(sigma=(0.05, 0.1)),
        interview,
        answers=[5, 25],
        methods={"set": "always-valid", "CRRA": lambda choices: vb.fit_mle(choices, family="crra")},
        quantities={"sure": lambda fit: fit.certainty_equivalent(gamble)},
        runs=3,
        jobs=1,
        **QUIET,
    )
    table = study.to_frame()
    assert table.loc[("set", 25), "width"] < table.loc[("set", 5), "width"]
    assert study.runs.query("quantity == 'sure'")["truth"].between(0, 50.001).all()
    assert study.runs.query("quantity == 'u(50)'")["truth"].nunique() == 3
    assert not len(interview) and not list(tmp_path.iterdir())
    assert len(vb.plot_coverage(study).axes) == 3


@pytest.mark.parametrize(
    ("choices", "prior", "reason"),
    [
        (person(), vb.Prior(curve=lambda x: x**0.9, spread=0.02), "the prior"),
        (person(25, sigma=1e-4), None, "separation"),
    ],
)
def test_side_by_side_names_the_reason_for_a_disagreement(choices, prior, reason):
    fits = {
        "MLE": vb.fit_mle(choices, shape="concave"),
        "Posterior": vb.fit_bayes(choices, shape="concave", prior=prior, **QUIET),
    }
    table = vb.side_by_side(fits)
    assert (
        reason in set(table["reason"])
        and ((table["reason"] == "") == (table["disagreement"] == "")).all()
    )
    assert any(reason in ax.get_title() for ax in vb.plot_side_by_side(fits).axes)


def test_side_by_side_sees_a_binding_shape_and_agreement(mle, posterior):
    seeker = vb.fit_mle(person(power=2), shape="concave")
    table = vb.side_by_side(
        {"MLE": seeker, "Bootstrap": vb.bootstrap(seeker, replicates=200, **QUIET)}
    )
    assert set(table["reason"]) == {"", "a binding shape"}
    table = vb.side_by_side({"MLE": mle, "Posterior": posterior}, [30], level=0.95)
    assert not table["disagreement"].any()
    band = posterior.band([30], level=0.95).iloc[0]
    assert table.loc[("u(30)", "Posterior"), "width"] == band["upper"] - band["lower"]
    with pytest.raises(vb.InputError, match="different scales"):
        vb.side_by_side({1: mle, 2: vb.fit_mle(mle.choices, domain=(0, 200))})


def test_a_method_keeps_its_colour(mle, posterior):
    def colour(fits):
        return {line.get_label()[:3]: line.get_color() for line in vb.plot_utility(fits).lines}[
            "MLE"
        ]

    small = vb.fit_mle(person(50), shape="concave")
    assert colour({"MLE": small}) == colour({"Posterior": posterior, "MLE": small})
