"""The commonest messages, read quickly. Any other gives None, and is left to `TopicReader`."""

from collections.abc import Callable
from functools import lru_cache, partial
from operator import itemgetter, methodcaller
from typing import Any, NamedTuple

import msgspec
import orjson

from siameseduo.limits import MESSAGE_BYTES, NAME_LENGTH
from siameseduo.messages.quality import is_good
from siameseduo.messages.records import Reading, Record, Shortcut, origin
from siameseduo.messages.selectors import ABSENT, at, is_path
from siameseduo.messages.shapes import ShapedReader, fields_taken
from siameseduo.messages.topic_reader import TopicReader
from siameseduo.messages.values import BAD
from siameseduo.names import DEFAULT_MODEL, name_text
from siameseduo.settings.input import Layout
from siameseduo.times import usual_time

_VALUES = (float, int, str, bool)
_OF_OTHER_FORMATS = ("fields", "payload", "metrics", "resourceMetrics")
_SERIES, _SAMPLE_BYTES = 200_000, 2000


class Shortcuts(NamedTuple):
    """A topic's quick readers: for one message, and for many that have one shape."""

    one: Shortcut | None = None
    shaped: ShapedReader | None = None


def shortcuts_for(reader: TopicReader, has_registry: bool) -> Shortcuts:
    """Build the quick readers for a topic's commonest messages, as far as its layout allows."""
    layout = reader.layout
    if layout == Layout(format="json") or (layout == Layout() and not has_registry):
        return Shortcuts(_plain, ShapedReader(reader, _plain))
    parts = layout.id, layout.model, layout.source, layout.time, layout.prefix
    if layout.readings or (layout.prefix and layout.prefix == layout.source):
        return Shortcuts()
    if layout.format == "prometheus":
        given = (each or "=" for each in (layout.source, layout.model))
        owners = (path for each in given for path in ([each] if isinstance(each, str) else each))
        is_usual = not (
            layout.id or layout.time or layout.prefix or layout.features or layout.quality
        )
        is_by_labels = all(each.startswith(("labels.", "=")) for each in owners)
        return Shortcuts(_prometheus(reader) if is_usual and is_by_labels else None)
    if layout.format != "json" or any(isinstance(each, list) for each in parts):
        return Shortcuts()
    if layout.prefix and layout.features:
        return Shortcuts(_with_selectors(reader, _one_value(layout)))
    is_flat = not any("." in each for each in parts if isinstance(each, str) and is_path(each))
    is_whole = not (layout.prefix or layout.features or layout.quality or layout.good_quality)
    if not (is_flat and is_whole):
        return Shortcuts()
    shortcut = _with_selectors(reader, _all_others(layout))
    return Shortcuts(shortcut, ShapedReader(reader, shortcut))


def _plain(record: Record) -> Reading | None:
    value = record.value
    if not value or len(value) > MESSAGE_BYTES:
        return None
    try:
        message = orjson.loads(value)
        if type(message) is not dict:
            return None
        id, model = message.pop("id", None), message.pop("model", DEFAULT_MODEL)
        source, time = message.pop("source", None), message.pop("timestamp", None)
        if type(id) is not str:
            id = origin(record) if id is None else name_text(id, "id")
        if source is None:
            source = record.key.decode() if record.key else ""
        if type(model) is not str or type(source) is not str:
            return None
        if len(id) + len(model) + len(source) > NAME_LENGTH:
            return None
        time = record.timestamp / 1000 if time is None else usual_time(time)
    except (TypeError, ValueError):
        return None
    if "features" in message:
        return Reading(id, model, source, time, message["features"], record)
    if not message.keys().isdisjoint(_OF_OTHER_FORMATS):
        return None
    return Reading(id, model, source, time, message, record)


class _Sample(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    name: str
    labels: msgspec.Raw
    value: str
    timestamp: str


def _prometheus(reader: TopicReader) -> Shortcut:
    """A series' labels are read once, and then known by their bytes."""
    decode, seconds_of = msgspec.json.Decoder(_Sample).decode, lru_cache(1024)(reader.seconds)
    known: dict[tuple[str, bytes], tuple[str, str, str]] = {}
    reader.owners.on_rival = known.clear  # the reader must see both series to tell if they clash

    def read(record: Record) -> Reading | None:
        if not (data := record.value) or len(data) > _SAMPLE_BYTES:
            return None
        try:
            sample = decode(data)
            if about := known.get(series := (sample.name, bytes(sample.labels))):
                id = f"{record.topic}:{record.partition}:{record.offset}"
                time, values = seconds_of(sample.timestamp), {about[2]: sample.value}
                return Reading(id, about[0], about[1], time, values, record)
            # Without its key, since other records of the series may have another.
            [reading], _ = reader.read(Record(record.topic, 0, 0, 0, None, data))
        except ValueError:
            return None
        about = reading.model, reading.source, next(iter(reading.features))
        if not reading.source or reader.owners.has_rival(*about):
            return None
        if len(known) == _SERIES:
            known.clear()
        known[series] = about
        return read(record)

    return read


def _with_selectors(reader: TopicReader, features_in: Callable[[Any], Any]) -> Shortcut:
    layout = reader.layout
    id_in, model_in = _getter(layout.id, "id"), _getter(layout.model, "model")
    source_in, time_in = _getter(layout.source, "source"), _getter(layout.time, "timestamp")
    seconds_of = lru_cache(1024, typed=True)(reader.seconds)  # many values share a time
    is_keyed, has_offsets, is_stamped = (
        layout.source == "@key",
        layout.id == "@offset",
        layout.time == "@time",
    )
    needs_id, needs_model = layout.id and not has_offsets, layout.model
    needs_source, needs_time = layout.source, layout.time and not is_stamped

    def read(record: Record) -> Reading | None:
        if not (data := record.value) or len(data) > MESSAGE_BYTES:
            return None
        try:
            if type(message := orjson.loads(data)) is not dict:
                return None
            id, model = None if has_offsets else id_in(message), model_in(message)
            source = None if is_keyed else source_in(message)
            time = None if is_stamped else time_in(message)
            if source is None and record.key and (is_keyed or not needs_source):
                source = record.key.decode()
            if id is None and not needs_id:
                id = f"{record.topic}:{record.partition}:{record.offset}"
            if model is None and not needs_model:
                model = DEFAULT_MODEL
            if source is None and not needs_source:
                source = ""
            if not type(id) is type(model) is type(source) is str:
                return None
            if len(id) + len(model) + len(source) > NAME_LENGTH:
                return None
            time = record.timestamp / 1000 if time is None and not needs_time else seconds_of(time)
            return Reading(id, model, source, time, features_in(message), record)
        except (AttributeError, LookupError, TypeError, ValueError):
            return None

    return read


def _one_value(layout: Layout) -> Callable[[Any], Any]:
    tag_in, value_in = _getter(layout.prefix), _getter(layout.features)
    flag_in = layout.quality and _getter(layout.quality)
    is_trusted = lru_cache(64, typed=True)(
        partial(is_good, layout.quality or "", good=layout.good_quality, sure=True)
    )

    def features(message: dict[str, Any]) -> Any:
        tag, value = tag_in(message), value_in(message)
        if type(tag) is not str or type(value) not in _VALUES or len(tag) > NAME_LENGTH:
            raise TypeError
        return {tag: BAD if flag_in and not is_trusted(flag_in(message)) else value}

    return features


def _all_others(layout: Layout) -> Callable[[Any], Any]:
    taken = list(fields_taken(layout).values())

    def features(message: dict[str, Any]) -> Any:
        for name in taken:
            message.pop(name, None)
        return message.get("features", message)

    return features


def _getter(selector: Any, usual: str = "") -> Callable[[Any], Any]:
    """It raises, or gives what is no text, for whatever only `TopicReader` can find."""
    if selector is None:
        return methodcaller("get", usual)
    if selector.startswith("="):
        return lambda _: selector[1:]
    if not is_path(selector):
        return lambda _: ...
    return partial(_at, selector) if "." in selector else itemgetter(selector)


def _at(path: str, message: dict[str, Any]) -> Any:
    if (found := at(message, path)) is ABSENT:
        raise LookupError(path)
    return found
