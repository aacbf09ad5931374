import numpy as np
import pytest

from tests.checks.drift.cases import (
    DAY,
    EPOCH,
    Rig,
    after,
    days,
    filling_disk,
    forecasts,
    meander,
    pages,
    rhythm,
)


def noisy(day, values):
    return values + meander(np.random.default_rng(0), day, 0.1, 0.05)


def test_the_time_is_near_the_truth_and_its_range_holds_it_four_times_in_five():
    ahead, errors, held = np.array([3, 2, 1]), [], []
    for seed in range(30):
        day, used, full = filling_disk(np.random.default_rng(seed))
        found = forecasts(Rig().play(day, {"disk_percent": used}, start=full - 12), full - ahead)
        errors.append(abs(found[:, 0] - full) / ahead)
        held.append((found[:, 1] <= full) & (full <= found[:, 2]))
    assert np.mean(np.array(errors) < 0.2) > 0.9
    assert 0.7 < np.mean(held) < 0.9


@pytest.mark.parametrize(
    ("name", "start", "pace", "text"),
    [
        ("disk_used_percent", 40, 3, "full in"),
        ("node_filesystem_avail_bytes{mountpoint=/}", 2e11, -1e10, "used up in"),
        ("battery", 100, -5, "used up in"),
    ],
)
def test_what_has_always_been_filling_warns_at_a_week_and_is_critical_at_a_day(
    name, start, pace, text
):
    day = days(24)
    [spell] = pages(Rig().play(day, {name: start + pace * np.minimum(day, 20)}))
    assert spell[0][0] == pytest.approx(13, abs=0.2)
    assert text in spell[0][1].signals[0].text()
    assert spell[0][1].signals[0].reaches_at == pytest.approx(EPOCH + 20 * DAY, abs=3600)
    assert next(at for at, each in spell if each.severity == "critical") == pytest.approx(
        19, abs=0.1
    )
    assert "at its limit of" in spell[-1][1].signals[0].text()


def test_a_rule_gives_a_bound():
    day = days(30)
    temp = noisy(day, 60 + 1.5 * after(day, 12) + 2 * rhythm(day))
    [spell] = pages(Rig(rules=[{"signals": ["temp"], "above": 90}]).play(day, {"temp": temp}))
    signal = spell[-1][1].signals[0]
    assert signal.limit == 90
    assert (signal.reaches_at - EPOCH) / DAY == pytest.approx(31.4, abs=0.2)


@pytest.mark.parametrize("period", [0.2, 1, 1.3, 3, 7])
def test_saw_teeth_are_no_cause_once_one_has_been_seen(period):
    day = days(40)
    changes = Rig().play(day, {"disk_percent": noisy(day, 35 + 45 * (day / period % 1))})
    assert [spell for spell in pages(changes) if spell[0][0] > period] == []


def test_teeth_whose_rotation_stops_are_a_cause():
    day = days(17)
    used = noisy(day, 35 + 30 * np.where(day < 15, day % 1, day - 15))
    [spell] = pages(Rig().play(day, {"disk_percent": used}))
    assert 15 < spell[0][0] < 16.5


def test_teeth_on_a_rising_floor_are_a_cause():
    day = days(39)
    [spell] = pages(Rig().play(day, {"disk_percent": noisy(day, 20 + 1.5 * day + 20 * (day % 1))}))
    assert 32 < spell[0][0] < 36


def test_a_runaway_is_told_within_hours_and_one_large_file_is_not():
    day = days(12)
    [spell] = pages(Rig().play(day, {"disk_percent": noisy(day, 40 + 90 * after(day, 11.4))}))
    assert spell[0][0] < 11.7
    assert spell[0][1].severity == "critical"
    assert pages(Rig().play(day, {"disk_percent": noisy(day, 40 + 40 * (day > 8.3))})) == []


def test_a_disk_that_fills_only_on_weekdays_is_one_finding():
    day = days(36)
    [spell] = pages(Rig().play(day, {"disk_percent": 20 + np.cumsum(day % 7 < 5) * 3 / 96}))
    assert spell[-1][1] is not None


def test_a_cleaning_ends_it_and_filling_again_begins_another():
    day = days(44)
    used = noisy(day, 20 + 3 * day - 55 * (day > 22))
    first, second = pages(Rig().play(day, {"disk_percent": used}))
    assert first[-1] == (pytest.approx(22, abs=0.1), None)
    assert second[0][0] == pytest.approx(38, abs=0.5)


def test_an_accepted_warning_is_told_again_when_it_is_critical():
    day, rig = days(20), Rig()
    signals = {"disk_percent": 40 + 3 * day}
    [spell] = pages(rig.play(day, signals, end=15))
    rig.check.accept(rig.source, spell[-1][1])
    [[(began, finding), *_]] = pages(rig.play(day, signals, start=15))
    assert (began, finding.severity) == (pytest.approx(19, abs=0.1), "critical")
