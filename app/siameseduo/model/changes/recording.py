"""Makes one change to a model, and gives its entry for the change log."""

from dataclasses import replace

from msgspec import structs

from siameseduo.checks.classifier.baselines import Baseline
from siameseduo.errors import InputError
from siameseduo.limits import EDITS_KEPT
from siameseduo.messages.labels import Change, Claim, Edit, Label, NewBaseline, RangeLabel, Undo
from siameseduo.messages.reviews import Retirement, Review
from siameseduo.model.change_log import LogEntry, Receipt, Selection
from siameseduo.model.changes.editor import Editor, schema_for
from siameseduo.model.changes.reviews import start_afresh
from siameseduo.model.changes.subjects import SUBJECTS, ListSubject, subject_of
from siameseduo.model.changes.undo import Snapshot, undo
from siameseduo.model.model import Model

CLAIM_SECONDS = 120


def make_change(editor: Editor, change: Change, entry_id: str | None) -> LogEntry | None:
    """Raises InputError if the model refuses it. With no `entry_id`, no entry is made."""
    model = editor.model
    if isinstance(change, Claim):
        _claim(model, change, editor.now)
        return None
    if isinstance(change, NewBaseline | Retirement):
        return _change_source(editor, change, entry_id or "")
    subject = subject_of(editor, change)
    assert subject is not None
    snapshot = Snapshot(subject) if entry_id else None
    query = editor.unanswered(change.id) if snapshot and isinstance(change, Label) else None
    subject.apply(change)
    model.totals.labels += isinstance(change, Label | RangeLabel | Review)
    if not (snapshot and entry_id):
        return None
    entry = snapshot.entry(entry_id, change.given_at, change.by)
    if query:
        entry.replaced = (entry.replaced or {}) | {"query": query}
    return entry


def make_edit(editor: Editor, edit: Edit, entry_id: str) -> LogEntry | None:
    """Make a change or an undo at most once, and leave a receipt that says what came of it."""
    receipts = editor.model.receipts
    if edit.id in receipts.items:
        return None
    try:
        if isinstance(edit.change, Undo):
            receipt, entry = _undo_edit(editor, edit.change, bool(edit.if_version), entry_id)
        else:
            receipt, entry = _change_if_unchanged(editor, edit.change, edit.if_version, entry_id)
    except InputError as error:
        receipt, entry = Receipt("refused", str(error)), None
    receipts.add(edit.id, receipt)
    return entry


def _change_if_unchanged(
    editor: Editor, change: Change, if_version: str | None, entry_id: str
) -> tuple[Receipt, LogEntry | None]:
    subject = subject_of(editor, change)
    if subject is None or isinstance(change, Claim | NewBaseline):
        return Receipt("saved"), make_change(editor, change, entry_id)
    if if_version is not None:
        if if_version != subject.version():
            return Receipt("stale", subject.what_stands(), subject.version()), None
        change = replace(change, given_at=subject.next_time(change.given_at))
    entry = make_change(editor, change, entry_id)
    assert entry is not None
    return Receipt("saved", version=subject.version(), entry=structs.replace(entry)), entry


def _undo_edit(
    editor: Editor, given: Undo, was_saved: bool, entry_id: str
) -> tuple[Receipt, LogEntry | None]:
    """An undo may overtake its edit, which is then never made."""
    receipts = editor.model.receipts
    done = receipts.items.get(given.edit)
    if was_saved and not done:
        raise InputError(f"only the last {EDITS_KEPT} edits can be undone")
    if not (done and done.outcome == "saved"):
        receipts.add(given.edit, Receipt("undone"))
        return Receipt("saved"), None
    if done.entry is None:
        raise InputError("that cannot be undone")
    subject = SUBJECTS[done.entry.kind](editor, done.entry.subject)
    entries = [done.entry]
    if done.version != subject.version():
        if not isinstance(subject, ListSubject):
            return Receipt("stale", subject.what_stands()), None
        # One entry stands for all that has been added and removed since.
        entries.append(LogEntry("", 0, None, *done.entry.about, subject.value(), done.entry.after))

    snapshot, selection = Snapshot(subject), Selection(entry=done.entry.id)
    command = LogEntry(entry_id, given.given_at, given.by, *done.entry.about, undoes=selection)
    for _, cause in undo(editor, entries, command).left:
        raise InputError(cause)
    receipts.add(given.edit, Receipt("undone"))
    entry = structs.replace(snapshot.entry(entry_id, given.given_at, given.by), undoes=selection)
    return Receipt("saved", version=subject.version()), entry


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
