"""Which labels a model has taken, so that one that is passed on again is learned only once."""

from hashlib import blake2b

import numpy as np
from msgspec import Struct, field

from siameseduo.learning.method import Bytes
from siameseduo.messages.records import Record, origin
from siameseduo.model.offsets import AppliedOffsets, Offsets
from siameseduo.storage.parts import KeyedParts, Part

_BYTES, _PER_PAGE, _PAGES = 8, 1024, 256


class Fingerprints(Struct):
    prints: Bytes
    highest: Offsets = field(name="marks")


APPLIED = Part("applied/", Fingerprints)


class AppliedLabels(KeyedParts[Fingerprints]):
    """A fingerprint of each record. Offsets will not do: a topic made anew uses them again.

    Of labels older than the fingerprints, only the highest offset of each partition is known.

    >>> applied, label = AppliedLabels(), Record("labels", 0, 7, 1000, None, b"{}")
    >>> applied.add(label)
    >>> applied.has(label), applied.has(Record("labels", 0, 3, 1000, None, b"{}"))
    (True, False)
    """

    def __init__(self) -> None:
        super().__init__(APPLIED)
        self.highest, self.floor = AppliedOffsets(), AppliedOffsets()

    def has(self, record: Record) -> bool:
        mark = _fingerprint(record)
        return any(mark in page.prints.tobytes() for page in self.items.values())

    def may_have(self, record: Record) -> bool:
        return self.floor.covers(_partition(record), record.offset, record.timestamp)

    def add(self, record: Record) -> None:
        self.highest.advance(_partition(record), record.offset, record.timestamp)
        pages = self.items
        last = max(map(int, pages), default=0)
        prints = pages[str(last)].prints.tobytes() if pages else b""
        if len(prints) >= _BYTES * _PER_PAGE:
            last, prints = last + 1, b""
        page = np.frombuffer(prints + _fingerprint(record), np.uint8)
        self.put(str(last), Fingerprints(page, dict(self.highest)))
        if len(pages) > _PAGES:
            self.floor = AppliedOffsets(pages[first := str(last - _PAGES)].highest)
            self.remove(first)


def _partition(record: Record) -> str:
    return f"{record.topic}:{record.partition}"


def _fingerprint(record: Record) -> bytes:
    about = f"{origin(record)}:{record.timestamp}:".encode()
    return blake2b(about + (record.value or b""), digest_size=_BYTES).digest()
