"""The value of each thing that people change: as it stands, and putting an earlier one back."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import structs

from siameseduo.errors import InputError
from siameseduo.events.kept import Action
from siameseduo.events.mutes import Mute
from siameseduo.messages.labels import Label, Pin
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.changes.batch import LabelBatch
from siameseduo.model.changes.reviews import restore_review
from siameseduo.model.history_entry import Entry, Subject, Value
from siameseduo.model.labels.receipts import Before
from siameseduo.model.model import Model

# A value, and the readings that it is about, which are too large to note at every change.
Held = tuple[Value | None, Value | None]
_NOTHING: Held = None, None


def value_of(model: Model, subject: Subject, example: KeptExample | None = None) -> Held:
    """`example` is that of a label or a pin."""
    kind, id = subject
    if kind == "pin" and example:
        return {"pinned": example.pinned}, None
    if kind == "label" and example:
        whole = model.whole_of(id)
        value = {"label": example.label, "by": example.labelled_by, "at": example.labelled_at}
        value |= {"pinned": example.pinned, "corrected": bool(whole and id in whole.corrected)}
        return value, {"features": example.features}
    if kind == "range" and (item := model.ranges.items.get(id)):
        value = {"label": item.label, "by": item.by, "at": item.labelled_at, "pinned": item.pinned}
        value |= {"source": item.source, "start": item.start, "end": item.end}
        return value, {"sample": item.sample}
    if kind == "mute" and (mutes := model.mutes.of(id)):
        return {"spans": [[mute.start, mute.end, mute.by] for mute in mutes]}, None
    kept = model.kept.items.get(id)
    if kind == "acknowledgement" and kept:
        given = [[each.time, each.by] for each in kept.actions if each.what == "acknowledged"]
        return {"given": given} if given else None, None
    if kind == "review" and kept and (review := kept.review):
        value = structs.asdict(review) | {"source": kept.event.source, "start": kept.event.since}
        return value | {"end": kept.closed, "at": value.pop("time")}, None
    return _NOTHING


def taught(model: Model, examples: Mapping[str, KeptExample]) -> dict[Subject, Held]:
    """All that people have taught it. The examples of a range or a review go with that."""
    subjects: list[Subject] = [("range", id) for id in model.ranges.items]
    subjects += [("review", id) for id, kept in model.kept.items.items() if kept.review]
    found = {subject: value_of(model, subject) for subject in subjects}
    for id, example in examples.items():
        if (whole := model.whole_of(id)) is None or id in whole.corrected:
            found["label", id] = value_of(model, ("label", id), example)
    return found


def change(subject: Subject, before: Held, after: Held, at: float, by: str | None) -> Entry | None:
    """Its id is left to the caller."""
    if before[0] == after[0]:
        return None
    return Entry(
        "", at, by, *subject, after[0], before[0], before[1] if before[1] != after[1] else None
    )


def changes(
    before: Mapping[Subject, Held], after: Mapping[Subject, Held], command: Entry
) -> Iterator[Entry]:
    for number, subject in enumerate({**before, **after}):
        held = before.get(subject, _NOTHING), after.get(subject, _NOTHING)
        if entry := change(subject, *held, command.at, command.by):
            entry.id, entry.of = f"{command.id}:{number}", command.id if command.undoes else None
            yield entry


def with_earlier(entries: Iterable[Entry], standing: Mapping[Subject, Held]) -> list[Entry]:
    """Headed by an entry for each value that was given before the model kept a history."""
    entries = list(entries)
    first = {subject: held[0] for subject, held in standing.items()}
    first |= {entry.about: entry.before for entry in reversed(entries)}
    earlier = [
        Entry(f"{kind}:{subject}", value["at"], value["by"], kind, subject, value)
        for (kind, subject), value in first.items()
        if value and "at" in value and not value.get("range")
    ]
    return [*sorted(earlier, key=lambda entry: entry.at), *entries]


def restore(
    model: Model, batch: LabelBatch, subject: Subject, held: Held, now: float, by: str | None
) -> None:
    """With who gave it and when. Raises InputError if the thing is gone."""
    (kind, id), (value, readings) = subject, held
    if kind == "label":
        _restore_label(model, batch, id, held, now, by)
    elif kind == "pin" and value:
        batch.apply(Pin(id, model.name, value["pinned"], now))
    elif kind == "mute":
        model.mutes.replace(id, [Mute(id, *span) for span in (value or {}).get("spans", ())])
    elif kind == "range":
        if (item := model.ranges.items.get(id)) is None:
            raise InputError("the range is no longer kept")
        fields = {
            name: given
            for name, given in ((value or {}) | (readings or {})).items()
            if name != "at"
        }
        was = structs.replace(item, labelled_at=value["at"], **fields) if value else None
        batch.restore_range(Before("range", id, now, range=was), max(now, item.given_at), by)
    elif (kept := model.kept.items.get(id)) is None:
        raise InputError("the event is no longer kept")
    elif kind == "review":
        given = value and Action(value["at"], *(value[n] for n in Action.__struct_fields__[1:]))
        batch.take_standing(restore_review(model, id, given or None, now, by))
    elif kind == "acknowledgement":
        others = [each for each in kept.actions if each.what != "acknowledged"]
        wanted = [Action(at, who, "acknowledged") for at, who in (value or {}).get("given", ())]
        kept.actions = sorted([*others, *wanted], key=lambda action: action.time)
        model.kept.put(id, kept)


def _restore_label(
    model: Model, batch: LabelBatch, id: str, held: Held, now: float, by: str | None
) -> None:
    value = held[0] or {"label": None, "by": by, "at": now, "pinned": False, "corrected": False}
    whole = None if value["corrected"] else model.ranges.items.get(id.rpartition("#")[0])
    about = whole.label if whole else value["label"], now, (held[1] or {}).get("features")
    batch.take(Label(id, model.name, *about, "", None, value["by"], value["pinned"], value["at"]))
    batch.mark_corrected(id, value["corrected"])
