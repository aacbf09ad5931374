"""What a reading and a source cost, as the fleet grows."""

import time

import numpy as np

from siameseduo.checks.usual import Detector

SIGNALS, STEP = 38, 60.0
FLEETS = (100, 1_000, 10_000)
ROUNDS = 192  # readings a source that are timed: three hours, so each learns several times


def grown_source():
    """The state of a source that has been watched for eight days, and its next readings."""
    times = np.arange(0, 8 * 86400 + ROUNDS * STEP, STEP)
    values = np.random.default_rng(0).normal(50, 1, (len(times), SIGNALS))
    values[:, ::2] += 20 * np.sin(2 * np.pi * times / 86400)[:, None]
    detector = Detector(SIGNALS)
    slot = detector.add()
    detector.observe(np.full(len(times) - ROUNDS, slot), times[:-ROUNDS], values[:-ROUNDS])
    return detector.dump(slot), times[-ROUNDS:], values[-ROUNDS:]


def seconds_a_reading(sources, state, times, values):
    """Sources take turns in a random order, as on a topic, so none stays in the CPU's cache."""
    detector, random, seconds = Detector(SIGNALS), np.random.default_rng(0), 0.0
    slots = np.array([detector.load(state) for _ in range(sources)])
    for moment, reading in zip(times, values, strict=True):
        batch = random.permutation(slots), np.full(sources, moment), np.tile(reading, (sources, 1))
        seconds -= time.thread_time()
        detector.observe(*batch)
        seconds += time.thread_time()
    return seconds / (sources * len(times))


def print_costs():
    state, times, values = grown_source()
    print(f"\nAt {SIGNALS} signals, a source's state is {len(state):,} bytes. A reading takes:")
    for sources in FLEETS:
        seconds = min(seconds_a_reading(sources, state, times, values) for _ in range(3))
        print(f"  {1e6 * seconds:.1f} µs among {sources:,} sources")
