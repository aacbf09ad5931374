"""Kafka Connect's JSON envelope, whose schema says which numbers are times or decimals."""

from typing import Any

from siameseduo.errors import InputError
from siameseduo.limits import NESTING
from siameseduo.messages.flatten import decimal
from siameseduo.times import format_time

_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_VARIABLE_DECIMAL = "io.debezium.data.VariableScaleDecimal"
# Each type's unit, as a numerator and a denominator of seconds.
_SECONDS_EACH = {
    "org.apache.kafka.connect.data.Timestamp": (1, 1e3),
    "org.apache.kafka.connect.data.Date": (86_400, 1),
    "org.apache.kafka.connect.data.Time": (1, 1e3),
    "io.debezium.time.Date": (86_400, 1),
    "io.debezium.time.Timestamp": (1, 1e3),
    "io.debezium.time.MicroTimestamp": (1, 1e6),
    "io.debezium.time.NanoTimestamp": (1, 1e9),
}
_MISFITS = (AttributeError, LookupError, TypeError, ValueError, OverflowError)


class ClockTime(str):
    """A time that was stored with no zone. It is written as UTC, which holds if none is set."""


def is_envelope(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"schema", "payload"}


def payload_of(envelope: Any) -> Any:
    if not is_envelope(envelope):
        raise InputError("the message is not an envelope of 'schema' and 'payload'")
    return converted(envelope["schema"], envelope["payload"])


def converted(schema: Any, payload: Any) -> Any:
    """Turn the payload's times and decimals into plain values, as its schema says."""
    try:
        return _converted(schema, payload, 1)
    except InputError:
        raise
    except _MISFITS as error:
        raise InputError(f"the payload does not fit its schema: {error!r:.80}") from None


def _converted(schema: Any, value: Any, depth: int) -> Any:
    if schema is None or value is None:
        return value
    if depth > NESTING:
        raise InputError(f"fields are nested deeper than the limit of {NESTING}")
    name, kind = schema.get("name"), schema.get("type")
    if name == _DECIMAL and isinstance(value, str):
        return decimal(value, schema["parameters"]["scale"])
    if name == _VARIABLE_DECIMAL:
        return decimal(value["value"], value["scale"])
    if name in _SECONDS_EACH:
        seconds, parts = _SECONDS_EACH[name]
        time = format_time(int(value) * seconds / parts)
        return ClockTime(time) if name.startswith("io.debezium.") else time
    if kind == "array":
        return [_member(schema["items"], item, depth + 1) for item in value]
    if kind == "map":
        pairs = value.items() if isinstance(value, dict) else value
        return {str(key): _member(schema["values"], item, depth + 1) for key, item in pairs}
    if kind == "struct":
        if isinstance(schema["fields"], list):  # once, though an array may have many of these
            schema["fields"] = {field["field"]: field for field in schema["fields"]}
        fields = schema["fields"]
        return {key: _member(fields.get(key), item, depth + 1) for key, item in value.items()}
    return value


def _member(schema: Any, value: Any, depth: int) -> Any:
    """One that does not fit is text that says so, and costs the others nothing."""
    try:
        return _converted(schema, value, depth)
    except InputError:
        raise
    except _MISFITS:
        return f"{value!r:.20}, which does not fit its schema"


def from_avro(kind: Any, named: dict[str, Any]) -> Any:
    """The Connect schema that Debezium's types in an Avro schema came from."""
    if isinstance(kind, str):
        return named.get(kind.rpartition(".")[2])
    if isinstance(kind, list):
        branches = [from_avro(branch, named) for branch in kind if branch != "null"]
        return branches[0] if len(branches) == 1 else None
    name = kind.get("connect.name", "")
    schema = {"name": name if name.startswith("io.debezium.") else None, "type": kind["type"]}
    if kind["type"] == "record":
        fields = {each["name"]: from_avro(each["type"], named) for each in kind["fields"]}
        schema = named[kind["name"].rpartition(".")[2]] = schema | {
            "type": "struct",
            "fields": fields,
        }
    elif kind["type"] == "array":
        schema["items"] = from_avro(kind["items"], named)
    elif kind["type"] == "map":
        schema["values"] = from_avro(kind["values"], named)
    return schema
