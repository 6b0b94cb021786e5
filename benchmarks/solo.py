"""The sections of speed.py that have no peer."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from common import (
    SEED,
    TOP,
    market,
    person,
    simulated_study,
)
from timing import timed

import vnm_bayes as vb


def calls(answers, outcomes, folder):
    """A call of each feature that has no peer."""
    choices = person("square root", answers, seed=SEED, outcomes=outcomes)
    fit = vb.fit_mle(choices, shape="concave")
    draws = vb.fit_bayes(choices, shape="concave", seed=1, progress=False)
    other, gamble, domain = (
        vb.fit_mle(choices, shape="increasing"),
        vb.Lottery({0: 0.5, TOP: 0.5}),
        (0, TOP),
    )
    invest = partial(
        vb.optimize_portfolio, draws, market(answers, 8), wealth=40_000, outcomes="wealth"
    )
    grid, saved, chosen = np.unique(choices.outcomes), Path(folder, "fit.nc"), invest()
    people = vb.fit_each(simulated_study([0.6], SEED, outcomes // 2, 100)[0])

    def interview():
        talk = vb.Interview(domain, seed=1)
        for _ in range(outcomes):
            a, b = talk.ask()
            talk.answer("A" if a.mean > b.mean else "B")
        return vb.interview_widget(talk)

    return {
        "random_questions, simulate": lambda: person("linear", answers),
        "fit_mle, probit": lambda: vb.fit_mle(choices, noise="probit"),
        "fit_mle, prelec, and summary": lambda: vb.fit_mle(choices, weighting="prelec").summary(),
        "fit_mle, and its band at 50 points": lambda: vb.fit_mle(choices, shape="concave").band(
            np.linspace(0, TOP, 52)[1:-1]
        ),
        "fit_bayes": lambda: vb.fit_bayes(choices, seed=1, progress=False),
        "pymc_model": lambda: vb.pymc_model(choices),
        "summary, of both": lambda: (fit.summary(), draws.summary()),
        "predict, to_datatree": lambda: (draws.predict(), draws.to_datatree()),
        "side_by_side": lambda: vb.side_by_side({"MLE": fit, "Posterior": draws}),
        "save, load": lambda: (draws.save(saved), vb.load(saved)),
        "confidence_set, and its band": lambda: vb.confidence_set(fit).band(),
        "error_bounds, identification": lambda: (vb.error_bounds(fit), vb.identification(fit)),
        "calibration, surprises": lambda: (vb.calibration(fit), vb.surprises(fit)),
        "compare, of two MLEs": lambda: vb.compare({1: fit, 2: other}),
        "prior_draws, prior_predictive": lambda: (
            vb.prior_draws(grid, domain=choices),
            vb.prior_predictive(choices),
        ),
        "prior_sensitivity": lambda: vb.prior_sensitivity(draws),
        "optimize_portfolio, worst-case and tail": lambda: [
            invest(criterion=one) for one in ("worst-case", "tail")
        ],
        "Portfolio.summary, preference_at_risk": lambda: (
            invest().summary(),
            vb.preference_at_risk(fit, gamble),
        ),
        "Interview, interview_widget": interview,
        "design_questionnaire": lambda: vb.design_questionnaire(outcomes, domain=domain, seed=1),
        "plan_study": lambda: vb.plan_study(
            [outcomes], domain=domain, people=5, seed=1, progress=False
        ),
        "score_questions, and the paper's four rules": lambda: (
            vb.score_questions(choices),
            vb.weakest_direction_question(choices),
            vb.null_space_question(vb.orthogonal_design(grid)[1:]),
            vb.multi_round_design(2, grid),
        ),
        "plot_utility, of both": lambda: vb.plot_utility([fit, draws]),
        "seven other plots": lambda: (
            vb.plot_calibration(fit),
            vb.plot_maximisers(fit),
            vb.plot_prior(choices),
            vb.plot_prior_predictive(choices),
            vb.plot_weights(chosen),
            vb.plot_wealth(chosen),
            vb.plot_population(people),
            plt.close("all"),
        ),
    }


def unmatched():
    with tempfile.TemporaryDirectory() as folder:
        small, large = calls(200, 20, folder), calls(5000, 100, folder)
        for name in small:
            small[name]()  # waits for imports
            yield f"{name}: 200 answers", {"ours": timed(small[name])[0]}
            yield f"{name}: 5,000 answers", {"ours": timed(large[name])[0]}


def scaling():
    sizes = [(10_000, 500), (100_000, 500), (1_000_000, 500), (20_000, 10_000)]
    for answers, outcomes in sizes:
        choices = person("square root", answers, seed=SEED, outcomes=outcomes)
        for shape in ("concave", "increasing"):
            fit = partial(vb.fit_mle, choices, shape=shape)
            taken = min(timed(fit, 0.3)[0] for _ in range(2))
            tracemalloc.start()
            fit()
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            yield (
                f"fit_mle: {answers:,} answers, {outcomes:,} outcomes, {shape}",
                {"ours": taken, "MB": peak},
            )
