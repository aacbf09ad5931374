import json
import random
from base64 import b64encode
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, header_schema_id_serializer

from siameseduo.errors import UnavailableError
from siameseduo.messages.formats import registry as module
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.settings.input import InputSettings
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
    assert "does not fit its Protobuf schema" in cause(b"\0\0\0\0\x02abc", registry.settings)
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


@pytest.fixture
def decoder(registry, monkeypatch):
    monkeypatch.setattr(module, "UNKNOWN_SECONDS", float("inf"))
    return ReadingDecoder(InputSettings(**registry.settings))


def framed(id, payload=b"abc"):
    return record(b"\0" + id.to_bytes(4) + payload)


@pytest.mark.parametrize("id", [0, 0x8000_0000, 0xFFFF_FFFF])
def test_what_cannot_be_an_id_needs_no_request(registry, decoder, id):
    [(_, text)] = decoder.decode([framed(id)])[1]
    assert ("no Schema Registry framing" in text, registry.requests) == (True, 0)


def test_a_plain_404_from_a_registry_that_is_up_means_an_unknown_schema(registry):
    registry.unknown = {"error_code": 404, "message": "HTTP 404 Not Found"}
    for value in (framed(99).value, b"\1" + b"g" * 20):
        assert "does not have" in cause(value, registry.settings | {"format": "registry"})


def test_a_referenced_schema_that_was_deleted_is_the_messages_fault(registry):
    reference = {"name": "Motor", "subject": "motor", "version": 1}
    schema = json.dumps(avro_record(motor="Motor"))
    registry.add("plant", {"schema": schema, "references": [reference]})
    registry.subjects["motor"] = {"error_code": 40401, "message": "Subject not found"}
    assert "does not have" in cause(framed(1).value, registry.settings)


def test_unknown_ids_are_remembered_but_not_many_nor_for_good(registry, decoder, monkeypatch):
    monkeypatch.setattr(module, "MOST_UNKNOWN", 3)
    assert len(decoder.decode([framed(id) for id in (1, 2, 3) * 50])[1]) == 150
    assert registry.requests == 3
    decoder.decode([framed(4), framed(1)])
    assert registry.requests == 5

    value = registry.serialize(SIMPLE, {"temp": 1.5})  # takes id 1
    monkeypatch.setattr(module, "UNKNOWN_SECONDS", 0)
    assert decoder.decode([record(value)])[0][0].features == {"temp": 1.5}


@pytest.mark.parametrize(
    "key",
    [
        lambda rng: rng.randrange(1 << 24).to_bytes(8),
        lambda rng: rng.randrange(10**14, 10**15).to_bytes(8),
        lambda rng: b"\0" + rng.randbytes(15),
    ],
    ids=["small longs", "large longs", "UUIDs"],
)
def test_binary_keys_that_look_framed_do_not_cost_a_request_each(registry, decoder, key):
    rng, value = random.Random(0), registry.serialize(SIMPLE, {"temp": 1.5})
    keys = [key(rng) for _ in range(200)]
    readings, _ = decoder.decode([record(value, each) for each in keys])
    assert [r.source for r in readings] == [k.decode(errors="backslashreplace") for k in keys]
    assert registry.requests <= 2  # one is for the values' schema

    named = registry.serialize('"string"', "pump-12345")  # as long as a UUID
    [reading], _ = decoder.decode([record(value, named, topic="other")])
    assert (len(named), reading.source) == (16, "pump-12345")
