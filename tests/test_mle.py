from functools import partial

import cvxpy
import numpy as np
import pytest
import reference
from reference import assert_has_shape, flags_allowed, person, program_12, slow, sure_things
from scipy import special

import vnm_bayes as vb
from vnm_bayes.model.links import LINKS
from vnm_bayes.model.shapes import Cone

SHAPES = ["concave", "increasing", "convex", "s-shaped", "free"]
STUDIES = [
    "tom2007",
    "garcia2022",
    "zhou_hey2018",
    "rieskamp2008",
    "bland2026",
    "narps",
    "cappelen2019",
]
CONIC = [name for name in ("ecos", "clarabel") if name.upper() in cvxpy.installed_solvers()]
LIMITS = [
    {},
    {"max_precision": 4},
    {"sigma": 0.5},
    {"lipschitz": 0.013},
    {"lipschitz": 0.02, "max_precision": 6},
]


@flags_allowed
@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_solver_reaches_the_maximum_of_program_12(shape, limits):
    choices = person(domain=(-30, 70))
    best = program_12(choices, shape, **limits)
    for solver in ["newton", *CONIC]:
        fit = vb.fit_mle(choices, shape=shape, solver=solver, **limits)
        assert fit.log_likelihood == pytest.approx(best, abs=1e-4)
        assert fit.log_likelihood + fit.details["gap"] >= best - 1e-6
        assert fit.sigma == pytest.approx(limits.get("sigma", fit.sigma))
        assert_has_shape(fit)


def test_two_outcomes_have_a_closed_form():
    with pytest.warns(vb.VnmBayesWarning, match="no_signal"):  # a coin often does as well
        fit = vb.fit_mle(sure_things(*[(1, 0, "A")] * 3, (1, 0, "B")))
    assert fit.precision == pytest.approx(np.log(3))


def test_the_truth_is_recovered():
    fit = vb.fit_mle(person(100_000, outcomes=20), shape="concave")
    band = fit.band(fit.theta.knots[1:-1:3], level=0.999)
    assert (band["lower"] < np.sqrt(band.index / 100)).all()
    assert (band["upper"] > np.sqrt(band.index / 100)).all()
    assert (band["upper"] - band["lower"]).max() < 0.05
    assert fit.sigma == pytest.approx(0.1, rel=0.03)


@pytest.mark.parametrize("link", LINKS.values(), ids=list(LINKS))
def test_the_derivatives_agree_with_finite_differences(link):
    predictors, step = np.linspace(-30, 30, 200), np.sin(np.arange(200))
    counts = 1.0 + np.arange(200) % 3
    centred = counts * (np.arange(200) % 5 / 4 - 0.5)
    below, here, above = (
        link.terms(predictors + size * step, centred, counts) for size in (-1e-5, 0, 1e-5)
    )
    assert (above.value - below.value) / 2e-5 == pytest.approx(here.residuals @ step, rel=1e-6)
    assert (below.residuals - above.residuals) / 2e-5 == pytest.approx(
        here.curvatures * step, abs=1e-8
    )


def test_counts_and_ties_are_repeats_and_half_answers():
    frame = person().to_frame()
    twice = vb.read_choices(frame.loc[[*range(300), *range(100)]])
    counted = vb.read_choices(frame.assign(count=[2] * 100 + [1] * 200))
    assert vb.fit_mle(twice).precision == pytest.approx(vb.fit_mle(counted).precision)
    with pytest.warns(vb.VnmBayesWarning, match="no_signal"):
        tied = vb.fit_mle(sure_things((1, 0, "A"), (0, 1, "tie")))
    assert tied.precision == pytest.approx(special.logit(0.75))


def test_equal_and_opposite_answers_have_no_signal():
    with pytest.warns(vb.VnmBayesWarning, match="no_signal"):
        fit = vb.fit_mle(sure_things((0.5, 1, "A"), (0.5, 1, "B")), domain=(0, 1), shape="concave")
    assert (fit.sigma, fit.precision, list(fit.flags)) == (np.inf, 0, ["no_signal"])
    assert np.isnan(fit.utility([0.5])).all()
    assert list(fit.predict()) == [0.5, 0.5]
    assert fit.band([0.25]).iloc[0, 1:].tolist() == [0.25, 1]


@flags_allowed
def test_a_free_curve_can_predict_with_zero_precision():
    rows = [(0.5, 0, answer) for answer in "AAAB"] + [(1, 0, answer) for answer in "ABBB"]
    fit = vb.fit_mle(sure_things(*rows), shape="free")
    assert "no_signal" in fit.flags
    assert fit.theta.values == pytest.approx([0, np.log(3), 0], abs=1e-6)
    assert fit.predict()[0] == pytest.approx(0.75)


@flags_allowed
@pytest.mark.parametrize("solver", ["newton", *CONIC])
def test_consistent_answers_are_separated(solver):
    choices = sure_things(*[(1, 0, "A")] * 10)
    fit = vb.fit_mle(choices, solver=solver)
    assert list(fit.flags) == ["separated"]
    assert fit.precision == pytest.approx(special.logit(np.exp(-0.001)), abs=0.002)
    assert fit.precision_interval().upper == np.inf
    capped = vb.fit_mle(choices, max_precision=100, solver=solver)
    assert (capped.precision, set(capped.flags)) == (pytest.approx(100), {"separated", "capped"})


@flags_allowed
def test_even_gambles_leave_an_increasing_curve_unidentified():
    gambles = [({g: 0.5, -loss: 0.5}, {0: 1}) for g in (10, 20, 30) for loss in (5, 10, 15)] * 60
    questions = vb.Choices.from_questions(gambles)
    choices = vb.simulate(lambda x: np.minimum(x, 2 * x), sigma=8, questions=questions, seed=1)
    fit = vb.fit_mle(choices, shape="increasing")
    assert list(fit.flags) == ["unidentified"]
    # Lowest precision: the two steps beside zero can grow together, so one of them is flat.
    assert np.diff(fit.utility([-5, 0, 10])).min() == pytest.approx(0, abs=1e-7)
    assert fit.log_likelihood == pytest.approx(program_12(choices, "increasing"), abs=1e-5)
    assert fit.band([10])["upper"].item() > 0.99


def test_a_risk_seeker_is_flagged_linear_and_not_reversed():
    with pytest.warns(vb.VnmBayesWarning, match="shape='increasing'"):
        fit = vb.fit_mle(person(2000, power=3), shape="concave")
    assert list(fit.flags) == ["linear", "shape_rejected"]
    assert fit.utility([30]) == pytest.approx(0.3)


@flags_allowed
def test_limits_are_flagged_only_when_they_bind():
    concave = partial(vb.fit_mle, person(), shape="concave")
    assert not concave(max_precision=100, lipschitz=10).flags
    assert "max_precision=3" in concave(max_precision=3).flags["capped"]
    assert "lipschitz=0.012" in concave(lipschitz=0.012).flags["capped"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lipschitz": 0.009}, "at least 0.01"),
        ({"sigma": 1, "max_precision": 5}, "only one"),
        ({"sigma": 0}, "positive"),
        ({"shape": "concav"}, "'concave'"),
        ({"solver": "mosek"}, "'newton'"),
        ({"domain": (5, 5)}, "low below high"),
    ],
)
def test_bad_assumptions(options, message):
    with pytest.raises(vb.InputError, match=message):
        vb.fit_mle(person(), **options)


def test_a_conic_solver_that_stops_short_is_not_believed(monkeypatch):
    solve = cvxpy.Problem.solve
    monkeypatch.setattr(cvxpy.Problem, "solve", lambda self, **kw: solve(self, max_iter=3, **kw))
    with pytest.raises(vb.SolverError):
        vb.fit_mle(person(), solver="clarabel")


def in_cents_shuffled_and_swapped(choices):
    frame = choices.to_frame().sample(frac=1, random_state=0)
    frame[frame.filter(like="_x").columns] *= 100
    swap = {"a": "b", "b": "a"}
    frame = frame.rename(columns=lambda name: swap[name[0]] + name[1:] if name[1] == "_" else name)
    frame["choice"] = frame["choice"].map({"A": "B", "B": "A"})
    return vb.read_choices(frame, domain=np.multiply(choices.domain, 100))


@flags_allowed
@pytest.mark.parametrize(
    "options",
    [{}, {"shape": "concave"}, {"shape": "increasing"}, {"shape": "concave", "max_precision": 100}],
    ids=str,
)
@pytest.mark.parametrize("name", STUDIES)
def test_units_order_and_sides_do_not_matter(tidy, name, options):
    for who in tidy(name).people[:8]:
        one = tidy(name).select(person=who)
        fit, other = (vb.fit_mle(x, **options) for x in (one, in_cents_shuffled_and_swapped(one)))
        knots = fit.theta.knots
        np.testing.assert_allclose(other.utility(knots * 100), fit.utility(knots), atol=1e-5)
        assert other.precision == pytest.approx(fit.precision, rel=1e-4)
        assert set(other.flags) == set(fit.flags)


@pytest.mark.slow
def test_units_order_and_sides_do_not_matter_to_a_posterior(choices, posterior):
    other = vb.fit_bayes(
        in_cents_shuffled_and_swapped(choices), seed=2, progress=False, shape="concave"
    )
    np.testing.assert_allclose(other.band([1000, 5000]), posterior.band([10, 50]), atol=0.006)


@flags_allowed
@pytest.mark.parametrize("shape", ["concave", "increasing"])
@pytest.mark.parametrize("name", [*STUDIES[:-2], *slow(*STUDIES[-2:])])
def test_every_real_person_gets_a_certified_fit(tidy, name, shape):
    for number, who in enumerate(tidy(name).people):
        one = tidy(name).select(person=who)
        fit = vb.fit_mle(one, shape=shape)
        assert fit.details["gap"] < (0.0101 if "separated" in fit.flags else 1e-4)
        if number < 12:
            assert ("separated" in fit.flags) == reference.is_separated(one, shape)
        if number < 3:
            capped = vb.fit_mle(one, shape=shape, max_precision=100)
            conic = vb.fit_mle(one, shape=shape, max_precision=100, solver=CONIC[0])
            assert capped.log_likelihood > conic.log_likelihood - 1e-4
            assert_has_shape(capped)


def test_the_published_mle_of_bland2026(tidy):
    for who, utility, precision in [(1, 0.6553, 28.859), (2, 0.5937, 37.252)]:
        fit = vb.fit_mle(tidy("bland2026").select(person=who), shape="increasing")
        assert (round(float(fit.utility(0.1)), 4), round(fit.precision, 3)) == (utility, precision)


@flags_allowed
def test_known_awkward_people(tidy):
    fit = vb.fit_mle(tidy("tom2007").select(person="sub-02"), shape="concave")
    assert "separated" in fit.flags
    assert fit.utility(-19) == pytest.approx(0.05, abs=0.01)
    narps = tidy("narps")
    flagged = [
        who for who in narps.people if "reversed" in vb.fit_mle(narps.select(person=who)).flags
    ]
    assert flagged == ["sub-056"]


@flags_allowed
def test_outcomes_that_differ_by_rounding_are_one():
    choices = sure_things((0.1 + 0.2, 0, "A"), (0.3, 0, "B"), (0.3, 0, "A"), (1, 0.3, "tie"))
    assert len(vb.fit_mle(choices, shape="increasing").theta.knots) == 3


@pytest.mark.slow
def test_ten_thousand_outcomes():
    fit = vb.fit_mle(person(20_000, outcomes=10_000), shape="concave")
    assert fit.utility(25) == pytest.approx(0.5, abs=0.03)
    for limit in ({"max_precision": 5}, {"lipschitz": 0.015}):
        with pytest.warns(vb.VnmBayesWarning, match="capped"):
            assert vb.fit_mle(fit.choices, shape="concave", **limit).details["gap"] < 1e-4
    with pytest.raises(vb.InputError, match="at most 1,000"):
        vb.fit_mle(fit.choices, shape="free")


@flags_allowed
@pytest.mark.parametrize("shape", ["concave", "convex", "s-shaped"])
def test_under_a_lipschitz_bound_few_ramps_suffice_to_find_every_tie(shape, monkeypatch):
    def envelopes():
        for seed in range(8):
            choices = person(6, domain=(-30, 70), sigma=0.5, seed=seed)
            found = vb.identification(choices, shape=shape, lipschitz=0.018, sigma=0.3)
            yield found.envelope(np.linspace(-30, 70, 9)).to_numpy()

    narrowed = list(envelopes())
    monkeypatch.setattr(Cone, "shortfalls", lambda cone, _: np.zeros(len(cone.cells)))
    np.testing.assert_allclose(narrowed, list(envelopes()), atol=1e-3)


@flags_allowed
def test_ties_are_the_same_without_the_ramps_that_none_uses(monkeypatch):
    gambles = [({g: 0.5, -x: 0.5}, {0: 1}) for g in range(10, 41, 6) for x in range(5, 21, 3)] * 3
    questions = vb.Choices.from_questions(gambles)

    def envelopes():
        for seed in range(8):
            choices = vb.simulate(
                lambda x: np.minimum(x, 2 * x), sigma=2, questions=questions, seed=seed
            )
            yield vb.identification(choices, shape="increasing").envelope().to_numpy()

    narrowed = list(envelopes())
    monkeypatch.setattr("vnm_bayes.solvers.maximisers.SUPPORT_ROUNDS", 0)
    np.testing.assert_allclose(narrowed, list(envelopes()), atol=1e-5)
    assert np.ptp(narrowed, axis=2).max() > 0.1
