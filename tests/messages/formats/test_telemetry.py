"""OTLP, Prometheus, SenML, Sparkplug B and Protobuf, from their bytes to rows."""

import base64
import gzip
import json
import zlib

import numpy as np
import pytest
from opentelemetry.sdk.metrics import export
from pysparkplug._protobuf import Payload

from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.errors import InputError
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.settings import load_settings
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings
from tests.messages import telemetry
from tests.messages.producers import (
    RECORD_TIME,
    RegistryServer,
    avro_record,
    cause,
    decoded,
    protobuf_serializer,
    protobuf_type,
    record,
)
from tests.messages.telemetry import CUMULATIVE, DELTA, EdgeNode, otlp_point, otlp_request

T = 1_750_000_000


def rows_of(pairs, format, **settings):
    """Each as (source, seconds after T, values); and the causes of refusal."""
    records = [
        record(value, key and key.encode(), offset=n) for n, (key, value) in enumerate(pairs)
    ]
    readings, refusals = ReadingDecoder(InputSettings(format=format)).decode(records)
    rows = (reader := FeatureReader(ModelSettings(**settings))).read(readings)
    made = zip(rows.readings, rows.matrix, strict=True)
    found = [(each.source, each.time - T, reader.schema.features(row)) for each, row in made]
    return found, [why for _, why in [*refusals, *rows.refused]]


@pytest.mark.parametrize("format", ["prometheus", "senml", "otlp", "otlp-json"])
def test_each_gives_the_same_rows(format):
    send = getattr(telemetry, format.replace("-", "_"))
    pairs = [
        pair
        for minute in range(4)
        for source in "ab"
        for pair in send(
            source, T + 60 * minute, {"heat": minute + 0.5, "jobs_total": 120 * minute}
        )
    ]
    rows, causes = rows_of(pairs, format, align=30, counters=["*_total"])
    assert not causes
    assert sorted(rows, key=lambda row: (row[1], row[0])) == [
        (source, 60 * minute, {"heat": minute + 0.5, "jobs_total:rate": 2 if minute else None})
        for minute in range(4)
        for source in "ab"
    ]


def test_a_format_of_single_values_needs_align():
    with pytest.raises(InputError, match="'otlp' needs `align`"):
        load_settings(input={"format": "otlp"})
    [(_, message)] = telemetry.otlp_json("a", T, {"heat": 1})
    assert "OTLP: `siameseduo init`" in cause(message)


def test_otlp_names_series_by_their_attributes_and_takes_rates_of_deltas():
    spread = export.HistogramDataPoint({}, 1, T * 10**9, 4, 10.0, [4], [], 1, 4)
    request = otlp_request(
        {"service.name": "api", "k8s.pod.name": "api-1"},
        io=export.Gauge([otlp_point(T, 3, way="in", disk="a"), otlp_point(T, 0.0, way="out")]),
        hits=export.Sum([otlp_point(T, 120, seconds=30)], DELTA, True),
        wait=export.Histogram([spread], CUMULATIVE),
    )
    request.resource_metrics[0].scope_metrics[0].metrics[0].gauge.data_points[0].flags = 1
    readings = decoded(request.SerializeToString(), {"format": "otlp"})
    assert {(each.source, each.time) for each in readings} == {("api-1", T)}
    assert [each.features for each in readings] == [
        *({"io{disk=a,way=in}": None}, {"io{way=out}": 0}),
        *({"hits:rate": 4}, {"wait.count": 4}, {"wait.sum": 10}),
    ]
    by_service = decoded(
        request.SerializeToString(), {"format": "otlp", "source": "resource.service.name"}
    )
    assert {each.source for each in by_service} == {"api"}
    assert "not OTLP metrics in Protobuf" in cause(b"\n\xff", {"format": "otlp"})


def test_a_label_that_names_the_source_is_no_part_of_a_signal():
    labels = {"instance": "gw:9100", "job": "j", "asset": "p1", "site": "x", "side": "in"}
    _, message = telemetry.prometheus_sample("flow", labels, 2, T)
    settings = {"format": "prometheus", "source": "labels.asset", "exclude_labels": ["site"]}
    [reading] = decoded(message, settings)
    assert (reading.source, reading.features) == ("p1", {"flow{side=in}": "2.0"})
    long = [
        telemetry.prometheus_sample("m", labels | {"n": "x" * 300 + end}, 1, T)[1] for end in "ab"
    ]
    names = {name for each in long for name in decoded(each, settings)[0].features}
    assert len(names) == 2 and max(map(len, names)) < 250


def test_senml_resolves_its_bases_and_keeps_what_it_can():
    pack = [
        {"bn": "urn:dev:mac:0024befffe804ff1:", "bt": T, "bv": 200, "n": "volts", "v": 31},
        {"n": "volts", "t": -5, "v": 29},
        {"n": "amps", "t": "soon", "v": 1},
        {"n": "energy", "s": 7},
        {"bn": "", "bt": 0, "bv": 0, "n": "tank-2/level", "t": -60, "v": 0.5},
    ]
    readings, [(_, why)] = ReadingDecoder(InputSettings(format="senml")).decode([record(pack)])
    assert [(each.source, each.time, each.features) for each in readings] == [
        ("tank-2", RECORD_TIME - 60, {"level": 0.5}),
        ("urn:dev:mac:0024befffe804ff1", T - 5, {"volts": 229}),
        ("urn:dev:mac:0024befffe804ff1", T, {"volts": 231, "energy.sum": 7}),
    ]
    assert "'t' is not a number" in why
    assert "must be understood" in cause([{"n": "a", "v": 1, "new_": 1}], {"format": "senml"})


def test_senml_is_known_without_settings_unless_it_reads_well_as_an_array():
    [(_, message)] = telemetry.senml("fan", T, {"rpm": 9, "amps": 2})
    assert [(r.source, r.time, r.features) for r in decoded(message)] == [
        ("fan", T, {"rpm": 9, "amps": 2})
    ]
    assert decoded([{"n": "rpm", "v": 9}])[0].features == {"n": "rpm", "v": 9}


def test_sparkplug_follows_births_aliases_and_deaths():
    node, settings = EdgeNode(), {"align": 1, "join": 10**6, "include": ["trim", "flow"]}
    pairs = [node.birth(T, session=7), ("spBv1.0/STATE/scada", b'{"online": true}')]
    for second, (trim, flow) in enumerate([(-2, 1.0), (-3, 1.0), (-3, 2.0)]):
        pairs += node("pump", T + 10 * second, {"trim": trim, "flow": flow})
    stale = EdgeNode().death(session=6)
    [later], [last] = (list(node("pump", T + at, {"trim": at, "flow": 2.0})) for at in (30, 40))
    rows, causes = rows_of([*pairs, stale, later, node.death(7), last], "sparkplug", **settings)
    assert not causes and {source for source, *_ in rows} == {"plant/edge/pump"}
    values = [(values["trim"], values["flow"]) for *_, values in rows]
    assert values == [(-2, 1), (-3, 1), (-3, 2), (30, 2), (40, None)]
    assert (
        "no birth of 'plant/edge/pump' has named the alias '#0'"
        in rows_of([later], "sparkplug", **settings)[1][0]
    )


def test_sparkplug_templates_qualities_and_topics_in_headers():
    payload = Payload(timestamp=1000 * T)
    motor = payload.metrics.add(name="motor").template_value
    motor.metrics.add(name="rpm", datatype=3, int_value=2**32 - 5)
    level = payload.metrics.add(name="level", datatype=10, double_value=0)
    level.properties.keys.append("Quality")
    level.properties.values.add(int_value=500)
    payload.metrics.add(name="gone", datatype=10, is_null=True)
    message, settings = payload.SerializeToString(), {"format": "sparkplug"}
    [reading] = decoded(message, settings, headers=[("mqtt.topic", b"spBv1.0/g/NDATA/n")])
    assert (reading.source, reading.time) == ("g/n", T)
    assert reading.features == {"motor/rpm": -5, "level": "bad quality", "gone": None}
    assert "neither the key nor a header" in cause(message, settings)


@pytest.fixture
def registry():
    with RegistryServer() as server:
        yield server


def test_protobuf_is_read_by_the_registry_s_schema_with_its_zeros(registry):
    kind = protobuf_type(asset="string", flow="double", starts="int64")
    message = protobuf_serializer(registry, kind)(
        kind(asset="p", starts=2**40, taken={"seconds": T})
    )
    settings = {"registry": {"url": registry.url}, "source": "asset", "time": "taken"}
    [reading] = decoded(message, settings)
    assert (reading.source, reading.time) == ("p", T)
    assert FeatureReader(ModelSettings()).read([reading]).matrix.tolist() == [[0, 2**40]]
    assert "does not fit its Protobuf schema" in cause(message[:-3], settings)


DECIMAL, LOCAL = "io.debezium.data.VariableScaleDecimal", "io.debezium.time.MicroTimestamp"


def debezium_rows(registry):
    unscaled = (-12345).to_bytes(2, signed=True)
    row = {"load": {"scale": 2, "value": base64.b64encode(unscaled).decode()}, "at": T * 10**6}
    fields = [{"field": "load", "type": "struct", "name": DECIMAL}, {"field": "at", "name": LOCAL}]
    yield json.dumps({"schema": {"type": "struct", "fields": fields}, "payload": row}).encode()
    decimal = avro_record("VariableScaleDecimal", scale="int", value="bytes") | {
        "connect.name": DECIMAL
    }
    schema = avro_record(load=["null", decimal], at={"type": "long", "connect.name": LOCAL})
    yield registry.serialize(schema, row | {"load": {"scale": 2, "value": unscaled}})
    yield row


def test_debezium_s_decimals_are_numbers_and_its_clock_times_follow_the_zone(registry):
    settings = {"registry": {"url": registry.url}, "time": "at"}
    *typed, bare = debezium_rows(registry)
    for message in (*typed, bare):
        [reading] = decoded(message, settings)
        assert reading.time == T
        assert np.array_equal(FeatureReader(ModelSettings()).read([reading]).matrix, [[-123.45]])
    for message in typed:
        assert decoded(message, settings | {"timezone": "Asia/Tokyo"})[0].time == T - 9 * 3600


def test_a_total_that_is_sent_on_change_has_no_rate_once_it_stops():
    node, pairs = EdgeNode(), []
    for step in range(10):
        pairs += node("line", T + 10 * step, {"parts": 20.0 * min(step, 4), "heat": step + 0.5})
    rows, _ = rows_of(pairs, "sparkplug", align=1, join=10**6, counters=["parts"])
    assert [values["parts:rate"] for *_, values in rows] == [None, 2, 2, 2, 2, 2, 0, 0, 0, 0]


def test_a_total_that_is_only_slower_keeps_its_rate_between_its_values():
    pairs = []
    for step in range(13):
        slow = {"kwh_total": 30.0 * step} if step % 4 == 0 else {}
        pairs += telemetry.prometheus("m", T + 10 * step, slow | {"heat": step})
    rows, _ = rows_of(pairs, "prometheus", align=5, join=100, counters=["*_total"])
    assert [values["kwh_total:rate"] for *_, values in rows] == [None] * 4 + [3] * 9


def test_a_sum_of_deltas_that_is_no_longer_sent_has_no_rate():
    pairs = []
    for step in range(6):
        metrics = {"heat": export.Gauge([otlp_point(T + 10 * step, step)])}
        if step < 3:
            metrics["parts"] = export.Sum([otlp_point(T + 10 * step, 20, 10)], DELTA, True)
        pairs.append(("a", otlp_request({"host.name": "a"}, **metrics).SerializeToString()))
    rows, _ = rows_of(pairs, "otlp", align=5, join=1000)
    assert [values["parts:rate"] for *_, values in rows] == [2, 2, 2, 2, 0, 0]


def otlp_sums(temporality, points, **settings):
    """The rates of a sum whose points are (start, end, value), in seconds after T."""
    pairs = []
    for start, end, value in points:
        times = (0 if at is None else (T + at) * 10**9 for at in (start, end))
        data = export.Sum([export.NumberDataPoint({}, *times, value)], temporality, True)
        pairs.append(("a", otlp_request({"host.name": "a"}, hits=data).SerializeToString()))
    rows, causes = rows_of(pairs, "otlp", align=5, **settings)
    assert not causes
    return [values["hits:rate"] for *_, values in rows]


@pytest.mark.parametrize("starts", [[None] * 4, [0, 10, 20, 30]])
def test_otlp_deltas_with_no_span_are_rises_since_the_last(starts):
    points = zip(starts, [0, 10, 20, 30], [7, 50, 0, 20], strict=True)
    assert otlp_sums(DELTA, points) == [None, 5, 0, 2]


@pytest.mark.parametrize("settings", [{}, {"counters": ["hits"]}])
def test_an_otlp_sum_is_a_total_by_its_type_and_its_start_tells_of_a_reset(settings):
    points = [(-99, 0, 10), (-99, 10, 30), (15, 20, 400), (15, 30, 410)]
    assert otlp_sums(CUMULATIVE, points, **settings) == [None, 2, 80, 1]


def sparkplug(kind, second, *metrics, pack=None):
    payload = Payload(timestamp=1000 * (T + second), metrics=metrics)
    if pack:
        payload = Payload(uuid="SPBV1.0_COMPRESSED", body=pack(payload.SerializeToString()))
    return f"spBv1.0/g/N{kind}/n", payload.SerializeToString()


def sparkplug_values(*pairs):
    rows, causes = rows_of(pairs, "sparkplug", align=1, join=10**6)
    return [list(values.values()) for *_, values in rows], causes


def test_a_sparkplug_integer_whose_sign_no_birth_has_told_is_refused():
    data = sparkplug("DATA", 9, {"name": "trim", "int_value": 2**32 - 2})
    assert "has said whether 'trim' has a sign" in sparkplug_values(data)[1][0]
    for datatype, value in ((3, -2), (7, 2**32 - 2)):
        birth = sparkplug("BIRTH", 0, {"name": "trim", "datatype": datatype, "int_value": 1})
        assert sparkplug_values(birth, data) == ([[1], [value]], [])


def test_sparkplug_s_present_outlasts_a_slow_clock_and_stored_values():
    def level(value, **about):
        return {"name": "level", "double_value": value, **about}

    values, causes = sparkplug_values(
        sparkplug("BIRTH", 0, level(1), {"name": "rpm", "double_value": 5}),
        sparkplug("DATA", 3, level(2, timestamp=1000 * (T - 20))),
        sparkplug("DATA", 8, level(99, is_historical=True)),
        sparkplug("DATA", 9, {"name": "rpm", "double_value": 6}),
    )
    assert (values[-1], causes) == ([2, 6], [])


@pytest.mark.parametrize("pack", [zlib.compress, gzip.compress])
def test_a_compressed_sparkplug_payload_is_read_or_refused(pack):
    metric = {"name": "level", "double_value": 4}
    assert sparkplug_values(sparkplug("BIRTH", 0, metric, pack=pack)) == ([[4]], [])
    cut = sparkplug("BIRTH", 0, metric, pack=lambda data: pack(data)[:-9])
    assert "cut short" in sparkplug_values(cut)[1][0]
