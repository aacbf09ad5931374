"""Find a part of a reading: in its message, or in the record around that."""

from collections.abc import Callable
from typing import Any

from siameseduo.errors import InputError
from siameseduo.messages.formats import header
from siameseduo.messages.records import Record, origin, parse_json
from siameseduo.times import format_time

ABSENT: Any = object()


def at(value: Any, path: str, take: bool = False) -> Any:
    """What a dotted path leads to, or ABSENT. `take` removes it from its object.

    >>> at({"meta": {"tags": ["a", "b"]}}, "meta.tags.1"), at({"a.b": 1}, "a.b")
    ('b', 1)
    """
    while True:
        if isinstance(value, dict) and path in value:  # a name may itself have dots
            return value.pop(path) if take else value[path]
        step, dot, path = path.partition(".")
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict) and step in value:
            value = value[step]
        else:
            return ABSENT
        if not dot:
            return value


def is_path(selector: str) -> bool:
    around = selector in ("@key", "@topic", "@offset", "@time")
    return not around and not selector.startswith(("=", "@key.", "@header."))


def around(selector: str, record: Record, key: Callable[[], Any]) -> Any:
    """The value of a selector that is not a path, or ABSENT."""
    if selector.startswith("="):
        return selector[1:]
    kind, _, rest = selector.partition(".")
    if kind == "@header":
        value = header(record, rest)
        return ABSENT if value is None else value.decode(errors="backslashreplace")
    if kind == "@time":
        return format_time(record.timestamp / 1000)
    if kind != "@key":
        return record.topic if kind == "@topic" else origin(record)
    if not rest:
        return key_text(key())
    try:
        return at(parse_json(found.encode()) if isinstance(found := key(), str) else found, rest)
    except InputError:
        return ABSENT


def key_text(key: Any) -> Any:
    """Write a key as text. One that is a record, such as a primary key, has its values joined."""
    return "/".join(map(str, key.values())) if isinstance(key, dict) else key
