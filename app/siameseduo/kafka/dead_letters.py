"""Dead letters: the original key and bytes, with Kafka Connect's error headers."""

from dataclasses import dataclass

from siameseduo.kafka.clients import RECORD_BYTES
from siameseduo.messages.records import Record

PREFIX = "__connect.errors."
_CAUSE_LENGTH = 1000
_ROOM = RECORD_BYTES - 10_000
_KEPT_WHEN_CUT = 10_000

Headers = list[tuple[str, str | bytes | None]]


@dataclass(frozen=True)
class DeadLetter:
    key: bytes | None
    value: bytes | None
    headers: Headers


def dead_letter(record: Record, cause: str, stage: str) -> DeadLetter:
    """A record too large to send again is cut. Its headers still say where the whole one is."""
    key, value = record.key, record.value
    own: Headers = [header for header in record.headers if not header[0].startswith(PREFIX)]
    size = len(key or b"") + len(value or b"") + sum(len(k) * 4 + len(v or b"") + 8 for k, v in own)
    facts = {
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": record.timestamp,
        "stage": stage,
        "exception.message": cause[:_CAUSE_LENGTH],
    }
    if size > _ROOM:
        key, value, own = key and key[:_KEPT_WHEN_CUT], value and value[:_KEPT_WHEN_CUT], []
        facts["truncated"] = "true"
    added = [(PREFIX + name, str(fact).encode(errors="replace")) for name, fact in facts.items()]
    return DeadLetter(key, value, [*own, *added])
