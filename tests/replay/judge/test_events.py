import numpy as np
import pytest

from siameseduo.messages.outputs import Event
from siameseduo.setup.history import History
from siameseduo.setup.work_orders import WorkOrder
from siameseduo.tables import Table
from siameseduo.times import DAY
from siameseduo_replay.datasets.incidents import Incident, Trial
from siameseduo_replay.judge.events import COUNTED, Alarm, Rules, alarms_in, judge, judge_trial


def event(source, minute, label=None, type="fault", kind="opened", id=None):
    return Event(id or f"{minute}", "m", source, kind, type, label, 0, 60.0 * minute, [])


def history():
    """Source a reads each minute of the first hour, and b each minute of the second."""
    table = Table(["x"], np.ones((120, 1)), sources=["a"] * 60 + ["b"] * 60)
    table.times = 60.0 * np.arange(120)
    spans = [
        ("a", 0, 59, "ok"),
        ("a", 20, 29, "leak"),
        ("b", 80, 89, "leak"),
        ("b", 100, 109, "rub"),
    ]
    return History(table, [WorkOrder(str(a), s, 60 * a, 60 * b, c) for s, a, b, c in spans])


def test_the_judge_allows_half_an_hour_and_counts_no_silence():
    incidents = [Incident("a", 10_000, 11_000), Incident("a", 11_500, 12_000)]
    times = 8199, 8200, 10_500, 13_800, 13_801
    others = Alarm("b", 10_000), Alarm("a", 0, (), "silent")
    found = judge(incidents, [*(Alarm("a", time) for time in times), *others])
    assert [alarms[0].time for alarms in found.caught.values()] == [8200, 10_500]
    assert [alarm.time for alarm in found.repeats] == [13_800]
    assert [alarm.time for alarm in found.false_alarms] == [8199, 10_000, 13_801]


def test_an_update_is_an_alarm_only_over_half_an_hour_after_the_last_alarm():
    minutes = {
        0: "opened",
        20: "updated",
        30: "updated",
        31: "updated",
        50: "updated",
        99: "closed",
    }
    events = [event("a", minute, kind=kind, id="one") for minute, kind in minutes.items()]
    assert [(a.time / 60, a.until / 60) for a in alarms_in(events)] == [(0, 99), (31, 99)]


def test_with_no_margin_only_an_event_that_opens_during_a_fault_catches_it():
    events = [
        event("a", 19, "leak"),
        event("a", 19.5, "leak", kind="closed", id="19"),
        event("a", 40, "silent", "silent"),
        event("b", 82, "novel", "novel"),
        event("b", 85, "leak"),
        event("b", 109, "RUB"),
    ]
    trial = Trial.of_orders(history(), lambda label: label != "ok")
    _, summary = judge_trial(trial, alarms_in(events), Rules(margin=0))
    expected = {
        "sources": 2,
        "incidents": 3,
        "caught": 2,
        "named": 1,
        "missed": 1,
        "false_alarms": 1,
        "healthy_hours": 88 / 60,
        "false_alarms_per_hour": 60 / 88,
        "detection_seconds": (120 + 540) / 2,
    }
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    assert judge_trial(trial, alarms_in(events), Rules(margin=0), ["a"])[1]["caught"] == 0


def test_drift_and_frozen_events_are_counted_apart_for_each_scored_source_month():
    days = np.arange(91.0)
    table = Table(["x"], np.ones((91, 1)), sources=["a"] * 91, times=DAY * days)
    wear = Incident("a", 80 * DAY, 90 * DAY)
    trial = Trial(History(table, []), [wear], scored=days >= 30)
    opened = {10: "drift", 40: "drift", 50: "frozen", 60: "frozen", 85: "drift"}
    alarms = [Alarm("a", day * DAY, type=type) for day, type in opened.items()]
    alarms.append(Alarm("a", 45 * DAY, type="drift", is_update=True))
    _, apart = judge_trial(trial, alarms)
    assert (apart["drift_per_source_month"], apart["frozen_per_source_month"]) == (0.5, 1)
    assert [apart[name] for name in ("f1", "false_alarms", "warned", "missed")] == [0, 0, 1, 0]
    _, counted = judge_trial(trial, alarms, Rules(counted=(*COUNTED, "drift")))
    assert (counted["caught"], counted["false_alarms"], counted["lead_seconds"]) == (1, 2, 5 * DAY)


@pytest.mark.parametrize(("until", "missed"), [(4 * DAY, 1), (6 * DAY, 0)])
def test_an_earlier_event_warns_of_a_failure_only_if_it_was_still_open(until, missed):
    failure = Incident("a", 5 * DAY, 7 * DAY)
    summary = judge([failure], [Alarm("a", DAY, type="drift", until=until)]).summary()
    assert (summary["missed"], summary["lead_seconds"]) == (missed, None if missed else 6 * DAY)
