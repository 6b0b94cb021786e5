"""One Markov chain on a population: its start, its tuning, and its record."""

from collections import deque

import numpy as np

from vnm_bayes.arrays import Floats, matvec
from vnm_bayes.autodiff.kernel import play
from vnm_bayes.population.density import StudyDensity
from vnm_bayes.population.hierarchy import State
from vnm_bayes.population.hyperparameters import Hyperparameters, prior_masses, start
from vnm_bayes.population.langevin import Walker, sweep
from vnm_bayes.population.transport import Quadratic

# The first share of a run is left out of its draws, however long it grows.
WARM_UP = 0.2
# A chain is tuned again each time it has grown by this factor, so ever more rarely (Chimisov,
# Łatuszyński and Roberts, 2018). Each time, what is new has this share in the averages.
RETUNING, NEW_SHARE = 1.12, 0.12
# The share of steps that are rejected. Each reverses a momentum, so there must be few.
REJECTION = 0.03
# With unit masses that suit a normal target, leapfrog steps are unstable from 2.
LONGEST_STEP = 1.3
# Far from the posterior, steps are bolder, averages forget faster, and momentum does not last.
# All that fades over so many sweeps.
YOUTH = 600


class Chain:
    """It starts at random, and keeps enough states for so many `draws`."""

    def __init__(self, density: StudyDensity, draws: int, rng: np.random.Generator) -> None:
        self.density, self.draws, self.rng = density, draws, rng
        position, people = start(density.hierarchy, rng)
        count, split = len(people), len(position)
        self.walker = Walker(
            point=np.tile(np.append(position, np.zeros(people.shape[1])), (count, 1)),
            found=np.column_stack([np.zeros(count), people]),
            momentum=np.zeros(split),
            momenta=np.zeros_like(people),
            levels=rng.uniform(-1, 1, count + 1),
            sizes=np.full(count + 1, 0.3),
            mass_root=np.eye(split),
        )
        self.averages: dict[str, Floats] = {}
        self.record: deque[tuple[int, Floats, np.ndarray]] = deque()
        self.sweeps, self.tuned, self.chances = 0, 0, np.zeros(count + 1)
        self.curvatures: list[Floats] = []
        self._learn_quadratics()
        self._sweep(0)
        self._learn_mass()

    def advance(self) -> None:
        """Sweep until the next state that is worth recording."""
        self._sweep(max(int(self.sweeps * (1 - WARM_UP) / self.draws), 2))
        people = self.walker.found[:, 1:].astype(np.float32)
        self.record.append((self.sweeps, self._position.copy(), people))
        while self.record[0][0] < WARM_UP * self.sweeps:
            self.record.popleft()
        if self.sweeps >= RETUNING * self.tuned + 4:
            self._tune_sizes()
            self._learn_quadratics()
            self._learn_mass()

    def states(self) -> State:
        """The draws, evenly spaced."""
        times = np.array([one[0] for one in self.record])
        chosen = times.searchsorted(np.linspace(times[0], times[-1], self.draws))
        positions, people = (np.array([self.record[i][part] for i in chosen]) for part in (1, 2))
        return Hyperparameters(self.density.hierarchy, positions.T).state(people)

    @property
    def _position(self) -> Floats:
        return self.walker.point[0, : len(self.walker.momentum)]

    @property
    def _maturity(self) -> float:
        return min(self.sweeps / YOUTH, 1)

    def _sweep(self, count: int) -> None:
        programs = np.array([one.data.ctypes.data for one in self.programs])
        starts = np.array([members[0] for members in self.density.batches])
        # A run is long only if its ridges are, and then momentum should last longer.
        kept = 1 - 1 / (1 + 1.2 * self.sweeps**0.5 * self._maturity)
        chances, gradient = sweep(play.ctypes, programs, starts, self.walker, count, kept, self.rng)
        self.sweeps, self.chances = self.sweeps + count, self.chances + chances
        self.curvatures.append(self.density.curvature(self._position, gradient))

    def _tune_sizes(self) -> None:
        """Rejections grow as the cube of the step size."""
        count, aim = self.sweeps - self.tuned, 0.2 * (REJECTION / 0.2) ** self._maturity
        # One more rejection than expected, or fewer, is no news.
        excess = (count - self.chances + 0.5) / (aim * count + 0.5)
        self.walker.sizes[:] = np.minimum(self.walker.sizes * excess ** (-1 / 4), LONGEST_STEP)
        self.tuned, self.chances = self.sweeps, np.zeros_like(self.chances)

    def _learn_quadratics(self) -> None:
        people = self.walker.found[:, 1:].copy()
        scores, information = self.density.expansion(people)
        information = self._average("information", information)
        centres = self._average("people", people)
        linear = self._average("scores", scores) + matvec(information, centres)
        quadratic = Quadratic(information.T, linear.T)
        self.walker.point[:] = self.density.point(self._position, people, quadratic)
        self.programs = self.density.programs(quadratic)

    def _learn_mass(self) -> None:
        mass = self._average("mass", np.mean(self.curvatures, axis=0))
        self.curvatures.clear()
        mass = mass + np.diag(prior_masses(self.density.hierarchy) + 1e-9 * mass.diagonal())
        self.walker.mass_root[:] = np.linalg.inv(np.linalg.cholesky(mass))

    def _average(self, name: str, value: Floats) -> Floats:
        share = 0.7 * (NEW_SHARE / 0.7) ** self._maturity
        self.averages[name] = (1 - share) * self.averages.get(name, value) + share * value
        return self.averages[name]
