"""The change log as people read it, and the entries for what changed outside the journal."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from siameseduo.messages.outputs import KeptExample
from siameseduo.model.change_log import LogEntry, Value
from siameseduo.model.changes.editor import Editor
from siameseduo.model.changes.subjects import SUBJECTS
from siameseduo.model.model import Model
from siameseduo.times import format_time

KINDS = (*SUBJECTS, "source", "command", "version")
# By kind and id, each subject's value and details.
Taught = dict[tuple[str, str], tuple[Value | None, Value]]


def actions_in(entries: Iterable[LogEntry]) -> list[list[LogEntry]]:
    """Each entry by itself, but for those of one action on a whole problem."""
    runs = groupby(entries, lambda e: (e.problem, e.at, e.by, e.kind, e.of) if e.problem else e.id)
    return [list(run) for _, run in runs]


def action_shown(action: Sequence[LogEntry]) -> dict[str, Any]:
    """An action as the API and the command line give it."""
    entry, subject = action[0], SUBJECTS.get(action[0].kind)
    after, before = (
        value and (subject.text(value) if subject else value["text"])
        for value in (entry.after, entry.before)
    )
    if entry.kind in ("label", "range") and entry.after and entry.after["label"] is None:
        had_one = bool(entry.before and entry.before["label"])
        after = (
            "no label" if entry.undoes or entry.of else "withdrawn" if had_one else "cannot tell"
        )
    return {
        "id": entry.id,
        "at": format_time(entry.at),
        "by": entry.by,
        "kind": entry.kind,
        "subject": entry.problem or entry.subject,
        "events": len(action) if entry.problem else None,
        "value": after,
        "before": before,
        "before_by": (entry.before or {}).get("by"),
        "of": entry.id if subject and entry.undoes else entry.of,
    }


def taught(model: Model, examples: Mapping[str, KeptExample]) -> Taught:
    """All that people have taught a model. The examples of a range or a review go with that."""
    editor = Editor(model, 0, examples)
    names = [("range", id) for id in model.ranges.items]
    names += [("review", id) for id, kept in model.kept.items.items() if kept.review]
    names += [("label", id) for id in examples if not model.whole_of(id) or editor.is_corrected(id)]
    subjects = (SUBJECTS[kind](editor, id) for kind, id in names)
    return {(each.kind, each.id): (each.value(), each.details()) for each in subjects}


def differences(before: Taught, after: Taught, command: LogEntry) -> Iterator[LogEntry]:
    """An entry for each value that a command, such as an import, has changed."""
    for number, about in enumerate(before | after):
        old, old_details = before.get(about, (None, {}))
        new, new_details = after.get(about, (None, {}))
        if old != new:
            replaced = old_details if old_details != new_details else None
            id = f"{command.id}:{number}"
            yield LogEntry(id, command.at, command.by, *about, new, old, replaced or None)


def with_earlier(entries: Iterable[LogEntry], standing: Taught) -> list[LogEntry]:
    """The log, headed by an entry for each value that was given before the model kept one."""
    entries = list(entries)
    first = {about: value for about, (value, _) in standing.items()}
    first |= {entry.about: entry.before for entry in reversed(entries)}
    earlier = [
        LogEntry(f"{kind}:{id}", value["at"], value["by"], kind, id, value)
        for (kind, id), value in first.items()
        if value and "at" in value and not value.get("range")
    ]
    return [*sorted(earlier, key=lambda entry: entry.at), *entries]


def changed_since(
    entries: Sequence[LogEntry], messages: Iterable[Value], spelling: Callable[[str], str]
) -> set[str]:
    """The ids of the labels and ranges that were given before, and then corrected or withdrawn.

    To send those again would revert someone's later word. A message that says something new is
    itself a correction. `spelling` gives the name under which a class counts now.
    """
    values: dict[tuple[str, str], list[Value]] = defaultdict(list)  # each subject's, in turn
    for entry in entries:
        own = values["label" if entry.kind == "pin" else entry.kind, entry.subject]
        own.append((own[-1] if own and entry.kind == "pin" else {}) | (entry.after or {}))

    def agree(message: Value, value: Value) -> bool:
        if not value.get("label") or spelling(value["label"]) != spelling(message["label"]):
            return False
        span = [format_time(value[end]) for end in ("start", "end") if end in value]
        is_same_span = span == [message[end] for end in ("from", "to") if end in message]
        return is_same_span and message.get("pinned", value["pinned"]) == value["pinned"]

    ids = set()
    for message in messages:
        given = values.get(("range" if "from" in message else "label", message["id"]), [])
        if not given or agree(message, given[-1]):
            continue
        if not given[-1].get("label") or any(agree(message, value) for value in given):
            ids.add(message["id"])
    return ids
