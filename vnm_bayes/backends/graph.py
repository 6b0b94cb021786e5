"""The PyMC model of one person.

Everything that differs between data sets, shapes and priors is `pm.Data`, so one compiled graph
serves them all.
"""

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
class PersonGraph:
    """One person's answers and a prior, as a `Graph`.

    A weight is ``scale * softplus(y)``: exponential in y while the answers cannot tell it from
    zero, and linear beyond, where they constrain sums of weights. Both keep the density round.
    Where sigma has a floor, the prior's precision may run far beyond anything that the answers
    feel, so there it is exponential in the weights' sum.
    """

    answers: Answers
    prior: TraitPrior

    @property
    def form(self) -> str:
        return f"person {self.prior.chooser.form}"

    @property
    def size(self) -> int:
        return self.prior.chooser.size

    @cached_property
    def _scales(self) -> Floats:
        """A few standard errors of each weight, were the others known, and at most 20."""
        chooser = self.prior.chooser
        usual = self.prior.mean[chooser.generators.count :]
        margins = chooser.generator_margins(usual, self.answers.features[0])
        return np.asarray((margins**2 @ self.answers.totals[0] / 60 + 20**-2) ** -0.5)

    def data(self) -> tuple[Floats, Floats]:
        noise = np.resize(self.prior.sigma_terms, self.size)
        constants = [
            np.resize(self._scales, self.size),
            noise,
            self.prior.mean,
            *self.prior.whitener,
        ]
        return self.answers.packed(), np.array(constants)

    def start(self, rng: np.random.Generator) -> Floats:
        jitter = rng.uniform(-1, 1, self.size)
        return np.asarray(
            self.prior.chooser.joined(jitter[: len(self._scales)], self.prior.mean + jitter / 4)
        )

    def traits(self, points: Floats) -> Floats:
        chooser = self.prior.chooser
        weights = self._scales * special.softplus(points[..., : len(self._scales)])
        drawn = self._drawn(chooser.joined(weights, points), np.prod(self.prior.sigma_terms))[0]
        return np.asarray(chooser.with_noise(drawn, *self.prior.sigma_terms))

    def _drawn(self, free: Any, floor: Any, xp: Library = np) -> tuple[Any, Any]:
        """The traits as the prior draws them, and the log Jacobian of their coordinates."""
        total = self.prior.chooser.precisions(free)
        excess = 10 * floor * total + 1e-12
        stretch = xp.expm1(excess) / excess
        return self.prior.chooser.pinned(free, total * stretch, xp), excess - xp.log(stretch)

    def model(self) -> "pm.Model":
        import pymc as pm
        import pytensor.tensor as pt

        chooser, count = self.prior.chooser, len(self._scales)
        knots = chooser.generators.knots
        with pm.Model(coords={"segment": knots[:-1]}, check_bounds=False) as model:
            questions, constants = data_of(*self.data(), rows=self.size + 3)
            scales, noise, mean, whitener = (
                constants[0, :count],
                constants[1],
                constants[2],
                constants[3:],
            )

            point = pm.Flat("coordinates", shape=self.size)
            softplus = pt.softplus(point[:count])
            free = chooser.joined(scales * softplus, point, pt)
            drawn, jacobian = self._drawn(free, noise[0] * noise[1], pt)
            normals = whitener @ (chooser.coordinates(drawn, pt) - mean)
            jacobian += (point[:count] - softplus - pt.log(free[:count])).sum()
            pm.Potential("prior", jacobian - (normals**2).sum() / 2)

            traits = chooser.with_noise(drawn, noise[0], noise[1], pt)
            precision = pm.Deterministic("precision", chooser.precisions(traits))
            pm.Deterministic("weights", traits[:count])
            on_knots = pt.as_tensor(np.array([chooser.generators.features(knots)]))
            rises = pt.diff(chooser.generators.heights(traits, on_knots, pt)[0])
            pm.Deterministic("slopes", rises / (precision * np.diff(knots)), dims="segment")
            pm.Potential("likelihood", log_likelihood(chooser, traits, questions[0]))
        return model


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
