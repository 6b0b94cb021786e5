"""Uncertainty as a likelihood-ratio region: profile intervals, and the always-valid set."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.curve import Curve, onto_knots
from vnm_bayes.model.model import Model
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.quantities import Ends, Equivalent, Expectation, Named, Quantity
from vnm_bayes.model.shapes import with_points
from vnm_bayes.result.clustering import Clusters
from vnm_bayes.solvers.cutoff import overfits, simulated_drop
from vnm_bayes.solvers.free_form import FreeFormSearch
from vnm_bayes.solvers.nested import search_for
from vnm_bayes.solvers.problem import Solution
from vnm_bayes.solvers.search import Point, Search
from vnm_bayes.solvers.walk import Walk

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class LikelihoodRegion:
    """The people whose log-likelihood reaches a threshold.

    That is the threshold of Wilks (1938), unless there is an `evidence`: the log of a mixture
    likelihood fixed in advance, which gives a threshold that holds at every sample size.
    `other_maxima` holds the coordinates of any further local maxima, in rows. With `clusters`, each
    quantity has a threshold of its own.
    """

    search: Search
    estimate: Point
    supremum: float
    other_maxima: Floats
    clusters: Clusters | None = None
    evidence: float | None = None

    @property
    def kind(self) -> str:
        return "profile-likelihood" if self.evidence is None else "always-valid"

    @property
    def model(self) -> Model:
        return self.search.model

    @cached_property
    def theta(self) -> Curve:
        return self.search.theta(self.estimate)

    @property
    def estimates(self) -> dict[str, Any]:
        values = self.search.values(self.estimate.coordinates)
        return {name: float(value) for name, value in values.items() if name != "precision"}

    @cached_property
    def point(self) -> Preferences:
        return Preferences.through(self.model, self.theta, self.estimates)

    @property
    def people(self) -> Preferences:
        one = self.point
        if not self.model.free_form:
            one = Preferences(self.model, self.search.values(self.estimate.coordinates))
        return Preferences(one.model, {name: np.array([x]) for name, x in one.values.items()})

    def threshold(self, level: float, inflation: float = 1.0) -> float:
        if self.evidence is None:
            drop = inflation * self._overfitting * special.chdtri(1, 1 - level) / 2
            return float(self.supremum - drop)
        return float(self.evidence + np.log1p(-level))

    @cached_property
    def _overfitting(self) -> float:
        """A factor on the cut-off, for a rule with extensions.

        The likelihood ratio outgrows chi-squared as the numbers fitted near the number of close
        calls (Sur, Chen and Candès, 2019). The slope was set by simulation.
        """
        if not self.model.rule.extensions:
            return 1.0
        return 1 + 1.5 * min(self.search.saturation(self.estimate), 1)

    def interval(self, quantity: Quantity, level: float) -> Ends:
        """The least and the greatest value of a quantity in the region."""
        threshold = self.threshold(level, self._inflation(quantity, level))
        peaks = [self._top, *(one for one in self._others if one.value > threshold + 0.005)]
        lower, upper = (
            [self.search.extreme(quantity, peak, threshold, direction) for peak in peaks]
            for direction in (-1, 1)
        )
        if quantity == Named("precision") and self.evidence is None and self.clusters is None:
            lower[0] = self._calibrated(*lower[0], level)
        return min(end for end, _ in lower), max(end for end, _ in upper)

    @cached_property
    def variance_inflation(self) -> float:
        """For pooled people, one factor for all: the largest over utility and the parameters."""
        if self.clusters is None:
            return 1.0
        grid = self.search.trials.grid
        quantities: list[Quantity] = [Named(name) for name in self.model.reported]
        quantities += map(Expectation.at, np.unique(grid[len(grid) * np.arange(1, 4) // 4]))
        return max(self._inflation(one, 0.9) for one in [*quantities, Named("precision")])

    def _inflation(self, quantity: Quantity, level: float) -> float:
        if self.clusters is None:
            return 1.0
        ends = []
        for direction in (-1, 1):
            end = self.search.extreme(quantity, self._top, self.threshold(level), direction)[1]
            end = end if np.isfinite(end.value) else self.estimate
            ends.append(self.search.person(end))
        return self.clusters.inflation(self.point, ends[0], ends[1], level)

    def _calibrated(self, end: float, point: Point, level: float) -> tuple[float, Point]:
        """The precision's lower end, under the largest cut-off that is simulated on the way."""
        _, _, problem, solution = self.estimate
        if problem is None or solution is None or not overfits(problem, solution):
            return end, point
        if self.supremum > -0.1:
            # No answer contradicts another. That is several times likelier when questions follow
            # the answers, as in an interview, than the simulation on fixed questions can show.
            level = 1 - (1 - level) / 5
        for _ in range(10):
            if end <= self.model.precisions[0] or point.problem is None or point.solution is None:
                break
            unpinned = replace(point.problem, precisions=self.model.precisions)
            threshold = self.supremum - simulated_drop(unpinned, point.solution, level)
            if threshold >= point.value:
                break
            assert isinstance(self.search, FreeFormSearch)
            walk = Walk(self.search, point, threshold, -1)
            lower = walk.precision()
            settled = lower > 0.9 * end
            if lower < end:
                end, point = lower, walk.point
            if settled:
                break
        return end, point

    def worst_case(self, points: Floats, masses: Floats, level: float) -> Curve:
        """The concave curve that makes an expected utility as low as the region allows."""
        assert isinstance(self.search, FreeFormSearch)
        # Between knots a concave curve is never below its chord, so no knot need be added.
        grid, walk = self.theta.knots, Walk(self.search, self._top, self.threshold(level), -1)
        walk.expectation(grid, onto_knots(grid, points, masses))
        return self.search.theta(walk.point).normalised()

    def lowest(self, equivalent: Equivalent, level: float) -> tuple[float, Curve]:
        """The least certainty equivalent in the region, and a concave curve that gives it."""
        threshold = self.threshold(level)
        end, point = self.search.extreme(equivalent, self._top, threshold, -1)
        assert point.problem is not None
        if point.problem.likelihood.null < threshold or point.problem.precisions[0]:
            return end, self.search.theta(point).normalised()
        # The region holds guessing, and so every curve, even one that is level from there on.
        knots = with_points(self.theta.knots[[0, -1]], np.array([end]))
        return end, Curve(knots, np.sign(knots - knots[0]))

    def curves(self, level: float) -> Curve:
        """Those at the edges of the band; for a family, on the way to each parameter's ends."""
        search, knots = self.search, self.theta.knots
        quantities: list[Quantity] = [Named(name) for name in self.model.reported]
        if self.model.free_form:
            points = np.linspace(knots[0], knots[-1], 52)[1:-1]
            quantities, knots = list(map(Expectation.at, points)), np.union1d(knots, points)
        threshold = self.threshold(level, self.variance_inflation)
        edges = [
            search.extreme(quantity, self._top, threshold, direction)[1]
            for quantity in quantities
            for direction in (-1, 1)
        ]
        if self.model.free_form:
            return Curve(knots, np.array([search.theta(one)(knots) for one in edges])).normalised()
        centre = self.estimate.coordinates
        paths = [np.linspace(centre, one.coordinates, 7)[1:] for one in edges]
        return Preferences(self.model, search.values(np.vstack([centre, *paths]))).curves

    def inference_groups(
        self, choices: Choices, outcomes: Floats, pointwise: bool
    ) -> "dict[str, xr.Dataset]":
        return {}

    def saved_groups(self, outcomes: Floats) -> "dict[str, xr.Dataset]":
        import xarray as xr

        maxima = self.search.values(np.vstack([self.estimate.coordinates, self.other_maxima]))
        group = xr.Dataset(
            {
                "supremum": self.supremum,
                "evidence": np.nan if self.evidence is None else self.evidence,
            }
        )
        if (solution := self.estimate.solution) is not None:
            group["knots"] = "knot", self.theta.knots
            # An empty dimension is not portable, so a first row of zeros is always there.
            group["curves"] = ("curve", "knot"), np.pad(solution.curves, [(1, 0), (0, 0)])
            group["weights"] = "curve", np.pad(solution.weights, (1, 0))
        return {
            "region": group,
            "maxima": xr.Dataset({k: ("maximum", v) for k, v in maxima.items()}),
        }

    @classmethod
    def from_groups(cls, groups: "dict[str, xr.Dataset]", model: Model, choices: Choices) -> Self:
        """The inverse of `saved_groups`."""
        from vnm_bayes.result.netcdf import arrays_in

        search, group = search_for(model, model.compile(choices)), groups["region"]
        maxima = np.atleast_2d(search.coordinates(arrays_in(groups["maxima"])))
        estimate = Point(maxima[0])
        if isinstance(search, FreeFormSearch):
            problem = search.problem(maxima[0])
            saved = Solution(group["curves"].to_numpy()[1:], group["weights"].to_numpy()[1:])
            solution = problem.adopt(saved, group["knots"].to_numpy())
            estimate = estimate._replace(problem=problem, solution=solution)
        supremum, evidence = float(group["supremum"]), float(group["evidence"])
        return cls(
            search,
            estimate,
            supremum,
            maxima[1:],
            Clusters.of(choices),
            None if np.isnan(evidence) else evidence,
        )

    @property
    def _top(self) -> Point:
        """Where walks start. The estimate for separated answers is a little below the supremum."""
        return self.estimate._replace(value=self.supremum)

    @cached_property
    def _others(self) -> list[Point]:
        """The maxima that a walk from the estimate might not reach."""
        if not self.other_maxima.size:
            return []
        found = self.search.local_search(list(map(Point, self.other_maxima)))
        return [one for one in found if not self.search.on_one_ridge(self._top, one)]
