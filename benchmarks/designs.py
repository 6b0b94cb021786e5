"""Race the question designs: python benchmarks/designs.py."""

import numpy as np
from common import CURVES, TOP, run_all, show, show_machine, truth

import vnm_bayes as vb

SIZES = [10, 30, 90, 180]
GRID = np.linspace(0, TOP, 11)


def grown(rule, questions, size):
    questions = list(questions)
    while len(questions) < size:
        questions.append(rule(vb.Choices.from_questions(questions, domain=(0, TOP)), outcomes=GRID))
    return vb.Choices.from_questions(questions)


def designs():
    least, low, high, most = (np.array([0.1, 1.6, 2, 3.85]) - 0.1) / 3.75 * TOP
    price_list = [({high: p, low: 1 - p}, {most: p, least: 1 - p}) for p in np.arange(1, 11) / 10]
    full_rank = grown(vb.null_space_question, [({TOP / 2: 1}, {0: 0.3, TOP: 0.7})], 10)
    return {
        "adaptive": "adaptive",
        "fixed": vb.design_questionnaire(SIZES[-1], domain=(0, TOP), seed=0),
        "random": "random",
        "Holt-Laury": vb.Choices.from_questions(price_list),
        "orthogonal": vb.orthogonal_design(GRID),
        "null space, then weakest": grown(vb.weakest_direction_question, full_rank, SIZES[-1]),
        "multi-round": vb.multi_round_design(17, GRID[::5]),
    }


def learn(name, design, sigma, curve):
    headline = sigma == 0.1 and name in ("adaptive", "random")
    plan = vb.plan_study(
        SIZES[:2] if name == "adaptive" else SIZES,  # an interview is short
        domain=(0, TOP),
        design=design,
        utility=truth(curve),
        sigma=sigma,
        people=8 if headline else 3,
        seed=list(CURVES).index(curve),
        progress=False,
    )
    return (
        plan.assign(design=name, sigma=sigma, squared=plan["error"] ** 2)
        .reset_index()
        .to_dict("records")
    )


def curves():
    cases = [
        (*design, sigma, curve)
        for design in designs().items()
        for sigma in (0.1, 0.3)
        for curve in CURVES
    ]
    means = run_all(learn, cases).groupby(["sigma", "design", "answers"], sort=False).mean()
    show("Root mean squared error in u", np.sqrt(means["squared"]).unstack().sort_index())
    show("Coverage of 90% bands", means["coverage"].unstack().xs("adaptive", level="design"))


if __name__ == "__main__":
    show_machine()
    curves()
