"""From an interview to a portfolio, for clients who are unlike the model."""

import io
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from reference import flags_allowed
from scipy import optimize

import vnm_bayes as vb
from vnm_bayes.cli import main

SHOCKS = np.random.default_rng(0).standard_normal(150).clip(-2.5, 2.5)
STOCKS = 0.07 + 0.2 * np.append(SHOCKS, -SHOCKS)
AIM = {"returns": vb.read_returns({"stocks": STOCKS}), "wealth": 50_000, "outcomes": "wealth"}
CLIENTS = {
    "CRRA 10": lambda wealth: -((wealth / 50_000) ** -9),
    "loss-averse": lambda wealth: np.minimum(wealth - 50_000, 4 * (wealth - 50_000)),
}


def conduct(interview, prefers_a, count=30):
    for _ in range(count):
        interview.answer("A" if prefers_a(*interview.ask()) else "B")
    return interview


def by(utility):
    return lambda a, b: (
        utility(a.outcomes) @ a.probabilities > utility(b.outcomes) @ b.probabilities
    )


@cache
def interviewed(client):
    return conduct(vb.Interview(**AIM, seed=1), by(CLIENTS[client]))


def true_loss(client, portfolio):
    utility = CLIENTS[client]

    def worth(share):
        mean = utility(50_000 * (1 + share * STOCKS)).mean()
        return optimize.brentq(lambda sure: utility(sure) - mean, 10_000, 100_000)

    return max(map(worth, np.linspace(0, 1, 101))) - worth(portfolio.weights["stocks"])


@pytest.mark.parametrize("client", CLIENTS)
def test_a_cautious_client_gets_nearly_their_best_portfolio(client):
    fit = interviewed(client).quick_fit()
    best, tail, worst = (
        vb.optimize_portfolio(fit, **AIM, criterion=one)
        for one in ("expected", "tail", "worst-case")
    )
    assert true_loss(client, best) < 100 and best.regret <= best.regret_bound < 500
    assert worst.weights["stocks"] <= tail.weights["stocks"] <= best.weights["stocks"] < 0.3
    assert worst.value_in_money <= tail.value_in_money <= best.value_in_money


@pytest.mark.parametrize("domain", [None, (0, 100_000)])
def test_a_client_who_always_takes_the_safe_option_holds_little_stock(domain):
    safe = conduct(vb.Interview(domain, **AIM, seed=1), lambda a, b: a.outcomes[0] > b.outcomes[0])
    assert vb.optimize_portfolio(safe.quick_fit(), **AIM).weights["stocks"] <= 0.3


def test_so_does_one_whose_interview_knew_the_wealth_but_not_the_returns():
    interview = vb.Interview((0, 100_000), wealth=50_000, outcomes="wealth", seed=1)
    safe = conduct(interview, lambda a, b: a.outcomes[0] > b.outcomes[0])
    assert vb.optimize_portfolio(safe.quick_fit(), **AIM).weights["stocks"] <= 0.1


def test_an_aimed_interview_asks_about_what_the_portfolio_could_reach():
    interview, reached = interviewed("CRRA 10"), 50_000 * (1 + STOCKS)
    low, high = interview.domain
    assert (
        reached.min() - 1000 < low <= reached.min() and reached.max() <= high < reached.max() + 1000
    )
    asked = [frozenset(question) for question in interview.choices]
    assert all(one != other for one, other in pairwise(asked))
    gains = vb.Interview(**AIM | {"outcomes": "gains"}).domain
    assert gains == (low - 50_000, high - 50_000)


def test_a_guesser_is_never_done_and_is_refused():
    rng, interview = np.random.default_rng(0), vb.Interview(**AIM, stop_regret=1e6, seed=1)
    for _ in range(20):
        assert not conduct(interview, lambda *_: rng.random() < 0.5, 1).done
    with pytest.raises(vb.InputError, match=r"guesses.*Interview with returns=, wealth=50000"):
        vb.optimize_portfolio(interview.quick_fit(), **AIM)


def test_an_interview_stops_only_once_the_client_has_shown_attention():
    interview = vb.Interview(**AIM, stop_regret=1e6, seed=1)
    while not interview.done and len(interview) < 30:
        conduct(interview, by(np.log), 1)
    assert 5 <= len(interview) < 15
    assert vb.optimize_portfolio(interview.quick_fit(), **AIM).regret_bound < 2500


@flags_allowed
def test_answers_that_leave_much_regret_are_refused():
    # This client is attentive, but was asked only about sums far below their wealth.
    questions = vb.random_questions(60, domain=(0, 5000), seed=1).on_domain((0, 200_000))
    fit = vb.fit_mle(vb.simulate(np.sqrt, sigma=3, questions=questions, seed=1), shape="concave")
    bold = AIM | {"returns": {"stocks": STOCKS + 0.1}}
    with pytest.raises(vb.InputError, match=r"do not settle.*Interview with.*max_regret="):
        vb.optimize_portfolio(fit, **bold)
    assert vb.optimize_portfolio(fit, **bold, max_regret=1).regret_bound > 2500
    assert vb.optimize_portfolio(fit, **bold, criterion="worst-case").weights["cash"] == 1


def test_a_prior_may_have_its_kink_at_present_wealth():
    def share_kinked(**beliefs):
        u = vb.prior_draws([49, 50, 51], domain=(0, 100), prior=vb.Prior(**beliefs), seed=1)
        return (u[50] - u[49] > 3 * (u[51] - u[50])).mean()

    assert share_kinked() < 0.04 < share_kinked(kink=50) < 0.25
    with pytest.raises(vb.InputError, match=r"kink=200.*inside the domain"):
        share_kinked(kink=200)


def test_a_kink_is_likelier_where_the_curve_is_otherwise_straight():
    u = vb.prior_draws([10, 30, 49, 50, 51], domain=(0, 100), prior=vb.Prior(kink=50), seed=1)
    kinked = u[50] - u[49] > 2 * (u[51] - u[50])
    straight = u[30] - u[10] < 1.3 * (u[50] - u[30])
    assert kinked[straight].mean() > 3 * kinked[~straight].mean()


@pytest.mark.parametrize(("outcomes", "shift"), [("wealth", 0), ("gains", 50_000)])
def test_a_plain_interview_that_knows_the_wealth_finds_loss_aversion(outcomes, shift):
    investment = AIM | {"outcomes": outcomes}
    interview = vb.Interview((-shift, 100_000 - shift), wealth=50_000, outcomes=outcomes, seed=1)
    conduct(interview, by(lambda amounts: CLIENTS["loss-averse"](amounts + shift)))
    best = vb.optimize_portfolio(interview.quick_fit(), **investment)
    assert true_loss("loss-averse", best) < 100


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"wealth": 50}, "give outcomes="), ({"wealth": -5, "outcomes": "gains"}, "wealth")],
)
def test_a_wealth_must_be_positive_and_have_a_meaning(keywords, message):
    with pytest.raises(vb.InputError, match=message):
        vb.Interview((0, 100), **keywords)


def test_questions_are_put_in_a_clients_words():
    gamble, sure = vb.Lottery({-2500: 0.25, 0: 0.25, 10_000: 0.5}), vb.Lottery({40_000: 1})
    gains = vb.Interview((-5000, 10_000), outcomes="gains", currency="CHF")
    assert gains.describe(gamble) == (
        "50% chance that you win 10,000 CHF; 25% chance that you neither win nor lose; "
        "25% chance that you lose 2,500 CHF"
    )
    wealth = vb.Interview((0, 100_000), outcomes="wealth", currency="$")
    assert wealth.describe(sure) == "your savings would be $40,000 for sure"
    assert vb.Interview((-5000, 10_000)).describe(gamble) == str(gamble)
    with pytest.raises(vb.InputError, match="currency=5"):
        vb.Interview((0, 10), currency=5)


def test_an_interview_resumes_on_its_files_domain(tmp_path):
    first = conduct(vb.Interview(**AIM, path=tmp_path / "me.csv"), by(np.log), 3)
    assert vb.Interview(**AIM, path=tmp_path / "me.csv").ask() == first.ask()
    conduct(vb.Interview((137.3, 962.1), path=tmp_path / "odd.csv"), by(np.log), 1)
    assert vb.Interview(path=tmp_path / "odd.csv").domain == (137.3, 962.1)
    with pytest.raises(vb.InputError, match=r"domain=\(low, high\)"):
        vb.Interview()


@pytest.mark.parametrize("currency", ["€", "CHF"])
def test_an_interviews_file_remembers_the_investment(tmp_path, currency):
    path = tmp_path / "me.csv"
    first = conduct(vb.Interview(**AIM, currency=currency, path=path), by(np.log), 3)
    again = vb.Interview(returns=AIM["returns"], path=path)
    assert again.ask() == first.ask() and again.wording == first.wording
    conduct(vb.Interview(wealth=40_000, currency="$", path=path), by(np.log), 1)
    assert pd.read_csv(path)[["invested", "currency"]].to_numpy().tolist() == [[40_000, "$"]] * 4


@flags_allowed
def test_a_fit_remembers_the_investment_for_a_dated_page(mle, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fit = conduct(vb.Interview(**AIM, currency="£", seed=1), by(np.log), 20).quick_fit()
    fit.save("me.nc")
    pd.DataFrame({"year": range(1990, 2020), "stocks": STOCKS[:30]}).to_csv("r.csv", index=False)
    assert main(["portfolio", "me.nc", "r.csv", "--report", "page.html"]) == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "£50,000 for 1 year" in page and "from 1990 to 2019" in page
    vb.write_client_report(vb.optimize_portfolio(fit, **AIM | {"returns": "r.csv"}), "same.html")
    assert (tmp_path / "same.html").read_text("utf-8") == page
    assert main(["portfolio", "me.nc", "r.csv", "--wealth", "45000", "--extend", "linear"]) == 0
    assert "Portfolio of 45,000" in capsys.readouterr().out

    mle.save("other.nc")
    assert main(["portfolio", "other.nc", "r.csv"]) == 1
    assert "give --wealth" in capsys.readouterr().err
    with pytest.raises(vb.InputError, match="portfolio= is a Fit"):
        vb.write_client_report(fit, "page.html")
    with pytest.raises(vb.InputError, match=r"name it \.html, not 'page\.pdf'"):
        vb.write_client_report(vb.optimize_portfolio(fit, **AIM), "page.pdf")


@pytest.mark.slow
@flags_allowed
def test_the_sampler_agrees_with_the_interviews_own_draws():
    interview = interviewed("CRRA 10")
    fit = interview.fit(progress=False)
    assert list(fit.parameters) == ["lapse", "context"] and "no_signal" not in fit.flags
    sampled, quick = (vb.optimize_portfolio(one, **AIM) for one in (fit, interview.quick_fit()))
    assert sampled.weights["stocks"] == pytest.approx(quick.weights["stocks"], abs=0.05)
    assert true_loss("CRRA 10", sampled) < 100


@pytest.mark.slow
def test_the_command_line_goes_from_questions_to_a_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"<b>stocks": STOCKS}).to_csv("returns.csv", index=False)
    answers = interviewed("CRRA 10").choices.to_frame()["choice"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(answers)))
    investment = "--wealth 50000 --outcomes wealth --currency <i>"
    assert main(f"interview me.csv --returns returns.csv {investment} --seed 1".split()) == 0
    assert "your savings would be <i>" in capsys.readouterr().out
    assert vb.load("me.nc").assumptions.lapse
    assert main(f"interview me.csv --returns returns.csv {investment} --questions 40".split()) == 0
    assert main(f"portfolio me.nc returns.csv {investment} --report page.html".split()) == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "&lt;b&gt;stocks" in page and "&lt;i&gt;50,000" in page
    assert "<b>" not in page and "<i>" not in page


def test_a_new_interview_does_not_replace_another_fit(tmp_path, capsys):
    (tmp_path / "me.nc").write_text("mine")
    assert main(["interview", str(tmp_path / "me.csv"), "--domain", "0", "10"]) == 1
    assert "--fit" in capsys.readouterr().err


def test_the_command_line_scores_holdings_and_reports(mle, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    mle.save("fit.nc")
    pd.DataFrame({"stocks": [0.3, -0.2]}).to_csv("returns.csv", index=False)
    command = "portfolio fit.nc returns.csv --wealth 50 --outcomes wealth --hold stocks=0.4"
    assert main([*command.split(), "--report", "page.html"]) == 0
    assert "between 46 and 56" in (tmp_path / "page.html").read_text("utf-8")
    assert main([*command.split(), "--out", "weights.csv", "--report", "page.pdf"]) == 1
    assert not (tmp_path / "weights.csv").exists()
    assert main([*command.split(), "--max-loss", "0.1"]) == 1
    assert "leave out --max-loss" in capsys.readouterr().err
