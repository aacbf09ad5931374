"""From records to labels."""

from dataclasses import dataclass

from siameseduo.errors import InputError
from siameseduo.messages.names import DEFAULT_MODEL, class_name, name_text
from siameseduo.messages.readings import Features
from siameseduo.messages.records import Record, json_object, origin
from siameseduo.messages.times import parse_time


@dataclass(frozen=True, slots=True)
class Label:
    """An answer or a correction; with features, an example that nobody asked for."""

    id: str
    model: str
    label: str | None  # None: cannot tell
    given_at: float
    features: Features | None = None
    source: str = ""
    time: float | None = None  # of the reading
    by: str | None = None
    pinned: bool | None = None  # None: as it was


def decode_label(record: Record) -> Label:
    message = json_object(record.value)
    if "label" not in message:
        raise InputError("the message has no 'label'")
    label = message.pop("label")
    given = {key: value for key, value in message.items() if value is not None}
    if "id" not in given and "features" not in given:
        raise InputError("a label needs the 'id' of its query, or 'features'")
    if not isinstance(given.get("pinned", False), bool):
        raise InputError("'pinned' must be true or false")
    return Label(
        id=name_text(given["id"], "id") if "id" in given else origin(record),
        model=name_text(given.get("model", DEFAULT_MODEL), "model"),
        label=None if label is None else class_name(label),
        given_at=record.timestamp / 1000,
        features=given.get("features"),
        source=name_text(given.get("source", ""), "source"),
        time=parse_time(given["timestamp"]) if "timestamp" in given else None,
        by=name_text(given["labelled_by"], "labelled_by") if "labelled_by" in given else None,
        pinned=given.get("pinned"),
    )
