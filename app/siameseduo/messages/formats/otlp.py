"""OpenTelemetry's metrics, as the Collector's Kafka exporter writes them: a sample a point."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from math import inf, isnan
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.metrics.v1 import metrics_pb2

from siameseduo.errors import InputError
from siameseduo.limits import READINGS_IN_MESSAGE
from siameseduo.messages.histograms import PERCENTILES, Histogram
from siameseduo.messages.values import Rise, RunningTotal

Sample = dict[str, Any]
_SCALE = 3  # of exponential buckets: each is 9% wider than the last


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
    """A sum since the last point becomes a rate. A distribution gives several samples."""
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
        labels = _attributes(point.attributes)
        about: Sample = {"resource": resource, "labels": labels, "timestamp": end or None}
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
            yield {"name": name, "value": value, "kind": kind} | about
        if shape == "summary":
            for each in point.quantile_values:
                if (percent := round(100 * each.quantile, 6)) in PERCENTILES:
                    name, value = f"{metric.name}.p{percent:g}", None if is_empty else each.value
                    yield {"name": name, "value": value, "kind": "gauge"} | about
        elif shape.endswith("histogram") and not is_empty:
            bounds, counts = _buckets(point) if shape == "histogram" else _exponential(point)
            if len(bounds) == len(counts) > 1:  # it may have none
                value = Histogram(bounds, [*accumulate(counts)], None if is_delta else start / 1e9)
                yield {"name": metric.name, "value": value, "kind": "gauge"} | about


def _buckets(point: Any) -> tuple[list[float], list[int]]:
    """Each bucket's upper bound, and its count."""
    bounds = [*point.explicit_bounds, inf]
    is_sound = bounds == sorted(bounds) and not any(map(isnan, bounds))
    return bounds, [*point.bucket_counts] if is_sound else []


def _exponential(point: Any) -> tuple[list[float], list[int]]:
    """The same. The bucket at an index begins at `2 ** (index / 2 ** scale)`.

    Buckets finer than `_SCALE` are merged, so that every point of a series has the same bounds.
    """
    merging = max(point.scale - _SCALE, 0)
    step = 2.0 ** -min(max(point.scale, -10), _SCALE)

    def side(buckets: Any) -> tuple[list[float], list[int]]:
        """The edges from the innermost outwards, and the counts between them."""
        merged = Counter[int]()
        for index, count in enumerate(buckets.bucket_counts, buckets.offset):
            merged[index >> merging] += count
        indexes = [*merged, max(merged) + 1] if merged else []
        return [2.0 ** min(each * step, 1000) for each in indexes], [*merged.values()]

    (below, under), (above, over) = side(point.negative), side(point.positive)
    # Each side begins with an empty bucket, so that its first has a lower bound.
    counts = [0, *under[::-1]] * bool(under) + [point.zero_count] + [0, *over] * bool(over)
    return [*(-edge for edge in below[::-1]), 0.0, *above, inf], [*counts, 0]


def _attributes(pairs: Iterable[Any]) -> dict[str, Any]:
    plain = ("string_value", "int_value", "double_value", "bool_value")
    kinds = ((pair, pair.value.WhichOneof("value")) for pair in pairs)
    return {pair.key: getattr(pair.value, kind) for pair, kind in kinds if kind in plain}
