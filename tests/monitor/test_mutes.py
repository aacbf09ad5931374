"""Mutes as a worker meets them, with a clock of its own that the test moves."""

import pytest

from siameseduo.messages.records import Reading
from siameseduo.model.entries.updates import Updates
from siameseduo.monitor.monitor import Monitor
from siameseduo.times import format_time
from tests.model.labels.owner import T
from tests.model.labels.test_change_log import Person

WEEK = 7 * 86_400


class Worker(Person):
    """A source that sends every minute, and has a limit of 90."""

    def __init__(self):
        super().__init__(rules=[{"signals": ["x"], "above": 90}])
        self.example("a", 1, "ok")
        self.monitor = Monitor(self.model.settings, self.model.keyed_part, offline=False)

    def read(self, value, minutes=1, lag=0):
        events = []
        for _ in range(minutes):
            self.clock += 60
            reading = Reading(str(self.clock), "default", "db", self.clock - lag, {"x": value})
            self.monitor.observe([reading], self.clock, [])
            events += self.model.apply([Updates(*self.monitor.take_updates())], self.clock).events
        return [event.reason or event.kind for event in events]

    def spans(self):
        return [(mute.start, mute.end) for mute in self.model.mutes.of("db")]


def test_late_readings_raise_nothing_while_their_source_is_shown_as_muted():
    worker = Worker()
    worker.read(50, 5, lag=600)
    worker.send({"source": "db", "muted_until": worker.clock + 3600})
    assert worker.read(99, 65, lag=600) == []
    assert worker.read(99, 10, lag=600) == ["opened"]


@pytest.mark.parametrize(
    ("minutes", "events"), [(2, ["recovered"]), (7, ["muted", "opened", "recovered"])]
)
def test_a_mute_that_is_undone_soon_has_closed_no_event(minutes, events):
    worker = Worker()
    assert worker.read(50, 5) + worker.read(99, 3) == ["opened"]
    worker.edit("1", source="db", muted_until=worker.clock + 3600)
    found = worker.read(99, minutes)
    worker.undo("1")
    assert found + worker.read(99, 3) + worker.read(50, 10) == events


def test_unmuting_leaves_next_weeks_mute():
    worker, planned = Worker(), (T + WEEK, T + WEEK + 3600)
    worker.send({"source": "db", "muted_from": planned[0], "muted_until": planned[1]})
    worker.send({"source": "db", "muted_from": T, "muted_until": T + 86_400})
    worker.send({"source": "db", "muted_until": None})
    assert worker.spans() == [planned, past := (T, worker.clock)]
    assert format_time(planned[0]) in worker.send({"source": "db", "muted_until": None})
    worker.send({"source": "db", "muted_from": planned[0], "muted_until": None})
    assert worker.spans() == [past]


def test_a_shutdown_that_is_over_can_be_muted_for_readings_that_are_yet_to_be_read():
    worker = Worker()
    worker.read(50, 5, lag=WEEK)
    start = worker.clock - WEEK
    worker.send({"source": "db", "muted_from": start, "muted_until": start + 3600})
    assert worker.spans() == [(start, start + 3600)]
    assert worker.read(99, 55, lag=WEEK) == []
    assert worker.read(99, 15, lag=WEEK) == ["opened"]
