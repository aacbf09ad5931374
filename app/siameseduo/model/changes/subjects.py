"""The things that people change, with a class for each kind. A new kind is one more class."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar
from zlib import crc32

import msgspec
from msgspec import structs

from siameseduo.errors import InputError
from siameseduo.events.kept import Action, KeptEvent
from siameseduo.events.mutes import Mute
from siameseduo.messages.labels import Change, Label, Pin, RangeLabel
from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.reviews import (
    Acceptance,
    Acknowledgement,
    ExpectedChange,
    Ignoring,
    Move,
    NewMute,
    Review,
)
from siameseduo.model.change_log import LogEntry, Value
from siameseduo.model.changes import reviews
from siameseduo.model.changes.editor import Editor
from siameseduo.model.labels.ranges import StoredRange
from siameseduo.times import format_time

NOTHING = "none"  # the version of what has no value
_TICK = 0.001  # versions are in milliseconds


class Subject(ABC):
    """One thing that people change, such as an example's label or an event's review.

    Its value is plain data, which the change log notes before and after each change. Its version
    follows from the value, so an undo puts the version back too, and a range that relabels its
    examples gives each a new one.
    """

    kind: ClassVar[str]
    message: ClassVar[type]  # the change that is about it
    id_field: ClassVar[str]  # the message's field that names it
    teaches: ClassVar[bool] = False  # whether `model rollback --labels withdraw` takes it back

    def __init__(self, editor: Editor, id: str) -> None:
        self.editor, self.model, self.id = editor, editor.model, id

    @abstractmethod
    def apply(self, change: Any) -> None:
        """Make the change, or raise InputError and leave all as it was."""

    @abstractmethod
    def value(self) -> Value | None: ...

    @abstractmethod
    def restore(self, value: Value | None, details: Value, now: float, by: str | None) -> None:
        """Put an earlier value back, with who gave it. `now` and `by` are those of the undo."""

    @staticmethod
    @abstractmethod
    def text(value: Value) -> str:
        """The value in words, for the history."""

    def details(self) -> Value:
        """What goes with the value, and is too large to note unless a change overwrites it."""
        return {}

    def changed_at(self) -> float:
        """For kinds that refuse a change which was sent before the last one."""
        return 0.0

    def version(self) -> str:
        value = self.value()
        return NOTHING if value is None else f"{crc32(msgspec.json.encode(value)):08x}"

    def next_time(self, given_at: float) -> float:
        """A time at which a change is the later word, whatever its sender's clock says."""
        return max(given_at, self.changed_at() + _TICK)

    def value_from(self, first: Value | None, counting: Sequence[LogEntry]) -> Value | None:
        """What the value would be, had there been only these changes to `first`."""
        return counting[-1].after if counting else first

    def what_stands(self) -> str:
        """For someone whose edit was made on an older version."""
        if not (value := self.value()) or "at" not in value:
            return f"the {self.kind} has changed since you saw it"
        who, when = f" by {value['by']}" if value["by"] else "", format_time(int(value["at"]))
        return f"the {self.kind} has changed: it is now {self._named(value)}, given{who} at {when}"

    def _named(self, value: Value) -> str:
        return self.text(value)

    def _event(self) -> KeptEvent:
        if (kept := self.model.kept.items.get(self.id)) is None:
            raise InputError("the event is no longer kept")
        return kept


class ListSubject(Subject):
    """A subject to which people add items. An undo leaves the items that others added.

    Each item is a list of its facts, and last of who gave it.
    """

    key: ClassVar[str]  # of the list, in the value

    @abstractmethod
    def items(self) -> list[list[Any]]: ...

    @abstractmethod
    def set_items(self, items: list[list[Any]]) -> None: ...

    def value(self) -> Value | None:
        return {self.key: items} if (items := self.items()) else None

    def restore(self, value: Value | None, details: Value, now: float, by: str | None) -> None:
        self.set_items(value[self.key] if value else [])

    def value_from(self, first: Value | None, counting: Sequence[LogEntry]) -> Value | None:
        def by_facts(value: Value | None) -> dict[tuple[Any, ...], list[Any]]:
            return {tuple(item[:-1]): item for item in (value[self.key] if value else ())}

        items = by_facts(first)
        for entry in counting:
            old, new = by_facts(entry.before), by_facts(entry.after)
            items = {key: item for key, item in items.items() if key in new or key not in old}
            items |= {key: item for key, item in new.items() if key not in old}
        return {self.key: list(items.values())} if items else None


class RangeSubject(Subject):
    """The class of a source over a span of time."""

    kind, message, id_field, teaches = "range", RangeLabel, "id", True

    def apply(self, change: RangeLabel) -> None:
        self.editor.take_range(change)

    def value(self) -> Value | None:
        if (item := self.model.ranges.items.get(self.id)) is None:
            return None
        value = {"label": item.label, "by": item.by, "at": item.labelled_at, "pinned": item.pinned}
        return value | {"source": item.source, "start": item.start, "end": item.end}

    def details(self) -> Value:
        item = self.model.ranges.items.get(self.id)
        return {"sample": item.sample, "place": item.place} if item else {}

    def restore(self, value: Value | None, details: Value, now: float, by: str | None) -> None:
        if (item := self.model.ranges.items.get(self.id)) is None:
            raise InputError("the range is no longer kept")
        fields = dict(value or {"label": None, "by": by, "at": now})
        fields["placed_at"], fields["order"] = details.get("place", item.place)
        fields["labelled_at"], fields["sample"] = (
            fields.pop("at"),
            details.get("sample", item.sample),
        )
        new = structs.replace(item, given_at=now, **fields)
        span = new.source, new.start, new.end
        given = RangeLabel(self.id, self.model.name, new.label, now, *span, by)
        self.editor.take_examples(self.model.ranges.replace(given, new), details.get("examples"))
        reviews.review_by_range(self.model, replace(given, by=new.by))

    def changed_at(self) -> float:
        return item.given_at if (item := self.model.ranges.items.get(self.id)) else 0.0

    def version(self) -> str:
        return range_version(self.model.ranges.items.get(self.id))

    @staticmethod
    def text(value: Value) -> str:
        return str(value["label"] or "no label")


class ReviewSubject(Subject):
    """Whether an event was real, with its name and note."""

    kind, message, id_field, teaches = "review", Review, "event", True

    def apply(self, change: Review | Label) -> None:
        if isinstance(change, Label):
            reviews.answer_question(self.model, self._event(), change, self.editor.now)
            return
        name = (self.value() or {}).get("label")
        self.editor.take_examples(reviews.review(self.model, change))
        if self._event().name != name:
            self.editor.events += self.model.events.tell_name(self.id, change.given_at)

    def value(self) -> Value | None:
        if not ((kept := self.model.kept.items.get(self.id)) and kept.review):
            return None
        value = structs.asdict(kept.review) | {"source": kept.event.source, "end": kept.closed}
        value["at"], value["start"] = value.pop("time"), kept.event.since
        return value

    def restore(self, value: Value | None, details: Value, now: float, by: str | None) -> None:
        review = msgspec.convert(value | {"time": value["at"]}, Action) if value else None
        labels = reviews.restore_review(self.model, self._event().event.id, review, now, by)
        self.editor.take_examples(labels, details.get("examples"))

    def changed_at(self) -> float:
        return value["at"] if (value := self.value()) else 0.0

    def version(self) -> str:
        return review_version(self.model.kept.items.get(self.id))

    @staticmethod
    def text(value: Value) -> str:
        return ": ".join(filter(None, (value["what"], value["label"], value["note"])))


class LabelSubject(Subject):
    """The class of one reading: an answer, an example, or one of a range's or an event's."""

    kind, id_field, teaches = "label", "id", True
    message: ClassVar[type] = Label

    def apply(self, change: Label) -> None:
        earlier = self.editor.logged(self.id) if change.features is None else None
        kept = self._take(change)
        if earlier and earlier.label != kept.label:
            self.editor.mark_corrected(self.id, True)

    def value(self) -> Value | None:
        if (example := self.editor.example(self.id)) is None:
            return None
        value = {"label": example.label, "by": example.labelled_by, "at": example.labelled_at}
        return value | {"pinned": example.pinned, "corrected": self.editor.is_corrected(self.id)}

    def details(self) -> Value:
        return {"features": example.features} if (example := self.editor.example(self.id)) else {}

    def restore(self, value: Value | None, details: Value, now: float, by: str | None) -> None:
        if value is None and self.model.kept.asked_as(self.id):
            raise InputError("that answer is a review of an event: take it back there")
        value = value or {"label": None, "by": by, "at": now, "pinned": False, "corrected": False}
        name = value["label"]
        if not value["corrected"]:  # its range may have changed since
            name = self.model.ranges.class_of(self.id, otherwise=name)
        label = Label(self.id, self.model.name, name, now, details.get("features"), by=value["by"])
        self._take(replace(label, pinned=value["pinned"], labelled_at=value["at"]))
        self.editor.mark_corrected(self.id, value["corrected"])

    def changed_at(self) -> float:
        return logged.labelled_at if (logged := self.editor.logged(self.id)) else 0.0

    def version(self) -> str:
        return label_version(self.editor.example(self.id))

    @staticmethod
    def text(value: Value) -> str:
        return str(value["label"] or "no label")

    def _take(self, label: Label) -> KeptExample:
        """A reading's class is also the name of any anomaly that its source then had."""
        kept = self.editor.take(label)
        if kept.source in self.model.events.items and not self.model.whole_of(self.id):
            reviews.review_within(self.model, label, kept.source, kept.timestamp, kept.timestamp)
        return kept

    def _named(self, value: Value) -> str:
        name = "withdrawn, or 'cannot tell'" if value["label"] is None else repr(value["label"])
        return name + ", pinned" * bool(value["pinned"])


class PinSubject(LabelSubject):
    """Whether an example is kept for good. It shares the version of its label."""

    kind, message = "pin", Pin

    def apply(self, change: Label | Pin) -> None:
        self.restore({"pinned": change.pinned}, {}, change.given_at, change.by)

    def value(self) -> Value | None:
        return {"pinned": example.pinned} if (example := self.editor.example(self.id)) else None

    def restore(self, value: Value | None, details: Value, now: float, by: str | None) -> None:
        if (example := self.editor.example(self.id)) is None or example.label is None:
            raise InputError(f"there is no label with id {self.id!r} to pin, or it was withdrawn")
        label = Label(self.id, self.model.name, example.label, now, by=example.labelled_by)
        pinned = bool(value and value["pinned"])
        self.editor.take(replace(label, pinned=pinned, labelled_at=example.labelled_at))

    def what_stands(self) -> str:
        return LabelSubject(self.editor, self.id).what_stands()

    @staticmethod
    def text(value: Value) -> str:
        return "pinned" if value["pinned"] else "not pinned"


class AcknowledgementSubject(ListSubject):
    """Who has said that they are looking at an event, and when."""

    kind, message, id_field, key = "acknowledgement", Acknowledgement, "event", "given"

    def apply(self, change: Acknowledgement) -> None:
        reviews.acknowledge(self.model, change)

    def items(self) -> list[list[Any]]:
        actions = kept.actions if (kept := self.model.kept.items.get(self.id)) else []
        return [[each.time, each.by] for each in actions if each.what == "acknowledged"]

    def set_items(self, items: list[list[Any]]) -> None:
        kept = self._event()
        actions = [each for each in kept.actions if each.what != "acknowledged"]
        actions += [Action(time, by, "acknowledged") for time, by in items]
        kept.actions = sorted(actions, key=lambda action: action.time)
        self.model.kept.put(self.id, kept)

    @staticmethod
    def text(value: Value) -> str:
        return "acknowledged"


class AcceptanceSubject(Subject):
    """Whether someone has accepted what an event's signals do as their new normal."""

    kind, message, id_field = "acceptance", Acceptance, "event"

    def apply(self, change: Acceptance) -> None:
        self.editor.events += self.model.events.accept(self.id, change.given_at)
        self._note(Action(change.given_at, change.by, "accepted", problem=change.problem))

    def value(self) -> Value | None:
        if not ((kept := self.model.kept.items.get(self.id)) and (given := kept.accepted)):
            return None
        return {
            "by": given.by,
            "at": given.time,
            "source": kept.event.source,
            "type": kept.event.type,
        }

    def restore(self, value: Value | None, details: Value, now: float, by: str | None) -> None:
        if value:
            raise InputError("the event has closed: accept the one that is open now")
        self.editor.events += self.model.events.take_back_acceptance(self._event().event.id, now)
        self._note(Action(now, by, "acceptance undone"))

    @staticmethod
    def text(value: Value) -> str:
        return "accepted"

    def _note(self, action: Action) -> None:
        (kept := self._event()).add(action)
        self.model.kept.put(self.id, kept)


class MoveSubject(Subject):
    """The problem that an event is in, which a split or a merge changes."""

    kind, message, id_field = "move", Move, "event"

    def apply(self, change: Move) -> None:
        self.restore({"problem": change.problem, "by_hand": True}, {}, change.given_at, change.by)

    def value(self) -> Value | None:
        kept = self.model.kept.items.get(self.id)
        return {"problem": kept.event.problem, "by_hand": kept.moved} if kept else None

    def restore(self, value: Value | None, details: Value, now: float, by: str | None) -> None:
        assert value is not None
        id = self._event().event.id
        self.editor.events += self.model.events.move(id, value["problem"], now, value["by_hand"])

    @staticmethod
    def text(value: Value) -> str:
        return f"in problem {value['problem']}"


class MuteSubject(ListSubject):
    """The spans of time in which a source, or a pattern of sources, is muted."""

    kind, message, id_field, key = "mute", NewMute, "source", "spans"

    def apply(self, change: NewMute) -> None:
        reviews.mute(self.model, change)

    def items(self) -> list[list[Any]]:
        return [[mute.start, mute.end, mute.by] for mute in self.model.mutes.of(self.id)]

    def set_items(self, items: list[list[Any]]) -> None:
        self.model.mutes.replace(self.id, [Mute(self.id, *span) for span in items])

    def version(self) -> str:
        return " ".join(str(end) for _, end, _ in self.items()) or NOTHING

    @staticmethod
    def text(value: Value) -> str:
        return f"until {_second(max(end for _, end, _ in value['spans']))}"


class ChangeSubject(ListSubject):
    """The deploys and overhauls that have been announced for a source, or a pattern of sources."""

    kind, message, id_field, key = "change", ExpectedChange, "source", "spans"

    def apply(self, change: ExpectedChange) -> None:
        if self.model.schema is None:
            raise InputError(f"there is no model {self.model.name!r} yet")
        if change.end is None:
            self.model.mutes.end(self.id, change.start, change.given_at, is_change=True)
        else:
            span = Mute(self.id, change.start, change.end, change.by, True, change.note)
            self.model.mutes.add(span, change.given_at)

    def items(self) -> list[list[Any]]:
        changes = self.model.mutes.of(self.id, is_change=True)
        return [[each.start, each.end, each.note, each.by] for each in changes]

    def set_items(self, items: list[list[Any]]) -> None:
        changes = [Mute(self.id, start, end, by, True, note) for start, end, note, by in items]
        self.model.mutes.replace(self.id, changes, is_change=True)

    @staticmethod
    def text(value: Value) -> str:
        start, end, note, _ = value["spans"][-1]
        return f"{_second(start)} to {_second(end)}" + f": {note}" * bool(note)


class IgnoringSubject(ListSubject):
    """The signals of one source that people have ruled out."""

    kind, message, id_field, key = "ignoring", Ignoring, "source", "signals"

    def apply(self, change: Ignoring) -> None:
        others = [item for item in self.items() if item[0] != change.signal]
        if not change.ignored and others == self.items():
            raise InputError(f"source {self.id!r} has no ignored signal {change.signal!r}")
        self.set_items([*others, [change.signal, change.by]] if change.ignored else others)

    def items(self) -> list[list[Any]]:
        record = self.model.events.items.get(self.id)
        return [[signal, None] for signal in record.ignored] if record else []

    def set_items(self, items: list[list[Any]]) -> None:
        signals = [signal for signal, _ in items]
        self.editor.events += self.model.events.set_ignored(self.id, signals, self.editor.now)

    @staticmethod
    def text(value: Value) -> str:
        return ", ".join(signal for signal, _ in value["signals"])


# In the order in which an undo puts them back: a range gives reviews, and both give examples.
_CLASSES: tuple[type[Subject], ...] = (
    RangeSubject,
    ReviewSubject,
    LabelSubject,
    PinSubject,
    AcknowledgementSubject,
    AcceptanceSubject,
    MoveSubject,
    MuteSubject,
    ChangeSubject,
    IgnoringSubject,
)
SUBJECTS = {each.kind: each for each in _CLASSES}
_BY_MESSAGE = {each.message: each for each in _CLASSES}


def subject_of(editor: Editor, change: Change) -> Subject:
    """What a change is about. An answer about an event is a review of that."""
    query = change.id if isinstance(change, Label) and change.features is None else None
    if query and (kept := editor.model.kept.asked_as(query)):
        return ReviewSubject(editor, kept.event.id)
    own = _BY_MESSAGE[type(change)]
    return own(editor, getattr(change, own.id_field))


def joint_version(versions: Iterable[str]) -> str:
    """The version of several subjects together. One that has no value leaves it as it is."""
    given = sorted(set(versions) - {NOTHING})
    return f"{crc32(' '.join(given).encode()):08x}" if given[1:] else next(iter(given), NOTHING)


def label_version(example: KeptExample | None) -> str:
    return _milliseconds(example.labelled_at) + "p" * example.pinned if example else NOTHING


def range_version(item: StoredRange | None) -> str:
    return _milliseconds(item.labelled_at) if item and item.label else NOTHING


def review_version(kept: KeptEvent | None) -> str:
    return _milliseconds(kept.review.time) if kept and kept.review and kept.verdict else NOTHING


def _milliseconds(time: float) -> str:
    return str(round(time * 1000))


def _second(time: float) -> str:
    return f"{format_time(int(time))[:19]}Z"
