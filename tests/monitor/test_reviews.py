"""What reviews and mutes do, through the learner."""

import json
from itertools import count

import pytest

from siameseduo import ActiveLearner, InputError
from siameseduo.events import kept as kept_module
from siameseduo.events.severity import DISMISSED
from siameseduo.messages.labels import Claim, Label, decode_label
from siameseduo.messages.records import Record
from tests.checks.usual.sources import DAY, HOUR, MONDAY
from tests.monitor.pumps import START, brief, observe, readings, restarted, taught
from tests.monitor.test_anomalies import FAULT, detecting, host, until


def reviewed(verdict, label=None, note=None, **fault):
    opened, *_ = observe(learner := detecting(), host(**fault))
    learner.review(opened.id, verdict, label, note)
    return learner, opened


def other(learner, name="other", **fault):
    events = observe(learner, host(name, seed=1, **fault))
    return [e for e in events if (e.source, e.kind) == (name, "opened")]


def test_what_is_like_a_false_event_is_a_notice_on_that_source_and_is_counted(tmp_path):
    first, rest = (
        until(host(days=6), 4 * DAY)[0],
        until(host(days=6, fault=FAULT + 2 * DAY), 4 * DAY)[1],
    )
    learner = detecting()
    learner.review(observe(learner, first)[0].id, "false")
    learner = restarted(learner, tmp_path)
    assert observe(learner, rest) == []
    assert learner.counts["held_back"] == 1
    assert [kept.held for kept in learner._model.kept.items.values() if kept.held] == [DISMISSED]


def test_a_dismissal_holds_on_its_own_source_after_any_number_of_later_reviews(monkeypatch):
    monkeypatch.setattr(kept_module, "LATEST", 1)
    learner = detecting()
    learner.review(observe(learner, until(host(days=6), 4 * DAY)[0])[0].id, "false")
    learner.review(other(learner, signal=3)[0].id, "real")
    later = until(host(days=6, fault=FAULT + 2 * DAY), 4 * DAY)[1]
    assert [event for event in observe(learner, later) if event.type == "anomaly"] == []
    assert learner.counts["held_back"] == 1


def test_a_dismissal_counts_on_other_sources_only_once_three_agree():
    learner, raised = detecting(), []
    for name in "abcd":
        raised.append(len(events := other(learner, name)))
        for event in events:
            learner.review(event.id, "false")
    assert raised == [1, 1, 1, 0]


@pytest.mark.parametrize(
    "fault",
    [{"signal": 3}, {"size": -30}, {"size": 3000}, {"length": 20 * HOUR, "days": 5}],
    ids=["another signal", "the other way", "far stronger", "far longer"],
)
def test_dismissals_do_not_blind_it(fault):
    learner = detecting()
    for name in "abcde":
        for event in observe(learner, host(name, length=HOUR))[:1]:
            learner.review(event.id, "false")
    assert len(other(learner, **fault)) == 1


@pytest.mark.parametrize("verdict", [None, "real"])
def test_a_review_is_taken_back_or_changed_with_its_effect(verdict):
    learner, opened = reviewed("false", "backup")
    learner.review(opened.id, verdict)
    (event,) = other(learner)
    assert (event.label, event.like) == (None, None)


NEAR = {"size": 7.2, "length": 1}


def notice(learner, name="db"):
    sources, times, rows = zip(*host(name, **NEAR), strict=True)
    outcomes = learner.observe_many(rows, [f"{name}@{time}" for time in times], sources, times)
    return [e for o in outcomes for e in o.events], [q for o in outcomes for q in o.queries]


@pytest.mark.parametrize(("answer", "events"), [("leak", 2), ("Normal", 0), (None, 0)])
def test_a_notice_is_asked_about_and_then_raised_if_it_was_real(answer, events):
    none, (query,) = notice(learner := ActiveLearner(detect=True, questions_per_day=10))
    assert (none, query.id, query.source) == ([], f"db@{MONDAY + FAULT}", "db")
    assert query.timestamp == MONDAY + FAULT
    learner.answer(query.id, answer)
    assert [event.label for event in notice(learner, "other")[0]] == [answer] * events
    assert learner.classes == ["leak"] * (answer == "leak")


def test_a_strong_anomaly_that_was_real_raises_no_faint_one_like_it():
    assert notice(reviewed("real")[0], "other")[0] == []


def test_no_notice_is_asked_about_once_events_have_taken_the_days_questions():
    observe(learner := ActiveLearner(detect=True, questions_per_day=1), host("busy"))
    assert notice(learner) == ([], [])


def test_a_range_over_a_notice_teaches_it_until_it_is_withdrawn():
    def anomalies(name):
        return [event.label for event in notice(learner, name)[0] if event.type == "anomaly"]

    learner, span = detecting(), ("db", MONDAY + FAULT - HOUR, MONDAY + FAULT + HOUR)
    assert anomalies("db") == []
    learner.teach_range(*span, "leak", [(time, row) for _, time, row in host(**NEAR)])
    assert anomalies("second") == ["leak", "leak"]
    learner.teach_range(*span, None)
    assert anomalies("third") == []


def test_reviewing_a_fault_teaches_the_classifier_and_taking_it_back_unteaches():
    def predicted():
        return learner.observe({"heat": 14.0}, source=str(next(probes))).prediction.label

    learner, probes = taught(method="adaptive", trend=60), count()
    warm = [(source, time, {"heat": 14 + time % 5 / 50}) for source, time, _ in readings("." * 500)]
    (opened,) = observe(learner, warm)
    assert predicted() == opened.label == "a"
    learner.review(opened.id, "real", "warm")
    assert predicted() == "warm"
    learner.review(opened.id, "false")
    assert predicted() == "."
    learner.review(opened.id, None)
    assert predicted() == "a"


def test_the_oldest_unreviewed_events_make_room_and_are_counted(monkeypatch):
    monkeypatch.setattr(kept_module, "EVENTS_KEPT", 3)
    learner = taught(hold=2, clear=2)
    first = observe(learner, readings("aaaa....."))[0]
    learner.review(first.id, "real")
    second, *_ = observe(learner, readings("aaaa....." * 4, 9))
    assert learner.counts["events_dropped"] == 2
    learner.review(first.id, "false")
    with pytest.raises(InputError, match="keeps no event"):
        learner.review(second.id, "real")


def test_a_mute_closes_an_event_and_trouble_that_outlasts_it_opens_another():
    (learner := taught(hold=10)).mute("pu*", START + 50, START + 100)
    events = observe(learner, readings("a" * 150) + readings("a" * 150, source="fan"))
    assert brief(events) == [
        ("opened", "a", 0, 10),
        ("closed", "a", 0, 50),
        ("opened", "a", 100, 110),
        ("opened", "a", 0, 10),
    ]
    assert events[1].reason == "muted"


@pytest.mark.parametrize(("back_at", "events"), [(210, 0), (300, 2)])
def test_silence_counts_from_the_end_of_a_mute(back_at, events):
    (learner := taught(silent_after=20)).mute("pump", START + 15, START + 200)
    found = observe(learner, readings("." * 10) + readings("..", back_at))
    assert [event.since - START for event in found] == [200] * events


def test_what_a_muted_source_sends_is_not_learned_as_normal():
    early, late = until(host(fault=HOUR, length=6 * HOUR), 2 * DAY)[0], until(host(), 2 * DAY)[1]
    assert observe(detecting(), early + late) == []
    (learner := detecting()).mute("db", MONDAY + HOUR, MONDAY + 7 * HOUR)
    assert observe(learner, early + late)[0].timestamp == MONDAY + FAULT


@pytest.mark.parametrize(("length", "events"), [(2 * HOUR, 2), (8 * HOUR, 4)])
def test_an_anomaly_returns_after_a_mute_only_if_it_was_not_mended(length, events):
    (learner := detecting()).mute("db", MONDAY + FAULT + HOUR, MONDAY + FAULT + 3 * HOUR)
    found = observe(learner, host(length=length))
    assert [event.reason for event in found] == [None, "muted", None, "recovered"][:events]


def decoded(message):
    return decode_label(
        Record("labels", 0, 0, 1_800_000_000_000, None, json.dumps(message).encode())
    )


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"event": "e", "verdict": False}, "'verdict' must be"),
        ({"event": "e", "label": "leak"}, "'verdict' must be"),
        ({"verdict": "real"}, "no 'event'"),
        ({"event": "e", "verdict": "real", "note": "x" * 2001}, "at most 2000"),
        ({"event": "e", "verdict": "real", "acknowledged_by": "me"}, "two messages"),
        ({"source": "db", "muted_from": "2027-01-01T00:00:00Z"}, "needs an end"),
        ({"source": "db", "muted_until": "2020-01-01T00:00:00Z"}, "ends before it begins"),
    ],
)
def test_a_message_that_makes_no_sense_is_refused(message, cause):
    with pytest.raises(InputError, match=cause):
        decoded(message)


def test_a_label_with_fields_of_its_senders_own_is_still_a_label():
    assert isinstance(decoded({"id": "r1", "label": "hot", "event": 7, "verdict": "ok"}), Label)
    assert isinstance(decoded({"id": "r1", "opened_by": "me", "event": "click"}), Claim)


def test_open_events_are_kept_past_the_limit(monkeypatch):
    monkeypatch.setattr(kept_module, "EVENTS_KEPT", 1)
    learner = taught(hold=2)
    events = observe(learner, [each for name in "pqr" for each in readings("aaaa", source=name)])
    for event in events:
        learner.review(event.id, "real")
    assert (len(events), learner.counts["events_dropped"]) == (3, 0)
