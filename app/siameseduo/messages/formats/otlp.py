"""OpenTelemetry's metrics, as the Collector's Kafka exporter writes them: a sample a point."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.metrics.v1 import metrics_pb2

from siameseduo.errors import InputError
from siameseduo.limits import READINGS_IN_MESSAGE
from siameseduo.messages.values import Rise, RunningTotal

Sample = dict[str, Any]


def from_protobuf(data: bytes) -> list[Sample]:
    # It has the same fields as the request that the exporter writes.
    try:
        return _samples(metrics_pb2.MetricsData.FromString(data))
    except DecodeError as error:
        raise InputError(f"the message is not OTLP metrics in Protobuf: {error!s:.80}") from None


def from_json(value: Any) -> list[Sample]:
    try:
        message = json_format.ParseDict(value, metrics_pb2.MetricsData(), True)
    except (json_format.Error, AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the message is not OTLP metrics in JSON: {error!s:.80}") from None
    return _samples(message)


def _samples(message: metrics_pb2.MetricsData) -> list[Sample]:
    def every() -> Iterator[Sample]:
        for group in message.resource_metrics:
            resource = _attributes(group.resource.attributes)
            for scope in group.scope_metrics:
                for metric in scope.metrics:
                    yield from _points(metric, resource)

    return list(islice(every(), READINGS_IN_MESSAGE + 1))


def _points(metric: metrics_pb2.Metric, resource: dict[str, Any]) -> Iterator[Sample]:
    """A sum since the last point becomes a rate. A distribution gives its count and its sum."""
    if (shape := metric.WhichOneof("data")) is None:
        return
    data = getattr(metric, shape)
    temporality = getattr(data, "aggregation_temporality", None)
    is_delta = temporality == metrics_pb2.AGGREGATION_TEMPORALITY_DELTA
    is_total = shape != "gauge" and getattr(data, "is_monotonic", True)
    for point in data.data_points:
        if shape in ("gauge", "sum"):
            values = {metric.name: getattr(point, point.WhichOneof("value") or "", None)}
        else:
            values = {f"{metric.name}.count": point.count, f"{metric.name}.sum": point.sum}
        start, end = point.start_time_unix_nano, point.time_unix_nano
        kind = "counter" if is_total or is_delta else "gauge"
        kind = "rate" if is_delta and 0 < start < end else kind
        is_empty = point.flags & metrics_pb2.DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK
        for name, value in values.items():
            if is_empty or value is None:
                value = None
            elif kind == "rate":
                value = value * 1e9 / (end - start)
            elif is_delta:
                value = Rise(value)
            elif is_total:
                value = RunningTotal(value)
                value.start = start / 1e9
            about = {"resource": resource, "labels": _attributes(point.attributes), "kind": kind}
            yield {"name": name, "value": value, "timestamp": end or None} | about


def _attributes(pairs: Iterable[Any]) -> dict[str, Any]:
    plain = ("string_value", "int_value", "double_value", "bool_value")
    kinds = ((pair, pair.value.WhichOneof("value")) for pair in pairs)
    return {pair.key: getattr(pair.value, kind) for pair, kind in kinds if kind in plain}
