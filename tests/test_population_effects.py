"""Formulas, effects, and what a referee asks of a study."""

import re
from itertools import pairwise

import arviz as az
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from reference import flags_allowed, person

import vnm_bayes as vb
from vnm_bayes.arrays import vecmat
from vnm_bayes.plots.populations import draw_effects
from vnm_bayes.population.measures import Measures
from vnm_bayes.population.regressors import Regressors
from vnm_bayes.population.switching import multiple_switches
from vnm_bayes.result.table import Table

AGES = np.linspace(20, 60, 12)
# People differ far more than the cue changes them, so only a paired analysis finds its effect.
EXPONENTS = 0.3 + 0.02 * (AGES - 20) + np.random.default_rng(0).normal(0, 0.1, 12)


@pytest.fixture(scope="module")
def paired():
    """Under the cue "regulate", the exponent is lower by 0.15, and sigma is doubled."""
    tables = [
        person(150, power=power - 0.15 * on, sigma=0.03 * (1 + on), seed=[who, on])
        .to_frame()
        .assign(person=who, age=age, cue=cue)
        for who, (age, power) in enumerate(zip(AGES, EXPONENTS, strict=True))
        for on, cue in ((1, "regulate"), (0, "attend"))
    ]
    choices = vb.read_choices(pd.concat(tables))
    return vb.fit_population(choices, formula="age + cue", family="crra", seed=1, progress=False)


@pytest.mark.slow
def test_effects_between_and_within_people_are_found(paired):
    table = paired.effects(level=0.99)
    for row, truth in {("cue[regulate]", "r"): 0.15, ("age", "r"): -0.02}.items():
        lower, upper = table.loc[row, ["lower", "upper"]]
        assert lower < truth < upper and lower * upper > 0
    noise = table.loc[("cue[regulate]", "log noise")]
    assert 0 < noise["lower"] < np.log(2) < noise["upper"]
    reverse = paired.effects(baseline={"cue": "regulate"}).loc["cue[attend]", "positive"]
    assert reverse.to_numpy() == pytest.approx(1 - table.loc["cue[regulate]", "positive"])


@pytest.mark.slow
def test_at_gives_the_fits_behind_the_effects(paired):
    attend, regulate = (paired.at(cue=cue).parameters["r"] for cue in ("attend", "regulate"))
    effect = paired.effects().loc[("cue[regulate]", "r"), "estimate"]
    assert regulate - attend == pytest.approx(effect, abs=0.01)
    assert paired.typical.parameters["r"] == pytest.approx(1.075 - EXPONENTS.mean(), abs=0.05)
    one = paired.at(person=3, cue="attend")
    assert one.choices.n_answers == 150 and paired[3].choices.n_answers == 300
    assert one.predict() == pytest.approx(paired.predict(one.choices))
    assert paired.to_frame()["age"].to_numpy() == pytest.approx(AGES)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.at(cue="rest"), "its values are 'attend'"),
        (lambda fit: fit.at(sex=1), "not in this study's formula"),
        (lambda fit: fit.at(age="old"), "not a number"),
        (lambda fit: fit.at(person=99), "not in this population"),
        (lambda fit: fit.effects(baseline={"age": 20}), r"write C\(age\)"),
        (lambda fit: fit.effects(stake=5), "needs the loss"),
        (lambda fit: fit.contrasts(), "use effects"),
        (lambda fit: fit.predict(vb.read_choices(person(9).to_frame().assign(person=1))), "'cue'"),
        (lambda fit: vb.compare({"one": fit.typical, "other": fit.typical}), "typical person"),
    ],
)
@pytest.mark.slow
def test_bad_requests(paired, call, message):
    with pytest.raises(vb.InputError, match=message):
        call(paired)


@pytest.mark.slow
def test_an_extrapolation_warns(paired):
    with pytest.warns(vb.VnmBayesWarning, match="outside the study's range, 20 to 60"):
        paired.at(age=400)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("dose + dose^2", r"I\(dose\*\*2\)"),
        ("dose ** 3", "is just dose"),
        ("age", "also 'refused'"),
    ],
)
def test_a_formula_that_would_not_mean_what_it_says_is_refused(formula, message):
    ages = [*map(str, range(20, 29)), "refused"]
    table = person(10).to_frame().assign(person=range(10), dose=range(10), age=ages)
    with pytest.raises(vb.InputError, match=message):
        Regressors.of(vb.read_choices(table), formula)
    assert Regressors.of(vb.read_choices(table), "I(dose**2)").terms == [("dose",)]
    assert len(Regressors.of(vb.read_choices(table), "C(age)").levels["age"]) == 10


def test_an_interval_without_an_end_is_drawn_to_the_edge():
    rows = pd.MultiIndex.from_product([["a", "b"], ["ratio"]], names=["term", "quantity"])
    table = pd.DataFrame([[0.5, -1, np.inf], [2, 1, 3]], rows, ["estimate", "lower", "upper"])
    (ax,) = draw_effects(table, Figure(), 1).axes
    assert ax.collections[-1].get_segments()[0][:, 0].tolist() == [-1, ax.get_xlim()[1]]


@pytest.mark.slow
def test_saving_simulating_and_plotting_keep_the_conditions(paired, tmp_path):
    paired.save(tmp_path / "study.nc")
    pd.testing.assert_frame_equal(vb.load(tmp_path / "study.nc").effects(), paired.effects())
    asked = person(3)[np.arange(3000) % 3]
    simulated = vb.simulate(paired, questions=asked, seed=1).select(person=2, cue="regulate")
    expected = paired.at(person=2, cue="regulate").predict(asked[:3])
    assert simulated.answers.reshape(-1, 3).mean(axis=0) == pytest.approx(expected, abs=0.06)
    panels = vb.plot_effects(paired, [25]).axes
    assert [ax.get_title() for ax in panels] == ["log noise", "u(25)", "certainty equivalent", "r"]


@flags_allowed
def test_a_comparison_is_arvizs_with_errors_clustered_by_person(population, study):
    noisy = vb.fit_population(study, sigma=0.5, seed=1, progress=False)
    fits = {"fitted": population, "noisy": noisy}
    table, own = vb.compare(fits), vb.compare(fits, by_person=True)
    assert table["score"]["fitted"] == pytest.approx(az.loo(population.to_datatree()).elpd, abs=0.1)
    scores = own["score"].unstack()
    behind = scores["noisy"] - scores["fitted"]
    assert table.loc["noisy"].tolist()[1:] == pytest.approx([behind.sum(), 3 * behind.sem(), False])


@flags_allowed
def test_fits_of_each_person_are_compared_without_those_who_failed(study):
    table = study.to_frame()
    table.loc[table["person"] == 2, "choice"] = None
    choices = vb.read_choices(table)
    fits = {sigma: vb.fit_each(choices, shape="concave", sigma=sigma) for sigma in (0.1, 2)}
    own = vb.compare(fits, by_person=True, folds=2)["tenable"]
    assert own.to_dict() == {(1, 0.1): True, (1, 2): False, (3, 0.1): True, (3, 2): False}
    assert vb.calibration(fits[0.1])["answers"].sum() == 400


@flags_allowed
@pytest.mark.slow
def test_a_predictive_check_passes_the_model_and_catches_a_wrong_one(paired):
    table = vb.predictive_check(paired, by="person")
    assert table["p"].between(0.01, 0.99).all() and (table["answers"] == 300).all()
    assert vb.calibration(paired).eval("abs(predicted - observed)").max() < 0.1
    asked = person(5, seed=3)[np.arange(2000) % 5]
    answers = vb.simulate(lambda x: x**2, sigma=300, questions=asked, seed=1)
    wrong = vb.predictive_check(vb.fit_mle(answers, shape="concave", sigma=1))
    assert len(wrong) == 5 and not wrong["p"].between(0.01, 0.99).all()


def test_the_noise_does_not_depend_on_the_domain():
    choices, found = person(100), []
    for top in (100, 1000):
        own = choices.on_domain((0, top))
        model = vb.fit_mle(own, family="crra").assumptions.model(own.domain)
        values = {"r": np.array([0.5]), "precision": np.array([top**0.5])}
        measures = Measures.of(model, own)
        found.append(measures(values)["noise"].item())
    low, high = measures.usual
    assert found == pytest.approx([(high - low) / (high**0.5 - low**0.5)] * 2)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("choice ~ age", "only terms"),
        ("0 + age", "only terms"),
        ("age +", "cannot be read"),
        ("height", "no column"),
        ("age + I(2 * age)", "cannot be told"),
        ("log(age - 1)", "not finite"),
        ("C(trial)", "600 columns"),
        ("C(log(age))", "a column of its own"),
        ("person", "each person"),
        ("print(age)", "may hold columns"),
        ("age.real", "no column"),
        ("I(age.real)", "may hold columns"),
        (["age"], "not text"),
    ],
)
def test_formulas_that_cannot_be_fitted_are_refused(study, formula, message):
    columns = pd.DataFrame({"age": study.column("person"), "trial": range(600)})
    with pytest.raises(vb.InputError, match=message):
        vb.fit_population(study.with_columns(columns), formula=formula)


@given(st.integers(0, 1000), st.sampled_from(["age * cue", "age:cue", "cue + dose", "C(dose)"]))
def test_the_design_is_each_persons_own_and_ignores_units(seed, formula):
    rng, choices = np.random.default_rng(seed), person(40)
    people = rng.permutation(np.arange(40) % 8)
    columns = {"age": rng.normal(size=8)[people], "cue": rng.choice([*"abc"], 40)}
    table = pd.DataFrame(columns | {"person": people, "dose": rng.integers(3, size=40)})
    one, rescaled = (
        Regressors.of(choices.with_columns(own), formula)
        for own in (table, table.assign(age=1e4 * table["age"]))
    )
    fixed, varying = one.observed
    assert vecmat(varying, one.loadings[one.owners]) == pytest.approx(fixed, abs=1e-7)
    assert fixed[one.cells] == pytest.approx(one.rows(table).fixed)
    assert fixed == pytest.approx(rescaled.observed.fixed, abs=1e-7)
    assert one.by_person({}).fixed.mean(axis=0) == pytest.approx(np.eye(fixed.shape[1])[0])


@pytest.mark.parametrize("levels", [[False, True], ["a", "b"], pd.Categorical([2, 1], [2, 1, 0])])
def test_everyone_can_be_given_a_level_of_any_type(levels):
    columns = pd.DataFrame({"person": [0, 1], "arm": levels})
    regressors = Regressors.of(person(2).with_columns(columns), "arm")
    for row, level in zip(regressors.observed.fixed, regressors.levels["arm"], strict=True):
        assert regressors.by_person({"arm": level}).fixed == pytest.approx(np.array([row, row]))


@given(st.lists(st.sampled_from("AB"), min_size=9, max_size=9), st.permutations(range(9)))
def test_multiple_switchers_are_counted_in_any_order_of_rows(answers, order):
    chances = [({2: p, 1.6: 1 - p}, {3.85: p, 0.1: 1 - p}) for p in np.arange(1, 10) / 10]
    amounts = [({x: 1}, {0: 0.5, 10: 0.5}) for x in range(1, 10)]
    choices = vb.Choices.from_questions(chances + amounts, answers * 2)
    choices = choices.with_columns(pd.DataFrame({"person": ["p"] * 18}))
    switches = sum(one != other for one, other in pairwise(answers))
    found = multiple_switches(choices[[*order, *range(9, 18)]])
    assert found.to_dict() == {"p": 2 * (switches > 1)}


def test_random_chances_on_the_same_outcomes_are_no_price_list():
    rng = np.random.default_rng(0)
    questions = [({0: p, 10: 1 - p}, {2: q, 7: 1 - q}) for p, q in rng.uniform(size=(30, 2))]
    choices = vb.Choices.from_questions(questions, list("AB" * 15))
    assert multiple_switches(choices.with_columns(pd.DataFrame({"person": ["p"] * 30}))).empty


@pytest.mark.parametrize(("answers", "count"), [("AAAABBBBBA", 1), ("AAAAAAAAAB", 0)])
def test_holt_and_laurys_last_row_is_in_the_list(answers, count):
    choices = vb.Choices.from_questions(list(vb.holt_laury()), list(answers))
    choices = choices.with_columns(pd.DataFrame({"person": ["p"] * 10}))
    assert multiple_switches(choices).to_dict() == {"p": count}


def test_questions_of_one_persons_own_that_line_up_are_no_price_list():
    questions = [({x: 1}, {0: 0.5, 10 + who: 0.5}) for who in range(4) for x in range(1, 7)]
    choices = vb.Choices.from_questions(questions, list("AB" * 12))
    people = pd.DataFrame({"person": np.arange(24) // 6})
    assert multiple_switches(choices.with_columns(people)).empty


@given(st.text("a%&_#$ ", min_size=1))
def test_text_goes_to_latex_intact(text):
    table = Table({text: [text]}, pd.Index([text], name=text)).rename_axis(columns=text)
    latex = table.round(2).to_latex()
    assert not re.search(r"(?<!\\)[%_#$]", latex) and latex.count(r"\&") == 5 * text.count("&")


def test_tables_of_people_have_errors_and_likelihoods_and_go_to_latex(population):
    table = population.to_frame([25])
    draws = population[1].uncertainty.sample.curves(np.array([25.0]))
    assert table["u(25) se"][1] == pytest.approx(draws.std(), rel=0.15)
    typical = population.summary().loc["noise"]
    assert typical["lower"] < table["noise"].median() < typical["upper"]
    assert (table["noise lower"] < table["noise"]).all()
    chances = population[1].predict()
    expected = np.log(np.where(population[1].choices.answers == 1, chances, 1 - chances)).sum()
    assert table["log-likelihood"][1] == pytest.approx(expected)
    for one in (table, population.spread(), population.typical.summary()):
        assert r"90\% credible interval" in one.to_latex()


def test_a_continuous_effect_is_drawn_for_the_change_that_its_row_names(study):
    aged = study.with_columns(pd.DataFrame({"age": 20 + 10 * (study.column("person") % 2)}))
    population = vb.fit_population(aged, formula="age", family="crra", seed=1, progress=False)
    panels = vb.plot_effects(population).axes
    assert panels[0].get_yticklabels()[0].get_text() == "age: 20 to 30"
    drawn = panels[-1].collections[0].get_offsets()[0, 0]
    assert drawn == pytest.approx(10 * population.effects().loc[("age", "r"), "estimate"])
