"""When a route speaks of a problem, on a clock that the test moves."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from siameseduo.events.mutes import Mute, Mutes
from siameseduo.messages.outputs import Event, Signal
from siameseduo.notify.news import NewsDesk
from siameseduo.notify.past import Past
from siameseduo.settings.notify import Route
from tests.notify.test_channels import target
from tests.notify.webhook import Webhook

OSLO = ZoneInfo("Europe/Oslo")


def web(number, kind="opened", latency=200, **changes):
    signals = (Signal("latency", latency, 100, 90, 110),)
    event = Event(f"e{number}", "hosts", f"web-{number}", kind, "anomaly", None, 0, 60, [])
    reason = "recovered" if kind == "closed" else None
    return replace(event, **{"signals": signals, "problem": "p", "reason": reason} | changes)


class Stored:
    def __init__(self, open=(), changes=()):
        self.open_events = lambda model: list(open)
        self.sources = lambda model: [f"web-{number}" for number in range(46)]
        self.mutes = lambda model: Mutes(tuple(changes))


def new_desk(wants=lambda event: True, **stored):
    return NewsDesk(wants, Stored(**stored), wait=10, interval=300)


def play(desk, timed, until=2000):
    """Gives each message's time, its news and how many events it has."""
    messages = []
    for now in range(until):
        for event in (event for at, event in timed if at == now):
            desk.add(event, now)
        if items := desk.take(now):
            news = [(n.kind, len(n.problem.sources)) for item in items for n in item.news]
            messages.append((now, news, len(items)))
    return messages


def test_forty_sources_are_one_message_as_they_fail_and_one_as_they_recover():
    timed = [(n // 8, web(n)) for n in range(40)]
    timed += [(1000 + 3 * n, web(n, "closed")) for n in range(40)]
    assert play(new_desk(), timed) == [(10, [("opened", 40)], 40), (1127, [("closed", 40)], 40)]


def test_a_problem_that_spreads_for_a_minute_is_told_of_twice():
    timed = [(3 * n // 2, web(n)) for n in range(40)]
    assert play(new_desk(), timed) == [(10, [("opened", 8)], 8), (68, [("updated", 40)], 32)]


def test_one_that_never_stops_spreading_is_still_told_of():
    told = play(new_desk(), [(5 * n, web(n)) for n in range(100)], until=400)
    assert [(at, news) for at, news, _ in told] == [(10, [("opened", 3)]), (315, [("updated", 64)])]


def test_a_rise_is_news_at_once_and_a_straggler_is_none_but_still_goes_out():
    timed = [(0, web(n)) for n in range(10)] + [(100, web(10)), (500, web(3, "closed"))]
    timed += [(1000, web(0, "updated", severity="critical"))]
    assert play(new_desk(), timed)[1:] == [(400, [], 1), (800, [], 1), (1010, [("updated", 11)], 1)]


def test_two_faults_in_one_minute_are_two_problems():
    told = play(new_desk(), [(0, web(1)), (1, web(2, problem="q")), (50, web(1, "closed"))])
    assert told == [(10, [("opened", 1), ("opened", 1)], 2), (60, [("closed", 1)], 1)]


def test_a_worker_that_takes_over_does_not_open_a_problem_again():
    desk = new_desk()
    for event in [*map(web, range(10)), web(50, problem="q"), web(50, "closed", problem="q")]:
        desk.recall(event)
    timed = [(0, web(10))] + [(500, web(n, "closed")) for n in range(11)]
    assert play(desk, timed) == [(300, [], 1), (510, [("closed", 11)], 11)]


def test_a_problem_is_not_called_closed_while_an_event_that_the_topic_has_lost_is_open():
    timed = [(0, web(1, "closed")), (100, web(2, "closed"))]
    assert play(new_desk(open=[web(2)]), timed) == [(10, [], 1), (110, [("closed", 2)], 1)]


def test_a_state_that_lags_does_not_keep_a_problem_open():
    timed = [(0, web(1)), (20, web(1, "closed")), (40, web(2)), (60, web(2, "closed"))]
    told = [news for _, news, _ in play(new_desk(open=[web(1)]), timed)]
    assert told == [[("opened", 1)], [("closed", 1)]] * 2


def test_an_opening_that_is_read_after_its_closing_keeps_no_problem_open():
    timed = [(0, web(1)), (20, web(2, "closed")), (21, web(2)), (40, web(1, "closed"))]
    assert [news for _, news, _ in play(new_desk(), timed)] == [[("opened", 1)], [("closed", 2)]]


def test_a_merge_closes_the_problem_that_is_left_empty():
    timed = [(0, web(1)), (0, web(2, problem="q")), (50, web(2, "updated"))]
    assert play(new_desk(), timed)[1] == (60, [("updated", 2), ("closed", 1)], 1)


def test_a_route_that_heard_of_an_event_hears_that_it_closed():
    desk = new_desk(lambda event: event.label == "leak")
    timed = [(0, web(1)), (20, web(1, "updated", label="leak")), (50, web(1, "closed"))]
    assert play(desk, timed) == [(30, [("opened", 1)], 1), (60, [("closed", 1)], 1)]


def test_people_read_where_to_look_and_a_webhook_gets_both_the_problem_and_its_events():
    desk = new_desk(changes=[Mute("db", -60, 0, is_change=True, note="release 4.2")])
    for number in range(40):
        desk.add(web(number, latency=9000 if number == 7 else 200), 0)
    opening = desk.take(10)
    desk.add(web(40), 20)
    with Webhook() as chat, Webhook() as hook:
        for items in (opening, desk.take(1000)):
            target("apprise", f"json://{chat.address}").send(items)
            target("webhook", f"http://{hook.address}").send(items)
    (page,), (first, straggler) = chat.received, hook.received
    assert page["title"] == "latency up on 40 of 46 web sources, since 1970-01-01 00:00 UTC"
    assert page["message"].splitlines()[1:4] == [
        "Look first at web-7: it moved furthest",
        "latency is 9000, expected 90 to 110",
        "Announced: release 4.2",
    ]
    assert page["message"].endswith("id=e7")
    (problem,) = first["problems"]
    assert (problem["kind"], problem["origin"], problem["source_count"]) == ("opened", "web-7", 40)
    assert (len(first["events"]), len(straggler["events"]), straggler["problems"]) == (40, 1, [])


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=OSLO).timestamp()


@pytest.mark.parametrize(
    ("hours", "awake"),
    [("08:00-18:00", [False, True, True, False]), ("18:00-08:00", [True, False, False, True])],
)
def test_hours_are_local_and_may_run_over_midnight(hours, awake):
    route = Route(to="webhook", url="http://127.0.0.1", hours=hours)
    clocks = ("07:59", "08:00", "17:59", "18:00")
    assert [route.is_awake(at(f"2026-07-01 {clock}"), OSLO) for clock in clocks] == awake


@pytest.mark.parametrize(
    ("digest", "after", "due"),
    [
        ("08:00", "2026-03-27 07:59", "2026-03-27 08:00"),
        ("08:00", "2026-03-28 08:00", "2026-03-29 08:00"),  # the clocks change
        ("mon 08:00", "2026-03-23 08:00", "2026-03-30 08:00"),
    ],
)
def test_a_digest_is_due_at_its_local_time(digest, after, due):
    route = Route(to="webhook", url="http://127.0.0.1", digest=digest)
    assert route.next_digest(at(after), OSLO) == at(due)


STARTED = 1e6


def test_only_what_is_still_wrong_pages_once_the_old_readings_are_scored():
    scored = []
    past = Past(STARTED, lambda: bool(scored))
    old = [web(n, kind, problem=f"p{n}") for n in range(29) for kind in ("opened", "closed")]
    lasting, live = web(30), web(31, timestamp=STARTED + 1)
    assert past.sift([*old, lasting, live], STARTED + 2) == [live]
    assert [e for second in range(3, 900) for e in past.sift([], STARTED + second)] == []
    scored.append(True)
    assert [e for second in range(900, 920) for e in past.sift([], STARTED + second)] == [lasting]
    assert past.take_report(bool, "url").title == "The old readings had 29 problems"
    assert past.take_report(bool, "url") is None
    assert past.sift(old[:2], STARTED + 1000) == old[:2]  # from a source with a slow clock


def test_an_old_fault_that_lasted_until_the_first_start_is_told_whole():
    told = [web(1), web(1, "closed", timestamp=STARTED - 60)]
    assert Past(STARTED, lambda: False).sift(told, STARTED + 5) == told


def test_nothing_is_held_for_more_than_an_hour():
    past = Past(STARTED, lambda: False)
    assert (past.sift([web(1)], STARTED), past.sift([], STARTED + 3601)) == ([], [web(1)])
