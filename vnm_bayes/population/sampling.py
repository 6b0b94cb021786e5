"""Run a population's chains until everything that is reported has settled."""

from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from vnm_bayes.parallel import tracked
from vnm_bayes.population.checks import CRITERIA, Checks, checked, population_checks, worst
from vnm_bayes.population.hierarchy import Hierarchy
from vnm_bayes.population.measures import Measures
from vnm_bayes.population.posterior import PopulationDraws

if TYPE_CHECKING:
    from vnm_bayes.population.run import Run

# Each chain's draws. People with few answers have skewed intervals, whose ends need twice as many.
DRAWS, FEW_ANSWERS = 250, 50
# A handful of people leave heavy tails, and get up to four times the draws, from a longer run.
HANDFUL = 16
# A run's first length gives each person so much of the density's `work`, within these limits. So
# it is longest for people with few answers, whose skewed intervals need the most effective draws.
PERSON_WORK, FIRST_SWEEPS = 2e7, (1500, 5000)
# A run that fails its checks grows, up to so many sweeps a chain. A large study stops sooner: when
# its sweeps times its `work` reach `MOST_WORK`, which takes a chain five to ten minutes.
MOST_SWEEPS, MOST_WORK = 100_000, 2.5e11
# Chains with under so many effective draws, at so many times their first length, will not meet.
APART, PATIENCE = 12, 8
# People who lag first get so many more steps in each draw. A step's overhead is that of 4 people.
FIRST_STEPS, OVERHEAD = 30, 4


def sample(
    hierarchy: Hierarchy,
    measures: Measures,
    draws: int | None,
    chains: int,
    seed: int,
    progress: bool,
) -> tuple[PopulationDraws, Checks, list[Checks]]:
    """The draws, the checks of the population's quantities, and those of each person's."""
    from vnm_bayes.population.run import Run

    people = hierarchy.shape[0]
    usual = DRAWS * (2 if hierarchy.choices.n_answers < FEW_ANSWERS * people else 1)
    draws = draws or max(usual, int(DRAWS * min(HANDFUL / people, 4)))
    # The chains are the threads; more inside the matrix products would only contend with them.
    with threadpool_limits(1):
        run = Run(hierarchy, draws, chains, seed, progress)
        work, more = run.density.work, draws / usual
        length = int(np.clip(PERSON_WORK * people / work, *FIRST_SWEEPS) * max(more, 1))
        most = min(max(MOST_WORK / work, 2 * length), MOST_SWEEPS) * more
        patience = PATIENCE * length
        while True:
            run.extend(length)
            checks, own = population_checks(run.posterior, measures), []
            hopeless = length >= most or (length >= patience and checks["ess"] < APART)
            if not CRITERIA.flags(checks):
                # Laggards may have as much work as the run took, in which each sweep has two steps.
                own = _settle_people(run, measures, budget=2 * length * people)
                checks = population_checks(run.posterior, measures)
            elif hopeless:
                own = _settle_people(run, measures, budget=0)
            if hopeless or not CRITERIA.flags(overall := worst([checks, *own])):
                return run.posterior, checks | {"seed": seed, "sweeps": length}, own
            # Effective draws grow with the length, but few are too roughly counted to rely on.
            growth = np.clip(1.2 * CRITERIA.fewest_effective / overall["ess"], 1.25, 2)
            length = int(min(length * growth, most) + 1)


def _settle_people(run: "Run", measures: Measures, budget: int) -> list[Checks]:
    """Each person's checks, after up to `budget` more steps a chain for those who fail them.

    Among thousands, a few always lag far behind, and a longer run would make everyone wait.
    """
    laggards, own, steps = list(range(run.hierarchy.shape[0])), {}, FIRST_STEPS
    while True:
        for index in tracked(laggards, "Checking people", run.progress):
            own[index] = checked(run.posterior.measured(index, measures), measures)
        laggards = [index for index in laggards if CRITERIA.flags(own[index])]
        budget -= steps * run.draws * (len(laggards) + OVERHEAD)
        if not laggards or budget < 0:
            return list(own.values())
        run.refresh(laggards, steps)
        steps *= 3
