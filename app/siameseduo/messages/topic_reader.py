"""Finds the parts of each reading in a topic's messages, where its layout says that they are."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from siameseduo.errors import InputError
from siameseduo.limits import READINGS_IN_MESSAGE
from siameseduo.messages.clashes import SignalOwners
from siameseduo.messages.flatten import flatten
from siameseduo.messages.formats import DECODERS, open_key, senml, series, telegraf
from siameseduo.messages.formats.connect import ClockTime
from siameseduo.messages.quality import flags_among, is_good, without_bad
from siameseduo.messages.records import Reading, Record, origin
from siameseduo.messages.roles import split_tag
from siameseduo.messages.selectors import ABSENT, around, at, is_path, key_text
from siameseduo.messages.values import BAD
from siameseduo.names import DEFAULT_MODEL, name_text
from siameseduo.settings.input import Layout
from siameseduo.times import parse_time, time_zone

if TYPE_CHECKING:
    from siameseduo.messages.formats.registry import Registry

_TELEGRAF = ("influx", "telegraf-json")
_TIME_UNITS = {"influx": "ns", "senml": "s", "otlp": "ns", "otlp-json": "ns", "sparkplug": "ms"}


class _Message:
    """One record, opened."""

    def __init__(self, record: Record, reader: "TopicReader") -> None:
        self.format, self.value = reader.open(record)
        self.record, self._registry = record, reader.registry

    @cached_property
    def key(self) -> Any:
        return open_key(self.record, self.format, self._registry)


class TopicReader:
    """Reads any message of one topic, in any format.

    It decodes the message, finds the readings in it, and takes each one's id, model, source and
    time from where the layout says. The features are at the layout's path, or else are the fields
    that remain.
    """

    def __init__(self, layout: Layout, registry: "Registry | None") -> None:
        self.layout, self.registry, self._decoder = layout, registry, DECODERS[layout.format]
        self._zone = time_zone(layout.timezone) if layout.timezone else None
        self._selectors: dict[str, list[str]] = {}
        for part in ("id", "model", "source", "time", "prefix"):
            if (given := getattr(layout, part)) is not None:
                self._selectors[part] = [given] if isinstance(given, str) else given
        usual = {"id": "id", "model": "model", "source": "source", "time": "timestamp"}
        self._usual = {part: path for part, path in usual.items() if part not in self._selectors}
        if layout.quality:
            self._usual["quality"] = layout.quality
        chosen = [each for selectors in self._selectors.values() for each in selectors]
        self._paths = {*filter(is_path, chosen), *self._usual.values()}
        self.owners = SignalOwners()
        self._unnamed = series.unnamed_labels(layout)
        has_paths = layout.readings or layout.features or layout.prefix
        self._is_unshaped = layout.format == "auto" and not has_paths

    def open(self, record: Record) -> tuple[str, Any]:
        format, value = self._decoder(record, self.registry)
        if format == "json" and self._is_unshaped:
            if senml.has_several_signals(value) and not self._selectors:
                return "senml", senml.from_pack(value, record.timestamp / 1000)
            if isinstance(value, dict) and "resourceMetrics" in value:
                raise InputError("the message is OTLP: `siameseduo init` writes settings for it")
        return format, value

    def read(self, record: Record) -> tuple[list[Reading], str | None]:
        """The readings that can be read, and the cause for the first that cannot."""
        message = _Message(record, self)
        if (items := message.value) is None and message.format == "sparkplug":
            return [], None
        if self.layout.readings is not None:
            items = at(message.value, self.layout.readings)
            if items is ABSENT or items is None:
                raise InputError(f"the message has no {self.layout.readings!r} (input.readings)")
        if not isinstance(items, list):
            return [self._reading(message, items, None)], None
        if not items:
            raise InputError("the message holds no readings")
        if len(items) > READINGS_IN_MESSAGE:
            raise InputError(
                f"the message has more readings than the limit of {READINGS_IN_MESSAGE}"
            )
        readings, cause = [], None
        for place, item in enumerate(items):
            try:
                readings.append(self._reading(message, item, place if len(items) > 1 else None))
            except InputError as error:
                cause = cause or str(error)
        if cause and readings:
            cause += f"; {len(readings)} of the message's {len(items)} readings were read"
        return readings, cause

    def seconds(self, time: Any, format: str = "json") -> float:
        layout = self.layout
        unit = _TIME_UNITS.get(format) if layout.time in (None, "timestamp") else None
        if self._zone and isinstance(time, ClockTime):
            time = time.removesuffix("Z")
        return parse_time(time, layout.time or "timestamp", layout.time_unit or unit, self._zone)

    def _reading(self, message: _Message, item: Any, place: int | None) -> Reading:
        if isinstance(item, InputError):
            raise item
        if not isinstance(item, dict):
            if self.layout.readings is None or not isinstance(item, list):
                raise InputError("the message is not a JSON object, or an array of them")
            item = {"features": item}
        # What says where and when is taken out, so that it cannot be a feature as well.
        is_series = message.format in series.FORMATS  # but samples share their resource
        own = {path: at(item, path, take=not is_series) for path in self._paths}
        parts = {part: self._find(message, own, path) for part, path in self._usual.items()}
        for part, selectors in self._selectors.items():
            found = [self._require(message, own, part, selector) for selector in selectors]
            parts[part] = (
                "/".join(name_text(each, part) for each in found) if found[1:] else found[0]
            )

        if self.layout.prefix and self.layout.prefix == self.layout.source:
            parts["source"], parts["prefix"] = split_tag(name_text(parts["prefix"], "prefix"))

        record, is_metric = message.record, message.format in _TELEGRAF
        id = origin(record) if parts["id"] is None else name_text(parts["id"], "id")
        ids = self._selectors.get("id", ["id"])
        if place is not None and all(own.get(each) in (None, ABSENT) for each in ids):
            id = f"{id}:{place}"
        if (source := parts["source"]) is None:
            source = telegraf.series_of(item) if is_metric else None
            source = (series.source_of(item) if is_series else source) or key_text(message.key)
        time = record.timestamp / 1000
        if parts["time"] is not None:
            time = self.seconds(parts["time"], message.format)
        if is_series and not self.layout.features:
            features = series.features_of(item, self._unnamed)
        else:
            features = self._features(item, is_metric)
        if "prefix" in parts:
            features = {name_text(parts["prefix"], "prefix"): features}
        reading = Reading(
            name_text(id, "id"),
            DEFAULT_MODEL if parts["model"] is None else name_text(parts["model"], "model"),
            "" if source is None else name_text(source, "source"),
            time,
            self._trusted(features, parts.get("quality")),
            record,
        )
        if (is_series or is_metric) and type(features) is dict and parts["time"] is not None:
            excluded = self.layout.exclude_labels
            identity = (
                telegraf.identity_of(item) if is_metric else series.identity_of(item, excluded)
            )
            # A Telegraf tag may hold a state that comes and goes, so only the same time clashes.
            for signal in features:
                self.owners.admit(reading.model, reading.source, signal, identity, time, is_series)
        return reading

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

    def _trusted(self, features: Any, flag: Any) -> Any:
        """`flag` is about the whole reading. With `good_quality`, values' own flags count too."""
        name, good = self.layout.quality, self.layout.good_quality
        if name and not is_good(name, flag, good, sure=True):
            if isinstance(features, list):
                return [BAD] * len(features)
            return dict.fromkeys(flatten(features), BAD) if type(features) is dict else features
        if good and type(features) is dict:
            fields = without_bad(flatten(features), good=good)
            flags = flags_among(tuple(fields))
            return {name: value for name, value in fields.items() if name not in flags}
        return features
