"""A hierarchical prospect model, here and in Stan: python benchmarks/stan.py [STUDY ...].

It needs CmdStan and CmdStanPy, which are both on conda-forge. Compilation is not timed.
"""

import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import cmdstanpy
import numpy as np
import pandas as pd
from common import quiet, show, show_machine, study
from races import effective
from timing import timed

import vnm_bayes as vb

OPTIONS = {"family": "prospect", "weighting": "prelec", "seed": 1, "progress": False}


def stan_data(choices, prior):
    """Only the prior's constants come from vnm_bayes."""
    outcomes, chances = choices.outcomes, choices.probabilities
    own, other = outcomes[..., None], outcomes[..., None, :]
    earlier = np.tri(outcomes.shape[-1], k=-1, dtype=bool)
    extreme = np.where(own < 0, other < own, other > own) | (other == own) & earlier
    beyond = (chances[..., None, :] * extreme).sum(axis=-1)

    answer, lottery, _ = kept = np.nonzero((chances > 0) & (outcomes != 0))
    people = pd.factorize(choices.column("person"))[0]
    owner, amounts = people[answer], outcomes[kept]
    pairs, outcome = np.unique(np.column_stack([owner, amounts]), axis=0, return_inverse=True)
    tails = np.append(beyond[kept] + chances[kept], beyond[kept]).round(6).clip(0, 1)
    inside, places = (tails > 0) & (tails < 1), 1 + (tails == 1)
    owned = np.column_stack([np.tile(owner, 2), tails])[inside]
    distinct, tail = np.unique(owned, axis=0, return_inverse=True)
    places[inside] = tail + 3
    return {
        "people": people.max() + 1,
        "n_outcomes": len(pairs),
        "n_tails": len(distinct),
        "n_branches": len(answer),
        "n_answers": len(choices),
        "prior_mean": prior.mean,
        "prior_deviation": prior.root.diagonal(),
        "least_sigma": prior.floor,
        "log_best": np.log(choices.domain.high),
        "log_worst": np.log(-choices.domain.low),
        "log_size": np.log(np.abs(pairs[:, 1])),
        "side": 1 + pairs[:, 0].astype(int) + (people.max() + 1) * (pairs[:, 1] < 0),
        "log_log_tail": np.log(-np.log(distinct[:, 1])),
        "tail_owner": 1 + distinct[:, 0].astype(int),
        "outcome": 1 + outcome,
        "with_own": places[: len(answer)],
        "without": places[len(answer) :],
        "signs": np.sign(amounts) * (1 - 2 * lottery),
        "branch": 1 + np.arange(len(answer)),
        "first_branch": 1 + answer.searchsorted(np.arange(len(choices) + 1)),
        "chose_a": choices.answers.astype(int),
    }


def race(model, name):
    """Effective draws are those of the worst of the means, the deviations and people's own."""
    choices = study(name)
    choices = choices[choices.answered]
    taken, population = timed(partial(vb.fit_population, choices, **OPTIONS))
    coefficients, covariance, deviations = population.uncertainty.state
    people = (coefficients[:, :, None] + deviations).reshape(*covariance.shape[:2], -1)
    ours = np.dstack([coefficients[:, :, 0], np.einsum("cdii->cdi", covariance) ** 0.5, people])
    yield "ours", {"seconds": taken / 1000, "draws": effective(ours)}

    data, chains = stan_data(choices, population.uncertainty.prior), os.cpu_count()
    settings = {"iter_warmup": 500, "iter_sampling": 500, "inits": 0.5, "show_progress": False}
    for form, centred in {"centred": 1, "non-centred": 0}.items():
        given = data | {"centred": centred}
        waited, fit = timed(partial(model.sample, given, chains=chains, seed=1, **settings))
        names = ("means", "deviations", "normals")
        theirs = np.dstack([fit.stan_variable(one).reshape(chains, 500, -1) for one in names])
        apart = np.abs(ours.mean(axis=(0, 1)) - theirs.mean(axis=(0, 1))) / theirs.std(axis=(0, 1))
        row = {"seconds": waited / 1000, "draws": effective(theirs)}
        row["our lead"] = effective(ours) / taken / (row["draws"] / waited)
        yield form, row | {"divergences": fit.divergences.sum(), "largest gap, in sd": apart.max()}


if __name__ == "__main__":
    quiet()
    show_machine()
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copy(Path(__file__).with_name("prospect.stan"), folder)
        model = cmdstanpy.CmdStanModel(
            stan_file=source, stanc_options={"O1": True}, cpp_options={"STAN_NO_RANGE_CHECKS": True}
        )
        vb.fit_population(study("bland2026"), **OPTIONS)
        for name in sys.argv[1:] or ("rieskamp2008", "pedroni2017"):
            show(f"{name}: the wait, and effective draws", pd.DataFrame(dict(race(model, name))).T)
