import random

import numpy as np
import pytest
from msgspec import json

from siameseduo.kafka.state.archive import entry_record
from siameseduo.limits import EDITS_KEPT
from siameseduo.model.change_log import LogEntry, Selection
from siameseduo.model.changes.editor import Editor
from siameseduo.model.changes.history import changed_since
from siameseduo.model.changes.subjects import label_version
from siameseduo.model.changes.undo import undo, undone_ids
from siameseduo.model.queries.log import LoggedReading
from siameseduo.times import format_time
from tests.model.labels.owner import Owner, T, labelled


class Person(Owner):
    def edit(self, id, /, at=None, **message):
        assert self.send(message | {"edit_id": id}, at) is None  # a refusal is no dead letter
        return self.model.receipts.items[id]

    def undo(self, id):
        return self.edit(f"undo {id}", undo=id)

    def undo_by(self, by):
        """As `model undo` does, from the log as the examples topic gives it back."""
        self.clock += 1
        about = f"command {self.clock}", self.clock, "chief", "command", "undo", {"text": ""}
        command = LogEntry(*about, undoes=Selection(by))
        editor = Editor(self.model, self.clock, self.kept)
        entries = [json.decode(entry_record("", e).value, type=LogEntry) for e in self.history]
        done = undo(editor, entries, command)
        editor.train()
        self.kept |= editor.changed
        self.history += [command, *done.restored]
        return done

    def undone(self):
        return [entry.by for entry in self.history if entry.id in undone_ids(self.history)]

    def example(self, id, x, label, **fields):
        self.send({"id": id, "features": {"x": x}, "label": label} | fields)
        return label_version(self.kept[id])

    def ask(self, id, x, expires_at=2 * T):
        question = {"probabilities": {}, "reason": "", "nearest": [], "trend": None}
        asked = LoggedReading(id, "p", T, 0, np.array([float(x)]), "open")
        asked.question = question | {"expires_at": expires_at}
        self.model.log.add(asked)

    def standing(self):
        return {
            id: (e.label, e.labelled_by, e.labelled_at) for id, e in self.kept.items() if e.label
        }


def test_an_edit_of_a_version_that_has_gone_is_refused_with_what_stands():
    owner = Person()
    seen = owner.example("a", 1, "ok")
    owner.edit("1", id="a", label="leak", labelled_by="night shift", if_version=seen)
    for number, change in enumerate([{"pinned": True}, {"label": "ok"}, {"label": None}]):
        receipt = owner.edit(f"late {number}", id="a", if_version=seen, **change)
        assert receipt.outcome == "stale"
        assert "'leak', pinned, given by night shift" in receipt.cause
    assert owner.memory() == labelled("leak", 1)
    assert owner.edit("2", id="a", label="ok", if_version=receipt.version).outcome == "saved"


def test_an_edit_of_the_present_version_stands_though_its_clock_is_slow():
    owner = Person()
    owner.edit("1", at=T - 500, id="a", label="leak", if_version=owner.example("a", 1, "ok"))
    assert owner.memory() == labelled("leak", 1)


@pytest.mark.parametrize("known_from", ["the log", "the examples topic", "an older log"])
def test_a_pin_changes_nothing_else(known_from):
    owner = Person(max_closed_queries=1)
    seen = owner.example("a", 1, "ok", labelled_by="day shift")
    before = owner.standing()["a"]
    if known_from == "the examples topic":
        owner.example("b", 2, "ok")
    if known_from == "an older log":
        owner.model.log.items["a"].by = owner.model.log.items["a"].recorded_at = None
    owner.edit("1", id="a", pinned=True, labelled_by="night shift", if_version=seen)
    assert (owner.standing()["a"], owner.memory(pinned=True)) == (before, labelled("ok", 1))
    owner.send({"id": "a", "label": None})
    assert "withdrawn" in owner.send({"id": "a", "pinned": True})


def test_an_edit_is_made_once_and_never_after_its_undo():
    owner = Person()
    owner.example("a", 1, "ok")
    owner.edit("1", id="a", label="leak")
    owner.send({"id": "a", "label": "worn"})
    owner.restart()
    owner.edit("1", id="a", label="leak")
    assert owner.undo("1").outcome == "stale"
    assert owner.undo("2").outcome == "saved"
    assert owner.edit("2", id="a", label="ok").outcome == "undone"
    assert owner.memory() == labelled("worn", 1)


def test_undo_opens_a_question_again_in_its_old_place():
    owner = Person()
    owner.example("a", 1, "ok")
    owner.ask("first", 2, expires_at=2 * T)
    owner.ask("second", 3, expires_at=3 * T)
    owner.edit("1", id="first", label="laek", if_version="none")
    assert owner.model.published().taught == ["ok", "laek"]
    owner.undo("1")
    assert (owner.memory(), owner.model.published().taught) == (labelled("ok", 1), ["ok"])
    for _ in range(2):
        assert list(owner.model.log.open) == ["first", "second"]
        owner.restart()
    owner.model.log.expire_due(2 * T + 1)
    assert list(owner.model.log.open) == ["second"]


def test_a_corrected_range_leaves_later_ranges_and_single_corrections():
    owner = Person(max_closed_queries=1)
    owner.range(0, 4, "ok", id="outer")
    owner.range(1, 2, "leak", id="inner")
    owner.send({"id": "outer#4", "label": "worn"})
    owner.send({"id": "outer#3", "pinned": True})
    owner.restart()
    owner.range(0, 4, "idle", id="outer")
    assert owner.memory() == [(0, "idle"), (1, "leak"), (2, "leak"), (3, "idle"), (4, "worn")]


@pytest.mark.parametrize("seed", range(12))
def test_undoing_every_edit_goes_back_through_each_state(seed):
    owner, chance, states = Person(), random.Random(seed), []
    owner.range(0, 3, "ok", id="r0", labelled_by="first")
    owner.ask("asked", 9)
    for number in map(str, range(14)):
        before = owner.standing(), owner.memory(), list(owner.model.log.open)
        label = chance.choice(["ok", "leak", "worn", None])
        about = {"edit_id": number, "labelled_by": number}
        if chance.random() < 0.5:
            which = chance.randrange(3)
            owner.range(which, 3 + which, label, id=f"r{which}", **about)
        else:
            change = chance.choice([{"label": label}, {"pinned": chance.random() < 0.5}])
            owner.send({"id": chance.choice(["asked", "r0#0", "r0#2"])} | change | about)
        if owner.model.receipts.items[number].outcome == "saved":
            states.append((number, before))
    owner.restart()
    assert len(states) > 5
    for number, before in reversed(states):
        assert owner.undo(number).outcome == "saved"
        assert (owner.standing(), owner.memory(), list(owner.model.log.open)) == before


def test_only_the_latest_receipts_are_kept():
    owner = Person()
    owner.example("a", 1, "ok")
    for number in range(EDITS_KEPT + 1):
        owner.edit(str(number), id="unknown", label="ok")
    owner.restart()
    assert list(owner.model.receipts.items) == list(map(str, range(1, EDITS_KEPT + 1)))
    assert "only the last" in owner.edit("late", undo="0", if_version="none").cause


@pytest.mark.parametrize("first", ["the key", "the command"])
def test_a_command_and_a_key_agree_on_what_has_been_undone(first):
    owner = Person()
    owner.example("a", 1, "ok", labelled_by="day")
    before = owner.standing()
    owner.edit("1", id="a", label="leak", labelled_by="A")
    owner.edit("2", id="a", label="worn", labelled_by="B")
    if first == "the key":
        owner.edit("3", undo="2", labelled_by="B")
        assert (owner.memory(), owner.undone()) == (labelled("leak", 1), ["B"])
        assert owner.undo_by("A").left == []
    else:
        assert [cause for _, cause in owner.undo_by("A").left] == ["B has changed it since"]
        owner.restart()
        owner.edit("3", undo="2", labelled_by="B")
    assert (owner.standing(), owner.memory()) == (before, labelled("ok", 1))
    assert owner.undone() == ["A", "B"]


def test_a_command_can_undo_the_undo_of_a_key():
    owner = Person()
    owner.example("a", 1, "ok")
    owner.edit("1", id="a", label="leak", labelled_by="A")
    owner.edit("2", undo="1", labelled_by="B")
    assert [entry.by for entry in owner.undo_by("B").brought_back] == ["A"]
    assert (owner.standing()["a"][:2], owner.undone()) == (("leak", "A"), ["B"])


@pytest.mark.parametrize("way", ["the key", "the command"])
def test_undoing_a_mute_leaves_the_one_that_someone_else_added(way):
    owner = Person()
    owner.example("a", 1, "ok")
    for by, hours in [("A", 700), ("B", 1)]:
        owner.edit(by, source="db-*", muted_until=T + 3600 * hours, labelled_by=by)
    owner.undo("A") if way == "the key" else owner.undo_by("A")
    assert [mute.by for mute in owner.model.mutes.of("db-*")] == ["B"]
    owner.undo("B")
    assert owner.model.mutes.of("db-*") == []


@pytest.mark.parametrize("seed", range(12))
def test_a_command_leaves_the_labels_as_if_that_person_had_given_none(seed):
    both, alone, chance = Person(), Person(), random.Random(seed)
    for owner in (both, alone):
        owner.range(0, 3, "ok", id="r0")
        owner.example("a", 9, "ok")
    for _ in range(10):
        by, label = chance.choice("AB"), chance.choice(["ok", "leak", "worn"])
        id = chance.choice(["a", "r0", "r1"])
        for owner in (both, alone)[: 1 + (by == "B")]:
            if id == "a":
                owner.send({"id": id, "label": label, "labelled_by": by})
            else:
                owner.range(*((0, 3) if id == "r0" else (2, 5)), label, id=id, labelled_by=by)
    both.undo_by("A")
    assert both.memory() == alone.memory()


def test_teaching_again_is_told_from_a_correction():
    owner = Person()
    for id in ("same", "corrected", "withdrawn", "undone", "unpinned", "mended in the file"):
        owner.example(id, 1, "ok", pinned=True, labelled_by="slip" if id == "undone" else "file")
    for id, first in [("kept range", 0), ("corrected range", 10), ("moved range", 20)]:
        owner.range(first, first + 3, "ok", id=id)
    file = [{"id": id, "label": "OK", "pinned": True} for id in [*owner.kept, "new"]]
    file += [
        {"id": id, "label": "ok", "from": format_time(each.start), "to": format_time(each.end)}
        for id, each in owner.model.ranges.items.items()
    ]
    file[5]["label"] = "worn"
    owner.send({"id": "corrected", "label": "leak"})
    owner.send({"id": "withdrawn", "label": None})
    owner.send({"id": "unpinned", "pinned": False})
    owner.undo_by("slip")
    owner.range(10, 13, "leak", id="corrected range")
    owner.range(21, 23, "ok", id="moved range")
    assert changed_since(owner.history, file, owner.model.live.classes.spelling) == {
        *("corrected", "withdrawn", "undone", "unpinned", "corrected range", "moved range")
    }
