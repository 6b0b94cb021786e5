"""One page that tells a client what to hold, and how sure the advice is."""

from os import PathLike
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from vnm_bayes.data.investment import Investment
from vnm_bayes.design.wording import Wording
from vnm_bayes.errors import InputError
from vnm_bayes.plots.portfolios import plot_wealth
from vnm_bayes.plots.style import literal
from vnm_bayes.portfolio.investor import has_concave_rivals
from vnm_bayes.portfolio.menu import REGRET_LEVEL
from vnm_bayes.portfolio.result import Portfolio
from vnm_bayes.report.pages import picture, write_page
from vnm_bayes.solvers.market import LOSS_TAIL

ORIGINS = {
    "expected": "This is the mix that best suits your answers",
    "tail": "This mix leans towards the most cautious readings of your answers",
    "worst-case": "This mix suits the most cautious reading of your answers",
    "given": "This mix was given, and is judged here by your answers",
}
ALTERNATIVES = {
    "cash": "keeping it all in cash",
    "equal weights": "the same sum in every asset",
    "highest mean return": "the boldest mix allowed",
}


def check_page_name(path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"The client's page is HTML, so name it .html, not {Path(path).name!r}. A browser can "
            "print it as a PDF."
        )


def write_client_report(
    portfolio: Portfolio, path: str | PathLike[str], *, currency: str | None = None
) -> None:
    """Write one page for the client: what to hold, what could happen, and how sure that is.

    Parameters
    ----------
    portfolio : Portfolio
        What `optimize_portfolio` or `score_portfolio` returned.
    path : path
        The HTML file to write, which holds its own picture. One that exists is replaced.
    currency : str, optional
        A symbol or a word, such as "$" or "CHF". By default, that of the client's interview.

    Examples
    --------
    >>> vb.write_client_report(portfolio, folder / "client.html", currency="$")
    """
    if not isinstance(portfolio, Portfolio):
        raise InputError(
            f"portfolio= is a {type(portfolio).__name__}; give what optimize_portfolio returned."
        )
    check_page_name(path)
    wording = Wording(Investment(currency=currency).completed_from(portfolio.fit.choices).currency)
    # Sums are rounded to about a thousandth of the wealth, as none is known any better.
    decimals = 3 - int(f"{portfolio.wealth:e}".partition("e")[2])

    def money(amount: float) -> str:
        return wording.money(round(amount, decimals))

    def draw(ax: Axes) -> None:
        plot_wealth(portfolio, ax=ax)
        ax.xaxis.set_major_formatter(lambda amount, _: literal(money(amount)))
        ax.xaxis.set_major_locator(MaxNLocator(4))
        ax.legend(ax.lines, ["Invested", "The sure sum"], frameon=False)

    final = portfolio.final_wealth
    write_page(
        Path(path),
        "client.html",
        portfolio=portfolio,
        money=money,
        origin=ORIGINS[portfolio.criterion],
        chance_of_loss=final["probability"] @ (final["wealth"] < portfolio.wealth),
        alternatives=portfolio.alternatives()["estimate"].dropna().rename(ALTERNATIVES),
        knows_regret=has_concave_rivals(portfolio.fit),
        loss_tail=LOSS_TAIL,
        regret_level=REGRET_LEVEL,
        picture=picture(draw),
    )
