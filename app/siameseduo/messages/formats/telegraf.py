"""Telegraf's two Kafka outputs. Both give metrics: `name`, `tags`, `fields` and `timestamp`."""

import re
from typing import Any

from line_protocol_parser import LineFormatError, parse_line

from siameseduo.errors import InputError

_START = re.compile(rb'\s*+(?>(?:#[^\n]*+\s*+)*)[^\s{\["\xef][^\n]{0,4096}? [^\s=][^\n=]{0,256}=')
# A string field may hold a line break.
_LINE = re.compile(rb'(?>(?:[^\n"\\]++|\\.|(?<==)"(?>(?:[^"\\]++|\\.)*)"|["\\])+)', re.DOTALL)
_OF_THE_GATEWAY = {"source", "host", "topic", "agent_host", "url"}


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
    """Name what a metric came from, by its tags. A `source` tag stands for those of the gateway.

    >>> series_of({"tags": {"source": "sw1", "ifName": "eth0", "host": "collector"}})
    'sw1,ifName=eth0'
    """
    tags = metric.get("tags")
    if not isinstance(tags, dict) or not tags:
        return None
    source = tags.get("source")
    names = sorted(tags.keys() - _OF_THE_GATEWAY if source else tags)
    pairs = [f"{name}={tags[name]}" for name in names]
    return ",".join([str(source), *pairs] if source else pairs)


def identity_of(metric: dict[str, Any]) -> dict[str, Any]:
    """Give a metric's name and tags, by path. Two that differ in them are of two series."""
    tags = tags if isinstance(tags := metric.get("tags"), dict) else {}
    own = {f"tags.{name}": value for name, value in tags.items()}
    return own | {"name": metric.get("name")}
