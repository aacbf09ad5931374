"""The journal: all that concerns a model, in one order, on the partition of its owner."""

import zlib
from dataclasses import dataclass

import orjson

from siameseduo.kafka.dead_letters import Headers
from siameseduo.messages.records import Record
from siameseduo.model.storage import FORMAT, check_format

LABEL, REPORT = "label", "report"


def home(model: str, partitions: int) -> int:
    """A model's partition of the journal, of the state and of the examples."""
    return zlib.crc32(model.encode()) % partitions


def headers(kind: str, original: Record | None = None) -> Headers:
    """A label's value is its original bytes; the rest of its record goes here."""
    about: Headers = [("format", str(FORMAT)), ("kind", kind)]
    if original:
        origin = [original.topic, original.partition, original.offset, original.timestamp]
        about += [("origin", orjson.dumps(origin)), ("key", original.key)]
    return about


@dataclass(frozen=True)
class JournalEntry:
    model: str
    kind: str
    record: Record  # for a label, as it was on the labels topic


def read_entry(record: Record) -> JournalEntry:
    about = {name: value or b"" for name, value in record.headers}
    check_format(int(about["format"]), "the journal")
    model, kind = (record.key or b"").decode(), about["kind"].decode()
    if "origin" in about:
        topic, partition, offset, timestamp = orjson.loads(about["origin"])
        record = Record(topic, partition, offset, timestamp, about["key"] or None, record.value)
    return JournalEntry(model, kind, record)
