"""Draws of a population, and what they say about its typical person and its spread."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.model.prior import TraitPrior
from vnm_bayes.population.hierarchy import State
from vnm_bayes.result.draws import Draws


@dataclass(frozen=True, eq=False)
class PopulationDraws:
    """`state` runs by chain and draw. `groups` numbers each person's group."""

    prior: TraitPrior
    groups: Indices
    state: State

    @cached_property
    def shares(self) -> Floats:
        """Each group's share of the people."""
        return np.bincount(self.groups) / len(self.groups)

    @cached_property
    def _normals(self) -> Floats:
        """An even sample of a standard normal, large enough to add little to the study's error."""
        from scipy.stats import qmc

        exponent = int(np.clip(np.log2(4 * len(self.groups)), 6, 9))
        half = special.ndtri(qmc.Sobol(len(self.prior.mean), rng=0).random_base2(exponent))
        half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
        return np.vstack([half, -half])

    def _crowd(self, group: int, chain: int) -> Floats:
        """The traits of imagined members of a group, by draw and member."""
        roots = np.linalg.cholesky(self.state.covariance[chain])
        return self.prior.traits(self.state.means[chain, :, group, None] + self._normals @ roots.mT)

    @cached_property
    def _centres(self) -> Floats:
        """By group, chain and draw: the mean of the weights' shares and of the other traits."""
        chooser, chains = self.prior.chooser, range(len(self.state.means))
        return np.array(
            [
                [chooser.pinned(self._crowd(group, chain), 1.0).mean(axis=1) for chain in chains]
                for group in range(len(self.shares))
            ]
        )

    def _mix(self, group: int | None) -> Floats:
        return self.shares if group is None else np.eye(len(self.shares))[group]

    def typical(self, group: int | None = None) -> Draws:
        """The mean curve, at the median precision and parameters, of a group or of everyone."""
        chooser, mix = self.prior.chooser, self._mix(group)
        precisions = chooser.precisions(self.prior.traits(mix @ self.state.means))
        return Draws(
            self.prior, chooser.pinned(np.tensordot(mix, self._centres, 1), precisions), {}
        )

    def spread(self, outcomes: Floats) -> tuple[Floats, list[str]]:
        """Deviations within groups, by chain and draw: of u at the outcomes, then of the named."""
        chooser = self.prior.chooser
        knots = np.r_[self.prior.domain.low, outcomes]
        variances = []
        for group, chain in np.ndindex(len(self.shares), len(self.state.means)):
            crowd = self._crowd(group, chain)
            named = {"log precision": np.log(chooser.precisions(crowd)), **chooser.report(crowd)}
            if chooser.assumptions.sigma:
                del named["log precision"]
            if "lambda" in named:
                named["log lambda"] = np.log(named.pop("lambda"))
            utilities = chooser.generators.values(chooser.pinned(crowd, 1.0), knots)[..., 1:]
            variances.append(np.dstack([utilities, *named.values()]).var(axis=1))
        by_group = np.reshape(variances, (len(self.shares), -1, *variances[0].shape))
        return np.sqrt(np.tensordot(self.shares, by_group, 1)), list(named)

    def watched(self, outcomes: Floats) -> Floats:
        """What must converge: each group's mean utility at the outcomes, and its spread."""
        knots = np.r_[self.prior.domain.low, outcomes]
        means = self.prior.chooser.generators.values(self._centres, knots)[..., 1:]
        return np.dstack([*means, self.spread(outcomes)[0][..., : len(outcomes)]])

    def person(self, index: int) -> Draws:
        traits = self.prior.traits(self.state.people[:, :, index].astype(float))
        return Draws(self._newcomers[self.groups[index]], traits, {})

    @cached_property
    def _newcomers(self) -> list[TraitPrior]:
        return [self.newcomer(group) for group in range(len(self.shares))]

    def newcomer(self, group: int | None = None) -> TraitPrior:
        """The normal distribution with the moments of one more person, of a group or of any."""
        means, mix, root = self.state.means, self._mix(group), self.prior.root
        mean = mix @ means.mean(axis=(0, 1))
        apart = ((means - mean) * np.sqrt(mix)[:, None]).reshape(-1, len(mean))
        covariance = (
            self.state.covariance.mean(axis=(0, 1)) + apart.T @ apart / means[..., 0, 0].size
        )
        return replace(
            self.prior, mean=self.prior.mean + root @ mean, covariance=root @ covariance @ root.T
        )
