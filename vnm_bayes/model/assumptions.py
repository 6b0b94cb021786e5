"""What a fit takes for granted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.errors import InputError, check_option, check_positive
from vnm_bayes.model.shapes import SHAPES


@dataclass(frozen=True)
class Assumptions:
    """The keywords that every fit function takes; see `fit_mle` for their meaning."""

    shape: str = "concave"
    lipschitz: float | None = None
    max_precision: float | None = None
    sigma: float | None = None

    def __post_init__(self) -> None:
        check_option("shape", self.shape, SHAPES)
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
                "each, or choices.pooled() to treat them as one person."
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
        return ", ".join([self.shape, *given])
