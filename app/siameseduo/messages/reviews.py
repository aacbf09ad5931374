"""Messages on the labels topic that are about events and sources, not readings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from siameseduo.errors import InputError
from siameseduo.limits import NOTE_LENGTH
from siameseduo.names import class_name, name_text
from siameseduo.times import parse_time


@dataclass(frozen=True, slots=True)
class Review:
    """Whether an event was real, with a name and a note for later ones like it."""

    event: str
    model: str
    verdict: Literal["real", "false"] | None  # None takes it back
    label: str | None
    note: str | None
    by: str | None
    given_at: float
    problem: str | None = None  # if it is about all the events of this
    teaches: bool = True  # the classifier; of a problem's events, not all do


@dataclass(frozen=True, slots=True)
class Acknowledgement:
    """Someone has an event in hand."""

    event: str
    model: str
    by: str
    given_at: float
    problem: str | None = None  # if it is about all the events of this


@dataclass(frozen=True, slots=True)
class NewMute:
    """Some sources are to raise and teach nothing for a while."""

    model: str
    source: str  # or a pattern
    start: float
    end: float | None  # None ends the pattern's mutes that are in force at `start`
    by: str | None
    given_at: float
    can_be_undone: bool = False  # by a key


@dataclass(frozen=True, slots=True)
class Retirement:
    """No more is expected of a source."""

    model: str
    source: str
    by: str
    given_at: float


@dataclass(frozen=True, slots=True)
class Acceptance:
    """What an event's signals now do is their new normal."""

    event: str
    model: str
    by: str | None
    given_at: float
    problem: str | None = None  # if it is about all the events of this


@dataclass(frozen=True, slots=True)
class ExpectedChange:
    """A deploy or an overhaul. The steps that it leaves are accepted without a page."""

    model: str
    source: str  # or a pattern
    start: float
    end: float | None  # None calls off the pattern's changes that are in force at `start`
    note: str | None
    by: str | None
    given_at: float


@dataclass(frozen=True, slots=True)
class Ignoring:
    """One source's signal is to be checked against limits alone, or is to be watched again."""

    model: str
    source: str
    signal: str
    ignored: bool
    by: str | None
    given_at: float


@dataclass(frozen=True, slots=True)
class Regrouping:
    """Some of a problem's events had another cause, or another problem had the same one."""

    problem: str
    model: str
    split: tuple[str, ...]  # the events that leave it, for one new problem
    merge: str | None  # or else the problem whose events join it
    by: str | None
    given_at: float


@dataclass(frozen=True, slots=True)
class Move:
    """One event's share of a regrouping."""

    event: str
    model: str
    problem: str  # the one that it joins
    by: str | None
    given_at: float


AboutEvents = (
    Review
    | Acknowledgement
    | Acceptance
    | Regrouping
    | Move
    | NewMute
    | ExpectedChange
    | Ignoring
    | Retirement
)


def decode_review(message: Mapping[str, Any], model: str, now: float) -> AboutEvents | None:
    """What a message says of an event or a source. None if it is a message of another kind."""

    def text(key: str) -> str:
        if message.get(key) is None:
            raise InputError(f"the message has no {key!r}")
        return name_text(message[key], key)

    # The other kinds may carry fields of their sender's own, with any name.
    is_label = "label" in message and message.keys() & {"id", "features", "from", "to"}
    if is_label or message.keys() & {"opened_by", "released_by", "baseline"}:
        return None
    by = None if message.get("labelled_by") is None else text("labelled_by")
    if len(said := sorted(message.keys() & {"acknowledged_by", "accepted_by", "verdict"})) > 1:
        raise InputError(f"send {said[0]!r} and {said[1]!r} as two messages")
    if message.keys() & {"split", "merge"}:
        return _regrouping(message, text("problem"), model, by, now)
    if said or message.keys() & {"event", "problem"}:
        if None not in (message.get("event"), message.get("problem")):
            raise InputError("give 'event' or 'problem', and not both")
        problem = None if message.get("problem") is None else text("problem")
        id = problem or text("event")
        if "acknowledged_by" in message:
            return Acknowledgement(id, model, text("acknowledged_by"), now, problem)
        if "accepted_by" in message:
            return Acceptance(id, model, text("accepted_by"), now, problem)
        return replace(_review(message, id, model, by, now), problem=problem)
    if "retired_by" in message:
        return Retirement(model, text("source"), text("retired_by"), now)
    if "ignored" in message:
        if not isinstance(message["ignored"], bool):
            raise InputError("'ignored' must be true or false")
        return Ignoring(model, text("source"), text("signal"), message["ignored"], by, now)
    if message.keys() & {"muted_from", "muted_until"}:
        span, is_edit = _span(message, "mute", "muted", now), message.get("edit_id") is not None
        return NewMute(model, text("source"), *span, by, now, is_edit)
    if message.keys() & {"change_from", "change_until"}:
        span = _span(message, "change", "change", now)
        return ExpectedChange(model, text("source"), *span, _note(message), by, now)
    return None


def _review(message: Mapping[str, Any], id: str, model: str, by: str | None, now: float) -> Review:
    verdict, label = message.get("verdict", ""), message.get("label")
    if verdict not in ("real", "false", None):
        raise InputError('\'verdict\' must be "real", "false" or null')
    if verdict is None and label is not None:
        raise InputError("a review that is taken back can have no 'label'")
    name = None if label is None else class_name(label)
    return Review(id, model, verdict, name, _note(message), by, now)


def _regrouping(
    message: Mapping[str, Any], id: str, model: str, by: str | None, now: float
) -> Regrouping:
    split, merge = message.get("split"), message.get("merge")
    if merge is not None and split is None:
        return Regrouping(id, model, (), name_text(merge, "merge"), by, now)
    if merge is not None or not (split and isinstance(split, list)):
        raise InputError("give either 'split', a list of events, or 'merge', another problem")
    return Regrouping(id, model, tuple(name_text(each, "split") for each in split), None, by, now)


def _span(
    message: Mapping[str, Any], what: str, prefix: str, now: float
) -> tuple[float, float | None]:
    """From the fields PREFIX_from, which is now by default, and PREFIX_until."""
    start, end = (
        None if message.get(key) is None else parse_time(message[key], key)
        for key in (f"{prefix}_from", f"{prefix}_until")
    )
    if f"{prefix}_until" not in message:
        raise InputError(f"a {what} needs an end: give '{prefix}_until'")
    start = now if start is None else start
    if end is not None and end <= start:
        raise InputError(f"the {what} ends before it begins")
    return start, end


def _note(message: Mapping[str, Any]) -> str | None:
    note = message.get("note")
    if not (note is None or (isinstance(note, str) and len(note) <= NOTE_LENGTH)):
        raise InputError(f"'note' must be text of at most {NOTE_LENGTH} characters")
    return note
