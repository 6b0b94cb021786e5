"""MLEs of every kind, against the values that version 0.2.0 gave.

To record a new case, run this file as a script with a release whose values are trusted.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from reference import flags_allowed, person

import vnm_bayes as vb

GOLDEN = Path(__file__).parent / "saved" / "golden.json"
MIXED, WEALTH = {"domain": (-60, 100)}, {"domain": (20_000, 90_000), "power": 0.6}
CRRA, CARA, PRELEC = {"family": "crra"}, {"family": "cara"}, {"weighting": "prelec"}
PRELEC |= {"ranking": "joint"}  # as version 0.2.0 ranked
# The keywords of the simulated person, and those of the fit.
CASES = {
    "concave": ({}, {}),
    "concave, mixed": (MIXED, {}),
    "increasing": ({"power": 1.4}, {"shape": "increasing"}),
    "convex": ({"power": 1.5}, {"shape": "convex"}),
    "s-shaped": (MIXED | {"power": 1}, {"shape": "s-shaped"}),
    "free": ({}, {"shape": "free"}),
    "lipschitz": ({}, {"lipschitz": 0.02}),
    "capped": ({}, {"max_precision": 5}),
    "fixed sigma": ({}, {"sigma": 0.2}),
    "separated": ({"answers": 25, "sigma": 1e-4}, {}),
    "linear": ({"power": 2}, {}),
    "probit": ({}, {"noise": "probit"}),
    "prelec": ({}, PRELEC),
    "prelec, increasing, mixed": (MIXED, PRELEC | {"shape": "increasing"}),
    "prelec, fixed sigma": ({}, PRELEC | {"sigma": 0.15}),
    "prelec, lipschitz": ({}, PRELEC | {"lipschitz": 0.02}),
    "crra": ({}, CRRA),
    "crra, risk seeking": ({"power": 1.8}, CRRA),
    "crra, wealth": (WEALTH, CRRA),
    "crra, mixed": (MIXED, CRRA),
    "crra, losses only": ({"domain": (-80, 0)}, CRRA),
    "crra, noisy": ({"answers": 60, "sigma": 0.4}, CRRA),
    "crra, separated": ({"answers": 25, "sigma": 1e-4}, CRRA),
    "crra, capped": (MIXED, CRRA | {"max_precision": 5}),
    "crra, probit": ({}, CRRA | {"noise": "probit"}),
    "crra, prelec": ({}, CRRA | PRELEC),
    "crra, prelec, mixed": (MIXED, CRRA | PRELEC),
    "cara": (WEALTH, CARA),
    "cara, mixed": (MIXED, CARA),
    "cara, prelec, fixed sigma": ({}, CARA | PRELEC | {"sigma": 0.15}),
}

# Version 0.2.0 had no test of a stated shape, and none against chance.
LATER_FLAGS = {"linear": ["shape_rejected"], "crra, noisy": ["no_signal"]}
# Nor did it simulate a cut-off for the noisy end of the interval, where a curve overfits.
SIMULATED_CUT_OFF = {"increasing", "free", "separated"}


def values_of(case):
    people, options = CASES[case]
    options = options if "family" in options else {"shape": "concave"} | options
    fit = vb.fit_mle(person(**people, seed=list(CASES).index(case)), **options)
    return {
        "flags": sorted(fit.flags),
        "log_likelihood": fit.log_likelihood,
        "predictions": fit.predict()[:10].tolist(),
        "summary": {
            name: row.tolist() for name, row in fit.summary(fit.domain.quartiles).iterrows()
        },
    }


@flags_allowed
@pytest.mark.parametrize("case", CASES)
def test_the_golden_values_hold(case):
    found, golden = values_of(case), json.loads(GOLDEN.read_text())[case]
    assert found["flags"] == sorted(golden["flags"] + LATER_FLAGS.get(case, []))
    assert found["log_likelihood"] == pytest.approx(golden["log_likelihood"], abs=1e-4)
    assert found["predictions"] == pytest.approx(golden["predictions"], abs=2e-3)
    assert list(found["summary"]) == list(golden["summary"])
    for name, expected in golden["summary"].items():
        # Ends that were searched for were found on 13 slices, to about 1% of the width.
        width = np.ptp([end for end in expected if np.isfinite(end)])
        row = found["summary"][name]
        if case in SIMULATED_CUT_OFF and name == "precision":
            assert 0 <= row.pop(1) <= expected.pop(1)
        if case in SIMULATED_CUT_OFF and name == "sigma":
            assert row.pop(2) >= expected.pop(2)
        assert row == pytest.approx(expected, abs=0.015 * width + 1e-9, nan_ok=True), name


if __name__ == "__main__":
    known = json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}
    lines = (f'"{case}": {json.dumps(known.get(case) or values_of(case))}' for case in CASES)
    GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
