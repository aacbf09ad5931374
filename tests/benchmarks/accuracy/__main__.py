"""`adaptive` beside its peers, and beside itself with each part removed.

python -m tests.benchmarks.accuracy --data-dir DIR
"""

import argparse
import sys
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from siameseduo.errors import InputError
from tests.benchmarks.accuracy.peers import PEERS, RIVER
from tests.benchmarks.accuracy.report import Results, report
from tests.benchmarks.accuracy.runs import CONDITIONS, VARIANTS, Run
from tests.benchmarks.accuracy.streams import HELD_OUT, MEANT_FOR, REAL, SPELLS, SYNTHETIC, TUNING


def planned(options):
    """`adaptive`'s seeds count from 21, since lower ones and those from 100 served to tune it."""
    first, real = [*SYNTHETIC, *REAL], [*REAL, *TUNING, *HELD_OUT]
    groups = [
        (["adaptive"], [*SYNTHETIC, *real, SPELLS], options.seeds),
        (VARIANTS, real, options.seeds),
        (RIVER, TUNING + HELD_OUT, options.peer_seeds),
        (CONDITIONS, first, options.condition_seeds),
        *(([f"no {part}"], own, options.ablation_seeds) for part, own in MEANT_FOR.items()),
        (PEERS, first, options.peer_seeds),
    ]
    return [
        Run(learner, stream, seed + 20 * (learner not in PEERS))
        for learners, streams, seeds in groups
        for seed in range(1, min(seeds, options.seeds) + 1)
        for learner in learners
        for stream in streams
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True, help="holds NAME.csv[.gz]")
    parser.add_argument("--cache", type=Path, help="keep each run's result here, to resume")
    for flag, default in (("", 5), ("condition-", 5), ("peer-", 5), ("ablation-", 3)):
        parser.add_argument(
            f"--{flag}seeds", type=int, default=default, choices=range(1, 51), metavar="N"
        )
    options = parser.parse_args()
    runs = planned(options)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        results = {}
        for number, run in enumerate(runs, 1):
            print(f"\r{number}/{len(runs)}", end="", file=sys.stderr)
            try:
                results[run] = run.result(options.data_dir, options.cache or Path(scratch))
            except InputError as error:
                parser.error(str(error))
    print(file=sys.stderr)
    print(report(Results(results)))


if __name__ == "__main__":
    main()
