"""One member of a population, as a fit of their own."""

from vnm_bayes.backends import bayes
from vnm_bayes.backends.answer_flags import posterior_flags
from vnm_bayes.backends.sampling import Standard, convergence
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.seeds import person_seed
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit

STANDARD = Standard(highest_r_hat=1.05, fewest_effective=100, divergent_share=0.005)
ALONE = bayes.EFFORT._replace(standard=STANDARD, first=500, tune=200, most_runs=5, deepest=8)


def checked_member(choices: Choices, draws: Draws, seed: int) -> Fit:
    """From the study's own draws if they pass the checks; or else sampled under their prior."""
    assumptions = draws.prior.chooser.assumptions
    checks = convergence(bayes.watched(choices, draws)) | {"seed": seed}
    if not STANDARD.flags(checks):
        return Fit(
            "posterior", choices, assumptions, draws, posterior_flags(choices, draws), checks
        )
    own = person_seed(seed, choices.people[0])
    return bayes.infer(
        choices, assumptions, draws.prior, chains=2, seed=own, progress=False, effort=ALONE
    )
