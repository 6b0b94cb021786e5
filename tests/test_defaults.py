"""The default call, on people who break the paper's assumptions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reference import BACKENDS, SLOW_POSTERIOR, flags_allowed, person, tallied
from scipy import optimize, special, stats

import vnm_bayes as vb

pytestmark = flags_allowed
INVEST = {"returns": {"stocks": [0.3, -0.25]}, "wealth": 50, "outcomes": "wealth"}


def guesser(answers, seed):
    questions = person(answers, seed=seed)
    return replace(
        questions, answers=1.0 * np.random.default_rng([seed, 9]).integers(2, size=answers)
    )


def with_losses(ratio, seed=0):
    questions = vb.random_questions(
        600, outcomes=np.arange(-50, 101, 10), domain=(-50, 100), seed=seed
    )
    return vb.simulate(
        lambda x: np.where(x < 0, ratio * x, x), sigma=8, questions=questions, seed=seed
    )


@pytest.mark.parametrize(("power", "least", "most"), [(0.4, 27, 30), (1.2, 0, 1), (1.5, 0, 0)])
def test_the_default_is_concave_only_where_the_answers_support_it(power, least, most):
    fits = [vb.fit_mle(person(power=power, seed=seed)) for seed in range(30)]
    assert least <= sum(fit.assumptions.shape == "concave" for fit in fits) <= most
    assert all(f"{fit.assumptions.shape}, as " in repr(fit) for fit in fits)


@pytest.mark.parametrize("fitter", SLOW_POSTERIOR)
def test_a_risk_seeker_and_a_loss_seeker_are_found(fitter):
    # An increasing curve is known only at the outcomes asked about, and a 99% band there needs
    # this many answers to leave out the straight line reliably.
    band = fitter(person(2000, outcomes=np.arange(0, 101, 10), power=1.6)).band([50], level=0.99)
    assert band["lower"].item() < 0.5**1.6 < band["upper"].item() < 0.5
    # A ratio of two rises needs still more: 9,000 answers.
    questions = vb.random_questions(
        150, outcomes=[-50, 0, 15, 30, 40, 50], domain=(-50, 50), seed=0
    )
    choices = tallied(lambda x: np.where(x < 0, 0.6 * x, x), questions, 60, sigma=8)
    ratio = fitter(choices).loss_aversion(50, level=0.99)
    assert ratio.lower < 0.6 < ratio.upper < 1


@pytest.mark.parametrize("fitter", BACKENDS)
def test_a_stated_shape_is_kept_and_flagged_if_the_answers_reject_it(fitter):
    for choices, shape in [
        (person(power=2), "concave"),
        (person(power=0.3), "convex"),
        (with_losses(0.3), "concave"),
    ]:
        fit = fitter(choices, shape=shape)
        assert fit.assumptions.shape == shape and "shape_rejected" in fit.flags


def test_a_true_shape_is_seldom_rejected_even_on_its_edge():
    flags = [vb.fit_mle(person(power=1, seed=seed), shape="concave").flags for seed in range(200)]
    assert sum("shape_rejected" in one for one in flags) <= 10


def test_a_risk_seeker_of_garcia2022(tidy):
    choices, gamble = tidy("garcia2022").select(person=37), vb.Lottery({28: 0.55, 0: 0.45})
    increasing = vb.fit_mle(choices, shape="increasing").certainty_equivalent(gamble)
    assert vb.fit_mle(choices).certainty_equivalent(gamble) == increasing
    assert "shape_rejected" in vb.fit_mle(choices, shape="concave").flags


def test_a_guarantee_uses_no_shape_that_the_answers_chose(tmp_path):
    vb.fit_mle(person(power=0.4)).save(tmp_path / "fit.nc")
    chosen, stated = vb.load(tmp_path / "fit.nc"), vb.fit_mle(person(power=0.4), shape="concave")
    assert chosen.assumptions.shape == "concave"
    for fit, shape in ((chosen, "increasing"), (stated, "concave")):
        assert vb.confidence_set(fit).assumptions.shape == vb.error_bounds(fit).shape == shape
    worst = vb.optimize_portfolio(chosen, **INVEST, criterion="worst-case")
    assert "concave" in repr(worst)
    assert worst.value == vb.optimize_portfolio(stated, **INVEST, criterion="worst-case").value


@pytest.mark.parametrize("fitter", SLOW_POSTERIOR)
def test_a_portfolio_refits_as_concave_unless_the_answers_reject_that(fitter):
    choices = with_losses(2)
    best = vb.optimize_portfolio(fitter(choices), **INVEST | {"outcomes": "gains"})
    assert "assumed_concave" in best.flags and best.fit.assumptions.shape == "concave"
    assert best.fit.utility(0) == pytest.approx(
        fitter(choices, shape="concave").utility(0), abs=0.005
    )
    with pytest.raises(vb.InputError, match="reject a concave"):
        vb.optimize_portfolio(fitter(person(power=2)), **INVEST)


def test_interviews_are_concave_on_gains_alone():
    shapes = [vb.Interview(domain).assumptions["shape"] for domain in ((0, 10), (-5, 10))]
    assert shapes == ["concave", "increasing"]


@pytest.mark.parametrize("answers", [15, 100])
def test_one_guesser_in_twenty_passes(answers):
    fits = [vb.fit_mle(guesser(answers, seed), shape="concave") for seed in range(300)]
    passed = sum("no_signal" not in fit.flags for fit in fits)
    assert stats.binomtest(passed, 300, 0.05).pvalue > 0.005
    assert any("no_signal" in fit.flags and np.isfinite(fit.utility(50)) for fit in fits)


def test_attentive_people_are_not_taken_for_guessers():
    for power in (0.2, 1, 2):
        assert not any(
            "no_signal" in vb.fit_mle(person(100, power=power, seed=s)).flags for s in range(20)
        )


def test_a_guesser_of_rieskamp2008(tidy):
    assert "no_signal" in vb.fit_mle(tidy("rieskamp2008").select(person=14)).flags


def unlike_people(seed=0, people=25):
    rng, questions = np.random.default_rng(seed), person(80, seed=seed)
    tables = [
        vb.simulate(lambda x, p=power: (x / 100) ** p, sigma=0.05, questions=questions, seed=rng)
        .to_frame()
        .assign(person=who)
        for who, power in enumerate(rng.lognormal(-0.6, 0.7, people))
    ]
    return vb.read_choices(pd.concat(tables)).pooled()


def sandwich_error(choices):
    """The clustered standard error of r, from numerical scores."""

    def terms(point):
        a, b = (
            ((choices.outcomes / choices.domain.high) ** (1 - point[0]) * choices.probabilities)
            .sum(-1)
            .T
        )
        return special.log_expit((2 * choices.answers - 1) * np.exp(point[1]) * (a - b))

    best = optimize.minimize(lambda point: -terms(point).sum(), [0.4, 2.5]).x
    scores = optimize.approx_fprime(best, terms, 1e-6)
    hessian = optimize.approx_fprime(
        best, lambda x: optimize.approx_fprime(x, terms, 1e-6).sum(0), 1e-4
    )
    sums = pd.DataFrame(scores).groupby(choices.column("pooled_person")).sum().to_numpy()
    return np.linalg.norm(sums @ np.linalg.inv(hessian)[0]) * np.sqrt(len(sums) / (len(sums) - 1))


def test_pooled_intervals_are_those_of_the_sandwich(tmp_path):
    choices = unlike_people()
    vb.fit_mle(choices, family="crra").save(tmp_path / "fit.nc")
    fit = vb.load(tmp_path / "fit.nc")
    half = stats.t.ppf(0.95, 24) * sandwich_error(choices)
    for r in (fit.parameters["r"], vb.bootstrap(fit, replicates=300, seed=1).parameters["r"]):
        assert (r.upper - r.lower) / 2 == pytest.approx(half, rel=0.2)
    assert "clustered by 25 people" in repr(fit)
    with pytest.raises(vb.InputError, match="pooled"):
        vb.confidence_set(vb.fit_mle(choices))


@pytest.mark.parametrize("fitter", SLOW_POSTERIOR)
def test_asking_pooled_people_again_alike_teaches_little(fitter):
    once = unlike_people(people=12)
    bands = [
        fitter(one, shape="concave").band([30])
        for one in (once, replace(once, counts=9 * once.counts))
    ]
    before, after = ((band["upper"] - band["lower"]).item() for band in bands)
    assert after == pytest.approx(before, rel=0.25)


def test_the_clustered_error_of_andersen2008(data):
    choices = vb.read_choices(data / "published" / "andersen2008.csv").pooled()
    r = vb.fit_mle(choices, family="crra").parameters["r"]
    assert (r, (r.upper - r.lower) / (2 * 1.645)) == pytest.approx((0.641, 0.030), abs=0.002)


def test_the_interval_for_the_noise_allows_for_overfitting():
    def covers(seed):
        fit = vb.fit_mle(person(40, outcomes=30, seed=seed), shape="increasing")
        return fit.precision_interval().lower < 10

    assert sum(map(covers, range(25))) >= 21


def test_summaries_stay_near_the_questions():
    questions = vb.random_questions(
        200, outcomes=[0, 1, 2, 3, 5, 8, 13, 1000], domain=(0, 1000), seed=1
    )
    fit = vb.fit_mle(vb.simulate(np.log1p, sigma=0.3, questions=questions, seed=1))
    assert [name for name in fit.summary().index if name.startswith("u(")] == [
        "u(2)",
        "u(5)",
        "u(8)",
    ]


def test_error_bounds_do_not_shrink_with_the_estimate():
    for seed in range(12):
        choices = person(400, outcomes=2, sigma=2, seed=seed)
        fit = vb.fit_mle(choices)
        bounds = vb.error_bounds(fit)
        assert bounds.max_precision == 100 and "at most 100" in repr(bounds)
        assert bounds.table.loc["Proposition 5", "bound"] > abs(fit.precision - 0.5)


def test_the_robust_preference_at_risk_is_never_the_higher(posterior):
    for outcome in range(5, 100, 10):
        plain, robust = (
            vb.preference_at_risk(posterior, {outcome: 1}, over=over)
            for over in ("estimate", "maximisers")
        )
        assert robust <= plain
