"""Made-up histories of slow change, and a rig that plays one source through the drift check."""

import numpy as np
from scipy.signal import lfilter

from siameseduo.checks.drift import Drift
from siameseduo.checks.rules import roles_from_rules
from siameseduo.settings.model import ModelSettings
from siameseduo.signals import kinds
from siameseduo.signals.batch import Batcher
from siameseduo.signals.table import SignalTable

DAY = 86_400
EPOCH = 20_458 * DAY  # a Monday's midnight


def days(count, a_day=96):
    return np.arange(int(count * a_day)) / a_day


def after(day, start):
    return np.maximum(day - start, 0)


def rhythm(day, peak=0.6):
    return np.cos(2 * np.pi * (day - peak))


def meander(rng, day, deviation, memory):
    """Noise that remembers itself for `memory` days."""
    kept = np.exp(-(day[1] - day[0]) / memory)
    kicks = rng.normal(0, deviation * np.sqrt(1 - kept**2), len(day))
    return lfilter([1], [1, -kept], kicks, zi=[kept * rng.normal(0, deviation)])[0]


def server(rng, day, growth=1.0):
    users = growth * (1 + 0.5 * rhythm(day)) * np.where(day % 7 < 5, 1, 0.6)
    users *= 1 + meander(rng, day, 0.06, 0.1)
    return {
        "qps": 900 * users * rng.normal(1, 0.02, len(day)),
        "cpu_percent": 5 + 14 * users + rng.normal(0, 1.5, len(day)),
        "p99_ms": 40 + 6 * users**1.5 + rng.gamma(2, 1.5, len(day)),
        "heap_mb": 2000 + 150 * users + meander(rng, day, 25, 0.1),
    }


def fan(rng, day, speeds=(900, 1200, 1500), stopped=False, shaking=1.0):
    """It works weekdays from 5 to 20, at a speed that changes every three hours."""
    works = (day % 1 >= 5 / 24) & (day % 1 < 20 / 24) & (day % 7 < 5) & ~np.bool_(stopped)
    speed = works * rng.choice(speeds, len(day))[(day * 8).astype(int)]
    heat = lfilter([0.3], [1, -0.7], speed / 50)
    return {
        "rpm": speed * rng.normal(1, 0.003, len(day)),
        "amps": 12 * (speed / 1500) ** 2 * rng.normal(1, 0.02, len(day)),
        "vibration": (0.03 + shaking * works * (1 + speed / 900)) * rng.normal(1, 0.06, len(day)),
        "winding_temp": 20 + 2 * rhythm(day) + heat + rng.normal(0, 0.3, len(day)),
    }


def filling_disk(rng):
    """A disk that fills steadily under a daily rhythm: its days, its use, and when it is full."""
    day, pace = days(45, rng.choice([24, 96, 288])), rng.uniform(2, 6)
    # It fills faster by day, by more on some days than others, and files come and go.
    rate = 1 + rng.uniform(0, 0.9) * rhythm(day, rng.random())
    rate *= 1 + meander(rng, day, rng.uniform(0, 0.15), rng.uniform(0.05, 0.5))
    used = rng.uniform(20, 45) + pace * np.cumsum(rate) * day[1]
    used += rng.uniform(0, 0.3) * pace * rhythm(day, rng.random()) * rng.integers(2)
    used += meander(rng, day, rng.uniform(0.002, 0.03) * pace, 0.04)
    full = np.argmax(used >= 100)
    return day[: full + 1], np.minimum(used, 100)[: full + 1], day[full]


class Rig:
    """One source. Each change is given with its day."""

    def __init__(self, learned=None, **settings):
        settings = ModelSettings(**settings)

        def roles(source, name):
            condition = kinds.CONDITION * (name in settings.conditions)
            return condition | roles_from_rules(settings.rules, source, name)

        self.table = SignalTable(roles)
        self.batcher, self.check = Batcher(self.table), Drift(settings, self.table)
        self.source = self.table.add("a", learned)

    def play(self, day, signals, start=-np.inf, end=np.inf):
        self.table.add_signals(self.source, signals)
        part = (day >= start) & (day < end)
        absent = np.full(len(day), np.nan)
        rows = np.column_stack([signals.get(name, absent)[part] for name in self.source.names])
        times = EPOCH + np.rint(day[part] * DAY)
        batch = self.batcher.of_rows([self.source.slot] * len(rows), times, rows)
        return [(day[part][each.row], each.finding) for each in self.check.run(batch)]


def pages(changes):
    """Each spell of findings that are more than notices, as a list of its changes."""
    spells, is_open = [], False
    for day, finding in changes:
        if finding and finding.severity != "notice" and not is_open:
            spells.append([])
            is_open = True
        if is_open:
            spells[-1].append((day, finding))
            is_open = finding is not None
    return spells


def forecasts(changes, moments):
    """What stood at each of these days: when it would be full, at the earliest and the latest."""
    found = []
    for moment in moments:
        day, finding = ([(0, None)] + [each for each in changes if each[0] <= moment])[-1]
        signal = finding.signals[0] if finding else None
        if signal and signal.time_left:
            range_ = (day + seconds / DAY for seconds in signal.time_left)
            found.append(((signal.reaches_at - EPOCH) / DAY, *range_))
        else:
            found.append((np.nan,) * 3)
    return np.array(found)


def sisters(rng, day, worse=1.5, varying=True, scatter=0.04):
    """Twelve like fans at different loads. `fan-07` has always shaken more than the others."""
    fleet = {}
    for number, middle in enumerate(rng.permutation(np.linspace(700, 1500, 12))):
        speeds = middle * np.array([0.9, 1, 1.1] if varying else [1])
        shaking = rng.normal(1, scatter) * (worse if number == 7 else 1)
        fleet[f"fan-{number:02}"] = fan(rng, day, speeds, shaking=shaking)
    return fleet


def readings(day, fleet):
    """Each reading's source, time and signals, in time order."""
    rows = {name: np.column_stack(list(own.values())).tolist() for name, own in fleet.items()}
    return [
        (name, EPOCH + round(moment * DAY), dict(zip(fleet[name], rows[name][at], strict=True)))
        for at, moment in enumerate(day.tolist())
        for name in fleet
    ]


def observed(learner, day, fleet):
    """The messages of the events that come of a fleet's readings."""
    sources, times, rows = zip(*readings(day, fleet), strict=True)
    return [e for each in learner.observe_many(rows, None, sources, times) for e in each.events]
