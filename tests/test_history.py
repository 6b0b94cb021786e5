"""Returns that come from a history: their holding period, and their sampling error."""

import numpy as np
import pandas as pd
import pytest

import vnm_bayes as vb

INVEST = {"wealth": 50, "outcomes": "wealth", "extend": "linear"}


def dated(frequency, rows=60):
    returns = np.random.default_rng(0).normal(0.005, 0.03, rows)
    return pd.DataFrame(
        {"fund": returns}, pd.date_range("2001-01-01", periods=rows, freq=frequency)
    )


@pytest.mark.parametrize(
    ("frequency", "horizon", "period"),
    [
        ("B", 1, "1 trading day"),
        ("D", 7, "7 days"),
        ("W", 4, "4 weeks"),
        ("MS", 12, "12 months"),
        ("QE", 1, "1 quarter"),
        ("YE", 2, "2 years"),
        ("10D", 3, "3 10-day periods"),
    ],
)
def test_the_holding_period_follows_the_dates(frequency, horizon, period):
    returns = vb.read_returns(dated(frequency), horizon=horizon)
    assert returns.holding_period == period and period in repr(returns)


MONTHS = pd.date_range("2001-01-01", periods=26, freq="MS")


@pytest.mark.parametrize(
    ("columns", "dates"),
    [
        ({"date": MONTHS[::-1]}, ("January 2001", "February 2003")),
        ({"date": MONTHS.strftime("%Y%m").astype(int)}, ("January 2001", "February 2003")),
        ({"date": MONTHS.strftime("%d/%m/%Y")}, ("January 2001", "February 2003")),
        ({"date": pd.bdate_range("2024-01-02", periods=26)}, ("2 January 2024", "6 February 2024")),
        ({"year": MONTHS.year, "month": MONTHS.month}, ("2001-1", "2003-2")),
        ({"year": range(1990, 2016)}, ("1990", "2015")),
        ({}, None),
    ],
)
def test_returns_know_their_first_and_last_date(columns, dates):
    table = pd.DataFrame(columns | {"fund": dated("MS", 26)["fund"].to_numpy()})
    assert vb.read_returns(table).dates == dates


def test_a_portfolio_states_its_period_and_any_error_of_history(mle):
    daily = vb.optimize_portfolio(mle, dated("B"), **INVEST)
    assert "for 1 trading day" in repr(daily) and "block-bootstrap" in repr(daily)
    made_up = vb.optimize_portfolio(mle, dated("B").to_numpy(), **INVEST)
    assert made_up.history_interval is None and "one period" in repr(made_up)
    assert daily.certainty_equivalent == made_up.certainty_equivalent


def test_a_short_history_is_flagged(mle):
    with pytest.warns(vb.VnmBayesWarning, match="only 5 holding periods"):
        vb.optimize_portfolio(mle, vb.read_returns(dated("MS"), horizon=12), **INVEST)


def test_the_interval_is_the_textbooks_for_a_small_holding(mle):
    # A small holding is worth its mean, whose standard error is known.
    months = dated("MS", 600)
    held = vb.score_portfolio(mle, vb.read_returns(months, horizon=6), weights=[0.01], **INVEST)
    error = 50 * 0.01 * 6 * months["fund"].std() / np.sqrt(600)
    luck = held.history_interval
    assert luck.upper - luck.lower == pytest.approx(2 * 1.645 * error, rel=0.25)
    assert luck.lower < held.certainty_equivalent < luck.upper


def test_the_interval_allows_for_picking_the_luckiest_asset(mle):
    # None of these assets truly earns anything, so no portfolio is worth more than cash.
    rng, chosen, given = np.random.default_rng(0), [], []
    for _ in range(5):
        returns = vb.read_returns(rng.normal(0, 0.04, (60, 12)), horizon=6)
        best = vb.optimize_portfolio(mle, returns, **INVEST)
        same = vb.score_portfolio(mle, returns, weights=best.weights, **INVEST)
        assert best.certainty_equivalent.lower > 50
        chosen.append(best.history_interval.lower)
        given.append(same.history_interval.lower)
    assert np.median(chosen) < 50 and np.less(chosen, given).all()


@pytest.mark.parametrize("criterion", ["tail", "worst-case"])
def test_so_does_that_of_a_cautious_criterion(posterior, criterion):
    returns = vb.read_returns(np.random.default_rng(0).normal(0.003, 0.04, (60, 12)), horizon=6)
    best = vb.optimize_portfolio(posterior, returns, **INVEST, criterion=criterion)
    same = vb.score_portfolio(posterior, returns, weights=best.weights, **INVEST)
    assert best.history_interval.upper < same.history_interval.upper - 0.5
