"""Incidents caught through the whole product: with no labels, with reviews, and beside others.

    python -m tests.benchmarks.incidents FOLDER [SET ...] [--reviews] [--peers]

FOLDER has, for each set, NAME.parquet (time, source, scored, then the signals) and
NAME_incidents.csv (source, from, to, signals). The peers need Java and Maven.
"""

import argparse
import time
from pathlib import Path
from statistics import fmean

from siameseduo import ActiveLearner
from siameseduo_replay.datasets.incidents import read_trial
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.judge.events import COUNTED, Rules, alarms_in, judge_trial
from siameseduo_replay.player.local import evaluate
from siameseduo_replay.player.people import Reviewer
from siameseduo_replay.reports.terminal import print_grid

COLUMNS = {
    "f1": ("F1", "{:.3f}"),
    "caught": ("caught", "{}"),
    "false_alarms": ("false", "{}"),
    "repeated_events": ("repeats", "{}"),
    "events": ("events", "{}"),
    "detection_seconds": ("median s", "{:,.0f}"),
    "blamed_share": ("blamed", "{:.0%}"),
    "drift_per_source_month": ("drift a month", "{:.2f}"),
    "frozen_per_source_month": ("frozen a month", "{:.2f}"),
    "microseconds": ("CPU µs a reading", "{:.1f}"),
}


def ours(trial, rules, people=()):
    """The model sees only sources, times and values, and whatever `people` tell it."""
    stream, start = Stream.of_history("", trial.history), time.process_time()
    events = evaluate(stream, ActiveLearner(detect=True), people).events
    cost = {"microseconds": 1e6 * (time.process_time() - start) / len(stream)}
    return judge_trial(trial, alarms_in(events), rules)[1] | cost


def contest(trial, given):
    """Each contender's summary."""
    rules = Rules(counted=(*COUNTED, *given.count))
    results = {"no labels": ours(trial, rules)}
    if given.reviews:
        for name, noise in (("ten reviews a day", 0), ("a tenth of them wrong", 0.1)):
            results[name] = ours(trial, rules, [Reviewer(trial, noise=noise, rules=rules)])
    if given.peers:
        from tests.benchmarks.incidents import peers

        for peer in peers.PEERS:
            scores, seconds = peers.scores_of(peer, trial, given.reuse)
            cost = {"microseconds": 1e6 * seconds / len(scores)}
            results[peer] = judge_trial(trial, peers.alarms_of(trial, scores))[1] | cost
            results[f"{peer}, in hindsight"] = {"f1": peers.best_f1(trial, scores)}
    return results


def print_set(name, trial, results):
    sizes = len(trial.history.rows), len(trial.history.names), len(trial.incidents)
    print("\n{}: {} sources, {} signals, {} incidents".format(name, *sizes), flush=True)
    rows = [
        [
            who,
            *(
                "" if got.get(k) is None else form.format(got[k])
                for k, (_, form) in COLUMNS.items()
            ),
        ]
        for who, got in results.items()
    ]
    print_grid(["", *(title for title, _ in COLUMNS.values())], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help="Only these.")
    parser.add_argument("--reviews", action="store_true", help="Also with ten reviews a day.")
    parser.add_argument("--count", action="append", default=[], help="Such events catch too.")
    parser.add_argument("--peers", action="store_true", help="Also four other detectors.")
    parser.add_argument("--reuse", action="store_true", help="The peers' scores of an earlier run.")
    given = parser.parse_args()
    listed = sorted(given.folder.glob("*_incidents.csv"))
    if not listed:
        parser.error(f"{given.folder} has no NAME_incidents.csv")

    ActiveLearner(detect=True).observe({"x": 0.0}, source="a")  # compiles, which is not timed
    sets = {}
    for name in given.sets or [path.name.removesuffix("_incidents.csv") for path in listed]:
        trial = read_trial(given.folder / f"{name}.parquet", given.folder / f"{name}_incidents.csv")
        sets[name] = contest(trial, given)
        print_set(name, trial, sets[name])
    scores = {who: [results[who]["f1"] for results in sets.values()] for who in sets[name]}
    rows = [[who, *(f"{f1:.3f}" for f1 in (*own, fmean(own)))] for who, own in scores.items()]
    print()
    print_grid(["F1", *sets, "mean"], rows)


if __name__ == "__main__":
    main()
