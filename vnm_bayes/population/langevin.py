"""Langevin Monte Carlo with lasting momentum, for the population and for each person in turn.

Each takes one leapfrog step, and keeps most of its momentum for the next (Horowitz, 1991). So all
drift together along the ridges that the answers leave open, where separate draws would only
diffuse. Yet each has its own step size and is accepted alone, so the sharpest person does not set
the pace. A rejection reverses the momentum. The uniform numbers that decide acceptance change
slowly, which gathers rejections together and leaves long runs between them (Neal, 2020).
"""

from typing import Any, NamedTuple, Self

import numba
import numpy as np
from numba import boolean, float64, int64

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.autodiff.kernel import compiled, play

# The share of momentum that lasts from one sweep to the next: the population's, and a person's.
# People who kept more would keep their energy too, and their pull would hold the population back.
KEPT, OWN_KEPT = 0.985, 0.9


class Walker(NamedTuple):
    """What sweeps change or read. `sizes` and `levels` have an entry for each person, and a last
    for the population. A `position` moves by ``momentum @ mass_root``.
    """

    point: Floats
    found: Floats
    momentum: Floats
    momenta: Floats
    levels: Floats
    sizes: Floats
    mass_root: Floats

    @classmethod
    def at(cls, point: Floats, people: Floats, sizes: Floats, rng: np.random.Generator) -> Self:
        """With fresh momenta and levels, and unit masses."""
        split = point.shape[1] - people.shape[1]
        found = np.column_stack([np.zeros(len(people)), people])
        momenta = rng.standard_normal(split), rng.standard_normal(people.shape)
        return cls(point, found, *momenta, rng.uniform(-1, 1, len(sizes)), sizes, np.eye(split))


@numba.njit
def _evaluate(
    play: Any, programs: Indices, starts: Indices, point: Floats, found: Floats, gradient: Floats
) -> None:
    for program, row in zip(programs, starts):  # noqa: B905 (Numba has no strict zip)
        play(0, point[row].ctypes, gradient[row].ctypes, found[row].ctypes, program)


@numba.njit
def _force(mass_root: Floats, gradient: Floats) -> Floats:
    total = np.zeros(len(mass_root))
    for row in range(len(gradient)):
        for i in range(len(total)):
            total[i] += gradient[row, i]
    return mass_root @ total


@numba.njit
def _accepts(gain: float, row: int, levels: Floats, chances: Floats) -> bool:
    """Metropolis's rule. The level keeps its height under the density, and so stays uniform."""
    ratio = np.exp(gain) if np.isfinite(gain) else 0.0
    chances[row] += min(ratio, 1.0)
    if abs(levels[row]) >= ratio:
        return False
    levels[row] /= ratio
    return True


@numba.njit
def _copy(row: int, sources: tuple[Floats, ...], targets: tuple[Floats, ...]) -> None:
    for table in range(len(sources)):
        source, target = sources[table], targets[table]
        for i in range(source.shape[1]):
            target[row, i] = source[row, i]


# With its types stated, `sweep` reads the disk cache at once, where `compiled` can catch damage.
VECTOR, MATRIX = float64[::1], float64[:, ::1]
WALKER = numba.types.NamedTuple([MATRIX, MATRIX, VECTOR, MATRIX, VECTOR, VECTOR, MATRIX], Walker)
GENERATOR = numba.typeof(np.random.default_rng())
PLAY, INDICES = numba.typeof(play.ctypes), int64[::1]
SIGNATURE = PLAY, INDICES, INDICES, WALKER, int64, boolean, GENERATOR


@compiled(numba.njit, SIGNATURE, nogil=True, error_model="numpy")
def sweep(
    play: Any,
    programs: Indices,
    starts: Indices,
    walker: Walker,
    count: int,
    held: bool,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Sweep so many times. Return the sums of the chances of acceptance, and the last gradient.

    `programs` has the address of each batch's, and `starts` its first row. If the population is
    `held`, only people move.
    """
    point, found, momentum, momenta, levels, sizes, mass_root = walker
    (people, width), split = momenta.shape, len(momentum)
    gradient, chances, steps = np.empty_like(point), np.zeros(people + 1), np.empty(people + 1)
    proposal, its_found, its_gradient = point.copy(), found.copy(), gradient.copy()
    onward, fresh, own_fresh = momenta.copy(), np.sqrt(1 - KEPT**2), np.sqrt(1 - OWN_KEPT**2)
    _evaluate(play, programs, starts, point, found, gradient)
    for _ in range(count):
        for row in range(people + 1):
            # A level goes round the interval (-1, 1) about as slowly as momentum fades.
            levels[row] = (levels[row] + 2 - (OWN_KEPT if row < people else KEPT)) % 2 - 1
            # A step that is sometimes short frees a chain from a place more curved than the rest.
            steps[row] = sizes[row] * np.sqrt(rng.random())

        if not held:
            for i in range(split):
                momentum[i] = KEPT * momentum[i] + fresh * rng.standard_normal()
            step = steps[people]
            pushed = momentum + step / 2 * _force(mass_root, gradient)
            shift = pushed @ mass_root
            for row in range(people):
                for i in range(split + width):
                    proposal[row, i] = point[row, i] + (step * shift[i] if i < split else 0.0)
            _evaluate(play, programs, starts, proposal, its_found, its_gradient)
            pushed += step / 2 * _force(mass_root, its_gradient)
            gain = float(momentum @ momentum - pushed @ pushed) / 2
            for row in range(people):
                gain += its_found[row, 0] - found[row, 0]
            accepted = _accepts(gain, people, levels, chances)
            for i in range(split):
                momentum[i] = pushed[i] if accepted else -momentum[i]
            for row in range(people * accepted):
                _copy(row, (proposal, its_found, its_gradient), (point, found, gradient))

        for row in range(people):
            _copy(row, (point,), (proposal,))
            for i in range(width):
                momenta[row, i] = OWN_KEPT * momenta[row, i] + own_fresh * rng.standard_normal()
                onward[row, i] = momenta[row, i] + steps[row] / 2 * gradient[row, split + i]
                proposal[row, split + i] += steps[row] * onward[row, i]
        _evaluate(play, programs, starts, proposal, its_found, its_gradient)
        for row in range(people):
            gain = its_found[row, 0] - found[row, 0]
            for i in range(width):
                onward[row, i] += steps[row] / 2 * its_gradient[row, split + i]
                gain += (momenta[row, i] ** 2 - onward[row, i] ** 2) / 2
            accepted = _accepts(gain, row, levels, chances)
            for i in range(width):
                momenta[row, i] = onward[row, i] if accepted else -momenta[row, i]
            if accepted:
                _copy(row, (proposal, its_found, its_gradient), (point, found, gradient))
    return chances, gradient
