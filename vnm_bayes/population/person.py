"""One member of a population, as a fit of their own."""

from vnm_bayes.backends import bayes
from vnm_bayes.backends.mle import estimate
from vnm_bayes.backends.sampling import Criteria, convergence
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.seeds import person_seed
from vnm_bayes.population.posterior import PopulationDraws
from vnm_bayes.result.fit import Fit

CRITERIA = Criteria(highest_r_hat=1.05, fewest_effective=100, divergent_share=0.005)
ALONE = bayes.SETTINGS._replace(
    criteria=CRITERIA, first_draws=500, tune=200, most_runs=5, max_depth=8
)
# The population as a prior has seen the person's answers already. In a small group, that errs by
# more than the study's own draws do, unless very few of them are effective.
LARGE_GROUP, FEW_EFFECTIVE = 40, 20


def checked_member(choices: Choices, study: PopulationDraws, index: int, seed: int) -> Fit:
    """From the study's own draws; or, if those fail the checks, sampled again where that helps."""
    draws, assumptions = study.person(index), study.prior.assumptions
    # A study is slow to settle how tiny a nearly flat slope is, which no interval feels.
    checks = convergence(bayes.monitored(choices, draws.sample, "slopes")) | {"seed": seed}
    trouble, peers = CRITERIA.flags(checks), (study.groups == study.groups[index]).sum()
    if trouble and (peers >= LARGE_GROUP or checks["ess"] < FEW_EFFECTIVE):
        own = person_seed(seed, choices.people[0])
        assert draws.prior is not None
        return bayes.infer(choices, draws.prior, chains=2, seed=own, progress=False, settings=ALONE)
    return bayes.posterior(estimate(choices, assumptions), draws, checks, CRITERIA)
