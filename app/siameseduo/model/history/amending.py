"""Carries out an undo on a model's records. Its learner is left to the caller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from siameseduo.errors import InputError
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.changes.batch import LabelBatch
from siameseduo.model.history.undoing import UndoPlan, plan_undo
from siameseduo.model.history.values import changes, restore, taught, value_of, with_earlier
from siameseduo.model.history_entry import Entry
from siameseduo.model.model import Model

_TICK = 0.001


@dataclass
class Amendment:
    plan: UndoPlan
    examples: dict[str, KeptExample]  # those that changed
    entries: list[Entry]
    parts: dict[str, bytes | None] = field(default_factory=dict)

    def teaches(self, earlier: Mapping[str, KeptExample]) -> bool:
        return any(earlier.get(id) != example for id, example in self.examples.items())


def amend(
    model: Model, examples: Mapping[str, KeptExample], entries: Sequence[Entry], undo: Entry
) -> Amendment:
    plan = plan_undo(with_earlier(entries, taught(model, examples)), undo)
    before = {each: value_of(model, each, examples.get(each[1])) for each in plan.targets}
    batch = LabelBatch(model, undo.at, examples, [])
    for subject, held in plan.targets.items():
        try:
            restore(
                model, batch, subject, held, max(undo.at, plan.latest[subject] + _TICK), undo.by
            )
        except InputError as error:
            plan.left += [(each, str(error)) for each in plan.taken_back if each.about == subject]
    changed = {example.id: example for example in batch.kept}
    after = {
        each: value_of(model, each, changed.get(each[1]) or examples.get(each[1]))
        for each in before
    }
    return Amendment(plan, changed, list(changes(before, after, undo)))
