"""One response for all of a problem's events, and splitting and merging problems."""

import pytest

from siameseduo import InputError
from siameseduo.checks.findings import Finding
from siameseduo.events.updates import SourceUpdate
from siameseduo.messages.outputs import Signal
from siameseduo.model.changes.history import action_shown, actions_in
from tests.checks.usual.sources import DAY, HOUR
from tests.model.labels.owner import T
from tests.model.labels.test_change_log import Person
from tests.monitor.pumps import observe
from tests.monitor.test_anomalies import FAULT, detecting, host, until

WEB = [f"web-{number}" for number in range(5)]


class Outage(Person):
    """Five sources are slow together, and the first is past a limit too. Another's disk fills."""

    def __init__(self):
        super().__init__()
        self.example("a", 1, "ok")
        self.ids = [self.fail(source, "anomaly", "latency").id for source in WEB]
        self.problem = self.fail(WEB[0], "limit", "latency", order=1).problem
        self.other = self.fail("nas", "anomaly", "disk").problem

    def fail(self, source, type, signal, order=0):
        finding = Finding(type, T, signals=(Signal(signal, 200, 100, 90, 110),))
        update = SourceUpdate(source, T + 60, (0, T + 60, order), 0, {type: finding})
        return self.model.events.apply(update)[0]

    def each(self, name):
        return [getattr(kept, name) for kept in self.model.problem(self.problem).events]

    def logged(self):
        shown = map(action_shown, actions_in(self.history[1:]))
        return [(each["kind"], each["subject"], each["events"]) for each in shown]


@pytest.mark.parametrize("field", ["problem", "event"])
def test_a_review_of_a_problem_is_one_action_one_answer_and_one_undo(field):
    outage = Outage()
    for number, id in enumerate(outage.ids):
        outage.model.kept.items[id].examples = [(T, {"x": 10 + number})]
    said = {field: outage.problem, "verdict": "real", "label": "db down", "if_version": "none"}
    assert outage.edit("1", **said).outcome == "saved"
    assert outage.each("name") == ["db down"] * 6
    assert outage.model.problem(outage.other).events[0].verdict is None
    assert (outage.memory(), outage.model.totals.labels) == ([(1, "ok"), (10, "db down")], 2)
    assert outage.logged() == [("review", outage.problem, 6)]
    outage.restart()
    outage.undo("1")
    assert (outage.each("verdict"), outage.memory()) == ([None] * 6, [(1, "ok")])
    assert outage.logged() == [("review", outage.problem, 6)] * 2


@pytest.mark.parametrize("way", ["the key", "the command"])
def test_undoing_a_problems_review_leaves_what_others_said_of_its_events(way):
    outage = Outage()
    outage.send({"event": outage.ids[0], "verdict": "real", "label": "earlier"})
    assert (
        outage.edit("0", problem=outage.problem, verdict="false", if_version="none").outcome
        == "stale"
    )
    outage.edit("1", problem=outage.problem, verdict="false", labelled_by="A")
    outage.send({"event": outage.ids[1], "verdict": "real", "label": "later", "labelled_by": "B"})
    if way == "the key":
        assert "left 1 of its events" in outage.undo("1").cause
    else:
        assert len(outage.undo_by("A").left) == 1
    assert outage.each("name") == ["earlier", "later", *[None] * 4]
    assert outage.each("verdict") == ["real", "real", *[None] * 4]


def test_an_events_id_stands_for_its_problem():
    outage = Outage()
    outage.send({"problem": outage.ids[2], "acknowledged_by": "night"})
    assert outage.each("needs_attention") == [False] * 6
    assert "keeps no problem 'nope'" in outage.send({"problem": "nope", "acknowledged_by": "me"})


def test_accepting_a_problem_leaves_its_limit_open_and_says_so(caplog):
    outage = Outage()
    outage.send({"problem": outage.problem, "accepted_by": "night"})
    assert outage.each("reason") == [*["accepted"] * 5, None]
    assert "left 1 of its events open" in caplog.text
    assert "change its rule" in outage.send({"problem": outage.problem, "accepted_by": "night"})


def test_a_split_and_a_merge_are_undone():
    outage = Outage()
    outage.edit("1", problem=outage.problem, split=[WEB[0], outage.ids[1]], labelled_by="A")
    assert sorted(outage.model.problem(outage.ids[0]).sources) == WEB[:2]
    outage.edit("2", problem=outage.problem, merge=outage.other)
    assert sorted(outage.model.problem(outage.problem).sources) == ["nas", *WEB[2:]]
    outage.undo("2")
    outage.undo_by("A")
    assert sorted(outage.model.problem(outage.problem).sources) == WEB
    assert (outage.each("moved"), outage.model.problem(outage.other).sources) == (
        [False] * 6,
        ["nas"],
    )
    for change, cause in [
        ({"split": WEB}, "at least one event"),
        ({"split": ["nas"]}, "no event or source 'nas'"),
        ({"merge": outage.ids[0]}, "one problem already"),
    ]:
        assert cause in outage.send({"problem": outage.problem} | change)
    with pytest.raises(InputError, match="give either 'split'"):
        outage.send({"problem": outage.problem, "split": []})


def test_dismissing_one_problem_of_many_sources_is_not_several_agreeing():
    def play(names, fault):
        hosts = (host(name, fault, seed=seed, days=5) for seed, name in enumerate(names))
        return sorted((each for own in hosts for each in own), key=lambda reading: reading[1])

    learner, names = detecting(), [*WEB[:4], "other"]
    first = [r for r in until(play(names, FAULT), 5 * 4 * DAY)[0] if r[0] != "other"]
    first += until(host("other", size=0, seed=4, days=5), 4 * DAY)[0]
    events = observe(learner, sorted(first, key=lambda reading: reading[1]))
    assert len(learner.problem(events[0].problem).sources) == 4
    learner.review(events[0].problem, "false")
    later = until(until(play(names, FAULT + DAY), 5 * (FAULT + DAY + HOUR))[0], 5 * 4 * DAY)[1]
    assert {event.source for event in observe(learner, later)} == {"other"}
