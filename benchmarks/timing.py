"""How calls are timed."""

import time

import numpy as np
import pandas as pd


def timed(call, budget=0.05):
    """The best milliseconds of a call that is repeated for about `budget` seconds; its result."""
    times = []
    while sum(times) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return 1000 * min(times), result


def race(ours, rivals, tolerance):
    """A peer that fails, or reaches another value, gets NaN."""
    row = {}
    row["ours"], best = timed(ours)
    for name, rival in rivals.items():
        try:
            taken, value = timed(rival)
        except Exception:
            taken, value = np.nan, np.nan
        row[name] = taken if np.abs(value - best).max() < tolerance else np.nan
    return row


def median(rows):
    return pd.DataFrame(rows).median().to_dict()
