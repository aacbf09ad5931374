"""Kafka records, the readings that come of them, and the causes for refusing one."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import orjson
from msgspec import Struct

from siameseduo.errors import InputError
from siameseduo.limits import LABEL_BYTES, MESSAGE_BYTES

# Strings are matched first, so that what is inside them is left alone.
_NOT_FINITE = re.compile(rb'("(?>(?:[^"\\]++|\\.)*)"?)|-?(?:NaN|nan|Infinity|inf)', re.DOTALL)
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# What someone has to mend stays: a feature, a class or a field. Ids, values and numbers go.
_PARTICULARS = re.compile(
    rf"((?:feature|class|has no|such as|nearest is) {_QUOTED})"
    rf"|(?<=not a number): .*|(?<!\w){_QUOTED}|\d+"
)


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


def checked(value: bytes | None, most: int = MESSAGE_BYTES) -> bytes:
    """Refuse a message that is empty or too large."""
    if not value:
        raise InputError("the message is empty")
    if len(value) > most:
        raise InputError(f"the message is larger than the limit of {most} bytes")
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
    message = parse_json(checked(value, LABEL_BYTES))
    if type(message) is not dict:
        raise InputError("the message is not a JSON object")
    return message


def kind_of_cause(cause: str) -> str:
    """A cause without its ids, values and positions."""
    return _PARTICULARS.sub(r"\1", cause)


def by_cause(refusals: Iterable[Refusal]) -> list[dict[str, Any]]:
    """Count refusals by their cause, the commonest first.

    Causes that differ only in an id, a value or a position count as one, shown by the first.
    """
    groups: dict[str, dict[str, Any]] = {}
    for record, cause in refusals:
        first = {"cause": cause, "count": 0, "first": origin(record)}
        group = groups.setdefault(kind_of_cause(cause), first)
        group["count"] += 1
        if cause != group["cause"]:
            group["varies"] = True
    return sorted(groups.values(), key=lambda group: -group["count"])
