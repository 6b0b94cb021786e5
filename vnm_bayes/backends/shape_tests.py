"""What the answers say about the curve's shape, by likelihood ratios.

Against every increasing curve, a test would have too little power. So the alternative to a shape is
that shape plus a few bends the other way.
"""

from dataclasses import replace

import numpy as np

from vnm_bayes.arrays import Floats, on_unit_interval
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.shapes import Cone, Shape
from vnm_bayes.model.utility import FreeForm
from vnm_bayes.result.region import LikelihoodRegion
from vnm_bayes.solvers.newton import rough_maximum
from vnm_bayes.solvers.search import Point

# In log-likelihood. With no shape stated, concave needs a bent curve to beat the straight line by
# the first, and convex bends to gain under the second. A stated shape is rejected by the third.
BENT, DOUBTED, REJECTED = 1.5, 2.5, 4.0


def gain_over_line(best: LikelihoodRegion) -> float:
    """How much better the shape fits than the straight line does."""
    shape, width = best.model.utility.shape, best.search.trials.choices.domain.width
    line = _maximum(best, shape, Point(best.estimate.coordinates), lipschitz=1 / width)
    return (_unlimited(best) - line) / best.variance_inflation


def gain_from_other_bends(best: LikelihoodRegion) -> float:
    """How much better the answers fit if the curve may also bend against its shape."""
    shape = best.model.utility.shape
    if shape.pivot is None:
        return 0.0
    wider = shape._replace(extra=_other_bends(best.search.trials.grid, shape.pivot))
    _, _, problem, solution = best.estimate
    if problem is None or solution is None or best.search.parameters or problem.cone.lipschitz:
        value = _maximum(best, wider, best.estimate)
    else:  # the same program, with more basis functions
        value = rough_maximum(replace(problem, cone=Cone(wider, problem.grid)), solution, 0.3)
    return (value - _unlimited(best)) / best.variance_inflation


def _unlimited(best: LikelihoodRegion) -> float:
    """The highest log-likelihood under the shape, without any Lipschitz bound."""
    utility = best.model.utility
    assert isinstance(utility, FreeForm)
    return _maximum(best, utility.shape, best.estimate) if utility.lipschitz else best.supremum


def _maximum(
    best: LikelihoodRegion, shape: Shape, start: Point, lipschitz: float | None = None
) -> float:
    model = replace(best.model, utility=FreeForm(shape, best.model.utility.knots, lipschitz))
    return replace(best.search, model=model, tolerance=0.05).local_search([start])[0].value


def _other_bends(grid: Floats, pivot: float) -> Curve:
    """A parabola, and a kink at each quartile of the outcomes and at zero."""
    line = on_unit_interval(grid)
    kinks = line[len(grid) * np.arange(1, 4) // 4]
    kinks = np.append(kinks, -grid[0] / (grid[-1] - grid[0]))
    kinks = kinks[(kinks > 0) & (kinks < 1), None]
    convex = [line**2, np.maximum(line - kinks, 0)] if pivot < grid[-1] else []
    concave = [line * (2 - line), np.minimum(line, kinks)] if pivot > grid[0] else []
    return Curve(grid, np.vstack([*convex, *concave])).normalised()
