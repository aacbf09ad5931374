"""Avro, Protobuf and JSON behind Schema Registry's framing."""

import time
from base64 import b64encode
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from uuid import UUID

import orjson
from confluent_kafka.schema_registry import RegisteredSchema, Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError

from siameseduo.errors import InputError, UnavailableError
from siameseduo.messages.formats import connect
from siameseduo.messages.records import parse_json
from siameseduo.settings.input import RegistrySettings
from siameseduo.settings.security import secret_of

if TYPE_CHECKING:
    from siameseduo.messages.formats.protobuf import MessageTypes

_NO_SUCH = (40401, 40402, 40403)  # subject, version and schema
_BY_ID, _BY_GUID = 5, 17  # the length of each framing
_BINARY_KEYS = (8, 16)  # the lengths of a long and of a UUID
# An id that is unknown now may be registered next, so it is soon asked about again.
UNKNOWN_SECONDS, MOST_UNKNOWN = 10.0, 10_000
_UNKNOWN = "Schema Registry does not have the message's schema"


class _NotFoundError(UnavailableError):
    """A plain 404, which may be the registry's, or that of a proxy with nothing behind it."""


@contextmanager
def _asking() -> Iterator[None]:
    """Only the registry's own word that a schema does not exist is held against a message."""
    try:
        yield
    except Exception as error:
        cause = f"Schema Registry does not answer: {error!s:.200}"
        if isinstance(error, SchemaRegistryError) and error.error_code in _NO_SUCH:
            raise InputError(_UNKNOWN) from None
        if isinstance(error, SchemaRegistryError) and error.http_status_code == 404:
            raise _NotFoundError(cause) from error
        raise UnavailableError(cause) from error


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
    """Decodes messages that name their schema by its id in Schema Registry.

    Schemas are fetched once and kept. A schema that does not exist is the message's fault, and
    raises InputError. A registry that does not answer raises UnavailableError, so that the message
    is tried again.
    """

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
            given = {key: it for key, it in options.items() if it is not None}
            # Each caches a schema in the first form that it is asked for.
            self._client, self._compiled = _Client(given), _Client(given)
        except (OSError, ValueError) as error:
            raise InputError(f"setting input.registry: {error}") from error
        self._avro = AvroDeserializer(self._client)
        self._debezium: dict[Schema, Any] = {}  # for each checked Avro schema, Connect's or None
        self._protobuf: dict[int | UUID, MessageTypes] = {}
        self._known: dict[int | UUID, Schema] = {}
        self._unknown: dict[Hashable, float] = {}  # since when, the oldest first

    def decode(self, data: bytes, key_of: str | None = None) -> Any:
        """Decode framed bytes as JSON values. `key_of` is the topic, if `data` is a key."""
        id, start = _framing(data)
        if (schema := self._known.get(id)) is None:
            # Binary keys that only look framed each seem to have an id of their own.
            is_binary = key_of is not None and len(data) in _BINARY_KEYS
            name = (key_of, "bytes", len(data)) if is_binary else (key_of, id)
            schema = self._known[id] = self._unless_unknown(id, name)
        if schema.schema_type == "JSON":
            return parse_json(data[start:])
        if schema.schema_type == "PROTOBUF":
            return self._message_types(id).decode(data[start:])
        if schema.schema_type not in (None, "AVRO"):
            raise InputError(f"the message's schema is {schema.schema_type}, which is not read")
        try:
            if schema not in self._debezium:
                self._check_bounded(schema)
                text = schema.schema_str or ""
                has_types = '"io.debezium.' in text
                self._debezium[schema] = (
                    connect.from_avro(orjson.loads(text), {}) if has_types else None
                )
            if types := self._debezium[schema]:
                return connect.converted(types, _plain(self._avro(data), _bytes_as_connect))
            return _plain(self._avro(data), _as_json)
        except (InputError, UnavailableError):
            raise
        except Exception as error:  # fastavro has no one error for bytes that do not fit
            raise InputError(f"the message does not fit its Avro schema: {error!r:.80}") from None

    def _message_types(self, id: int | UUID) -> "MessageTypes":
        if id not in self._protobuf:
            from siameseduo.messages.formats.protobuf import COMPILED, MessageTypes

            client = self._compiled
            if isinstance(id, UUID):
                schema = client.get_schema_by_guid(str(id), fmt=COMPILED)
            else:
                schema = client.get_schema(id, fmt=COMPILED)
            self._protobuf[id] = MessageTypes(schema, client)
        return self._protobuf[id]

    def _unless_unknown(self, id: int | UUID, name: Hashable) -> Schema:
        """Ask the registry, unless it has lately denied an id under this name."""
        if name in self._unknown and time.monotonic() - self._unknown[name] < UNKNOWN_SECONDS:
            raise InputError(_UNKNOWN)
        self._unknown.pop(name, None)
        try:
            return self._look_up(id)
        except InputError:
            self._unknown[name] = time.monotonic()
            if len(self._unknown) > MOST_UNKNOWN:
                del self._unknown[next(iter(self._unknown))]
            raise

    def _look_up(self, id: int | UUID) -> Schema:
        """A plain 404 counts only if it comes again once the registry is seen to be up."""
        try:
            return self._schema(id)
        except _NotFoundError:
            with _asking():
                self._client.get_schema_types()
        try:
            return self._schema(id)
        except _NotFoundError:
            raise InputError(_UNKNOWN) from None

    def _schema(self, id: int | UUID) -> Schema:
        if isinstance(id, UUID):
            return self._client.get_schema_by_guid(str(id))
        return self._client.get_schema(id)

    def _check_bounded(self, schema: Schema) -> None:
        _check_type(orjson.loads(schema.schema_str or ""), ())
        for each in schema.references or ():
            self._check_bounded(self._client.get_version(each.subject, each.version, True).schema)


def _framing(data: bytes) -> tuple[int | UUID, int]:
    """The schema's id, which is a positive Java int or a GUID, and where the payload starts."""
    if data[0] == 0 and len(data) > _BY_ID:
        if (id := int.from_bytes(data[1:_BY_ID], signed=True)) > 0:
            return id, _BY_ID
    elif data[0] == 1 and len(data) > _BY_GUID:
        return UUID(bytes=data[1:_BY_GUID]), _BY_GUID
    raise InputError("the message has no Schema Registry framing")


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


def _plain(value: object, default: Callable[[object], object]) -> Any:
    return orjson.loads(orjson.dumps(value, default=default))


def _bytes_as_connect(value: object) -> object:
    return b64encode(value).decode() if isinstance(value, bytes) else _as_json(value)


def _as_json(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else repr(value)
