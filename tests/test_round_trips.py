"""Results keep their meaning when they pass from one function to another."""

import numpy as np
from reference import flags_allowed

import vnm_bayes as vb

QUESTIONS = vb.random_questions(200, outcomes=12, domain=(0, 100), seed=1)


def test_an_exported_posterior_comes_back_with_its_model():
    choices = vb.simulate(np.sqrt, sigma=0.7, questions=QUESTIONS, seed=1)
    fit = vb.fit_bayes(choices, family="crra", weighting="prelec", seed=1, progress=False)
    again = vb.from_pymc(fit.to_datatree(), choices)
    assert again.assumptions == fit.assumptions
    np.testing.assert_allclose(again.predict(), fit.predict(), atol=1e-9)


@flags_allowed
def test_a_bootstrap_of_separated_answers_does_not_collapse(tmp_path):
    choices = vb.simulate(np.sqrt, sigma=1e-6, questions=QUESTIONS[:25], seed=1)
    mle = vb.fit_mle(choices, shape="concave")
    vb.bootstrap(mle, replicates=50, seed=1).save(tmp_path / "fit.nc")
    fit = vb.load(tmp_path / "fit.nc")
    assert fit.precision_interval().upper == np.inf
    assert fit.expected_utility({25: 1}).lower <= 0.5 <= fit.expected_utility({25: 1}).upper
