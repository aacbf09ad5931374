"""Kafka Connect's JSON envelope, whose schema says which numbers are times or decimals."""

from base64 import b64decode
from typing import Any

from siameseduo.errors import InputError
from siameseduo.limits import NESTING
from siameseduo.times import format_time

_DECIMAL = "org.apache.kafka.connect.data.Decimal"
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


def is_envelope(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"schema", "payload"}


def payload_of(envelope: Any) -> Any:
    if not is_envelope(envelope):
        raise InputError("the message is not an envelope of 'schema' and 'payload'")
    try:
        return _converted(envelope["schema"], envelope["payload"], 1)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the payload does not fit its schema: {error!r:.80}") from None


def _converted(schema: Any, value: Any, depth: int) -> Any:
    if schema is None or value is None:
        return value
    if depth > NESTING:
        raise InputError(f"fields are nested deeper than the limit of {NESTING}")
    name, kind = schema.get("name"), schema.get("type")
    if name == _DECIMAL and isinstance(value, str):
        unscaled = int.from_bytes(b64decode(value, validate=True), signed=True)
        return float(f"{unscaled}e{-int(schema['parameters']['scale'])}")
    if name in _SECONDS_EACH:
        seconds, parts = _SECONDS_EACH[name]
        return format_time(int(value) * seconds / parts)
    if kind == "array":
        return [_converted(schema["items"], item, depth + 1) for item in value]
    if kind == "map":
        pairs = value.items() if isinstance(value, dict) else value
        return {str(key): _converted(schema["values"], item, depth + 1) for key, item in pairs}
    if kind == "struct":
        if isinstance(schema["fields"], list):  # once, though an array may have many of these
            schema["fields"] = {field["field"]: field for field in schema["fields"]}
        fields = schema["fields"]
        return {key: _converted(fields.get(key), item, depth + 1) for key, item in value.items()}
    return value
