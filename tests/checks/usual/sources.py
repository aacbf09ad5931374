"""Made-up sources."""

import numpy as np

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
MONDAY = 1_736_121_600.0  # 6 January 2025, at midnight in UTC


def steady(days, step=300.0, signals=4, seed=0):
    """Seconds since MONDAY, and noise of spread 1 around 50."""
    times = np.arange(0, days * DAY, step)
    return times, np.random.default_rng(seed).normal(50, 1, (len(times), signals))


def daily(days, step=300.0, signals=4, seed=0):
    """The first two signals are 20 higher at noon, and 20 lower at midnight."""
    times, values = steady(days, step, signals, seed)
    values[:, :2] -= 20 * np.cos(2 * np.pi * times / DAY)[:, None]
    return times, values


def during(times, start, length):
    return (times >= start) & (times < start + length)
