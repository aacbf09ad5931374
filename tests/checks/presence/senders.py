"""Made-up times at which healthy sources send. Each starts at any time in the first week."""

import numpy as np

from tests.checks.presence.driving import DAY, HOUR, MINUTE, at_work, clock


def steady(rng, days, step=MINUTE, lost=0.0):
    times = clock(days, step) + rng.uniform(0, step / 20, len(clock(days, step)))
    return times[(rng.random(len(times)) >= lost) & (times >= rng.uniform(0, 7 * DAY))]


def bursts(rng, days, every=HOUR):
    return (steady(rng, days, every)[:, None] + np.arange(10)).ravel()


def at_random(rng, days, mean):
    times = rng.uniform(0, 7 * DAY) + np.cumsum(rng.exponential(mean, int(1.5 * days * DAY / mean)))
    return times[times < days * DAY]


def shifts(rng, days, start=6, end=22, days_a_week=5, overtime=0.2, lunch=0.0):
    """In any time zone, whose clocks change in the third week."""
    times = steady(rng, days)
    local = times + rng.integers(-8, 13) * HOUR + rng.choice([-HOUR, HOUR]) * (times > 20.1 * DAY)
    day = (local // DAY).astype(int)
    starts, ends = rng.normal(start, 0.1, days + 2), end + rng.uniform(0, overtime, days + 2)
    is_lunch = at_work(local, 12, 12 + lunch, 7)
    return times[at_work(local, starts[day], ends[day], days_a_week) & ~is_lunch]


def by_daylight(rng, days):
    """Its day grows by four minutes daily, and clouds move each end by up to half an hour."""
    times = steady(rng, days, 5 * MINUTE)
    day = (times // DAY).astype(int)
    half = 5 + day / 30 + rng.uniform(-0.5, 0.5, days + 1)[day]
    return times[at_work(times, 12 - half, 12 + half, 7)]


def on_use(rng, days):
    """A door: every ten minutes on average in office hours, and seldom otherwise."""
    times = at_random(rng, days, 10 * MINUTE)
    return times[at_work(times, 8, 18) | (rng.random(len(times)) < 0.01)]


SENDERS = {
    "each minute": steady,
    "every 5 minutes, 5% lost": lambda rng, days: steady(rng, days, 5 * MINUTE, 0.05),
    "hourly, 2% lost": lambda rng, days: steady(rng, days, HOUR, 0.02),
    "daily": lambda rng, days: steady(rng, days, DAY),
    "ten readings each hour": bursts,
    "ten readings every 6 hours": lambda rng, days: bursts(rng, days, 6 * HOUR),
    "at random, every 10 minutes": lambda rng, days: at_random(rng, days, 10 * MINUTE),
    "at random, every 4 hours": lambda rng, days: at_random(rng, days, 4 * HOUR),
    "two shifts, five days": shifts,
    "one shift, lunch and overtime": lambda rng, days: shifts(rng, days, 8, 16, 5, 3, 0.75),
    "three shifts, five days": lambda rng, days: shifts(rng, days, -1, 25),
    "by daylight": by_daylight,
    "a door": on_use,
}
