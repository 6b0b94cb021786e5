"""The approximate method: Metropolis within Gibbs on everyone at once, in NumPy.

Each round moves every person, and then draws the means and the covariance from their conjugate
distributions. A round costs a few passes over the answers, but the directions on which people's
answers say little move slowly, which a run of practical length does not make up for.
"""

import os
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from vnm_bayes.arrays import Floats, matvec, vecmat
from vnm_bayes.parallel import tracked
from vnm_bayes.population.hierarchy import Hierarchy, State, stacked

# In a round, each person is offered this many moves.
MOVES = 4
DRAWS = 200


def sample(
    hierarchy: Hierarchy, draws: int | None, chains: int, seed: int, progress: bool
) -> State:
    """Draws by chain. Each is a few rounds after the last, or more in a small study."""
    work = len(hierarchy.trials) + 25 * len(hierarchy.groups)
    stride, draws = int(np.clip(500_000 // work, 7, 15)), draws or DRAWS
    warm_up, stop = DRAWS * stride * 3 // 5, threading.Event()
    bar = tracked(None, "Rounds", progress, chains * (warm_up + draws * stride))

    def run(rng: np.random.Generator) -> State:
        chain, kept = Chain(hierarchy, rng), []
        for turn in range(warm_up + draws * stride):
            chain.advance(turn if turn < warm_up else None)
            if turn >= warm_up and (turn - warm_up) % stride == 0:
                kept.append(chain.state)
            bar.update()
            if stop.is_set():
                raise CancelledError
        return stacked(kept)

    # The chains are the threads; more inside the matrix products would only contend with them.
    with bar, threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            return stacked(list(pool.map(run, np.random.default_rng(seed).spawn(chains))))
        finally:
            stop.set()


def pilot(hierarchy: Hierarchy, seed: int) -> tuple[State, Floats]:
    """A short run's draws, and the information in each person's answers."""
    chain, kept = Chain(hierarchy, np.random.default_rng(seed)), []
    for turn in range(800):
        chain.advance(turn)
        kept.append(chain.state)
    return stacked(kept[400::2]), chain.information


@dataclass
class Chain:
    """Proposals come from a quadratic model of each person's log-likelihood, learned in warm-up.

    `precision_matrix` is the inverse of the covariance between people.
    """

    hierarchy: Hierarchy
    rng: np.random.Generator

    def __post_init__(self) -> None:
        (groups, count), size = self.hierarchy.members.shape, self.hierarchy.size
        self.means = np.zeros((groups, size))
        self.precision_matrix = np.eye(size)
        self.people = 0.3 * self.rng.standard_normal((count, size))
        self.log_likelihoods = self.hierarchy.log_likelihoods(self.people)
        self.information, self.linear_terms = self.hierarchy.quadratic(self.people)
        self.strides, self.shifts = np.full(count, 0.3), np.full(groups, 0.3)
        self.rescaling = 0.1

    @property
    def state(self) -> State:
        return State(self.means.copy(), np.linalg.inv(self.precision_matrix), self.people.copy())

    def advance(self, warm_up_turn: int | None) -> None:
        """One round. During warm-up, it also tunes the proposals."""
        turn, tuning = warm_up_turn, 0.0 if warm_up_turn is None else 0.3
        if turn is not None and (turn % 8 == 0 or turn < 20):
            share = max(3 / (turn / 4 + 4), 0.1)
            information, linear_terms = self.hierarchy.quadratic(self.people)
            self.information += share * (information - self.information)
            self.linear_terms += share * (linear_terms - self.linear_terms)
        roots = np.linalg.cholesky(self.precision_matrix + self.information)
        inverses = _inverted(roots)
        self._move_people(roots, inverses, tuning)
        self._shift_groups(inverses, tuning)
        self._rescale(tuning)
        self._draw_population()

    def _move_people(self, roots: Floats, inverses: Floats, tuning: float) -> None:
        """Crank-Nicolson steps, which keep the normal distribution of the quadratic model."""
        means = self.means[self.hierarchy.groups]
        centres = vecmat(
            matvec(inverses, means @ self.precision_matrix + self.linear_terms), inverses
        )

        def excess(people: Floats, log_likelihoods: Floats, whitened: Floats) -> Floats:
            apart = people - means
            return (
                log_likelihoods
                + (np.vecdot(whitened, whitened) - np.vecdot(apart @ self.precision_matrix, apart))
                / 2
            )

        whitened = vecmat(self.people - centres, roots)
        log_ratios = excess(self.people, self.log_likelihoods, whitened)
        for _ in range(MOVES):
            # Some short steps free a person from a tail that the quadratic model underrates.
            strides = (self.strides * self.rng.uniform(0.3, 1, len(self.strides)))[:, None]
            proposed = np.sqrt(1 - strides**2) * whitened + strides * self.rng.standard_normal(
                whitened.shape
            )
            people = centres + vecmat(proposed, inverses)
            log_likelihoods = self.hierarchy.log_likelihoods(people)
            new_log_ratios = excess(people, log_likelihoods, proposed)
            taken = self._accepts(new_log_ratios - log_ratios)
            for old, new in (
                (whitened, proposed),
                (self.people, people),
                (self.log_likelihoods, log_likelihoods),
                (log_ratios, new_log_ratios),
            ):
                old[taken] = new[taken]
            self.strides = np.minimum(self.strides * np.exp(tuning * (taken - 0.35)), 1)

    def _shift_groups(self, inverses: Floats, tuning: float) -> None:
        """Move each mean, and with it its people, in the directions that their answers allow."""
        groups, members = self.hierarchy.groups, self.hierarchy.members
        follows = inverses.mT @ (inverses @ self.precision_matrix)
        held = np.tensordot(members, np.eye(self.hierarchy.size) - follows, 1)
        steps = _inverted(
            np.linalg.cholesky(self.precision_matrix @ held + np.eye(self.hierarchy.size))
        )

        def log_density(means: Floats, people: Floats, log_likelihoods: Floats) -> Floats:
            apart = people - means[groups]
            return (
                members
                @ np.maximum(
                    log_likelihoods - np.vecdot(apart @ self.precision_matrix, apart) / 2, -1e300
                )
                - np.vecdot(means, means) / 2
            )

        shift = self.shifts[:, None] * vecmat(self.rng.standard_normal(self.means.shape), steps)
        means, people = self.means + shift, self.people + matvec(follows, shift[groups])
        log_likelihoods = self.hierarchy.log_likelihoods(people)
        taken = self._accepts(
            log_density(means, people, log_likelihoods)
            - log_density(self.means, self.people, self.log_likelihoods)
        )
        moved = taken[groups]
        self.means[taken], self.people[moved], self.log_likelihoods[moved] = (
            means[taken],
            people[moved],
            log_likelihoods[moved],
        )
        self.shifts *= np.exp(tuning * (taken - 0.3))

    def _rescale(self, tuning: float) -> None:
        """Scale the spread, and with it the people. Nothing else moves it fast when it is small."""
        hierarchy, logarithm = self.hierarchy, self.rescaling * self.rng.standard_normal()
        means, precision_matrix = (
            self.means[hierarchy.groups],
            self.precision_matrix * np.exp(-2 * logarithm),
        )
        people = means + np.exp(logarithm) * (self.people - means)
        log_likelihoods = hierarchy.log_likelihoods(people)
        before, after = (
            hierarchy.log_scale_prior(one.trace(), hierarchy.degrees)
            for one in (self.precision_matrix, precision_matrix)
        )
        rise = (
            log_likelihoods.sum()
            - self.log_likelihoods.sum()
            + after
            - before
            - hierarchy.degrees * hierarchy.size * logarithm
        )
        if taken := self._accepts(np.array([rise]))[0]:
            self.people, self.log_likelihoods, self.precision_matrix = (
                people,
                log_likelihoods,
                precision_matrix,
            )
        self.rescaling *= np.exp(tuning * (taken - 0.4))

    def _draw_population(self) -> None:
        members, size = self.hierarchy.members, self.hierarchy.size
        identity, degrees = np.eye(size), self.hierarchy.degrees
        steps = _inverted(
            np.linalg.cholesky(
                members.sum(axis=1)[:, None, None] * self.precision_matrix + identity
            )
        )
        linear_terms = matvec(steps, members @ self.people @ self.precision_matrix)
        self.means = vecmat(linear_terms + self.rng.standard_normal(linear_terms.shape), steps)
        shape, rate = self.hierarchy.scale_given(self.precision_matrix.trace(), degrees)
        scale = self.rng.gamma(shape) / rate
        apart = self.people - self.means[self.hierarchy.groups]
        scatter = np.linalg.inv(scale * identity + apart.T @ apart)
        self.precision_matrix = stats.wishart.rvs(
            degrees + len(apart), scatter, random_state=self.rng
        )

    def _accepts(self, rises: Floats) -> np.ndarray:
        return rises > -self.rng.exponential(size=len(rises))


def _inverted(roots: Floats) -> Floats:
    """The inverses of lower triangular matrices; for thousands, faster than `numpy.linalg.inv`."""
    inverses = np.zeros_like(roots)
    for row in range(roots.shape[-1]):
        inverses[:, row, :row] = -np.einsum(
            "nk,nkj->nj", roots[:, row, :row], inverses[:, :row, :row]
        )
        inverses[:, row, row] = 1
        inverses[:, row] /= roots[:, row, row, None]
    return inverses
