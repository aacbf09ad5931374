"""Each producer's format, turned into the JSON values that paths are looked up in."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from siameseduo.errors import InputError
from siameseduo.messages.formats import connect, senml, telegraf
from siameseduo.messages.records import Record, checked, parse_json

if TYPE_CHECKING:
    from siameseduo.messages.formats.registry import Registry

VALUE_SCHEMA_HEADER, KEY_SCHEMA_HEADER = "__value_schema_id", "__key_schema_id"


# Gives the format's name and the value, in which an entry that cannot be read is an InputError.
# One for a topic is chosen by its `format` setting.
Decoder = Callable[[Record, "Registry | None"], tuple[str, Any]]


def _registry(record: Record, registry: "Registry | None") -> tuple[str, Any]:
    framed = (header(record, VALUE_SCHEMA_HEADER) or b"") + checked(record.value)
    if registry is None:
        raise InputError(
            "the message is not JSON; if it has Schema Registry framing, set input.registry.url"
        )
    return "registry", registry.decode(framed)


def _auto(record: Record, registry: "Registry | None") -> tuple[str, Any]:
    if (data := checked(record.value))[0] == 0 or header(record, VALUE_SCHEMA_HEADER):
        return _registry(record, registry)
    if telegraf.is_line_protocol(data):
        return "influx", telegraf.from_lines(data)
    if connect.is_envelope(value := parse_json(data)):
        return "connect", connect.payload_of(value)
    if telegraf.is_json(value):
        return "telegraf-json", telegraf.from_json(value)
    return "json", value


def _senml(record: Record, _: "Registry | None") -> tuple[str, Any]:
    return "senml", senml.from_pack(parse_json(checked(record.value)), record.timestamp / 1000)


def _otlp(record: Record, _: "Registry | None") -> tuple[str, Any]:
    from siameseduo.messages.formats import otlp

    return "otlp", otlp.from_protobuf(checked(record.value))


def _otlp_json(record: Record, _: "Registry | None") -> tuple[str, Any]:
    from siameseduo.messages.formats import otlp

    return "otlp-json", otlp.from_json(parse_json(checked(record.value)))


def _sparkplug(record: Record, _: "Registry | None") -> tuple[str, Any]:
    from siameseduo.messages.formats import sparkplug

    return "sparkplug", sparkplug.from_record(record)


def _of_bytes(name: str, decode: Callable[[bytes], Any]) -> Decoder:
    return lambda record, _: (name, decode(checked(record.value)))


DECODERS: dict[str, Decoder] = {
    "auto": _auto,
    "json": _of_bytes("json", parse_json),
    "influx": _of_bytes("influx", telegraf.from_lines),
    "telegraf-json": _of_bytes("telegraf-json", lambda data: telegraf.from_json(parse_json(data))),
    "connect": _of_bytes("connect", lambda data: connect.payload_of(parse_json(data))),
    "registry": _registry,
    "senml": _senml,
    "prometheus": _of_bytes("prometheus", parse_json),
    "otlp": _otlp,
    "otlp-json": _otlp_json,
    "sparkplug": _sparkplug,
}


def open_key(record: Record, format: str, registry: "Registry | None") -> Any:
    """Decode a record's key: as text, unless it is wrapped as a message of this format is."""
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
    """Give the record's last header of that name, as Kafka's own clients do."""
    return next((value for key, value in reversed(record.headers) if key == name), None)
