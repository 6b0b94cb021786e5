"""Where a posterior's curve may bend. Knots follow the outcomes asked about, never the answers."""

import numpy as np

from vnm_bayes.arrays import Floats, gaps
from vnm_bayes.data.choices import Choices
from vnm_bayes.model.curve import Curve

# The prior has one free bend or slope for each cell, and smooths it over the cell's segments.
CELLS, SEGMENTS = 13, 4
# However narrow it is, the gap between two outcomes counts for this share of an average one.
LEAST_GAP = 0.7


def knots_for(choices: Choices) -> Floats:
    """Knots that are closer near zero and among close outcomes. Zero is always a cell's end."""
    domain, stake = choices.domain, smallest_stake(choices)
    logs = np.linspace(np.arcsinh(domain.low / stake), np.arcsinh(domain.high / stake), 1001)
    outcomes = np.r_[domain.low, stake * np.sinh(logs[1:-1]), domain.high]
    shares = 0.7 * (outcomes - domain.low) / domain.width + 0.3 * np.linspace(0, 1, len(logs))
    ruler = stretched(Curve(outcomes, shares), choices)

    # The first cell is half as long, for curves that are very steep at the low end.
    ends = np.append(0, np.arange(CELLS) + 0.5) / (CELLS - 0.5)
    zero = ruler(np.array(0.0))
    nearest = 1 + np.abs(ends[1:-1] - zero).argmin()
    straddles = domain.low < 0 < domain.high
    if straddles:
        ends[nearest] = zero
    marks = np.interp(np.arange(CELLS * SEGMENTS + 1) / SEGMENTS, np.arange(CELLS + 1), ends)
    knots = np.interp(marks, ruler.values, ruler.knots)
    knots[[0, -1]] = domain
    if straddles:
        knots[nearest * SEGMENTS] = 0
    return np.asarray(knots)


def stretched(ruler: Curve, choices: Choices) -> Curve:
    """A map of the domain onto [0, 1], stretched wherever the outcomes crowd together."""
    domain = choices.domain
    asked = np.union1d(choices.outcomes, domain)
    # Outcomes that differ by little more than rounding would give segments of no width.
    asked = asked[gaps(asked) > 1e4 * domain.slack]
    asked[-1] = domain.high
    lengths = np.maximum(np.diff(ruler(asked)), LEAST_GAP / (len(asked) - 1))
    points = np.union1d(ruler.knots, asked)
    marks = np.interp(ruler(points), ruler(asked), np.append(0, lengths.cumsum()))
    return Curve(points, marks).normalised()


def smallest_stake(choices: Choices) -> float:
    """The size of outcome down to which curves are resolved near zero."""
    return max(choices.small_stake, 1e-6 * choices.domain.width)
