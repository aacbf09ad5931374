"""One reading as each kind of producer would send it, and a Schema Registry on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit
from uuid import UUID

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2

from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.settings.input import InputSettings
from siameseduo.times import format_time

RECORD_TIME = 1_600_000_000


def record(value, key=None, headers=(), topic="plant", partition=0, offset=7):
    value = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
    return Record(topic, partition, offset, RECORD_TIME * 1000, key, value, headers)


def decoded(value, settings=None, **around):
    readings, refusals = ReadingDecoder(InputSettings(**settings or {})).decode(
        [record(value, **around)]
    )
    assert not refusals, refusals[0][1]
    return readings


def cause(value, settings=None, **around):
    readings, refusals = ReadingDecoder(InputSettings(**settings or {})).decode(
        [record(value, **around)]
    )
    assert not readings
    [(_, text)] = refusals
    return text


class RegistryServer:
    """The few routes of the registry's REST interface that its client uses."""

    def __init__(self):
        self.schemas, self.subjects = [], {}
        self.status = 200  # anything else answers every request; None hangs up
        self.authorization, self.requests = None, 0
        self.unknown = {"error_code": 40403, "message": "Schema not found"}
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                owner.authorization = self.headers["Authorization"]
                owner.requests += 1
                self.answer(owner.find(urlsplit(self.path).path.split("/")[1:]))

            def do_POST(self):
                schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.answer(owner.add(self.path.split("/")[2], schema))

            def answer(self, body):
                if owner.status is None:
                    return
                status = 404 if "error_code" in body else 200
                if owner.status != 200:
                    status, body = owner.status, {"error_code": owner.status, "message": "no"}
                self.send_response(status)
                self.send_header("Content-Length", str(len(text := json.dumps(body).encode())))
                self.end_headers()
                self.wfile.write(text)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.client = SchemaRegistryClient({"url": self.url})

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def add(self, subject, schema):
        id = len(self.schemas) + 1
        self.schemas.append(schema | {"id": id, "guid": str(UUID(int=id))})
        self.subjects[subject] = self.schemas[-1] | {"subject": subject, "version": 1}
        return self.subjects[subject]

    def find(self, path):
        if path[0] == "subjects":
            return self.subjects[path[1]]
        if path == ["schemas", "types"]:
            return ["AVRO", "JSON"]
        if path[1] == "ids" and int(path[2]) >= 2**31:  # no Java int, so no route matches
            return {"error_code": 404, "message": "HTTP 404 Not Found"}
        fitting = (each for each in self.schemas if path[-1] in (str(each["id"]), each["guid"]))
        return next(fitting, self.unknown)

    def serialize(self, schema, value, kind=AvroSerializer, headers=None, **options):
        schema = json.dumps(schema) if isinstance(schema, dict) else schema
        options = {"subject.name.strategy": lambda context, name: "plant-value"} | options
        serializer = kind(schema_registry_client=self.client, schema_str=schema, conf=options)
        return serializer(value, SerializationContext("plant", MessageField.VALUE, headers))


def protobuf_type(**fields):
    """A message class, as `protoc` would make it. Its `taken` is a timestamp."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="plant.proto", package="plant", syntax="proto3")
    file.dependency.append("google/protobuf/timestamp.proto")
    file.message_type.add(name="Unused")
    message = file.message_type.add(name="Plant").nested_type.add(name="Reading")
    for number, (name, kind) in enumerate(fields.items(), 2):
        message.field.add(name=name, number=number, type=getattr(kinds, f"TYPE_{kind.upper()}"))
    message.field.add(name="taken", number=1, type_name=".google.protobuf.Timestamp")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("plant.Plant.Reading"))


def protobuf_serializer(registry, kind):
    options = {"subject.name.strategy": lambda context, name: "plant-value"}
    serializer = ProtobufSerializer(kind, registry.client, options)
    return lambda message: serializer(message, SerializationContext("plant", MessageField.VALUE))


def avro_record(name="Reading", **types):
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


def every_format(registry, source, seconds, features):
    """By name: the settings of a topic, and the reading as its producer writes it."""
    time, present = format_time(seconds), {k: v for k, v in features.items() if v is not None}
    flat = {"source": source, "timestamp": time, **features}
    texts = {name: "" if value is None else str(value) for name, value in features.items()}
    metric = {"name": "pump", "tags": {"source": source}, "fields": present, "timestamp": seconds}
    fields = ",".join(f"{name}={value!r}" for name, value in present.items())
    connect = [
        {"field": "source", "type": "string"},
        {"field": "timestamp", "type": "int64", "name": "org.apache.kafka.connect.data.Timestamp"},
        *({"field": name, "type": "double", "optional": True} for name in features),
    ]
    avro = avro_record(
        source="string",
        timestamp={"type": "long", "logicalType": "timestamp-millis"},
        **{name: ["null", "double"] for name in features},
    )
    in_millis = flat | {"timestamp": seconds * 1000}
    nested = {"source": "meta.asset", "time": "meta.at", "time_unit": "ms", "features": "data"}
    formats = {
        "plain": ({}, {"source": source, "timestamp": time, "features": features}),
        "flat": ({}, dict(reversed(flat.items()))),
        "nested": (nested, {"meta": {"asset": source, "at": seconds * 1000}, "data": texts}),
        "array": (
            {"readings": "batch"},
            {"source": source, "batch": [{"timestamp": time, **present}]},
        ),
        "influx": ({}, f"pump,source={source} {fields} {seconds * 10**9}\n".encode()),
        "telegraf-json": ({}, metric),
        "connect": ({}, {"schema": {"type": "struct", "fields": connect}, "payload": in_millis}),
        "avro": ({"format": "registry"}, registry.serialize(avro, in_millis)),
        "json-schema": (
            {"format": "registry"},
            registry.serialize({"title": "Reading", "type": "object"}, flat, JSONSerializer),
        ),
    }
    return {name: (layout, record(value).value) for name, (layout, value) in formats.items()}
