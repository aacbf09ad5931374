"""The fault checker: `python -m tests.faults`. It exits 1 if a promise was broken."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.faults.run import run
from tests.faults.sabotage import SABOTAGE

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--sabotage", choices=SABOTAGE, help="break a promise on purpose")
parser.add_argument("--only", default="", help="a pattern for the names of the faults")
parser.add_argument("--gap", type=float, default=1, help="mean seconds between faults")
parser.add_argument(
    "--patience", type=float, default=180, help="seconds to wait for a breach to mend"
)
given = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="siameseduo-faults-"))
print(f"logs and the brokers' data are in {folder}")
say = partial(print, flush=True)
verdict = run(
    folder, given.faults, given.seed, given.sabotage, given.gap, given.patience, say, given.only
)
print(f"\n{verdict.faults.total()} faults of {len(verdict.faults)} kinds")
for name, figure in verdict.figures.items():
    print(f"{name:40}{figure}")
for promise, breaches in verdict.broken.items():
    print(f"{promise:20}{f'BROKEN {len(breaches)} times' if breaches else 'kept'}")
    for breach in breaches[:5]:
        print(f"    {breach}")
sys.exit(any(verdict.broken.values()))
