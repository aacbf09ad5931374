"""How often a problem names a fault's origin, on sets whose incidents have a `root` column.

python -m tests.benchmarks.origins FOLDER [SET ...]

At each fault's end, it takes the problem that was last opened or updated during the fault. The
learner is not told when faults begin, and has no call graph. Beside it is a ranking that is told.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from siameseduo import ActiveLearner
from siameseduo_replay.reports.terminal import print_grid

JUST_BEFORE = 3  # readings


def seconds(column):
    return (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()


def faults_in(path):
    listed = pd.read_csv(path).dropna(subset="root")
    listed["from"], listed["to"] = seconds(listed["from"]), seconds(listed["to"])
    return listed.groupby(["from", "root"])["to"].max().reset_index().sort_values("to")


def rank_among(suspects, root):
    """Counted from 1; infinite for a miss."""
    return suspects.index(root) + 1 if root in suspects else np.inf


def ranks(table, faults):
    """For each fault, the root's rank in the last problem, and in that of its own last message."""
    times, sources = table["time"].to_numpy(), table["source"].tolist()
    signals = table.drop(columns=["time", "source", "scored"])
    rows = [{n: v for n, v in row.items() if v == v} for row in signals.to_dict("records")]
    learner, played, told, found = ActiveLearner(detect=True), 0, [], []
    for start, root, end in faults.itertuples(index=False):
        first, played = played, times.searchsorted(end, "right")
        part = [at for at in range(first, played) if rows[at]]
        given = [rows[at] for at in part], None, [sources[at] for at in part], times[part]
        for time, outcome in zip(times[part], learner.observe_many(*given), strict=True):
            told += [(time, event) for event in outcome.events if event.kind != "closed"]
        during = [event for time, event in told if start <= time and event.source != "*"]
        both = during, [event for event in during if event.source == root]
        suspects = (learner.problem(own[-1].id).sources if own else [] for own in both)
        found.append([rank_among(each, root) for each in suspects])
    return np.array(found).T


def told_ranks(table, faults):
    """Rank by how far each source is from both its healthy range and its values just before."""
    signals = table.drop(columns=["time", "scored"])
    healthy = signals[~table["scored"].astype(bool)].groupby("source")
    low, high, found = healthy.min(), healthy.max(), []
    width = np.maximum(high - low, 1e-3 * high.abs()).replace(0, np.nan)
    for start, root, end in faults.itertuples(index=False):
        before = signals[table["time"] < start].groupby("source").tail(JUST_BEFORE)
        during = signals[table["time"].between(start, end)].set_index("source")
        own = (each.reindex(during.index) for each in (low, high, width))
        (least, most, unit), usual = own, before.groupby("source").median().reindex(during.index)
        outside = np.maximum(during - most, least - during).clip(lower=0)
        far = (np.minimum(outside, (during - usual).abs()) / unit).groupby("source").max()
        found.append(rank_among(np.log1p(far).sum(axis=1).nlargest(len(far)).index.tolist(), root))
    return np.array(found)


def main():
    logging.disable(logging.WARNING)
    folder, rows = Path(sys.argv[1]), []
    for name in sys.argv[2:] or ["petshop", "boutique"]:
        table = pd.read_parquet(folder / f"{name}.parquet").astype({"source": str})
        table = table.assign(time=seconds(table["time"])).sort_values("time", kind="stable")
        faults = faults_in(folder / f"{name}_incidents.csv")
        last, own = ranks(table, faults)
        measured = {
            "the last problem": last,
            "the root's problem, if it raised or updated an event": own[own < np.inf],
            "told when each fault began": told_ranks(table, faults),
        }
        for what, found in measured.items():
            shares = (f"{(found <= most).mean():.0%}" for most in (1, 3))
            rows.append([name, what, str(len(found)), *shares])
    print_grid(["", "", "faults", "first", "among three"], rows)


if __name__ == "__main__":
    main()
