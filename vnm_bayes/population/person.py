"""One member of a population, as a fit of their own."""

from vnm_bayes.backends import bayes
from vnm_bayes.backends.mle import any_maximum
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.population.checks import CRITERIA, Checks
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit


def member(choices: Choices, draws: Draws, assumptions: Assumptions, checks: Checks) -> Fit:
    """The study's own draws, with the flags that their checks and these answers call for."""
    if draws.model.supports("convex"):
        return bayes.posterior(any_maximum(choices, assumptions), draws, checks, CRITERIA)
    flags = answer_flags(choices) | CRITERIA.flags(checks)
    return Fit("posterior", choices, assumptions, draws, flags, checks)


def answer_flags(choices: Choices) -> dict[str, str]:
    """Those that hold under any model. A rising curve finds them sooner than a rival's MLE."""
    flags = any_maximum(choices, Assumptions.given()).flags
    return {code: flags[code] for code in ("no_signal", "reversed") if code in flags}
