"""`detect`, through the learner."""

import random
from dataclasses import replace

import numpy as np
import pytest

from siameseduo import ActiveLearner, InputError
from siameseduo.times import parse_time
from tests.checks.usual.sources import DAY, HOUR, MONDAY, daily, during
from tests.monitor.pumps import METHOD, observe, observe_in_pieces, restarted

NAMES = ("cpu", "requests", "memory", "disk")
STEP, FAULT = 600.0, 3 * DAY + 6 * HOUR


def detecting(**settings):
    return ActiveLearner(METHOD, 0, detect=True, **settings)


def host(source="db", fault=FAULT, length=2 * HOUR, days=4, seed=0, signal=2, size=30):
    times, values = daily(days, STEP, seed=seed)
    values[during(times, fault, length), signal] += size
    rows = (dict(zip(NAMES, row, strict=True)) for row in values.tolist())
    return [(source, MONDAY + time, row) for time, row in zip(times.tolist(), rows, strict=True)]


def until(readings, time):
    index = int(time / STEP)
    return readings[:index], readings[index:]


def test_an_anomaly_needs_no_label_and_names_its_signal():
    opened, closed = observe(detecting(), host())
    assert (opened.type, opened.label, opened.like) == ("anomaly", None, None)
    assert opened.since == opened.timestamp == MONDAY + FAULT
    first = opened.signals[0]
    assert first.name == "memory"
    assert 45 < first.low < first.expected < first.high < 55 < 75 < first.value
    assert (closed.id, closed.reason, closed.signals) == (opened.id, "recovered", opened.signals)


@pytest.mark.parametrize(
    ("detect", "source", "events"),
    [(None, "db", 2), (None, "", 0), (True, "", 2), (False, "db", 0)],
)
def test_by_default_the_readings_that_have_a_source_are_watched(detect, source, events):
    assert len(observe(ActiveLearner(METHOD, 0, detect=detect), host(source))) == events


def test_a_new_source_says_until_when_it_warms_up():
    first, rest = until(host(), HOUR)
    observe(learner := detecting(), first)
    assert learner.warming_up == {"db": MONDAY + 3 * HOUR}
    observe(learner, rest)
    assert learner.warming_up == {}


@pytest.mark.parametrize(
    "settings",
    [
        {"window": {"size": 6, "summaries": ["mean"]}},
        {"baseline": 20},
        {"join": 60, "include": NAMES},
    ],
    ids=["window", "baseline", "join"],
)
def test_it_sees_the_readings_as_they_came_whatever_the_classifier_sees(settings):
    beside, alone = (observe(detecting(**each), host()) for each in (settings, {}))
    assert [replace(event, model_version=alone[0].model_version) for event in beside] == alone


def test_a_fault_and_an_anomaly_are_events_of_their_own():
    learner, healthy = detecting(hold=STEP), [row for _, _, row in host()[:144:6]]
    learner.teach([(row, "normal") for row in healthy])
    learner.teach([(row | {"memory": row["memory"] + 30}, "leak") for row in healthy])
    events = [(event.type, event.kind) for event in observe(learner, host())]
    assert events == [
        ("anomaly", "opened"),
        ("fault", "opened"),
        ("fault", "closed"),
        ("anomaly", "closed"),
    ]


def test_a_lasting_change_stays_open():
    (opened,) = observe(detecting(), host(length=9 * DAY, days=8))
    assert (opened.kind, opened.since) == ("opened", MONDAY + FAULT)


def test_an_overhaul_closes_the_event_and_the_source_warms_up_again():
    first, rest = until(host(length=DAY), FAULT + HOUR)
    (opened,) = observe(learner := detecting(), first)
    assert [(e.id, e.reason) for e in learner.reset_source("db")] == [(opened.id, "overhaul")]
    assert observe(learner, rest[:6]) == []
    assert learner.warming_up == {"db": MONDAY + FAULT + 4 * HOUR}
    assert observe(learner, rest[6:]) == []


def test_turning_it_off_closes_the_event(tmp_path):
    first, rest = until(host(), FAULT + HOUR)
    (opened,) = observe(learner := detecting(), first)
    events = observe(restarted(learner, tmp_path, detect=False), rest)
    assert [(event.id, event.reason) for event in events] == [(opened.id, "turned off")]


def test_a_source_that_falls_silent_in_an_anomaly_has_a_new_one_when_it_returns_in_it():
    readings = host(length=8 * HOUR)
    first, rest = until(readings, FAULT + HOUR)[0], until(readings, FAULT + 4 * HOUR)[1]
    events = observe(detecting(silent_after=HOUR), first + rest)
    assert [(event.type, event.reason) for event in events] == [
        ("anomaly", None),
        ("anomaly", "silent"),
        ("silent", None),
        ("silent", "recovered"),
        ("anomaly", None),
        ("anomaly", "recovered"),
    ]
    assert events[0].id != events[4].id


def test_an_event_names_at_most_32_signals():
    times, values = daily(4, STEP, signals=40)
    values[during(times, FAULT, HOUR)] += 100
    rows = zip(["db"] * len(times), (MONDAY + times).tolist(), values.tolist(), strict=True)
    assert len(observe(detecting(), list(rows))[0].signals) == 32


@pytest.mark.parametrize("dial", [0, -1, np.nan, np.inf])
def test_a_dial_that_makes_no_sense_is_refused(dial):
    with pytest.raises(InputError, match="alarms_per_day"):
        detecting(alarms_per_day=dial)


@pytest.mark.parametrize("seed", range(4))
def test_events_are_the_same_however_readings_are_batched_repeated_mixed_or_cut(seed, tmp_path):
    dice = random.Random(seed)
    hosts = [host(name, dice.uniform(2, 3.5) * DAY, seed=seed + ord(name)) for name in "pq"]
    clean = sorted(hosts[0] + hosts[1], key=lambda each: each[1])
    expected = observe(detecting(), clean)
    assert len(expected) >= 4

    rough = []
    for index, reading in enumerate(clean):
        rough.append(reading)
        if index > 20 and dice.random() < 0.05:
            rough += clean[index - dice.choice([0, 5]) : index + 1]
            rough.append((reading[0], reading[1] - DAY, dict.fromkeys(NAMES, 1e3)))
    assert observe_in_pieces(detecting(), rough, dice, 150, tmp_path) == expected


@pytest.mark.parametrize("signal", [0, 2], ids=["daily", "steady"])
def test_an_events_band_follows_the_daily_rhythm_and_leaves_out_the_fault(signal):
    learner = detecting(trend=12 * HOUR)
    (opened, _), name = observe(learner, host(signal=signal)), NAMES[signal]
    kept = learner._model.kept.items[opened.id].trend
    low, high = np.array(kept.band_of(opened.signals[0], opened.timestamp)).T
    trend = kept.message()
    values, times = (
        np.array(trend["signals"][name]),
        np.array([*map(parse_time, trend["timestamps"])]),
    )
    inside, faulty = (low <= values) & (values <= high), during(times - MONDAY, FAULT, 2 * HOUR)
    assert (high - low).max() < 20  # the rhythm spans 40
    assert inside[~faulty].mean() > 0.9
    assert faulty.any()
    assert not inside[faulty].any()
