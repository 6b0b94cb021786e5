"""Answers as a `Chooser` scores them: distinct questions, in blocks that each have one owner."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from vnm_bayes.arrays import Floats, Indices
from vnm_bayes.data.choices import Choices, answered_rows
from vnm_bayes.model.chooser import Chooser
from vnm_bayes.model.repeats import merged, tags

WIDEST_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Answers:
    """`features` runs by block, term, feature and question. Padding has `totals` of 0."""

    chooser: Chooser
    features: Floats
    wins: Floats
    totals: Floats
    owners: Indices

    @classmethod
    def of(cls, choices: Choices, chooser: Chooser, people: Indices | None = None) -> Self:
        """`people` numbers each row's person from 0, and each has an answer. By default, one."""
        owners = (np.zeros(len(choices), np.intp) if people is None else people)[choices.answered]
        choices = answered_rows(choices)
        features = chooser.features(choices)
        flat = features.reshape(-1, len(choices))
        sums = list(np.einsum("kf,fq->kq", tags(len(flat)), np.arcsinh(flat)))
        first, *counted = merged(sums, choices.answers * choices.counts, choices.counts, owners)
        if people is None:
            wins, totals = (one[None] for one in counted)
            return cls(chooser, features.take(first, -1)[None], wins, totals, np.zeros(1, np.intp))

        owners = owners[first]
        sizes = np.bincount(owners)
        width = _best_width(sizes)
        blocks = -(-sizes // width)
        padding = blocks * width - sizes
        slots = np.arange(len(owners)) + (padding.cumsum() - padding)[owners]
        source, counts = np.zeros(blocks.sum() * width, int), np.zeros((2, blocks.sum() * width))
        source[slots], counts[:, slots] = first, counted
        by_block = np.moveaxis(features[..., source.reshape(-1, width)], 2, 0)
        wins, totals = counts.reshape(2, -1, width)
        return cls(
            chooser,
            np.ascontiguousarray(by_block),
            wins,
            totals,
            np.repeat(np.arange(len(sizes)), blocks),
        )

    @property
    def people(self) -> int:
        return int(self.owners[-1]) + 1

    def only(self, questions: Indices) -> Self:
        """Some of the questions of each block."""
        parts = ("features", "wins", "totals")
        return replace(self, **{name: getattr(self, name).take(questions, -1) for name in parts})

    @cached_property
    def leads(self) -> Floats:
        """Each question's wins beyond a half."""
        return self.wins - self.totals / 2

    @cached_property
    def _starts(self) -> Indices:
        return np.searchsorted(self.owners, np.arange(self.people))

    def by_person(self, values: Floats) -> Floats:
        """Sum values that run by block."""
        return values if len(values) == self.people else np.add.reduceat(values, self._starts)

    def margins(self, traits: Floats) -> Floats:
        """By block and question, from traits by person."""
        return np.asarray(self.chooser.margins(traits[self.owners], self.features))

    def log_likelihoods(self, traits: Floats) -> Floats:
        scores = self.chooser.noise.log_likelihood(self.margins(traits), self.wins, self.totals)
        return self.by_person(scores.sum(axis=-1))

    def packed(self) -> Floats:
        """The features and then, in each term, the leads and the totals."""
        counts = np.stack([self.leads, self.totals], axis=1)[:, None]
        return np.concatenate(
            [self.features, counts.repeat(self.features.shape[1], axis=1)], axis=2
        )


def _best_width(sizes: Indices) -> int:
    """The width that costs least, if starting a block costs as much as 20 questions."""
    widths = np.unique(np.minimum(sizes, WIDEST_BLOCK))
    return int(min(widths, key=lambda width: (-(-sizes // width)).sum() * (width + 20)))
