"""Made-up hosts whose load follows the day, with a fault put in."""

import numpy as np
import pandas as pd

from siameseduo.times import DAY, format_time, parse_time

START, STEP, HOUR = 1_741_564_800, 600, 3600  # a Monday, at midnight in UTC
FAULT = START + 3 * DAY + 23 * HOUR


def hosts(days=5, faults=(FAULT,), names=("db", "web"), start=START):
    """The first host's memory is far too high for an hour from each of `faults`."""
    times, random, parts = np.arange(start, start + days * DAY, STEP), np.random.default_rng(0), []
    for name in names:
        load = 50 - 20 * np.cos(2 * np.pi * times / DAY) + random.normal(0, 1, len(times))
        memory = random.normal(40, 1, len(times))
        for fault in faults if name == names[0] else ():
            memory[(fault <= times) & (times < fault + HOUR)] += 30
        parts.append(pd.DataFrame({"time": times, "host": name, "cpu": load, "memory": memory}))
    return pd.concat(parts).round(2)


def with_text_times(table):
    return table.assign(time=table["time"].map(format_time))


def openings(events):
    """Each event's source, type and strongest signal, and the hour in which it opened."""
    return [
        (e["source"], e["type"], e["signals"][0]["name"], parse_time(e["timestamp"]) // HOUR * HOUR)
        for e in events
    ]
