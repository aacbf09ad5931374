"""Prometheus and OTLP both give samples of series: `name`, `labels`, `value` and `timestamp`."""

from collections.abc import Container
from typing import Any
from zlib import crc32

from siameseduo.errors import InputError
from siameseduo.limits import NAME_LENGTH
from siameseduo.messages.values import RATE
from siameseduo.settings.input import Layout

FORMATS = ("prometheus", "otlp", "otlp-json")
INSTANCE = "labels.instance"
# What names an OTLP resource. The more particular come first.
RESOURCES = (
    "k8s.pod.name",
    "container.name",
    "host.name",
    "device.id",
    "service.instance.id",
    "service.name",
)
_LONGEST = NAME_LENGTH - 32  # with room for a rate's and a window's endings


def is_prometheus(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"name", "labels", "value", "timestamp"}


def unnamed_labels(layout: Layout) -> frozenset[str]:
    """Give the labels that stay out of a signal's name: they say whose it is, not which."""
    given = layout.source, layout.model, layout.id, layout.prefix
    paths = [path for each in given for path in ([each] if isinstance(each, str) else each or ())]
    chosen = [path.removeprefix("labels.") for path in paths if path.startswith("labels.")]
    usual = ["__name__", "job", "instance"] if layout.format == "prometheus" else []
    return frozenset([*usual, *chosen, *layout.exclude_labels])


def source_of(sample: dict[str, Any]) -> Any:
    resource, labels = sample.get("resource"), sample.get("labels")
    if isinstance(resource, dict):
        return next((resource[name] for name in RESOURCES if name in resource), None)
    return labels.get("instance") if isinstance(labels, dict) else None


def features_of(sample: dict[str, Any], unnamed: Container[str]) -> dict[str, Any]:
    name, labels = sample.get("name"), sample.get("labels")
    if not (isinstance(name, str) and isinstance(labels, dict) and "value" in sample):
        raise InputError("the message is not a sample, with a 'name', 'labels' and a 'value'")
    ending = RATE if sample.get("kind") == "rate" else ""
    return {signal_name(name, labels, unnamed) + ending: sample["value"]}


def signal_name(name: str, labels: dict[str, Any], unnamed: Container[str]) -> str:
    """Name a series' signal by its metric and its labels.

    >>> signal_name("cpu_total", {"mode": "idle", "cpu": "0", "job": "node"}, {"job"})
    'cpu_total{cpu=0,mode=idle}'
    """
    if pairs := [f"{key}={value}" for key, value in labels.items() if key not in unnamed]:
        pairs.sort()
        name = f"{name}{{{','.join(pairs)}}}"
    if len(name) > _LONGEST:
        return f"{name[: _LONGEST - 10]}~{crc32(name.encode()):08x}}}"
    return name
