"""Time every feature beside its peers, in one run: python benchmarks/speed.py [SECTION ...].

Each section yields rows of milliseconds: ours, and each peer's. The table ranks the gaps.
"""

import sys
import warnings

import matplotlib.pyplot as plt
import pandas as pd
from common import (
    quiet,
    show,
    show_machine,
)
from interfaces import cold_start, command_line, new_machine, notebook
from races import mle, portfolio, posterior, reading, rivals, simulation
from solo import scaling, unmatched


def ranked(rows):
    table = pd.DataFrame(rows).T
    own = table.filter(["ours", "floor", "MB"])
    others = table.drop(columns=own.columns).dropna(how="all")
    if others.size:
        own = own.assign(peer=others.idxmin(axis=1), theirs=others.min(axis=1))
        own = own.assign(ratio=own["theirs"] / own["ours"]).sort_values("ratio", kind="stable")
    return own


SECTIONS = (
    mle,
    rivals,
    posterior,
    simulation,
    portfolio,
    cold_start,
    new_machine,
    notebook,
    reading,
    scaling,
    command_line,
    unmatched,
)

if __name__ == "__main__":
    quiet()
    plt.switch_backend("agg")
    warnings.filterwarnings("ignore", "Solution may be inaccurate")
    show_machine()
    rows = {}
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            for name, row in section():
                print(name, {who: round(value, 1) for who, value in row.items()}, file=sys.stderr)
                rows[name] = row
    show("Milliseconds, with the smallest lead first", ranked(rows))
