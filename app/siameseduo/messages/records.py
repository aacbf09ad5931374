"""A Kafka record, whichever client fetched it, and the readings that come of it."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import orjson
from msgspec import Struct

from siameseduo.errors import InputError
from siameseduo.limits import MESSAGE_BYTES

# Strings are matched first, so that what is inside them is left alone.
_NOT_FINITE = re.compile(rb'("(?>(?:[^"\\]++|\\.)*)"?)|-?(?:NaN|nan|Infinity|inf)', re.DOTALL)


class Record(Struct, gc=False):
    """A Kafka record, whichever client fetched it."""

    topic: str
    partition: int
    offset: int
    timestamp: int  # milliseconds
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()


Features = Mapping[str, Any] | Sequence[Any]


class Reading(Struct, gc=False):
    """What one source measured at one time. `record` is the Kafka record that it came in."""

    id: str
    model: str
    source: str
    time: float
    features: Features
    record: Record | None = None


# A record that cannot be used, or not all of it, and the cause.
Refusal = tuple[Record, str]
# A quick way to read some records. It gives None for any other.
Shortcut = Callable[[Record], Reading | None]


def origin(record: Record) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"


def checked(value: bytes | None) -> bytes:
    """Refuse a message that is empty or too large."""
    if not value:
        raise InputError("the message is empty")
    if len(value) > MESSAGE_BYTES:
        raise InputError(f"the message is larger than the limit of {MESSAGE_BYTES} bytes")
    return value


def parse_json(text: bytes) -> Any:
    """Parse JSON. The NaN and Infinity that Python and C programs put in it become null."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        cause = error
    mended = _NOT_FINITE.sub(lambda found: found[1] or b"null", text.removeprefix(BOM_UTF8))
    try:
        return orjson.loads(mended)
    except orjson.JSONDecodeError:
        raise InputError(f"the message is not JSON: {cause}") from None


def json_object(value: bytes | None) -> dict[str, Any]:
    message = parse_json(checked(value))
    if type(message) is not dict:
        raise InputError("the message is not a JSON object")
    return message
