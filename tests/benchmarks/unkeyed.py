"""What readings without keys cost: `python -m tests.benchmarks.unkeyed --broker HOST:PORT`.

One worker takes the same backlog of JSON readings from six partitions, with keys and without.
"""

import argparse
import tempfile
import time

import numpy as np
import orjson
import psutil

from siameseduo.kafka.cluster.repartition import Placement
from siameseduo.messages.records import Record
from siameseduo.settings import load_settings
from siameseduo.times import format_time
from tests.brokers.deployment import Deployment, eventually

SOURCES, SIGNALS, START = 200, 8, 1_736_121_600
SETTINGS = 'partitions = 6\npredictions = "none"\nbudget = 0\nsession_timeout = 60'


def messages(count):
    rows = np.random.default_rng(0).normal(50, 1, (count, SIGNALS)).round(3).tolist()
    for number, row in enumerate(rows):
        source, moment = f"host-{number % SOURCES}", format_time(START + 60 * (number // SOURCES))
        signals = {f"signal{place}": value for place, value in enumerate(row)}
        yield source.encode(), orjson.dumps({"source": source, "timestamp": moment} | signals)


def backlog(broker, pairs):
    """The worker's CPU for a reading in microseconds, its memory in MB, and what it left out."""
    with tempfile.TemporaryDirectory() as folder, Deployment(broker, folder, SETTINGS) as made:
        made.create_topics()
        for start in range(0, len(pairs), 50_000):
            made.send_pairs("readings", pairs[start : start + 50_000])
        worker = made.start_worker()
        eventually(lambda: "assigned" in worker.log, 300, 0.01)
        process = psutil.Process(worker.process.pid)
        before, memory = sum(process.cpu_times()[:2]), []

        def is_done():
            memory.append(process.memory_info().rss)
            return worker.metric('lag_records{topic="readings"}') == 0

        eventually(is_done, 600, 1)
        counts = made.model(readings=len(pairs))["counts"]
        seconds = sum(process.cpu_times()[:2]) - before
        return 1e6 * seconds / len(pairs), max(memory) / 1e6, counts["late"] + counts["repeated"]


def looking_at_keys(pairs):
    """Microseconds for a keyed reading: all that repartitioning costs a topic with keys."""
    placement = Placement(load_settings())
    readings = placement.decoder.decode([Record("plant", 0, 0, 0, *pair) for pair in pairs])[0]
    before = time.process_time()
    assert not placement.misplaced(readings)
    return 1e6 * (time.process_time() - before) / len(pairs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", required=True)
    parser.add_argument("--readings", type=int, default=600_000)
    given = parser.parse_args()
    keyed = list(messages(given.readings))
    print(f"looking at a key takes {looking_at_keys(keyed[:20_000]):.2f} us")
    for name, pairs in (("keyed", keyed), ("unkeyed", [(None, value) for _, value in keyed])):
        cpu, memory, left_out = backlog(given.broker, pairs)
        print(f"{name:8}{cpu:6.1f} us a reading, {memory:.0f} MB, {left_out} late or repeated")
