"""One Markov chain on a population: its start, its tuning, and its record."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from vnm_bayes.arrays import Floats, matvec
from vnm_bayes.autodiff.kernel import play
from vnm_bayes.autodiff.tape import Program
from vnm_bayes.population.density import StudyDensity
from vnm_bayes.population.hierarchy import State
from vnm_bayes.population.hyperparameters import Hyperparameters, prior_masses, start
from vnm_bayes.population.langevin import Walker, sweep
from vnm_bayes.population.transport import Quadratic

# The first share of a run is left out of its draws, however long it grows.
WARM_UP = 0.2
# A chain is tuned again each time it has grown by this factor, so ever more rarely (Chimisov,
# Łatuszyński and Roberts, 2018).
RETUNING = 1.12
# The share of steps that are rejected: the population's, and a person's. Each reverses a momentum,
# so there must be fewer where that lasts longer.
REJECTION, OWN_REJECTION = 0.05, 0.13
# With unit masses that suit a normal target, leapfrog steps are unstable from 2.
LONGEST_STEP = 1.3
# At each tuning, everyone is offered so many jumps.
JUMPS = 5


class RecentMean:
    """The mean over the last half to three quarters of a run.

    What came before is dropped, not faded: at the start, curvatures can be 1e13 times too large.
    """

    def __init__(self) -> None:
        self.since = 0
        self.older = self.newer = (np.zeros(()), 0)

    def update(self, value: Floats, sweeps: int) -> Floats:
        if sweeps >= 2 * self.since:
            self.since, self.older, self.newer = sweeps, self.newer, (np.zeros(()), 0)
        self.newer = self.newer[0] + value, self.newer[1] + 1
        return (self.older[0] + self.newer[0]) / (self.older[1] + self.newer[1])


class Chain:
    """It starts at random. Its `record` has the position and the people in so many `draws`."""

    def __init__(self, density: StudyDensity, draws: int, rng: np.random.Generator) -> None:
        self.density, self.draws, self.rng = density, draws, rng
        position, people = start(density.hierarchy, rng)
        point = np.tile(np.append(position, np.zeros(people.shape[1])), (len(people), 1))
        self.walker = Walker.at(point, people, np.full(len(people) + 1, 0.3), rng)
        self.means: dict[str, RecentMean] = defaultdict(RecentMean)
        self.record: list[tuple[Floats, np.ndarray]] = []
        self.times = np.empty(0)
        self.sweeps, self.tuned, self.chances = 0, 0, np.zeros(len(people) + 1)
        self.curvatures: list[Floats] = []
        self._learn_quadratics()
        self._sweep(0)
        self._learn_mass()

    def extend(self, length: int) -> Iterator[int]:
        """Grow to so many sweeps, with draws at even times. Yields the sweeps as it makes them."""
        times = np.linspace(WARM_UP * length, length, self.draws)
        past = times[times <= self.times.max(initial=0)]
        self.record, self.times = [self.record[i] for i in self.times.searchsorted(past)], times
        while (before := self.sweeps) < length:
            self._sweep(max(int(self.sweeps * (1 - WARM_UP) / self.draws), 2))
            for _ in range(len(self.record), times.searchsorted(self.sweeps, "right")):
                people = self.walker.found[:, 1:].astype(np.float32)
                self.record.append((self._position.copy(), people))
            if self.sweeps >= RETUNING * self.tuned + 4:
                self._tune_sizes()
                self._jump()
                self._learn_quadratics()
                self._learn_mass()
            yield min(self.sweeps, length) - before

    def refresh(self, laggards: StudyDensity, steps: int) -> Iterator[int]:
        """Move some people on in each draw, with its population held. Yields 1 for each.

        A draw from the posterior stays one, and their draws become less alike.
        """
        members, programs = laggards.members, laggards.programs(self.quadratic)
        for position, people in self.record:
            point = laggards.point(position, people[members], self.quadratic)
            # They may lag because they were somewhere too curved for their usual steps.
            sizes = self.walker.sizes[np.append(members, -1)] * self.rng.uniform(0.3, 1)
            walker = Walker.at(point, people[members], sizes, self.rng)
            self._move(laggards, programs, walker, steps, held=True)
            people[members] = walker.found[:, 1:]
            yield 1

    def states(self) -> State:
        positions, people = map(np.array, zip(*self.record, strict=True))
        return Hyperparameters(self.density.hierarchy, positions.T).state(people)

    @property
    def _position(self) -> Floats:
        return self.walker.point[0, : len(self.walker.momentum)]

    def _sweep(self, count: int) -> None:
        chances, gradient = self._move(self.density, self.programs, self.walker, count, held=False)
        self.sweeps, self.chances = self.sweeps + count, self.chances + chances
        self.curvatures.append(self.density.curvature(self._position, gradient))

    def _move(
        self, density: StudyDensity, programs: list[Program], walker: Walker, count: int, held: bool
    ) -> tuple[Floats, Floats]:
        addresses = np.array([one.data.ctypes.data for one in programs])
        return sweep(play.ctypes, addresses, density.starts, walker, count, held, self.rng)

    def _tune_sizes(self) -> None:
        """Rejections grow as the cube of the step size."""
        count = self.sweeps - self.tuned
        aim = np.append(np.full(len(self.chances) - 1, OWN_REJECTION), REJECTION)
        # One more rejection than expected, or fewer, is no news.
        excess = (count - self.chances + 0.5) / (aim * count + 0.5)
        self.walker.sizes[:] = np.minimum(self.walker.sizes * excess ** (-1 / 4), LONGEST_STEP)
        self.tuned, self.chances = self.sweeps, np.zeros_like(self.chances)

    def _jump(self) -> None:
        """Offer people fresh draws from the population, by Metropolis's rule.

        A random start can leave someone on a low peak of their likelihood, which steps never leave.
        """
        population = Hyperparameters(self.density.hierarchy, self._position[:, None])
        people, likelihood = self.walker.found[:, 1:], self.density.likelihood
        current = likelihood.totals(people.copy())
        for _ in range(JUMPS):
            offered = likelihood.totals(strangers := population.strangers(self.rng))
            taken = offered > current - self.rng.exponential(size=len(people))
            people[taken], current[taken] = strangers[taken], offered[taken]

    def _learn_quadratics(self) -> None:
        people = self.walker.found[:, 1:].copy()
        scores, information = self.density.expansion(people)
        information = self._average("information", information)
        centres = self._average("people", people)
        linear = self._average("scores", scores) + matvec(information, centres)
        self.quadratic = Quadratic(information.T, linear.T)
        self.walker.point[:] = self.density.point(self._position, people, self.quadratic)
        self.programs = self.density.programs(self.quadratic)

    def _learn_mass(self) -> None:
        mass = self._average("mass", np.mean(self.curvatures, axis=0))
        self.curvatures.clear()
        mass = mass + np.diag(prior_masses(self.density.hierarchy) + 1e-9 * mass.diagonal())
        self.walker.mass_root[:] = np.linalg.inv(np.linalg.cholesky(mass))

    def _average(self, name: str, value: Floats) -> Floats:
        return self.means[name].update(value, self.sweeps)
