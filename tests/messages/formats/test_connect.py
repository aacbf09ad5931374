"""The samples are the output of Apache Kafka 4.1's JsonConverter."""

import json

import pytest

from tests.messages.producers import cause, decoded

VALUE = (
    b'{"schema":{"type":"struct","fields":[{"type":"string","optional":false,"field":"source"},'
    b'{"type":"int64","optional":false,"name":"org.apache.kafka.connect.data.Timestamp",'
    b'"version":1,"field":"taken"},{"type":"int32","optional":false,'
    b'"name":"org.apache.kafka.connect.data.Date","version":1,"field":"day"},{"type":"bytes",'
    b'"optional":false,"name":"org.apache.kafka.connect.data.Decimal","version":1,'
    b'"parameters":{"scale":"2"},"field":"temp"},{"type":"double","optional":true,"field":"flow"},'
    b'{"type":"double","optional":false,"field":"level"},{"type":"boolean","optional":false,'
    b'"field":"running"},{"type":"struct","fields":[{"type":"int32","optional":false,'
    b'"field":"rpm"},{"type":"bytes","optional":true,'
    b'"name":"org.apache.kafka.connect.data.Decimal","version":1,"parameters":{"scale":"1"},'
    b'"field":"load"}],"optional":false,"field":"motor"}],"optional":false,"name":"pump"},'
    b'"payload":{"source":"pump-7","taken":1700000000250,"day":19675,"temp":"5BI=","flow":null,'
    b'"level":"NaN","running":true,"motor":{"rpm":1200,"load":"CA=="}}}'
)
KEY = b'{"schema":{"type":"string","optional":false},"payload":"pump-7"}'


def test_decimals_become_numbers_and_dates_do_not():
    [reading] = decoded(VALUE, {"time": "taken"})
    assert (reading.source, reading.time) == ("pump-7", 1700000000.25)
    assert reading.features == {
        "day": "2023-11-14T00:00:00.000000Z",
        "temp": -71.5,
        "flow": None,
        "level": "NaN",
        "running": True,
        "motor": {"rpm": 1200, "load": 0.8},
    }


@pytest.mark.parametrize("key", [KEY, b"pump-7"])
def test_a_key_is_read_with_or_without_an_envelope(key):
    assert decoded({"schema": None, "payload": {"temp": 1}}, key=key)[0].source == "pump-7"


def test_a_field_that_does_not_fit_costs_the_others_nothing():
    message = json.loads(VALUE)
    message["payload"]["temp"] = "not base64"
    [reading] = decoded(message)
    assert "does not fit its schema" in reading.features.pop("temp")
    assert reading.features.items() < decoded(VALUE)[0].features.items()
    assert "does not fit its schema" in cause(message | {"payload": 7})
    assert "not an envelope" in cause({"temp": 1}, {"format": "connect"})
