"""Takes labels and ranges. What a worker would refuse is refused here, while the person looks."""

import orjson

from siameseduo.console import asks, replies
from siameseduo.console.archive import Archives
from siameseduo.console.refusal import RefusalError
from siameseduo.console.view import View
from siameseduo.console.writer import Writer
from siameseduo.messages.labels import Label, RangeLabel, decode_label
from siameseduo.messages.records import Record
from siameseduo.model.labels.classes import Classes
from siameseduo.model.queries.log import LOGGED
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
        known = self._view.heading(ask.model).classes
        message = ask.model_dump(by_alias=True, exclude_none=True) | {"label": ask.label}
        given = decode_label(Record("", 0, 0, 0, None, orjson.dumps(message), ()))
        assert isinstance(given, Label | RangeLabel)
        if given.label is not None and given.label not in known:
            classes = Classes(self._settings.for_model(ask.model).classes)
            classes.names = list(known)
            classes.admit(given.label)
        self._writer.send(message)
        return replies.Saved(id=given.id)
