"""What the anomaly check costs for a reading and for a source, as the fleet grows.

python -m tests.benchmarks.incidents.cost
"""

import time

import numpy as np

from siameseduo.checks.usual import Usual
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.batch import Batcher
from siameseduo.signals.table import SignalTable

SIGNALS, STEP = 38, 60.0
FLEETS = (100, 1_000)
ROUNDS = 192  # readings a source that are timed: three hours, so each learns several times


def watching():
    table = SignalTable()
    return table, Batcher(table), Usual(ModelSettings(), table)


def grown_source():
    """The state of a source that has been watched for eight days, and its next readings."""
    times = np.arange(0, 8 * 86400 + ROUNDS * STEP, STEP)
    values = np.random.default_rng(0).normal(50, 1, (len(times), SIGNALS))
    values[:, ::2] += 20 * np.sin(2 * np.pi * times / 86400)[:, None]
    table, batcher, check = watching()
    table.add_signals(source := table.add("a"), [f"s{place:02}" for place in range(SIGNALS)])
    slots = [source.slot] * (len(times) - ROUNDS)
    check.run(batcher.of_rows(slots, times[:-ROUNDS], values[:-ROUNDS]))
    return table.save(source), times[-ROUNDS:], values[-ROUNDS:]


def seconds_a_reading(sources, learned, times, values):
    """Sources take turns in a random order, as on a topic, so none stays in the CPU's cache."""
    (table, batcher, check), random, seconds = watching(), np.random.default_rng(0), 0.0
    slots = np.array([table.add(str(number), learned).slot for number in range(sources)])
    for moment, reading in zip(times, values, strict=True):
        rows = random.permutation(slots), np.full(sources, moment), np.tile(reading, (sources, 1))
        batch = batcher.of_rows(*rows)
        seconds -= time.thread_time()
        check.run(batch)
        seconds += time.thread_time()
    return seconds / (sources * len(times))


def main():
    learned, times, values = grown_source()
    size = len(learned.records["usual"].data)
    print(f"At {SIGNALS} signals, a source's state is {size:,} bytes. A reading takes:")
    for sources in FLEETS:
        seconds = min(seconds_a_reading(sources, learned, times, values) for _ in range(3))
        print(f"  {1e6 * seconds:.1f} µs among {sources:,} sources")


if __name__ == "__main__":
    main()
