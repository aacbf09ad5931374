"""The records of a model's change log. `changes` writes them, and undoes by them.

The whole log lies in the examples topic. The model's state keeps only the latest edits' entries,
in their receipts, so that the worker can undo one without reading the log.
"""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

from siameseduo.limits import EDITS_KEPT
from siameseduo.storage.parts import KeyedParts, Part

Value = dict[str, Any]


class Selection(Struct, omit_defaults=True):
    """The entries that an undo takes back, or that a search finds."""

    by: str | None = None  # None for anyone, and "" for whoever gave no name
    since: float | None = None
    until: float | None = None
    kinds: tuple[str, ...] = ()  # none for all
    after: str | None = None  # only those that follow the entry with this id
    entry: str | None = None  # only the entry with this id

    def takes(self, entry: "LogEntry") -> bool:
        """Whether the entry fits, apart from `after`, which needs the log's order."""
        return (
            self.entry in (None, entry.id)
            and (self.by is None or self.by.casefold() == (entry.by or "").casefold())
            and (self.since is None or entry.at >= self.since)
            and (self.until is None or entry.at < self.until)
            and (not self.kinds or entry.kind in self.kinds)
        )


class Lesson(Struct, omit_defaults=True):
    """What a shadow needs in order to learn and be judged as the live version was."""

    version: int  # the live one's, before it learned this
    examples: list[str]
    question: str | None = None  # its kind, if the model asked it
    position: int = 0
    departure: list[float] = []  # of its reading, if the live version noted one
    # Only where the model did not choose the readings:
    predicted: dict[str, str | None] = {}  # by example
    unit: str | None = None  # examples that share one are a single piece of evidence


class LogEntry(Struct, omit_defaults=True):
    """Who changed what, and its value before and after. An undo is an entry too.

    `kind` is that of a class in `changes.subjects`. Or it is "source", "command" or "version",
    whose entries only have a text, and cannot be undone.
    """

    id: str
    at: float
    by: str | None
    kind: str
    subject: str
    after: Value | None = None
    before: Value | None = None
    replaced: Value | None = None  # what else the change overwrote, such as a range's readings
    undoes: Selection | None = None
    of: str | None = None  # the command whose undo put this value back
    lesson: Lesson | None = None
    problem: str | None = None  # the entries of one action on a whole problem show as one

    @property
    def about(self) -> tuple[str, str]:
        return self.kind, self.subject


class Receipt(Struct):
    """What came of an edit, for the sender who waits to hear it."""

    outcome: Literal["saved", "refused", "stale", "undone"]
    cause: str | None = None
    version: str | None = None  # of the edit's subject, just after
    # Each of its entries, with the version that it made. Empty if it cannot be undone.
    made: list[tuple[LogEntry, str | None]] = []
    order: int = 0


RECEIPT = Part("receipt/", Receipt)


class Receipts(KeyedParts[Receipt]):
    """The receipts of a model's latest edits, by edit id, the oldest first."""

    def __init__(self) -> None:
        super().__init__(RECEIPT)

    def add(self, id: str, receipt: Receipt) -> None:
        receipt.order = 1 + next((last.order for last in reversed(self.items.values())), 0)
        self.items.pop(id, None)
        self.put(id, receipt)
        if len(self.items) > EDITS_KEPT:
            self.remove(next(iter(self.items)))

    def restore(self, parts: Mapping[str, object]) -> None:
        self.items = dict(sorted(RECEIPT.all_in(parts).items(), key=lambda pair: pair[1].order))
