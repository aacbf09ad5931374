"""Histograms, from the bytes that Prometheus and OpenTelemetry's SDK send to their percentiles."""

import numpy as np
import pytest
from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.sdk.metrics import Histogram, MeterProvider, view
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.resources import Resource

from siameseduo import ActiveLearner
from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.preparation import SourceValues
from siameseduo.storage.packing import pack
from siameseduo.storage.parts import Part
from tests.messages.producers import record
from tests.messages.telemetry import CUMULATIVE, DELTA, prometheus_sample

T = 1_750_000_000
BOUNDS = {"0.1": 0.1, "1": 1, "10": 10, "+Inf": np.inf}
# What a minute adds to each bucket, and the percentiles of that.
QUICK, SLOW = np.array([1000, 2000, 2000, 2000]), np.array([0, 1000, 2000, 2000])
OF_QUICK, OF_SLOW = [0.1, 0.91, 0.982], [1, 9.1, 9.82]


def scrape(minute, counts, **labels):
    labels |= {"instance": "api", "job": "web"}
    pairs = [("wait_bucket", {"le": le}, n) for le, n in zip(BOUNDS, counts, strict=True)]
    pairs.append(("wait_count", {}, counts[-1]))
    return [prometheus_sample(m, labels | own, n, T + 60 * minute)[1] for m, own, n in pairs]


def decode(messages, format):
    records = [record(value, b"api", offset=at) for at, value in enumerate(messages)]
    readings, refusals = ReadingDecoder(InputSettings(format=format)).decode(records)
    assert not refusals
    return readings


def rows_of(messages, format="prometheus", **settings):
    reader = FeatureReader(ModelSettings(align=30, **settings))
    rows, refused = reader.prepared(decode(messages, format), is_last=True)
    assert not (refused or reader.counts["late"])
    return [row.features for row in rows]


def percentiles(row, name="wait_p{}"):
    return [row.get(name.format(each)) for each in (50, 95, 99)]


def test_prometheus_s_buckets_give_the_percentiles_of_each_scrape_in_any_order():
    random, messages = np.random.default_rng(0), []
    totals = [*np.cumsum([QUICK] * 3 + [SLOW, 0 * SLOW, QUICK], 0), SLOW]  # the last, a restart
    for minute, counts in enumerate(totals):
        messages += sorted(scrape(minute, counts, path="/"), key=lambda _: random.random())
    rows, unknown = rows_of(messages), [None] * 3
    expected = [unknown, unknown, OF_QUICK, OF_SLOW, unknown, OF_QUICK, OF_SLOW]
    assert [percentiles(row, "wait_p{}{{path=/}}") for row in rows] == [
        pytest.approx(each) for each in expected
    ]
    assert not any("bucket" in name for row in rows for name in row)


@pytest.mark.parametrize("lost", [[0, 1], [21], [21, 26], [23]])
def test_a_scrape_that_lacks_a_bucket_gives_no_wrong_percentile(lost):
    messages = [each for minute in range(10) for each in scrape(minute, minute * QUICK)]
    rows = rows_of([each for at, each in enumerate(messages) if at not in lost])
    known = [percentiles(row) for row in rows if row.get("wait_p50")]
    assert known == [pytest.approx(OF_QUICK)] * len(known) and rows[-1]["wait_p50"]


def test_long_labels_part_no_histogram_and_the_settings_may_keep_its_buckets_or_drop_them():
    def last_row(labels, **settings):
        messages = [each for n in range(4) for each in scrape(n, n * QUICK, **labels)]
        return rows_of(messages, **settings)[-1]

    long = last_row({"a": "x" * 300})
    assert sorted(v for n, v in long.items() if "_p" in n) == pytest.approx(OF_QUICK)
    assert list(last_row({}, exclude=["*_bucket"])) == ["wait_count"]
    assert "wait_bucket{le=1}" in last_row({}, include=["wait_bucket"])


def test_a_histogram_is_stored_in_the_middle_of_a_scrape():
    messages = [each for minute in range(5) for each in scrape(minute, minute * QUICK)]
    reader, own, rows = FeatureReader(ModelSettings(align=30)), SourceValues(), []
    for reading in decode(messages, "prometheus"):
        rows += reader.prepare([reading], [own], lambda _: [])[0]
        own = Part("values", SourceValues).read(pack(own))
    assert percentiles(rows[-1].features) == pytest.approx(OF_QUICK)


@pytest.mark.parametrize("temporality", [CUMULATIVE, DELTA])
@pytest.mark.parametrize(
    ("buckets", "is_negative"),
    [
        (view.ExplicitBucketHistogramAggregation(np.geomspace(1, 5000, 100).tolist()), False),
        (view.ExponentialBucketHistogramAggregation(), False),
        (view.ExponentialBucketHistogramAggregation(), True),
    ],
)
def test_otlp_s_histograms_give_the_percentiles_of_what_was_observed(
    buckets, is_negative, temporality
):
    random, messages, expected = np.random.default_rng(0), [], []
    reader = InMemoryMetricReader({Histogram: temporality}, {Histogram: buckets})
    provider = MeterProvider([reader], Resource({"host.name": "api"}), shutdown_on_exit=False)
    wait = provider.get_meter("web").create_histogram("wait")
    for minute, median in enumerate([20, 20, 300, 5]):
        for value in (values := random.lognormal(np.log(median), 0.5, 1000)):
            wait.record(value)
        request = encode_metrics(reader.get_metrics_data())
        data = request.resource_metrics[0].scope_metrics[0].metrics[0]
        [point] = getattr(data, data.WhichOneof("data")).data_points
        point.start_time_unix_nano, point.time_unix_nano = 1, (T + 60 * minute) * 10**9
        if is_negative:  # the SDK records nothing negative
            point.negative.CopyFrom(point.positive)
            point.ClearField("positive")
        messages.append(request.SerializeToString())
        expected.append(np.percentile(-values if is_negative else values, [50, 95, 99]))
    found = [percentiles(row, "wait.p{}") for row in rows_of(messages, "otlp")]
    assert found[1:] == [pytest.approx(each, rel=0.06) for each in expected[1:]]


def test_an_otlp_summary_gives_the_percentiles_that_it_has():
    quantiles = [{"quantile": q, "value": 10 * q} for q in (0, 0.5, 0.99)]
    point = {"time_unix_nano": T * 10**9, "count": 9, "quantile_values": quantiles}
    metric = {"name": "wait", "summary": {"data_points": [point]}}
    request = MetricsData(resource_metrics=[{"scope_metrics": [{"metrics": [metric]}]}])
    [row] = rows_of([request.SerializeToString()], "otlp")
    assert percentiles(row, "wait.p{}") == [5, None, 9.9]


def test_a_slow_tenth_pages_and_a_lone_slow_request_of_a_quiet_service_does_not():
    random, counts, messages = np.random.default_rng(0), np.zeros(4), []
    for minute in range(0, 3 * 1440, 5):
        waits = random.lognormal(np.log(0.09), 0.3, random.poisson(40))
        waits[: 1 if minute == 3000 else 4 if 4000 <= minute < 4060 else 0] = 5
        counts += [(waits <= bound).sum() for bound in BOUNDS.values()]
        messages += scrape(minute, counts)
    learner = ActiveLearner(align=30, counters=["*_count"])
    events, _ = learner.watch(decode(messages, "prometheus"))
    [event] = [each for each in events if each.kind == "opened"]
    assert event.signals[0].name in ("wait_p95", "wait_p99")
    assert 4000 <= (event.timestamp - T) / 60 <= 4030
