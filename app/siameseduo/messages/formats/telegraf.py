"""Telegraf's two Kafka outputs. Both give metrics: `name`, `tags`, `fields` and `timestamp`."""

import re
from typing import Any

from line_protocol_parser import LineFormatError, parse_line

from siameseduo.errors import InputError

_START = re.compile(rb'\s*+(?>(?:#[^\n]*+\s*+)*)[^\s{\["\xef][^\n]{0,4096}? [^\s=][^\n=]{0,256}=')
# A string field may hold a line break.
_LINE = re.compile(rb'(?>(?:[^\n"\\]++|\\.|(?<==)"(?>(?:[^"\\]++|\\.)*)"|["\\])+)', re.DOTALL)


def is_line_protocol(data: bytes) -> bool:
    return _START.match(data) is not None


def from_lines(data: bytes) -> list[dict[str, Any] | InputError]:
    """Read line protocol as metrics. A line that cannot be read gives its error."""
    metrics: list[dict[str, Any] | InputError] = []
    for line in _LINE.finditer(data):
        try:
            if (text := line[0].decode().strip()) and (point := parse_line(text)):
                point["name"], point["timestamp"] = point.pop("measurement"), point.pop("time")
                metrics.append(point)
        except (LineFormatError, ValueError, OverflowError) as error:
            metrics.append(InputError(f"the message is not line protocol: {error}"))
    return metrics


def is_json(value: Any) -> bool:
    if isinstance(value, dict) and len(value) == 1 and isinstance(value.get("metrics"), list):
        value = next(iter(value["metrics"]), None)
    return isinstance(value, dict) and value.keys() == {"name", "tags", "fields", "timestamp"}


def from_json(value: Any) -> Any:
    """Read Telegraf's JSON: one metric, or a batch of them under `metrics`."""
    return value.get("metrics", value) if isinstance(value, dict) else value


def series_of(metric: dict[str, Any]) -> Any:
    """What a metric came from: its `source` tag, or else all of its tags."""
    tags = metric.get("tags")
    if not isinstance(tags, dict) or not tags:
        return None
    return tags.get("source") or ",".join(f"{name}={tags[name]}" for name in sorted(tags))
