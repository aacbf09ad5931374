from pathlib import Path

import numpy as np
import pytest

from siameseduo.errors import InputError
from siameseduo.messages.outputs import Event
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import History
from siameseduo.setup.work_orders import WorkOrder
from siameseduo.tables import Table
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.delay import Delay
from siameseduo_replay.oracle import Oracle
from siameseduo_replay.plant.scores import EventScores
from siameseduo_replay.plant.trial import Trial, play

SETTINGS = ModelSettings(normal=["ok"])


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


class Recorder:
    """Asks about readings 24, 30 and 84, and withdraws the second."""

    def __init__(self):
        self.given, self.position = [], 0

    def send(self, start, end, trace):
        self.position = start + 1
        queries = {24: [(24, False)], 30: [(30, False)], 32: [(30, True)], 84: [(84, False)]}
        return self.position, queries.get(start, [])

    def answer(self, row, label):
        self.given.append((self.position, row, label))
        return True

    def teach(self, order, rows):
        self.given.append((self.position, (rows[0], rows[-1]), order.label))
        return True

    def events(self):
        return []


def test_nothing_is_given_early_and_nothing_of_a_source_held_out():
    plant = Recorder()
    run = play(Trial("", history(), Delay(seconds=300), held_out={"b"}), plant, SETTINGS)
    assert plant.given == [
        (24, (0, 19), "ok"),
        (29, 24, "leak"),
        (34, (20, 29), "leak"),
        (64, (30, 59), "ok"),
    ]
    assert (run.trace.queried, run.ranges_given) == ([24, 84], 3)


@pytest.mark.parametrize(("after", "positions"), [("source", [60] * 3), ("never", [])])
def test_ranges_can_wait_for_their_source_to_end(after, positions):
    play(Trial("", history(), ranges_after=after), plant := Recorder(), SETTINGS)
    assert [when for when, what, _ in plant.given if isinstance(what, tuple)] == positions


def test_only_an_event_that_opens_during_a_fault_catches_it():
    def event(source, minute, label, type="fault", kind="opened"):
        return Event(f"{minute}", "m", source, kind, type, label, 0, 60.0 * minute, [])

    events = [
        event("a", 19, "leak"),
        event("a", 22, "leak", kind="closed"),
        event("a", 40, "silent", "silent"),
        event("b", 82, "novel", "novel"),
        event("b", 85, "leak"),
        event("b", 109, "RUB"),
    ]
    verdict = EventScores(history(), SETTINGS.is_fault, events, asked=[3, 70, 71])
    assert verdict.summary() == pytest.approx(
        {
            "sources": 2,
            "faults": 3,
            "faults_caught": 2,
            "faults_named": 1,
            "false_alarms": 1,
            "healthy_hours": 88 / 60,
            "false_alarms_per_hour": 60 / 88,
            "detection_seconds": (120 + 540) / 2,
            "questions": 3,
        }
    )
    assert verdict.summary(["a"])["faults_caught"] == 0


def test_a_duration_delays_answers_by_the_streams_own_clock():
    stream = Stream("", ["x"], np.ones((5, 1)), ["a"] * 5, times=np.array([0, 1, 2, 4000, 4001.0]))
    oracle = Oracle(stream, Delay.parse("1h"))
    oracle.ask(0, 1)
    assert (oracle.answers(2), oracle.answers(3)) == ([], [(0, "a")])
    with pytest.raises(InputError, match="--time-column"):
        Oracle(Stream("", ["x"], np.ones((1, 1)), ["a"]), Delay.parse("1h"))


@pytest.fixture
def evaluate(command):
    rng, lines = np.random.default_rng(0), ["when,unit,x"]
    for hour, unit in enumerate(["p1", "<b>$p2$"]):
        values = rng.normal(0, 0.1, 60) + 5 * (np.arange(60) // 20 == 1)
        lines += [f"2025-01-01 1{hour}:{m:02},{unit},{x}" for m, x in enumerate(values)]
    Path("h.csv").write_text("\n".join(lines))
    Path("o.csv").write_text(
        "unit,from,to,label\np1,2025-01-01 10:20,2025-01-01 10:39,leak\n"
        "<b>$p2$,2025-01-01 11:20,2025-01-01 11:39,leak\n"
    )
    usual = ["--source-column", "unit", "--time-column", "when", "--budget", "0", "--normal", "ok"]
    return lambda *flags, name="evaluate": command(name, "h.csv", *usual, *flags)


GOOD = ["--ranges", "o.csv", "--timezone", "UTC", "--otherwise", "ok"]


def test_evaluate_reports_events_and_a_delay_holds_the_lesson_back(evaluate):
    found = evaluate(*GOOD, "--hold-out", "*2*", "--json", "--report", "r.html").json
    assert (found["held_out_faults_named"], found["held_out_detection_seconds"]) == (1, 60)
    assert (found["readings"], found["faults"], found["false_alarms"]) == (120, 2, 0)
    page = Path("r.html").read_text("utf-8")
    assert "Timelines" in page
    assert "&lt;b&gt;$p2$" in page
    assert evaluate(*GOOD, "--label-delay", "16h", "--json").json["faults_caught"] == 0


def test_compare_judges_settings_by_their_events(evaluate):
    Path("s.toml").write_text("[models.quick]\nhold = 60\n[models.slow]\nhold = 300")
    both = "--config", "s.toml", "--method", "slow", "--method", "quick", "--repeats", "2"
    flags = *GOOD, *both, "--measure", "detection_seconds"
    found = evaluate(*flags, "--json", name="compare").json
    assert [each["detection_seconds"] for each in found["methods"].values()] == [300, 60]
    [difference] = found["significance"]["differences"]
    assert (difference["better"], difference["by"]) == ("quick", 240)
    assert "needs --ranges" in evaluate(*flags[len(GOOD) :], name="compare").refusal


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (GOOD[:2], "--timezone"),
        (GOOD[:4], "--otherwise"),
        (GOOD[2:], "needs --ranges"),
        ([*GOOD, "--hold-out", "p9"], "is no source"),
        ([*GOOD, "--shuffle"], "does not go with --ranges"),
        ([*GOOD, "--label-delay", "soon"], "a duration"),
        ([*GOOD, "--report", "o.csv"], "already uses"),
    ],
)
def test_evaluate_names_a_mistake(evaluate, flags, cause):
    assert cause in evaluate(*flags).refusal
