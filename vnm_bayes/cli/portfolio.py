"""``vnm-bayes portfolio``: from a saved fit and a table of returns to an allocation."""

from argparse import Namespace

import vnm_bayes as vb
from vnm_bayes.cli.destinations import check_outputs
from vnm_bayes.cli.options.values import FILE_OPTIONS
from vnm_bayes.cli.output import figure, say, write_csv
from vnm_bayes.errors import InputError
from vnm_bayes.result.interval import number

READING = ("units", "horizon", "cash_rate", "weights", "assets", "date", "date_format")
INVESTING = ("wealth", "outcomes", "max_weight", "criterion", "level", "extend")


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


def run(arguments: Namespace) -> None:
    check_outputs([arguments.out, arguments.figure], [arguments.fit, arguments.returns])
    options, returns = vars(arguments), returns_from(arguments)
    fit = _fit(arguments)
    portfolio = vb.optimize_portfolio(fit, returns, **{name: options[name] for name in INVESTING})
    say(fit, returns, portfolio, portfolio.alternatives())
    if portfolio.fit.assumptions.shape == "concave" or fit.assumptions.family:
        say(f"Expected regret, as the curve is not known exactly: {number(portfolio.regret)}")
    if arguments.out:
        write_csv(portfolio.summary().reset_index(), arguments.out)
        print(f"Wrote the weights to {arguments.out}")
    if arguments.figure:
        with figure(arguments.figure, 2) as drawing:
            vb.plot_weights(portfolio, ax=drawing.axes[0])
            vb.plot_wealth(portfolio, ax=drawing.axes[1])
        print(f"Wrote the figure to {arguments.figure}")
