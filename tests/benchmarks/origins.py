"""How often a problem names a fault's origin, on sets whose incidents have a `root` column.

python -m tests.benchmarks.origins FOLDER [SET ...]

At each fault's end, it takes the problem that was last opened or updated during the fault. The
learner is not told when faults begin, and has no call graph.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from siameseduo import ActiveLearner


def seconds(column):
    return (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()


def faults_in(path):
    listed = pd.read_csv(path).dropna(subset="root")
    listed["from"], listed["to"] = seconds(listed["from"]), seconds(listed["to"])
    return listed.groupby(["from", "root"])["to"].max().reset_index().sort_values("to")


def ranks(folder, name):
    """The root's rank in each fault, counted from 1; infinite for a miss."""
    table = pd.read_parquet(folder / f"{name}.parquet").drop(columns="scored")
    table = table.assign(time=seconds(table["time"])).sort_values("time", kind="stable")
    times, sources = table.pop("time").to_numpy(), table.pop("source").astype(str).tolist()
    rows = [{n: v for n, v in row.items() if v == v} for row in table.to_dict("records")]
    learner, played, told, found = ActiveLearner(detect=True), 0, [], []
    for start, root, end in faults_in(folder / f"{name}_incidents.csv").itertuples(index=False):
        first, played = played, times.searchsorted(end, "right")
        part = [at for at in range(first, played) if rows[at]]
        given = [rows[at] for at in part], None, [sources[at] for at in part], times[part]
        for time, outcome in zip(times[part], learner.observe_many(*given), strict=True):
            told += [(time, event.id) for event in outcome.events if event.kind != "closed"]
        during = [id for time, id in told if start <= time and learner.problem(id).sources != ["*"]]
        suspects = learner.problem(during[-1]).sources if during else []
        found.append(suspects.index(root) + 1 if root in suspects else np.inf)
    return np.array(found)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for name in sys.argv[2:] or ["petshop", "boutique"]:
        found = ranks(Path(sys.argv[1]), name)
        first, three, listed = ((found <= most).mean() for most in (1, 3, 1e9))
        print(f"{name}: {len(found)} faults; the root is first in {first:.0%},", end=" ")
        print(f"among three in {three:.0%}, and listed in {listed:.0%}")
