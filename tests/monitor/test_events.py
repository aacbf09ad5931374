import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siameseduo.events.lifecycle import OpenEvents
from siameseduo.monitor.conditions import Condition, ConditionRules, conditions_of
from siameseduo.settings.monitoring import MonitoringSettings
from siameseduo.signals.clock import ON_TIME
from siameseduo.storage.packing import pack, unpack

LABELS = {".": "ok", "a": "a", "b": "b", "?": "ok"}


class Plant:
    """A character a second: . is normal, a and b are faults, ? is novel, a space is no reading."""

    def __init__(self, **given):
        self.settings = MonitoringSettings(**{"normal": ["OK"], "hold": 4, "clear": 4} | given)
        self.rules, self.records = ConditionRules(self.settings), OpenEvents("m")
        self.pump, self.events, self.time = Condition(), [], 0

    def play(self, text, values=None):
        for index, letter in enumerate(text):
            if record := self.records.record("pump"):
                self.rules.adopt(self.pump, record)
            if letter != " ":
                (said,) = conditions_of(self.settings, [LABELS[letter]], [letter == "?"])
                self.rules.follow("pump", self.pump, float(self.time), ON_TIME, said)
            if values:
                self.rules.look_for_frozen("pump", self.pump, np.array(values[index], float), "xy")
            while self.rules.updates:
                self.events += self.records.apply(self.rules.updates.pop(0))
            self.time += 1
        return [(e.kind, e.label, e.since, e.timestamp) for e in self.events]

    def lose_the_checkpoint(self):
        parts, self.pump, self.records = self.records.parts(), Condition(), OpenEvents("m")
        self.records.restore({name: unpack(pack(part)) for name, part in parts.items()})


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
    values = [[x, 7] for x in (1, 2, 3, 4, 5, 5, 5, 5, 5, 6)]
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
    checkpoint = copy.deepcopy(plant.pump)
    plant.play("aaaaaaaaaa.........."[: crash - 2])
    plant.pump, plant.time = checkpoint, 2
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
