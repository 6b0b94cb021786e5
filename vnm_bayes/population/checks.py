"""Whether what a study reports has settled."""

from typing import Any

import numpy as np

from vnm_bayes.backends.sampling import Criteria, convergence
from vnm_bayes.population.effects import effects
from vnm_bayes.population.measures import Measures
from vnm_bayes.population.posterior import PopulationDraws, Series

CRITERIA = Criteria(highest_r_hat=1.05, fewest_effective=100)

type Checks = dict[str, Any]


def checked(series: Series, measures: Measures) -> Checks:
    return convergence(np.dstack([measures.bounded(name, one) for name, one in series.items()]))


def population_checks(posterior: PopulationDraws, measures: Measures) -> Checks:
    """Those of the summary, the spread and the effects."""
    found = [checked(posterior.summary({}, measures), measures)]
    found.append(checked(posterior.spread(measures), measures))
    # An effect on loss aversion is infinite, or undefined, where that is beyond the domain.
    changes = [one for term in effects(posterior, measures, {}).values() for one in term.values()]
    if finite := [one for one in changes if np.isfinite(one).all()]:
        found.append(convergence(np.dstack(finite)))
    return worst(found)


def worst(checks: list[Checks]) -> Checks:
    r_hats, sizes = np.array([(one["r_hat"], one["ess"]) for one in checks]).T
    return checks[0] | {"r_hat": float(r_hats.max()), "ess": float(sizes.min())}
