"""What reports say. browser_tests/ has how they look."""

import re
import string
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import flags_allowed

import vnm_bayes as vb
from vnm_bayes.cli.arguments import parser
from vnm_bayes.report import findings
from vnm_bayes.report.advice import SHARED, for_commands
from vnm_bayes.report.numbers import Estimate
from vnm_bayes.report.people import people_rows
from vnm_bayes.result.flags import MESSAGES


def found(utility, sigma=5):
    questions = vb.random_questions(20_000, outcomes=range(-40, 101, 10), domain=(-40, 100), seed=1)
    choices = vb.simulate(utility, sigma=sigma, questions=questions, seed=1)
    fit = vb.fit_mle(choices)
    return findings.attitudes(fit, fit.summary([]), "this person", 0.9)


@flags_allowed
@pytest.mark.slow
def test_the_verdicts_are_true_of_simulated_people():
    risk, loss = found(lambda x: np.minimum(x, 2 * x))
    assert (risk.verdict, loss.verdict) == ("Clearly risk averse.", "Clearly loss averse.")
    # An even chance of -40 or 100 has the utility 10, and losing 20 is offset by gaining 40.
    assert "even chance of -40 or 100, which averages 30" in risk.text
    assert float(re.search(r"as much as (\S+)", risk.text)[1]) == pytest.approx(10, abs=4)
    assert float(re.search(r"gain of (\S+) times", loss.text)[1]) == pytest.approx(2, abs=0.3)
    verdicts = [one.verdict for one in found(lambda x: np.maximum(x, x / 3))]
    assert verdicts == ["Clearly risk seeking.", "Not loss averse."]
    assert [one.verdict for one in found(abs, sigma=1e6)] == ["Nothing reliable was found."]


@pytest.mark.parametrize(
    ("numbers", "value", "interval"),
    [
        ((2.117e-08, 0, 0.31), "0", "0 to 0.31"),
        ((-1e-9, -1e-9, 12345.6), "0", "0 to 12,346"),
        ((4.26e-05, 1e-05, 8e-05), "0.0000426", "0.00001 to 0.00008"),
        ((np.inf, 2.5, np.inf), "no limit", "2.5 or more"),
        ((np.nan, 0, 100), "not known", "0 to 100"),
    ],
)
def test_numbers_for_readers(numbers, value, interval):
    assert (Estimate(*numbers).value, Estimate(*numbers).interval) == (value, interval)


@given(st.tuples(*[st.floats()] * 3))
def test_no_number_is_shown_as_code(numbers):
    one = Estimate(*numbers)
    assert not re.search(r"nan|inf|\de|-0(?![.\d])", f"{one.value} {one.interval}")


def test_flagged_people_come_first_with_their_intervals():
    table = pd.DataFrame(
        {"r": [1, 2, 3], "r lower": 0, "r upper": [4, 5, 6], "flags": ""}, index=list("xyz")
    )
    tables = {
        "posterior": table.assign(flags=["", "", "reversed"]),
        "MLE": table.assign(flags=["", "separated", ""]),
    }
    rows = people_rows(tables)["r"]
    assert [row.person for row in rows] == ["z", "y", "x"]
    assert rows[0][1:] == (["posterior: reversed"], True, [(3, 0, 6), (3, 0, 6)])


@pytest.mark.parametrize("code", MESSAGES)
def test_advice_can_be_followed_on_the_command_line(code):
    message = string.Formatter().vformat(MESSAGES[code], (), defaultdict(int))
    for advice in (for_commands(code, one) for one in (message, SHARED.get(code, message))):
        assert not re.search(r"\w=|fit_|more draws|wider prior", advice)
        for option in re.findall(r"--[\w-]+(?: \w+)?", advice):
            value = [] if " " in option else ["1"]
            parser().parse_args(["fit", "choices.csv", *option.split(), *value])
