"""The journal's entry for what people say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from siameseduo.errors import InputError
from siameseduo.messages.labels import Edit, Instruction, Label, Pin, Undo, change_in
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.entries.edits import edit
from siameseduo.model.entries.label_batch import LabelBatch
from siameseduo.model.model import Effects, Model


@dataclass
class Labels:
    """Those that follow each other in the journal. The method trains once for them all."""

    given: Sequence[Instruction]
    archived: Mapping[str, KeptExample] = field(default_factory=dict)  # see `ids_to_look_up`

    def apply_to(self, model: Model, now: float, effects: Effects) -> None:
        batch = LabelBatch(model, now, self.archived, effects.events)
        for one in self.given:
            try:
                if isinstance(one, Edit):
                    edit(model, batch, one)
                else:
                    batch.apply(one)
            except InputError as error:
                effects.refused.append((one, str(error)))
            else:
                effects.kept += [(one, example) for example in batch.kept]
            batch.kept.clear()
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
