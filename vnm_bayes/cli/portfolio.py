"""``vnm-bayes portfolio``: from a saved fit and a table of returns to an allocation."""

from argparse import Namespace

import vnm_bayes as vb
from vnm_bayes.cli.destinations import check_outputs
from vnm_bayes.cli.options.values import FILE_OPTIONS
from vnm_bayes.cli.output import figure, say, write_csv
from vnm_bayes.data.investment import Investment
from vnm_bayes.design.wording import Wording
from vnm_bayes.errors import InputError
from vnm_bayes.portfolio.menu import MAX_REGRET
from vnm_bayes.report.client import check_page_name

READING = ("units", "horizon", "cash_rate", "weights", "assets", "date", "date_format")
# Each limit, and each choice of goal, with its value when the option is left out.
LIMITS = {"max_weight": 1, "min_weight": 0, "max_loss": None}
GOAL = {"criterion": "expected", "level": None, "max_regret": MAX_REGRET}


def returns_from(arguments: Namespace) -> vb.Returns:
    options = {name: getattr(arguments, name) for name in (*READING, *FILE_OPTIONS)}
    return vb.read_returns(arguments.returns, **options)


def _fit(arguments: Namespace) -> vb.Fit:
    saved, person = vb.load(arguments.fit), arguments.person
    if isinstance(saved, vb.Fit):
        if person is not None:
            raise InputError(f"{arguments.fit} is one person's fit; leave out --person.")
        return saved
    if person not in saved:
        raise InputError(
            f"{arguments.fit} is a population; name one of its people, as in --person "
            f"{next(iter(saved))}."
        )
    return saved[person]


def _portfolio(arguments: Namespace, fit: vb.Fit, returns: vb.Returns) -> vb.Portfolio:
    options = vars(arguments)
    stated = Investment(arguments.wealth, arguments.outcomes)
    wealth, outcomes, _ = stated.completed_from(fit.choices)
    if wealth is None or outcomes is None:
        missing = "--wealth" if wealth is None else "--outcomes wealth or --outcomes gains"
        raise InputError(f"{arguments.fit} does not say what is to be invested; give {missing}.")
    investment = {"wealth": wealth, "outcomes": outcomes, "extend": arguments.extend}
    choosing = {name: options[name] for name in LIMITS | GOAL}
    if arguments.hold is None:
        return vb.optimize_portfolio(fit, returns, **investment, **choosing)
    if given := [name for name, usual in (LIMITS | GOAL).items() if options[name] != usual]:
        raise InputError(f"--hold leaves nothing to choose, so leave out {given[0]}=.")
    return vb.score_portfolio(fit, returns, weights=arguments.hold, **investment)


def run(arguments: Namespace) -> None:
    outputs = [arguments.out, arguments.figure, arguments.report]
    check_outputs(outputs, [arguments.fit, arguments.returns])
    Wording(arguments.currency)  # refuses a bad one before anything is written
    if arguments.report:
        check_page_name(arguments.report)
    returns, fit = returns_from(arguments), _fit(arguments)
    portfolio = _portfolio(arguments, fit, returns)
    say(fit, returns, portfolio, portfolio.alternatives().dropna(how="all"))
    if arguments.out:
        table = portfolio.summary().assign(holding_period=portfolio.holding_period)
        write_csv(table.reset_index(), arguments.out)
        print(f"Wrote the weights to {arguments.out}")
    if arguments.figure:
        with figure(arguments.figure, 2) as drawing:
            vb.plot_weights(portfolio, ax=drawing.axes[0])
            vb.plot_wealth(portfolio, ax=drawing.axes[1])
        print(f"Wrote the figure to {arguments.figure}")
    if arguments.report:
        vb.write_client_report(portfolio, arguments.report, currency=arguments.currency)
        print(f"Wrote the client's page to {arguments.report}")
