"""Default fits of people unlike the model: python benchmarks/defaults.py [SECTION ...]."""

import numpy as np
import pandas as pd
from common import CURVES, TOP, coverage, person, run_all, run_sections, show, truth
from scipy import special

import vnm_bayes as vb

GAINS, MIXED = (0, TOP), (-TOP / 2, TOP / 2)


def on_unit_range(curve, domain):
    low, high = curve(np.array(domain) / TOP)
    return lambda x: (curve(x / TOP) - low) / (high - low)


def prospect(gains, losses, aversion):
    return lambda x: np.where(x < 0, -aversion * np.abs(x) ** losses, np.abs(x) ** gains)


UNLIKE = {
    "power 1.2": (lambda x: x**1.2, GAINS),
    "power 1.5": (lambda x: x**1.5, GAINS),
    "S-shaped": (prospect(0.7, 0.7, 2), MIXED),
    "convex on losses": (prospect(1, 0.6, 1), (-TOP, 0)),
    "loss aversion 0.6": (prospect(1, 1, 0.6), MIXED),
    "convex, then concave": (lambda x: special.expit(8 * (x - 0.4)), GAINS),
    "concave, then convex": (lambda x: x + 0.12 * np.sin(2 * np.pi * x), GAINS),
}


def default_coverage(title, people, runs):
    tables = {
        name: coverage(utility, 300, 0.1, runs, seed, domain).to_frame()
        for seed, (name, (utility, domain)) in enumerate(people.items())
    }
    table = pd.concat(tables)[["coverage", "coverage_se", "width"]].unstack()
    table.loc["mean"] = table.mean()
    show(title, table)


def unlike():
    people = {name: (on_unit_range(*one), one[1]) for name, one in UNLIKE.items()}
    default_coverage("90% bands with no keywords: people who are not concave", people, 30)


def concave():
    people = {name: (truth(name), GAINS) for name in CURVES}
    default_coverage("90% bands with no keywords: concave people", people, 20)


def kept_concave():
    def chosen(curve, seed):
        shape = vb.fit_mle(person(curve, 300, seed=seed)).assumptions.shape
        return [{"curve": curve, "concave": shape == "concave"}]

    rows = run_all(chosen, [(curve, seed) for curve in CURVES for seed in range(100)])
    table = rows.groupby("curve", sort=False).mean()
    table.loc["all but linear"] = table.drop("linear").mean()
    show("Share of default fits that are concave", table)


def guessers():
    def flagged(curve, answers, seed):
        people = {
            "guesser": person(curve, answers, sigma=1e9, seed=seed),
            "attentive": person(curve, answers, seed=seed),
        }
        flags = {name: "no_signal" in vb.fit_mle(one).flags for name, one in people.items()}
        return [{"answers": answers, **flags}]

    cases = [(curve, n, seed) for curve in CURVES for n in (100, 300) for seed in range(50)]
    show("Share flagged no_signal", run_all(flagged, cases).groupby("answers").mean())


def pooled(people=25, answers=60):
    """The truth is the curve that pooling finds in a great many people."""
    questions = vb.random_questions(answers, outcomes=8, domain=(0, 100), seed=0)

    def crowd(size, rng):
        tables = [
            vb.simulate(lambda x, p=power: (x / 100) ** p, sigma=0.1, questions=questions, seed=rng)
            .to_frame()
            .assign(person=who)
            for who, power in enumerate(rng.lognormal(-0.6, 0.7, size))
        ]
        return vb.read_choices(pd.concat(tables)).pooled()

    limit = vb.fit_mle(crowd(4000, np.random.default_rng(0)), shape="increasing")
    study = vb.coverage_study(
        lambda _, rng: crowd(people, rng),
        questions,
        utility=limit.utility,
        outcomes=np.unique(questions.outcomes)[1:-1],
        runs=100,
        seed=0,
    )
    show(f"90% bands of {people} unlike people, pooled", study.to_frame())


def noise():
    tables = {
        name: vb.coverage_study(
            truth(name),
            vb.Interview(GAINS),
            sigma=0.1,
            methods=["mle"],
            answers=[20, 60],
            runs=12,
            seed=seed,
        ).to_frame(by_quantity=True)
        for seed, name in enumerate(CURVES)
    }
    rows = pd.concat(tables).xs("precision", level="quantity")
    table = rows.groupby("answers")[["coverage"]].mean()
    show("The MLE's 90% interval for the noise, after an interview", table)


if __name__ == "__main__":
    run_sections(unlike, concave, kept_concave, guessers, pooled, noise)
