import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import flags_allowed, person, portfolio_lp, sure_things

import vnm_bayes as vb


def market(scenarios=60, assets=4, seed=0):
    rng = np.random.default_rng(seed)
    shocks = rng.normal(0, 0.3, (scenarios, assets)).clip(-0.5, 0.5)
    return shocks - shocks.mean(axis=0) + rng.uniform(-0.005, 0.03, assets)


def best(fit, returns=None, **options):
    options = {"wealth": 50, "outcomes": "wealth"} | options
    return vb.optimize_portfolio(fit, market() if returns is None else returns, **options)


@given(seed=st.integers(0, 1000), assets=st.integers(1, 8), cap=st.sampled_from([0.1, 0.4, 1]))
def test_cutting_planes_reach_the_papers_lp(mle, seed, assets, cap):
    returns = market(30, assets, seed)
    found = best(mle, returns, max_weight=cap)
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
    assert fit.utility(table["estimate"].iloc[0]) == pytest.approx(found.expected_utility)
    assert (table["lower"] <= table["upper"]).all()
    assert found.wealth_range.is_monotonic_increasing
    assert found.plausible_weights.shape == (100, 5) and 0 < found.regret < 2


def test_the_worst_case_is_the_best_lower_bound(fit):
    robust, plausible = best(fit, criterion="worst-case"), vb.confidence_set(fit)
    assert robust.value == pytest.approx(plausible.expected_utility(robust.lottery).lower, abs=3e-4)
    assert robust.value < np.sqrt(robust.final_wealth["wealth"] / 100).mean()
    for cap in (0, 0.1, 1):
        assert (
            plausible.expected_utility(best(fit, max_weight=cap).lottery).lower
            < robust.value + 3e-4
        )


def test_the_tail_is_the_mean_of_the_worst_draws(posterior):
    def tail(portfolio):
        lottery = portfolio.lottery
        utilities = posterior.to_datatree(lottery.outcomes)["posterior"]["utility"].to_numpy()
        values = np.sort((utilities @ lottery.probabilities).ravel())
        return values[: len(values) // 5].mean()

    robust = best(posterior, criterion="tail", level=0.8)
    assert robust.value == pytest.approx(tail(robust))
    assert robust.value >= max(tail(best(posterior, max_weight=cap)) for cap in (0.2, 1)) - 1e-8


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
    assert best(linear, returns, wealth=1, extend="linear").value == pytest.approx(1.1)
    assert best(linear, returns, wealth=1, extend="flat").weights["cash"] == 1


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
