"""From records to readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import orjson

from siameseduo.errors import InputError, UnavailableError
from siameseduo.limits import MESSAGE_BYTES, NAME_LENGTH, READINGS_IN_MESSAGE
from siameseduo.messages.formats import DECODERS, Decoder, open_key, telegraf
from siameseduo.messages.records import Record, Refusal, origin
from siameseduo.messages.selectors import ABSENT, around, at, is_path, key_text
from siameseduo.names import DEFAULT_MODEL, name_text
from siameseduo.settings.input import InputSettings, Layout
from siameseduo.times import FIRST, LAST, parse_time, time_zone

if TYPE_CHECKING:
    from siameseduo.messages.formats.registry import Registry

__all__ = ["Features", "Reading", "ReadingDecoder", "UnavailableError"]

Features = Mapping[str, Any] | Sequence[Any]

_from_iso = datetime.fromisoformat
_TELEGRAF_UNITS = {"influx": "ns", "telegraf-json": None}


@dataclass(slots=True)
class Reading:
    id: str
    model: str
    source: str
    time: float
    features: Features
    record: Record | None = None


class ReadingDecoder:
    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._readers: dict[str, _TopicReader] = {}
        self._registry: Registry | None = None
        if settings.registry:
            from siameseduo.messages.formats import registry

            self._registry = registry.Registry(settings.registry)

    @property
    def blocks(self) -> bool:
        """Whether `decode` may wait on the network, and so must not run on the event loop."""
        return self._registry is not None

    def decode(self, records: Sequence[Record]) -> tuple[list[Reading], list[Refusal]]:
        """Each record but a tombstone gives one or more readings, or else one refusal."""
        readings, refusals = [], []
        topic, plain = None, False
        for record in records:
            if record.topic != topic:
                topic = record.topic
                plain = self._reader(topic).plain
            if plain and (reading := _plain(record)) is not None:
                readings.append(reading)
                continue
            if record.value is None:
                continue
            try:
                readings += self._reader(topic).read(record)
            except InputError as error:
                refusals.append((record, str(error)))
        return readings, refusals

    def format_of(self, record: Record) -> str:
        """Of a record that gave readings."""
        return self._reader(record.topic).decoder(record, self._registry)[0]

    def _reader(self, topic: str) -> "_TopicReader":
        if topic not in self._readers:
            self._readers[topic] = _TopicReader(self._settings.layout_for(topic), self._registry)
        return self._readers[topic]


def _plain(record: Record) -> Reading | None:
    """The usual message, quickly. Anything else gives None, and is left to `_TopicReader`."""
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
        if time is None:
            time = record.timestamp / 1000
        else:
            moment = _from_iso(time)
            if moment.tzinfo is None or not FIRST <= (time := moment.timestamp()) <= LAST:
                return None
    except (TypeError, ValueError):
        return None
    if "features" in message:
        return Reading(id, model, source, time, message["features"], record)
    if "fields" in message or "payload" in message or "metrics" in message:
        return None
    return Reading(id, model, source, time, message, record)


class _Message:
    """One record, opened."""

    def __init__(self, record: Record, decoder: Decoder, registry: "Registry | None") -> None:
        self.format, self.value = decoder(record, registry)
        self.record, self._registry = record, registry

    @cached_property
    def key(self) -> Any:
        return open_key(self.record, self.format, self._registry)


class _TopicReader:
    def __init__(self, layout: Layout, registry: "Registry | None") -> None:
        self.layout, self.decoder, self._registry = layout, DECODERS[layout.format], registry
        self.plain = layout == Layout(format="json") or (registry is None and layout == Layout())
        self._zone = time_zone(layout.timezone) if layout.timezone else None
        self._selectors: dict[str, list[str]] = {}
        for part in ("id", "model", "source", "time", "prefix"):
            if (given := getattr(layout, part)) is not None:
                self._selectors[part] = [given] if isinstance(given, str) else given
        usual = {"id": "id", "model": "model", "source": "source", "time": "timestamp"}
        self._usual = {part: path for part, path in usual.items() if part not in self._selectors}
        chosen = [each for selectors in self._selectors.values() for each in selectors]
        self._paths = {*filter(is_path, chosen), *self._usual.values()}

    def read(self, record: Record) -> list[Reading]:
        message = _Message(record, self.decoder, self._registry)
        items = message.value
        if self.layout.readings is not None:
            items = at(message.value, self.layout.readings)
            if items is ABSENT or items is None:
                raise InputError(f"the message has no {self.layout.readings!r} (input.readings)")
        if not isinstance(items, list):
            return [self._reading(message, items, None)]
        if not items:
            raise InputError("the message holds no readings")
        if len(items) > READINGS_IN_MESSAGE:
            raise InputError(
                f"the message has more readings than the limit of {READINGS_IN_MESSAGE}"
            )
        if len(items) == 1:
            return [self._reading(message, items[0], None)]
        return [self._reading(message, item, place) for place, item in enumerate(items)]

    def _reading(self, message: _Message, item: Any, place: int | None) -> Reading:
        if not isinstance(item, dict):
            if self.layout.readings is None or not isinstance(item, list):
                raise InputError("the message is not a JSON object, or an array of them")
            item = {"features": item}
        # What says where and when is taken out, so that it cannot be a feature as well.
        own = {path: at(item, path, take=True) for path in self._paths}
        parts = {part: self._find(message, own, path) for part, path in self._usual.items()}
        for part, selectors in self._selectors.items():
            found = [self._require(message, own, part, selector) for selector in selectors]
            parts[part] = (
                "/".join(name_text(each, part) for each in found) if found[1:] else found[0]
            )

        record, is_metric = message.record, message.format in _TELEGRAF_UNITS
        id = origin(record) if parts["id"] is None else name_text(parts["id"], "id")
        ids = self._selectors.get("id", ["id"])
        if place is not None and all(own.get(each) in (None, ABSENT) for each in ids):
            id = f"{id}:{place}"
        source = parts["source"]
        if source is None:
            source = (telegraf.series_of(item) if is_metric else None) or key_text(message.key)
        time = record.timestamp / 1000
        if parts["time"] is not None:
            stamped = is_metric and self.layout.time in (None, "timestamp")
            unit = self.layout.time_unit or (_TELEGRAF_UNITS[message.format] if stamped else None)
            time = parse_time(parts["time"], self.layout.time or "timestamp", unit, self._zone)
        features = self._features(item, is_metric)
        if "prefix" in parts:
            features = {name_text(parts["prefix"], "prefix"): features}
        return Reading(
            name_text(id, "id"),
            DEFAULT_MODEL if parts["model"] is None else name_text(parts["model"], "model"),
            "" if source is None else name_text(source, "source"),
            time,
            features,
            record,
        )

    def _find(self, message: _Message, own: dict[str, Any], selector: str) -> Any:
        """A path is tried in the reading, then in the message that holds it."""
        if selector not in own:
            found = around(selector, message.record, lambda: message.key)
        elif (found := own[selector]) is ABSENT and self.layout.readings is not None:
            found = at(message.value, selector)
        return None if found is ABSENT else found

    def _require(self, message: _Message, own: dict[str, Any], part: str, selector: str) -> Any:
        if (found := self._find(message, own, selector)) is None:
            raise InputError(f"the message has no {selector!r} (input.{part})")
        return found

    def _features(self, item: dict[str, Any], is_metric: bool) -> Any:
        path = self.layout.features or ("fields" if is_metric else None)
        if path is None:
            return item.get("features", item)
        if (features := at(item, path)) is ABSENT:
            raise InputError(f"the message has no {path!r} (input.features)")
        if isinstance(features, dict | list) or "prefix" in self._selectors:
            return features
        return {path: features}
