"""Accepting an event, announcing a change and ignoring a signal, and undoing each."""

import orjson
import pytest

from siameseduo import ActiveLearner, InputError
from siameseduo.messages.labels import decode_label
from siameseduo.messages.records import Record
from siameseduo.model.changes.history import action_shown, actions_in
from siameseduo.model.entries.labels import Labels
from tests.checks.usual.sources import DAY, HOUR, MONDAY
from tests.monitor.pumps import METHOD, observe
from tests.monitor.test_anomalies import FAULT, host, until


class Plant:
    """One host whose memory steps up for good, played up to a time, and its change log."""

    def __init__(self, time, **settings):
        self.learner, self.history = ActiveLearner(METHOD, 0, **settings), []
        self._readings, self._time = host(length=9 * DAY, days=5), 0
        self.events = self.play(time)

    def play(self, seconds):
        start, self._time = self._time, self._time + seconds
        readings = until(self._readings, self._time)[0]
        return observe(self.learner, until(readings, start)[1])

    def send(self, **message):
        """As the labels topic brings it. Gives the events that it publishes."""
        record = Record("labels", 0, 0, 1000 * (MONDAY + self._time), None, orjson.dumps(message))
        entry = Labels([decode_label(record)], entry_ids=[str(len(self.history))])
        effects = self.learner._model.apply([entry], MONDAY + self._time)
        for _, cause in effects.refused:
            raise InputError(cause)
        self.history += map(action_shown, actions_in(effects.history))
        return effects.events

    def logged(self):
        return [(each["by"], each["kind"], each["value"]) for each in self.history]


def opened(events):
    return [(each.type, each.signals[0].name) for each in events if each.kind == "opened"]


def test_an_accepted_step_is_usual_from_then_on():
    plant = Plant(FAULT + 2 * HOUR)
    (closed,) = plant.learner.accept(id := plant.events[0].id)
    assert (closed.id, closed.kind, closed.reason) == (id, "closed", "accepted")
    assert plant.play(12 * HOUR) == []
    with pytest.raises(InputError, match="has closed already"):
        plant.learner.accept(id)


def test_when_an_acceptance_is_undone_the_fault_pages_again():
    plant = Plant(FAULT + 2 * HOUR)
    plant.send(event=plant.events[0].id, accepted_by="day", edit_id="1")
    assert plant.play(HOUR) == []
    plant.send(undo="1", edit_id="2", labelled_by="chief")
    assert opened(plant.play(2 * HOUR)) == [("anomaly", "memory")]
    assert plant.logged() == [("day", "acceptance", "accepted"), ("chief", "acceptance", None)]


def test_a_limit_is_neither_accepted_nor_ignored():
    plant = Plant(FAULT + 2 * HOUR, rules=[{"signals": ["memory"], "above": 70}])
    limit = next(each for each in plant.events if each.type == "limit")
    with pytest.raises(InputError, match="change its rule"):
        plant.learner.accept(limit.id)
    later = plant.learner.ignore("db", "memory") + plant.play(2 * HOUR)
    assert [(each.type, each.reason) for each in later] == [("anomaly", "ignored")]


def test_an_announced_step_pages_nobody():
    plant = Plant(FAULT - HOUR)
    plant.learner.expect_change("d*", MONDAY + FAULT - HOUR, MONDAY + FAULT + 2 * HOUR)
    assert plant.play(12 * HOUR) == []


@pytest.mark.parametrize("ending", [{"undo": "1"}, {"source": "d*", "change_until": None}])
def test_the_step_of_a_change_that_is_undone_or_called_off_pages(ending):
    plant = Plant(FAULT - HOUR)
    end = MONDAY + FAULT + 6 * HOUR
    plant.send(source="d*", change_until=end, note="release 4.2", labelled_by="ci", edit_id="1")
    assert plant.play(2 * HOUR) == []
    plant.send(**ending, edit_id="2")
    assert opened(plant.play(HOUR)) == [("anomaly", "memory")]
    assert plant.logged()[0][2].endswith("release 4.2")


def test_a_change_and_a_mute_of_one_pattern_are_undone_apart():
    plant = Plant(HOUR)
    plant.send(source="db", muted_until=MONDAY + DAY, edit_id="mute")
    plant.send(source="db", change_until=MONDAY + DAY, edit_id="change")
    plant.send(undo="mute", edit_id="undo")
    assert [each.is_change for each in plant.learner._model.mutes.mutes.all] == [True]


def test_an_ignored_signal_raises_nothing_until_that_is_undone():
    plant = Plant(FAULT + 2 * HOUR)
    (closed,) = plant.send(source="db", signal="memory", ignored=True, edit_id="1")
    assert (closed.id, closed.reason) == (plant.events[0].id, "ignored")
    assert plant.play(3 * HOUR) == []
    plant.send(undo="1", edit_id="2")
    assert opened(plant.play(2 * HOUR)) == [("anomaly", "memory")]
    assert plant.logged() == [(None, "ignoring", "memory"), (None, "ignoring", None)]


def test_naming_an_open_event_is_published_once():
    plant = Plant(FAULT + 2 * HOUR)
    (updated,) = plant.learner.review(id := plant.events[0].id, "real", "leak", "restart it")
    assert (updated.id, updated.kind, updated.label) == (id, "updated", "leak")
    assert plant.learner.review(id, "real", "leak", "or not") == []


def test_a_range_sent_again_leaves_a_review_that_was_taken_back():
    plant = Plant(FAULT + 2 * HOUR, normal=["normal"])
    id, span = plant.events[0].id, (MONDAY + FAULT - HOUR, MONDAY + FAULT + HOUR)
    readings = [(time, row) for _, time, row in host()]
    plant.learner.teach_range("db", *span, "leak", readings)
    assert plant.learner._model.kept.items[id].verdict == "real"
    plant.learner.review(id, None)
    plant.learner.teach_range("db", *span, "leak", readings)
    assert plant.learner._model.kept.items[id].verdict is None


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"event": "e", "accepted_by": "me", "verdict": "real"}, "two messages"),
        ({"event": "e", "accepted_by": "me"}, "keeps no event 'e'"),
        ({"source": "db", "change_from": MONDAY}, "a change needs an end"),
        ({"source": "db", "change_until": MONDAY - 1}, "the change ends before it begins"),
        ({"source": "db", "change_until": None}, "no change of the pattern 'db' is in force"),
        ({"source": "db", "signal": "cpu", "ignored": "yes"}, "true or false"),
        ({"source": "db", "signal": "cpu", "ignored": False}, "no ignored signal 'cpu'"),
        ({"source": "bd", "signal": "cpu", "ignored": True}, "watches no source 'bd'"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        Plant(HOUR).send(**message)
