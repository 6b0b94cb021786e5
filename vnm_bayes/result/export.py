"""A fit as the DataTree that ArviZ reads."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.result.draws import Draws

if TYPE_CHECKING:
    from vnm_bayes.result.fit import Fit

# With their slopes and the precision, this many stay within ArviZ's limit of 40 panels a figure.
MOST_OUTCOMES = 18
SAMPLE = ("chain", "draw")


def to_datatree(fit: "Fit", outcomes: ArrayLike | None) -> xr.DataTree:
    points = (
        shown_outcomes(fit.choices, MOST_OUTCOMES - len(fit.uncertainty.estimates))
        if outcomes is None
        else fit.domain.check(outcomes)
    )
    points = np.unique(points)
    # One entry for each answer, so that leaving one out does not leave out its repeats.
    choices = fit.choices.one_by_one()
    answers, counts, by_answer = (
        choices.answers,
        choices.counts,
        {"answer": np.arange(len(choices))},
    )
    groups = {
        "estimate": xr.Dataset(
            {"utility": ("outcome", fit.utility(points)), "precision": fit.precision},
            {"outcome": points},
        ),
        "observed_data": xr.Dataset({"choice": ("answer", answers)}, by_answer),
    }
    if isinstance(draws := fit.uncertainty, Draws):
        by_sample = dict(zip(SAMPLE, map(np.arange, draws.precisions.shape), strict=True))
        chooser = draws.prior.chooser
        margins = chooser.margins(draws.traits, chooser.features(choices))
        pointwise = chooser.noise.log_likelihood(margins, answers * counts, counts)
        # az.loo refuses an answer whose likelihood never varies, as between two equal lotteries.
        still = np.ptp(pointwise, axis=(0, 1)) < 1e-9
        pointwise[..., still] -= np.linspace(0, 1e-9, draws.precisions.size).reshape(
            *draws.precisions.shape, 1
        )
        statistics = {name: (SAMPLE, values) for name, values in draws.statistics.items()}
        groups |= {
            "posterior": posterior(draws, points).assign_coords(by_sample),
            "sample_stats": xr.Dataset(statistics, by_sample),
            "log_likelihood": xr.Dataset(
                {"choice": ((*SAMPLE, "answer"), pointwise)}, by_sample | by_answer
            ),
            "log_prior": xr.Dataset({"weights": (SAMPLE, draws.log_prior)}, by_sample),
        }
    return xr.DataTree.from_dict(groups)


def shown_outcomes(choices: Choices, most: int = MOST_OUTCOMES) -> Floats:
    """Outcomes that were asked about, without the ends, where utility does not vary."""
    asked = np.unique(choices.outcomes)
    inner = asked[(asked > choices.domain.low) & (asked < choices.domain.high)]
    if not inner.size:
        return np.array([sum(choices.domain) / 2])
    return np.unique(inner[np.linspace(0, len(inner) - 1, most).round().astype(int)])


def posterior(draws: Draws, outcomes: Floats) -> xr.Dataset:
    """Utility at `outcomes`, its slope on the segment that starts at each, and the precision."""
    chooser, ends = draws.prior.chooser, np.union1d(outcomes, draws.prior.domain)
    curves = chooser.theta(chooser.pinned(draws.traits, 1.0), ends)
    # A slope near zero would otherwise be rounding noise.
    slopes = curves.slopes * (np.diff(curves.values) > 1e-14)
    return xr.Dataset(
        {
            "utility": ((*SAMPLE, "outcome"), curves(outcomes)),
            "slopes": ((*SAMPLE, "segment"), slopes),
            "precision": (SAMPLE, draws.precisions),
            **{name: (SAMPLE, values) for name, values in draws.reported.items()},
        },
        {"outcome": outcomes, "segment": ends[:-1]},
    )
