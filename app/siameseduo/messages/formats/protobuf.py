"""Protobuf whose schema comes from the registry, with no generated code."""

from base64 import b64decode
from io import BytesIO
from typing import Any

# Importing it puts Google's and Confluent's own types in the default pool.
import confluent_kafka.schema_registry.protobuf  # noqa: F401
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from fastavro import schemaless_reader
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from siameseduo.errors import InputError
from siameseduo.limits import NESTING

COMPILED = "serialized"  # the form of a schema that the registry has parsed


class MessageTypes:
    """Decodes the message types that one Protobuf schema declares."""

    def __init__(self, schema: Schema, client: SchemaRegistryClient) -> None:
        self._pool, self._client = descriptor_pool.DescriptorPool(), client
        self._added: set[str] = set()
        try:
            self._file = self._add("the message's own schema", schema)
        except InputError:
            raise
        except (DecodeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"the message's Protobuf schema is unusable: {error!r:.80}") from None

    def decode(self, data: bytes) -> dict[str, Any]:
        """`data` follows the schema's id: which of its messages this is, then the message."""
        stream = BytesIO(data)
        try:
            name = self._name_at(stream)
            kind = message_factory.GetMessageClass(self._pool.FindMessageTypeByName(name))
            return json_format.MessageToDict(
                kind.FromString(stream.read()),
                always_print_fields_with_no_presence=True,  # a 0 is not sent
                preserving_proto_field_name=True,
                descriptor_pool=self._pool,
            )
        except (DecodeError, json_format.Error, EOFError, LookupError, TypeError, ValueError) as e:
            raise InputError(f"the message does not fit its Protobuf schema: {e!r:.80}") from None

    def _name_at(self, stream: BytesIO) -> str:
        def integer() -> Any:
            return schemaless_reader(stream, "long")  # a zigzag varint, as in Avro

        if not 0 <= (depth := integer()) <= NESTING:
            raise ValueError("its message indexes are not there")
        names, among = [self._file.package], self._file.message_type
        for index in [integer() for _ in range(depth)] or [0]:
            if index < 0:
                raise IndexError(index)
            names.append(among[index].name)
            among = among[index].nested_type
        return ".".join(filter(None, names))

    def _add(self, name: str, schema: Schema | None) -> FileDescriptorProto:
        """With all that it imports. One with no schema is built in."""
        if schema is None:
            compiled = descriptor_pool.Default().FindFileByName(name).serialized_pb
        else:
            compiled = b64decode(schema.schema_str or "")
        file = FileDescriptorProto.FromString(compiled)
        file.name = name
        self._added.add(name)
        references = {each.name: each for each in (schema and schema.references) or ()}
        for imported in file.dependency:
            if imported not in self._added:
                found: Any = references.get(imported)
                stored = found and self._client.get_version(
                    found.subject, found.version, True, COMPILED
                )
                self._add(imported, stored.schema if stored else None)
        self._pool.Add(file)
        return file
