"""Silent sources, missing signals and stopped feeds, from readings to pages, with no settings."""

import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo.messages.records import Reading
from siameseduo.monitor.monitor import Monitor
from siameseduo.settings.model import ModelSettings
from tests.checks.presence.driving import DAY, HOUR, MINUTE, MONDAY, at_work, clock, during

STEP = 10 * MINUTE
ABSENCE = "silent", "missing", "frozen"


def readings_of(sources):
    """From each source's times, or its times and a function that gives a reading's values."""
    rng, found = np.random.default_rng(0), []
    for name, own in sources.items():
        times, values = own if isinstance(own, tuple) else (own, lambda time: {})
        found += [(t, name, {"load": rng.normal(50, 1)} | values(t)) for t in times.tolist()]
    return sorted(found, key=lambda reading: reading[0])


def play(learner, readings, size=500):
    """The messages about absence, each with the day of the reading that it came with."""
    told = []
    for start in range(0, len(readings), size):
        times, sources, rows = zip(*readings[start : start + size], strict=True)
        outcomes = learner.observe_many(rows, None, sources, [MONDAY + time for time in times])
        for time, outcome in zip(times, outcomes, strict=True):
            told += [(time / DAY, event) for event in outcome.events if event.type in ABSENCE]
    return told


def brief(told):
    return [(event.source, event.type, event.reason or event.kind) for _, event in told]


def watch(sources, **settings):
    return play(ActiveLearner(**settings), readings_of(sources))


def without(times, day, hours):
    return times[~during(times, day, hours)]


@pytest.mark.parametrize("size", [7, 500, 10_000])
def test_a_dead_host_pages_within_a_few_steps_and_until_it_is_back(size):
    times = clock(4, STEP)
    readings = readings_of({"db": without(times, 2.5, 24), "web": times})
    told = play(ActiveLearner(), readings, size)
    assert brief(told) == [("db", "silent", "opened"), ("db", "silent", "recovered")]
    assert [day for day, _ in told] == pytest.approx([2.52, 3.5], abs=0.01)


@pytest.mark.parametrize("size", [7, 10_000])
def test_a_host_that_dies_on_its_first_day_pages_on_its_second(size):
    readings = readings_of({"db": clock(0.3, STEP), "web": clock(2, STEP)})
    ((day, event),) = play(ActiveLearner(), readings, size)
    assert (event.source, event.type, event.severity) == ("db", "silent", "warning")
    assert 1 < day < 1.1


def plant(days, start=0.0):
    """Machines on shifts, with jitter, lost messages and a change of the clocks."""
    rng, sources = np.random.default_rng(1), {}
    for number, hours in enumerate([(6, 22), (6, 22), (8, 17)]):
        times = clock(days, STEP, start)
        times = times[rng.random(len(times)) > 0.02]
        times = times[at_work(times + HOUR * (times > 13.1 * DAY), *hours)]
        sources[f"press-{number}"] = times + rng.uniform(0, 20, len(times))
    return sources


@pytest.mark.parametrize(
    ("start", "others"), [(0, {}), (4.4, {}), (2.6, {"boiler": clock(24, STEP)})]
)
def test_a_plant_on_shifts_pages_nobody(start, others):
    assert not watch(plant(24, start) | others)


def test_a_holiday_is_one_alarm_for_a_whole_plant():
    sources = {name: without(times, 16, 24) for name, times in plant(24).items()}
    assert brief(watch(sources)) == [("*", "silent", "opened"), ("*", "silent", "recovered")]


@pytest.mark.parametrize("size", [7, 500])
def test_a_stopped_feed_is_one_alarm_and_a_source_that_stays_away_gets_its_own(size):
    times = without(clock(4, STEP), 2.2, 6)
    sources = {f"host-{name}": times + 7 * at for at, name in enumerate("abcde")}
    told = play(ActiveLearner(), readings_of(sources | {"db": times[times < 2.2 * DAY]}), size)
    assert sorted(brief(told)) == [
        ("*", "silent", "opened"),
        ("*", "silent", "recovered"),
        ("db", "silent", "opened"),
    ]


@pytest.mark.parametrize(
    "names",
    [
        [
            "web-7d9f8b6c5d-x2k4p",
            "web-7d9f8b6c5d-q8wzn",
            "web-5c4b7f9d8-m6hvt",
            "web-5c4b7f9d8-b7r2s",
        ],
        ["runner-4812", "runner-4907", "runner-5033", "runner-5120"],
        [
            "i-0a1b2c3d4e5f67890",
            "i-0f9e8d7c6b5a43210",
            "i-01122aabbccddeeff",
            "i-0deadbeef12345678",
        ],
        [f"{n}b2f6c1e-9d4a-4e7b-{n}c3d-5f1a2b3c4d5e" for n in range(4)],
    ],
)
def test_sources_that_replace_each_other_page_nobody(names):
    pods = {name: clock(1.5 * (at + 1), STEP, 1.5 * at) for at, name in enumerate(names)}
    assert not watch(pods | {"node": clock(6, STEP)})


def test_one_of_a_numbered_fleet_is_not_taken_for_a_pod():
    fleet = {f"pump-{n}": clock(3.5, STEP, n / 10) for n in range(1, 6)}
    fleet |= {name: clock(2.5, STEP, 0.7) for name in ("pump-6", "pump-7", "pump-8")}
    assert sorted(brief(watch(fleet))) == [(f"pump-{n}", "silent", "opened") for n in (6, 7, 8)]


def with_temperature(time):
    return {"temp": None if 2 * DAY <= time < 3 * DAY else 20 + np.sin(time)}


def test_a_signal_that_turns_null_is_missing_through_a_restart(tmp_path):
    readings, learner = readings_of({"db": (clock(4, STEP), with_temperature)}), ActiveLearner()
    ((_, opened),) = play(learner, readings[:350])
    learner.save(tmp_path / "model")
    ((day, closed),) = play(ActiveLearner.load(tmp_path / "model"), readings[350:])
    assert (opened.type, opened.features) == ("missing", ["temp"])
    assert (day, closed.id, closed.reason) == (3, opened.id, "recovered")


def test_a_missing_signal_that_is_accepted_stays_quiet():
    readings, learner = readings_of({"db": (clock(4, STEP), with_temperature)}), ActiveLearner()
    ((_, opened),) = play(learner, readings[:350])
    assert [event.reason for event in learner.accept(opened.id)] == ["accepted"]
    assert not play(learner, readings[350:])


def test_a_missing_signal_closes_as_forgotten_and_not_as_recovered():
    told = watch({"db": (clock(2.9, STEP), with_temperature)}, forget_after="12h")
    assert brief(told) == [("db", "missing", "opened"), ("db", "missing", "forgotten")]


def test_silence_counts_from_the_end_of_a_mute():
    learner, times = ActiveLearner(), clock(4, STEP)
    learner.mute("db*", MONDAY + 2 * DAY, MONDAY + 3 * DAY)
    sources = {"db-back": without(times, 2.1, 21.7), "db-dead": clock(2.1, STEP), "web": times}
    told = play(learner, readings_of(sources))
    assert brief(told) == [("db-dead", "silent", "opened")]
    assert 3 < told[0][0] < 3.05


@pytest.mark.parametrize("size", [7, 500])
@pytest.mark.parametrize(("last", "due"), [(8.95, 9.25), (11.95, 14.21)])
def test_a_machine_that_does_not_wake_with_the_others_gets_its_own_alarm(last, due, size):
    sources = plant(due + 0.3)
    sources["press-0"] = sources["press-0"][sources["press-0"] < last * DAY]
    told = play(ActiveLearner(), readings_of(sources), size)
    assert brief(told) == [("press-0", "silent", "opened")]
    assert due < told[0][0] < due + 0.15


def test_an_old_source_that_a_namesake_replaces_pages_nobody():
    sources = {"agent-x2k4p": clock(9, HOUR), "agent-q8wzn": clock(10, HOUR, 8.96)}
    assert not watch(sources | {"node": clock(10, HOUR)})


def test_machines_that_are_started_and_stopped_for_the_load_page_nobody():
    sources = {f"ip-10-0-1-{n}": clock(n / 2 + 0.3, STEP, n / 2) for n in range(1, 9)}
    assert not watch(sources | {"ip-10-0-1-99": clock(7.5, STEP)})


def test_deaths_in_a_fleet_that_is_being_rolled_out_all_page():
    ends = {3: 1.5, 4: 1.6, 1: 1.75, 2: 2.0}
    fleet = {f"meter-{n}": clock(ends.get(n, 2.2), STEP, n / 8) for n in range(17)}
    assert sorted(brief(watch(fleet))) == [(f"meter-{n}", "silent", "opened") for n in range(1, 5)]


@pytest.mark.parametrize(("word", "paged"), [("Stopped", []), ("heating", ["frozen"])])
def test_values_that_are_held_while_a_state_says_that_the_machine_stands_are_not_frozen(
    word, paged
):
    def press(time):
        stands = time >= 2.2 * DAY
        return {"state": word if stands else "running", "force": 7 + np.sin(time * (not stands))}

    assert [event.type for _, event in watch({"press": (clock(3, STEP), press)})] == paged


@pytest.mark.parametrize("size", [7, 10_000])
def test_a_worker_raises_a_host_that_died_within_a_backlog_and_no_other(size):
    times, now = clock(4, STEP), MONDAY + 4 * DAY
    sources = {"dead": times[times < 2.5 * DAY], "web": times, "joined": times[times > 2 * DAY]}
    readings = [
        Reading("", "default", name, MONDAY + time - DAY * (name == "slow clock"), row)
        for time, name, row in readings_of(sources | {"slow clock": times})
    ]
    monitor = Monitor(ModelSettings(), {}.get)
    for start in range(0, len(readings), size):
        monitor.observe(readings[start : start + size], now, [])

    def silent_at(seconds):
        monitor.look_for_silence(now + seconds, listening_since=now)
        found = ((each.source, each.changes.get("silent")) for each in monitor.take_updates()[0])
        return [(name, own.severity, own.held, own.since) for name, own in found if own]

    assert silent_at(1) == []
    assert silent_at(61) == [("dead", "warning", "", MONDAY + sources["dead"][-1])]
    assert silent_at(STEP) == []
