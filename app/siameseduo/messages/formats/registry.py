"""Avro and JSON behind Schema Registry's framing."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any
from uuid import UUID

import orjson
from confluent_kafka.schema_registry import RegisteredSchema, Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError

from siameseduo.errors import InputError, UnavailableError
from siameseduo.messages.records import parse_json
from siameseduo.messages.settings import RegistrySettings
from siameseduo.secret_files import secret_of

_NO_SUCH_SCHEMA = 40403
_BY_ID, _BY_GUID = 5, 17  # the length of each framing


@contextmanager
def _asking() -> Iterator[None]:
    """Only the registry's own word that a schema does not exist is held against a message."""
    try:
        yield
    except Exception as error:
        if isinstance(error, SchemaRegistryError) and error.error_code == _NO_SUCH_SCHEMA:
            raise InputError("Schema Registry does not have the message's schema") from None
        raise UnavailableError(f"Schema Registry does not answer: {error!s:.200}") from error


class _Client(SchemaRegistryClient):
    """The deserializer makes requests of its own, and theirs must be told from bad bytes too."""

    def get_schema(self, *arguments: Any, **named: Any) -> Schema:
        with _asking():
            return super().get_schema(*arguments, **named)

    def get_schema_by_guid(self, *arguments: Any, **named: Any) -> Schema:
        with _asking():
            return super().get_schema_by_guid(*arguments, **named)

    def get_version(self, *arguments: Any, **named: Any) -> RegisteredSchema:
        with _asking():
            return super().get_version(*arguments, **named)


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        password = secret_of(settings, "password") or ""
        options = {
            "url": settings.url,
            "basic.auth.user.info": settings.username and f"{settings.username}:{password}",
            "ssl.ca.location": settings.ca_file,
            "ssl.certificate.location": settings.certificate_file,
            "ssl.key.location": settings.key_file,
            "timeout": 5,
            "max.retries": 0,  # the caller tries again, for as long as it takes
        }
        try:
            self._client = _Client({key: it for key, it in options.items() if it is not None})
        except (OSError, ValueError) as error:
            raise InputError(f"setting input.registry: {error}") from error
        self._avro = AvroDeserializer(self._client)
        self._bounded: set[Schema] = set()

    def decode(self, data: bytes) -> Any:
        if data[0] == 0 and len(data) > _BY_ID:
            schema, start = self._client.get_schema(int.from_bytes(data[1:_BY_ID])), _BY_ID
        elif data[0] == 1 and len(data) > _BY_GUID:
            guid = str(UUID(bytes=data[1:_BY_GUID]))
            schema, start = self._client.get_schema_by_guid(guid), _BY_GUID
        else:
            raise InputError("the message has no Schema Registry framing")
        if schema.schema_type == "JSON":
            return parse_json(data[start:])
        if schema.schema_type not in (None, "AVRO"):
            raise InputError(
                f"the message is {schema.schema_type}, and only Avro and JSON are read"
            )
        try:
            if schema not in self._bounded:
                self._check_bounded(schema)
                self._bounded.add(schema)
            return orjson.loads(orjson.dumps(self._avro(data), default=_as_json))
        except (InputError, UnavailableError):
            raise
        except Exception as error:  # fastavro has no one error for bytes that do not fit
            raise InputError(f"the message does not fit its Avro schema: {error!r:.80}") from None

    def _check_bounded(self, schema: Schema) -> None:
        _check_type(orjson.loads(schema.schema_str or ""), ())
        for each in schema.references or ():
            self._check_bounded(self._client.get_version(each.subject, each.version, True).schema)


def _check_type(kind: Any, within: tuple[str, ...]) -> bool:
    """Whether an Avro type takes any bytes. fastavro has no limits, so some types are refused."""
    if isinstance(kind, list):
        for branch in kind:
            _check_type(branch, within)
        return True
    if isinstance(kind, str):
        if kind.rpartition(".")[2] in within:
            raise InputError("the message's Avro schema holds itself, so it can nest without limit")
        return kind != "null"
    if kind["type"] == "record":
        inside = (*within, kind["name"].rpartition(".")[2])
        return sum(_check_type(field["type"], inside) for field in kind["fields"]) > 0
    if kind["type"] == "array" and not _check_type(kind["items"], within):
        raise InputError("the message's Avro schema has an array of nothing, without limit")
    return _check_type(kind.get("values", kind["type"]), within)


def _as_json(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else repr(value)
