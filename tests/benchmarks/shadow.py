"""What a shadow costs, and how often `model compare` names a winner.

`python -m tests.benchmarks.shadow [--broker HOST:PORT]`. It needs Linux, Java and Maven.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from statistics import median

os.environ.setdefault("OMP_NUM_THREADS", "1")

from siameseduo.kafka.models.shadows import Shadows
from siameseduo.kafka.models.store import ModelStore
from tests.benchmarks.speed import workloads
from tests.benchmarks.speed.contenders import WORKER, Contender, running
from tests.brokers.deployment import eventually
from tests.brokers.jars import JarBroker
from tests.model.shadow.trial import WEAK, Trial, first_winner

_BACKLOG, _DAYS = 200_000, 30


def cost(broker, folder):
    """The worker's cost for its one model is what a second one would add."""
    workload, ratios = workloads.sea(), []
    with running(WORKER, broker, folder, workload) as worker:
        deployment = worker.deployment
        process = deployment.start_shadow("default", "--seed", "1").process
        shadow, stored = (
            Contender(deployment, process.pid),
            Shadows(ModelStore(deployment.settings), "default"),
        )
        for turn in range(1, 6):
            shadow.process.suspend()
            live = worker.cost_of(list(workload.records(0, _BACKLOG)))
            before = shadow.cpu_seconds()
            shadow.process.resume()
            eventually(lambda n=turn: stored.find().record.readings >= n * _BACKLOG, 600, 0.5)
            own = (shadow.cpu_seconds() - before) / _BACKLOG * 1e6
            ratios.append(own / live)
            print(f"  CPU a reading: the worker {live:.1f} us, its shadow {own:.1f} us", flush=True)
    print(f"a shadow's CPU, over a model's: {median(ratios):.2f}")


def verdicts(what, runs, pair):
    started = time.monotonic()
    found = [first_winner(Trial(seed, *pair(seed)), _DAYS) for seed in range(runs)]
    days = [day for winner, day in found if winner]
    print(what, dict(Counter(winner for winner, _ in found)), end=" ")
    print(f"median day {median(days or [0])}, in {time.monotonic() - started:.0f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", help="a running broker, in place of one of its own")
    address = parser.parse_args().broker
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        if not address:
            stack.callback((broker := JarBroker(folder).start(options=())).kill)
        cost(address or broker.address, folder)
    verdicts("equal", 100, lambda seed: (WEAK | {"seed": seed}, WEAK | {"seed": 1000 + seed}))
    verdicts("better shadow", 20, lambda seed: (WEAK | {"seed": seed}, {}))
    verdicts("worse shadow", 20, lambda seed: ({}, WEAK | {"seed": seed}))


if __name__ == "__main__":
    main()
