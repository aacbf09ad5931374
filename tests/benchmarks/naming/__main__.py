"""How well one named event names later ones, and leaves faults that were never taught unnamed.

    python -m tests.benchmarks.naming [FOLDER] [--methods]

FOLDER has chemical.parquet, chemical_incidents.csv and chemical_earlier_faults.parquet, whose rows
have a `label`. Without it, only the made-up pumps are played.
"""

import argparse
from collections import Counter
from pathlib import Path

from siameseduo_replay.reports.terminal import print_grid
from tests.benchmarks.naming.trials import IN_TIME, Chemical, pumps

HALVES, FLEETS = 10, 5
VARIANTS = {
    "six signals": {},
    "speed named as a condition": {"conditions": ["speed"]},
    "only speed, flow, vibration and temp": {
        "fleet": {"signals": ("speed", "flow", "vibration", "temp")}
    },
}


def chemical(trial):
    names = trial.names(trial.examples)
    print(f"{len(trial.examples)} faults had an event to name, and {len(names)} raised one later")
    rows = []
    for title, limit in (("within two hours", IN_TIME), ("at any time", float("inf"))):
        given = {f: [name for name, after in own if after <= limit] for f, own in names.items()}
        right = sorted(fault for fault, own in given.items() if fault in own)
        wrong = sorted(fault for fault, own in given.items() if set(own) - {fault})
        rows.append([title, str(len(right)), str(len(wrong))])
        print(title, "missed:", *sorted(given.keys() - right), "wrong:", *wrong)
    counts = Counter()
    for taught in trial.halves(HALVES):
        names = trial.names(taught)
        for fault in set(trial.faults.values()) - set(taught):
            after = [seconds for _, seconds in names.get(fault, ())]
            counts.update(others=1, raised=fault in names, ever=bool(after))
            counts.update(soon=any(seconds <= IN_TIME for seconds in after))
    for row, key in zip(rows, ("soon", "ever"), strict=True):
        row.append(f"{counts[key]} of {counts['others']} ({counts['raised']} raised an anomaly)")
    print_grid(["named", "rightly", "wrongly", "of the faults that were not taught"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--methods", action="store_true", help="Only compare ways to classify.")
    parser.add_argument("--seed", type=int, default=0, help="Of the first fleet.")
    given = parser.parse_args()
    if given.methods:
        from tests.benchmarks.naming.methods import compare

        compare(Chemical(given.folder or parser.error("--methods needs FOLDER")), HALVES)
        return
    if given.folder:
        chemical(Chemical(given.folder))
    rows, keys = [], ("happened", "raised", "named", "others", "misnamed")
    for title, settings in VARIANTS.items():
        seeds = range(given.seed, given.seed + FLEETS)
        counts = sum((pumps(seed, **settings) for seed in seeds), Counter())
        rows.append([title, *(str(counts[key]) for key in keys)])
    print_grid(["pumps", "cavitations", "raised", "named", "other events", "misnamed"], rows)


if __name__ == "__main__":
    main()
