"""What a fit takes for granted."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.errors import InputError, check_option, check_positive
from vnm_bayes.model.families import FAMILIES
from vnm_bayes.model.noise import NOISES
from vnm_bayes.model.shapes import SHAPES
from vnm_bayes.model.weighting import WEIGHTINGS

RIVALS: dict[str, Collection[str]] = {"family": FAMILIES, "noise": NOISES, "weighting": WEIGHTINGS}


@dataclass(frozen=True)
class Assumptions:
    """The keywords that every fit function takes; see `fit_mle` for their meaning."""

    shape: str = "concave"
    lipschitz: float | None = None
    max_precision: float | None = None
    sigma: float | None = None
    family: str | None = None
    noise: str = "logit"
    weighting: str | None = None

    @classmethod
    def given(cls, **keywords: Any) -> Self:
        """From a call's keywords, of which those that are None take their defaults."""
        keywords = {name: value for name, value in keywords.items() if value is not None}
        for name in keywords.keys() - vars(cls()):
            raise InputError(f"{name}= is not an assumption; use one of {', '.join(vars(cls()))}.")
        if "family" in keywords:
            keywords.setdefault("shape", "increasing")
        return cls(**keywords)

    def __post_init__(self) -> None:
        check_option("shape", self.shape, SHAPES)
        for name, value in self.rivals.items():
            check_option(name, value, RIVALS[name])
        if self.family and (self.shape != "increasing" or self.lipschitz is not None):
            raise InputError(
                f"family={self.family!r} sets the curve's shape and slopes, and may bend either "
                "way; leave out shape= and lipschitz=."
            )
        for name in ("lipschitz", "max_precision", "sigma"):
            if (value := getattr(self, name)) is not None:
                check_positive(name, value)
                object.__setattr__(self, name, float(value))
        if self.sigma is not None and self.max_precision is not None:
            raise InputError(
                f"sigma={self.sigma:g} fixes the precision and max_precision="
                f"{self.max_precision:g} caps it; give only one of them."
            )

    @property
    def rivals(self) -> dict[str, str]:
        """Where this is not the paper's model."""
        return {k: getattr(self, k) for k in RIVALS if getattr(self, k) != getattr(Assumptions, k)}

    def refuse(self, feature: str, *rivals: str) -> None:
        """Say that a feature does not hold under these rival models, or by default under any."""
        for name, value in self.rivals.items():
            if name in (rivals or RIVALS):
                raise InputError(
                    f"{feature} rests on the paper's model, and does not hold with {name}="
                    f"{value!r}. Fit without {name}= to use it."
                )

    @property
    def precisions(self) -> tuple[float, float]:
        """The lowest and highest precision allowed."""
        if self.sigma is not None:
            return 1 / self.sigma, 1 / self.sigma
        return 0.0, self.max_precision or np.inf

    def admit(self, choices: Choices, domain: ArrayLike | None = None) -> Choices:
        """Check that one person's choices can be fitted, and put them on `domain`."""
        check_choices(choices)
        if len(choices.people) > 1:
            raise InputError(
                f"These are the choices of {len(choices.people):,} people, and a fit is for one. "
                f"Use choices.select(person={choices.people[0]!r}), fit_each(choices) for a fit "
                "each, fit_population(choices) to fit them together, or choices.pooled() to treat "
                "them as one person."
            )
        if not choices.answered.any():
            raise InputError(
                f"There are no answers in any of the {len(choices):,} rows; fill the 'choice' "
                "column with A, B or tie, or answer the questions with simulate()."
            )
        if domain is not None:
            choices = choices.on_domain(domain)
        if self.lipschitz is not None and self.lipschitz * choices.domain.width < 1 - 1e-12:
            raise InputError(
                f"No curve can climb from 0 to 1 over the domain {choices.domain} with lipschitz="
                f"{self.lipschitz:g}. The bound is in utility per unit of outcome: give at least "
                f"{1 / choices.domain.width:.6g}, or leave it out."
            )
        return choices

    def __str__(self) -> str:
        given = [f"{k}={v:g}" for k, v in vars(self).items() if isinstance(v, float)]
        rivals = [f"{value} {name}" for name, value in self.rivals.items()]
        return ", ".join([self.shape] * (not self.family) + rivals + given)
