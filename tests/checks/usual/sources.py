"""Made-up sources."""

import numpy as np
from scipy.signal import lfilter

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


def smoothed(times, values, seconds):
    kept = np.exp(-(times[1] - times[0]) / seconds)
    return lfilter([1 - kept], [1, -kept], values - values[0]) + values[0]


def wandering(random, times, spread, seconds):
    kept = np.exp(-(times[1] - times[0]) / seconds)
    return lfilter([1], [1, -kept], random.normal(0, spread * np.sqrt(1 - kept**2), len(times)))


def shop(days, step=300.0, seed=0):
    """A web shop whose load follows the day, is less at weekends, and wanders."""
    random, times = np.random.default_rng(seed), np.arange(0, days * DAY, step)
    swing, weekend = random.uniform(0.25, 0.43), smoothed(times, times // DAY % 7 // 5, HOUR)
    load = 1 - swing + swing * np.cos(2 * np.pi * (times / DAY - random.uniform(0.55, 0.65)))
    load *= (1 - random.uniform(0.1, 0.35) * weekend) * np.exp(wandering(random, times, 0.05, 7200))
    return times, {
        "visits": random.poisson(2000 * load).astype(float),
        "sales": random.poisson(300 * load).astype(float),
        "cpu": 5 + 50 * load + random.normal(0, 2, len(times)),
        "delay": (80 + 15 * load) * np.exp(random.normal(0, 0.06, len(times))),
        "heap": 900 + 100 * load + random.normal(0, 12, len(times)),
    }


def machine(times, duty, seed=0):
    """A fan that runs at `duty` percent, or stands at 0. Its temperature lags."""
    random, runs = np.random.default_rng(seed), duty > 0
    noise = random.normal(1, [[0.004], [0.02], [0.05], [0.003]], (4, len(times)))
    heat = 20 + 3 * np.sin(2 * np.pi * times / DAY) + 0.45 * duty
    return {
        "speed": 15 * duty * noise[0],
        "amps": runs * (10 + 0.4 * duty) * noise[1],
        "shake": (0.05 + runs * (1 + 0.012 * duty)) * noise[2],
        "temp": smoothed(times, heat, 35 * MINUTE) * noise[3],
    }
