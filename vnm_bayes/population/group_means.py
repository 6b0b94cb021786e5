"""Populations that were saved with a mean for each group, as in formats 1 to 3.

They keep the estimates that they had, which summarise the normal distribution of each group.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.model.parameter import Values
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.population.hierarchy import State
from vnm_bayes.population.measures import Measures
from vnm_bayes.population.posterior import PopulationDraws, Series, Setting, typical_of
from vnm_bayes.population.regressors import Regressors, Rows
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.summary import named_outcomes


def upgraded_state(
    regressors: Regressors, means: Floats, covariance: Floats, people: Floats, groups: Indices
) -> State:
    coefficients = (
        np.linalg.pinv(regressors.observed.fixed) @ np.eye(means.shape[2])[groups] @ means
    )
    return State(coefficients, covariance, (people - means[:, :, groups])[:, :, :, None])


class GroupDraws(PopulationDraws):
    def _members(self, rows: Rows) -> Iterator[Values]:
        """The typical person alone: the mean curve, at the median precision and parameters."""
        prior = self.prior
        centre = prior.mean + rows.fixed.mean(axis=0) @ self._coefficients @ prior.root.T
        if prior.lambda_at_ends:  # the mean is then that of the losses' share of the utility
            mean, row = prior.mean[1], prior.root[1]
            shares = self._averaged(rows, lambda one: special.expit(mean + one @ row).mean(axis=1))
            centre[..., 1] = special.logit(shares)
        values = prior.constrained(centre)
        if prior.slopes is not None:
            values["utility"] = self._averaged(
                rows, lambda one: prior.values(one)["utility"].mean(axis=1)
            )
        yield {name: value[:, None] for name, value in values.items()}

    def typical(self, setting: Setting, measures: Measures) -> Draws:
        members = self._members(self.regressors.by_person(setting))
        return Draws(Preferences(self.prior.model, self._by_draw(typical_of, members)), self.prior)

    def spread(self, measures: Measures) -> Series:
        model, outcomes = self.prior.model, np.array(measures.outcomes)
        names = ([] if self.prior.assumptions.sigma else ["precision"]) + model.reported
        names.sort(key=lambda name: name == "lambda")
        ratios = ("precision", "lambda")

        def variances(members: Floats) -> Floats:
            values = self.prior.values(members)
            named = (np.log(values[name]) if name in ratios else values[name] for name in names)
            return np.asarray(np.dstack([model.utility(outcomes, values), *named]).var(axis=1))

        labels = [*named_outcomes(outcomes), *("log " * (name in ratios) + name for name in names)]
        deviations = np.sqrt(self._averaged(self._usual_rows, variances)).T
        shape = self.state.coefficients.shape[:2]
        return dict(zip(labels, deviations.reshape(-1, *shape), strict=True))

    def _averaged(self, rows: Rows, statistic: Callable[[Floats], Floats]) -> Floats:
        """Over the groups at these rows: a statistic of simulated members, for each draw."""
        groups, sizes = np.unique(rows.fixed, axis=0, return_counts=True)
        roots = np.linalg.cholesky(self.state.covariance)
        by_group = [
            np.concatenate(
                [
                    statistic((group @ coefficients)[:, None] + self._normals @ root.mT)
                    for coefficients, root in zip(self.state.coefficients, roots, strict=True)
                ]
            )
            for group in groups
        ]
        return np.asarray(np.average(by_group, axis=0, weights=sizes))

    @property
    def _coefficients(self) -> Floats:
        return self.state.coefficients.reshape(-1, *self.state.coefficients.shape[2:])

    @cached_property
    def _normals(self) -> Floats:
        """An even sample of a standard normal."""
        from scipy.stats import qmc

        exponent = int(np.clip(np.log2(4 * len(self.regressors.owners)), 6, 9))
        half = special.ndtri(qmc.Sobol(self.prior.size, rng=0).random_base2(exponent))
        half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
        return np.vstack([half, -half])
