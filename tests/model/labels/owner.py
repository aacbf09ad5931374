"""A model that is sent labels as the worker that trains it would send them."""

import orjson

from siameseduo.messages.labels import decode_label, timed_messages
from siameseduo.messages.records import Record
from siameseduo.model.entries.labels import Labels, ids_to_look_up
from siameseduo.model.model import Model
from siameseduo.settings.model import ModelSettings
from siameseduo.storage.packing import pack, unpack
from siameseduo.times import format_time

T = 1_700_000_000


class Owner:
    def __init__(self, **settings):
        self.model = Model("default", ModelSettings(normal=["ok"], **settings))
        self.kept, self.history, self.clock = {}, [], T + 1000

    def send(self, message, at=None):
        self.clock += 1
        record = Record("labels", 0, 0, 1000 * (at or self.clock), None, orjson.dumps(message))
        given = [decode_label(record)]
        archived = {id: self.kept[id] for id in ids_to_look_up(self.model, given) & {*self.kept}}
        learned = self.model.apply([Labels(given, archived, [f"entry {self.clock}"])], self.clock)
        self.kept |= {example.id: example for _, example in learned.kept}
        self.history += learned.history
        return next((cause for _, cause in learned.refused), None)

    def range(self, first, last, label, at=None, **fields):
        readings = timed_messages([(T + s, {"x": s}) for s in range(first, last + 1)])
        times = {"from": format_time(T + first), "to": format_time(T + last)}
        return self.send({"source": "p", "label": label, "readings": readings} | times | fields, at)

    def memory(self, pinned=False):
        """Each example's second and class, as the method holds them."""
        held = (e for e in self.model.live.trainer.memory()[0] if e.pinned or not pinned)
        return sorted((int(e.features[0]), self.model.live.classes.names[e.label]) for e in held)

    def restart(self):
        parts = {name: unpack(pack(part)) for name, part in self.model.parts().items()}
        self.model = Model.restore("default", self.model.settings, parts)


def labelled(label, *seconds):
    return [(second, label) for second in seconds]
