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
        margins = self.likelihood.margins(self.prior.basis)
        wins, totals = self.likelihood.wins, self.likelihood.totals
        whitener = self.prior.whitener
        data = {
            "margins": margins,
            "totals": totals,
            "lead": margins @ (wins - totals / 2),
            # A few standard errors of a weight, were the others known, and at most 20.
            "scales": (margins**2 @ totals / 120 + 20**-2) ** -0.5,
            "ratio_whitener": whitener[:, :-1] @ LOG_RATIOS,
            "sum_whitener": whitener[:, -1],
            "centre": whitener @ self.prior.mean,
            "fixed_precision": np.array([self.precision]),
        }
        return {name: np.ascontiguousarray(values, dtype=float) for name, values in data.items()}

    def model(self) -> "pm.Model":
        import pymc as pm
        import pytensor.tensor as pt

        basis = self.prior.basis
        with pm.Model(coords={"segment": basis.knots[:-1]}, check_bounds=False) as model:
            free_rows = {"margins": (GENERATORS, None), "totals": (None,)}
            data = {
                name: pm.Data(name, values, shape=free_rows.get(name, values.shape))
                for name, values in self.data().items()
            }
            # A weight is exponential in its coordinate while the answers cannot tell it from zero,
            # and linear beyond, where they constrain sums of weights. Both keep the density round.
            coordinates = pm.Flat("coordinates", shape=GENERATORS)
            softplus = pt.softplus(coordinates)
            unscaled = data["scales"] * softplus
            total, logs = unscaled.sum(), pt.log(unscaled)
            normals = (
                data["ratio_whitener"] @ logs
                + data["sum_whitener"] * pt.log(total)
                - data["centre"]
            )
            jacobian = (coordinates - softplus - logs).sum()
            pm.Potential("prior", jacobian - (normals**2).sum() / 2)

            fixed = data["fixed_precision"][0]
            precision = pm.Deterministic("precision", pt.switch(fixed > 0, fixed, total))
            weights = pm.Deterministic("weights", unscaled * (precision / total))
            pm.Deterministic("slopes", (unscaled / total) @ basis.slopes, dims="segment")

            # Equation (9) as lead @ weights - totals @ log(2 cosh(margin / 2)), arranged so that
            # its value and its gradient share one exponential.
            size = pt.abs(weights @ data["margins"])
            log_cosh = size / 2 + pt.log(0.5 + 0.5 * pt.exp(-size)) + np.log(2)
            pm.Potential("likelihood", data["lead"] @ weights - (data["totals"] * log_cosh).sum())
        return model
