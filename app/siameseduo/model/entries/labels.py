"""The journal's entry for what people say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from siameseduo.errors import InputError
from siameseduo.messages.labels import Edit, Instruction, Label, Pin, Undo, change_in
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.changes.editor import Editor
from siameseduo.model.changes.lessons import Lessons
from siameseduo.model.changes.recording import make_change, make_edit
from siameseduo.model.model import Effects, Model


@dataclass
class Labels:
    """Messages that follow each other in the journal. The method trains once for them all."""

    given: Sequence[Instruction]
    archived: Mapping[str, KeptExample] = field(default_factory=dict)  # see `ids_to_look_up`
    entry_ids: Sequence[str] = ()  # for the change log, one for each; none to log nothing

    def apply_to(self, model: Model, now: float, effects: Effects) -> None:
        editor, lessons = Editor(model, now, self.archived), Lessons(model)
        for number, one in enumerate(self.given):
            id, editor.kept = self.entry_ids[number] if self.entry_ids else None, []
            try:
                if isinstance(one, Edit):
                    made = make_edit(editor, one, id or one.id)
                else:
                    made = make_change(editor, one, id)
            except InputError as error:
                effects.refused.append((one, str(error)))
                continue
            effects.kept += [(one, example) for example in editor.kept]
            for entry, kept in made if id else ():
                if entry.before != entry.after or entry.undoes:
                    effects.history.append(entry)
                    if kept:
                        lessons.add(entry, change_in(one), kept)
        effects.events += editor.events
        if model.kept.retaught:
            effects.events += model.events.follow_reviews(now)
            effects.queries += model.withdraw_needless_questions(now)
        lessons.predict()
        editor.train()


def ids_to_look_up(model: Model, given: Sequence[Instruction]) -> set[str]:
    """The examples that these messages may change, and that the model's log lacks in full."""
    ids, has_all = set(), model.totals.labels <= model.log.labels
    for change in map(change_in, given):
        done = model.receipts.items.get(change.edit) if isinstance(change, Undo) else None
        if isinstance(change, Label | Pin):
            id, may_be_new = change.id, isinstance(change, Label) and change.features is not None
        elif done and done.made and (entry := done.made[0][0]).kind in ("label", "pin"):
            id, may_be_new = entry.subject, False
        else:
            continue
        logged = model.log.items.get(id)
        lacks_giver = logged and logged.status == "labelled" and logged.recorded_at is None
        if lacks_giver or (logged is None and not (may_be_new and has_all)):
            ids.add(id)
    return ids
