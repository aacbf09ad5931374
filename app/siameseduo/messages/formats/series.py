"""Prometheus and OTLP both give samples of series: `name`, `labels`, `value` and `timestamp`."""

from collections.abc import Container, Iterable
from typing import Any
from zlib import crc32

from siameseduo.errors import InputError
from siameseduo.limits import NAME_LENGTH
from siameseduo.messages.histograms import BOUND, BUCKET
from siameseduo.messages.values import RATE
from siameseduo.settings.input import Layout

FORMATS = ("prometheus", "otlp", "otlp-json")
INSTANCE = "labels.instance"
BY_JOB = [INSTANCE, "labels.job"]  # the source, where several jobs measure one target alike
# What names an OTLP resource. The more particular come first.
RESOURCES = (
    "k8s.pod.name",
    "container.name",
    "host.name",
    "device.id",
    "service.instance.id",
    "service.name",
)
# These tell apart the resources of one pod, so they are labels of its signals.
OF_A_POD = ("k8s.container.name", "container.name", "k8s.volume.name")
_LONGEST = NAME_LENGTH - 32  # with room for a rate's and a window's endings


def is_prometheus(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"name", "labels", "value", "timestamp"}


def samples_in_reply(value: Any) -> list[dict[str, Any]] | None:
    """Give the samples in a reply of Prometheus's query API, in time order. None if it is none."""
    data = value.get("data") if isinstance(value, dict) and "status" in value else None
    if not (isinstance(data, dict) and data.get("resultType") in ("matrix", "vector")):
        return None
    try:
        samples = [
            {"name": own["metric"].get("__name__", "value"), "labels": own["metric"]}
            | {"value": text, "timestamp": float(time)}
            for own in data["result"]
            for time, text in (own["values"] if "values" in own else [own["value"]])
        ]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"it is not a whole reply of Prometheus: {error!r:.80}") from None
    if not samples:
        raise InputError("the query matched no series")
    return sorted(samples, key=lambda sample: sample["timestamp"])


def share_signals(samples: Iterable[Any]) -> bool:
    """Tell whether two of Prometheus's jobs have the same series of one target."""
    jobs: dict[str, Any] = {}
    for sample in samples:
        if is_prometheus(sample) and isinstance(labels := sample["labels"], dict):
            name = signal_name(str(sample["name"]), labels, ("job",))
            if jobs.setdefault(name, labels.get("job")) != labels.get("job"):
                return True
    return False


def unnamed_labels(layout: Layout) -> frozenset[str]:
    """Give the labels that stay out of a signal's name: they say whose it is, not which."""
    given = layout.source, layout.model, layout.id, layout.prefix
    paths = [path for each in given for path in ([each] if isinstance(each, str) else each or ())]
    chosen = [p.partition(".")[2] for p in paths if p.startswith(("labels.", "resource."))]
    usual = ["__name__", "job", "instance"] if layout.format == "prometheus" else []
    return frozenset([*usual, *chosen, *layout.exclude_labels])


def source_of(sample: dict[str, Any]) -> Any:
    resource, labels = sample.get("resource"), sample.get("labels")
    if isinstance(resource, dict):
        return next((resource[name] for name in RESOURCES if name in resource), None)
    return labels.get("instance") if isinstance(labels, dict) else None


def identity_of(sample: dict[str, Any], excluded: Iterable[str]) -> dict[str, Any]:
    """Give what a sample's name leaves out, by path. Two that differ in it are of two series."""
    labels = labels if isinstance(labels := sample.get("labels"), dict) else {}
    own = {f"labels.{name}": labels.get(name) for name in excluded}
    if isinstance(resource := sample.get("resource"), dict):
        return own | {f"resource.{name}": value for name, value in resource.items()}
    return own | {f"labels.{name}": labels.get(name) for name in ("job", "instance")}


def features_of(sample: dict[str, Any], unnamed: Container[str]) -> dict[str, Any]:
    name, labels = sample.get("name"), sample.get("labels")
    if not (isinstance(name, str) and isinstance(labels, dict) and "value" in sample):
        raise InputError("the message is not a sample, with a 'name', 'labels' and a 'value'")
    if isinstance(resource := sample.get("resource"), dict) and "k8s.pod.name" in resource:
        labels = {part: resource[part] for part in OF_A_POD if part in resource} | labels
    ending = RATE if sample.get("kind") == "rate" else ""
    return {signal_name(name, labels, unnamed) + ending: sample["value"]}


def signal_name(metric: str, labels: dict[str, Any], unnamed: Container[str]) -> str:
    """Name a series' signal by its metric and its labels.

    >>> signal_name("cpu_total", {"mode": "idle", "cpu": "0", "job": "node"}, {"job"})
    'cpu_total{cpu=0,mode=idle}'
    """
    name = metric
    if pairs := [f"{key}={value}" for key, value in labels.items() if key not in unnamed]:
        pairs.sort()
        name = f"{name}{{{','.join(pairs)}}}"
    if len(name) > _LONGEST:
        if BOUND in labels and BOUND not in unnamed and metric.endswith(BUCKET) and pairs[1:]:
            # A histogram's buckets must differ in their bounds alone.
            rest = {key: value for key, value in labels.items() if key != BOUND}
            return f"{signal_name(metric, rest, unnamed)[:-1]},{BOUND}={labels[BOUND]!s:.24}}}"
        return f"{name[: _LONGEST - 10]}~{crc32(name.encode()):08x}}}"
    return name
