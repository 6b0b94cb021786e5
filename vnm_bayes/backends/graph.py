"""The PyMC model of one person.

Everything that differs between data sets, shapes and priors is `pm.Data`, so one compiled graph
serves them all.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats
from vnm_bayes.model.answers import Answers
from vnm_bayes.model.chooser import Chooser
from vnm_bayes.model.noise import PROBIT_SCALE
from vnm_bayes.model.parameter import Library
from vnm_bayes.model.prior import TraitPrior

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True, eq=False)
class PersonGraph(ABC):
    """One person's answers and a prior, as a `Graph`. Its two kinds differ in their coordinates."""

    answers: Answers
    prior: TraitPrior

    @property
    def form(self) -> str:
        return f"{type(self).__name__} {self.prior.chooser.form}"

    @property
    def size(self) -> int:
        return self.prior.chooser.size

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def traits(self, points: Floats) -> Floats: ...

    @abstractmethod
    def _constants(self) -> Floats:
        """Rows with an entry for each trait."""

    @abstractmethod
    def _symbols(self, point: Any, constants: Any, added: Any, kept: Any) -> tuple[Any, Any]:
        """In PyTensor: the traits, under the prior's `sigma_terms`; and the prior's log density."""

    def data(self) -> tuple[Floats, Floats]:
        noise = np.resize(self.prior.sigma_terms, self.size)
        return self.answers.packed(), np.vstack([noise, self._constants()])

    def model(self) -> "pm.Model":
        import pymc as pm
        import pytensor.tensor as pt

        chooser, data = self.prior.chooser, self.data()
        knots = chooser.generators.knots
        with pm.Model(coords={"segment": knots[:-1]}, check_bounds=False) as model:
            questions, constants = data_of(*data, rows=len(data[1]))
            point = pm.Flat("coordinates", shape=self.size)
            traits, density = self._symbols(point, constants[1:], constants[0, 0], constants[0, 1])
            pm.Potential("prior", density)
            precision = pm.Deterministic("precision", chooser.precisions(traits))
            pm.Deterministic("weights", traits[: chooser.generators.count])
            on_knots = pt.as_tensor(np.array([chooser.generators.features(knots)]))
            rises = pt.diff(chooser.generators.heights(traits, on_knots, pt)[0])
            pm.Deterministic("slopes", rises / (precision * np.diff(knots)), dims="segment")
            pm.Potential("likelihood", log_likelihood(chooser, traits, questions[0]))
        return model


class NormalsGraph(PersonGraph):
    """The coordinates are the prior's standard normals, which stay round under weak answers."""

    def start(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(-1, 1, self.size)

    def traits(self, points: Floats) -> Floats:
        return self.prior.traits(points)

    def _constants(self) -> Floats:
        return np.vstack([self.prior.mean, self.prior.root])

    def _symbols(self, point: Any, constants: Any, added: Any, kept: Any) -> tuple[Any, Any]:
        import pytensor.tensor as pt

        chooser = self.prior.chooser
        drawn = chooser.traits(constants[0] + constants[1:] @ point, pt)
        return chooser.with_noise(drawn, added, kept, pt), -(point**2).sum() / 2


class WeightsGraph(PersonGraph):
    """A weight is ``scale * softplus(y)``, which keeps the density round under sharp answers.

    It is exponential in y while the answers cannot tell it from zero, and linear beyond, where they
    constrain sums of weights.
    """

    def start(self, rng: np.random.Generator) -> Floats:
        jitter = rng.uniform(-1, 1, self.size)
        weights = jitter[: len(self._scales)]
        return np.asarray(self.prior.chooser.joined(weights, self.prior.mean + jitter / 4))

    def traits(self, points: Floats) -> Floats:
        chooser, (added, kept) = self.prior.chooser, self.prior.sigma_terms
        weights = self._scales * special.softplus(points[..., : len(self._scales)])
        stretch = _stretch(weights.sum(axis=-1), added * kept)[0]
        return np.asarray(
            chooser.with_noise(chooser.joined(weights, points), added, kept / stretch)
        )

    @cached_property
    def _scales(self) -> Floats:
        """A few standard errors of each weight, were the others known, and at most 20."""
        chooser = self.prior.chooser
        usual = self.prior.mean[chooser.generators.count :]
        margins = chooser.generator_margins(usual, self.answers.features[0])
        return np.asarray((margins**2 @ self.answers.totals[0] / 60 + 20**-2) ** -0.5)

    def _constants(self) -> Floats:
        return np.vstack([np.resize(self._scales, self.size), self.prior.mean, self.prior.whitener])

    def _symbols(self, point: Any, constants: Any, added: Any, kept: Any) -> tuple[Any, Any]:
        import pytensor.tensor as pt

        chooser, count = self.prior.chooser, len(self._scales)
        softplus = pt.softplus(point[:count])
        free = chooser.joined(constants[0, :count] * softplus, point, pt)
        stretch, jacobian = _stretch(chooser.precisions(free), added * kept, pt)
        jacobian += (point[:count] - softplus - pt.log(free[:count])).sum()
        drawn = chooser.coordinates(free, pt) + pt.log(stretch) * np.eye(self.size)[count - 1]
        normals = constants[2:] @ (drawn - constants[1])
        traits = chooser.with_noise(free, added, kept / stretch, pt)
        return traits, jacobian - (normals**2).sum() / 2


def _stretch(total: Any, floor: Any, xp: Library = np) -> tuple[Any, Any]:
    """The drawn precision over the weights' sum, and the log Jacobian of that.

    Where sigma has a floor, the drawn precision may run far beyond anything that the answers feel,
    so there it is exponential in the sum.
    """
    excess = 10 * floor * total + 1e-12
    stretch = xp.expm1(excess) / excess
    return stretch, excess - xp.log(stretch)


def data_of(questions: Floats, constants: Floats, rows: int | None = None) -> tuple[Any, Any]:
    """The two `pm.Data` of a `Graph`."""
    import pymc as pm

    return (
        pm.Data("questions", questions, shape=(None, None, questions.shape[2], None)),
        pm.Data("constants", constants, shape=(rows, constants.shape[1])),
    )


def log_likelihood(chooser: Chooser, traits: Any, questions: Any) -> Any:
    """Of `Answers.packed`, in PyTensor."""
    import pymc as pm
    import pytensor.tensor as pt

    from vnm_bayes.backends.logit_op import LogitLikelihood

    margins = chooser.margins(traits, questions, pt).ravel()
    leads, totals = (questions[..., 0, row, :].ravel() for row in (-2, -1))
    if chooser.assumptions.noise == "logit":
        return LogitLikelihood().make_node(margins, leads, totals).outputs[0]
    errors = pm.Normal.dist(0, PROBIT_SCALE)
    return pt.add(
        *((totals / 2 + side * leads) @ pm.logcdf(errors, side * margins) for side in (1, -1))
    )
