"""Makes one change to a model, and gives its entries for the change log."""

from dataclasses import replace
from math import inf

from msgspec import structs

from siameseduo.checks.classifier.baselines import Baseline
from siameseduo.errors import InputError
from siameseduo.limits import EDITS_KEPT
from siameseduo.messages.labels import Change, Claim, Edit, Label, NewBaseline, RangeLabel, Undo
from siameseduo.messages.outputs import KeptExample
from siameseduo.messages.reviews import Retirement, Review
from siameseduo.model.change_log import LogEntry, Receipt, Selection
from siameseduo.model.changes.editor import Editor, schema_for
from siameseduo.model.changes.problems import shares_of
from siameseduo.model.changes.reviews import start_afresh
from siameseduo.model.changes.subjects import (
    SUBJECTS,
    ListSubject,
    Subject,
    joint_version,
    subject_of,
)
from siameseduo.model.changes.undo import Snapshot, undo
from siameseduo.model.model import Model

CLAIM_SECONDS = 120
# An entry, with the examples that its change wrote.
Made = tuple[LogEntry, list[KeptExample]]


def make_change(editor: Editor, change: Change, entry_id: str | None) -> list[Made]:
    """Raises InputError if the model refuses it. With no `entry_id`, no entry is made.

    A change to a whole problem has an entry for each of its events.
    """
    if isinstance(change, Claim):
        _claim(editor.model, change, editor.now)
        return []
    if isinstance(change, NewBaseline | Retirement):
        entry = _change_source(editor, change, entry_id or "")
        return [(entry, [])] if entry else []
    made, shares = [], shares_of(editor.model, change)
    for number, share in enumerate(shares):
        subject, first = subject_of(editor, share), len(editor.kept)
        snapshot = Snapshot(subject) if entry_id else None
        query = editor.unanswered(share.id) if snapshot and isinstance(share, Label) else None
        subject.apply(share)
        if snapshot and entry_id:
            entry = snapshot.entry(_numbered(entry_id, number), change.given_at, change.by)
            entry.problem = getattr(share, "problem", None) if shares[1:] else None
            if query:
                entry.replaced = (entry.replaced or {}) | {"query": query}
            made.append((entry, editor.kept[first:]))
    editor.model.totals.labels += isinstance(change, Label | RangeLabel | Review)
    return made


def make_edit(editor: Editor, edit: Edit, entry_id: str) -> list[Made]:
    """Make a change or an undo at most once, and leave a receipt that says what came of it."""
    receipts = editor.model.receipts
    if edit.id in receipts.items:
        return []
    try:
        if isinstance(edit.change, Undo):
            receipt, made = _undo_edit(editor, edit.change, bool(edit.if_version), entry_id)
        else:
            receipt, made = _change_if_unchanged(editor, edit.change, edit.if_version, entry_id)
    except InputError as error:
        receipt, made = Receipt("refused", str(error)), []
    receipts.add(edit.id, receipt)
    return made


def _change_if_unchanged(
    editor: Editor, change: Change, if_version: str | None, entry_id: str
) -> tuple[Receipt, list[Made]]:
    if isinstance(change, Claim | NewBaseline | Retirement):
        return Receipt("saved"), make_change(editor, change, entry_id)
    if if_version is not None:
        # The latest word is the one to name, and this change comes after it.
        shares = shares_of(editor.model, replace(change, given_at=inf))
        subjects = [subject_of(editor, share) for share in shares]
        latest = max(subjects, key=lambda subject: subject.changed_at())
        if if_version != (version := joint_version(each.version() for each in subjects)):
            return Receipt("stale", latest.what_stands(), version), []
        change = replace(change, given_at=latest.next_time(change.given_at))
    made = make_change(editor, change, entry_id)
    kept = [(structs.replace(entry), _subject(editor, entry).version()) for entry, _ in made]
    return Receipt("saved", version=joint_version(each for _, each in kept), made=[*kept]), made


def _undo_edit(
    editor: Editor, given: Undo, was_saved: bool, entry_id: str
) -> tuple[Receipt, list[Made]]:
    """An undo may overtake its edit, which is then never made."""
    receipts = editor.model.receipts
    done = receipts.items.get(given.edit)
    if was_saved and not done:
        raise InputError(f"only the last {EDITS_KEPT} edits can be undone")
    if not (done and done.outcome == "saved"):
        receipts.add(given.edit, Receipt("undone"))
        return Receipt("saved"), []
    if not done.made:
        raise InputError("that cannot be undone")

    made, failures = list[Made](), list[Receipt]()
    for entry, version in done.made:
        subject, entries, first = _subject(editor, entry), [entry], len(editor.kept)
        if version != subject.version():
            if not isinstance(subject, ListSubject):
                failures.append(Receipt("stale", subject.what_stands()))
                continue
            # One entry stands for all that has been added and removed since.
            entries.append(LogEntry("", 0, None, *entry.about, subject.value(), entry.after))
        snapshot, selection = Snapshot(subject), Selection(entry=entry.id)
        stamp = _numbered(entry_id, len(made)), given.given_at, given.by
        if left := undo(editor, entries, LogEntry(*stamp, *entry.about, undoes=selection)).left:
            failures.append(Receipt("refused", left[0][1]))
        else:
            own = structs.replace(snapshot.entry(*stamp), undoes=selection, problem=entry.problem)
            made.append((own, editor.kept[first:]))
    if not made:
        return failures[0], []
    receipts.add(given.edit, Receipt("undone"))
    version = joint_version(_subject(editor, entry).version() for entry, _ in done.made)
    cause = f"left {len(failures)} of its events, since {failures[0].cause}" if failures else None
    return Receipt("saved", cause, version), made


def _subject(editor: Editor, entry: LogEntry) -> Subject:
    return SUBJECTS[entry.kind](editor, entry.subject)


def _numbered(entry_id: str, number: int) -> str:
    return f"{entry_id}/{number}" if number else entry_id


def _claim(model: Model, claim: Claim, now: float) -> None:
    """The first claim on a query holds until it lapses. One that comes too late is no fault."""
    if (logged := model.log.open.get(claim.id)) is None:
        return
    holder = logged.rank.get("opened_by") if logged.rank.get("held_until", 0) > now else None
    if holder in (None, claim.by):
        until = now + CLAIM_SECONDS if claim.held else 0
        logged.rank["opened_by"], logged.rank["held_until"] = claim.by, until
        model.daily.use(logged, now)
        model.log.put(logged.id, logged)


def _change_source(editor: Editor, change: NewBaseline | Retirement, id: str) -> LogEntry | None:
    """Set a source's baseline, or start it afresh, which also closes its events."""
    model, source = editor.model, change.source
    if isinstance(change, Retirement):
        time, reason, text = change.given_at, "retired", "retired"
    elif change.features is None:
        time, reason, text = change.since, "overhaul", "overhauled"
    else:
        schema = schema_for(model, change.features, change.since)
        baseline = Baseline.read({"baseline": change.features, "spread": change.spread}, schema)
        model.baselines.set(source, change.since, baseline.message(model.fix_schema(schema)))
        return None
    editor.events += start_afresh(model, source, time, reason)
    return LogEntry(id, time, change.by, "source", source, {"text": text})
