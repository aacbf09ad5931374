"""Edits: instructions that are made only on the version that was seen, and can be undone."""

from copy import deepcopy
from dataclasses import replace

from siameseduo.errors import InputError
from siameseduo.limits import EDITS_KEPT
from siameseduo.messages.labels import Edit, Label, Pin, RangeLabel, Undo
from siameseduo.messages.reviews import Acknowledgement, NewMute, Review
from siameseduo.model.changes.batch import LabelBatch
from siameseduo.model.changes.reviews import restore_review
from siameseduo.model.labels import versions
from siameseduo.model.labels.receipts import Before, Receipt, StaleError
from siameseduo.model.model import Model
from siameseduo.times import format_time

_TICK = 0.001  # versions are in milliseconds


def edit(model: Model, batch: LabelBatch, given: Edit) -> None:
    """One that comes again, or after its undo, changes nothing."""
    if given.id in model.receipts.items:
        return
    try:
        if isinstance(given.change, Undo):
            receipt = _undo(model, batch, given.change, was_saved=bool(given.if_version))
        else:
            receipt = _change(model, batch, given)
    except InputError as error:
        receipt = Receipt("refused", str(error))
        if isinstance(error, StaleError):
            receipt.outcome = "stale"
            if not isinstance(given.change, Undo):
                receipt.version = _version(model, batch, _before(model, batch, given))
    model.receipts.add(given.id, receipt)


def _change(model: Model, batch: LabelBatch, given: Edit) -> Receipt:
    change, before = given.change, _before(model, batch, given)
    if given.if_version not in (None, _version(model, batch, before)):
        raise StaleError(_what_stands(model, batch, before))
    if given.if_version and isinstance(change, Label | RangeLabel | Review | Pin):
        change = replace(change, given_at=_next_time(model, batch, before, change.given_at))
    assert not isinstance(change, Undo)
    batch.replaced = before.examples
    batch.apply(change)
    batch.replaced = {}
    return Receipt("saved", version=_version(model, batch, before), before=before)


def _before(model: Model, batch: LabelBatch, given: Edit) -> Before:
    change = given.change
    if isinstance(change, Label | Pin):
        near_miss, logged = model.kept.asked_as(change.id), deepcopy(batch.logged(change.id))
        review = near_miss.review if near_miss else None
        corrected = batch.is_corrected(change.id)
        return Before("label", change.id, change.given_at, logged, corrected, review=review)
    if isinstance(change, RangeLabel):
        item = deepcopy(model.ranges.items.get(change.id))
        return Before("range", change.id, change.given_at, range=item)
    if isinstance(change, Review):
        kept = model.kept.items.get(change.event)
        return Before("review", change.event, change.given_at, review=kept.review if kept else None)
    if isinstance(change, Acknowledgement):
        return Before("acknowledgement", change.event, change.given_at)
    if isinstance(change, NewMute):
        return Before("mute", change.source, change.given_at, mutes=model.mutes.of(change.source))
    return Before("other", "", 0)


def _undo(model: Model, batch: LabelBatch, given: Undo, was_saved: bool) -> Receipt:
    """It may overtake its edit, which is then never made."""
    done = model.receipts.items.get(given.edit)
    if was_saved and not done:
        raise InputError(f"only the last {EDITS_KEPT} edits can be undone")
    if not (done and done.outcome == "saved"):
        model.receipts.add(given.edit, Receipt("undone"))
        return Receipt("saved")
    if (before := done.before) is None or before.kind == "other":
        raise InputError("that cannot be undone")
    if done.version != _version(model, batch, before):
        raise StaleError(_what_stands(model, batch, before))
    now = _next_time(model, batch, before, given.given_at)
    if before.kind == "label":
        batch.restore_label(before, now, given.by)
    elif before.kind == "range":
        batch.restore_range(before, now, given.by)
    elif before.kind == "review":
        labels = restore_review(model, before.id, before.review, now, given.by)
        batch.restore_standing(labels, before)
    elif before.kind == "mute":
        model.mutes.replace(before.id, before.mutes)
    elif kept := model.kept.items.get(before.id):
        kept.actions = [
            a for a in kept.actions if (a.what, a.time) != ("acknowledged", before.time)
        ]
        model.kept.put(before.id, kept)
    model.receipts.add(given.edit, Receipt("undone"))
    return Receipt("saved", version=_version(model, batch, before))


def _version(model: Model, batch: LabelBatch, of: Before) -> str | None:
    if of.kind == "label":
        return versions.logged_version(batch.logged(of.id))
    if of.kind == "range":
        return versions.range_version(model.ranges.items.get(of.id))
    if of.kind == "review":
        return versions.review_version(model.kept.items.get(of.id))
    if of.kind == "mute":
        return " ".join(str(mute.end) for mute in model.mutes.of(of.id))
    return None


def _next_time(model: Model, batch: LabelBatch, of: Before, given_at: float) -> float:
    """An edit of the present version is the later word, whatever its sender's clock says."""
    times = []
    if of.kind == "label" and (logged := batch.logged(of.id)):
        times.append(logged.labelled_at)
    if of.kind == "range" and (item := model.ranges.items.get(of.id)):
        times.append(item.given_at)
    if (kept := model.kept.asked_as(of.id) or model.kept.items.get(of.id)) and kept.review:
        times.append(kept.review.time)
    return max([given_at, *(time + _TICK for time in times)])


def _what_stands(model: Model, batch: LabelBatch, of: Before) -> str:
    if of.kind == "label" and (logged := batch.logged(of.id)) and logged.status == "labelled":
        what = "withdrawn, or 'cannot tell'" if logged.label is None else repr(logged.label)
        what += ", pinned" if logged.pinned else ""
        by, time = logged.by, logged.recorded_at or logged.labelled_at
    elif of.kind == "range" and (item := model.ranges.items.get(of.id)):
        what, by, time = repr(item.label) if item.label else "withdrawn", item.by, item.labelled_at
    elif of.kind == "review" and (kept := model.kept.items.get(of.id)) and (review := kept.review):
        what = review.what + (f", named {review.label!r}" if review.label else "")
        by, time = review.by, review.time
    else:
        return f"the {of.kind} has changed since you saw it"
    who = f" by {by}" if by else ""
    return f"the {of.kind} has changed: it is now {what}, given{who} at {format_time(int(time))}"
