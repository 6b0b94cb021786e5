"""Tables of returns and prices, as people hold them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_portfolio import market

import vnm_bayes as vb

PRICES = 100 * np.cumprod(1 + market(40, 2) / 10, axis=0)
DATES = pd.date_range("2020-01-05", periods=40, freq="W")


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d"])
@pytest.mark.parametrize("step", [1, -1])
def test_prices_are_put_in_date_order(tmp_path, form, step):
    frame = pd.DataFrame(PRICES, DATES.strftime(form), ["x", "y"])[::step]
    frame.to_csv(tmp_path / "prices.csv")
    returns = vb.read_returns(tmp_path / "prices.csv", units="prices", horizon=3)
    np.testing.assert_allclose(returns.scenarios[:, :2], PRICES[3:] / PRICES[:-3] - 1)


def test_a_horizon_compounds_returns_and_the_cash_column():
    frame = pd.DataFrame({"x": [10, 20, -50], "RF": ["1%", "1%", "2%"]})
    returns = vb.read_returns(frame, units="percent", horizon=2, cash_rate="rf")
    np.testing.assert_allclose(returns.scenarios, [[0.32, 0.0201], [-0.4, 0.0302]])


@pytest.mark.parametrize(
    ("returns", "message"),
    [
        (PRICES, "units='prices'"),
        (PRICES / 1000, "units='prices'"),
        (1 + market(), "gross returns.*units='gross'"),
        (market() * 100, "units='percent'"),
        (market() * 3, "units='percent'"),
        (np.random.default_rng(0).uniform(0, 0.6, 120), "units='percent'"),
        (
            np.where(np.arange(60)[:, None] == 7, [np.nan, 0.1, 0.1, 0.1], market()),
            "Row 8 .*missing",
        ),
        (np.where(np.arange(60)[:, None] == 7, np.nan, market()), "blank"),
        (pd.DataFrame({"x": [0.1, 0.2], "Cash": 0.01}), "cash_rate="),
        ([[0.1, 0.2]], "more rows"),
        (pd.DataFrame({"date": [*DATES[:9].astype(str), "Total"], "x": 0.01}), "Row 10 .*no date"),
    ],
)
def test_bad_returns_are_caught(returns, message):
    with pytest.raises(vb.InputError, match=message):
        vb.read_returns(returns)


def test_one_great_year_is_not_mistaken_for_a_percentage():
    assert vb.read_returns([0.1, -0.2, 2.5, 0.3, 0.05, -0.1, 0.2]).scenarios.max() == 2.5


def test_likely_mistakes_warn():
    prices = pd.DataFrame(PRICES, DATES).drop(DATES[10:20])
    with pytest.warns(vb.VnmBayesWarning, match="Row 11 .* 77 days after"):
        vb.read_returns(prices, units="prices")
    with pytest.warns(vb.VnmBayesWarning, match="holds fractions"):
        vb.read_returns(market(), units="percent")


def test_a_month_column_before_the_year_keeps_the_order():
    months = np.arange(40)
    frame = pd.DataFrame(PRICES).assign(month=months % 12 + 1, year=2000 + months // 12)
    returns = vb.read_returns(frame, units="prices")
    np.testing.assert_allclose(returns.scenarios[:, :2], PRICES[1:] / PRICES[:-1] - 1)


def test_an_asset_may_be_named_index_and_months_may_start_with_their_day():
    dates = pd.date_range("2020-01-01", periods=40, freq="MS").strftime("%d/%m/%Y")
    frame = pd.DataFrame({"Date": dates, "Index": PRICES[:, 0]})
    assert vb.read_returns(frame, units="prices").assets == ("Index", "cash")


MONTHS = pd.date_range("2001-01-31", "2024-12-31", freq="ME")
LEVELS = 100 * np.cumprod(1 + np.random.default_rng(0).normal(0.006, 0.03, len(MONTHS)))
YEARLY = LEVELS[12:] / LEVELS[:-12] - 1


def yearly(source, **options):
    return vb.read_returns(source, **{"units": "prices", "horizon": 12} | options)


def assert_yearly(source, name="fund", **options):
    returns = yearly(source, **options)
    assert returns.assets == (name, "cash")
    np.testing.assert_allclose(returns.scenarios[:, 0], YEARLY, atol=1e-12)


@pytest.fixture
def saved(tmp_path):
    def save(table, **options):
        path = tmp_path / "returns.csv"
        text = table if isinstance(table, str) else table.to_csv(**{"index": False} | options)
        path.write_text(text, "utf-8", newline="")
        return path

    return save


FORMATS = [
    *("%b-%y", "%y-%b", "%b %Y", "%B %Y", "%m/%Y", "%m/%y", "%Y-%m", "%Y%m", "%Y.%m", "%m.%Y"),
    *("%Y%m%d", "%d-%b-%y", "%m/%d/%y", "%d.%m.%y", "%d%b%Y", "%YM%m", "%A, %B %d, %Y"),
    *("%m/%d/%y 16:00", "%Y-%m-%dT00:00:00-05:00", "%d/%m/%Y 4:00 PM"),
]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("step", [1, -1])
def test_dates_are_known_by_their_content_wherever_they_stand(saved, form, step):
    frame = pd.DataFrame({"fund": LEVELS, "Stichtag": MONTHS.strftime(form)})[::step]
    assert_yearly(saved(frame))
    assert_yearly(saved(frame, sep=";", decimal=",", index=True))
    assert_yearly(pd.read_csv(saved(frame), index_col="Stichtag").rename_axis(None))


@given(st.sampled_from(FORMATS), st.integers(0, 1000))
def test_shuffled_rows_are_put_in_order_or_their_format_is_asked_for(form, seed):
    frame = pd.DataFrame({"when": MONTHS.strftime(form), "fund": LEVELS})
    frame = frame.sample(frac=1, random_state=seed)
    if form in ("%b-%y", "%y-%b", "%m/%y"):
        with pytest.raises(vb.InputError, match="date_format="):
            yearly(frame)
    else:
        assert_yearly(frame)
    assert_yearly(frame, date="when", date_format=form)
    assert_yearly(frame, date_format=form)


def test_two_digit_years_may_span_1969():
    dates = pd.date_range("1955-01-01", periods=len(LEVELS), freq="MS").strftime("%b-%y")
    assert_yearly(pd.DataFrame({"fund": LEVELS}, dates)[::-1])


@pytest.mark.parametrize(
    "dates",
    [
        ["05/01/2020", "04/02/2020", "03/03/2020"],
        ["Dec-30", "Dec-31", "Jan-01"],
        ["janv. 2020", "f\u00e9vr. 2020", "avr. 2020", "mai 2020", "juin 2020"],
        ["Nov", "Dec", "Jan"],
        ["2020-W01", "2020-W02", "2020-W03"],
    ],
)
def test_dates_in_doubt_are_asked_about(dates):
    frame = pd.DataFrame({"date": dates, "fund": 100 * 1.1 ** np.arange(len(dates))})
    for table in (frame, frame.set_index("date").rename_axis(None)):
        with pytest.raises(vb.InputError, match="date_format="):
            yearly(table, horizon=1)
        np.testing.assert_allclose(yearly(table, horizon=1, date=False).scenarios[:, 0], 0.1)


@pytest.mark.parametrize(
    "columns",
    [
        {"Year": MONTHS.year, "Month": MONTHS.month_name()},
        {"day": MONTHS.day, "quarter": MONTHS.quarter, "month": MONTHS.month, "year": MONTHS.year},
        {"Date": MONTHS, "Year": MONTHS.year, "Month": MONTHS.month},
        {"Date": (MONTHS - pd.Timestamp("1899-12-30")).days},
        {"Date": MONTHS.date, "as of": "2025-01-15"},
        {"when": MONTHS.to_period("M")},
        {"year": 2001 + np.arange(len(MONTHS)) / 12},
        {"t": np.arange(len(MONTHS)) + 1},
        {"when": pd.period_range("1950Q1", periods=len(MONTHS), freq="Q").astype(str)},
        {"when": pd.period_range("1950Q1", periods=len(MONTHS), freq="Q").strftime("Q%q %Y")},
        {"Jahr": 1800 + np.arange(len(MONTHS))},
    ],
)
def test_other_ways_to_date_rows(saved, columns):
    frame = pd.DataFrame(columns | {"fund": LEVELS})[::-1]
    assert_yearly(frame)
    assert_yearly(saved(frame))


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"Jahr": MONTHS.year, "Monat": MONTHS.month}, {"date": ["Jahr", "Monat"]}),
        ({"Tag": (MONTHS - pd.Timestamp("1899-12-30")).days}, {"date": "Tag"}),
        ({"Tag": MONTHS.strftime("%d%m%Y").astype(int)}, {"date_format": "%d%m%Y"}),
        ({"Date": MONTHS.strftime("%m%d%y").astype(int)}, {"date_format": "%m%d%y"}),
    ],
)
def test_numbers_that_may_be_dates_never_become_an_asset(columns, options):
    frame = pd.DataFrame(columns | {"fund": LEVELS})[::-1]
    with pytest.raises(vb.InputError, match="date="):
        yearly(frame)
    assert_yearly(frame, **options)
    indexed = frame.set_index(list(columns))
    with pytest.raises(vb.InputError, match="date="):
        yearly(indexed)
    assert_yearly(indexed, **options)


def test_a_first_row_is_not_taken_for_a_missing_header(saved):
    with pytest.raises(vb.InputError, match="no header"):
        yearly(saved(pd.DataFrame({"when": MONTHS, "fund": LEVELS}), header=False))


@pytest.mark.parametrize("name", ["DAY", "Time", "Year", "Date", "Scenario", "Close", "LOW"])
def test_a_name_alone_gives_no_role(saved, name):
    assert_yearly(pd.DataFrame({name: LEVELS}), name)
    assert_yearly(saved(pd.DataFrame({name: LEVELS, "when": MONTHS})[::-1]), name)


@pytest.mark.parametrize(
    "prices", [[50, 40, 60], [1950, 2010, 1985, 2040], [1.2023, 1.2019, 1.2021], [100, 101, 102]]
)
def test_prices_that_resemble_dates_stay_prices(prices):
    returns = yearly(pd.DataFrame({"gold": prices}), horizon=1)
    np.testing.assert_allclose(returns.scenarios[:, 0], np.diff(prices) / prices[:-1])


@pytest.mark.parametrize("start", [1750, 1800, 2000, 200_001])
def test_row_numbers_that_resemble_dates_change_nothing(start):
    assert_yearly(pd.DataFrame({"fund": LEVELS}, start + np.arange(len(LEVELS))))


def test_fractions_and_broken_columns_are_not_taken_for_labels():
    frame = pd.DataFrame({"x": ["1/10", "1/20", "3/10"], "y": [0.1, 0.0, -0.1]})
    assert vb.read_returns(frame).scenarios[:, 0].tolist() == [0.1, 0.05, 0.3]
    for cells in (["1 pct", "2 pct", "3 pct"], "n.a."):
        with pytest.raises(vb.InputError, match="not a number"):
            vb.read_returns(frame.assign(x=cells))


@pytest.mark.parametrize("form", ["%Y%m", "%b-%y", "%d/%m/%Y"])
def test_gaps_warn_and_repeats_are_refused_in_any_format(saved, form):
    frame = pd.DataFrame({"when": MONTHS.strftime(form), "fund": LEVELS})
    with pytest.warns(vb.VnmBayesWarning, match="Row 31 .* days after"):
        yearly(saved(frame.drop(range(30, 34))))
    with pytest.raises(vb.InputError, match=r"Row 4 .*repeats the date"):
        yearly(saved(frame.iloc[[0, 1, 2, *range(2, 40)]]))


@pytest.mark.parametrize(
    "options",
    [{"date": "nope"}, {"date": True}, {"date_format": "%Q"}, {"date_format": "%d.%m.%Y"}],
)
def test_bad_date_options(options):
    with pytest.raises(vb.InputError, match=r"nope|date"):
        yearly(pd.DataFrame({"fund": LEVELS}, MONTHS.astype(str)), **options)


def quotes(levels=LEVELS):
    close = levels * np.linspace(1.5, 1, len(levels))
    fields = {"Open": close * 1.01, "High": close * 1.02, "Low": close * 0.98, "Close": close}
    volume = np.random.default_rng(0).integers(10**6, 10**7, len(levels))
    return pd.DataFrame(fields | {"Adj Close": levels, "Volume": volume}, MONTHS.rename("Date"))


def test_one_tickers_quotes_are_its_prices(saved):
    assert_yearly(saved(quotes()[::-1], index=True), "Adj Close", units=None)
    assert_yearly(quotes().add_prefix("SPY."), "SPY")
    history = quotes().assign(Close=LEVELS, Dividends=0.0)[["Close", "Volume", "Dividends"]]
    assert_yearly(history.rename(columns=str.lower), "close")
    assert yearly(quotes(), assets=["Open", "Close"]).assets == ("Open", "Close", "cash")
    with pytest.raises(vb.InputError, match="assets="):
        vb.read_returns(quotes().pct_change().dropna())


@pytest.mark.parametrize("by_ticker", [False, True])
@pytest.mark.parametrize("tickers", [["LOW"], ["LOW", "DAY"]])
def test_yfinances_layouts(saved, tmp_path, by_ticker, tickers):
    levels = dict(zip(tickers, [LEVELS, LEVELS**2], strict=False))
    frame = pd.concat({x: quotes(levels[x]) for x in tickers}, axis=1, names=["Ticker", "Price"])
    frame = frame if by_ticker else frame.swaplevel(axis=1).sort_index(axis=1)
    path = saved(frame, index=True)
    frame.to_parquet(tmp_path / "quotes.parquet")
    frame.to_csv(tmp_path / "quotes.csv.gz")
    others = [frame.reset_index(), pd.read_csv(path), *tmp_path.glob("quotes.*")]
    for source in (frame, path, *others):
        found = yearly(source, units=None).to_frame()
        assert sorted(found) == sorted([*tickers, "cash"])
        for name, prices in levels.items():
            np.testing.assert_allclose(found[name], prices[12:] / prices[:-12] - 1, atol=1e-12)
        assert_yearly(source, "LOW", assets=["low"])


def test_quotes_whose_tickers_are_lost_are_refused():
    with pytest.raises(vb.InputError, match="several closing prices"):
        vb.read_returns(pd.concat([quotes(), quotes(LEVELS**2)], axis=1))


def test_assets_that_are_only_named_like_quotes_stay_assets():
    frame = pd.DataFrame(market(), columns=["Open", "High", "Low", "Close"])
    assert vb.read_returns(frame).assets == (*frame, "cash")


MONTHLY = "This file was created from the CRSP database.\n\n,Mkt-RF,SMB,RF\n" + "".join(
    f"{month:%Y%m},  {n % 7 - 2.5:.2f},  {n % 3 - 1.2:.2f},  0.20\n"
    for n, month in enumerate(MONTHS[:72])
)
ANNUAL = "".join(f"  {year},  12.10,  -3.00,  2.40\n" for year in range(2001, 2007))
TITLE, HEADER = "\n Annual Factors: January-December \n", ",Mkt-RF,SMB,RF\n"


@pytest.mark.parametrize("between", [TITLE + HEADER, HEADER, TITLE, "\n", ""])
@pytest.mark.parametrize("second", [ANNUAL, MONTHLY.partition(HEADER)[2]], ids=["years", "months"])
@pytest.mark.parametrize("horizon", [1, 12])
def test_a_second_table_is_named_whatever_is_deleted_above_it(saved, between, second, horizon):
    with pytest.raises(vb.InputError, match=r"Row 73 .*second table starts"):
        vb.read_returns(saved(MONTHLY + between + second), units="percent", horizon=horizon)
    assert len(vb.read_returns(saved(MONTHLY), units="percent", horizon=12).scenarios) == 61


def test_labelled_weights_go_to_their_rows(saved):
    frame = pd.DataFrame({"stocks": [0.3, -0.2]}, ["boom", "bust"])
    column = frame.reset_index(names="state")
    for weights in (pd.Series({"bust": 0.1, "boom": 0.9}), {"bust": 1, "boom": 9}):
        for source in (frame, column, saved(column)):
            assert vb.read_returns(source, weights=weights).probabilities.tolist() == [0.9, 0.1]
    assert vb.read_returns(frame, weights=pd.Series([9, 1])).probabilities.tolist() == [0.9, 0.1]
    for source in (frame, frame.to_numpy()):
        with pytest.raises(vb.InputError, match="'slump' is in only one"):
            vb.read_returns(source, weights=pd.Series({"slump": 0.1, "boom": 0.9}))


def test_weights_by_date_follow_their_rows(saved):
    frame = pd.DataFrame({"when": MONTHS.strftime("%d/%m/%Y"), "fund": LEVELS})[::-1]
    weights = pd.Series(np.arange(len(MONTHS)) + 1.0, MONTHS)
    expected = weights[12:] / weights[12:].sum()
    np.testing.assert_allclose(yearly(saved(frame), weights=weights).probabilities, expected)


@pytest.mark.parametrize("net", [market() / 5, np.array([[-0.3], [-0.05], [0.3]])])
def test_gross_returns_are_called_by_their_name(net):
    with pytest.raises(vb.InputError, match="units='gross'") as caught:
        vb.read_returns(1 + net)
    assert "prices" not in str(caught.value)
    np.testing.assert_allclose(vb.read_returns(1 + net, units="gross").scenarios[:, :-1], net)


def test_gross_returns_and_prices_near_one_are_told_apart():
    with pytest.warns(vb.VnmBayesWarning, match="units='gross'"):
        vb.read_returns(1 + market() / 5, units="prices")
    with pytest.raises(vb.InputError, match="units='prices'"):
        vb.read_returns(LEVELS / np.median(LEVELS))


def test_a_yearly_cash_rate_beside_monthly_returns_warns():
    monthly = np.random.default_rng(0).normal(0.008, 0.04, (240, 2))
    with pytest.warns(vb.VnmBayesWarning, match="check horizon="):
        vb.read_returns(monthly, cash_rate=0.03)
    assert vb.read_returns(monthly, cash_rate=0.03, horizon=12).scenarios[0, -1] == 0.03
