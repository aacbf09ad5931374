"""What came of each edit, and what it replaced, so that it can be awaited, repeated or undone."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from siameseduo.errors import InputError
from siameseduo.events.kept import Action
from siameseduo.events.mutes import Mute
from siameseduo.limits import EDITS_KEPT
from siameseduo.model.labels.ranges import StoredRange
from siameseduo.model.queries.log import LoggedReading
from siameseduo.storage.parts import KeyedParts, Part

Outcome = Literal["saved", "refused", "stale", "undone"]
Kind = Literal["label", "range", "review", "acknowledgement", "mute", "other"]


class StaleError(InputError):
    """The thing has changed since the person saw it."""


class Replaced(Struct, array_like=True):
    """An example's label, which may have been pinned or confirmed apart from its range."""

    label: str | None
    by: str | None
    recorded_at: float | None
    pinned: bool


class Before(Struct):
    """What an edit replaced. None where there was nothing."""

    kind: Kind
    id: str
    time: float  # of the edit
    logged: LoggedReading | None = None
    corrected: bool = False  # whether the example already differed from its range or event
    range: StoredRange | None = None
    examples: dict[str, Replaced] = {}  # those that a range or a review changed
    review: Action | None = None
    mutes: list[Mute] = []  # those with the pattern


class Receipt(Struct):
    outcome: Outcome
    cause: str | None = None
    version: str | None = None  # of the thing, just after
    before: Before | None = None
    order: int = 0


RECEIPT = Part("receipt/", Receipt)


class Receipts(KeyedParts[Receipt]):
    """The oldest first."""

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
