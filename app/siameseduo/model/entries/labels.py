"""The journal's entry for what people say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from siameseduo.errors import InputError
from siameseduo.messages.labels import Edit, Instruction, Label, Pin, Undo, change_in
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.changes.batch import LabelBatch
from siameseduo.model.entries.edits import edit
from siameseduo.model.history.recording import Recorder
from siameseduo.model.model import Effects, Model


@dataclass
class Labels:
    """Those that follow each other in the journal. The method trains once for them all."""

    given: Sequence[Instruction]
    archived: Mapping[str, KeptExample] = field(default_factory=dict)  # see `ids_to_look_up`
    # With the examples that the labels may replace, it makes the history too.
    earlier: Mapping[str, KeptExample] | None = None

    def apply_to(self, model: Model, now: float, effects: Effects) -> None:
        batch = LabelBatch(model, now, self.archived, effects.events)
        recorder = None if self.earlier is None else Recorder(model, self.earlier)
        for one in self.given:
            try:
                if recorder:
                    recorder.begin(one)
                if isinstance(one, Edit):
                    edit(model, batch, one)
                else:
                    batch.apply(one)
            except InputError as error:
                effects.refused.append((one, str(error)))
            else:
                effects.kept += [(one, example) for example in batch.kept]
                if recorder:
                    recorder.end(one, batch.kept)
            batch.kept.clear()
        if recorder:
            recorder.finish()
            effects.history += recorder.entries
        batch.train()


def ids_to_look_up(model: Model, given: Sequence[Instruction]) -> set[str]:
    """Of the examples that these are about, and of which the model's log knows too little."""
    ids = set()
    for one in given:
        change, id = change_in(one), None
        if isinstance(change, Pin) or (isinstance(change, Label) and change.features is None):
            id = change.id
        elif isinstance(change, Undo):
            done = model.receipts.items.get(change.edit)
            id = done.before.id if done and done.before and done.before.kind == "label" else None
        if id is not None:
            logged = model.log.items.get(id)
            lacks_giver = logged and logged.status == "labelled" and logged.recorded_at is None
            if logged is None or (lacks_giver and isinstance(one, Edit | Pin)):
                ids.add(id)
    return ids


def ids_replaced(model: Model, given: Sequence[Instruction]) -> set[str]:
    """Of the examples that these may replace, and that the model's log may not have in full."""
    changes = (change for change in map(change_in, given) if isinstance(change, Label | Pin))
    logged = {change.id: model.log.items.get(change.id) for change in changes}
    has_all = model.totals.labels <= model.log.labels
    return {
        id
        for id, own in logged.items()
        if (own.status == "labelled" and own.recorded_at is None if own else not has_all)
    }
