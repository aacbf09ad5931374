"""Each kind of normal that is learned, by a fault that only it can see."""

import numpy as np
import pytest

from tests.checks.usual.sources import (
    DAY,
    HOUR,
    MINUTE,
    daily,
    during,
    only_event,
    opened_at,
    steady,
)


def test_a_daytime_value_is_a_fault_at_night():
    times, values = daily(6)
    values[during(times, 5 * DAY, 2 * HOUR), 0] += 25
    first = only_event(times, values, 5 * DAY, within=30 * MINUTE)[0].signals[0]
    assert (first.index, first.view) == (0, "rhythm")
    assert first.expected == pytest.approx(30, abs=2)
    assert first.high < first.value < 70


def office(days):
    times, values = steady(days)
    working = during(times % DAY, 8 * HOUR, 9 * HOUR) & (times % (7 * DAY) < 5 * DAY)
    values[working, :2] += 30
    return times, values


def test_weekends_are_usual_from_the_second_and_an_idle_weekday_is_not():
    times, values = office(28)
    values[during(times, 23 * DAY + 11 * HOUR, 3 * HOUR), :2] -= 30
    late = [time for time in opened_at(times, values) if time > 8 * DAY]
    assert late == pytest.approx([23 * DAY + 11 * HOUR], abs=30 * MINUTE)


def test_a_weekly_job_becomes_usual():
    times, values = daily(50)
    values[during(times % (7 * DAY), 6 * DAY + 2 * HOUR, 2 * HOUR), 0] += 25
    opened = opened_at(times, values)
    assert opened[0] == pytest.approx(6 * DAY + 2 * HOUR, abs=30 * MINUTE)
    assert opened[-1] < 21 * DAY


def test_a_state_seen_before_is_usual_at_any_hour_and_a_new_one_is_not():
    times, values = steady(12)
    for start in (0.3, 0.8, 1.55, 2.1, 5.4, 7.95, 9.65):
        values[during(times, start * DAY, 2 * HOUR), :2] += [20, -10]
    values[during(times, 11 * DAY, 2 * HOUR), :2] += [-20, 10]
    assert [time for time in opened_at(times, values) if time > 3 * DAY] == [11 * DAY]


def test_a_spike_that_keeps_coming_is_raised_once():
    times, values = steady(12)
    values[np.isin(times, np.array([3, 4.5, 6.25, 9.75, 11]) * DAY), 0] += 20
    assert opened_at(times, values) == [3 * DAY]


@pytest.mark.parametrize("seed", range(3))
def test_two_signals_that_part_though_each_is_in_its_range(seed):
    times, values = steady(8, seed=seed)
    load = 20 * np.sin(times / (1.3 * HOUR)) + 10 * np.sin(times / (0.77 * HOUR))
    parted = np.clip(np.minimum(times - 6 * DAY, 6.5 * DAY - times) / HOUR, 0, 1)
    values[:, 0] += load
    values[:, 1] += 2 * load * (1 - 2 * parted)
    opened, _ = only_event(times, values, 6 * DAY, within=4 * HOUR)
    assert {(each.index, each.view) for each in opened.signals[:2]} == {
        (0, "partner"),
        (1, "partner"),
    }
    assert all(not each.low <= each.value <= each.high for each in opened.signals[:2])


def test_a_small_lasting_shift_adds_up():
    times, values = steady(6, step=MINUTE)
    values[during(times, 5 * DAY, 6 * HOUR), 1] += 2
    first = only_event(times, values, 5 * DAY, within=2 * HOUR)[0].signals[0]
    assert first.index == 1
    assert first.value > first.high


def test_a_signal_that_begins_to_shake():
    times, values = daily(6, step=MINUTE)
    shaking = during(times, 5.25 * DAY, 2 * HOUR)
    values[shaking, 0] += 3 * (-1) ** np.arange(shaking.sum())
    first = only_event(times, values, 5.25 * DAY, within=30 * MINUTE)[0].signals[0]
    assert first.index == 0
