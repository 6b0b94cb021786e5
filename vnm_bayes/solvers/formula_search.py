"""The search for a parametric family.

A *point* is the coordinates of `Chooser.traits`: with at most four, Gauss-Newton steps move them
all together, and for many points at once. Newton's method then certifies the weights.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse, special

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.answers import Answers
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.chooser import Chooser
from vnm_bayes.model.families import FAMILIES, Formula
from vnm_bayes.model.likelihood import Likelihood
from vnm_bayes.model.parameter import Parameter
from vnm_bayes.model.shapes import SHAPES, Cone
from vnm_bayes.solvers.ascent import Terrain, ascend
from vnm_bayes.solvers.free_form_search import FreeFormSearch
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem, Solution
from vnm_bayes.solvers.profile import edge
from vnm_bayes.solvers.search import Held, Search, Slice, sample_of, summits

# The step of finite differences.
NUDGE = 1e-6
# The precisions that are searched; and the log of the largest ratio of the weights.
PRECISIONS, LOPSIDED = (1e-6, 1e8), 35.0
# A peak that is this far below the best is in no interval.
HOPELESS = 30.0


@dataclass(frozen=True, eq=False)
class FormulaSearch(Search):
    """Its problems have a knot at each end of a generator."""

    @cached_property
    def formula(self) -> Formula:
        return Formula(FAMILIES[str(self.assumptions.family)], self.choices.domain)

    @cached_property
    def chooser(self) -> Chooser:
        return Chooser(self.formula, self.assumptions)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.chooser.parameters

    def problem(self, coordinates: Floats) -> Problem:
        return self._problem(self._margins(coordinates), self._cone)

    def peaks(self) -> list[Slice]:
        answers = self._answers
        rows = sample_of(answers.totals.size)
        some = answers if rows is None else answers.only(rows)
        found = self._ascend(some, self._starts(some), self._bounds)
        if rows is not None:
            found = self._ascend(answers, _distinct(found), self._bounds)
        return list(map(self._slice, _distinct(found)))

    def climb(self, start: Slice, held: Held = slice(0)) -> Slice:
        bounds = self._bounds.copy()
        bounds[:, self.formula.count :][:, held] = start.coordinates[held]
        found = self._slice(self._ascend(self._answers, self._point(start), bounds).points[0])
        return max(start, found, key=lambda one: one.value)

    def loose(self, peak: Slice) -> list[int]:
        curvatures = self._survey(self._answers, self._point(peak)).curvatures[0]
        ridge = np.diag(1e-9 + 1e-14 * curvatures.diagonal())
        variances = np.linalg.inv(curvatures + ridge).diagonal()[self.formula.count :]
        return np.flatnonzero(~((variances > 0) & (variances < 10))).tolist()

    def extreme_shares(self, one: Slice, threshold: float) -> Floats:
        """The generators' shares of the precision, at the two edges of a slice's region.

        The walk is in their log ratio, as one share can be a millionth and still decide answers.
        """
        if self.formula.count == 1:
            return np.ones((1, 1))
        margins, ends = self._margins(one.coordinates), np.array(self.choices.domain)
        cone, start = Cone(SHAPES["increasing"], ends), self._point(one)[0, 0]
        near = Solution(cone.ramps(), np.array([one.solution.precision]))

        def profile(ratio: float) -> float:
            mixed = special.expit([[ratio, -ratio]]) @ margins
            return maximise(self._problem(mixed, cone), near, 1e-3).value

        far, drop = abs(start) + LOPSIDED, one.value - threshold
        ratios = np.array([edge(profile, one.value, drop, start, end, 0.1) for end in (-far, far)])
        return np.asarray(
            special.expit(np.where(abs(ratios) < far, 1, np.inf) * ratios * [[1], [-1]]).T
        )

    def _margins(self, coordinates: Floats) -> Floats:
        return self._table(self._answers, coordinates[:, None])[0, 0]

    def _problem(self, margins: Floats, cone: Cone) -> Problem:
        """From each generator's margins. Its weight is the rise of theta to the next knot."""
        answers, count = self._answers, len(margins)
        columns, starts = np.arange(margins.size) % count + 1, np.arange(0, margins.size + 1, count)
        margins[:-1] -= margins[1:]
        differences = sparse.csr_array((margins.T.ravel(), columns, starts))
        likelihood = Likelihood(
            cone.grid, differences, answers.wins[0], answers.totals[0], self.chooser.noise
        )
        return Problem(likelihood, cone, self.assumptions.precisions, self.price)

    @cached_property
    def _answers(self) -> Answers:
        return Answers.of(self.choices, self.chooser)

    @cached_property
    def _cone(self) -> Cone:
        return Cone(SHAPES["increasing"], self.formula.joints)

    @cached_property
    def _bounds(self) -> Floats:
        ratios = [(-LOPSIDED, LOPSIDED)] * (self.formula.count - 1)
        precisions = np.log(np.clip(PRECISIONS, *self.assumptions.precisions))
        return np.array([*ratios, precisions, *(one.limits for one in self.parameters)]).T

    def _point(self, one: Slice) -> Floats:
        weights = np.diff(one.solution.theta)
        weights = np.where(weights > 0, weights, 1e-9 * one.solution.size + PRECISIONS[0])
        return np.asarray(self.chooser.coordinates(np.append(weights, one.coordinates)[None]))

    def _slice(self, point: Floats) -> Slice:
        weights, coordinates = np.split(self.chooser.traits(point), [self.formula.count])
        return self.solve(coordinates, Solution(self._cone.ramps(), weights), 1e-5)

    def _table(self, answers: Answers, axes: Floats | list[Floats]) -> Floats:
        """Margins by the family's parameter, the weighting's, generator and question."""
        features = answers.features[0]
        climbs = self.formula.climbs(axes[0][..., None, None], features)
        masses = self.chooser.masses(axes[-1][..., None, None, None], features)
        sides = self.formula.sides(np.eye(self.formula.count), features) * masses
        return np.asarray(np.einsum("...ctq,...gktq->...cgkq", climbs, np.array(sides, ndmin=4)))

    def _starts(self, answers: Answers) -> Floats:
        """The grid's peaks; and the neutral point, as level ground can hide a narrow peak there."""
        count, axes = self.formula.count, self.axes
        neutral = np.array([[one.neutral] for one in self.parameters])
        tables = [self._table(answers, one) for one in (axes, neutral)]
        margins = np.concatenate([one.reshape(-1, *one.shape[2:]) for one in tables])
        cells = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes))
        weights = _rough_weights(margins, answers)
        points = self.chooser.coordinates(np.hstack([weights, np.vstack([cells, neutral.T])]))

        def survey(heads: Floats) -> Terrain:
            weights = self.chooser.traits(_nudged(heads))
            return self._terrain(answers, heads, weights @ margins)

        found = ascend(survey, points[:, :count], self._bounds[:, :count], 0.5, 0.5)
        points[:, :count], values = found.points, found.values
        tops = summits(values[:-1].reshape(tables[0].shape[:2]))
        coin_flips = -np.log(2) * answers.totals.sum()
        chosen = [tops[0], *(top for top in tops[1:] if values[top] > coin_flips)]
        if values[-1] > values[tops[0]] or values[tops[0]] < coin_flips + 1:
            chosen.append(-1)
        return np.asarray(points[chosen])

    def _ascend(self, answers: Answers, points: Floats, bounds: Floats) -> Terrain:
        return ascend(partial(self._survey, answers), points, bounds, 1e-6, 1e-3)

    def _survey(self, answers: Answers, points: Floats) -> Terrain:
        count = self.formula.count
        table = self._table(answers, points.T[count:, :, None] + [0, NUDGE])
        # Which of each parameter's two values each neighbour takes.
        moves = np.eye(count + 3, dtype=int)[count + 1 :, : points.shape[1] + 1]
        weights = self.chooser.traits(_nudged(points))[..., :count]
        return self._terrain(answers, points, np.vecmat(weights, table[:, *moves]))

    def _terrain(self, answers: Answers, points: Floats, margins: Floats) -> Terrain:
        """From the margins at each point, and at each of its `_nudged` neighbours."""
        terms = self.chooser.noise.terms(margins[:, 0], answers.leads[0], answers.totals[0])
        changes = (margins[:, 1:] - margins[:, :1]) / NUDGE
        values, slopes = terms.value, np.matvec(changes, terms.residuals)
        curvatures = (changes * terms.curvatures[:, None]) @ changes.mT
        if self.price:
            at = self.formula.count - 1
            cost = self.price * np.exp(points[:, at])
            values -= cost
            slopes[:, at] -= cost
            curvatures[:, at, at] += cost
        return Terrain(points, values, slopes, curvatures)


def search_of(choices: Choices, assumptions: Assumptions) -> Search:
    return (FormulaSearch if assumptions.family else FreeFormSearch)(choices, assumptions)


def _nudged(points: Floats) -> Floats:
    """Each point, and then that point with each coordinate nudged in turn."""
    size = points.shape[1]
    return points[:, None] + NUDGE * np.eye(size + 1, size, -1)


def _rough_weights(margins: Floats, answers: Answers) -> Floats:
    """Positive weights for each stack of generators' margins: least squares, scaled up."""
    leads, totals = answers.leads[0], answers.totals[0]
    gram, pulls = (margins * totals) @ margins.mT, 4 * margins @ leads
    squares = gram.diagonal(0, 1, 2) + 1e-30
    ridge = 1e-6 * squares[:, None] * np.eye(gram.shape[1])
    weights = np.linalg.solve(gram + ridge, pulls[..., None])[..., 0]
    weights = np.where((weights > 0).all(axis=1, keepdims=True), weights, pulls / squares)
    weights = np.maximum(weights, 0.01 / np.sqrt(squares))
    # Least squares falls short by the variance that it explains.
    explained = np.vecdot(weights, pulls) / (4 * totals.sum())
    weights /= np.maximum(1 - explained, 0.2)[:, None]
    # Obvious questions hide what a far higher precision would gain on the close ones.
    for _ in range(8):
        sharper = 10 * np.vecmat(weights, margins)
        residuals = answers.chooser.noise.terms(sharper, leads, totals).residuals
        rising = np.vecdot(residuals, sharper) > 0
        if not rising.any():
            break
        weights[rising] *= 10
    return np.asarray(weights)


def _distinct(found: Terrain) -> Floats:
    """The points that may matter, each once."""
    order = np.argsort(-found.values, kind="stable")
    points = found.points[order[found.values[order] > found.values.max() - HOPELESS]]
    alike = np.abs(points[:, None] - points).max(axis=-1) < 0.05
    return np.asarray(points[~np.tril(alike, -1).any(axis=1)])
