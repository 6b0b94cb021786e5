"""Profile-likelihood intervals and the always-valid set."""

import numpy as np
import pytest
from reference import SLOW_POSTERIOR, flags_allowed, person, program_12, sure_things
from scipy import optimize, special, stats

import vnm_bayes as vb

DROP = stats.chi2.ppf(0.9, 1) / 2


@flags_allowed
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shape": "increasing"},
        {"shape": "free"},
        {"lipschitz": 0.03},
        {"sigma": 0.12},
        {"max_precision": 8},
    ],
    ids=str,
)
def test_a_bands_edges_lie_where_the_profile_has_dropped(options):
    choices, options = person(), {"shape": "concave"} | options
    fit = vb.fit_mle(choices, **options)
    outcome = fit.theta.knots[5]
    for edge in fit.band([outcome]).iloc[0][["lower", "upper"]]:
        profile = program_12(choices, **options, tie=(outcome, edge))
        assert fit.log_likelihood - profile == pytest.approx(DROP, abs=0.01)


def test_the_precisions_edges_lie_where_the_profile_has_dropped():
    fit = vb.fit_mle(person(), shape="concave")
    interval = fit.precision_interval()
    for edge in (interval.lower, interval.upper):
        assert fit.log_likelihood - program_12(fit.choices, sigma=1 / edge) == pytest.approx(
            DROP, abs=0.01
        )


def test_the_binomial_interval_is_a_special_case():
    interval = vb.fit_mle(
        sure_things(*[(1, 0, "A")] * 80, *[(1, 0, "B")] * 20)
    ).precision_interval()

    def excess(chance):
        return stats.binom.logpmf(80, 100, 0.8) - stats.binom.logpmf(80, 100, chance) - DROP

    ends = [special.logit(optimize.brentq(excess, 0.8, end)) for end in (0.01, 0.99)]
    assert [interval.lower, interval.upper] == pytest.approx(ends, abs=1e-3)


def test_the_certainty_equivalent_of_the_ends_inverts_the_band(mle):
    sure = mle.certainty_equivalent(vb.Lottery({0: 0.4, 100: 0.6}))
    band = mle.band([sure.lower, sure.upper])
    assert [band["upper"].iloc[0], band["lower"].iloc[1]] == pytest.approx([0.6, 0.6], abs=1e-3)


@flags_allowed
@pytest.mark.parametrize("fitter", SLOW_POSTERIOR)
def test_bands_widen_between_the_outcomes_asked_about(fitter):
    questions = person(100, outcomes=[0, 10, 70, 100])[np.arange(5000) % 100]
    band = fitter(vb.simulate(np.sqrt, sigma=1, questions=questions, seed=0)).band([10, 40, 70])
    before, between, after = band["upper"] - band["lower"]
    assert between > 1.5 * max(before, after)


def test_the_set_is_wider_than_the_profile_and_the_same_for_both_backends(mle, posterior):
    plausible, profile = vb.confidence_set(mle).band([20, 60]), mle.band([20, 60], level=0.95)
    assert (plausible.lower < profile.lower).all() and (plausible.upper > profile.upper).all()
    assert plausible.equals(vb.confidence_set(posterior).band([20, 60]))


@flags_allowed
def test_the_mixture_likelihood_is_a_probability_over_answers():
    """This is what makes its ratio to the true likelihood a martingale."""
    questions = list(vb.random_questions(3, outcomes=6, seed=1))
    total = 0
    for answers in np.ndindex(2, 2, 2):
        choices = vb.Choices.from_questions(
            questions, ["AB"[i] for i in answers], domain=(0, 100_000)
        )
        total += np.exp(vb.confidence_set(vb.fit_mle(choices)).threshold) / 0.05
    assert total == pytest.approx(1)


@flags_allowed
def test_the_set_holds_the_truth_and_rejects_other_curves():
    sets = [
        vb.confidence_set(vb.fit_mle(person(600, seed=seed), shape="concave")) for seed in range(12)
    ]
    assert all(plausible.contains(np.sqrt, sigma=1) for plausible in sets)
    assert not any(plausible.contains(np.sqrt, sigma=4) for plausible in sets)
    assert not sets[0].contains(lambda x: np.sqrt(x) + 0.02 * np.sin(x), sigma=1)  # not concave


@flags_allowed
def test_a_few_answers_leave_the_whole_class():
    band = vb.confidence_set(vb.fit_mle(person(3), lipschitz=0.02, shape="concave")).band([20])
    assert band.iloc[0][["lower", "upper"]].tolist() == pytest.approx([0.2, 0.4])
