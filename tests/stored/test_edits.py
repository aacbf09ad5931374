"""What format 2 stored of edits can still be undone, by a key or by a command."""

from pathlib import Path

import pytest

from siameseduo.kafka.state.archive import ModelArchive
from siameseduo.kafka.state.stored import restore_model
from siameseduo.model.change_log import LogEntry, Selection
from siameseduo.model.changes.editor import Editor
from siameseduo.model.changes.undo import undo, undone_ids
from tests.stored.edits import MODEL, Editing
from tests.worker.journal import NOW


@pytest.fixture
def desk():
    return Editing(Path(__file__).parent / "format-2" / "edits.json.gz", first_offset=3000)


def opened(desk):
    archive = ModelArchive(desk.settings, MODEL, 0)
    archive.take(record for record in desk.records if record.topic == "examples")
    model = restore_model(MODEL, desk.settings, desk.stored[MODEL])
    return model, archive.examples, list(archive.entries.values())


def test_an_edit_of_each_kind_is_undone_and_the_history_says_so(desk):
    asked = len(opened(desk)[0].log.open)
    for id in ("mute", "acknowledgement", "review", "range", "pin", "correction", "answer"):
        desk.send(undo=id, labelled_by="chief", edit_id=f"undo {id}")
    model, examples, entries = opened(desk)
    assert {each.outcome for each in model.receipts.items.values()} == {"saved", "undone"}
    assert len(model.log.open) == asked + 1
    assert (examples["b"].label, examples["b"].labelled_by) == ("normal", "day")
    assert {each.label for id, each in examples.items() if "#" in id} == {"normal", "rubbing"}
    (kept,) = [each for each in model.kept.items.values() if each.review]
    assert (kept.verdict, kept.review.note, kept.review.by) == ("real", "first", "day")
    assert [each.by for each in kept.actions if each.what == "acknowledged"] == ["day"]
    assert [mute.by for mute in model.mutes.of("pump-*")] == ["day"]
    assert [e.by for e in entries if e.id in undone_ids(entries)] == ["B", *["night"] * 7]


def test_a_command_sees_past_an_edit_that_was_undone(desk):
    model, examples, entries = opened(desk)
    command = LogEntry("undo", 2 * NOW, None, "command", "undo", undoes=Selection(by="A"))
    assert undo(editor := Editor(model, command.at, examples), entries, command).left == []
    assert (editor.changed["a"].label, editor.changed["a"].labelled_by) == ("normal", "day")
