"""The one way to take changes back, for the console's key and for `model undo` alike.

An undo is an entry of the change log, and holds a selection of earlier entries. Those no longer
count, unless a later undo selects the undo. Each subject gets the value that the entries which
still count would have given it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from siameseduo.errors import InputError
from siameseduo.model.change_log import LogEntry, Selection, Value
from siameseduo.model.changes.editor import Editor
from siameseduo.model.changes.subjects import SUBJECTS, ListSubject, Subject

# The kinds of entry that a rollback withdraws. Among commands, only undos can be.
TEACHING = (*(kind for kind, subject in SUBJECTS.items() if subject.teaches), "command")


@dataclass
class Undone:
    """What an undo did."""

    taken_back: list[LogEntry] = field(default_factory=list)
    brought_back: list[LogEntry] = field(default_factory=list)  # by undoing an undo
    left: list[tuple[LogEntry, str]] = field(default_factory=list)  # with the cause
    restored: list[LogEntry] = field(default_factory=list)  # a new entry for each value put back


class Snapshot:
    """A subject as it is before a change, from which the change's entry is made afterwards."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._value, self._details = subject, subject.value(), subject.details()
        subject.editor.overwritten = {}

    def entry(self, id: str, at: float, by: str | None) -> LogEntry:
        subject, details = self._subject, self._subject.details()
        replaced = {name: old for name, old in self._details.items() if old != details.get(name)}
        if examples := {k: v for k, v in subject.editor.overwritten.items() if k != subject.id}:
            replaced["examples"] = examples
        values = subject.value(), self._value, replaced or None
        return LogEntry(id, at, by, subject.kind, subject.id, *values)


def undone_ids(entries: Sequence[LogEntry]) -> set[str]:
    """The ids of the entries that no longer count.

    >>> given = [LogEntry(by, 0, by, "label", "r1") for by in ("day", "night")]
    >>> undo = LogEntry("u1", 1, "chief", "command", "undo", undoes=Selection(by="night"))
    >>> undone_ids([*given, undo])
    {'night'}
    >>> again = LogEntry("u2", 2, "chief", "command", "undo", undoes=Selection(entry="u1"))
    >>> undone_ids([*given, undo, again])
    {'u1'}
    """
    places = {entry.id: place for place, entry in enumerate(entries)}
    ids: set[str] = set()
    selections: list[tuple[Selection, int]] = []  # each with the place that it starts after
    for place, entry in reversed(list(enumerate(entries))):
        can_be_undone = entry.of is None and (entry.undoes or entry.kind in SUBJECTS)
        if can_be_undone and any(start < place and each.takes(entry) for each, start in selections):
            ids.add(entry.id)
        if entry.id in ids or not (selection := entry.undoes):
            continue
        if selection.entry is not None:
            ids.add(selection.entry)
        else:
            start = -1 if selection.after is None else places.get(selection.after, place)
            selections.append((selection, start))
    return ids


def undo(editor: Editor, entries: Sequence[LogEntry], command: LogEntry) -> Undone:
    """Take back those of `entries` that `command` selects. Training is left to the caller."""
    selection, done = command.undoes, Undone()
    assert selection is not None
    were_undone, are_undone = undone_ids(entries), undone_ids([*entries, command])
    timelines: dict[tuple[str, str], list[LogEntry]] = defaultdict(list)
    for entry in entries:
        timelines[entry.about].append(entry)
        is_named = selection.after is None and selection.takes(entry)
        if (entry.id in were_undone) != (entry.id in are_undone):
            (done.taken_back if entry.id in are_undone else done.brought_back).append(entry)
        elif entry.kind in ("command", "source") and is_named and entry.id not in are_undone:
            other_way = "; see `model rollback`" * (entry.kind == "command")
            done.left.append((entry, f"it cannot be undone{other_way}"))

    problems = {each.about: each.problem for each in (*done.taken_back, *done.brought_back)}
    changed = {about for about in problems if about[0] in SUBJECTS}
    for kind, id in sorted(changed, key=lambda about: (list(SUBJECTS).index(about[0]), about[1])):
        subject, timeline = SUBJECTS[kind](editor, id), timelines[kind, id]
        try:
            _check_not_replaced(subject, timeline, were_undone, are_undone)
            entry = _put_back(subject, timeline, are_undone, command)
        except InputError as error:
            newly = (each for each in timeline if each.id in are_undone)
            done.left += [(each, str(error)) for each in newly if each.id not in were_undone]
        else:
            if entry.before != entry.after:
                entry.id, entry.of = f"{command.id}:{len(done.restored)}", command.id
                entry.problem = problems[kind, id]
                done.restored.append(entry)
    editor.events += editor.model.events.follow_reviews(editor.now)
    _update_receipts(editor, {about: timelines[about] for about in changed}, are_undone)
    return done


def _counting(timeline: Sequence[LogEntry], undone: set[str]) -> list[LogEntry]:
    """An undo's own entries only show what it did, and decide nothing."""
    return [each for each in timeline if not (each.of or each.undoes or each.id in undone)]


def _check_not_replaced(
    subject: Subject, timeline: Sequence[LogEntry], were_undone: set[str], are_undone: set[str]
) -> None:
    was, now = (_counting(timeline, undone)[-1:] for undone in (were_undone, are_undone))
    if was == now and not isinstance(subject, ListSubject):
        raise InputError(f"{(now and now[0].by) or 'someone'} has changed it since")


def _put_back(
    subject: Subject, timeline: Sequence[LogEntry], undone: set[str], command: LogEntry
) -> LogEntry:
    snapshot, counting = Snapshot(subject), _counting(timeline, undone)
    value, details = subject.value_from(timeline[0].before, counting), _details(timeline, undone)
    subject.restore(value, details, subject.next_time(command.at), command.by)
    if "query" in details:
        subject.editor.reopen(details["query"])
    return snapshot.entry("", command.at, command.by)


def _details(timeline: Sequence[LogEntry], undone: set[str]) -> Value:
    """What has been overwritten since the last entry that counts, as it was then."""
    last, details = _counting(timeline, undone)[-1:], Value()
    for entry in reversed(timeline):
        if entry in last:
            break
        details |= entry.replaced or {}
    return details


def _update_receipts(
    editor: Editor, timelines: dict[tuple[str, str], list[LogEntry]], undone: set[str]
) -> None:
    """So that undoing a later edit does not bring back a value that has been taken back."""
    receipts = editor.model.receipts
    made = [(id, entry) for id, receipt in receipts.items.items() for entry, _ in receipt.made]
    for id, entry in made:
        timeline = timelines.get(entry.about, [])
        if place := next((n for n, each in enumerate(timeline) if each.id == entry.id), 0):
            subject, earlier = SUBJECTS[entry.kind](editor, entry.subject), timeline[:place]
            before = subject.value_from(earlier[0].before, _counting(earlier, undone))
            if before != entry.before:
                entry.before = before
                entry.replaced = (entry.replaced or {}) | _details(earlier, undone)
                receipts.put(id, receipts.items[id])
