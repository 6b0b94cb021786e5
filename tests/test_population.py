from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import reference
from reference import flags_allowed, person
from scipy import special

import vnm_bayes as vb
from vnm_bayes.backends.bayes import SHARED_FLAGS
from vnm_bayes.backends.mle import any_maximum
from vnm_bayes.cli import main


def powers(groups, people=10, seed=0):
    """Each person's group and true exponent."""
    rng = np.random.default_rng(seed)
    return [
        (name, mean * rng.lognormal(0, 0.2)) for name, mean in groups.items() for _ in range(people)
    ]


def simulated(truth, answers=100, seed=0):
    tables = [
        person(answers, power=power, seed=[seed, who]).to_frame().assign(person=who, arm=arm)
        for who, (arm, power) in enumerate(truth)
    ]
    return vb.read_choices(pd.concat(tables))


def fitted(choices, **options):
    return vb.fit_population(
        choices, **{"shape": "increasing", "seed": 1, "progress": False} | options
    )


def first_outcome(table):
    """The name of a table's first column of utility, and its outcome."""
    name = table.filter(like="u(").columns[0]
    return name, float(name[2:-1])


TRUTH = powers({"control": 0.8, "same": 0.8, "treated": 0.35})


@pytest.fixture(scope="module")
def trial():
    return fitted(simulated(TRUTH), by="arm")


@pytest.mark.slow
def test_a_planted_difference_is_found_and_none_is_invented(trial):
    table = trial.contrasts([25], level=0.95).xs("u(25)", level="quantity")
    planted, absent = table.loc["treated - control"], table.loc["same - control"]
    assert 0 < planted["lower"] < 0.25**0.35 - 0.25**0.8 < planted["upper"]
    assert absent["lower"] < 0 < absent["upper"]
    reverse = trial.contrasts([25], baseline="treated").loc[("control - treated", "u(25)")]
    assert reverse["estimate"] == pytest.approx(-planted["estimate"], abs=1e-3)


@pytest.mark.slow
def test_pooling_brings_people_nearer_their_truth(trial):
    powers, table = np.array([power for _, power in TRUTH]), trial.to_frame()
    name, outcome = first_outcome(table)
    truth = (outcome / 100) ** powers
    assert ((table[f"{name} lower"] < truth) & (truth < table[f"{name} upper"])).mean() >= 0.8
    truth = 0.25**powers
    assert table["arm"].tolist() == [arm for arm, _ in TRUTH]
    alone = vb.fit_each(trial.choices, shape="increasing")
    errors = [np.std([fits[who].utility(25) for who in fits] - truth) for fits in (trial, alone)]
    # Even with the true means and spread known, shrinkage would only halve the error.
    assert errors[0] < 0.7 * errors[1]
    spread = trial.spread([25]).loc["u(25)"]
    assert spread["lower"] < truth.reshape(3, -1).std(axis=1, ddof=1).mean() < spread["upper"]


@pytest.mark.slow
def test_a_family_reports_its_parameters():
    truth = powers({"all": 0.6}, 20)
    population = fitted(simulated(truth), family="crra")
    assert population.typical.parameters["r"].lower < 0.4 < population.typical.parameters["r"].upper
    found = population.to_frame()["r"]
    assert np.corrcoef(found, [1 - power for _, power in truth])[0, 1] > 0.4


@flags_allowed
def test_a_small_population_is_a_prior_too(population):
    informed = vb.fit_bayes(person(8), prior=population, seed=1, progress=False)
    interview = vb.Interview(prior=population, seed=1)
    assert informed.assumptions.shape == interview.assumptions["shape"] == "increasing"
    band = population.typical.band([50]).iloc[0]
    assert band["lower"] < interview.band([50])["estimate"].item() < band["upper"]


@pytest.mark.slow
@flags_allowed
def test_a_population_is_a_prior(trial):
    few = person(8, outcomes=5, domain=(0, 90), seed=9)
    informed = vb.fit_bayes(few, prior=trial, seed=1, progress=False)
    alone = vb.fit_bayes(few, shape="increasing", domain=(0, 100), seed=1, progress=False)
    assert informed.domain == trial.domain and informed.assumptions.shape == "increasing"
    assert informed.precision_interval().upper < alone.precision_interval().upper / 1.5
    interview = vb.Interview(prior=trial, seed=1)
    typical = trial.typical.utility(25)
    assert interview.band([25])["estimate"].item() == pytest.approx(typical, abs=0.03)
    interview.ask(), interview.answer("A")
    assert interview.fit(progress=False).assumptions.shape == "increasing"
    for options in ({"shape": "concave"}, {"domain": (0, 200)}):
        with pytest.raises(vb.InputError, match="population"):
            vb.fit_bayes(few, prior=trial, **options)


@pytest.mark.slow
def test_a_loaded_population_does_everything(trial, tmp_path):
    trial.save(tmp_path / "study.nc")
    loaded = vb.load(tmp_path / "study.nc")
    assert repr(loaded) == repr(trial) and loaded["3"].band().equals(trial[3].band())
    pd.testing.assert_frame_equal(loaded.contrasts(), trial.contrasts())
    for fit in (loaded[3], loaded.groups["treated"]):
        fit.save(tmp_path / "one.nc")
        assert vb.load(tmp_path / "one.nc").summary().equals(fit.summary())
    assert vb.compare({"pooled": trial[3], "again": loaded[3]})["difference"].abs().max() == 0


@pytest.mark.slow
def test_the_silent_and_the_reversed_are_named():
    table = simulated(powers({"all": 0.6}, 6), 150).to_frame()
    table.loc[table["person"] == 2, "choice"] = None
    table.loc[table["person"] == 4, "choice"] = table["choice"].map({"A": "B", "B": "A"})
    with pytest.warns(vb.VnmBayesWarning) as caught:
        population = fitted(vb.read_choices(table), draws=20)
    assert "the people named 2." in str(caught[0].message) and list(population) == [0, 1, 3, 4, 5]
    assert np.isfinite(population.predict()).sum() == len(table)
    assert "better for 4." in population.flags["reversed_people"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "age"}, "no column"),
        ({"by": "choice_order", "formula": "site"}, "not both"),
        ({"by": "site"}, "values, not 1"),
        ({"by": "blank"}, "blank"),
        ({"shape": "free"}, "no prior"),
    ],
)
def test_what_cannot_be_honoured_is_refused(study, options, message):
    table = study.to_frame().assign(choice_order=np.arange(600) % 2, site=1, blank=None)
    with pytest.raises(vb.InputError, match=message):
        fitted(vb.read_choices(table), **options)
    with pytest.raises(vb.InputError, match="at least 2 people"):
        fitted(study.select(person=1))


@pytest.mark.slow
def test_the_command_line_fits_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated(powers({"<b>": 0.7, "=x": 0.4}, 3)).to_frame().to_csv("study.csv", index=False)
    options = ["--by", "arm", "--baseline", "arm=<b>", "--method", "both", "--out", "out"]
    assert main(["fit", "study.csv", "--formula", "arm", "--baseline", "arm=none"]) == 1
    assert main(["fit", "study.csv", *options]) == 0
    population, page = vb.load("out/population.nc"), (tmp_path / "out/report.html").read_text()
    assert "<b>" not in page and "Difference in arm: =x - &lt;b&gt;" in page
    assert "The effect of each term" in page
    people = pd.read_csv("out/people.csv").set_index(["method", "person"])
    assert people.loc[("posterior", 4), "sigma"] == pytest.approx(population[4].sigma)
    assert people.loc[("posterior", 4), "arm"] == "'=x" and len(people.loc["MLE"]) == 6
    assert main(["fit", "study.csv", "--method", "mle", "--out", "out"]) == 1
    assert main(["fit", "study.csv", "--method", "mle", "--family", "crra"]) == 0
    pd.DataFrame({"stocks": [0.3, -0.2]}).to_csv("returns.csv", index=False)
    invest = [
        "portfolio",
        "out/population.nc",
        "returns.csv",
        "--wealth",
        "50",
        "--outcomes",
        "wealth",
    ]
    assert (main(invest), main([*invest, "--person", "4"])) == (1, 0)


@pytest.mark.slow
def test_people_who_are_alike_show_no_spread():
    alike = fitted(simulated([("all", 0.6)] * 15, 80), family="crra")
    assert alike.spread().loc["r", "lower"] < 0.03


@pytest.mark.slow
@pytest.mark.long
def test_people_who_never_contradict_themselves_are_sampled_cleanly(tidy):
    everyone = tidy("cappelen2019")
    population = fitted(everyone.select(person=everyone.people[:8]))
    assert not population.flags and population.to_frame()["precision"].max() > 100


@pytest.mark.slow
def test_a_precise_person_under_a_population_is_its_draws_weighted_by_the_likelihood(trial):
    # A wide spread of precisions puts much of the posterior near the floor of sigma.
    root = trial.predictive.root
    covariance = root @ root.T + np.diag(16.0 * (np.arange(13) == 12))
    prior = replace(trial.predictive, root=np.linalg.cholesky(covariance))
    choices = person(12, sigma=1e-4)
    fit = vb.fit_bayes(choices, prior=SimpleNamespace(predictive=prior), seed=1, progress=False)
    people = prior.draw(100_000, np.random.default_rng(0))
    grid, differences = reference.design(choices)
    margins = (2 * choices.answers - 1) * (prior.model.utility(grid, people) @ differences.T)
    margins *= people["precision"][:, None]
    weights = special.softmax(special.log_expit(margins).sum(axis=1))
    interval = fit.precision_interval()
    ends = (interval.lower, interval, interval.upper)
    assert [weights[people["precision"] < end].sum() for end in ends] == pytest.approx(
        [0.05, 0.5, 0.95], abs=0.04
    )
    assert interval.upper > 0.9 / prior.floor


def test_a_run_that_is_cut_short_is_flagged_and_no_one_is_sampled_again(monkeypatch):
    table = simulated(powers({1: 0.8, 2: 0.4}, 3), 40).to_frame()
    monkeypatch.setattr("vnm_bayes.population.sampling.MOST_SWEEPS", 1)
    with pytest.warns(vb.VnmBayesWarning, match="sampling"):
        rough = fitted(vb.read_choices(table), by="arm", draws=10)
    monkeypatch.delattr("vnm_bayes.autodiff.tape.Tape.program")
    rows = rough.to_frame()
    name, outcome = first_outcome(rows)
    assert rough.details["r_hat"] >= max(fit.details["r_hat"] for fit in rough.values())
    for who, fit in rough.items():
        assert fit.details["draws"] == 40 and "sampling" in rows.loc[who, "flags"]
        assert rows.loc[who, f"{name} upper"] == fit.summary([outcome])["upper"][name]
    assert rough.predict(rough[3].choices) == pytest.approx(rough[3].predict())
    assert rough.groups["2"] is rough.groups[2.0] and "3" not in rough.groups


@pytest.mark.slow
@flags_allowed
def test_people_with_kinks_of_their_own_settle_and_gain_from_each_other():
    rng = np.random.default_rng(0)
    questions = vb.random_questions(120, outcomes=30, domain=(0, 100), seed=0)
    outcomes = np.arange(10, 100, 10)
    truths = [
        lambda x, kink=kink: (np.minimum(x, kink) + x / 2) / (kink + 50)
        for kink in rng.uniform(20, 80, 20)
    ]
    people = [vb.simulate(truth, sigma=0.04, questions=questions, seed=rng) for truth in truths]
    study = vb.read_choices(
        pd.concat(one.to_frame().assign(person=who) for who, one in enumerate(people))
    )
    expected = np.concatenate([truth(outcomes) for truth in truths])

    def error(fits):
        return np.linalg.norm(np.concatenate([fit.utility(outcomes) for fit in fits]) - expected)

    concave = fitted(study, shape="concave")
    alone = [vb.fit_bayes(one, shape="concave", seed=1, progress=False) for one in people]
    assert not concave.flags and error(concave.values()) < error(alone)
    bands = pd.concat([fit.band(outcomes) for fit in fitted(study).values()])
    assert ((bands["lower"] < expected) & (expected < bands["upper"])).mean() > 0.75


@flags_allowed
def test_a_familys_typical_curve_and_spread_are_not_swayed_by_an_extreme_person(tmp_path):
    truth = [("all", 1.0), ("all", 1.0), ("all", 0.1)]
    population = vb.fit_population(simulated(truth), family="cara", seed=1, progress=False)
    population.typical.save(tmp_path / "typical.nc")
    typical, table = vb.load(tmp_path / "typical.nc"), population.summary()
    rows = [*table.filter(like="u(", axis=0).index, "a"]
    ends = ["lower", "upper"]
    assert typical.summary().loc[rows, ends].to_numpy() == pytest.approx(table.loc[rows, ends])
    assert (population.spread().filter(like="u(", axis=0)["upper"] <= 0.5).all()


def test_chains_that_stay_apart_are_given_up_long_before_the_limit(monkeypatch):
    def apart(series):
        return {"draws": 500, "r_hat": 1.5, "ess": 5.0}

    monkeypatch.setattr("vnm_bayes.population.checks.convergence", apart)
    monkeypatch.setattr("vnm_bayes.population.sampling.FIRST_SWEEPS", (1500, 1500))
    with pytest.warns(vb.VnmBayesWarning, match="R-hat 1.500"):
        stuck = fitted(simulated(powers({1: 0.8}, 3), 20), draws=250, chains=2)
    assert 12_000 < stuck.details["sweeps"] < 13_000


def test_people_with_few_answers_get_twice_the_draws():
    few = fitted(simulated(powers({1: 0.8}, 16), 30), family="crra", shape=None, chains=2)
    assert few.details["draws"] == 2 * 500


@flags_allowed
@pytest.mark.parametrize("shape", ["increasing", "concave"])
def test_any_maximum_has_the_mles_flags_about_the_answers(shape):
    usual, coins = person(300, seed=1), np.random.default_rng(0).integers(2, size=300) * 1.0
    awkward = [replace(usual, answers=answers) for answers in (1 - usual.answers, coins)]
    seen = set()
    for one in [usual, person(8, seed=1), person(600, power=3, seed=1), *awkward]:
        mle = vb.fit_mle(one, shape=shape)
        found = any_maximum(one, mle.assumptions)
        assert set(found.flags) == set(mle.flags) & set(SHARED_FLAGS)
        assert found.log_likelihood == pytest.approx(mle.log_likelihood, abs=0.011)
        seen |= set(found.flags)
    assert {"no_signal", "reversed"} <= seen


def test_a_members_checks_are_the_same_after_saving(population, tmp_path):
    population.save(tmp_path / "study.nc")
    loaded = vb.load(tmp_path / "study.nc")
    for who in population:
        assert dict(population[who].details) == pytest.approx(dict(loaded[who].details))


@pytest.mark.slow
@pytest.mark.parametrize("people", [16, pytest.param(32, marks=pytest.mark.long)])
def test_concave_chains_agree_on_a_steep_start(tidy, people):
    study = tidy("garcia2022")
    population = fitted(study.select(person=study.people[:people]), shape="concave", chains=6)
    assert not population.flags


def test_a_fit_that_does_not_settle_names_those_who_reject_its_shape(monkeypatch):
    monkeypatch.setattr("vnm_bayes.population.sampling.FIRST_SWEEPS", (20, 20))
    monkeypatch.setattr("vnm_bayes.population.sampling.MOST_SWEEPS", 20)
    study = simulated([("all", 0.5), ("all", 3.0), ("all", 0.7)], 600)
    with pytest.warns(vb.VnmBayesWarning, match="answers of 1 reject the stated shape"):
        fitted(study, shape="concave", draws=250, chains=2)
