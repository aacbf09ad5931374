"""From the labels topic's records to labels, range labels, claims, baselines and edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from siameseduo.errors import InputError
from siameseduo.messages.readings import Features
from siameseduo.messages.records import Record, json_object, origin
from siameseduo.messages.reviews import AboutEvents, decode_review
from siameseduo.names import DEFAULT_MODEL, class_name, name_text
from siameseduo.times import format_time, parse_time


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
    labelled_at: float | None = None  # only for the record: `given_at` decides which label stands


@dataclass(frozen=True, slots=True)
class RangeLabel:
    """A class for a source over a span, both ends included."""

    id: str
    model: str
    label: str | None  # None withdraws it
    given_at: float
    source: str
    start: float
    end: float
    by: str | None = None
    pinned: bool | None = None
    readings: Sequence[tuple[float, Features]] | None = None  # None: to be found in Kafka
    shortfall: str | None = None  # why none were found
    labelled_at: float | None = None


@dataclass(frozen=True, slots=True)
class Claim:
    """Someone has opened a query, or, with `held` false, put it back."""

    id: str
    model: str
    by: str
    held: bool


@dataclass(frozen=True, slots=True)
class NewBaseline:
    """A source's baseline. With no features it is a reset, and the next readings set it."""

    model: str
    source: str
    since: float
    features: Features | None
    spread: Features | None = None  # each feature's standard deviation then
    by: str | None = None


@dataclass(frozen=True, slots=True)
class Pin:
    """Keeps an example for good, or stops that. Its class and its giver stay as they are."""

    id: str
    model: str
    pinned: bool
    given_at: float
    by: str | None = None


@dataclass(frozen=True, slots=True)
class Undo:
    """Takes back the edit with this id."""

    edit: str
    model: str
    by: str | None
    given_at: float


Change = Label | RangeLabel | Claim | NewBaseline | Pin | AboutEvents


@dataclass(frozen=True, slots=True)
class Edit:
    """A change whose sender waits to hear what came of it."""

    id: str
    model: str
    change: Change | Undo
    if_version: str | None = None  # None: whatever is there


Instruction = Change | Edit


def change_in(given: Instruction) -> Change | Undo:
    return given.change if isinstance(given, Edit) else given


def range_id(source: str, start: float, end: float) -> str:
    """The id of a range that names none, so that the same span, given again, is a correction."""
    return f"{source[:150]}/{format_time(start)}/{format_time(end)}"


def decode_label(record: Record) -> Instruction:
    message = json_object(record.value)
    if message.get("edit_id") is None:
        return _decode_change(message, record)
    id, version, undoes, by = (
        None if message.get(key) is None else name_text(message[key], key)
        for key in ("edit_id", "if_version", "undo", "labelled_by")
    )
    assert id is not None
    if undoes is None:
        change = _decode_change(message, record)
        return Edit(id, change.model, change, version)
    model = name_text(message.get("model") or DEFAULT_MODEL, "model")
    return Edit(id, model, Undo(undoes, model, by, record.timestamp / 1000), version)


def _decode_change(message: dict[str, Any], record: Record) -> Change:
    given = {key: value for key, value in message.items() if value is not None}
    model, now = name_text(given.get("model", DEFAULT_MODEL), "model"), record.timestamp / 1000

    def text(key: str) -> str:
        if key not in given:
            raise InputError(f"the message has no {key!r}")
        return name_text(given[key], key)

    if about_events := decode_review(message, model, now):
        return about_events
    if "label" not in message:
        by = text("labelled_by") if isinstance(given.get("labelled_by"), str) else None
        if "opened_by" in given or "released_by" in given:
            held = "opened_by" in given
            return Claim(text("id"), model, text("opened_by" if held else "released_by"), held)
        if "baseline" not in given:
            if isinstance(given.get("pinned"), bool):
                return Pin(text("id"), model, given["pinned"], now, by)
            raise InputError("the message has no 'label'")
        since = parse_time(given["from"], "from") if "from" in given else now
        level = None if given["baseline"] == "reset" else given["baseline"]
        return NewBaseline(model, text("source"), since, level, given.get("spread"), by)

    label = class_name(given["label"]) if "label" in given else None
    by, pinned = text("labelled_by") if "labelled_by" in given else None, given.get("pinned")
    if not isinstance(pinned, bool | None):
        raise InputError("'pinned' must be true or false")
    if "from" in given or "to" in given:
        start, end = (parse_time(given.get(key), key) for key in ("from", "to"))
        if end < start:
            raise InputError("the range ends before it begins")
        id = text("id") if "id" in given else range_id(text("source"), start, end)
        readings = timed_readings(given["readings"]) if "readings" in given else None
        when = parse_time(given["labelled_at"], "labelled_at") if "labelled_at" in given else None
        span = text("source"), start, end
        return RangeLabel(id, model, label, now, *span, by, pinned, readings, labelled_at=when)
    if "id" not in given and "features" not in given:
        raise InputError("a label needs the 'id' of its query, or 'features', or 'from' and 'to'")
    return Label(
        id=text("id") if "id" in given else origin(record),
        model=model,
        label=label,
        given_at=now,
        features=given.get("features"),
        source=text("source") if "source" in given else "",
        time=parse_time(given["timestamp"]) if "timestamp" in given else None,
        by=by,
        pinned=pinned,
    )


def timed_messages(readings: Sequence[tuple[float, Features]]) -> list[dict[str, Any]]:
    return [{"timestamp": format_time(time), "features": features} for time, features in readings]


def timed_readings(items: Any) -> list[tuple[float, Features]]:
    try:
        return [(parse_time(item["timestamp"]), item["features"]) for item in items]
    except (TypeError, KeyError):
        raise InputError(
            "'readings' must be a list, each with 'timestamp' and 'features'"
        ) from None
