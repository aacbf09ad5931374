import json
from base64 import b64encode
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, header_schema_id_serializer

from siameseduo.errors import UnavailableError
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.settings import InputSettings
from tests.messages.producers import RegistryServer, avro_record, cause, decoded, record

SIMPLE = avro_record(temp="double")


@pytest.fixture
def registry():
    with RegistryServer() as server:
        server.settings = {"registry": {"url": server.url}}
        yield server


def test_avro_with_logical_types_a_union_and_a_framed_key(registry):
    schema = avro_record(
        timestamp={"type": "long", "logicalType": "timestamp-micros"},
        temp={"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2},
        flow=["null", "float"],
        motor=avro_record("Motor", rpm="int"),
    )
    moment = datetime(2024, 3, 9, 12, tzinfo=UTC)
    value = {"timestamp": moment, "temp": Decimal("-71.50"), "flow": None, "motor": {"rpm": 9}}
    key = registry.serialize('"string"', "pump-7")
    [reading] = decoded(registry.serialize(schema, value), registry.settings, key=key)
    assert (reading.source, reading.time) == ("pump-7", moment.timestamp())
    assert reading.features == {"temp": -71.5, "flow": None, "motor": {"rpm": 9}}


def test_a_schema_id_in_a_header(registry):
    headers, options = [], {"schema.id.serializer": header_schema_id_serializer}
    value = registry.serialize(SIMPLE, {"temp": 1.5}, headers=headers, **options)
    [reading] = decoded(value, registry.settings, headers=headers, key=b"pump-7")
    assert (reading.source, reading.features) == ("pump-7", {"temp": 1.5})


@pytest.mark.parametrize("status", [None, 500, 503, 401, 404])
def test_a_registry_that_is_down_delays_and_never_refuses(registry, status):
    records = [record(registry.serialize(SIMPLE, {"temp": 1.5}))]
    decoder = ReadingDecoder(InputSettings(**registry.settings))
    registry.status = status
    with pytest.raises(UnavailableError):
        decoder.decode(records)
    registry.status = 200
    assert decoder.decode(records)[0][0].features == {"temp": 1.5}
    registry.status = status  # the schema is known by now
    assert decoder.decode(records)[0][0].features == {"temp": 1.5}


def test_going_down_before_a_referenced_schema_is_fetched_also_delays(registry, monkeypatch):
    registry.add("motor", {"schema": json.dumps(avro_record("Motor", rpm="int"))})
    schema = Schema(
        json.dumps(avro_record(motor="Motor")), "AVRO", [SchemaReference("Motor", "motor", 1)]
    )
    value = registry.serialize(schema, {"motor": {"rpm": 9}})
    with monkeypatch.context() as patch:
        patch.setitem(registry.subjects, "motor", {"error_code": 404})
        with pytest.raises(UnavailableError):
            decoded(value, registry.settings)
    assert decoded(value, registry.settings)[0].features == {"motor": {"rpm": 9}}


def test_what_is_the_message_s_own_fault_is_refused(registry):
    value = registry.serialize(SIMPLE, {"temp": 1.5})
    registry.add("other", {"schema": "", "schemaType": "PROTOBUF"})
    assert "does not fit its Avro schema" in cause(value[:-2], registry.settings)
    assert "does not have the message's schema" in cause(b"\0\0\0\0\x63abc", registry.settings)
    assert "PROTOBUF" in cause(b"\0\0\0\0\x02abc", registry.settings)
    assert "no Schema Registry framing" in cause(b"{}", registry.settings | {"format": "registry"})
    assert "input.registry.url" in cause(value)


@pytest.mark.parametrize(
    ("schema", "payload"),
    [
        (avro_record(next=["null", "Reading"]), b"\x02" * 800_000 + b"\0"),
        (avro_record(a={"type": "array", "items": "null"}), b"\xfe" + b"\xff" * 7 + b"\x01\0"),
    ],
    ids=["endless nesting", "endless array"],
)
def test_a_schema_that_lets_a_few_bytes_grow_without_limit_is_refused(registry, schema, payload):
    registry.add("plant", {"schema": json.dumps(schema)})
    assert "without limit" in cause(b"\0\0\0\0\x01" + payload, registry.settings)


@pytest.mark.parametrize("from_file", [False, True])
def test_credentials_are_sent_and_not_shown(registry, from_file, tmp_path):
    (file := tmp_path / "password").write_text("se:cret\r\n", "utf-8-sig")
    password = {"password_file": file} if from_file else {"password": "se:cret"}
    settings = {"registry": {"url": registry.url, "username": "plant"} | password}
    decoded(registry.serialize(SIMPLE, {"temp": 1.5}), settings)
    assert registry.authorization == "Basic " + b64encode(b"plant:se:cret").decode()
    assert "se:cret" not in repr(InputSettings(**settings))
