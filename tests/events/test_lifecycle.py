"""From findings to events: what is published, and when."""

import pytest

from siameseduo.checks.findings import Finding
from siameseduo.errors import InputError
from siameseduo.events.kept import Action
from siameseduo.events.lifecycle import OpenEvents
from siameseduo.events.updates import FEED, FEED_STOPPED, SourceUpdate
from siameseduo.messages.outputs import Signal


class Owner:
    def __init__(self):
        self.events, self.time = OpenEvents("m"), 0

    def tell(self, slot, finding, source="a", **more):
        self.time += 1
        update = SourceUpdate(source, self.time, (0, self.time, 0), changes={slot: finding}, **more)
        self.last = self.events.apply(update)
        return [(event.kind, event.severity) for event in self.last]

    def open(self, slot, source="a"):
        return self.events.items[source].events[slot]


def finding(severity="warning", names="x", type="anomaly", since=0, score=2.0):
    signals = tuple(Signal(name, 9, 1, 0, 2) for name in names)
    return Finding(type, since, severity, signals, score=score)


def test_a_notice_is_kept_unpublished_and_opens_under_its_id_when_it_rises():
    owner = Owner()
    assert owner.tell("anomaly", finding("notice", score=0.6)) == []
    (id,) = owner.events.kept.items
    assert owner.tell("anomaly", finding()) == [("opened", "warning")]
    assert (owner.last[0].id, owner.last[0].timestamp) == (id, 2)
    assert not owner.events.kept.items[id].is_notice


def test_a_notice_that_never_rises_closes_unpublished():
    (owner := Owner()).tell("anomaly", finding("notice", score=0.6))
    assert owner.tell("anomaly", None) == []
    assert [kept.reason for kept in owner.events.kept.items.values()] == ["recovered"]


@pytest.mark.parametrize(
    ("later", "told"),
    [
        (finding(score=3), []),
        (finding("notice", "yx", since=5, score=0.7), []),
        (finding("critical"), [("updated", "critical")]),
        (finding(names="yx"), [("updated", "warning")]),
        (finding(score=20), [("updated", "warning")]),
        (finding(since=5), [("updated", "warning")]),
    ],
    ids=["the same", "a notice", "graver", "another signal", "far worse", "a second fault"],
)
def test_an_open_event_is_updated_only_with_news(later, told):
    (owner := Owner()).tell("anomaly", finding())
    assert owner.tell("anomaly", later) == told
    assert owner.tell("anomaly", later) == []
    assert owner.open("anomaly").since == 0


def test_severity_never_falls():
    (owner := Owner()).tell("anomaly", finding("critical"))
    assert owner.tell("anomaly", finding(names="yx")) == [("updated", "critical")]


def test_an_acknowledged_event_needs_attention_again_once_it_grows():
    (owner := Owner()).tell("anomaly", finding())
    (kept,) = owner.events.kept.items.values()
    kept.add(Action(1, "day shift", "acknowledged"))
    assert not kept.needs_attention
    owner.tell("anomaly", finding(names="yx"))
    assert kept.needs_attention


def test_a_drift_in_an_anomalys_signal_pages_only_once_that_has_closed():
    (owner := Owner()).tell("anomaly", finding())
    assert owner.tell("drift", finding(type="drift")) == []
    assert owner.tell("anomaly", None) == [("closed", "warning"), ("opened", "warning")]


def test_what_was_found_before_an_acceptance_was_heard_of_does_not_reopen_it():
    (owner := Owner()).tell("anomaly", finding())
    (closed,) = owner.events.accept(owner.last[0].id, 5)
    assert closed.reason == "accepted"
    assert owner.tell("anomaly", finding("critical")) == []
    assert owner.tell("anomaly", finding(since=9), decisions=1) == [("opened", "warning")]


@pytest.mark.parametrize("type", ["limit", "silent"])
def test_what_a_rule_or_a_silence_raised_cannot_be_accepted(type):
    (owner := Owner()).tell(type, Finding(type, 0))
    with pytest.raises(InputError, match="cannot be accepted"):
        owner.events.accept(owner.last[0].id, 5)


def test_a_stopped_feed_is_one_event_until_its_last_source_is_back_or_told_of_alone():
    owner, stopped = Owner(), Finding("silent", 0, held=FEED_STOPPED)
    assert [len(owner.tell("silent", stopped, name)) for name in "abc"] == [1, 0, 0]
    assert owner.open("silent", FEED).severity == "warning"
    assert owner.tell("silent", None, "a") == owner.tell("silent", None, "b") == []
    owner.tell("silent", Finding("silent", 0), "c")
    assert [(e.source, e.kind) for e in owner.last] == [("c", "opened"), (FEED, "closed")]
