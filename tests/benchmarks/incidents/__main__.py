"""Incidents caught with no labels, beside Random Cut Forest and three other detectors.

    python -m tests.benchmarks.incidents FOLDER

FOLDER has, for each set, NAME.parquet (time, source, scored, then the signals) and
NAME_incidents.csv (source, from, to, signals). Random Cut Forest needs Java and Maven.
"""

import argparse
import time
from pathlib import Path
from statistics import fmean

import numpy as np

from siameseduo.checks.usual import ALARMS_PER_DAY, Detector, Opened
from siameseduo_replay.output import print_grid
from tests.benchmarks.incidents import peers
from tests.benchmarks.incidents.cost import print_costs
from tests.benchmarks.incidents.histories import histories_in

OURS = "siameseduo"


def ours(history, alarms_per_day):
    """Its openings, and the CPU seconds. It sees only sources, times and values."""
    detector = Detector(len(history.signals), alarms_per_day)
    slots = np.array([detector.add() for _ in history.source_names])[history.sources]
    start = time.thread_time()
    changes = detector.observe(slots, history.times, history.values)
    seconds = time.thread_time() - start
    opened = [change for change in changes if isinstance(change, Opened)]
    return [(each.row, [signal.index for signal in each.signals]) for each in opened], seconds


def contest(history, given):
    """For each detector, its judgement, its CPU seconds a reading, and its F1 in hindsight."""
    runs = {OURS: (*ours(history, given.alarms_per_day), None)}
    for peer in peers.PEERS:
        scores, seconds = peers.scores_of(peer, history, given.reuse)
        runs[peer] = peers.events_of(history, scores), seconds, peers.best_f1(history, scores)
    return {
        name: (history.judge(openings), seconds / len(history.times), best)
        for name, (openings, seconds, best) in runs.items()
    }


def print_set(history, results):
    sizes = len(history.source_names), len(history.signals), len(history.incidents)
    print("\n{}: {} sources, {} signals, {} incidents".format(history.name, *sizes))
    header = ["", "F1", "caught", "false", "repeats", "median min", "blamed", "µs", "of forest"]
    forest_seconds = results[peers.FOREST][1]
    rows = [
        [
            name,
            f"{found.f1:.2f}",
            *(str(len(each)) for each in (found.caught, found.false_alarms, found.repeats)),
            f"{found.detection_seconds / 60:.0f}" if found.caught else "",
            "" if found.blamed_share is None else f"{found.blamed_share:.0%}",
            f"{1e6 * seconds:.1f}",
            f"{seconds / forest_seconds:.1%}",
        ]
        for name, (found, seconds, _) in results.items()
    ]
    print_grid(header, rows)


def print_means(sets):
    rows = []
    for name in (OURS, *peers.PEERS):
        scores = [results[name][0].f1 for results in sets.values()]
        rows.append([name, *(f"{score:.2f}" for score in (*scores, fmean(scores)))])
        if name != OURS:
            best = [results[name][2] for results in sets.values()]
            rows.append(["  in hindsight", *(f"{score:.2f}" for score in (*best, fmean(best)))])
    print()
    print_grid(["F1", *sets, "mean"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--alarms-per-day", type=float, default=ALARMS_PER_DAY)
    parser.add_argument(
        "--reuse", action="store_true", help="Take the peers' scores and CPU from an earlier run."
    )
    given = parser.parse_args()
    if not any(given.folder.glob("*_incidents.csv")):
        parser.error(f"{given.folder} has no NAME_incidents.csv")

    first = Detector(1)
    first.observe([first.add()], [0.0], [[0.0]])  # compiles, which is not to be timed
    sets = {}
    for history in histories_in(given.folder):
        sets[history.name] = contest(history, given)
        print_set(history, sets[history.name])
    print_means(sets)
    print_costs()


if __name__ == "__main__":
    main()
