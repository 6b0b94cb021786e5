"""Draws of a population, and what they say about its typical person and its spread."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.population.hierarchy import State
from vnm_bayes.result.draws import Draws


@dataclass(frozen=True, eq=False)
class PopulationDraws:
    """`state` has leading axes (chains, draws). `groups` numbers each person's group."""

    prior: JointPrior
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
        half = special.ndtri(qmc.Sobol(self.prior.size, rng=0).random_base2(exponent))
        half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
        return np.vstack([half, -half])

    def _simulated_members(self, group: int, chain: int) -> Floats:
        """The whitened parameters of simulated members, with shape (draws, members, size)."""
        roots = np.linalg.cholesky(self.state.covariance[chain])
        return self.state.means[chain, :, group, None] + self._normals @ roots.mT

    def _group_statistic(self, statistic: Callable[[Floats], Floats]) -> Floats:
        """A statistic of simulated members, with leading axes (groups, chains, draws)."""
        chains, groups = range(len(self.state.means)), range(len(self.shares))
        return np.array(
            [
                [statistic(self._simulated_members(group, chain)) for chain in chains]
                for group in groups
            ]
        )

    @cached_property
    def _mean_utilities(self) -> Floats:
        return self._group_statistic(
            lambda members: self.prior.values(members)["utility"].mean(axis=1)
        )

    def _mix(self, group: int | None) -> Floats:
        return self.shares if group is None else np.eye(len(self.shares))[group]

    def typical(self, group: int | None = None) -> Draws:
        """The mean curve, at the median precision and parameters, of a group or of everyone."""
        prior, mix = self.prior, self._mix(group)
        centre = prior.mean + mix @ self.state.means @ prior.root.T
        if prior.lambda_at_ends:  # the mean is then that of the losses' share of the utility
            mean, row = prior.mean[1], prior.root[1]
            shares = self._group_statistic(
                lambda members: special.expit(mean + members @ row).mean(axis=1)
            )
            centre[..., 1] = special.logit(np.tensordot(mix, shares, 1))
        values = prior.constrained(centre)
        if prior.slopes is not None:
            values["utility"] = np.tensordot(mix, self._mean_utilities, 1)
        return Draws(Preferences(prior.model, values), prior)

    def spread(self, outcomes: Floats) -> tuple[Floats, list[str]]:
        """Deviations within groups, by chain and draw: of u at the outcomes, then of the named."""
        model = self.prior.model
        names = ([] if self.prior.assumptions.sigma else ["precision"]) + model.reported
        names.sort(key=lambda name: name == "lambda")
        ratios = ("precision", "lambda")

        def variances(members: Floats) -> Floats:
            values = self.prior.values(members)
            named = (np.log(values[name]) if name in ratios else values[name] for name in names)
            return np.asarray(np.dstack([model.utility(outcomes, values), *named]).var(axis=1))

        deviations = np.sqrt(np.tensordot(self.shares, self._group_statistic(variances), 1))
        return deviations, [f"log {name}" if name in ratios else name for name in names]

    def monitored(self, outcomes: Floats) -> Floats:
        """What must converge: each group's typical utility at the outcomes, and its spread."""
        typicals = (self.typical(group).sample for group in range(len(self.shares)))
        means = (one.model.utility(outcomes, one.values) for one in typicals)
        return np.dstack([*means, self.spread(outcomes)[0][..., : len(outcomes)]])

    def person(self, index: int) -> Draws:
        """Their prior is the distribution of their group."""
        normals, prior = (
            self.state.people[:, :, index].astype(float),
            self._predictives[self.groups[index]],
        )
        whitened = prior.whitened(self.prior.mean + normals @ self.prior.root.T)
        sample = Preferences(prior.model, self.prior.values(normals))
        return Draws(sample, prior, -np.vecdot(whitened, whitened) / 2)

    @cached_property
    def _predictives(self) -> list[JointPrior]:
        return [self.predictive(group) for group in range(len(self.shares))]

    def predictive(self, group: int | None = None) -> JointPrior:
        """The normal distribution with the moments of one more person, of a group or of any."""
        means, mix, root = self.state.means, self._mix(group), self.prior.root
        mean = mix @ means.mean(axis=(0, 1))
        apart = ((means - mean) * np.sqrt(mix)[:, None]).reshape(-1, len(mean))
        covariance = (
            self.state.covariance.mean(axis=(0, 1)) + apart.T @ apart / means[..., 0, 0].size
        )
        return replace(
            self.prior,
            mean=self.prior.mean + root @ mean,
            root=root @ np.linalg.cholesky(covariance),
        )
