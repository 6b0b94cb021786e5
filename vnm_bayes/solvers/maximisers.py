"""What else fits as well as a solution: separation (Remark 5) and ties (Propositions 3 and 4).

Every maximiser has the same utility differences, and so the same gradient. It can use only the
basis functions along which that gradient is level, the optimal *face*, which keeps these programs
small.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from vnm_bayes.arrays import Floats
from vnm_bayes.errors import SolverError
from vnm_bayes.solvers.linear import LinearProgram
from vnm_bayes.solvers.newton import maximise
from vnm_bayes.solvers.problem import Problem, Solution

# A separated fit stays this far below the supremum of the log-likelihood.
SHORTFALL = 0.01
# Utility differences below this are rounding, as single precision is common in files.
NEGLIGIBLE_DIFFERENCE = 1e-6
# At most so many programs are spent on finding the basis functions that ties use.
SUPPORT_ROUNDS = 6


class Ties(NamedTuple):
    """Curves, and equations ``rows @ weights = values`` that keep a solution's predictions."""

    curves: Floats
    rows: Floats
    values: Floats


@dataclass(frozen=True, eq=False)
class Maximisers:
    """The curves that have the differences of `solution`, an optimum of `problem`."""

    problem: Problem
    solution: Solution

    @property
    def _residuals(self) -> Floats:
        assert self.solution.residuals is not None, "the solution must come from Newton's method"
        return self.solution.residuals

    @cached_property
    def _face(self) -> Floats:
        cone = self.problem.cone
        gradient = self.problem.likelihood.transposed @ self._residuals
        if cone.limits_slopes or cone.shape.may_fall:
            return cone.basis(
                np.flatnonzero(cone.shortfalls(gradient) <= 1e-4 + 10 * self.problem.penalty)
            )
        scores = cone.scores(gradient)
        level = -10 * self.problem.penalty if self.problem.penalty else scores.max()
        return cone.basis(np.flatnonzero(scores >= level - 1e-4))

    @property
    def _signed_face(self) -> Floats:
        face = self._face
        return np.vstack([face, -face]) if self.problem.cone.shape.may_fall else face

    def _seen(self, curves: Floats, questions: np.ndarray) -> Floats:
        """An orthonormal basis, in rows, of the weights that move those questions' differences."""
        gram = self.problem.likelihood.gram(curves, questions * 1.0)
        strengths, directions = np.linalg.eigh(gram)
        return np.asarray(directions.T[strengths > _noise(gram)])

    @cached_property
    def _doubtful(self) -> np.ndarray:
        """The questions whose answers the solution does not predict with near certainty."""
        likelihood = self.problem.likelihood
        mixed = (likelihood.successes > 0) & (likelihood.successes < likelihood.counts)
        return mixed | (np.abs(self._residuals) > 1e-4 * likelihood.counts)

    @cached_property
    def _held(self) -> bool:
        """Whether the doubtful questions alone pin the curve down, as they usually do."""
        # If a sample of them does, they all do.
        gram = self.problem.likelihood.sampled_gram(self._face, self._doubtful * 1.0)
        return bool(lapack.dpotrf(gram - _noise(gram) * np.eye(len(gram)))[1] == 0)

    @cached_property
    def unique(self) -> bool:
        """A sufficient test that no other curve on the grid has these differences."""
        every = np.ones_like(self._doubtful)
        return self._held or len(self._seen(self._face, every)) == len(self._face)

    def separated(self) -> bool:
        """Whether some feasible direction improves an answer's fit and worsens none."""
        likelihood, cone = self.problem.likelihood, self.problem.cone
        bounded = np.isfinite(self.problem.precisions[1])
        if not bounded and not self._doubtful.any():
            return True
        if (bounded and not cone.shape.may_fall) or self._doubtful.all() or self._held:
            return False
        curves = self._signed_face
        certain = np.flatnonzero(~self._doubtful)
        differences = likelihood.matrix[certain] @ curves.T
        differences *= np.where(likelihood.successes[certain] > 0, 1, -1)[:, None]
        program = LinearProgram(np.zeros(len(curves)), np.ones(len(curves)))
        program.require(self._seen(curves, self._doubtful), 0, 0)
        program.require(differences[(differences < 0).any(axis=1)], -NEGLIGIBLE_DIFFERENCE / 1000)
        program.require(cone.slope_limits(curves), upper=0)
        program.require(curves[:, -1], 0, 0 if bounded else np.inf)
        direction = program.maximise(differences.sum(axis=0))
        return bool((differences @ direction).max() > NEGLIGIBLE_DIFFERENCE)

    @cached_property
    def _ties(self) -> Ties:
        return self._ties_among(np.vstack([self.solution.curves, self._signed_face]))

    def _ties_among(self, curves: Floats) -> Ties:
        """For curves that start with the solution's own."""
        rows = self._seen(curves, np.ones_like(self._doubtful))
        return Ties(curves, rows, rows[:, : len(self.solution.weights)] @ self.solution.weights)

    def least(self) -> Solution:
        """The tied curve of least size; among those, the lowest."""
        if not self.solution.size or self.unique:
            return self.solution
        curves, rows, values = self._ties
        size = self.solution.size
        low, high = np.array(self.problem.precisions) / size
        program = LinearProgram(np.zeros(len(curves)), np.full(len(curves), np.inf))
        program.require(rows, values / size, values / size)
        program.require(self.problem.cone.slope_limits(curves), upper=0)
        program.require(curves[:, -1], low, high)
        ones = np.ones(len(curves))
        program.require(ones, upper=program.maximise(-ones).sum() + 1e-9)
        # A generic linear objective breaks the remaining ties, whatever the order of the rows.
        weights = size * program.maximise(-curves @ np.sqrt(np.pi + np.arange(curves.shape[1])))
        used = weights > 1e-9 * size
        least = self.problem.feasible(Solution(curves[used], weights[used]))
        loss = self.problem.log_likelihood(self.solution) - self.problem.log_likelihood(least)
        if loss > 1e-6:
            return self.solution
        return least._replace(
            value=self.solution.value - loss,
            gap=self.solution.gap + max(loss, 0),
            penalised=self.solution.penalised,
        )

    def with_knots(self, points: Floats) -> "Maximisers":
        problem = self.problem.with_knots(points)
        return Maximisers(problem, problem.adopt(self.solution, self.problem.grid))

    def ranges(self, functionals: Floats) -> Iterator[tuple[float, float]]:
        """The lowest and highest value, over the tied curves u, of each row times u."""
        precision = self.solution.precision
        own = functionals @ self.solution.theta / precision
        if self.unique:
            yield from zip(own, own, strict=True)
            return
        worth_reducing = len(functionals) > SUPPORT_ROUNDS and not self.problem.cone.shape.may_fall
        ties = self._support() if worth_reducing else self._ties
        program, heights = self._program(ties), np.pad(ties.curves, [(0, 1), (0, 0)]).T
        for height, known in zip(functionals @ heights, own, strict=True):
            lowest, highest = (height @ program.maximise(sign * height) for sign in (-1, 1))
            yield min(lowest, known), max(highest, known)

    def _program(self, ties: Ties) -> LinearProgram:
        """Its variables are the weights of a tied u, and then our precision over its own."""
        precision, cone = self.solution.precision, self.problem.cone
        curves, rows, values = ties
        low, high = np.array(self.problem.precisions) / precision
        heaviest = 1e4 * self.solution.size / precision if cone.unbounded else np.inf
        program = LinearProgram(
            np.append(np.zeros(len(curves)), 1 / high),
            np.append(np.full(len(curves), heaviest), 1 / low if low else np.inf),
        )
        program.require(np.column_stack([rows, -values / precision]), 0, 0)
        program.require(np.pad(cone.slope_limits(curves), [(0, 0), (0, 1)]), upper=0)
        program.require(np.append(curves[:, -1], 0), 1, 1)
        if cone.unbounded:
            program.require(np.append(np.zeros(len(curves)), 1), upper=1e4)
        return program

    def _support(self) -> Ties:
        """With only the curves that some tie uses. Near-certain answers leave hundreds unused."""
        curves, program = self._ties.curves, self._program(self._ties)
        unused = np.arange(len(curves)) >= len(self.solution.weights)
        for _ in range(SUPPORT_ROUNDS):
            weights = program.maximise(np.append(1.0 * unused, 0))[:-1]
            if weights[unused].sum() < 1e-8:
                return self._ties_among(curves[~unused])
            unused &= weights < 1e-8 / len(curves)
        return self._ties

    def differ_by(self, amount: float) -> bool:
        """Whether tied curves differ by more than `amount` at an outcome that was asked about."""
        if self.unique:
            return False
        if not self.problem.has_signal(self.solution):
            return True
        asked = np.unique(self.problem.likelihood.design.indices)
        tested = 1.0 * (asked[:: 1 + len(asked) // 100, None] == np.arange(len(self.problem.grid)))
        try:
            return any(highest - lowest > amount for lowest, highest in self.ranges(tested))
        except SolverError:  # ties between free curves can run further than arithmetic follows
            return True


class Optimum(NamedTuple):
    """A problem's highest log-likelihood, and the curves among which to choose an estimate."""

    problem: Problem
    ties: Maximisers
    supremum: float
    separated: bool


def optimum(problem: Problem, solution: Solution | None = None) -> Optimum:
    """Analyse a problem's maximum, which is found unless it is given."""
    best = Maximisers(problem, maximise(problem) if solution is None else solution)
    supremum = best.solution.value
    if best.separated():
        return Optimum(problem, Maximisers(*back_off(problem, best.solution)), supremum, True)
    low, cap = problem.precisions
    if low < cap < np.inf:
        uncapped = replace(problem, precisions=(low, np.inf))
        if Maximisers(uncapped, maximise(uncapped, best.solution)).separated():
            # The optimum is at the cap, though the likelihood may be too flat to lead there.
            pinned = problem.pinned(cap)
            at_cap = Maximisers(pinned, maximise(pinned, best.solution))
            return Optimum(problem, at_cap, supremum, True)
    return Optimum(problem, best, supremum, False)


def _noise(gram: Floats) -> float:
    return float(NEGLIGIBLE_DIFFERENCE**2 + 1e-14 * gram.trace())


def back_off(problem: Problem, supremum: Solution) -> tuple[Problem, Solution]:
    """The least curve within `SHORTFALL` of the supremum, and the penalised problem that it solves.

    The log-likelihood given up is nearly proportional to the penalty, so secants in their
    logarithms converge in a few steps.
    """
    aim = SHORTFALL * 0.999
    penalty, solution = aim * 30 / max(supremum.size, 1), supremum.plateau
    too_low, too_high, power, last = 0.0, np.inf, 1.0, None
    found = problem, supremum
    for _ in range(40):
        penalised = replace(problem, penalty=penalty)
        solution = maximise(penalised, solution, 1e-4)
        given_up = max(supremum.value - problem.log_likelihood(solution), 1e-12)
        if given_up <= SHORTFALL:
            value, gap = supremum.value - given_up, supremum.gap + given_up
            found = penalised, solution._replace(value=value, gap=gap, penalised=supremum.penalised)
        too_low, too_high = (penalty, too_high) if given_up < aim else (too_low, penalty)
        smallest = given_up < aim and solution.size <= problem.precisions[0] * (1 + 1e-9)
        if smallest or abs(given_up - aim) < 1e-4 * aim or too_high < too_low * (1 + 1e-9):
            break
        if last is not None:
            power = np.clip(np.log(given_up / last[1]) / np.log(penalty / last[0]), 0.2, 5)
        last = penalty, given_up
        penalty *= np.clip((aim / given_up) ** (1 / power), 0.01, 100)
        if not too_low < penalty < too_high:
            penalty = np.sqrt(too_low * too_high)
    return found
