import random

import numpy as np
import pytest

from siameseduo.limits import EDITS_KEPT
from siameseduo.model.labels.versions import logged_version
from siameseduo.model.queries.log import LoggedReading
from tests.model.labels.owner import Owner, T, labelled


class Editor(Owner):
    def edit(self, id, /, at=None, **message):
        assert self.send(message | {"edit_id": id}, at) is None  # a refusal is no dead letter
        return self.model.receipts.items[id]

    def undo(self, id):
        return self.edit(f"undo {id}", undo=id)

    def example(self, id, x, label, **fields):
        self.send({"id": id, "features": {"x": x}, "label": label} | fields)
        return logged_version(self.model.log.items[id])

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
    owner = Editor()
    seen = owner.example("a", 1, "ok")
    owner.edit("1", id="a", label="leak", labelled_by="night shift", if_version=seen)
    for number, change in enumerate([{"pinned": True}, {"label": "ok"}, {"label": None}]):
        receipt = owner.edit(f"late {number}", id="a", if_version=seen, **change)
        assert receipt.outcome == "stale"
        assert "'leak', pinned, given by night shift" in receipt.cause
    assert owner.memory() == labelled("leak", 1)
    assert owner.edit("2", id="a", label="ok", if_version=receipt.version).outcome == "saved"


def test_an_edit_of_the_present_version_stands_though_its_clock_is_slow():
    owner = Editor()
    owner.edit("1", at=T - 500, id="a", label="leak", if_version=owner.example("a", 1, "ok"))
    assert owner.memory() == labelled("leak", 1)


@pytest.mark.parametrize("known_from", ["the log", "the examples topic", "an older log"])
def test_a_pin_changes_nothing_else(known_from):
    owner = Editor(max_closed_queries=1)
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
    owner = Editor()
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
    owner = Editor()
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
    owner = Editor(max_closed_queries=1)
    owner.range(0, 4, "ok", id="outer")
    owner.range(1, 2, "leak", id="inner")
    owner.send({"id": "outer#4", "label": "worn"})
    owner.send({"id": "outer#3", "pinned": True})
    owner.restart()
    owner.range(0, 4, "idle", id="outer")
    assert owner.memory() == [(0, "idle"), (1, "leak"), (2, "leak"), (3, "idle"), (4, "worn")]


@pytest.mark.parametrize("seed", range(12))
def test_undoing_every_edit_goes_back_through_each_state(seed):
    owner, chance, states = Editor(), random.Random(seed), []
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
    owner = Editor()
    owner.example("a", 1, "ok")
    for number in range(EDITS_KEPT + 1):
        owner.edit(str(number), id="unknown", label="ok")
    owner.restart()
    assert list(owner.model.receipts.items) == list(map(str, range(1, EDITS_KEPT + 1)))
    assert "only the last" in owner.edit("late", undo="0", if_version="none").cause
