"""Saves what a release stores of edits: `python -m tests.stored.edits FOLDER`.

The model of the folder's dumped topics gets an edit of each kind, and one that is undone.
"""

import sys
from itertools import count
from pathlib import Path

import orjson
from msgspec.structs import replace

from siameseduo.settings import load_settings
from siameseduo.storage.packing import unpack
from tests.stored.make import START, read_dump, work_order, write_dump
from tests.worker.journal import NOW, Desk, label_entry

MODEL = "adaptive"


class Editing(Desk):
    """Takes over the model in a dump, and adds to its records."""

    def __init__(self, dump, first_offset):
        super().__init__(load_settings(normal=["normal"], baseline=10, range_examples=6))
        self.records, self._offsets = read_dump(dump), count(first_offset)
        for record in self.records:
            if record.topic == "state" and record.value:
                model, part, index = orjson.loads(record.key)
                parts = self.stored.setdefault(model, {})
                parts[part] = (parts[part] if index else b"") + record.value

    def send(self, **message):
        """Each a second after the last."""
        entry = label_entry(message | {"model": MODEL}, offset := next(self._offsets))
        origin = orjson.dumps(["labels", 0, offset, int(NOW + offset) * 1000])
        headers = [(name, origin if name == "origin" else old) for name, old in entry.headers]
        changes = self.apply([replace(entry, headers=headers)]).changes
        assert not changes.dead_letters
        self.records += [self._record("examples", **vars(chunk)) for chunk in changes.examples]

    def names(self, prefix, **fields):
        parts = self.stored[MODEL].items()
        found = ((name, unpack(data)) for name, data in parts if name.startswith(prefix))
        return [name.removeprefix(prefix) for name, it in found if fields.items() <= it.items()]

    def dump(self, path):
        state = [
            self._record("state", orjson.dumps([MODEL, part, 0]), data, [])
            for part, data in self.stored[MODEL].items()
        ]
        examples = [r for r in self.records if r.topic == "examples" and MODEL.encode() in r.key]
        write_dump(path, [(record.topic, record) for record in state + examples])

    def _record(self, topic, key, value, headers):
        headers = [(name, v.encode() if isinstance(v, str) else v) for name, v in headers]
        return replace(self.records[0], topic=topic, key=key, value=value, headers=headers)


def make(folder):
    desk = Editing(folder / "topics.json.gz", first_offset=2000)
    (event, *_), (query, *_) = desk.names("event/"), desk.names("entry/", status="open")
    desk.send(id="a", label="normal", features={"flow": 0.0}, labelled_by="day")
    desk.send(id="a", label="leak", labelled_by="A")
    desk.send(id="a", label="worn", labelled_by="B", edit_id="taken back")
    desk.send(undo="taken back", labelled_by="B", edit_id="undo")
    desk.send(id="b", label="normal", features={"flow": 1.0}, labelled_by="day")
    desk.send(event=event, verdict="real", note="first", labelled_by="day")
    desk.send(event=event, acknowledged_by="day")
    desk.send(source="pump-*", muted_from=START, muted_until=START + 60, labelled_by="day")
    edits = {
        "answer": {"id": query, "label": "normal", "if_version": "none"},
        "correction": {"id": "b", "label": "leak"},
        "pin": {"id": "b", "pinned": False},
        "range": work_order(MODEL, range(40, 70), 20, "leak"),
        "review": {"event": event, "verdict": "false"},
        "acknowledgement": {"event": event, "acknowledged_by": "night"},
        "mute": {"source": "pump-*", "muted_until": NOW + 86_400},
    }
    for id, message in edits.items():
        desk.send(**message, labelled_by="night", edit_id=id)
    desk.dump(folder / "edits.json.gz")


if __name__ == "__main__":
    make(Path(sys.argv[1]))
