"""From records to readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from siameseduo.errors import InputError
from siameseduo.messages.names import DEFAULT_MODEL, name_text
from siameseduo.messages.records import Record, Refusal, json_object, origin
from siameseduo.messages.settings import InputSettings
from siameseduo.messages.times import parse_time

Features = Mapping[str, Any] | Sequence[Any]


@dataclass(slots=True)
class Reading:
    id: str
    model: str
    source: str
    time: float
    features: Features
    record: Record | None = None


class UnavailableError(Exception):
    """Something that decoding needs is down. The same records should be tried again later."""


class ReadingDecoder:
    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings

    @property
    def blocks(self) -> bool:
        """Whether `decode` may wait on the network, and so must not run on the event loop."""
        return False

    def decode(self, records: Sequence[Record]) -> tuple[list[Reading], list[Refusal]]:
        readings, refusals = [], []
        for record in records:
            try:
                readings.append(_plain(record))
            except InputError as error:
                refusals.append((record, str(error)))
        return readings, refusals


def _plain(record: Record) -> Reading:
    message = json_object(record.value)
    id, model = message.pop("id", None), message.pop("model", None)
    source, time = message.pop("source", None), message.pop("timestamp", None)
    if source is None:
        source = record.key.decode(errors="backslashreplace") if record.key else ""
    return Reading(
        origin(record) if id is None else name_text(id, "id"),
        DEFAULT_MODEL if model is None else name_text(model, "model"),
        name_text(source, "source"),
        record.timestamp / 1000 if time is None else parse_time(time),
        message.get("features", message),
        record,
    )
