"""When events open and close, and what they say."""

import numpy as np
import pytest

from tests.checks.usual.sources import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    daily,
    during,
    only_event,
    opened_at,
    openings,
    play,
    steady,
    trace,
)


@pytest.mark.parametrize("signals", [1, 5, 38])
@pytest.mark.parametrize("step", [MINUTE, 10 * MINUTE, HOUR])
@pytest.mark.parametrize("source", [steady, daily])
def test_a_calm_source_stays_quiet_however_high_the_dial(source, step, signals):
    sources = [source(20, step, signals, seed) for seed in range(5)]
    alarms = sum(len(openings(*each, alarms_per_day=100)) for each in sources)
    assert alarms <= 2  # in a hundred days


def restless(days):
    """Bursts of any size on a few of forty signals, about eight a day."""
    times, values = steady(days, signals=40)
    random = np.random.default_rng(0)
    for row in random.choice(len(times), 8 * days):
        values[row, random.choice(40, 4)] += np.exp(random.uniform(2, 6)) * 1.1 ** (row / 288)
    return times, values


@pytest.mark.parametrize("dial", [0.25, 0.5, 1])
def test_the_dial_is_a_ceiling(dial):
    times, values = restless(60)
    free, held = (len(openings(times, values, alarms_per_day=each)) for each in (100, dial))
    assert 0 < held <= 1.25 * dial * 60 < free


def test_a_lasting_fault_is_one_event_and_is_not_learned_while_open():
    times, values = daily(6)
    fault = during(times, 4 * DAY, 20 * HOUR)
    values[fault, 2] += 8
    _, closed = only_event(times, values, 4 * DAY, within=10 * MINUTE)
    assert closed.reason == "recovered"
    assert 21 * HOUR <= times[closed.row] - 4 * DAY <= 23 * HOUR
    traced = trace(times, values)
    assert traced.high[fault, 2].max() < 55
    assert traced.scores[fault][3:].min() > 1


def test_a_fault_that_comes_and_goes_is_one_event():
    times, values = daily(6)
    values[during(times, 4 * DAY, 8 * HOUR) & (times % HOUR < 20 * MINUTE), 2] += 12
    only_event(times, values, 4 * DAY, within=0)


def test_a_fault_that_returns_is_raised_again():
    times, values = daily(10)
    starts = [3 * DAY, 4 * DAY, 7.4 * DAY]
    for start in starts:
        values[during(times, start, 3 * HOUR), 2] += 12
    assert opened_at(times, values) == pytest.approx(starts, abs=HOUR)


@pytest.mark.parametrize("changed", [0, 2])
def test_a_lasting_change_is_accepted_after_a_day_and_a_later_fault_is_seen(changed):
    times, values = daily(10)
    values[times >= 4 * DAY, changed] += 60
    values[during(times, 8.5 * DAY, 2 * HOUR), changed] += 25
    change, accepted, fault, recovered = play(times, values)
    assert (accepted.reason, recovered.reason) == ("accepted", "recovered")
    assert times[accepted.row] - times[change.row] == DAY
    assert 0 <= times[fault.row] - 8.5 * DAY <= 30 * MINUTE
    assert fault.signals[0].index == changed


def test_other_signals_are_watched_as_soon_as_a_change_is_accepted():
    times, values = daily(6)
    values[times >= 4 * DAY, 2] += 60
    values[during(times, 5 * DAY + HOUR, HOUR), 3] += 12
    assert opened_at(times, values) == [4 * DAY, 5 * DAY + HOUR]


def test_a_young_source_accepts_a_change_that_lasts_as_long_as_its_past():
    times, values = steady(2 * HOUR / DAY, step=1)
    values[times >= 20 * MINUTE, 0] += 30
    opened, closed = only_event(times, values, 20 * MINUTE, within=30)
    assert (closed.reason, times[closed.row]) == ("accepted", 2 * times[opened.row])


def test_an_event_names_its_signals_strongest_first_with_what_was_expected():
    times, values = daily(5, signals=6)
    values[during(times, 4.5 * DAY, HOUR)] += [0, 0, 0, 10, 0, -40]
    opened, _ = only_event(times, values, 4.5 * DAY, within=0)
    assert [signal.index for signal in opened.signals[:2]] == [5, 3]
    assert opened.since == MONDAY + 4.5 * DAY
    for signal in opened.signals[:2]:
        assert signal.value == values[opened.row, signal.index]
        assert signal.expected == pytest.approx(50, abs=1)
        assert 44 < signal.low < signal.expected < signal.high < 56


def test_the_traced_band_follows_the_day_and_holds_healthy_readings():
    times, values = daily(6)
    traced, late = trace(times, values), times > 3 * DAY
    assert np.isnan(traced.low[0]).all()
    assert ((traced.low <= values) & (values <= traced.high))[late].mean() > 0.99
    assert (traced.high - traced.low)[late, 0].mean() < 20
    assert np.abs(traced.expected - values)[late, 0].mean() < 2
