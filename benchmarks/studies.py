"""Whole studies: python benchmarks/studies.py [SECTION ...].

STUDIES=narps,tom2007 keeps to some of them. With FITS=folder, fits are saved there and used again.
"""

import os
import resource
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from common import STUDIES, quiet, run_sections, show, study
from scipy import special
from timing import timed

import vnm_bayes as vb

ALL_PARTS = {"weighting": "prelec", "lapse": True, "bias": True, "context": True}
# By label: the file, and the keywords of its fit.
CASES = {name: (name, {}) for name in ("bland2026", *STUDIES, "pedroni2017")} | {
    "andersen2008": ("andersen2008", {"formula": "female"}),
    "frydman_jin2022": ("frydman_jin2022", {}),
    "frydman_jin2022 paired": ("frydman_jin2022", {"by": "high"}),
    "frydman_jin2022 paired crra": ("frydman_jin2022", {"by": "high", "family": "crra"}),
    "garcia2022 concave": ("garcia2022", {"shape": "concave"}),
    "rieskamp2008 all parts": ("rieskamp2008", ALL_PARTS),
    "zhou_hey2018 all parts": ("zhou_hey2018", ALL_PARTS),
}
MODELS = {"paper's": {}, "all parts": ALL_PARTS, "prospect": ALL_PARTS | {"family": "prospect"}}


def chosen(labels):
    wanted = os.environ.get("STUDIES")
    return list(labels) if wanted is None else [one for one in wanted.split(",") if one in labels]


def fitted(label, seed=1):
    """A default fit, and the seconds that it took, if it was not saved before."""
    name, options = CASES[label]
    path = Path(os.environ["FITS"], f"{label} {seed}.nc") if "FITS" in os.environ else None
    if path and path.exists():
        return vb.load(path), np.nan
    choices, start = study(name), time.perf_counter()
    population = vb.fit_population(choices, **options, seed=seed)
    seconds = time.perf_counter() - start
    if path:
        population.save(path)
    return population, seconds


def settling():
    for label in chosen(CASES):
        population, seconds = fitted(label)
        row = {"people": len(population), "seconds": seconds, **population.details}
        row["to_frame seconds"] = timed(population.to_frame)[0] / 1000
        row["peak GB so far"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        show("A default fit", pd.DataFrame([row | {"flags": [*population.flags]}], [label]))


def scaling():
    """Every tenth person of a study."""
    for name in chosen(["narps", "cappelen2019"]):
        choices = study(name)
        tenth = choices.select(person=choices.people[::10])
        row = {"a tenth, seconds": timed(partial(vb.fit_population, tenth, seed=1))[0] / 1000}
        show("Compare with `settling`", pd.DataFrame([row], [name]))


def figures(population):
    """Every estimate with its interval, as columns of one table."""
    tables = [population.summary(), population.spread()]
    if population.uncertainty.regressors.terms:
        tables.append(population.effects().droplevel("term"))
    people = population.to_frame()
    for name in people.filter(regex=" lower$").columns.str.removesuffix(" lower"):
        own = people[[name, f"{name} lower", f"{name} upper"]]
        tables.append(pd.DataFrame(own.to_numpy(), [name] * len(own), tables[0].columns[:3]))
    return pd.concat(tables).iloc[:, :3]


def seeds():
    for label in chosen(CASES):
        one, other = (figures(fitted(label, seed)[0]) for seed in (1, 2))
        widths = (one["upper"] - one["lower"] + other["upper"] - other["lower"].to_numpy()) / 2
        allowed = np.fmax(widths / 5, 0.01 * one.index.str.startswith("u(")).to_numpy()
        agree = np.isclose(one, other, rtol=0, atol=np.nan_to_num(allowed)[:, None])
        row = {"figures": agree.size, "agree": agree.mean()}
        show("Two seeds", pd.DataFrame([row], [label]))


def published():
    for label in chosen(["frydman_jin2022 paired", "frydman_jin2022 paired crra", "andersen2008"]):
        show(label, fitted(label)[0].effects())
    for label in chosen(["tom2007"]):
        ratios = fitted(label)[0].to_frame(stake=10)["loss aversion at 10"]
        show("tom2007: loss aversion, whose published median is 1.93", ratios.describe())


def split(name):
    """Three quarters of each person's answers, and the rest; for at most 400 people."""
    choices = study(name)
    choices = choices[choices.answered]
    choices = choices[choices.column("person").isin(choices.people[:400]).to_numpy()]
    order = pd.Series(np.random.default_rng(7).random(len(choices)))
    ranks = order.groupby(choices.column("person"))
    held = (ranks.rank() > np.ceil(0.75 * ranks.transform("size"))).to_numpy()
    return choices[~held], choices[held]


def held_out():
    """Predictions settle long before intervals do, so these are 2 chains of a short run."""
    for name in chosen(STUDIES):
        seen, unseen = split(name)
        losses = {}
        for label, options in MODELS.items():
            with mock.patch("vnm_bayes.population.sampling.MOST_SWEEPS", 6000):
                population = vb.fit_population(
                    seen, **options, draws=200, chains=2, seed=1, progress=False
                )
            chances = population.predict(unseen)
            losses[label] = -np.log(np.where(unseen.answers == 1, chances, 1 - chances).clip(1e-6))
        table = pd.DataFrame(losses)
        lead = table["paper's"] - table["all parts"]
        by_person = (lead - lead.mean()).groupby(unseen.column("person")).sum()
        row = {
            **table.mean(),
            "lead": lead.mean(),
            "its error": by_person.std() * np.sqrt(len(by_person)) / len(lead),
            "share": lead.mean() / table["paper's"].mean(),
        }
        show("Log-loss of held-out answers", pd.DataFrame([row], [name]))


def simulated(questions, rng, people=20):
    """CRRA people with r ~ N(0.3, 0.6), linear in age and in a cue whose effect varies."""
    tables = []
    for person in range(people):
        age, coin = rng.uniform(-1, 1), person % 2
        level, effect = rng.normal(0.3, 0.6) + 0.3 * age, rng.normal(0.2, 0.2)
        noise = 0.05 * rng.lognormal(0, 0.4)
        for cue in (0, 1):
            power = 1 - level - effect * (cue - 0.5)
            low, high = special.boxcox(questions.domain, power)
            answers = vb.simulate(
                lambda x, power=power: special.boxcox(x, power),
                sigma=noise * (high - low),
                questions=questions,
                seed=rng,
            )
            tables.append(answers.to_frame().assign(person=person, age=age, coin=coin, cue=cue))
    return vb.read_choices(pd.concat(tables))


def coverage(runs=400):
    everyone = study("andersen2008")
    fullest = max(everyone.rows_by_person().values(), key=len)
    rows = []
    for run in range(runs):
        choices = simulated(everyone[fullest], np.random.default_rng(run))
        population = vb.fit_population(
            choices, formula="age + coin + cue", family="crra", chains=2, seed=1, progress=False
        )
        effects = population.effects().xs("r", level="quantity")
        found = {
            "typical r": (population.summary(at={"age": 0}).loc["r"], 0.3),
            "spread of r": (population.spread().loc["r"], 0.6),
            "paired effect": (effects.loc["cue"], 0.2),
            "continuous": (effects.loc["age"], 0.3),
            "no effect": (effects.loc["coin"], 0.0),
        }
        rows += [
            (name, truth, row["estimate"], row["lower"] < truth < row["upper"])
            for name, (row, truth) in found.items()
        ]
    table = pd.DataFrame(rows, columns=["of", "truth", "estimate", "covered"])
    show(f"90% intervals in {runs} studies", table.groupby("of", sort=False).mean())


def kinks(runs=10, people=20):
    """Each person is straight but for a kink of their own, where the slope falls to a third."""
    outcomes, rows = np.arange(10, 100, 10), []
    for run in range(runs):
        rng = np.random.default_rng(100 + run)
        questions = vb.random_questions(120, outcomes=30, domain=(0, 100), seed=rng)
        truths = [
            lambda x, kink=kink: (np.minimum(x, kink) + x / 2) / (kink + 50)
            for kink in rng.uniform(20, 80, people)
        ]
        answers = [vb.simulate(one, sigma=0.04, questions=questions, seed=rng) for one in truths]
        tables = [one.to_frame().assign(person=who) for who, one in enumerate(answers)]
        expected = np.concatenate([truth(outcomes) for truth in truths])
        for shape in ("increasing", "concave"):
            population = vb.fit_population(
                vb.read_choices(pd.concat(tables)), shape=shape, seed=1, progress=False
            )
            bands = pd.concat([fit.band(outcomes) for fit in population.values()])
            covered = (bands["lower"] < expected) & (expected < bands["upper"])
            rows.append((shape, covered.mean()))
    table = pd.DataFrame(rows, columns=["shape", "covered"])
    show("People's 90% bands", table.groupby("shape").agg(["mean", "sem"]))


if __name__ == "__main__":
    quiet()
    run_sections(settling, scaling, seeds, published, held_out, coverage, kinks)
