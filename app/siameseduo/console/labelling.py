"""Takes what people say. What a worker would refuse is refused here, while the person looks."""

import time

import orjson

from siameseduo.console import asks, replies
from siameseduo.console.archive import Archives
from siameseduo.console.refusal import RefusalError
from siameseduo.console.view import View
from siameseduo.console.writer import Writer
from siameseduo.learning.method import State
from siameseduo.messages.labels import Instruction, Label, RangeLabel, decode_label
from siameseduo.messages.records import Record
from siameseduo.model.labels.classes import Classes
from siameseduo.model.queries.log import LOGGED
from siameseduo.names import class_name
from siameseduo.settings import Settings


class Labelling:
    def __init__(self, settings: Settings, view: View, writer: Writer, archives: Archives) -> None:
        self._settings, self._view, self._writer, self._archives = settings, view, writer, archives

    def label(self, ask: asks.NewLabel) -> replies.Saved:
        recent = self._view.follower.packed(ask.model, LOGGED + ask.id)
        if not recent and ask.id not in self._archives.of(ask.model).examples():
            raise RefusalError(404, f"model {ask.model!r} has no query or example {ask.id!r}")
        return self.send(ask)

    def send(self, ask: asks.NewLabel | asks.NewRange) -> replies.Saved:
        self._view.heading(ask.model)
        if ask.label is not None:
            self.check_class(ask.model, ask.label)
        given = self.send_checked(
            ask.model_dump(by_alias=True, exclude_none=True) | {"label": ask.label}
        )
        assert isinstance(given, Label | RangeLabel)
        return replies.Saved(id=given.id)

    def check_class(self, model: str, label: str) -> None:
        if (name := class_name(label)) not in (known := self._view.heading(model).classes):
            classes = Classes(self._settings.for_model(model).classes)
            classes.names = list(known)
            classes.admit(name)

    def send_checked(self, message: State) -> Instruction:
        record = Record("", 0, 0, int(time.time() * 1000), None, orjson.dumps(message), ())
        given = decode_label(record)
        self._writer.send(message)
        return given
