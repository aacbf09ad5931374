"""Takes what people say. What a worker would refuse is refused here, while the person looks."""

import time

import orjson

from siameseduo.console.api import asks, replies
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.archive import Archives
from siameseduo.console.state.view import View
from siameseduo.console.state.writer import Writer
from siameseduo.learning.method import State
from siameseduo.messages.labels import (
    Edit,
    Label,
    RangeLabel,
    change_in,
    decode_label,
)
from siameseduo.messages.records import Record
from siameseduo.model.change_log import RECEIPT, Receipt
from siameseduo.model.changes.subjects import NOTHING
from siameseduo.model.labels.classes import Classes
from siameseduo.model.queries.log import LOGGED
from siameseduo.names import class_name
from siameseduo.settings import Settings
from siameseduo.times import parse_time

_PATIENCE = 12.0


class Labelling:
    def __init__(self, settings: Settings, view: View, writer: Writer, archives: Archives) -> None:
        self._settings, self._view, self._writer, self._archives = settings, view, writer, archives

    def label(self, ask: asks.NewLabel) -> replies.Saved:
        recent = self._view.follower.packed(ask.model, LOGGED + ask.id)
        if not recent and ask.id not in self._archives.of(ask.model).examples():
            raise RefusalError(404, f"model {ask.model!r} has no query or example {ask.id!r}")
        return self.send(ask)

    def label_range(self, ask: asks.NewRange) -> replies.Saved:
        is_new = ask.id is None and ask.label is not None
        if is_new and parse_time(ask.start, "from") == parse_time(ask.end, "to"):
            raise RefusalError(400, "the range has no length")
        return self.send(ask)

    def send(self, ask: asks.NewLabel | asks.NewRange) -> replies.Saved:
        self._view.heading(ask.model)
        if ask.label is not None:
            self.check_class(ask.model, ask.label)
        return self.send_checked(
            ask.model_dump(by_alias=True, exclude_none=True) | {"label": ask.label}
        )

    def send_as_asked(self, ask: asks.NewPin | asks.NewUndo) -> replies.Saved:
        self._view.heading(ask.model)
        return self.send_checked(ask.model_dump(exclude_none=True))

    def check_class(self, model: str, label: str) -> None:
        if (name := class_name(label)) not in (known := self._view.heading(model).classes):
            classes = Classes(self._settings.for_model(model).classes)
            classes.names = list(known)
            classes.admit(name)

    def send_checked(self, message: State) -> replies.Saved:
        message = {k: v for k, v in message.items() if v or k not in ("edit_id", "if_version")}
        record = Record("", 0, 0, int(time.time() * 1000), None, orjson.dumps(message), ())
        given = decode_label(record)
        self._writer.send(message)
        change = change_in(given)
        about = (message.get(key) for key in ("id", "event", "problem", "undo", "source"))
        named = [each for each in about if each is not None]  # a source's name may be empty
        id = change.id if isinstance(change, Label | RangeLabel) else named[0]
        if not isinstance(given, Edit):
            return replies.Saved(id=id)
        receipt = self._taken(given)
        return replies.Saved(id=id, version=receipt.version or NOTHING, note=receipt.cause)

    def has_taken(self, model: str, edit_id: str | None) -> bool:
        return bool(edit_id and self._view.follower.packed(model, RECEIPT + edit_id))

    def _taken(self, edit: Edit) -> Receipt:
        """Wait for the model to take an edit. Raises RefusalError unless it is saved."""
        follower = self._view.follower
        follower.wait_for(lambda: self.has_taken(edit.model, edit.id), _PATIENCE)
        if (receipt := follower.part(edit.model, RECEIPT, edit.id)) is None:
            raise RefusalError(503, "it is in Kafka, but the model's worker has yet to take it")
        if receipt.outcome != "saved":
            status = 400 if receipt.outcome == "refused" else 409
            raise RefusalError(status, receipt.cause or "it has been undone", receipt.version)
        return receipt
