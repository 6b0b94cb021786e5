"""Studies that ask about nothing over a wide range of outcomes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special

import vnm_bayes as vb
from vnm_bayes.model.prior import assumed, joint_prior
from vnm_bayes.model.slopes import GapSlopes, LogNormalSlopes
from vnm_bayes.population.hierarchy import Hierarchy

INNOVATIONS = arrays(float, 12, elements=st.floats(-3, 3))
POWERS = np.linspace(0.3, 1.1, 20)


def gap_study(answers=200):
    """Each person chooses between a gamble and a sure amount, which is never under 40."""
    tables = []
    for who, power in enumerate(POWERS):
        rng = np.random.default_rng(who)
        draws = rng.uniform([40, 70, 0.4], [70, 100, 0.95], (answers, 3)).round(2)
        questions = [({sure: 1}, {0: 1 - p, prize: p}) for sure, prize, p in draws]
        questions = vb.Choices.from_questions(questions, domain=(0, 100))
        own = vb.simulate(
            lambda x, r=power: (x / 100) ** r, sigma=0.03, questions=questions, seed=who
        )
        tables.append(own.to_frame().assign(person=who))
    return vb.read_choices(pd.concat(tables), domain=(0, 100))


CHOICES = gap_study()
PLAIN = LogNormalSlopes.on(CHOICES)
GAPS = GapSlopes.of(PLAIN, CHOICES)
IN_GAP = GAPS.shares[:, 0] > 0


def log_weights(slopes, innovations):
    return slopes.mean + slopes.departures({"innovations": innovations})


def test_the_gap_is_the_cells_below_the_least_outcome_despite_a_stray_question():
    assert IN_GAP.tolist() == (PLAIN.knots[2::4] < 40).tolist()
    stray = vb.Choices.from_questions([({10: 1}, {0: 0.5, 30: 0.5})], ["A"]).to_frame()
    more = vb.read_choices(pd.concat([CHOICES.to_frame(), stray.assign(person=0)]), domain=(0, 100))
    assert np.array_equal(GapSlopes.of(PLAIN, more).shares, GAPS.shares)


@given(INNOVATIONS, INNOVATIONS)
def test_the_log_of_a_gaps_total_is_linear(one, other):
    first, middle, last = (
        special.logsumexp(log_weights(GAPS, z)[IN_GAP]) for z in (one, (one + other) / 2, other)
    )
    assert middle == pytest.approx((first + last) / 2)


@given(INNOVATIONS)
def test_a_gaps_split_and_the_other_cells_are_as_for_one_person(innovations):
    changes = log_weights(GAPS, innovations) - log_weights(PLAIN, innovations)
    assert np.ptp(changes[IN_GAP]) < 1e-9 and changes[~IN_GAP] == pytest.approx(0, abs=1e-9)


def test_a_stated_curve_stays_the_centre():
    options = vb.Prior(curve=lambda x: (x / 100) ** 0.3), assumed(None, shape="increasing")
    alone = joint_prior(options[0], CHOICES, options[1])
    together = Hierarchy.of(CHOICES, "1", options[1], options[0]).prior
    centres = [one.values(np.zeros(one.size))["utility"] for one in (alone, together)]
    assert centres[1] == pytest.approx(centres[0])


@pytest.mark.slow
def test_the_curve_in_a_gap_settles_holds_the_truth_and_is_saved(tmp_path):
    from arviz_stats.base import array_stats

    population = vb.fit_population(CHOICES, seed=1, progress=False)
    points = np.array([10.0, 25.0])
    typical = population.typical.uncertainty.sample.curves(points)
    assert min(array_stats.ess(typical[..., i]) for i in range(2)) > 100
    bands = pd.concat(fit.band(points) for fit in population.values())
    truth = ((points / 100) ** POWERS[:, None]).ravel()
    assert ((bands["lower"] < truth) & (truth < bands["upper"])).mean() >= 0.8
    population.save(tmp_path / "study.nc")
    assert vb.load(tmp_path / "study.nc")[3].band(points).equals(population[3].band(points))
