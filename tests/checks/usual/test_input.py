"""Paces, gaps, clocks, and signals of odd kinds."""

import numpy as np
import pytest

from siameseduo.checks.usual import Detector
from tests.checks.usual.sources import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    daily,
    during,
    only_event,
    opened_at,
    steady,
    trace,
)


@pytest.mark.parametrize("step", [0.1, 1, 10, MINUTE, 15 * MINUTE, HOUR])
def test_a_fault_on_the_second_day_is_seen_at_any_pace(step):
    times, values = daily(1.6, step, signals=3)
    values[during(times, 1.25 * DAY, 3 * HOUR), 2] += 12
    opened, closed = only_event(times, values, 1.25 * DAY, within=max(2 * step, 31))
    assert (opened.signals[0].index, closed.reason) == (2, "recovered")


@pytest.mark.parametrize("seed", range(5))
def test_a_fast_source_is_watched_after_minutes(seed):
    times, values = steady(30 * MINUTE / DAY, step=1, signals=8, seed=seed)
    values[during(times, 10 * MINUTE, 6 * MINUTE), 5] -= 4
    opened, closed = only_event(times, values, 10 * MINUTE, within=MINUTE)
    assert (opened.signals[0].index, closed.reason) == (5, "recovered")


@pytest.mark.parametrize(
    ("step", "length"), [(0.1, 5 * MINUTE), (1, 5 * MINUTE), (MINUTE, DAY), (HOUR, DAY)]
)
def test_warm_up_is_quiet_and_says_when_it_will_end(step, length):
    times, values = steady(1.1 * length / DAY, step)
    values[len(times) // 2] += 100
    detector = Detector(4)
    slot = detector.add()
    assert detector.warm_until(slot) == np.inf
    ends = []
    for time, row in zip(MONDAY + times, values, strict=True):
        assert detector.observe([slot], [time], [row]) == []
        ends.append(detector.warm_until(slot))
    warm = ends.index(None)
    assert times[warm] == pytest.approx(length, abs=1.5 * step)
    assert np.array(ends[1:warm]) - MONDAY == pytest.approx(length, abs=step)


def test_a_gap_does_not_count_as_warm_up():
    detector = Detector(1)
    slot = detector.add()
    detector.observe([slot] * 3, MONDAY + np.array([0, 600, 3 * DAY]), [[1], [2], [1]])
    assert detector.warm_until(slot) > MONDAY + 3.9 * DAY


@pytest.mark.parametrize("gap", [20 * MINUTE, 7 * HOUR, 3.4 * DAY, 40.5 * DAY])
def test_a_gap_raises_nothing_and_nothing_is_forgotten(gap):
    times, values = daily(5 + gap / DAY)
    fault = 3 * DAY + gap + 2 * HOUR
    values[during(times, fault, HOUR), 3] += 12
    kept = ~during(times, 3 * DAY, gap)
    only_event(times[kept], values[kept], fault, within=10 * MINUTE)


def test_uneven_readings_with_missing_values():
    times, values = daily(6, step=MINUTE)
    values[during(times, 5 * DAY, 2 * HOUR), 2] += 12
    random = np.random.default_rng(1)
    values[random.random(values.shape) < 0.3] = np.nan
    values[random.random(values.shape) < 0.01] = np.inf
    values[during(times, 2 * DAY, 1.5 * DAY), 0] = np.nan
    values[:, 3] = np.nan
    kept = random.random(len(times)) < 0.5
    opened, _ = only_event(times[kept], values[kept], 5 * DAY, within=10 * MINUTE)
    assert opened.signals[0].index == 2


@pytest.mark.parametrize("constant", [0.0, 0.1, -3e9])
def test_a_constant_signal_is_quiet_until_it_moves(constant):
    times, values = daily(5)
    values[:, 3] = constant
    values[during(times, 4 * DAY, HOUR), 3] += 1
    opened, _ = only_event(times, values, 4 * DAY, within=0)
    assert (opened.signals[0].index, opened.signals[0].expected) == (3, pytest.approx(constant))


def test_an_on_off_signal_may_switch_but_not_stick():
    times, values = steady(6, step=MINUTE)
    values[:, 0] = np.random.default_rng(0).random(len(times)) < 0.5
    values[:, 1] = times % (10 * MINUTE) < 4 * MINUTE
    values[during(times, 5 * DAY, 3 * HOUR), 1] = 1
    opened, _ = only_event(times, values, 5 * DAY, within=30 * MINUTE)
    assert opened.signals[0].index == 1


def test_a_counter_is_watched_by_its_rate_and_may_start_again():
    times, values = steady(5)
    values[during(times, 4 * DAY, HOUR), 0] *= 2
    values[:, 0] = values[:, 0].cumsum() % 30_000
    first = only_event(times, values, 4 * DAY, within=0)[0].signals[0]
    assert first.is_rate
    assert (first.value, first.expected) == pytest.approx((100 / 300, 50 / 300), rel=0.1)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (-1, 1e9)])
def test_units_do_not_matter(scale, offset):
    times, values = daily(5)
    values[during(times, 4 * DAY, HOUR), 2] += 12
    assert opened_at(times, values * scale + offset) == [4 * DAY]


@pytest.mark.parametrize("wild", [-9999, 1e300])
def test_one_wild_value_does_not_blind_a_signal(wild):
    times, values = daily(5)
    values[times == 3 * DAY, 2] = wild
    values[during(times, 4 * DAY, HOUR), 2] += 15
    assert opened_at(times, values) == pytest.approx([3 * DAY, 4 * DAY], abs=20 * MINUTE)


@pytest.mark.parametrize("shift", [HOUR, -HOUR])
@pytest.mark.parametrize("moves", ["the clock", "the working day"])
def test_daylight_saving_raises_nothing(shift, moves):
    times, values = steady(12)
    moved = times + shift * (times > 8 * DAY + 2 * HOUR)
    local, clock = (times, moved) if moves == "the clock" else (moved, times)
    values[:, 0] += 30 * during(local % DAY, 8 * HOUR, 9 * HOUR)
    values[:, 1] += 20 * np.sin(2 * np.pi * local / DAY)
    assert opened_at(clock, values) == []


@pytest.mark.parametrize("leap", [-MONDAY, -5 * HOUR, 11 * HOUR, 3650 * DAY])
def test_after_a_clock_leaps_a_fault_is_seen_and_closes(leap):
    times, values = steady(5)
    values[during(times, 4 * DAY, HOUR), 2] += 12
    clock = times + leap * (times > 3.5 * DAY)
    _, closed = only_event(clock, values, 4 * DAY + leap, within=0)
    assert closed.reason == "recovered"


def test_a_leap_that_moves_the_rhythm_is_soon_learned():
    times, values = daily(12)
    values[during(times, 11 * DAY, HOUR), 2] += 12
    changes = trace(times + 7 * HOUR * (times > 4 * DAY), values).changes
    *moved, fault = [times[opened.row] for opened in changes[::2]]
    assert len(moved) <= 2
    assert all(4 * DAY < time < 6 * DAY for time in moved)
    assert fault == 11 * DAY


@pytest.mark.parametrize(("seconds", "events"), [(5, 0), (60, 1)])
def test_a_fast_source_must_be_unusual_for_half_a_minute(seconds, events):
    times, values = steady(2 * HOUR / DAY, step=0.1)
    values[during(times, HOUR, seconds), 0] += 20
    assert opened_at(times, values) == pytest.approx([HOUR + 30] * events, abs=0.5)
