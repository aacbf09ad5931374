"""One line of a model's history."""

from typing import Any, Literal

from msgspec import Struct

from siameseduo.times import format_time

Value = dict[str, Any]
# The first six change one thing, which their subject names, and can be undone.
Kind = Literal[
    "label", "pin", "range", "review", "acknowledgement", "mute", "source", "command", "version"
]
Subject = tuple[Kind, str]
# In the order in which they are put back: a range gives reviews, and both give examples.
RESTORABLE: tuple[Kind, ...] = ("range", "review", "label", "pin", "acknowledgement", "mute")
TEACHING: tuple[Kind, ...] = ("range", "review", "label", "pin", "command")


class Selection(Struct, omit_defaults=True):
    by: str | None = None  # None for anyone, and "" for whoever gave no name
    since: float | None = None
    until: float | None = None
    kinds: tuple[Kind, ...] = ()  # none for all
    after: str | None = None  # the id of an entry

    def takes(self, entry: "Entry") -> bool:
        """But for `after`, which needs the entries' order."""
        return (
            (self.by is None or self.by.casefold() == (entry.by or "").casefold())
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


class Entry(Struct, omit_defaults=True):
    id: str
    at: float
    by: str | None
    kind: Kind
    subject: str
    after: Value | None = None
    before: Value | None = None
    replaced: Value | None = None  # the readings that it had before, if they changed too
    undoes: Selection | None = None
    of: str | None = None  # the undo that put this value back
    lesson: Lesson | None = None

    @property
    def about(self) -> Subject:
        return self.kind, self.subject

    def message(self) -> dict[str, Any]:
        texts = {"value": _text(self.kind, self.after), "before": _text(self.kind, self.before)}
        about = {"id": self.id, "at": format_time(self.at), "by": self.by, "kind": self.kind}
        before_by = (self.before or {}).get("by")
        return about | {"subject": self.subject} | texts | {"before_by": before_by, "of": self.of}


def _text(kind: Kind, value: Value | None) -> str | None:
    if value is None:
        return None
    if kind in ("label", "range"):
        return str(value["label"] or "no class")
    if kind == "pin":
        return "pinned" if value["pinned"] else "not pinned"
    if kind == "review":
        return ": ".join(filter(None, (value["what"], value["label"], value["note"])))
    if kind == "mute":
        return f"until {format_time(int(max(end for _, end, _ in value['spans'])))[:19]}Z"
    return "acknowledged" if kind == "acknowledgement" else str(value["text"])
