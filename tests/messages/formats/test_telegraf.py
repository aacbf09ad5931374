"""The samples are the output of Telegraf 1.37's own serializers."""

import pytest

from tests.messages.producers import RECORD_TIME, cause, decoded

LINES = (
    b'pump\\ house,asset=pump\\ 7\\,a\\=b,host=gw-1 flow\\ rate=32u,note="a \\"b\\"\nc\\\\",'
    b"rpm=1200i,running=true,temp=71.5,tiny=0.000000001 1700000000250000000\n"
    b"pump\\ house,asset=pump-8,host=gw-1 temp=-3 1700000000250000000\n"
)
METRIC = (
    b'{"fields":{"flow rate":32,"note":"a \\"b\\"\\nc\\\\","rpm":1200,"running":true,"temp":71.5,'
    b'"tiny":1e-9},"name":"pump house","tags":{"asset":"pump 7,a=b","host":"gw-1"},'
    b'"timestamp":1700000000}'
)
BATCH = (
    b'{"metrics":[' + METRIC + b',{"fields":{"temp":-3},"name":"pump house",'
    b'"tags":{"asset":"pump-8","host":"gw-1"},"timestamp":1700000000}]}\n'
)
FIELDS = {
    "flow rate": 32,
    "note": 'a "b"\nc\\',
    "rpm": 1200,
    "running": True,
    "temp": 71.5,
    "tiny": 1e-9,
}


@pytest.mark.parametrize(("value", "seconds"), [(LINES, 1700000000.25), (BATCH, 1700000000)])
def test_a_batch_gives_a_reading_for_each_metric(value, seconds):
    first, second = decoded(value, {"source": "tags.asset", "model": "name"})
    assert (first.model, first.source, first.features) == ("pump house", "pump 7,a=b", FIELDS)
    assert (second.source, second.features) == ("pump-8", {"temp": -3})
    assert first.time == pytest.approx(seconds, abs=1e-6)
    assert first.id != second.id


def test_without_settings_the_source_is_the_tags():
    [reading] = decoded(METRIC, key=b"random")
    assert (reading.source, reading.features) == ("asset=pump 7,a=b,host=gw-1", FIELDS)


def test_comments_blank_lines_and_a_line_without_time_or_tags():
    [reading] = decoded(b"# from the gateway\r\n\r\npump temp=1e3,on=F\r\n", key=b"k")
    assert (reading.source, reading.time) == ("k", RECORD_TIME)
    assert reading.features == {"temp": 1000, "on": False}


def test_line_protocol_is_in_nanoseconds_unless_stated():
    assert decoded(b"pump temp=1 1500")[0].time == 1.5e-6
    assert decoded(b"pump temp=1 1500", {"time_unit": "ms"})[0].time == 1.5


def test_a_prefix_keeps_measurements_with_the_same_field_apart():
    readings = decoded(b"temp value=1\nflow value=2", {"prefix": "name"})
    assert [r.features for r in readings] == [{"temp": {"value": 1}}, {"flow": {"value": 2}}]


@pytest.mark.parametrize("value", [b"pump", b"pump temp=", b"pump temp=hot", b'pump a="open'])
def test_broken_lines(value):
    assert "not line protocol" in cause(value, {"format": "influx"})


def test_a_stated_format_is_the_only_one_taken():
    assert "not JSON" in cause(LINES, {"format": "json"})
    assert "fields" in decoded(METRIC, {"format": "json"})[0].features
