"""The keywords of the fit functions, and the one place where they become a `Model`."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.errors import InputError, check_option, check_positive, is_number
from vnm_bayes.model.families import FAMILIES
from vnm_bayes.model.formula import Formula
from vnm_bayes.model.links import LINKS
from vnm_bayes.model.model import Model
from vnm_bayes.model.ranking import RANKINGS, RankDependence
from vnm_bayes.model.rules import EXTENSIONS, PRECISION, ChoiceRule
from vnm_bayes.model.shapes import SHAPES
from vnm_bayes.model.utility import Family, FreeForm, Parametric
from vnm_bayes.model.weighting import WEIGHTINGS, Weighting

# The keywords that only limit the paper's model. The others change its parts.
LIMITS = ("shape", "lipschitz", "max_precision", "sigma")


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
    loss_weighting: str | Weighting | None = None
    ranking: str = "sign"
    lapse: bool = False
    bias: bool = False
    context: bool = False
    wealth: float | None = None
    fixed: Mapping[str, float] = field(default_factory=dict, hash=False)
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

    def changed(self, domain: Domain, **changes: Any) -> Self:
        """With other keywords, and without the fixed values of parameters that go."""
        unfixed = replace(self, **changes, fixed={})
        if not self.fixed:
            return unfixed
        names = {one.name for one in unfixed.model(domain).parameters}
        return replace(unfixed, fixed={k: x for k, x in self.fixed.items() if k in names})

    def with_formulas(self) -> Self:
        """For the MLE that guides a posterior: a formula stands in for a free weighting."""
        free = [name for name in ("weighting", "loss_weighting") if getattr(self, name) == "free"]
        if not free:
            return self
        kept = {name: value for name, value in self.fixed.items() if not name.startswith("waves")}
        return replace(self, fixed=kept, **dict.fromkeys(free, "prelec2"))  # type: ignore[arg-type]

    def check_searchable(self) -> None:
        if self.with_formulas() != self:
            raise InputError(
                "A 'free' weighting needs a prior, so the MLE cannot have one. Use fit_bayes or "
                "fit_population, or a formula such as 'prelec2'."
            )

    def __post_init__(self) -> None:
        check_option("shape", self.shape, SHAPES)
        check_option("noise", self.noise, LINKS)
        for name, kind in (("family", Family), ("weighting", Weighting)):
            if callable(part := getattr(self, name)) and not isinstance(part, kind):
                raise InputError(
                    f"To use a formula of your own as the {name}, give "
                    f"vb.{kind.__name__}(name, formula, parameters)."
                )
        if not isinstance(self.family, Family | None):
            check_option("family", self.family, FAMILIES)
        self._check_weightings()
        self._check_wealth()
        self._check_fixed()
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

    def _check_weightings(self) -> None:
        check_option("ranking", self.ranking, RANKINGS)
        for name in ("weighting", "loss_weighting"):
            if not isinstance(getattr(self, name), Weighting | None):
                check_option(name, getattr(self, name), WEIGHTINGS)
        if self.loss_weighting and not (self.weighting and self.ranking == "sign"):
            raise InputError(
                f"loss_weighting={self.loss_weighting!r} needs a weighting= for gains, and losses "
                "that are ranked apart; give weighting=, and leave out ranking='joint'."
            )
        if self.ranking == "joint" and not self.weighting:
            raise InputError("ranking='joint' is for probability weighting; give weighting= too.")

    def _check_wealth(self) -> None:
        if self.wealth is None:
            return
        if not is_number(self.wealth):
            raise InputError(f"wealth={self.wealth!r} is not a sum of money; give a number.")
        object.__setattr__(self, "wealth", float(self.wealth))
        if self.family in (None, "prospect"):
            raise InputError(
                f"wealth={self.wealth:g} is for family='crra', 'cara' or your own. A free-form "
                "curve has no need of it, and prospect theory values changes; leave it out."
            )

    def _check_fixed(self) -> None:
        if not (isinstance(self.fixed, Mapping) and all(map(is_number, self.fixed.values()))):
            raise InputError(
                f"fixed={self.fixed!r} needs a number for each name, as in {{'lambda': 1}}."
            )
        fixed = {name: float(value) for name, value in self.fixed.items()}
        for name in fixed.keys() & {"sigma", "precision"}:
            check_positive(f"fixed[{name!r}]", value := fixed.pop(name))
            if self.sigma is not None:
                raise InputError("The noise is fixed twice; give only sigma=.")
            object.__setattr__(self, "sigma", value if name == "sigma" else 1 / value)
        object.__setattr__(self, "fixed", fixed)
        for name in (one.name for one in EXTENSIONS):
            if not isinstance(on := getattr(self, name), bool | np.bool_):
                raise InputError(
                    f"{name}={on!r} must be True or False. To hold it at a value, give "
                    f"fixed={{{name!r}: value}}."
                )
            object.__setattr__(self, name, bool(on) or name in fixed)

    def model(self, domain: Domain) -> Model:
        """The model that these keywords stand for."""
        extensions = tuple(one for one in EXTENSIONS if getattr(self, one.name))
        if self.context and SHAPES[self.shape].may_fall:
            raise InputError(
                "context=True needs a utility that never falls; use shape='increasing'."
            )
        rule = ChoiceRule(LINKS[self.noise], extensions)
        model = Model(self._utility(domain), self._weighting(domain), rule)
        return replace(model, bounds=self._bounds(model))

    def _utility(self, domain: Domain) -> FreeForm | Parametric:
        if self.family is None:
            return FreeForm(SHAPES[self.shape], np.array(domain), self.lipschitz)
        wealth = self.wealth or 0.0
        if wealth and self.family == "cara":  # any wealth that covers the losses gives one curve
            wealth = max(wealth, -domain.low)
        if wealth and wealth + domain.low < 0:
            raise InputError(
                f"With wealth={wealth:g}, the outcome {domain.low:g} leaves less than nothing; "
                f"give a wealth of at least {-domain.low:g}."
            )
        if isinstance(self.family, Family):
            own = Parametric(self.family, domain, wealth)
            own.check()
            return own
        final = Domain(wealth + domain.low, wealth + domain.high)
        return Parametric(FAMILIES[self.family](final), domain, wealth)

    def _weighting(self, domain: Domain) -> RankDependence | None:
        gains, losses = (
            WEIGHTINGS[one] if isinstance(one, str) else one
            for one in (self.weighting, self.loss_weighting)
        )
        if gains is None:
            return None
        if losses is not None and domain.low >= 0:
            raise InputError(
                f"loss_weighting={losses.name!r} needs losses, and the domain is {domain}; "
                "leave it out."
            )
        return RankDependence(gains, losses, self.ranking == "sign", float(np.clip(0, *domain)))

    def _bounds(self, model: Model) -> dict[str, tuple[float, float]]:
        bounds = {}
        for name, value in self.fixed.items():
            model.parameter(name, "fixed=").check_value(value, f"fixed={{{name!r}: {value:g}}}")
            bounds[name] = (value, value)
        if self.sigma is not None:
            bounds["precision"] = (1 / self.sigma, 1 / self.sigma)
        elif self.max_precision is not None:
            lowest = min(PRECISION.bounds[0], self.max_precision / 2)
            bounds["precision"] = (lowest, self.max_precision)
        return bounds

    @property
    def parts(self) -> dict[str, Any]:
        """Where this is not the paper's model."""
        papers = Assumptions()
        given = {name: getattr(self, name) for name in KEYWORDS if name not in LIMITS}
        return {name: value for name, value in given.items() if value != getattr(papers, name)}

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
                        f"saved. Give it again in Python, as parts=[your_{keyword}]."
                    )
                keywords[keyword] = part = own[value["own"]]
                if not np.allclose(part.fingerprint(), value["values"], rtol=1e-6, atol=0):
                    raise InputError(
                        f"The {keyword} {part.name!r} in parts= is not the formula that was "
                        "fitted under that name. Give the original, or fit again."
                    )
        return cls(**keywords)

    def __str__(self) -> str:
        numbers = {k: v for k, v in vars(self).items() if isinstance(v, float)} | dict(self.fixed)
        parts = [
            name if value is True else f"{value} {name.replace('_', ' ')}"
            for name, value in self.parts.items()
            if name not in (*numbers, "fixed")
        ]
        shape = [] if self.family else [self.shape]
        return ", ".join(shape + parts + [f"{name}={value:g}" for name, value in numbers.items()])


KEYWORDS = [one.name for one in fields(Assumptions) if one.name != "reason"]


def keywords_in(arguments: dict[str, Any]) -> dict[str, Any]:
    """The assumptions that are given among a call's ``locals()``, or a command's options."""
    return {name: arguments[name] for name in KEYWORDS if arguments.get(name) is not None}
