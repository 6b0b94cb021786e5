"""Who is in a study, and the model that a call's keywords give them."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import ArrayLike

from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.errors import InputError, warn
from vnm_bayes.model.prior import Beliefs, Prior, assumed
from vnm_bayes.population.hierarchy import Hierarchy

MOST_GROUPS = 20


def study_model(
    choices: Choices,
    formula: str | None,
    by: str | None,
    domain: ArrayLike | None,
    prior: Beliefs,
    keywords: dict[str, Any],
) -> tuple[Choices, Hierarchy]:
    """The choices on their domain, and the hierarchy for those of them that have answers."""
    check_choices(choices)
    if not isinstance(prior, Prior | None):
        raise InputError(
            f"prior= is a {type(prior).__name__}; for a population give vb.Prior(...)."
        )
    assumptions = assumed(prior, **keywords)
    assumptions = assumptions.shaped("increasing", "most studies have people who like risk")
    everyone = choices if domain is None else choices.on_domain(domain)
    answers = everyone[everyone.answered]
    if len(answers.rows_by_person()) < 2:
        raise InputError(
            f"A population needs answers from at least 2 people, not {len(answers.people)}; for "
            "one person, use fit_bayes."
        )
    if by is not None:
        _check_groups(answers, by, formula)
    hierarchy = Hierarchy.of(answers, formula_of(formula, by), assumptions, prior)
    if silent := sorted(set(everyone.people) - set(answers.people), key=str):
        warn(f"Left out, as they gave no answers, are the people named {listed(silent)}.")
    return everyone, hierarchy


def formula_of(formula: str | None, by: str | None) -> str:
    if by is not None:
        return f"C(`{by}`)"
    return "1" if formula is None else formula


def _check_groups(answers: Choices, by: str, formula: str | None) -> None:
    if not isinstance(by, str):
        raise InputError(f"by={by!r} is not a column's name; for several columns, use formula=.")
    if formula is not None:
        raise InputError(f"Give by= or formula=, not both; add C({by}) to the formula instead.")
    column = answers.column(by)
    if column.notna().all() and not 1 < column.nunique() <= MOST_GROUPS:
        raise InputError(
            f"by={by!r} needs a column with 2 to {MOST_GROUPS} values, not {column.nunique():,}. "
            "For a continuous one, use formula=."
        )


def listed(people: list[Hashable]) -> str:
    more = f" and {len(people) - 5:,} more" if len(people) > 5 else ""
    return ", ".join(map(str, people[:5])) + more
