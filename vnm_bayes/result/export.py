"""Draws as the groups that ArviZ reads."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import InputError
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.preferences import Preferences
from vnm_bayes.model.trials import Trials

SAMPLE = ("chain", "draw")
# Repeated answers get an entry each, unless that makes more than so many, and so many a row.
MOST_ENTRIES, MOST_ENTRIES_A_ROW = 2000, 4
# The pointwise log-likelihood takes 8 bytes for each draw and answer.
MOST_CELLS = 400_000_000
PRIOR_DRAWS = 1000


def by_draw(arrays: Mapping[str, np.ndarray], *further: str) -> xr.Dataset:
    """Arrays of shape (chains, draws, ...). A further axis is named after its array by default."""
    variables = {
        name: ((*SAMPLE, *(further or [f"{name}_index"]))[: array.ndim], array)
        for name, array in arrays.items()
    }
    group = xr.Dataset(variables)
    return group.assign_coords({name: np.arange(size) for name, size in group.sizes.items()})


def parameters(people: Preferences, outcomes: Floats) -> xr.Dataset:
    """Utility at `outcomes`, its slope on the segment that starts at each, and the parameters."""
    utility = people.model.utility
    ends = np.union1d(outcomes, utility.knots[[0, -1]])
    heights = np.broadcast_to(utility(ends, people.values), (*people.shape, len(ends)))
    rises = np.diff(heights)
    # A slope near zero would otherwise be rounding noise.
    slopes = rises * (np.abs(rises) > 1e-14) / np.diff(ends)
    curves = xr.Dataset(
        {
            "utility": ((*SAMPLE, "outcome"), heights[..., np.searchsorted(ends, outcomes)]),
            "slopes": ((*SAMPLE, "segment"), slopes),
        },
        {"outcome": outcomes, "segment": ends[:-1]},
    )
    named = {name: value for name, value in people.values.items() if name != "utility"}
    return curves.merge(by_draw(named))


def entries(choices: Choices) -> Choices:
    """One for each answer, so that leaving one out keeps its repeats; or else one for each row."""
    answered = choices[choices.answered]
    few = answered.n_answers <= max(MOST_ENTRIES, MOST_ENTRIES_A_ROW * len(answered))
    return answered.one_by_one() if few else answered


def observed(choices: Choices) -> xr.Dataset:
    """The share of each entry's answers that chose A, and any counts."""
    rows = entries(choices)
    variables = {"choice": rows.answers if (rows.answers % 1).any() else rows.answers.astype(int)}
    if (rows.counts != 1).any():
        variables["count"] = rows.counts
    return xr.Dataset(
        {name: ("answer", values) for name, values in variables.items()},
        {"answer": np.arange(len(rows))},
    )


def answer_groups(people: Preferences, choices: Choices) -> dict[str, xr.Dataset]:
    """The pointwise log-likelihood, and one predicted answer for each draw and entry."""
    trials, draws = Trials.asked(entries(choices)), people.size
    if draws * len(trials) > MOST_CELLS:
        raise InputError(
            f"The log-likelihood of {len(trials):,} answers under {draws:,} draws would take "
            f"{8e-9 * draws * len(trials):.1f} GB. Leave it out with pointwise=False."
        )
    pointwise = np.empty((*people.shape, len(trials)))
    for block in trials.blocks(people.size):
        pointwise[..., block] = people.model.log_likelihood(people.values, trials[block])
    # az.loo refuses an answer whose likelihood never varies, as between two equal lotteries.
    constant = np.ptp(pointwise, axis=(0, 1)) < 1e-9
    pointwise[..., constant] -= np.linspace(0, 1e-9, draws).reshape(*people.shape, 1)
    return {
        "log_likelihood": by_draw({"choice": pointwise}, "answer"),
        "posterior_predictive": _predictive(people, trials),
    }


def prior_groups(
    prior: JointPrior, outcomes: Floats, choices: Choices | None
) -> dict[str, xr.Dataset]:
    """Draws from the prior, and their answers to any choices."""
    normals = np.random.default_rng(0).standard_normal((1, PRIOR_DRAWS, prior.size))
    people = Preferences(prior.model, prior.values(normals))
    groups = {"prior": parameters(people, outcomes)}
    if choices is not None:
        groups["prior_predictive"] = _predictive(people, Trials.asked(entries(choices)))
    return groups


def _predictive(people: Preferences, trials: Trials) -> xr.Dataset:
    answers, rng = np.empty((*people.shape, len(trials)), np.int8), np.random.default_rng(0)
    for block in trials.blocks(people.size):
        answers[..., block] = people.model.simulate(people.values, trials[block], rng)
    return by_draw({"choice": answers}, "answer")
