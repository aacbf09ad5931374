"""Paces, gaps, clocks, and signals of odd kinds."""

import numpy as np
import pytest

from siameseduo.signals.kinds import KNOWN_TOTAL
from tests.checks.usual.driving import Watch, only_page, paged_at, pages
from tests.checks.usual.sources import DAY, HOUR, MINUTE, MONDAY, daily, during, shop, steady


@pytest.mark.parametrize("step", [1, 10, MINUTE, 15 * MINUTE, HOUR])
def test_a_fault_on_the_second_day_is_seen_at_any_pace(step):
    times, values = daily(1.6, step, signals=3)
    values[during(times, 1.25 * DAY, 3 * HOUR), 2] += 40
    page = only_page(times, values, 1.25 * DAY, within=max(2 * step, 31))
    assert page.finding.names == ["s002"]
    assert page.ended < 1.25 * DAY + 3 * HOUR + max(30 * MINUTE, 6 * step)


@pytest.mark.parametrize("step", [10, MINUTE, 5 * MINUTE, 10 * MINUTE])
def test_a_plain_fault_is_raised_in_the_fourth_hour(step):
    times, signals = shop(0.3, step)
    signals["delay"][during(times, 3.5 * HOUR, HOUR)] *= 6
    assert only_page(times, signals, 3.5 * HOUR, within=30 * MINUTE).finding.names == ["delay"]


@pytest.mark.parametrize("seed", range(5))
def test_a_fast_source_is_watched_after_minutes(seed):
    times, values = steady(30 * MINUTE / DAY, step=1, signals=8, seed=seed)
    values[during(times, 10 * MINUTE, 6 * MINUTE), 5] -= 4
    page = only_page(times, values, 10 * MINUTE, within=MINUTE)
    assert (page.finding.names[0], page.ended < 20 * MINUTE) == ("s005", True)


@pytest.mark.parametrize(
    ("step", "length"), [(0.1, 5 * MINUTE), (1, 5 * MINUTE), (MINUTE, 3 * HOUR), (HOUR, 11 * HOUR)]
)
def test_warm_up_is_quiet_and_says_when_it_will_end(step, length):
    times, values = steady(1.1 * length / DAY, step)
    values[len(times) // 2] += 100
    watch, ends = Watch(), []
    assert watch.check.warm_until(watch.source) == np.inf
    for row in range(len(times)):
        ends.append(watch.play(times, values, [row]).check.warm_until(watch.source))
    warm = ends.index(None)
    assert watch.pages == []
    assert times[warm] == pytest.approx(length, abs=1.5 * step)
    assert np.array(ends[1:warm]) - MONDAY == pytest.approx(length, abs=step)


def test_a_gap_does_not_end_the_warm_up():
    watch = Watch().play(np.array([0, 600, 3 * DAY]), np.array([[1], [2], [1]]))
    assert watch.check.warm_until(watch.source) > MONDAY + 3 * DAY


@pytest.mark.parametrize("gap", [20 * MINUTE, 7 * HOUR, 3.4 * DAY, 40.5 * DAY])
def test_a_gap_raises_nothing_and_nothing_is_forgotten(gap):
    times, values = daily(5 + gap / DAY)
    fault = 3 * DAY + gap + 2 * HOUR
    values[during(times, fault, HOUR), 3] += 12
    kept = ~during(times, 3 * DAY, gap)
    only_page(times[kept], values[kept], fault, within=10 * MINUTE)


def test_uneven_readings_with_missing_values():
    times, values = daily(6, step=MINUTE)
    values[during(times, 5 * DAY, 2 * HOUR), 2] += 12
    random = np.random.default_rng(1)
    values[random.random(values.shape) < 0.3] = np.nan
    values[random.random(values.shape) < 0.01] = np.inf
    values[during(times, 2 * DAY, 1.5 * DAY), 0] = np.nan
    values[:, 3] = np.nan
    kept = random.random(len(times)) < 0.5
    page = only_page(times[kept], values[kept], 5 * DAY, within=10 * MINUTE)
    assert page.finding.names == ["s002"]


@pytest.mark.parametrize(("every", "first"), [(2, 0), (40, 0), (1, 4 * DAY)])
def test_a_signal_that_is_slower_or_was_added_keeps_its_own_time(every, first):
    times, values = steady(5, step=10)
    values[during(times, 4.6 * DAY, HOUR), 1] += 60
    values[(np.arange(len(times)) % every > 0) | (times < first), 1] = np.nan
    page = only_page(times, values, 4.6 * DAY, within=10 * every + 30)
    assert 4.6 * DAY + HOUR <= page.ended <= 4.6 * DAY + 1.7 * HOUR


def test_a_source_that_sends_in_bursts():
    times = (np.arange(0, 3 * DAY, 2 * HOUR)[:, None] + np.arange(6)).ravel()
    values = np.random.default_rng(0).normal(20, 1, (len(times), 2))
    values[during(times, 2.5 * DAY, 5 * HOUR), 0] += 40
    assert only_page(times, values, 2.5 * DAY, within=2 * HOUR).ended > 2.5 * DAY + 5 * HOUR


@pytest.mark.parametrize("constant", [0.0, 0.1, -3e5])
def test_a_constant_signal_is_quiet_until_it_moves(constant):
    times, values = daily(5)
    values[:, 3] = constant
    values[during(times, 4 * DAY, HOUR), 3] += 1
    page = only_page(times, values, 4 * DAY, within=0)
    assert page.finding.signals[0].expected == pytest.approx(constant)
    assert page.ended <= 4 * DAY + 1.5 * HOUR


def test_an_on_off_signal_may_switch_but_not_stick():
    times, values = steady(6, step=MINUTE)
    values[:, 0] = np.random.default_rng(0).random(len(times)) < 0.5
    values[:, 1] = times % (10 * MINUTE) < 4 * MINUTE
    values[during(times, 5 * DAY, 3 * HOUR), 1] = 1
    assert only_page(times, values, 5 * DAY, within=HOUR).finding.names == ["s001"]


def test_a_new_word_is_unusual_each_time_until_it_is_accepted():
    times, values = steady(10, signals=1)
    starts = np.array([4, 6, 8]) * DAY
    is_new = np.any([during(times, start, HOUR) for start in starts], axis=0)
    signals = {"mode": np.where(is_new, 2, times // (5 * HOUR) % 2), "temp": values[:, 0]}
    watch = Watch(words={"mode": ["idle", "run", "jam"]})
    found = watch.play(times, signals, times < starts[1] + HOUR).pages
    assert [(page.time, page.finding.signals[0].state) for page in found] == [
        (start, "jam") for start in starts[:2]
    ]
    assert starts[0] + HOUR <= found[0].ended <= starts[0] + 1.5 * HOUR
    watch.accept()
    assert watch.play(times, signals, times >= starts[1] + HOUR).told == []


def test_a_total_is_watched_by_its_rate_and_may_start_again():
    times, values = steady(5)
    values[during(times, 4 * DAY, HOUR), 0] *= 2
    values[:, 0] = values[:, 0].cumsum() % 30_000
    (first,) = only_page(times, values, 4 * DAY, within=0).finding.signals
    assert first.rate
    assert (first.value, first.expected) == pytest.approx((100 / 300, 50 / 300), rel=0.1)


def test_a_known_total_that_appears_above_zero_has_risen():
    times, values = steady(5)
    values[:, 0] = np.where(times < 4 * DAY, np.nan, np.cumsum(7 * during(times, 4 * DAY, HOUR)))
    page = only_page(times, values, 4 * DAY, within=0, roles={"s000": KNOWN_TOTAL})
    assert (page.finding.signals[0].high, page.ended <= 4 * DAY + 1.5 * HOUR) == (0, True)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (-1, 1e5)])
def test_units_do_not_matter(scale, offset):
    times, values = daily(5)
    values[during(times, 4 * DAY, HOUR), 2] += 12
    assert paged_at(times, values * scale + offset) == [4 * DAY]


@pytest.mark.parametrize("wild", [-9999, 1e300])
@pytest.mark.parametrize("rows", [slice(5), slice(864, 865), slice(100, None, 400)])
def test_wild_values_do_not_blind_a_signal(rows, wild):
    times, values = daily(10)
    values[rows, 2] = wild
    values[during(times, 9 * DAY, HOUR), 2] += 15
    assert only_page(times, values, 9 * DAY, within=20 * MINUTE, after=8.8 * DAY).ended < 9.1 * DAY


@pytest.mark.parametrize("shift", [HOUR, -HOUR])
@pytest.mark.parametrize("moves", ["the clock", "the working day"])
def test_daylight_saving_raises_nothing(shift, moves):
    times, values = steady(16)
    moved = times + shift * (times > 10 * DAY + 2 * HOUR)
    local, clock = (times, moved) if moves == "the clock" else (moved, times)
    values[:, 0] += 30 * during(local % DAY, 8 * HOUR, 9 * HOUR)
    values[:, 1] += 20 * np.sin(2 * np.pi * local / DAY)
    assert paged_at(clock, values, after=2 * DAY) == []


@pytest.mark.parametrize("leap", [-MONDAY, -5 * HOUR, 11 * HOUR, 3650 * DAY])
def test_after_a_clock_leaps_a_fault_is_seen_and_ends(leap):
    times, values = steady(5)
    values[during(times, 4 * DAY, HOUR), 2] += 12
    clock = times + leap * (times > 3.5 * DAY)
    assert only_page(clock, values, 4 * DAY + leap, within=0).ended < 4.1 * DAY + leap


def test_a_leap_that_moves_the_rhythm_is_soon_learned():
    times, values = daily(20)
    values[during(times, 19 * DAY, HOUR), 2] += 12
    *moved, fault = pages(times + 7 * HOUR * (times > 4 * DAY), values)
    assert len(moved) <= 2
    assert all(4 * DAY < page.time < page.ended < 12 * DAY for page in moved)
    assert fault.time == 19 * DAY + 7 * HOUR


@pytest.mark.parametrize(("seconds", "events"), [(5, 0), (60, 1)])
def test_a_fast_source_must_be_unusual_for_half_a_minute(seconds, events):
    times, values = steady(2 * HOUR / DAY, step=0.1)
    values[during(times, HOUR, seconds), 0] += 20
    assert paged_at(times, values) == pytest.approx([HOUR + 30] * events, abs=0.5)
