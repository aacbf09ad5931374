"""Made-up sources, and a way to play them."""

import numpy as np

from siameseduo.checks.usual import Closed, Detector, Opened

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


def play(times, values, **options):
    detector = Detector(values.shape[1], **options)
    return detector.observe(np.full(len(times), detector.add()), MONDAY + times, values)


def trace(times, values):
    detector = Detector(values.shape[1])
    return detector.trace(np.full(len(times), detector.add()), MONDAY + times, values)


def openings(times, values, **options):
    return [change for change in play(times, values, **options) if isinstance(change, Opened)]


def opened_at(times, values, **options):
    return [times[event.row] for event in openings(times, values, **options)]


def only_event(times, values, start, within):
    """The one event of the whole stream, which must open soon after `start`."""
    opened, closed = play(times, values)
    assert isinstance(opened, Opened)
    assert isinstance(closed, Closed)
    assert start <= times[opened.row] <= start + within
    return opened, closed
