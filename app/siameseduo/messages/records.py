"""A Kafka record, whichever client fetched it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from siameseduo.errors import InputError
from siameseduo.messages.limits import MESSAGE_BYTES


@dataclass(slots=True)
class Record:
    """aiokafka's records have these attributes too, and are used as they come."""

    topic: str
    partition: int
    offset: int
    timestamp: int  # milliseconds
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()


# A record that cannot be used, and the cause.
Refusal = tuple[Record, str]


def origin(record: Record) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"


def json_object(value: bytes | None) -> dict[str, Any]:
    if not value:
        raise InputError("the message is empty")
    if len(value) > MESSAGE_BYTES:
        raise InputError(f"the message is larger than the limit of {MESSAGE_BYTES} bytes")
    try:
        message = orjson.loads(value)
    except orjson.JSONDecodeError as error:
        raise InputError(f"the message is not JSON: {error}") from None
    if type(message) is not dict:
        raise InputError("the message is not a JSON object")
    return message
