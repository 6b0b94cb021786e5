"""The keywords of the fit functions, and the one place where they become a `Model`."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.errors import InputError, check_option, check_positive
from vnm_bayes.model.families import FAMILIES
from vnm_bayes.model.formula import Formula
from vnm_bayes.model.links import LINKS
from vnm_bayes.model.model import Model
from vnm_bayes.model.rules import PRECISION, RandomUtility
from vnm_bayes.model.shapes import SHAPES
from vnm_bayes.model.utility import Family, FreeForm, Parametric
from vnm_bayes.model.weighting import WEIGHTINGS, Weighting

# The keywords that replace a part of the paper's model.
PARTS = ("family", "noise", "weighting")


@dataclass(frozen=True)
class Assumptions:
    """What a fit takes for granted; see `fit_mle` for the meaning of each.

    If the user stated no shape, `reason` says why it is what it is.
    """

    shape: str = "concave"
    lipschitz: float | None = None
    max_precision: float | None = None
    sigma: float | None = None
    family: str | Family | None = None
    noise: str = "logit"
    weighting: str | Weighting | None = None
    reason: str | None = field(default=None, compare=False)

    @classmethod
    def given(cls, **keywords: Any) -> Self:
        """From a call's keywords, of which those that are None take their defaults."""
        keywords = {name: value for name, value in keywords.items() if value is not None}
        if unknown := sorted(keywords.keys() - KEYWORDS):
            raise InputError(
                f"{unknown[0]}= is not an assumption; use one of {', '.join(KEYWORDS)}."
            )
        if "shape" not in keywords:
            keywords["shape"] = "increasing"
            keywords["reason"] = None if "family" in keywords else "no shape was stated"
        return cls(**keywords)

    def shaped(self, shape: str, reason: str) -> Self:
        """With this shape, unless the user stated one."""
        return self if self.reason is None else replace(self, shape=shape, reason=reason)

    def before_answers(self, domain: Domain) -> Self:
        """For priors and questions, which have no answers to go by."""
        return self.shaped("concave", "there are only gains") if domain.low >= 0 else self

    def fixed_in_advance(self) -> Self:
        """For a guarantee, which does not hold under a shape that the answers chose."""
        return self.shaped("increasing", "a guarantee needs a shape that is fixed in advance")

    def __post_init__(self) -> None:
        check_option("shape", self.shape, SHAPES)
        check_option("noise", self.noise, LINKS)
        if not isinstance(self.family, Family | None):
            check_option("family", self.family, FAMILIES)
        if not isinstance(self.weighting, Weighting | None):
            check_option("weighting", self.weighting, WEIGHTINGS)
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

    def model(self, domain: Domain) -> Model:
        """The model that these keywords stand for."""
        utility: FreeForm | Parametric
        if self.family is None:
            utility = FreeForm(SHAPES[self.shape], np.array(domain), self.lipschitz)
        elif isinstance(self.family, Family):
            utility = Parametric(self.family, domain)
            utility.check()
        else:
            utility = Parametric(FAMILIES[self.family](domain), domain)
        weighting = (
            WEIGHTINGS[self.weighting] if isinstance(self.weighting, str) else self.weighting
        )
        bounds = {}
        if self.sigma is not None:
            bounds["precision"] = (1 / self.sigma, 1 / self.sigma)
        elif self.max_precision is not None:
            bounds["precision"] = (
                min(PRECISION.bounds[0], self.max_precision / 2),
                self.max_precision,
            )
        return Model(utility, weighting, RandomUtility(LINKS[self.noise]), bounds)

    @property
    def parts(self) -> dict[str, Any]:
        """Where this is not the paper's model."""
        given = {name: getattr(self, name) for name in PARTS}
        return {name: value for name, value in given.items() if value != getattr(Assumptions, name)}

    @property
    def labels(self) -> list[str]:
        """The `parts` as coordinates of a trace, from which `from_pymc` learns what was assumed."""
        return [json.dumps([key, self.to_json()[key]]) for key in self.parts]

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

    def to_json(self) -> dict[str, Any]:
        """The keywords as plain data. A user's own formula is code, so it is only identified."""
        return {
            name: {"own": value.name, "values": value.fingerprint()}
            if isinstance(value, Formula)
            else value
            for name, value in vars(self).items()
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any], parts: Iterable[Formula] = ()) -> Self:
        """The inverse of `to_json`, given the user's own formulas."""
        listed = [parts] if isinstance(parts, Formula) else parts
        keywords, own = dict(saved), {part.name: part for part in listed}
        for keyword, value in saved.items():
            if isinstance(value, dict) and "own" in value:
                if value["own"] not in own:
                    raise InputError(
                        f"This fit has your own {keyword}, {value['own']!r}, whose code is not "
                        f"kept with its results. Give it again, as parts=[your_{keyword}]."
                    )
                keywords[keyword] = part = own[value["own"]]
                if not np.allclose(part.fingerprint(), value["values"], rtol=1e-6, atol=0):
                    raise InputError(
                        f"The {keyword} {part.name!r} in parts= is not the formula that was "
                        "fitted under that name. Give the original, or fit again."
                    )
        return cls(**keywords)

    def __str__(self) -> str:
        limits = [f"{k}={v:g}" for k, v in vars(self).items() if isinstance(v, float)]
        parts = [f"{value} {name}" for name, value in self.parts.items()]
        shape = [] if self.family else [self.shape]
        return ", ".join(shape + parts + limits)


KEYWORDS = [one.name for one in fields(Assumptions) if one.name != "reason"]


def keywords_in(arguments: dict[str, Any]) -> dict[str, Any]:
    """The assumptions among a call's ``locals()``."""
    return {name: arguments[name] for name in KEYWORDS if name in arguments}
