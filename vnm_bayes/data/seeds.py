"""Seeds that can be recorded."""

import zlib
from collections.abc import Hashable

import numpy as np

from vnm_bayes.data.labels import label_key
from vnm_bayes.errors import check_whole

type Seed = int | np.random.Generator | np.random.SeedSequence | None


def whole_seed(seed: Seed) -> int:
    """The user's own seed, or one drawn from it."""
    if isinstance(seed, int | np.integer):
        check_whole("seed", int(seed), 0)
        return int(seed) % 2**62
    return int(np.random.default_rng(seed).integers(2**32))


def person_seed(seed: int, person: Hashable) -> np.random.SeedSequence:
    """A stream that depends only on the study's seed and the person's name."""
    return np.random.SeedSequence([seed, zlib.crc32(label_key(person).encode())])
