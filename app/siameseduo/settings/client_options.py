"""Options that a user passes to the two Kafka clients, each under that client's own names."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt, SecretStr, field_validator

# The guarantees rest on these, or another setting gives them. Aliases are included.
RESERVED = frozenset(
    {
        "acks",
        "auto.commit.enable",
        "auto.offset.reset",
        "bootstrap.servers",
        "delivery.report.only.error",
        "delivery.timeout.ms",
        "enable.auto.commit",
        "enable.gapless.guarantee",
        "enable.idempotence",
        "enable.partition.eof",
        "group.id",
        "isolation.level",
        "message.max.bytes",
        "message.timeout.ms",
        "metadata.broker.list",
        "partitioner",
        "queue.buffering.max.kbytes",
        "queue.buffering.max.messages",
        "request.required.acks",
        "transaction.timeout.ms",
        "transactional.id",
    }
)


class AiokafkaOptions(BaseModel):
    """The options of `AIOKafkaConsumer`, the worker's consumer, that are safe to change."""

    model_config = ConfigDict(extra="forbid")

    client_id: str | None = None
    client_rack: str | None = None
    connections_max_idle_ms: PositiveInt | None = None
    fetch_max_bytes: PositiveInt | None = None
    fetch_max_wait_ms: PositiveInt | None = None
    fetch_min_bytes: PositiveInt | None = None
    heartbeat_interval_ms: PositiveInt | None = None
    max_partition_fetch_bytes: PositiveInt | None = None
    metadata_max_age_ms: PositiveInt | None = None
    request_timeout_ms: PositiveInt | None = None
    retry_backoff_ms: PositiveInt | None = None


class ClientOptions(BaseModel):
    """The `[client_options]` table. Options that the guarantees rest on are refused."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    librdkafka: dict[str, SecretStr] = {}  # any of them may be a password
    aiokafka: AiokafkaOptions = AiokafkaOptions()

    @field_validator("librdkafka", mode="before")
    @classmethod
    def _by_dotted_name(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return given
        options = dict(_flattened(given))
        if reserved := [name for name in options if name.removeprefix("topic.") in RESERVED]:
            raise ValueError(f"{reserved[0]} cannot be changed")
        return options

    def for_librdkafka(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self.librdkafka.items()}

    def for_aiokafka(self) -> dict[str, Any]:
        return self.aiokafka.model_dump(exclude_none=True)


def _flattened(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """TOML reads `client.rack = "a"` as a table within a table."""
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, str(value).lower() if isinstance(value, int | float) else value
