"""Drives the presence check directly, and makes up sources for it."""

import numpy as np

from siameseduo.checks.presence import Presence
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.batch import Batcher
from siameseduo.signals.table import SignalTable

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0
MONDAY = 1_709_510_400.0  # 2024-03-04, 00:00 UTC


class Watched:
    """One source. Times are seconds from `MONDAY`, and NaN is a value that a reading lacks."""

    def __init__(self, roles=None, learned=None, **settings):
        self.table = SignalTable(lambda source, name: (roles or {}).get(name, 0))
        self.batcher = Batcher(self.table)
        self.check = Presence(ModelSettings(**{"detect": True} | settings), self.table)
        self.source = self.table.add("a", learned)

    def play(self, times, signals=None):
        """Gives each change as its time, its slot and its finding."""
        signals = {"value": noise(times)} if signals is None else signals
        self.table.add_signals(self.source, signals)
        absent = np.full(len(times), np.nan)
        rows = np.column_stack([signals.get(name, absent) for name in self.source.names])
        batch = self.batcher.of_rows([self.source.slot] * len(times), MONDAY + times, rows)
        return [(times[row], slot, finding) for row, slot, finding in self.check.run(batch)]

    def waits(self):
        """How long it may now be quiet before there is any finding, and before a warning."""
        quiet, first = 0.0, np.inf
        while quiet < np.inf:
            finding, then = self.check.silence(self.source, quiet)
            if finding:
                first = min(first, quiet)
                if finding.severity == "warning":
                    break
            quiet = then
        return first, quiet


def clock(days, step=5 * MINUTE, start=0):
    return np.arange(start * DAY, days * DAY, step)


def during(times, day, hours):
    return (times >= day * DAY) & (times < day * DAY + hours * HOUR)


def noise(times, seed=0):
    return np.random.default_rng(seed).normal(50, 1, len(times))


def at_work(times, start=6, end=22, days=5):
    hour = times % DAY / HOUR
    return (hour >= start) & (hour < end) & (times // DAY % 7 < days)


def coarse_temperature(rng, times):
    """A room, in sixteenths of a degree."""
    weather = sum(
        0.4 * np.sin(2 * np.pi * (times / (days * DAY) + rng.random())) for days in (2.3, 5.1, 13)
    )
    exact = 20 + 1.2 * np.sin(2 * np.pi * times / DAY) + weather
    return np.round((exact + rng.normal(0, 0.05, len(times))) * 16) / 16


def stuck(values, where):
    return np.where(where, values[np.argmax(where)], values)


def pages(changes):
    return [change for change in changes if change[2] and change[2].severity == "warning"]
