"""Prints the commands' results, as lines for people or as JSON."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_MOST_LINES = 40


def say(as_json: bool, facts: dict[str, Any], *lines: str) -> None:
    """Print the facts as one JSON object, or else the lines."""
    print(json.dumps(facts) if as_json else "\n".join(lines))


def shown(value: object) -> str:
    """Write a value for the terminal, which a name's control characters must not reach."""
    plain = isinstance(value, str) and value.isprintable()
    return str(value) if plain else json.dumps(value, ensure_ascii=False)


def cause_lines(title: str, groups: list[dict[str, Any]]) -> Iterator[str]:
    """List groups of refusals from `by_cause`, under a title with their total."""
    yield f"{title}: {sum(group['count'] for group in groups)}"
    yield from indented(list(map(_cause_line, groups)))


def _cause_line(group: dict[str, Any]) -> str:
    others = ", and the like" if group.get("varies") else ""
    return f"{group['count']:6}  {group['cause']}{others} (first: {group['first']})"


def indented(lines: list[str]) -> Iterator[str]:
    for line in lines[:_MOST_LINES]:
        # A cause may quote a message, and that must not drive the terminal.
        yield "  " + "".join(each if each.isprintable() else " " for each in line)
    if len(lines) > _MOST_LINES:
        yield f"  and {len(lines) - _MOST_LINES} more, which --json gives"


@contextmanager
def without_warnings() -> Iterator[None]:
    """Silence the log's warnings, for a command whose own report says all that they would."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


@contextmanager
def warning_once(logger: str) -> Iterator[None]:
    """Log each warning only once, for a command that reads a file more than once."""
    said = Counter[str]()

    def is_new(record: logging.LogRecord) -> bool:
        text = record.getMessage()
        said[text] += 1
        return said[text] == 1

    logging.getLogger(logger).addFilter(is_new)
    try:
        yield
    finally:
        logging.getLogger(logger).removeFilter(is_new)


def columns(header: list[str], rows: list[list[Any]]) -> list[str]:
    """Lay rows out as aligned columns under a header."""
    cells = [header, *(list(map(shown, row)) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def minute(time: str | None) -> str:
    return (time or "")[:16].replace("T", " ")
