"""Dead letters: the original key and bytes, with Kafka Connect's error headers."""

from dataclasses import dataclass

from siameseduo.kafka.cluster.clients import VALUE_BYTES
from siameseduo.kafka.cluster.oversize import deflated, inflated, size_of
from siameseduo.messages.records import Record

PREFIX = "__connect.errors."
_CAUSE_LENGTH = 1000
_KEPT_WHEN_CUT = 10_000

Headers = list[tuple[str, str | bytes | None]]


@dataclass(frozen=True)
class DeadLetter:
    """A refused record, as it is written to the dead letters' topic."""

    key: bytes | None
    value: bytes | None
    headers: Headers


@dataclass(frozen=True)
class Letter:
    """A dead letter as it is read back."""

    stored: Record  # on the dead letters' topic
    original: Record
    cause: str
    is_cut: bool


def dead_letter(record: Record, cause: str, stage: str) -> DeadLetter:
    """Make a record's dead letter.

    One that is too large even when compressed is cut, and its headers say where the whole is.
    """
    key, headers = record.key, [each for each in record.headers if not each[0].startswith(PREFIX)]
    value, headers = deflated(key, record.value, headers)
    facts = {
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": record.timestamp,
        "stage": stage,
        "exception.message": cause[:_CAUSE_LENGTH],
    }
    if size_of(key, value, headers) > VALUE_BYTES:
        key, value = (each and each[:_KEPT_WHEN_CUT] for each in (key, record.value))
        headers = []
        facts["truncated"] = "true"
    added = [(PREFIX + name, str(fact).encode(errors="replace")) for name, fact in facts.items()]
    return DeadLetter(key, value, [*headers, *added])


def open_letter(record: Record) -> Letter | None:
    """Read a dead letter back. None for a record that is not one."""
    facts = {
        name.removeprefix(PREFIX): (value or b"").decode(errors="replace")
        for name, value in record.headers
        if name.startswith(PREFIX)
    }
    headers = [header for header in record.headers if not header[0].startswith(PREFIX)]
    try:
        value, headers = inflated(record.value, headers)
        place = facts["topic"], int(facts["partition"]), int(facts["offset"])
        original = Record(*place, int(facts["timestamp"]), record.key, value, headers)
        return Letter(record, original, facts["exception.message"], "truncated" in facts)
    except (KeyError, ValueError):
        return None
