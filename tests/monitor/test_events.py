"""The classifier's events, from a monitor and a life cycle with no learner between them."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siameseduo.events.lifecycle import OpenEvents
from siameseduo.learning.method import Scores
from siameseduo.messages.records import Reading
from siameseduo.monitor.monitor import Monitor
from siameseduo.monitor.sources import Source, SourceState
from siameseduo.settings.model import ModelSettings
from siameseduo.storage.packing import pack, unpack

LETTERS = ".ab?"


class Scripted:
    """A method that predicts what each reading's first feature says."""

    def score(self, features, sources):
        letters, none = features[:, 0].astype(int), np.zeros(len(features), bool)
        return Scores(np.eye(3)[letters % 3], letters == 3, none, none)


class Plant:
    """A character a second: . is normal, a and b are faults, ? is novel, a space is no reading."""

    def __init__(self, **given):
        usual = {"normal": ["OK"], "hold": 4, "clear": 4, "detect": False}
        self.settings, self.records = ModelSettings(**usual | given), OpenEvents("m")
        self.events, self.time = [], 0
        self.restart()

    def restart(self, checkpoint=None):
        def stored(part):
            return self.records.items.get("pump") if part == "source/pump" else None

        self.monitor = Monitor(self.settings, stored, offline=True)
        self.monitor.classifier.adopt(Scripted(), ["ok", "a", "b"], ["ok"], None)
        sources = checkpoint.sources() if checkpoint else [Source("pump", SourceState(0))]
        self.monitor.take_over(sources, 0)

    def checkpoint(self):
        return copy.deepcopy(self.monitor.page_of(self.monitor.sources, {}))

    def play(self, text, values=None):
        for index, letter in enumerate(text):
            if letter != " ":
                features = {"letter": LETTERS.index(letter)} | (values[index] if values else {})
                self.monitor.observe([Reading("", "m", "pump", self.time, features)], 0, [])
            for update in self.monitor.take_updates()[0]:
                self.events += self.records.apply(update)
            self.time += 1
        return [(e.kind, e.label, e.since, e.timestamp) for e in self.events]

    def lose_the_checkpoint(self):
        parts, self.records = self.records.parts(), OpenEvents("m")
        self.records.restore({name: unpack(pack(part)) for name, part in parts.items()})
        self.restart()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("..aaaa......", []),
        ("..aaaaa.....", [("opened", "a", 2, 6), ("closed", "a", 2, 11)]),
        ("a.a.a.a.a.a.a.a.a.a.", []),
        ("aaaa.aa", [("opened", "a", 0, 6)]),
        ("aaaaa..aaa..aaa...aaaa", [("opened", "a", 0, 4)]),
        ("abbbb", [("opened", "b", 0, 4)]),
        ("?????", [("opened", "novel", 0, 4)]),
        ("aaaaabbbaaaabbbaaaabbbb", [("opened", "a", 0, 4)]),
        (
            "?????aaaaaaaaaa",
            [("opened", "novel", 0, 4), ("closed", "novel", 0, 13), ("opened", "a", 5, 13)],
        ),
        ("aaaaa" + "?" * 20, [("opened", "a", 0, 4)]),
        (".a          .", []),
        ("aaaaa.          aa", [("opened", "a", 0, 4)]),
    ],
)
def test_hold_and_hysteresis(text, expected):
    assert Plant().play(text) == expected


def test_with_no_waits_events_follow_the_readings():
    assert Plant(hold=0, clear=0).play(".ab.") == [
        ("opened", "a", 1, 1),
        ("closed", "a", 1, 2),
        ("opened", "b", 2, 2),
        ("closed", "b", 2, 3),
    ]


def test_novelty_events_can_be_turned_off():
    assert Plant(novelty_events=False).play("?" * 9) == []


def test_silence_closes_the_other_events_and_ends_when_the_source_speaks():
    assert Plant(silent_after=3).play("aaaaa      .") == [
        ("opened", "a", 0, 4),
        ("closed", "a", 0, 7),
        ("opened", "silent", 4, 7),
        ("closed", "silent", 4, 11),
    ]


def test_a_frozen_sensor_is_named_and_a_constant_is_not():
    plant = Plant(frozen_after=3)
    values = [{"x": x, "y": 7} for x in (1, 2, 3, 4, 5, 5, 5, 5, 5, 6)]
    assert plant.play("." * 10, values) == [("opened", "frozen", 4, 7), ("closed", "frozen", 4, 9)]
    assert plant.events[0].features == ["x"]


@pytest.mark.parametrize(
    "again",
    ["..aaaaaaaaaa..........", ".....aaaaaaaaaa.......", "." * 22, "..aaaaa..............."],
    ids=["alike", "later", "never", "shorter"],
)
@pytest.mark.parametrize("crash", [9, 20])
def test_readings_scored_again_by_another_version_give_no_second_event(again, crash):
    plant = Plant()
    plant.play("..")
    checkpoint = plant.checkpoint()
    plant.play("aaaaaaaaaa.........."[: crash - 2])
    plant.restart(checkpoint)
    plant.time = 2
    assert [kind for kind, *_ in plant.play(again[2:])] == ["opened", "closed"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(".ab? "), st.integers(1, 14), st.booleans()), max_size=8),
    st.sampled_from([0, 4, 20]),
    st.sampled_from([0, 4, 20]),
)
def test_every_event_closes_once_under_its_id_though_checkpoints_are_lost(runs, hold, clear):
    plant = Plant(hold=hold, clear=clear, silent_after=10)
    for letter, length, restart in runs:
        plant.play(letter * length)
        if restart:
            plant.lose_the_checkpoint()
    plant.play("." * 45)
    opened, closed = plant.events[::2], plant.events[1::2]
    assert [(e.kind, e.id) for e in closed] == [("closed", e.id) for e in opened]
    assert {e.kind for e in opened} <= {"opened"}
    assert len({e.id for e in opened}) == len(opened)
