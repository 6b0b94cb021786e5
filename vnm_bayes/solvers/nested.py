"""Search a model from the maxima of the models nested in it, so that it never ends below them."""

from dataclasses import replace

from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.model import Model
from vnm_bayes.model.ranking import LOSS
from vnm_bayes.model.rules import EXTENSIONS
from vnm_bayes.model.trials import Trials
from vnm_bayes.solvers.extended import ExtendedSearch, precision_limit
from vnm_bayes.solvers.free_form import FreeFormSearch
from vnm_bayes.solvers.parametric import ParametricSearch
from vnm_bayes.solvers.search import Point, Search

# The family or weighting that each becomes when its further parameter is neutral.
SPECIAL_CASES = {"prospect": "crra", "prelec2": "prelec"}

# The searches made on one set of answers, by their assumptions and whether sides were merged.
type Solved = dict[tuple[Assumptions, bool], tuple[Search, list[Point]]]


def search_for(model: Model, trials: Trials) -> Search:
    if not model.free_form:
        return ParametricSearch(model, trials)
    if _has_lapses(model):
        return ExtendedSearch(model, trials, precision_limit=precision_limit(model, trials))
    return (ExtendedSearch if model.rule.extensions else FreeFormSearch)(model, trials)


def maxima(
    assumptions: Assumptions, choices: Choices, solved: Solved
) -> tuple[Search, list[Point]]:
    """A model's search, and the local maxima that it finds, best first. It adds to `solved`."""
    model = assumptions.model(choices.domain)
    if (assumptions, symmetric := model.rule.symmetric) in solved:
        return solved[assumptions, symmetric]
    outer = search_for(model, model.compile(choices))

    def nested(own: Assumptions) -> tuple[Search, list[Point]]:
        if (own, symmetric) not in solved:
            model = own.model(choices.domain)
            search = (
                replace(outer, model=model)
                if _has_lapses(model)
                else search_for(model, outer.trials)
            )
            solved[own, symmetric] = solve(own, search)
        return solved[own, symmetric]

    def solve(own: Assumptions, search: Search) -> tuple[Search, list[Point]]:
        simpler = _simpler(own, choices.domain)
        # One that drops a fixed parameter is not nested, and is only better than no start.
        simpler = [one for one in simpler if one.fixed == own.fixed] or simpler
        seeds = [_carried(*nested(one), search) for one in simpler]
        return search, search.maxima(sorted(seeds, key=lambda seed: -seed.value)[:1])

    return solved.setdefault((assumptions, symmetric), solve(assumptions, outer))


def _has_lapses(model: Model) -> bool:
    return any(one.name == "lapse" and one.bounds[1] for one in model.parameters)


def _simpler(own: Assumptions, domain: Domain) -> list[Assumptions]:
    """The models with one part fewer, or with one part replaced by its special case."""
    changes: list[dict[str, object]] = [
        {one.name: False} for one in EXTENSIONS if getattr(own, one.name)
    ]
    for name in ("family", "weighting", "loss_weighting"):
        if isinstance(part := getattr(own, name), str) and part in SPECIAL_CASES:
            changes.append({name: SPECIAL_CASES[part]})
    if own.loss_weighting:
        changes.append({"loss_weighting": None})
    elif own.weighting:
        changes.append({"weighting": None, "ranking": "sign"})
    return [own.changed(domain, **change) for change in changes]


def _carried(source: Search, peaks: list[Point], search: Search) -> Point:
    """A smaller model's best person, in a larger model."""
    known = source.values(peaks[0].coordinates)
    values = {
        one.name: known.get(one.name, known.get(one.name.removesuffix(LOSS), one.neutral))
        for one in search.parameters
    }
    return peaks[0]._replace(coordinates=search.coordinates(values).clip(*search.bounds))
