"""The journal: all that concerns a model, in one order, on the partition of its owner."""

import zlib
from dataclasses import dataclass, replace

import orjson

from siameseduo.kafka.cluster.dead_letters import Headers
from siameseduo.learning.method import State
from siameseduo.messages.labels import (
    Edit,
    Instruction,
    RangeLabel,
    change_in,
    decode_label,
    timed_readings,
)
from siameseduo.messages.records import Record
from siameseduo.storage.packing import FORMAT, check_format

LABEL = "label"


def home(model: str, partitions: int) -> int:
    """A model's partition of the journal, of the state and of the examples."""
    return zlib.crc32(model.encode()) % partitions


def headers(kind: str, original: Record | None = None, sample: State | None = None) -> Headers:
    """A label's value is its original bytes. Its origin goes here, with a range's sample."""
    about: Headers = [("format", str(FORMAT)), ("kind", str(kind))]
    if original:
        origin = [original.topic, original.partition, original.offset, original.timestamp]
        about += [("origin", orjson.dumps(origin)), ("key", original.key)]
    if sample:
        about.append(("sample", orjson.dumps(sample)))
    return about


@dataclass(frozen=True)
class JournalRecord:
    model: str
    kind: str
    record: Record  # for a label, as it was on the labels topic
    sample: bytes | None = None

    def instruction(self) -> Instruction:
        given = decode_label(self.record)
        if not (self.sample and isinstance(span := change_in(given), RangeLabel)):
            return given
        found = orjson.loads(self.sample)
        readings = timed_readings(found["readings"])
        span = replace(span, readings=readings, shortfall=found["shortfall"])
        return replace(given, change=span) if isinstance(given, Edit) else span


def is_label(record: Record) -> bool:
    return ("kind", LABEL.encode()) in record.headers


def read_entry(record: Record) -> JournalRecord:
    about = {name: value or b"" for name, value in record.headers}
    check_format(int(about["format"]), "the journal")
    model, kind = (record.key or b"").decode(), about["kind"].decode()
    if "origin" in about:
        topic, partition, offset, timestamp = orjson.loads(about["origin"])
        record = Record(topic, partition, offset, timestamp, about["key"] or None, record.value)
    return JournalRecord(model, kind, record, about.get("sample"))
