import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import flags_allowed, person, portfolio_lp, sure_things
from scipy import optimize

import vnm_bayes as vb
from vnm_bayes.model.curve import Curve
from vnm_bayes.portfolio.limits import market_of
from vnm_bayes.solvers.equivalents import equivalents


def market(scenarios=60, assets=4, seed=0):
    rng = np.random.default_rng(seed)
    shocks = rng.normal(0, 0.3, (scenarios, assets)).clip(-0.5, 0.5)
    return shocks - shocks.mean(axis=0) + rng.uniform(-0.005, 0.03, assets)


def best(fit, returns=None, **options):
    options = {"wealth": 50, "outcomes": "wealth"} | options
    return vb.optimize_portfolio(fit, market() if returns is None else returns, **options)


def each_draws_equivalent(posterior, returns, weights):
    curves = posterior.uncertainty.curves(0.9)
    final = 50 * (1 + returns @ weights)
    shares = [np.interp(final, curves.knots, hat).mean() for hat in np.eye(len(curves.knots))]
    heights, rows = curves.values @ shares, np.arange(len(curves.values))
    above = (curves.values < heights[:, None]).sum(axis=1)
    low, high = curves.values[rows, above - 1], curves.values[rows, above]
    return np.interp(above - (high - heights) / (high - low), range(len(shares)), curves.knots)


def tail_loss(returns, weights):
    """Of 60 scenarios, the worst 5% are three."""
    return -np.sort(returns @ weights)[:3].mean()


@given(seed=st.integers(0, 1000), assets=st.integers(1, 8), cap=st.sampled_from([0.1, 0.4, 1]))
def test_cutting_planes_reach_the_papers_lp(mle, seed, assets, cap):
    returns = market(30, assets, seed)
    found = best(mle, returns, max_weight=cap, max_regret=None)
    assert found.expected_utility == pytest.approx(portfolio_lp(mle, returns, 50, cap), abs=1e-7)
    assert found.weights.sum() == pytest.approx(1)
    assert found.weights.min() >= 0 and found.weights.iloc[:-1].max() <= cap
    final = 50 * (1 + returns @ found.weights.iloc[:-1])
    assert found.expected_utility == pytest.approx(mle.utility(final).mean())


@pytest.mark.parametrize("solver", ["highs", "clarabel"])
def test_the_reference_solvers_agree(fit, solver):
    assert best(fit, solver=solver).value == pytest.approx(best(fit).value, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("industries_monthly", {"horizon": 12}),
        ("factors_monthly_percent", {"units": "percent", "assets": ["Mkt-RF", "SMB", "HML"]}),
        ("etf_daily_prices", {"units": "prices", "horizon": 21}),
    ],
)
def test_real_returns_reach_the_papers_lp(data, mle, name, options):
    path = data / "returns" / f"{name}.csv"
    returns = vb.read_returns(path, **options)
    expected = portfolio_lp(mle, returns.scenarios[:, :-1], 40, 0.3)
    assert best(mle, returns, wealth=40, max_weight=0.3).value == pytest.approx(expected, abs=1e-6)
    if "units" in options:
        with pytest.raises(vb.InputError, match=f"units='{options['units']}'"):
            best(mle, path)


def test_gains_are_wealth_shifted():
    as_wealth = vb.fit_mle(person(1000), shape="concave")
    frame = as_wealth.choices.to_frame()
    frame[frame.filter(like="_x").columns] -= 50
    as_gains = vb.fit_mle(vb.read_choices(frame), shape="concave")
    gains, wealth = best(as_gains, outcomes="gains"), best(as_wealth)
    assert gains.value == pytest.approx(wealth.value)
    assert gains.certainty_equivalent.lower == pytest.approx(
        wealth.certainty_equivalent.lower, abs=0.01
    )


def test_scenario_weights_are_repeats_and_cash_earns_its_rate(mle):
    returns = market(20)
    weighted = vb.read_returns(returns, weights=[3] + [1] * 19)
    assert best(mle, weighted).value == pytest.approx(best(mle, returns[[0, 0, *range(20)]]).value)
    safe = best(mle, vb.read_returns(returns, cash_rate=0.1))
    assert safe.weights["cash"] == 1 and safe.certainty_equivalent == pytest.approx(55)


def test_the_result_reads_well(fit):
    returns = pd.DataFrame(market(), columns=["<b>", "x", "y", "z"]) + np.array([0.1, 0, 0, 0])
    found = best(fit, returns, max_weight={"<b>": 0.2})
    assert found.binding_caps == ["<b>"] and found.amounts["<b>"] == pytest.approx(10)
    assert "<b>" not in found._repr_html_() and "at its cap" in repr(found)
    table = found.alternatives()
    assert table["estimate"].idxmax() == "this portfolio" and table["estimate"]["cash"] == 50
    sure = table["estimate"].iloc[0]
    assert sure == found.value_in_money and found.value == found.expected_utility
    # A posterior's is the mean over its draws, and only near that of its mean curve.
    slack = 1e-6 if fit.method == "MLE" else 1e-3
    assert fit.utility(sure) == pytest.approx(found.expected_utility, rel=slack)
    assert found.gap < 1e-7 if fit.method == "MLE" else np.isnan(found.gap)
    assert (table["lower"] <= table["upper"]).all()
    assert found.wealth_range.is_monotonic_increasing
    assert found.plausible_weights.shape == (100, 5) and 0 < found.regret < 2


def test_the_worst_case_is_the_best_lower_bound(fit):
    robust, plausible = best(fit, criterion="worst-case"), vb.confidence_set(fit)
    assert robust.value == pytest.approx(plausible.expected_utility(robust.lottery).lower, abs=3e-4)
    assert robust.value < np.sqrt(robust.final_wealth["wealth"] / 100).mean()
    lowest = plausible.certainty_equivalent(robust.lottery).lower
    assert robust.value_in_money == pytest.approx(lowest, abs=0.01) and np.isnan(robust.gap)
    for cap in (0, 0.1, 1):
        rival = best(fit, max_weight=cap).lottery
        assert plausible.certainty_equivalent(rival).lower < lowest + 0.01


@pytest.mark.parametrize(("criterion", "share"), [("expected", 1), ("tail", 0.1)])
def test_a_posteriors_portfolio_agrees_with_scipy(posterior, criterion, share):
    returns = market(assets=3, seed=4)

    def worth(weights):
        each = np.sort(each_draws_equivalent(posterior, returns, weights))
        return each[: round(share * len(each))].mean()

    found = best(posterior, returns, max_weight=0.33, criterion=criterion)
    theirs = optimize.minimize(lambda w: -worth(w), [0.1] * 3, bounds=[(0, 0.33)] * 3, tol=1e-7)
    assert found.value_in_money == pytest.approx(worth(found.weights.iloc[:-1]))
    assert found.value_in_money == pytest.approx(-theirs.fun, abs=2e-4)
    assert found.value_in_money > -theirs.fun - 1e-5 and found.weights["cash"] < 0.99


def test_the_tails_value_is_the_mean_utility_of_the_worst_draws(posterior):
    robust = best(posterior, criterion="tail", level=0.8)
    lottery = robust.lottery
    utilities = posterior.to_datatree(lottery.outcomes, pointwise=False)["posterior"]["utility"]
    values = np.sort((utilities.to_numpy() @ lottery.probabilities).ravel())
    assert robust.value == pytest.approx(values[: len(values) // 5].mean())


@given(aversion=st.floats(0.1, 25), seed=st.integers(0, 1000))
def test_certainty_equivalents_have_the_closed_form_however_cautious_the_curve(aversion, seed):
    returns, knots = market(20, 1, seed), np.linspace(0, 100, 4001)
    curve = Curve(knots, -np.expm1(-aversion * knots / 50)[None]).normalised()
    found = equivalents(market_of(vb.read_returns(returns), 50, "wealth"), curve, np.array([1, 0]))
    exact = -50 / aversion * np.log(np.exp(-aversion * (1 + returns)).mean())
    assert found.item() == pytest.approx(exact, abs=2e-3)


@given(seed=st.integers(0, 1000), floor=st.floats(0, 0.1), limit=st.floats(0.01, 0.2))
def test_floors_and_a_loss_limit_hold_or_are_refused(mle, seed, floor, limit):
    returns = market(seed=seed) + 0.03
    try:
        found = best(mle, returns, min_weight=floor, max_loss=limit, max_regret=None)
    except vb.InputError as error:
        assert "the safest loses" in str(error) and tail_loss(returns, [floor] * 4) > limit
        return
    weights = found.weights.iloc[:-1]
    assert found.weights.sum() == pytest.approx(1) and found.weights["cash"] >= 0
    assert weights.min() >= floor and tail_loss(returns, weights) <= limit + 1e-7
    assert found.tail_loss == pytest.approx(tail_loss(returns, weights))


def test_limits_reach_the_lp_of_rockafellar_and_uryasev(fit):
    limits = {"min_weight": {"asset 1": 0.1, "cash": 0.2}, "max_loss": 0.08}
    cuts, lp = (best(fit, market() + 0.05, **limits, solver=one) for one in ("cuts", "highs"))
    assert cuts.value_in_money == pytest.approx(lp.value_in_money, abs=1e-4)
    assert cuts.tail_loss == pytest.approx(0.08) and cuts.weights["asset 1"] >= 0.1


def test_given_weights_are_scored_on_any_returns(posterior):
    found, later = best(posterior), market(seed=1)
    invest = {"weights": found.weights, "wealth": 50, "outcomes": "wealth"}
    same, other = (vb.score_portfolio(posterior, one, **invest) for one in (market(), later))
    assert (same.value_in_money, same.regret) == pytest.approx((found.value_in_money, found.regret))
    each = each_draws_equivalent(posterior, later, found.weights.iloc[:-1])
    assert other.certainty_equivalent == pytest.approx(each.mean())
    assert other.regret > best(posterior, later).value_in_money - each.mean() > 0
    for weights, message in [
        ([0.5] * 4, "200.0%"),
        ({"asset 1": 0.2, "cash": 0.2}, "40.0%"),
        ({"gold": 1}, "none of the assets"),
    ]:
        with pytest.raises(vb.InputError, match=message):
            vb.score_portfolio(posterior, later, **invest | {"weights": weights})


@flags_allowed
def test_a_portfolio_carries_its_fits_flags():
    straight = vb.fit_mle(person(2000, power=1.3), shape="concave")
    with pytest.warns(vb.VnmBayesWarning, match="linear"):
        assert best(straight).flags["linear"] == straight.flags["linear"]


def test_preference_at_risk_is_a_quantile_of_felt_utility(mle):
    lottery = best(mle).lottery
    felt = mle.expected_utility(lottery) + np.random.default_rng(0).gumbel(0, mle.sigma, 10**6)
    at_risk = vb.preference_at_risk(mle, lottery, delta=0.05)
    assert at_risk == pytest.approx(np.quantile(felt, 0.05), abs=1e-3)
    assert vb.preference_at_risk(mle, lottery, over="maximisers") == pytest.approx(at_risk)


@flags_allowed
def test_leaving_the_domain_needs_a_chosen_extension():
    linear = vb.fit_mle(sure_things(*[(1, 0, x) for x in "AAB" * 30]), shape="concave")
    returns = [0.3, -0.1]
    with pytest.raises(vb.InputError, match=r"outside the domain.*extend="):
        best(linear, returns, wealth=1)
    # Answers about two sums leave the curve between them, and so the regret, wide open.
    unchecked = {"wealth": 1, "max_regret": None}
    assert best(linear, returns, **unchecked, extend="linear").value == pytest.approx(1.1)
    assert best(linear, returns, **unchecked, extend="flat").weights["cash"] == 1


@flags_allowed
def test_refusals(mle):
    convex = vb.fit_mle(person(power=3), shape="increasing")
    silent = vb.fit_mle(sure_things((100, 0, "B")))
    small = vb.fit_mle(person(domain=(-20, 40)))
    for fit, options, message in [
        (convex, {}, "shape='concave'"),
        (silent, {}, "no signal"),
        (small, {"wealth": 50_000}, "say nothing about .* 50,000"),
        (small, {"wealth": 50_000, "outcomes": "gains"}, "say nothing about .* 50,000"),
        (mle, {"criterion": "tail"}, "fit_bayes"),
        (mle, {"max_weight": 30}, "such as 0.3"),
        (mle, {"max_weight": {"gold": 0.1}}, "none of the assets"),
        (mle, {"min_weight": 0.3}, "120.0% of the wealth"),
        (mle, {"min_weight": 0.2, "max_weight": 0.1}, "above its max_weight"),
        (mle, {"max_loss": 5000}, "write 0.1"),
        (mle, {"level": 0.9}, "criterion"),
    ]:
        with pytest.raises(vb.InputError, match=message):
            best(fit, **options)


def test_a_flat_curve_is_flagged_and_ties_go_to_cash():
    rows = [(30, 0, x) for x in "AAAB"] + [(100, 30, x) for x in "ABB"]
    fit = vb.fit_mle(sure_things(*rows * 30), shape="concave")
    with pytest.warns(vb.VnmBayesWarning, match="flat"):
        assert best(fit, wealth=60).weights["cash"] == 1


def test_wealth_on_a_domain_with_losses_warns():
    with pytest.warns(vb.VnmBayesWarning, match="outcomes='gains'"):
        best(vb.fit_mle(person(1000, domain=(-20, 100)), shape="concave"))
