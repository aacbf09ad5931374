"""Each producer's format, turned into the JSON values that paths are looked up in."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from siameseduo.errors import InputError
from siameseduo.messages.formats import connect, telegraf
from siameseduo.messages.records import Record, checked, parse_json

if TYPE_CHECKING:
    from siameseduo.messages.formats.registry import Registry

VALUE_SCHEMA_HEADER, KEY_SCHEMA_HEADER = "__value_schema_id", "__key_schema_id"


@dataclass(slots=True)
class Opened:
    format: str
    value: Any


def open_value(record: Record, format: str, registry: "Registry | None") -> Opened:
    data = checked(record.value)
    framed = header(record, VALUE_SCHEMA_HEADER)
    if format == "registry" or (format == "auto" and (framed or data[0] == 0)):
        if registry is None:
            raise InputError(
                "the message is not JSON; if it has Schema Registry framing, set input.registry.url"
            )
        return Opened("registry", registry.decode((framed or b"") + data))
    if format == "influx" or (format == "auto" and telegraf.is_line_protocol(data)):
        return Opened("influx", telegraf.from_lines(data))
    value = parse_json(data)
    if format == "connect" or (format == "auto" and connect.is_envelope(value)):
        return Opened("connect", connect.payload_of(value))
    if format == "telegraf-json" or (format == "auto" and telegraf.is_json(value)):
        return Opened("telegraf-json", telegraf.from_json(value))
    return Opened("json", value)


def open_key(record: Record, format: str, registry: "Registry | None") -> Any:
    """The key as text, unless it is wrapped as a message of this format is."""
    if not record.key:
        return None
    try:
        if format == "registry" and registry is not None:
            framed = (header(record, KEY_SCHEMA_HEADER) or b"") + record.key
            return registry.decode(framed, key_of=record.topic)
        if format == "connect":
            return connect.payload_of(parse_json(record.key))
    except InputError:
        pass  # keys often have a plainer converter than values
    return record.key.decode(errors="backslashreplace")


def header(record: Record, name: str) -> bytes | None:
    """The last of that name, as Kafka's own clients take it."""
    return next((value for key, value in reversed(record.headers) if key == name), None)
