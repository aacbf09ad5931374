"""Sparkplug B, as a bridge passes it on: the payload as it was, with its MQTT topic beside it."""

import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from siameseduo.errors import InputError
from siameseduo.limits import NAME_LENGTH
from siameseduo.messages.quality import is_good
from siameseduo.messages.records import Record, checked
from siameseduo.messages.sessions import SESSION, Birth, Changes, Death, History, signed
from siameseduo.messages.values import BAD

_TOPIC = re.compile(rb"spBv1\.0/(?:STATE/.*|([^/]+)/[ND](BIRTH|DATA|DEATH|CMD)/([^/]+(?:/[^/]+)?))")
_MOST_INFLATED = 4 << 20
_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by datatype, of the signed integers
_PLAIN = ("int_value", "long_value", "float_value", "double_value", "boolean_value", "string_value")
# The fields of the specification's Payload that are read here: each one's number, and its type or
# a list of that. Protobuf skips the others. Those named *_value are their message's `oneof`.
_SCHEMA: dict[str, dict[str, tuple[int, Any]]] = {
    "Payload": {
        "timestamp": (1, Field.TYPE_UINT64),
        "metrics": (2, ["Metric"]),
        "uuid": (4, Field.TYPE_STRING),
        "body": (5, Field.TYPE_BYTES),
    },
    "Metric": {
        "name": (1, Field.TYPE_STRING),
        "alias": (2, Field.TYPE_UINT64),
        "timestamp": (3, Field.TYPE_UINT64),
        "datatype": (4, Field.TYPE_UINT32),
        "is_historical": (5, Field.TYPE_BOOL),
        "is_null": (7, Field.TYPE_BOOL),
        "properties": (9, "PropertySet"),
        "int_value": (10, Field.TYPE_UINT32),
        "long_value": (11, Field.TYPE_UINT64),
        "float_value": (12, Field.TYPE_FLOAT),
        "double_value": (13, Field.TYPE_DOUBLE),
        "boolean_value": (14, Field.TYPE_BOOL),
        "string_value": (15, Field.TYPE_STRING),
        "bytes_value": (16, Field.TYPE_BYTES),
        "dataset_value": (17, Field.TYPE_BYTES),
        "template_value": (18, "Template"),
        "extension_value": (19, Field.TYPE_BYTES),
    },
    "Template": {"metrics": (2, ["Metric"]), "is_definition": (5, Field.TYPE_BOOL)},
    "PropertySet": {"keys": (1, [Field.TYPE_STRING]), "values": (2, ["PropertyValue"])},
    "PropertyValue": {"int_value": (3, Field.TYPE_UINT32), "long_value": (4, Field.TYPE_UINT64)},
}


def _payload_class() -> Any:
    file = FileDescriptorProto(name="sparkplug_b.proto", syntax="proto2")
    for message_name, fields in _SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for name, (number, declared) in fields.items():
            field = message.field.add(name=name, number=number, label=Field.LABEL_OPTIONAL)
            if isinstance(kind := declared, list):
                field.label, kind = Field.LABEL_REPEATED, declared[0]
            if isinstance(kind, str):
                field.type_name, kind = f".{kind}", Field.TYPE_MESSAGE
            field.type = kind
            if name.endswith("_value"):
                field.oneof_index = 0
        if any(field.HasField("oneof_index") for field in message.field):
            message.oneof_decl.add(name="value")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def topic_of(record: Record) -> re.Match[bytes] | None:
    """Find the MQTT topic in the record's key, or in any header."""
    places = record.key, *(value for _, value in record.headers)
    return next(filter(None, (_TOPIC.fullmatch(each or b"") for each in places)), None)


def from_record(record: Record) -> list[dict[str, Any]] | None:
    """Turn a payload into readings. A command or a host's state is no telemetry, and gives None."""
    if (topic := topic_of(record)) is None:
        raise InputError(
            "neither the key nor a header is a Sparkplug topic, as in spBv1.0/G/NDATA/N"
        )
    if topic[2] in (None, b"CMD"):
        return None
    source = (topic[1] + b"/" + topic[3]).decode(errors="backslashreplace")
    try:
        # A device's death may have nothing in it.
        payload = Payload.FromString(record.value and checked(record.value))
        if payload.uuid == "SPBV1.0_COMPRESSED":
            payload = Payload.FromString(_inflated(payload.body))
    except (DecodeError, zlib.error) as error:
        raise InputError(f"the message is not a Sparkplug B payload: {error!s:.80}") from None
    sent, metrics = payload.timestamp or None, payload.metrics
    session = next((m.long_value or m.int_value for m in metrics if m.name == SESSION), None)
    by_time: dict[int | None, Changes] = {}
    past = History()
    if topic[2] == b"DEATH":
        death = by_time[sent] = Death()
        death.session = session
    elif topic[2] == b"BIRTH":  # its metrics' own times are those of their last changes
        birth = by_time[sent] = _birth(metrics)
        birth.session = session
    else:
        for metric in metrics:
            changes = (
                past
                if metric.is_historical
                else by_time.setdefault(metric.timestamp or sent, Changes())
            )
            for key, member in _members(metric, _text(metric.name) or f"#{metric.alias}"):
                changes[key] = _value(member)
                if not member.datatype and (member.int_value >> 31 or member.long_value >> 63):
                    changes.unsure = {*changes.unsure, key}
    in_order = sorted(by_time.items(), key=lambda pair: pair[0] or 0)
    in_order += [(sent, past)] * bool(past)
    return [
        {"source": source, "timestamp": t, "features": values} for t, values in in_order
    ] or None


def _inflated(body: bytes) -> bytes:
    """Undo DEFLATE or GZIP, whichever the header shows."""
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    data = inflater.decompress(body, _MOST_INFLATED)
    if not inflater.eof:
        raise InputError(f"the compressed payload is cut short, or is over {_MOST_INFLATED} bytes")
    return data


def _birth(metrics: Iterable[Any]) -> Birth:
    birth, declared = Birth(), {}
    for metric in metrics:
        own = _text(metric.name)
        for name, member in _members(metric, own):
            birth[name], bits = _value(member), _BITS.get(member.datatype, 0)
            if member.HasField("int_value") or member.HasField("long_value") or bits:
                declared[name] = name, bits  # later messages need not say a metric's type
            if metric.HasField("alias"):
                declared[f"#{metric.alias}{name.removeprefix(own)}"] = name, bits
    birth.declared = declared
    return birth


def _members(metric: Any, name: str) -> Iterator[tuple[str, Any]]:
    """An instance of a template gives each of its own metrics."""
    if len(name) > NAME_LENGTH:
        raise InputError(f"a metric's name is longer than the limit of {NAME_LENGTH} characters")
    if not metric.HasField("template_value"):
        yield name, metric
    elif not metric.template_value.is_definition:
        for member in metric.template_value.metrics:
            yield from _members(member, f"{name}/{_text(member.name)}")


def _value(metric: Any) -> Any:
    for key, flag in zip(metric.properties.keys, metric.properties.values, strict=False):
        if key == "Quality" and not is_good(key, flag.int_value or flag.long_value, sure=True):
            return BAD
    if metric.is_null or (field := metric.WhichOneof("value")) is None:
        return None
    if field not in _PLAIN:
        return "a table, an array or a file"
    value = getattr(metric, field)
    return _text(value) if field == "string_value" else signed(value, _BITS.get(metric.datatype, 0))


def _text(value: str | bytes) -> str:
    """Protobuf 2 gives bytes for a string that is not UTF-8."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
