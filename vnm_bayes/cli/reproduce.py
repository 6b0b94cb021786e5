"""``vnm-bayes reproduce``: the paper's experiments."""

from argparse import Namespace

import vnm_bayes as vb
from vnm_bayes.cli.destinations import PAPER_FILES, ResultFolder
from vnm_bayes.cli.output import figure, say, write_csv
from vnm_bayes.experiments.figures import ERRORS, means
from vnm_bayes.experiments.paper import KEY_SIZES


def run(arguments: Namespace) -> None:
    runs = (3 if arguments.quick else 30) if arguments.runs is None else arguments.runs
    options = {
        name: getattr(arguments, name) for name in ("sigma", "posterior", "quick", "jobs", "seed")
    }
    folder = ResultFolder(arguments.out, "paper", PAPER_FILES, PAPER_FILES)
    folder.check()
    results = vb.reproduce(runs=runs, **options)
    table = means(results)
    shown = table[table.index.isin([*KEY_SIZES, 5000], level="answers")]
    cells = shown.apply(lambda row: f"{row['l2']:.2f} ({row['l2 se']:.2f})", axis=1)
    say(f"Mean l2 error in u / sigma over {runs} runs, with its standard error")
    say(cells.unstack(fill_value="").loc[cells.index.droplevel("answers").unique()])
    if arguments.sigma == 10:
        say("For full rank, the paper has 4.57, 3.11 and 1.62 at 200, 400 and 1,000 answers.")
    if runs < 30:
        say(f"With only {runs} runs, the order of close lines is mostly chance.")
    with folder.writing() as paths:
        write_csv(results, paths["runs.csv"])
        write_csv(table.reset_index(), paths["means.csv"])
        for name in results["figure"].unique():
            with figure(paths[f"{name.lower().replace(' ', '-')}.png"], 2) as drawing:
                for ax, error in zip(drawing.axes, ERRORS, strict=True):
                    vb.plot_experiment(results, name, error=error, ax=ax)
