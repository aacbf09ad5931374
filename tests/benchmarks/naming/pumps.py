"""A made-up fleet of pumps of unlike sizes that work shifts, with faults of seven kinds."""

from typing import NamedTuple

import numpy as np

from tests.checks.usual.sources import DAY, HOUR, MINUTE, MONDAY, during, smoothed

STEP = 5 * MINUTE
# At full strength: the share by which each signal moves, and how many times noisier it gets.
KINDS = {
    "cavitation": {"flow": (-0.15, 3), "pressure": (-0.1, 4), "vibration": (0.7, 2)},
    "worn bearing": {"vibration": (0.7, 1), "temp": (0.25, 1)},
    "imbalance": {"vibration": (0.8, 1)},
    "blocked outlet": {"flow": (-0.3, 1), "pressure": (0.15, 1), "current": (-0.12, 1)},
    "leak": {"flow": (-0.15, 1), "pressure": (-0.15, 1)},
    "overheating": {"temp": (0.3, 1)},
    "trip": {},  # it stops
}
NOISE = {"flow": 0.015, "pressure": 0.01, "current": 0.015, "vibration": 0.05, "temp": 0.005}


class Fault(NamedTuple):
    source: str
    kind: str
    start: float
    end: float


def pump(name, days, random, first_fault=9):
    """Its times, its signals and its faults. Its last week but one may be a shutdown."""
    times = np.arange(0, days * DAY, STEP)
    size, noisiness = np.exp(random.uniform(-1.2, 1.2)), random.uniform(0.6, 1.6)
    begins, hours = random.choice([4, 6, 8]), random.choice([8, 16])
    hour, day = times % DAY / HOUR, times // DAY
    works = (hour >= begins) & (hour < begins + hours) & (day % 7 < 5)
    works &= (day // 7 != days // 7 - 2) | (random.random() < 0.7)
    speeds = random.choice([60, 70, 85, 100], len(times))[(times // (4 * HOUR)).astype(int)]

    faults, effects = [], {signal: np.ones((2, len(times))) for signal in NOISE}
    for each in [each for each in np.unique(day[works]) if each >= first_fault][::2]:
        kind = "cavitation" if random.random() < 0.3 else str(random.choice(list(KINDS)[1:]))
        start = each * DAY + (begins + random.uniform(1, hours - 4)) * HOUR
        length, strength = random.uniform(1, 3) * HOUR, random.uniform(0.6, 1.5)
        is_on = during(times, start, length)
        onset = np.clip((times - start) / random.uniform(1, 20 * MINUTE), 0, 1) * is_on
        for signal, (shift, noise) in KINDS[kind].items():
            effects[signal][0] += shift * strength * random.uniform(0.7, 1.3) * onset
            effects[signal][1] += (noise - 1) * onset
        works &= ~is_on | (kind != "trip")
        faults.append(Fault(name, kind, MONDAY + start, MONDAY + start + length))

    load = works * speeds / 100
    heat = 18 + 3 * np.sin(2 * np.pi * times / DAY) + random.uniform(25, 40) * load
    levels = {
        "flow": 120 * size * load,
        "pressure": random.uniform(3, 8) * (0.3 * works + 0.7 * load**2),
        "current": 40 * size * (0.2 * works + 0.8 * load**2),
        "vibration": size**0.5 * (0.05 + works * 0.8 + 1.4 * load),
        "temp": smoothed(times, heat * effects["temp"][0], 40 * MINUTE) / effects["temp"][0],
    }
    signals = {"speed": 100.0 * load}
    for signal, (shift, noise) in effects.items():
        jitter = random.normal(0, noisiness * NOISE[signal], len(times)) * noise
        signals[signal] = levels[signal] * (shift + jitter)
    return MONDAY + times, signals, faults


def fleet(pumps=12, days=42, seed=0, signals=("speed", *NOISE)):
    """Readings in time order, as (source, time, values), and the faults among them."""
    random, readings, faults = np.random.default_rng(seed), [], []
    for name in (f"pump-{number}" for number in range(pumps)):
        times, values, own = pump(name, days, random)
        rows = np.column_stack([values[signal] for signal in signals]).tolist()
        for time, row in zip(times.tolist(), rows, strict=True):
            readings.append((name, time, dict(zip(signals, row, strict=True))))
        faults += own
    return sorted(readings, key=lambda reading: reading[1]), sorted(faults, key=lambda f: f.start)
