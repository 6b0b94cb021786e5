"""From a person's traits to their choices, for every model that has a fixed number of them.

The *traits* are positive weights on generators, which sum to the precision, and then the
coordinate of each rival parameter. The same formulas run on NumPy and on PyTensor.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.curve import Curve
from vnm_bayes.model.families import Formula
from vnm_bayes.model.likelihood import row_margins
from vnm_bayes.model.noise import NOISES, Noise
from vnm_bayes.model.parameter import Library, Parameter
from vnm_bayes.model.ramps import Ramps
from vnm_bayes.model.weighting import WEIGHTINGS, Weighting, ranked


@dataclass(frozen=True, eq=False)
class Chooser:
    """A model of choice. Traits, and their coordinates, lie along the last axis."""

    generators: Ramps | Formula
    assumptions: Assumptions

    @property
    def noise(self) -> Noise:
        return NOISES[self.assumptions.noise]

    @property
    def weighting(self) -> Weighting | None:
        return WEIGHTINGS[self.assumptions.weighting] if self.assumptions.weighting else None

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.generators.parameters + ((self.weighting.parameter,) if self.weighting else ())

    @property
    def size(self) -> int:
        """The number of traits."""
        return self.generators.count + len(self.parameters)

    @property
    def form(self) -> str:
        """Everything on which the formulas depend, but for the numbers in their arguments."""
        bottomless = getattr(self.generators, "bottomless", None)
        return f"{self.size} {bottomless} {self.assumptions.weighting} {self.assumptions.noise}"

    def features(self, choices: Choices) -> Floats:
        """What `margins` needs to know of questions: an array by term, feature and row."""
        if not self.parameters:
            assert isinstance(self.generators, Ramps)
            return row_margins(choices, self.generators.basis)[None]
        choices, sides = ranked(choices), np.array([[1.0], [-1.0]])
        masses = [choices.probabilities]
        if self.weighting:
            masses = self.weighting.features(choices.probabilities)
        masses[:3] = [mass * sides for mass in masses[:3]]
        features = np.array([*self.generators.features(choices.outcomes), *masses])
        terms = features.reshape(len(features), len(choices), -1).transpose(2, 0, 1)
        return np.ascontiguousarray(terms[choices.probabilities.any(axis=0).ravel()])

    def margins(self, traits: Any, features: Any, xp: Library = np) -> Any:
        """``(V(A) - V(B)) / sigma`` for each row. Leading axes of the two arguments broadcast."""
        heights = self.generators.heights(traits, features, xp)
        if not self.parameters:
            return heights[..., 0, :]
        return (heights * self.masses(traits[..., -1, None, None], features, xp)).sum(axis=-2)

    def masses(self, coordinate: Any, features: Any, xp: Library = np) -> Any:
        """Each term's signed probability or, at the weighting's coordinate, its decision weight."""
        first = self.generators.n_features
        if self.weighting is None:
            return features[..., first, :]
        parts = [features[..., first + row, :] for row in range(5)]
        return self.weighting.masses(parts, xp.exp(coordinate), xp)

    def generator_margins(self, coordinates: Floats, features: Floats) -> Floats:
        """Each generator's own margins, in a row, at these coordinates of the parameters."""
        count = self.generators.count
        alone = np.column_stack([np.eye(count), np.tile(coordinates, (count, 1))])
        return np.asarray(self.margins(alone, features))

    def chances(self, traits: Floats, choices: Choices) -> Floats:
        """The probability of A in each row, averaged over a list of traits."""
        blocks = (
            self.features(choices[start : start + 250]) for start in range(0, len(choices), 250)
        )
        means = [self.noise.chance(self.margins(traits, block)).mean(axis=0) for block in blocks]
        return np.concatenate([np.empty(0), *means])

    def traits(self, coordinates: Any, xp: Library = np) -> Any:
        """From the weights' log ratios to the last, the log precision, and the parameters."""
        count = self.generators.count
        odds = xp.exp(coordinates[..., :count] * (np.arange(count) < count - 1))
        precision = xp.exp(coordinates[..., count - 1 : count])
        weights = odds * (precision / odds.sum(axis=-1, keepdims=True))
        return self.joined(weights, coordinates, xp)

    def coordinates(self, traits: Any, xp: Library = np) -> Any:
        """The inverse of `traits`."""
        count = self.generators.count
        logs, total = xp.log(traits[..., :count]), xp.log(self.precisions(traits))[..., None]
        ratios = logs - logs[..., -1:] + total * (np.arange(count) == count - 1)
        return self.joined(ratios, traits, xp)

    def joined(self, head: Any, tail: Any, xp: Library = np) -> Any:
        """The generators' entries from `head`, and then the parameters' from `tail`."""
        if not self.parameters:
            return head
        return xp.concatenate([head, tail[..., self.generators.count :]], axis=-1)

    def precisions(self, traits: Any) -> Any:
        return traits[..., : self.generators.count].sum(axis=-1)

    def pinned(self, traits: Any, precision: Any, xp: Library = np) -> Any:
        """The same curves at another precision."""
        scale = (precision / self.precisions(traits))[..., None]
        return self.joined(traits[..., : self.generators.count] * scale, traits, xp)

    def with_noise(self, traits: Any, added: Any, kept: Any, xp: Library = np) -> Any:
        """The same curves, with ``added + kept * sigma`` in place of sigma."""
        return self.pinned(traits, 1 / (added + kept / self.precisions(traits)), xp)

    def theta(self, traits: Floats, knots: Floats | None = None) -> Curve:
        knots = self.generators.knots if knots is None else knots
        return Curve(knots, self.generators.values(traits, knots))

    def report(self, traits: Floats) -> dict[str, Floats]:
        """The rival parameters, by name and in their usual form."""
        found = self.generators.report(traits)
        if self.weighting:
            found[self.weighting.parameter.name] = np.exp(traits[..., -1])
        return found
