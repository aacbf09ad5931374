"""A source that stops is judged by its own gaps, and by when it has rested before."""

from math import inf

import numpy as np
import pytest

from siameseduo.checks.findings import Finding
from tests.checks.presence.driving import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    Watched,
    at_work,
    clock,
    during,
    pages,
)
from tests.checks.presence.senders import SENDERS


def after(times, **settings):
    watched = Watched(**settings)
    return watched, watched.play(times)


def on_shifts(days, start=0, **hours):
    times = clock(days, MINUTE, start)
    return times[at_work(times, **hours)]


@pytest.mark.parametrize("sender", SENDERS)
def test_a_healthy_sender_pages_nobody_and_its_death_is_a_warning(sender):
    for seed in range(4):
        watched, changes = after(SENDERS[sender](np.random.default_rng(seed), 30))
        assert not pages(changes)
        assert watched.check.patience(watched.source) <= watched.waits()[0]
        assert watched.waits()[1] < 6 * DAY


@pytest.mark.parametrize(
    ("step", "wait"), [(1, 5 * MINUTE), (MINUTE, 5 * MINUTE), (10 * MINUTE, 32 * MINUTE)]
)
def test_a_source_that_sent_day_and_night_is_a_warning_within_a_few_steps(step, wait):
    watched, _ = after(clock(1.2, step))
    assert watched.waits() == pytest.approx((wait, wait))


def test_bursts_are_judged_by_the_gaps_between_them():
    watched, _ = after((clock(3, HOUR)[:, None] + np.arange(10)).ravel())
    assert 2 * HOUR < watched.waits()[1] < 4 * HOUR


@pytest.mark.parametrize(
    ("first", "last", "warned"),
    [
        (1.4, 1.5, 2.4),  # on its first day: once that time of day has come again
        (1.4, 2.3, 2.4),
        (0.0, 5.2, 7.0),  # on its first Saturday: when its first week is over
        (3.0, 6.9, 7.7),  # or when Monday has begun everywhere
    ],
)
def test_a_young_source_is_a_notice_until_no_night_or_weekend_can_explain_it(first, last, warned):
    watched, _ = after(clock(last, MINUTE, first))
    notice, warning = watched.waits()
    assert notice == 5 * MINUTE
    assert warned <= last + warning / DAY < warned + 0.1


def test_a_first_night_and_weekend_are_notices_and_later_ones_are_nothing():
    _, changes = after(on_shifts(29))
    assert [(time / HOUR, finding.severity) for time, _, finding in changes] == [
        (30, "notice"),
        (7 * 24 + 6, "notice"),
    ]


@pytest.mark.parametrize("day", [2.5, 9.5, 18.4])
def test_a_machine_that_works_shifts_and_dies_in_one_pages_at_once(day):
    assert after(on_shifts(day))[0].waits() == (5 * MINUTE, 5 * MINUTE)


@pytest.mark.parametrize(("day", "due"), [(9.95, 10.25), (11.95, 14.25), (18.95, 21.25)])
def test_a_machine_that_does_not_wake_pages_soon_after_it_was_due(day, due):
    times = on_shifts(day)
    assert 0 < times[-1] + after(times)[0].waits()[1] - due * DAY < 2 * HOUR


def test_a_shutdown_pages_once_and_the_shifts_after_it_do_not():
    times = on_shifts(49)
    _, changes = after(times[~during(times, 14, 14 * 24)])
    assert [time for time, *_ in pages(changes)] == [28.25 * DAY]


def test_outages_are_not_learned_however_many():
    times = clock(30, MINUTE)
    for day in 8.1, 10.4, 12.7, 15.9, 19.3, 23.55:
        times = times[~during(times, day, 3)]
    watched, changes = after(times)
    assert len(pages(changes)) == 6
    assert watched.waits() == (5 * MINUTE, 5 * MINUTE)


@pytest.mark.parametrize("every", [1, 7])
def test_a_rest_that_begins_to_recur_pages_twice_and_is_then_usual_only_at_its_time(every):
    times = clock(9.5 + 4 * every, MINUTE)
    for count in range(4):
        times = times[~during(times, 9.1 + count * every, 3)]
    watched, changes = after(times)
    assert len(changes) == len(pages(changes)) == 2
    assert watched.waits()[1] == 5 * MINUTE


def test_a_source_that_is_set_to_send_less_often_stops_paging():
    watched, changes = after(np.concatenate([clock(9, MINUTE), clock(30, 20 * MINUTE, 9)]))
    assert len(changes) == 3
    assert watched.waits()[1] == pytest.approx(64 * MINUTE)


def test_a_silence_is_reported_by_the_reading_that_ends_it_as_it_was_while_it_lasted():
    watched, _ = after(clock(2, MINUTE))
    expected = Finding("silent", MONDAY + 2 * DAY - MINUTE, "warning", score=5 * MINUTE)
    assert watched.check.silence(watched.source, HOUR) == (expected, inf)
    assert watched.play(clock(3, MINUTE, 2.5)) == [(2.5 * DAY, "silent", expected)]


def test_the_gap_of_a_mute_is_neither_reported_nor_learned():
    watched, _ = after(clock(0.25, MINUTE))
    for day in 0.5, 1.0, 1.5, 2.0:
        watched.check.release(watched.source)
        assert not watched.play(clock(day + 0.1, MINUTE, day))
    assert watched.waits() == (5 * MINUTE, 5 * MINUTE)


@pytest.mark.parametrize("detect", [True, False])
def test_silent_after_overrides_the_habit(detect):
    watched, changes = after(on_shifts(3), silent_after=90, detect=detect)
    assert len(pages(changes)) == 2
    assert watched.waits() == (90, 90)
    assert len(pages(after(clock(1, HOUR), silent_after=90, detect=detect)[1])) == 23
    assert not after(on_shifts(9), silent_after=4 * DAY, detect=detect)[1]


def test_without_detect_no_habit_is_enforced():
    watched, changes = after(on_shifts(9), detect=False)
    assert not changes
    assert watched.check.patience(watched.source) == inf


def test_a_clock_that_is_set_back_keeps_the_source_its_age():
    watched, _ = after(clock(30, MINUTE, 20))
    assert not watched.play(clock(5.2, MINUTE, 5.1))
    assert watched.waits() == (5 * MINUTE, 5 * MINUTE)


@pytest.mark.parametrize("seed", range(4))
def test_a_machine_that_has_always_stopped_at_random_soon_stops_paging(seed):
    rng, times = np.random.default_rng(seed), clock(60, MINUTE)
    for day in np.cumsum(rng.uniform(0.5, 2.3, 60)):
        times = times[~during(times, day, rng.uniform(1, 8))]
    watched, changes = after(times)
    assert len(pages(changes)) <= 5
    assert watched.waits()[1] < 1.1 * DAY
