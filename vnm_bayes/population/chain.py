"""One Markov chain on a population: Hamiltonian Monte Carlo within Gibbs.

A sweep has three moves.

1. The population given the people, which is conjugate. It is fast where answers say much.
2. The population with its people in tow, by a `Transport`. It is fast where they say little.
3. The people, who are independent given the population. Each has their own mass matrix and step
   size, and accepts or rejects alone. Under one step size, the most precise would set the pace.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vnm_bayes.arrays import Floats, matvec, vecmat
from vnm_bayes.population import conjugate
from vnm_bayes.population.hamiltonian import Move, Target
from vnm_bayes.population.hierarchy import Hierarchy, State
from vnm_bayes.population.likelihood import Evaluation, Likelihood
from vnm_bayes.population.transport import Quadratic, Transport, inverse_factors

ACCEPTANCE = 0.8
# The median person's step size times the number of steps: about half of an orbit.
PATH_LENGTH, MOST_STEPS, POPULATION_STEPS = 4.0, 12, 4
# How much of their momentum people keep between sweeps, so that those with short steps keep going.
PERSISTENCE = 0.7
# The transport factorises a matrix for each person at each step, so large studies use it less.
PEOPLE_PER_PAUSE = 400
# Where a person's posterior bends, their mean information misleads. Slow people get a further long
# path that heeds only this share of it, with steps shortened to match.
HEEDED_SHARE, LONG_PATH_STEPS = 0.01, 120


class Point(NamedTuple):
    population: Transport
    likelihood: Evaluation


class Chain:
    """It starts at random, and `warm_up` tunes it. The `slow` people get extra moves."""

    def __init__(
        self, hierarchy: Hierarchy, likelihood: Likelihood, rng: np.random.Generator
    ) -> None:
        self.hierarchy, self.likelihood, self.rng = hierarchy, likelihood, rng
        coefficients = np.zeros((len(hierarchy.coefficient_deviations), hierarchy.prior.size))
        coefficients[0] = 0.5 * rng.standard_normal(hierarchy.prior.size)
        scales, means = hierarchy.half_t_scales[hierarchy.scale_of], hierarchy.means(coefficients)
        noise, self.momenta = rng.standard_normal((2, *means.shape))
        people = means + scales * noise
        quadratic = Quadratic(likelihood.information(people), np.zeros_like(people))
        population = Transport.at(hierarchy, quadratic, coefficients, np.diag(scales**-2))
        self.point = Point(population, likelihood(people))
        self.people_move = Move(np.full((len(people), 1), 0.3), MOST_STEPS)
        self.population_move = Move(np.full((1, 1), 0.3), POPULATION_STEPS)
        self.mass_root = np.eye(len(population.position))
        self.averages: dict[str, Floats] = {}
        self.slow: Likelihood | None = None
        self.sweeps = 0

    @property
    def state(self) -> State:
        population, likelihood = self.point
        deviations = (likelihood.people - population.means).reshape(self.hierarchy.shape)
        return State(population.coefficients, population.covariance, deviations.astype(np.float32))

    def sweep(self, vigour: float = 1.0) -> None:
        """Far from the posterior, momentum and over-relaxation overshoot; `vigour` scales both."""
        # A path that overflows is rejected, and no one else's is touched.
        with np.errstate(all="ignore"):
            self._draw_population(vigour)
            if self._transports:
                self._transport()
            if self.slow is not None and self.sweeps % 2:
                self._move_slow_people(self.slow)
            population, likelihood = self.point
            moved = self._move_people(likelihood, population.roots, self.people_move, vigour)
        self.point = Point(population, moved)
        self.sweeps += 1

    def warm_up(self, length: int) -> None:
        """One of so many sweeps that also tune the moves."""
        transports, done = self._transports, self.sweeps / length
        self._learn_geometry()
        self.sweep(vigour := min(2 * done, 1))
        rate, acceptance = 0.6 * (1 - done) ** 2 + 0.05, 0.6 + vigour * (ACCEPTANCE - 0.6)
        self.population_move.tune(rate * transports, acceptance)
        self.people_move.tune(rate, acceptance)
        steps = round(PATH_LENGTH / np.median(self.people_move.sizes))
        self.people_move.steps = min(steps, MOST_STEPS)

    @property
    def _transports(self) -> bool:
        return self.sweeps % (1 + len(self.momenta) // PEOPLE_PER_PAUSE) == 0

    def _learn_geometry(self) -> None:
        """Update the people's quadratics and the population's mass, by averages that forget."""
        population, likelihood = self.point
        people, share = likelihood.people, 1 / (1 + max(self.sweeps - 15, 0) / 4)
        if self.sweeps < 20 or self.sweeps % 5 == 0:
            self._average("information", self.likelihood.information(people), min(4 * share, 1))
        information = self.averages["information"]
        linear = self._average("scores", likelihood.scores, share) + matvec(
            information, self._average("people", people, share)
        )
        population = replace(population, quadratic=Quadratic(information, linear))
        self.point = Point(population, likelihood)
        if self._transports:
            # The outer products of people's gradients estimate the curvature that they add.
            gradients = population.gradients(population.residuals(people), likelihood)
            mass = self._average("mass", gradients.T @ gradients, share)
            mass = mass + np.diag(population.prior_masses() + 1e-9 * mass.diagonal())
            self.mass_root = np.linalg.inv(np.linalg.cholesky(mass))

    def _average(self, name: str, value: Floats, share: float) -> Floats:
        self.averages[name] = (1 - share) * self.averages.get(name, value) + share * value
        return self.averages[name]

    def _draw_population(self, vigour: float) -> None:
        old, likelihood = self.point
        drawn = conjugate.draw(
            self.hierarchy, old.coefficients, old.precision, likelihood.people, vigour, self.rng
        )
        self.point = Point(Transport.at(self.hierarchy, old.quadratic, *drawn), likelihood)

    def _transport(self) -> None:
        start = self.point.population
        residuals = start.residuals(self.point.likelihood.people)

        def moved(offsets: Floats) -> Point:
            population = replace(start, position=start.position + offsets[0] @ self.mass_root)
            return Point(population, self.likelihood(population.people(residuals)))

        def force(point: Point) -> Floats:
            gradient = point.population.gradients(residuals, point.likelihood).sum(axis=0)
            return self.mass_root @ (gradient + point.population.prior_gradient())

        def log_density(point: Point) -> Floats:
            return np.array([point.population.log_density(point.likelihood)])

        target = Target(self.point, moved, force, log_density)
        momenta = self.rng.standard_normal((1, len(self.mass_root)))
        try:
            end, _, taken = self.population_move(target, momenta, self.rng)
        except np.linalg.LinAlgError:  # the path left every plausible covariance
            self.population_move.chances = 0.0
        else:
            self.point = end if taken[0] else self.point

    def _move_people(
        self, start: Evaluation, roots: Floats, move: Move, vigour: float
    ) -> Evaluation:
        likelihood, population = start.likelihood, self.point.population
        members, precision = likelihood.members, population.precision
        means = population.means[members]

        def moved(offsets: Floats) -> Evaluation:
            return likelihood(start.people + vecmat(offsets, roots))

        def force(point: Evaluation) -> Floats:
            return matvec(roots, point.scores - (point.people - means) @ precision)

        def log_density(point: Evaluation) -> Floats:
            apart = point.people - means
            return np.asarray(point.log_likelihoods - np.vecdot(apart @ precision, apart) / 2)

        kept, noise = PERSISTENCE * vigour, self.rng.standard_normal(means.shape)
        momenta = kept * self.momenta[members] + np.sqrt(1 - kept**2) * noise
        end, onward, taken = move(Target(start, moved, force, log_density), momenta, self.rng)
        self.momenta[members] = np.where(taken[:, None], onward, -momenta)
        return end.where(taken, start)

    def _move_slow_people(self, slow: Likelihood) -> None:
        population, people = self.point.population, self.point.likelihood.people.copy()
        heeded = HEEDED_SHARE * population.quadratic.information[slow.members]
        roots = inverse_factors(population.precision + heeded)
        move = Move(self.people_move.sizes[slow.members] * HEEDED_SHARE**0.5, LONG_PATH_STEPS)
        people[slow.members] = self._move_people(slow(people[slow.members]), roots, move, 0).people
        self.point = Point(population, self.likelihood(people))
