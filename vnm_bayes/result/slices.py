"""The likelihood region of a rival model: a union of convex regions, one for each slice."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.chooser import Chooser
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.shapes import with_points
from vnm_bayes.model.weighting import weigher
from vnm_bayes.result.region import Region
from vnm_bayes.result.uncertainty import Ends, Indifference
from vnm_bayes.solvers.formula_search import FormulaSearch
from vnm_bayes.solvers.maximisers import optimum
from vnm_bayes.solvers.search import Search, Slice

# The parameters' coordinates, their region, and the level at which that has the whole's threshold.
type Cut = tuple[Floats, Region, float]


@dataclass(frozen=True, eq=False)
class Slices:
    """`peaks` holds the coordinates of each local maximum. The first is that of `best`."""

    search: Search
    peaks: Floats
    best: Region
    _cuts: dict[float, list[Cut]] = field(default_factory=dict)

    kind = "profile-likelihood"

    def cuts(self, level: float) -> list[Cut]:
        if level not in self._cuts:
            threshold = self.best.threshold(level)
            peaks = map(self.search.solve, self.peaks)
            slices = (
                one
                for peak in peaks
                if peak.value > threshold
                for one in self.search.across(peak, threshold)
            )
            self._cuts[level] = [
                (self.peaks[0], self.best, level),
                *(self._cut(one, threshold) for one in slices),
            ]
        return self._cuts[level]

    def _cut(self, one: Slice, threshold: float) -> Cut:
        _, ties, supremum, _ = optimum(one.problem, one.solution)
        weigh = self.search.weigh(one.coordinates)
        level = special.chdtr(
            1, 2 * max(supremum - threshold, 0.011 * (ties.problem.price > 0), 1e-5)
        )
        return (
            one.coordinates,
            Region(one.problem, ties.solution, supremum, weigh=weigh),
            float(level),
        )

    def precision(self, level: float) -> Ends:
        return _hull(region.precision(own) for _, region, own in self.cuts(level))

    def log_likelihood(self, choices: Choices) -> float:
        return self.best.log_likelihood(choices)


class WeightedSlices(Slices):
    """For a free-form curve with probability weighting."""

    @property
    def theta(self) -> Curve:
        return self.best.theta

    @property
    def estimates(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.search.estimates(self.peaks[0]).items()}

    def parameters(self, level: float) -> dict[str, Ends]:
        coordinates = np.array([cut[0] for cut in self.cuts(level)])
        return {
            name: _hull([values]) for name, values in self.search.estimates(coordinates.T).items()
        }

    def expectation(self, points: Floats, weights: Floats, level: float) -> Ends:
        return _hull(
            region.expectation(points, weights, own) for _, region, own in self.cuts(level)
        )

    def equivalent(self, points: Floats, weights: Indifference, within: Ends, level: float) -> Ends:
        cuts = self.cuts(level)
        return _hull(region.equivalent(points, weights, within, own) for _, region, own in cuts)

    def predict(self, choices: Choices) -> Floats:
        return self.best.predict(choices)


@dataclass(frozen=True, eq=False)
class FormulaSlices(Slices):
    """For a parametric family. Within a slice only u(0) is free, so its two ends bound all else."""

    search: FormulaSearch
    _edges: dict[float, Floats] = field(default_factory=dict)

    @property
    def _chooser(self) -> Chooser:
        return self.search.chooser

    @property
    def _traits(self) -> Floats:
        return np.append(np.diff(self.best.theta.values), self.peaks[0])

    def edges(self, level: float) -> Floats:
        """The traits, at a precision of 1, of each slice's extreme curves."""
        if level not in self._edges:
            self._edges[level] = np.array(
                [
                    [*weights, *coordinates]
                    for coordinates, region, own in self.cuts(level)
                    for weights in self.search.extreme_shares(
                        Slice(
                            coordinates,
                            region.problem,
                            region.estimate._replace(value=region.supremum),
                        ),
                        region.threshold(own),
                    )
                ]
            )
        return self._edges[level]

    @cached_property
    def theta(self) -> Curve:
        asked = np.unique(self.search.choices.outcomes)
        return self._chooser.theta(self._traits, with_points(self._chooser.generators.knots, asked))

    @property
    def estimates(self) -> dict[str, float]:
        return {name: float(value) for name, value in self._chooser.report(self._traits).items()}

    def parameters(self, level: float) -> dict[str, Ends]:
        return {
            name: _hull([values])
            for name, values in self._chooser.report(self.edges(level)).items()
        }

    def curves(self, level: float) -> Curve:
        return self._chooser.theta(self.edges(level), self.theta.knots)

    def expectation(self, points: Floats, weights: Floats, level: float) -> Ends:
        return _hull([self.curves(level).expectation(points, weights)])

    def equivalent(self, points: Floats, weights: Indifference, within: Ends, level: float) -> Ends:
        knots, edges = self.theta.knots, self.edges(level)
        # Measured from zero, where a steep curve's tiny rises would else be lost in rounding.
        curves = Curve(knots, self.search.formula.from_zero(edges, knots))
        found = self._chooser.report(edges)
        heights = curves.expectation(
            points, weights(weigher(self.search.assumptions.weighting, found))
        )
        return _hull([curves.inverse(heights).clip(*within)])

    def predict(self, choices: Choices) -> Floats:
        return self._chooser.chances(self._traits[None], choices)


def slices_of(search: Search, peaks: Floats, best: Region) -> WeightedSlices | FormulaSlices:
    if isinstance(search, FormulaSearch):
        return FormulaSlices(search, peaks, best)
    return WeightedSlices(search, peaks, best)


def _hull(groups: Iterable[Ends | Floats]) -> Ends:
    values = np.concatenate(list(groups))
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
