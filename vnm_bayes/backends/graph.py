"""The PyMC model of non-negative slopes.

Everything that differs between data sets, shapes and priors is `pm.Data`, so one compiled graph
serves them all.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.model.likelihood import Likelihood
from vnm_bayes.model.prior import GENERATORS, LOG_RATIOS, WeightPrior

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True, eq=False)
class Posterior:
    """A likelihood and a prior. `precision` fixes the precision, unless it is 0."""

    likelihood: Likelihood
    prior: WeightPrior
    precision: float

    def data(self) -> dict[str, Floats]:
        """Two arrays, as each further one lengthens nutpie's compilation by about a second."""
        margins = self.likelihood.margins(self.prior.basis)
        totals, whitener = self.likelihood.totals, self.prior.whitener
        constants = [
            # A few standard errors of a weight, were the others known, and at most 20.
            (margins**2 @ totals / 60 + 20**-2) ** -0.5,
            np.full(GENERATORS, self.precision),
            whitener @ self.prior.mean,
            whitener[:, -1],
            *(whitener[:, :-1] @ LOG_RATIOS),
        ]
        return {
            "questions": np.array([*margins, self.likelihood.leads, totals]),
            "constants": np.array(constants),
        }

    def model(self) -> "pm.Model":
        import pymc as pm
        import pytensor.tensor as pt

        from vnm_bayes.backends.logit_op import LogitLikelihood

        basis, data = self.prior.basis, self.data()
        with pm.Model(coords={"segment": basis.knots[:-1]}, check_bounds=False) as model:
            questions = pm.Data("questions", data["questions"], shape=(GENERATORS + 2, None))
            constants = pm.Data("constants", data["constants"], shape=data["constants"].shape)
            scales, fixed, centre, sum_whitener = (constants[row] for row in range(4))
            ratio_whitener = constants[4:]

            # A weight is exponential in its coordinate while the answers cannot tell it from zero,
            # and linear beyond, where they constrain sums of weights. Both keep the density round.
            coordinates = pm.Flat("coordinates", shape=GENERATORS)
            softplus = pt.softplus(coordinates)
            unscaled = scales * softplus
            total, logs = unscaled.sum(), pt.log(unscaled)
            normals = ratio_whitener @ logs + sum_whitener * pt.log(total) - centre
            jacobian = (coordinates - softplus - logs).sum()
            pm.Potential("prior", jacobian - (normals**2).sum() / 2)

            precision = pm.Deterministic("precision", pt.switch(fixed[0] > 0, fixed[0], total))
            weights = pm.Deterministic("weights", unscaled * (precision / total))
            pm.Deterministic("slopes", (unscaled / total) @ basis.slopes, dims="segment")

            margins = weights @ questions[:-2]
            node = LogitLikelihood().make_node(margins, questions[-2], questions[-1])
            pm.Potential("likelihood", node.outputs[0])
        return model
