"""The sections of speed.py for new processes, notebooks and the command line."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
from common import (
    data_folder,
    market,
    person,
)
from timing import timed

PREPARE = "import common, peers, vnm_bayes as vb; one = common.person('kinked', 300)\n"
SCRIPTS = {
    "first MLE": {
        "ours": "vb.fit_mle(one, shape='concave')",
        "cvxpy": "peers.conic_mle(one, 'CLARABEL')",
        "L-BFGS-B": "peers.lbfgs_mle(one)",
        "floor": "",
    },
    "first posterior": {
        "ours": "vb.fit_bayes(one, shape='concave', progress=False)",
        "PyMC": "import pymc as pm; pm.sample(chains=4, nuts_sampler='nutpie', quiet=True, "
        "model=peers.dirichlet_model(one)[0])",
        "floor": "import nutpie",
    },
}


def process(*arguments, typed=b"", runs=2, **environment):
    """The best of some whole runs, the first of which warms the disk caches."""
    run = partial(
        subprocess.run,
        [sys.executable, *arguments],
        cwd=Path(__file__).parent,
        check=True,
        capture_output=True,
        input=typed,
        env=os.environ | environment,
    )
    return min(timed(run)[0] for _ in range(runs))


def cold_start():
    """The floor imports NumPy, pandas and SciPy's optimisers and, for a posterior, nutpie."""
    for name, scripts in SCRIPTS.items():
        yield (
            f"new process: {name}",
            {who: process("-c", PREPARE + code) for who, code in scripts.items()},
        )


def new_machine():
    """The first posterior with empty caches, and then one of another kind of model."""
    another = "vb.fit_bayes(one, family='cara', noise='probit', weighting='tk', progress=False)"
    scripts, row = SCRIPTS["first posterior"], {}
    for who in ("PyMC", "ours"):
        with tempfile.TemporaryDirectory() as folder:
            caches = {"NUMBA_CACHE_DIR": folder, "PYTENSOR_FLAGS": f"base_compiledir={folder}"}
            row[who] = process("-c", PREPARE + scripts[who], runs=1, **caches)
            if who == "ours":
                then = process("-c", PREPARE + another, runs=1, **caches)
    yield "new machine: first posterior", row
    yield "new machine: then another kind of model", {"ours": then}


def notebook():
    """Cells run in a new kernel, with their results displayed."""
    from jupyter_client.manager import run_kernel

    def cells(code):
        with run_kernel(cwd=Path(__file__).parent) as kernel:
            times = []
            for cell in (PREPARE + code, code):
                start = time.perf_counter()
                reply = kernel.execute_interactive(cell, output_hook=lambda _: None, timeout=300)
                assert reply["content"]["status"] == "ok", reply["content"]
                times.append(1000 * (time.perf_counter() - start))
        return times

    for name, scripts in SCRIPTS.items():
        times = pd.DataFrame({who: cells(code) for who, code in scripts.items()})
        yield f"notebook: {name}", times.iloc[0].to_dict()
        yield f"notebook: {name.replace('first', 'second')}", times.iloc[1].drop("floor").to_dict()


def command_line():
    with tempfile.TemporaryDirectory() as folder:
        person("kinked", 300).to_frame().to_csv(f"{folder}/one.csv", index=False)
        pd.DataFrame(market(800, 12)).add_prefix("asset").to_csv(
            f"{folder}/returns.csv", index=False
        )
        commands = {
            "--help": "--help",
            "fit --method mle": "fit {0}/one.csv --method mle --out {0}/mle",
            "fit": "fit {0}/one.csv --out {0}/both",
            "fit, rieskamp2008": "fit {1}/tidy/rieskamp2008.csv --shape increasing --out {0}/study",
            "portfolio": "portfolio {0}/both/posterior.nc {0}/returns.csv --wealth 40000 "
            "--outcomes wealth",
            "interview, 30 answers": "interview {0}/talk.csv --domain 0 1000 --questions 60",
            "demo": "demo --out {0}/demo.png",
            "reproduce --quick": "reproduce --quick --out {0}/paper",
        }
        for name, command in commands.items():
            words = [word.format(folder, data_folder().resolve()) for word in command.split()]
            yield (
                f"vnm-bayes {name}",
                {"ours": process("-m", "vnm_bayes", *words, typed=b"a\nb\n" * 15)},
            )
