"""Whole studies: python benchmarks/studies.py [held_out|agreement|groups|timing]."""

import time

import numpy as np
import pandas as pd
from common import STUDIES, quiet, run_all, run_sections, show, simulated_study, study

import vnm_bayes as vb

# Sampling people one by one is slow, so every column is scored on at most this many of them.
SCORED = 64
ALONE = {
    "MLE": (vb.fit_mle, {"shape": "increasing"}),
    "posterior": (vb.fit_bayes, {"shape": "increasing"}),
    "power posterior": (vb.fit_bayes, {"family": "crra"}),
}
TOGETHER = {"population": {"shape": "increasing"}, "power population": {"family": "crra"}}


def split(name):
    """Three quarters of each person's answers, and the rest."""
    choices = study(name)
    choices = choices[choices.answered]
    order = pd.Series(np.random.default_rng(7).random(len(choices)))
    held = (order.groupby(choices.column("person")).rank(pct=True) > 0.75).to_numpy()
    return choices[~held], choices[held]


def losses(chances, choices):
    return -np.log(np.where(choices.answers == 1, chances, 1 - chances).clip(1e-6))


def alone(seen, unseen):
    row = {"answers": len(unseen)}
    for name, (fit, options) in ALONE.items():
        sampling = (
            {} if fit is vb.fit_mle else {"chains": 2, "draws": 500, "seed": 1, "progress": False}
        )
        row[name] = losses(fit(seen, **options, **sampling).predict(unseen), unseen).sum()
    return [row]


def held_out():
    rows = {}
    for name in STUDIES:
        seen, unseen = split(name)
        people = np.random.default_rng(0).permutation(unseen.people)[:SCORED]
        pairs = [(seen.select(person=one), unseen.select(person=one)) for one in people]
        table, notes = run_all(alone, pairs), {}
        for column, options in TOGETHER.items():
            start = time.perf_counter()
            population = vb.fit_population(seen, **options, seed=1, progress=False)
            notes[f"{column}: how"] = (
                f"{population.method} {time.perf_counter() - start:.0f} s {[*population.flags]}"
            )
            table[column] = [losses(population.predict(own), own).sum() for _, own in pairs]
        lead = table["power posterior"] - table["population"]
        error = lead.std() * np.sqrt(len(lead)) / table["answers"].sum()
        rows[name] = {
            **table.sum().iloc[1:] / table["answers"].sum(),
            "error of the lead": error,
            **notes,
        }
        show("Log-loss of held-out answers", pd.DataFrame(rows).T.infer_objects().tail(1))


def agreement():
    rows = {}
    for name in STUDIES[:-1]:
        seen, unseen = split(name)
        full, rough = (
            vb.fit_population(seen, shape="increasing", method=method, seed=1, progress=False)
            for method in ("full", "approximate")
        )
        chances = [one.predict(unseen) for one in (full, rough)]
        row = {
            "loss, full": losses(chances[0], unseen).mean(),
            "loss, approximate": losses(chances[1], unseen).mean(),
        }
        row["P(A) apart"] = np.abs(chances[0] - chances[1]).mean()
        points, some = np.quantile(np.unique(seen.outcomes), [0.25, 0.5, 0.75]), list(full)[:16]
        for what, bands in {
            "typical": lambda one, points=points: one.typical.band(points),
            "people": lambda one, points=points, some=some: pd.concat(
                [one[who].band(points) for who in some]
            ),
        }.items():
            ends = [bands(one)[["lower", "upper"]].to_numpy() for one in (full, rough)]
            row[f"{what}: ends apart"] = np.abs(ends[0] - ends[1]).mean()
            row[f"{what}: width ratio"] = np.diff(ends[1]).mean() / np.diff(ends[0]).mean()
        rows[name] = row | {"flags": " ".join(rough.flags)}
        show(
            "The approximate method against the full", pd.DataFrame(rows).T.infer_objects().tail(1)
        )


def groups(runs=20):
    crowd = np.random.default_rng(0).lognormal(0, 0.3, 10**6)
    rows = []
    for exponents, seed in [
        (pair, run) for pair in ((0.8, 0.5), (0.6, 0.6)) for run in range(runs)
    ]:
        choices, own = simulated_study(exponents, seed)
        population = vb.fit_population(
            choices, by="group", shape="increasing", draws=250, seed=1, progress=False
        )
        people = 0.25 ** np.outer(exponents, crowd)
        truth, spread = np.diff(people.mean(axis=1)).item(), np.sqrt(people.var(axis=1).mean())
        found, table = population.contrasts([25]).iloc[1], population.to_frame([25])
        rows.append(
            {
                "planted": truth,
                "estimate": found["estimate"],
                "covered": found["lower"] < truth < found["upper"],
                "found": not found["lower"] < 0 < found["upper"],
                "spread covered": np.prod(population.spread([25]).iloc[0, 1:] - spread) < 0,
                "people covered": (
                    (table["u(25) lower"] < own) & (own < table["u(25) upper"])
                ).mean(),
            }
        )
    show(
        f"The difference in u(25), at 90%, over {runs} studies",
        pd.DataFrame(rows).groupby("planted").mean(),
    )


def timing():
    rows = {}
    vb.fit_population(simulated_study([0.6], 0, 3, 20)[0], draws=20, progress=False)
    cases = {"30 by 180, simulated": simulated_study([0.6], 99, 30)[0]} | {
        name: study(name) for name in ("tom2007", "rieskamp2008", "cappelen2019")
    }
    for name, choices in cases.items():
        for shape in ("increasing", "concave"):
            start = time.perf_counter()
            population = vb.fit_population(choices, shape=shape, seed=1, progress=False)
            row = {
                "s": time.perf_counter() - start,
                "method": population.method,
                **population.details,
            }
            table = population.to_frame()
            row["table, s"] = time.perf_counter() - start - row["s"]
            row["people flagged"] = table["flags"].str.contains("sampling").sum()
            if name == "tom2007":
                ratios = table["loss aversion at 10"]
                row["loss aversion"] = ratios.median()
            rows[name, shape] = row | {"flags": " ".join(population.flags)}
    show("fit_population at its defaults", pd.DataFrame(rows).T.infer_objects())


if __name__ == "__main__":
    quiet()
    run_sections(held_out, agreement, groups, timing)
