"""Which events are one problem, and what is said of it."""

import pytest

from siameseduo.checks.findings import Finding
from siameseduo.events.lifecycle import OpenEvents
from siameseduo.events.mutes import Mute, Mutes
from siameseduo.events.problems import problems_among
from siameseduo.events.updates import SourceUpdate
from siameseduo.messages.outputs import Signal
from siameseduo.storage.packing import pack

DAY = 86_400
WEB = [f"web-{number}" for number in range(46)]


class Fleet:
    def __init__(self):
        self.events, self.count = OpenEvents("m"), 0

    def tell(self, source, time, changes):
        self.count += 1
        return self.events.apply(SourceUpdate(source, time, (0, time, self.count), 0, changes))

    def fail(self, source, since, type="anomaly", **values):
        signals = tuple(Signal(name, value, 100, 90, 110) for name, value in values.items())
        slot, label = ("class", "worn") if type == "fault" else (type, None)
        finding = Finding(type, since, signals=signals, label=label)
        return self.tell(source, since + 60, {slot: finding})[0]

    def mend(self, time):
        for source, record in list(self.events.items.items()):
            self.tell(source, time, dict.fromkeys(record.events))

    def restart(self):
        parts = {n: pack(p) for n, p in (self.events.parts() | self.events.kept.parts()).items()}
        self.events = OpenEvents("m")
        self.events.restore(parts)
        self.events.kept.restore(parts)

    def problem(self, event, mutes=None):
        return problems_among(self.events.kept.items.values(), [*WEB, "db"], mutes)[event.problem]


def test_forty_sources_that_fail_together_are_one_problem_through_a_restart():
    fleet, events = Fleet(), []
    for number, name in enumerate(WEB[:40]):
        events.append(fleet.fail(name, 0, latency=300 + number, errors=200))
        if number == 17:
            fleet.restart()
    problem = fleet.problem(events[0])
    assert {event.problem for event in events} == {problem.id}
    assert problem.title == "latency and errors up on 40 of 46 web sources"
    assert (problem.has_origin, problem.closed) == (False, None)
    fleet.mend(900)
    assert fleet.problem(events[0]).closed == 900


@pytest.mark.parametrize(
    ("since", "signals"),
    [(10, {"disk": 300}), (10, {"latency": 10}), (7200, {"latency": 300})],
    ids=["another signal", "the other way", "hours later"],
)
def test_unrelated_events_stay_apart(since, signals):
    first = (fleet := Fleet()).fail("web-1", 0, latency=300)
    assert fleet.fail("web-2", since, **signals).problem != first.problem


def test_a_source_whose_backlog_is_read_later_joins_the_problem_of_its_time():
    first = (fleet := Fleet()).fail("web-1", 0, latency=300)
    fleet.mend(900)
    assert fleet.fail("web-1", DAY, latency=300).problem != first.problem
    assert fleet.fail("web-2", 60, latency=300).problem == first.problem


def test_a_sources_anomaly_limit_and_fault_for_one_trouble_are_one_problem():
    fleet = Fleet()
    events = [fleet.fail("db", 0, disk=300), fleet.fail("db", 1800, "fault")]
    events += [fleet.fail("db", DAY, "limit", disk=900), fleet.fail("db", 2 * DAY, "drift", fan=50)]
    assert [event.problem == events[0].problem for event in events] == [True, True, True, False]


def fail_together(fleet, time, **signals):
    fleet.mend(time - 60)
    return fleet.fail("db", time, **signals), fleet.fail("web-1", time + 60, latency=300)


def test_sources_that_have_failed_like_this_together_before_are_one_problem():
    fleet = Fleet()
    pairs = [fail_together(fleet, day * DAY, lag=900) for day in (1, 2)]
    fleet.restart()
    pairs += [fail_together(fleet, 3 * DAY, lag=900), fail_together(fleet, 4 * DAY, fan=900)]
    assert [one.problem == other.problem for one, other in pairs] == [False, True, True, False]
    assert fleet.problem(pairs[2][0]).sources == ["db", "web-1"]


def test_what_a_person_has_split_is_not_joined_again():
    fail_together(fleet := Fleet(), DAY, lag=900)
    _, web = fail_together(fleet, 2 * DAY, lag=900)
    (moved,) = fleet.events.move(web.id, "another", 2 * DAY + 600)
    assert (moved.kind, moved.problem) == ("updated", "another")
    db, web = fail_together(fleet, 3 * DAY, lag=900)
    assert db.problem != web.problem


@pytest.mark.parametrize(
    ("since", "signals", "reason"),
    [
        (0, {"latency": 300}, "it moved first, by 5m"),
        (300, {"latency": 3000}, "it moved furthest"),
        (300, {"latency": 300, "swap": 200}, "it moved unlike the others, with swap up"),
    ],
)
def test_the_likeliest_origin_comes_first_with_its_reason(since, signals, reason):
    fleet = Fleet()
    for name in WEB[:5]:
        fleet.fail(name, 300, latency=300)
    problem = fleet.problem(fleet.fail("web-9", since, **signals))
    assert (problem.sources[0], problem.origins[0].reason) == ("web-9", reason)
    assert problem.has_origin and not problem.origins[1].reason


def test_a_small_move_of_a_signal_that_never_varied_is_not_the_furthest():
    def fail(source, signal, score):
        finding = Finding("anomaly", 0, signals=(signal,), score=score)
        return fleet.tell(source, 60, {"anomaly": finding})[0]

    fleet = Fleet()
    fail("web-1", Signal("errors", 1, 0, 0, 0), score=1.5)
    event = fail("db", Signal("errors", 400, 5, 0, 10), score=9)
    assert fleet.problem(event).sources == ["db", "web-1"]


def test_the_percentiles_of_one_quantity_are_one_symptom():
    fleet = Fleet()
    events = [fleet.fail(f"web-{n}", 0, **{f"wait_p{n}{{path=/}}": 300}) for n in (95, 99, 50)]
    problem = fleet.problem(events[0])
    assert (len(problem.events), problem.has_origin) == (3, False)
    assert problem.title.startswith("wait up on 3 of")


def test_it_lists_the_changes_that_were_announced_near_its_start():
    near, far = (Mute("db", at, at + 600, is_change=True) for at in (DAY - 1800, 0))
    event = (fleet := Fleet()).fail("web-1", DAY, latency=300)
    assert fleet.problem(event, Mutes((far, near, Mute("db", DAY, DAY + 9)))).changes == [near]
