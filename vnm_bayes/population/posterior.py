"""Draws of a population, and what they say about its typical person and its spread.

Summaries are of the study's own people, and not of the normal distribution that pools them: on the
scale of a reported quantity, that can be far more skewed than they are.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats, vecmat
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.parameter import Values
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.population.hierarchy import State
from vnm_bayes.population.measures import Measures, is_ratio
from vnm_bayes.population.regressors import Regressors, Rows
from vnm_bayes.result.draws import Draws

# So many pairs of draw and person are worked on at a time.
PAIRS = 5000

# Arrays by name, with leading axes (chains, draws).
type Series = dict[str, Floats]
# Values for some of the formula's columns.
type Setting = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class PopulationDraws:
    """`state` has leading axes (chains, draws)."""

    prior: JointPrior
    regressors: Regressors
    state: State
    _summaries: dict[Any, Series] = field(default_factory=dict)

    def normals(self, index: int, rows: Rows | None = None) -> Floats:
        """One person's, at their own of everyone's rows; by default, in their mean condition."""
        fixed, varying = (one[index] for one in rows or self._usual_rows)
        return fixed @ self.state.coefficients + varying @ self.state.deviations[:, :, index]

    def person(self, index: int, setting: Setting | None = None) -> Draws:
        """Their prior is the distribution of people like them."""
        rows = self.regressors.by_person(setting) if setting else self._usual_rows
        normals = self.normals(index, rows)
        prior = self.predictive(Rows(rows.fixed[[index]], rows.varying[[index]]))
        whitened = prior.whitened(self.prior.mean + normals @ self.prior.root.T)
        sample = Preferences(prior.model, self.prior.values(normals))
        return Draws(sample, prior, -np.vecdot(whitened, whitened) / 2)

    def measured(self, index: int, measures: Measures) -> Series:
        """One person's measures."""
        return measures(self.prior.values(self.normals(index)))

    def predictive(self, rows: Rows | None = None) -> JointPrior:
        """The normal distribution with the moments of one more person, at any of these rows."""
        fixed, varying = rows or self._usual_rows
        (_, width, size), root = self.state.deviations.shape[2:], self.prior.root
        mean, second_moments, covariance = self._moments
        blocks = covariance.reshape(width, size, width, size)
        squares = np.einsum("ab,adbe->de", fixed.T @ fixed, second_moments)
        squares += np.einsum("ab,adbe->de", varying.T @ varying, blocks)
        centre = fixed.mean(axis=0) @ mean
        spread = np.linalg.cholesky(squares / len(fixed) - np.outer(centre, centre))
        return replace(self.prior, mean=self.prior.mean + root @ centre, root=root @ spread)

    def typical(self, setting: Setting, measures: Measures) -> Draws:
        """The people's mean curve and parameters, with their median precision.

        A family's curve at the mean parameters would follow the few most extreme people.
        """
        members = self._members(self.regressors.by_person(setting))
        values = self._by_draw(lambda one: typical_of(measures.with_curves(one)), members)
        return Draws(Preferences(measures.coarse, values), self.prior)

    def summary(self, setting: Setting, measures: Measures) -> Series:
        """The people's mean of each measure, or their median."""
        if (key := (frozenset(setting.items()), measures)) not in self._summaries:
            members = self._members(self.regressors.by_person(setting))
            self._summaries[key] = self._by_draw(lambda one: typical_of(measures(one)), members)
        return self._summaries[key]

    def spread(self, measures: Measures) -> Series:
        """The standard deviation of each measure, between people at the mean covariates."""

        def deviations(members: Values) -> Series:
            found = {name: measures.bounded(name, one) for name, one in measures(members).items()}
            found.pop("precision", None)
            logs = {name: np.log(one) for name, one in found.items() if is_ratio(name)}
            return {
                "log " * (name in logs) + name: one.std(axis=1, ddof=1)
                for name, one in (found | logs).items()
            }

        if measures not in self._summaries:
            fixed, varying = (rows.mean(axis=0, keepdims=True) for rows in self._usual_rows)
            found = self._by_draw(deviations, self._members(Rows(fixed, varying)))
            # From the people's deviation to that of the population of which they are a sample.
            *shape, count = self.state.deviations.shape[:3]
            ratios = np.sqrt((count - 1) / np.random.default_rng(0).chisquare(count - 1, shape))
            self._summaries[measures] = {
                name: np.minimum(one * ratios, measures.deviation_limit(name))
                for name, one in found.items()
            }
        return self._summaries[measures]

    def _members(self, rows: Rows) -> Iterator[Values]:
        """Everyone at their row, in blocks of shape (draws, people).

        Their deviations are centred, so that their mean is as uncertain as the population's.
        """
        coefficients, _, deviations = (part.reshape(-1, *part.shape[2:]) for part in self.state)
        step = max(PAIRS // deviations.shape[1], 1)
        for start in range(0, len(deviations), step):
            own = deviations[start : start + step].astype(float)
            own = vecmat(rows.varying, own - own.mean(axis=1, keepdims=True))
            yield self.prior.values(rows.fixed @ coefficients[start : start + step] + own)

    def _by_draw(self, statistic: Callable[[Values], Series], blocks: Iterable[Values]) -> Series:
        found, shape = list(map(statistic, blocks)), self.state.coefficients.shape[:2]
        joined = {name: np.concatenate([one[name] for one in found]) for name in found[0]}
        return {name: one.reshape(*shape, *one.shape[1:]) for name, one in joined.items()}

    @cached_property
    def _usual_rows(self) -> Rows:
        return self.regressors.by_person({})

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        """The means over draws of the coefficients, of their products, and of the covariance."""
        draws = self.state.coefficients.reshape(-1, *self.state.coefficients.shape[2:])
        products = np.tensordot(draws, draws, (0, 0)) / len(draws)
        return draws.mean(axis=0), products, self.state.covariance.mean(axis=(0, 1))


def typical_of(members: Values) -> Series:
    return {
        name: np.median(values, axis=1) if is_ratio(name) else values.mean(axis=1)
        for name, values in members.items()
    }
