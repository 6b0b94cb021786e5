"""What a fit found, in the plain words with which a report opens."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from vnm_bayes.data.domain import Domain
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.report.numbers import Estimate, amount
from vnm_bayes.report.people import estimates_of
from vnm_bayes.result.fit import Fit

EQUIVALENT = "certainty equivalent"
LOSS_AVERSION = "loss aversion at "
# An interval that ends this near to neutrality, as a share of its scale, ends there.
ROUNDING = 1e-6
SHAPES = {
    "concave": "more money is better, and risk is never liked for its own sake",
    "convex": "more money is better, and risk is never disliked",
    "s-shaped": "more money is better, and risk is disliked among gains but liked among losses",
    "increasing": "more money is better, and the curve may bend either way",
    "free": "the curve may take any shape, and may even fall",
}
PARTS = {
    "weighting": "chances are not taken at face value, but weighted",
    "lapse": "some answers are pure guesses",
    "bias": "one side may be favoured whatever it offers",
    "context": "slips grow with what is at stake",
}


class Finding(NamedTuple):
    verdict: str
    text: str


def attitudes(fit: Fit, summary: pd.DataFrame, who: str, level: float) -> list[Finding]:
    """How risk averse and how loss averse someone is, from the summary of their fit."""
    if "no_signal" in fit.flags:
        text = "The answers are no better than coin flips, so no figure below should be trusted."
        return [Finding("Nothing reliable was found.", text)]
    rows = {name: Estimate(*row[list(Estimate._fields)]) for name, row in summary.iterrows()}
    interval = f"{100 * level:.6g}% interval"
    found = [_risk(rows[EQUIVALENT], fit.domain, who, interval)]
    for name, ratio in rows.items():
        if name.startswith(LOSS_AVERSION):
            found.append(_loss(ratio, name.removeprefix(LOSS_AVERSION), who, interval))
    return found


def head_counts(people: pd.DataFrame, domain: Domain) -> list[Finding]:
    """How many people are clearly averse to risk, and to losses, from a table of them."""
    reliable = ~people["flags"].str.contains("no_signal|reversed").to_numpy(bool)
    found = []
    for name in people.filter(regex=f"^({EQUIVALENT}|{LOSS_AVERSION}\\S+)$"):
        estimates = estimates_of(people, name)
        if name == EQUIVALENT:
            what, sides = "risk", [_risk_aversion(one, domain) for one in estimates]
            meaning = f"To the person in the middle, {_gamble(domain)}, is worth {{}}"
        else:
            what, sides = "loss", [_loss_aversion(one) for one in estimates]
            stake = name.removeprefix(LOSS_AVERSION)
            meaning = (
                f"To risk losing {stake} at even odds, half need a gain of over {{}} times that"
            )
        averse, seeking = (int((np.array(sides)[reliable] == side).sum()) for side in (1, -1))
        text = f"Clearly the opposite: {seeking:,}. Left open: {len(people) - averse - seeking:,}."
        median = people[name][reliable].median()
        if np.isfinite(median):
            text += " " + meaning.format(Estimate(median, median, median).value) + "."
        verdict = f"One by one, {averse:,} of {len(people):,} people are clearly {what} averse."
        found.append(Finding(verdict, text))
    return found


def switchers(people: pd.DataFrame) -> list[Finding]:
    """How many people go back and forth in a price list, if the study has any."""
    count = np.count_nonzero(people.get("multiple switches", 0))
    if not count:
        return []
    verdict = f"In a price list, {count:,} of {len(people):,} people switch more than once."
    return [Finding(verdict, "Their answers are kept, and the extra switches count as noise.")]


def caveats(fit: Fit, level: float, each: bool = False) -> list[Finding]:
    """What was not measured, how sure the rest is, and what it assumes.

    With `each`, the fit stands for those of many people, whose unstated shapes may differ.
    """
    low, high = fit.domain
    unmeasured = Finding("Loss aversion was not measured.", "That needs both gains and losses.")
    return [
        *([] if low < 0 < high else [unmeasured]),
        _certainty(level, posterior=fit.uncertainty.kind == "credible"),
        _assumed(fit.assumptions, fit.domain, each),
    ]


def doubts(alternatives: pd.DataFrame | None) -> list[Finding]:
    """The options under which the answers are clearly better explained."""
    if alternatives is None:
        return []
    better = alternatives.index[alternatives["verdict"].str.match("(clearly )?better")]
    text = f"They fit clearly better with {' or '.join(better)}, which may change these figures."
    return [Finding("The answers ask for more.", text)] if len(better) else []


def _certainty(level: float, posterior: bool) -> Finding:
    share = f"{100 * level:.6g}%"
    meaning = (
        f"Given the answers and assumptions, an interval holds the truth with probability {share}"
        if posterior
        else f"If the assumptions hold, about {share} of such intervals hold the truth"
    )
    return Finding(
        "How sure.", f"{meaning}. “Clearly” means that a verdict holds at both its ends."
    )


def _assumed(assumptions: Assumptions, domain: Domain, each: bool) -> Finding:
    if assumptions.family:
        curve = f"the curve has a formula, that of the family “{assumptions.family}”"
    elif each and assumptions.reason:
        curve = (
            "more money is better, and each person's answers decide which way the curve may bend"
        )
    else:
        curve = SHAPES[assumptions.shape]
    parts = [words for name, words in PARTS.items() if name in assumptions.parts]
    clauses = "; ".join([curve, "the option with more utility is taken, but with slips", *parts])
    return Finding(
        "What was assumed.",
        f"{clauses[0].upper()}{clauses[1:]}. Nothing here holds for sums outside "
        f"{amount(domain.low)} to {amount(domain.high)}.",
    )


def _risk(sure: Estimate, domain: Domain, who: str, interval: str) -> Finding:
    verdicts = {
        1: "Clearly risk averse.",
        0: "Not clearly risk averse.",
        -1: "Clearly risk seeking.",
    }
    return Finding(
        verdicts[_risk_aversion(sure, domain)],
        f"To {who}, {_gamble(domain)}, is worth as much as {sure.value} for sure ({interval}: "
        f"{sure.interval}).",
    )


def _loss(ratio: Estimate, stake: str, who: str, interval: str) -> Finding:
    verdicts = {1: "Clearly loss averse.", 0: "Not clearly loss averse.", -1: "Not loss averse."}
    needed = f"a gain of {ratio.value} times that"
    if np.isinf(ratio.estimate):
        needed = "a gain larger than any that was asked about"
    return Finding(
        verdicts[_loss_aversion(ratio)],
        f"To risk losing {stake} at even odds, {who} needs {needed} ({interval} for the ratio: "
        f"{ratio.interval or 'no limit'}). For someone who goes by averages, the ratio is 1.",
    )


def _gamble(domain: Domain) -> str:
    low, high, mean = map(amount, (*domain, sum(domain) / 2))
    return f"an even chance of {low} or {high}, which averages {mean}"


def _risk_aversion(sure: Estimate, domain: Domain) -> int:
    return -_side(sure, sum(domain) / 2, ROUNDING * domain.width)


def _loss_aversion(ratio: Estimate) -> int:
    return _side(ratio, 1, ROUNDING)


def _side(one: Estimate, neutral: float, slack: float) -> int:
    """1 if the whole interval is above the neutral value, -1 if it is below, and else 0."""
    return int(one.lower > neutral + slack) - int(one.upper < neutral - slack)
