"""A source's signals as monitoring systems send them. Each gives (key, value) pairs."""

import json

import pysparkplug as sparkplug
from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.sdk.metrics import export
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from siameseduo.times import format_time

CUMULATIVE, DELTA = export.AggregationTemporality.CUMULATIVE, export.AggregationTemporality.DELTA


def _json(value):
    return json.dumps(value).encode()


def one_value(source, time, signals):
    for place, (tag, value) in enumerate(signals.items()):
        message = {"Machine": source, "ts": 1000 * time + 40 * place, "TagName": tag}
        yield source, _json(message | {"Value": value, "Quality": 192})


def prometheus_sample(name, labels, value, time):
    """The adapter gives no key, whole seconds, and the value as text."""
    labels = {"__name__": name, **labels}
    sample = {"labels": labels, "name": name, "timestamp": format_time(time)[:19] + "Z"}
    return None, _json(sample | {"value": repr(float(value))})


def prometheus(source, time, signals):
    for name, value in signals.items():
        yield prometheus_sample(name, {"instance": source, "job": "plant"}, value, time)


def senml(source, time, signals):
    pack = [{"n": name, "v": value} for name, value in signals.items()]
    yield source, _json([pack[0] | {"bn": f"{source}/", "bt": time}, *pack[1:]])


def otlp_point(time, value, seconds=60, **attributes):
    end = int(time) * 10**9
    return export.NumberDataPoint(attributes, end - seconds * 10**9, end, value)


def otlp_request(resource, **metrics):
    each = [export.Metric(name, "", "1", data) for name, data in metrics.items()]
    scope = export.ScopeMetrics(InstrumentationScope("plant"), each, "")
    return encode_metrics(
        export.MetricsData([export.ResourceMetrics(Resource(resource), [scope], "")])
    )


def _otlp(source, time, signals):
    points = {name: [otlp_point(time, value)] for name, value in signals.items()}
    metrics = {
        name: export.Sum(own, CUMULATIVE, True) if name.endswith("total") else export.Gauge(own)
        for name, own in points.items()
    }
    return otlp_request({"service.name": "agent", "host.name": source}, **metrics)


def otlp(source, time, signals):
    yield source, _otlp(source, time, signals).SerializeToString()


def otlp_json(source, time, signals):
    request = _otlp(source, time, signals)
    yield source, MessageToJson(request, indent=None, use_integers_for_enums=True).encode()


class EdgeNode:
    """Each device is born with its first reading, and then reports changes by alias."""

    def __init__(self):
        self._last, self._aliases = {}, {}

    def __call__(self, device, time, signals):
        millis, last = int(1000 * time), self._last.get(device)
        metrics = []
        for name, value in signals.items():
            alias = self._aliases.setdefault((device, name), len(self._aliases))
            kind = sparkplug.DataType.INT16 if type(value) is int else sparkplug.DataType.DOUBLE
            if last is None or last[name] != value:
                named = name if last is None else None
                metrics.append(sparkplug.Metric(millis, named, kind, value=value, alias=alias))
        self._last[device] = signals
        kind, payload = ("DBIRTH", sparkplug.DBirth) if last is None else ("DDATA", sparkplug.DData)
        if metrics:
            yield f"spBv1.0/plant/{kind}/edge/{device}", payload(millis, 1, tuple(metrics)).encode()

    def birth(self, time, session):
        metrics = (
            self._session(session),
            sparkplug.Metric(1, "Node Control/Rebirth", sparkplug.DataType.BOOLEAN, value=False),
        )
        return "spBv1.0/plant/NBIRTH/edge", sparkplug.NBirth(int(1000 * time), 0, metrics).encode()

    def death(self, session):
        self._last.clear()
        return "spBv1.0/plant/NDEATH/edge", sparkplug.NDeath(None, self._session(session)).encode()

    def _session(self, number):
        return sparkplug.Metric(1, "bdSeq", sparkplug.DataType.INT64, value=number)
