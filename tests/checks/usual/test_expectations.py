"""Each kind of normal that is learned, by a fault that only it can see."""

import numpy as np
import pytest

from siameseduo.signals.kinds import CONDITION, ONLY_DOWN, ONLY_UP
from tests.checks.usual.driving import Watch, only_page, paged_at, pages
from tests.checks.usual.sources import (
    DAY,
    HOUR,
    MINUTE,
    daily,
    during,
    machine,
    shop,
    smoothed,
    steady,
)

SEEDS = pytest.mark.parametrize("seed", range(3))


@pytest.mark.parametrize(("day", "severity"), [(5, "notice"), (9, "warning")])
def test_a_daytime_value_at_night_pages_once_the_week_has_been_seen(day, severity):
    times, values = daily(10, signals=1)
    values[:, 0] += smoothed(times, 25.0 * during(times, day * DAY, 3 * HOUR), HOUR / 2)
    told = [f for time, f in Watch().play(times, values).told if f and time >= day * DAY]
    found = max(told, key=lambda finding: finding.score)
    assert found.severity == severity
    assert found.signals[0].expected == pytest.approx(31, abs=3)
    assert found.signals[0].high < found.signals[0].value < 70


def test_weekends_are_usual_from_the_second_and_an_idle_weekday_is_not():
    times, values = steady(28)
    values[during(times % DAY, 8 * HOUR, 9 * HOUR) & (times % (7 * DAY) < 5 * DAY), :2] += 30
    values[during(times, 23 * DAY + 11 * HOUR, 3 * HOUR), :2] -= 30
    only_page(times, values, 23 * DAY + 11 * HOUR, within=30 * MINUTE, after=8 * DAY)


def test_a_weekly_job_becomes_usual():
    times, values = daily(50)
    values[during(times % (7 * DAY), 6 * DAY + 2 * HOUR, 2 * HOUR), 2] += 25
    found = paged_at(times, values)
    assert found[0] == pytest.approx(6 * DAY + 2 * HOUR, abs=30 * MINUTE)
    assert found[-1] < 14 * DAY


@pytest.mark.parametrize(("hour", "minutes"), [(1.1, 20), (3.8, 45), (22.5, 120)])
def test_a_daily_job_that_does_not_run_is_out_until_it_does(hour, minutes):
    times, values = steady(16, signals=1)
    runs = during((times - hour * HOUR) % DAY, 0, minutes * MINUTE)
    start = 12 * DAY + hour * HOUR
    values *= (runs & ~during(times, start, DAY))[:, None]
    page = only_page(times, values, start, within=4 * HOUR, after=7 * DAY)
    assert start + DAY <= page.ended <= start + DAY + HOUR
    assert page.finding.signals[0].low <= values.max()


@pytest.mark.parametrize("days_a_week", [5, 6])
def test_a_job_that_rests_at_weekends_pages_only_for_a_working_day(days_a_week):
    times, values = steady(30, signals=1)
    runs = during(times % DAY, 6 * HOUR, 2 * HOUR) & (times % (7 * DAY) < days_a_week * DAY)
    values *= (runs & ~during(times, 23 * DAY, DAY))[:, None]
    only_page(times, values, 23 * DAY + 6 * HOUR, within=5 * HOUR, after=7 * DAY)


def with_a_surge_at_the_jobs_hour(days_a_week, day):
    times, values = steady(34, signals=1)
    runs = during(times % DAY, 6 * HOUR, 2 * HOUR) & (times % (7 * DAY) < days_a_week * DAY)
    values *= runs[:, None]
    values[during(times, day * DAY + 6 * HOUR, 2 * HOUR)] = 200
    return times, values


@pytest.mark.parametrize("day", [19, 20])
def test_a_fault_on_a_day_off_is_no_job_to_be_missed_a_week_later(day):
    times, values = with_a_surge_at_the_jobs_hour(5, day)
    only_page(times, values, day * DAY + 6 * HOUR, within=30 * MINUTE, after=14 * DAY)


@pytest.mark.parametrize(("days_a_week", "day"), [(5, 16), (7, 19)])
def test_a_job_is_missed_though_it_was_a_fault_a_week_before(days_a_week, day):
    times, values = with_a_surge_at_the_jobs_hour(days_a_week, day)
    values[during(times, (day + 7) * DAY, DAY)] = 0
    only_page(times, values, (day + 7) * DAY + 6 * HOUR, within=5 * HOUR, after=(day + 1) * DAY)


@SEEDS
def test_sales_that_stop_in_the_quietest_hours(seed):
    times, signals = shop(18, seed=seed)
    signals["sales"][during(times, 16 * DAY + 2 * HOUR, 3 * HOUR)] = 0
    page = only_page(times, signals, 16 * DAY + 2 * HOUR, within=30 * MINUTE, after=DAY)
    assert page.finding.names == ["sales"]


def stopping_at_odd_times(days, seed):
    times, random = np.arange(0, days * DAY, 300.0), np.random.default_rng(seed)
    duty = np.full(len(times), 100.0)
    for start in np.cumsum(random.uniform(0.6, 2.4, days)) * DAY:
        duty[during(times, start, random.uniform(2, 7) * HOUR)] = 0
    return times, duty


@SEEDS
def test_a_machine_with_a_habit_of_stopping_may_stop_but_not_run_hot(seed):
    times, duty = stopping_at_odd_times(24, seed)
    duty[during(times, 20.8 * DAY, 0.7 * DAY)] = 100
    signals = machine(times, duty, seed)
    signals["temp"] += smoothed(times, 13.0 * during(times, 21 * DAY, 7 * HOUR), 35 * MINUTE)
    page = only_page(times, signals, 21 * DAY, within=3 * HOUR, after=8 * DAY)
    assert page.finding.names == ["temp"]


def test_outages_that_are_short_never_become_a_habit():
    times, starts = np.arange(0, 30 * DAY, 300.0), np.arange(8, 30, 3.3) * DAY
    duty = 100.0 * ~np.any([during(times, start, HOUR) for start in starts], axis=0)
    assert paged_at(times, machine(times, duty)) == pytest.approx(starts, abs=10 * MINUTE)


@SEEDS
def test_a_slow_leak_is_left_to_the_drift_check_and_hides_no_step(seed):
    times, signals = shop(13, seed=seed)
    signals["heap"] += 2.5 * np.maximum(times - 10 * DAY, 0) / HOUR
    signals["heap"][times >= 12.5 * DAY] += 250
    assert [page.time for page in pages(times, signals, after=9 * DAY)] == [
        pytest.approx(12.5 * DAY, abs=HOUR / 2)
    ]


@SEEDS
def test_a_short_last_day_of_the_week_stays_usual_once_it_is_learned(seed):
    times = np.arange(0, 43 * DAY, 300.0)
    hours = np.select([times // DAY % 7 < 5, times // DAY % 7 == 5], [15, 7], 0)
    signals = machine(times, 80.0 * during(times % DAY, 6 * HOUR, hours * HOUR), seed)
    assert pages(times, signals, after=21 * DAY) == []


def on_shifts(days, seed):
    times = np.arange(0, days * DAY, 300.0)
    duty = np.random.default_rng(seed).choice([55, 70, 80, 100], 8 * days)[
        times.astype(int) // 10800
    ]
    return times, 1.0 * duty * during(times % DAY, 6 * HOUR, 15 * HOUR) * (times // DAY % 7 < 5)


@SEEDS
@pytest.mark.parametrize("roles", [{}, {"duty": CONDITION}], ids=["found", "named"])
def test_a_signal_is_expected_from_the_load(roles, seed):
    times, duty = on_shifts(25, seed)
    duty[fault := during(times, 23 * DAY + 9 * HOUR, 3 * HOUR)] = 55
    signals = machine(times, duty, seed) | {"duty": duty}
    signals["shake"][fault] *= 1.5
    *others, page = pages(times, signals, after=14 * DAY, roles=roles)
    assert page.finding.names == ["shake"]
    assert 0 <= page.time - times[fault][0] <= HOUR
    assert len(others) <= (0 if roles else 1)  # a set-point's widest step, if it is no condition


@SEEDS
def test_a_week_of_standing_is_one_finding_and_the_restart_none(seed):
    times, duty = on_shifts(35, seed)
    duty[during(times, 21 * DAY, 7 * DAY)] = 0
    found = pages(times, machine(times, duty, seed), after=14 * DAY)
    assert len({page.ended for page in found}) <= 1
    assert all(page.time < 28 * DAY < page.ended < 28.5 * DAY for page in found)


def test_what_follows_a_condition_to_a_new_state_pages_nobody():
    times = np.arange(0, 14 * DAY, 300.0)
    duty = np.where(during(times, 10 * DAY, 2 * HOUR), 40.0, 100.0)
    signals = machine(times, duty) | {"duty": duty}
    assert paged_at(times, signals)[0] == 10 * DAY
    assert paged_at(times, signals, roles={"duty": CONDITION}) == []


@SEEDS
def test_two_signals_that_part_though_each_is_in_its_range(seed):
    times, values = steady(8, seed=seed)
    load = 20 * np.sin(times / (1.3 * HOUR)) + 10 * np.sin(times / (0.77 * HOUR))
    parted = np.clip(np.minimum(times - 6 * DAY, 6.5 * DAY - times) / HOUR, 0, 1)
    values[:, 0] += load
    values[:, 1] += 2 * load * (1 - 2 * parted)
    found = pages(times, values)
    assert 6 * DAY < found[0].time < 6 * DAY + 4 * HOUR
    assert found[-1].ended < 6.5 * DAY + HOUR
    assert found[0].finding.names[0] in ("s000", "s001")


def test_a_small_lasting_shift_adds_up():
    times, values = steady(6, step=MINUTE)
    values[during(times, 5 * DAY, 6 * HOUR), 1] += 3
    (first,) = only_page(times, values, 5 * DAY, within=2 * HOUR).finding.signals
    assert first.name == "s001"
    assert first.value > first.high


def test_a_signal_that_begins_to_shake():
    times, values = daily(6, step=MINUTE)
    shaking = during(times, 5.25 * DAY, 2 * HOUR)
    values[shaking, 0] += 3 * (-1) ** np.arange(shaking.sum())
    assert only_page(times, values, 5.25 * DAY, within=30 * MINUTE).finding.names == ["s000"]


def test_a_fault_that_creeps_up_within_hours():
    times, values = steady(10)
    values[:, 1] += np.clip((times - 9 * DAY) / HOUR, 0, 15)
    assert only_page(times, values, 9 * DAY, within=8 * HOUR).ended == np.inf


def test_one_signal_among_thousands():
    times, values = steady(2, step=15 * MINUTE, signals=4000)
    values[during(times, 1.8 * DAY, HOUR), 321] += 500
    assert only_page(times, values, 1.8 * DAY, within=30 * MINUTE).finding.names == ["s321"]


@pytest.mark.parametrize(("role", "day"), [(ONLY_UP, 9), (ONLY_DOWN, 8)])
def test_a_signal_may_be_watched_in_one_direction(role, day):
    times, values = steady(10)
    values[:, 0] += 30.0 * during(times, 9 * DAY, HOUR) - 30.0 * during(times, 8 * DAY, HOUR)
    assert paged_at(times, values, roles={"s000": role}) == [day * DAY]
