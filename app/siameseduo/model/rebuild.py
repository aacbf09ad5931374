"""Training a model afresh from its kept examples."""

from collections.abc import Sequence
from dataclasses import replace

from siameseduo.errors import InputError
from siameseduo.features.schema import Schema
from siameseduo.messages.labels import Label
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.entries.labels import learn
from siameseduo.model.model import Model
from siameseduo.model.queries.log import Entry

# However many examples there are, they are learned in at most this many steps.
_STEPS = 300


def relearn(model: Model, examples: Sequence[KeptExample], now: float) -> dict[str, str]:
    """Oldest reading first. Gives the cause for each example that could not be used, by id."""
    labels = [
        Label(
            e.id,
            model.name,
            e.label,
            e.labelled_at,
            e.features,
            e.source,
            e.timestamp,
            pinned=e.pinned,
        )
        for e in sorted(examples, key=lambda example: example.timestamp)
    ]
    skipped: dict[str, str] = {}
    size = -(-len(labels) // _STEPS) or 1
    for start in range(0, len(labels), size):
        if model.trainer:  # past their starters, the papers' methods train
            model.tally.readings = max(1, model.tally.readings)
            model.trainer.observe(model.tally.readings, [])
            model.trainer.choose(0, [])
        step = labels[start : start + size]
        skipped |= {step[i].id: cause for i, cause in learn(model, step, now).refused.items()}
    return skipped


def carry_queries(entries: Sequence[Entry], schema: Schema, model: Model) -> None:
    """Unanswered queries, which had `schema`, stay answerable under `model`."""
    for entry in entries:
        if entry.status != "labelled" and model.schema and not model.book.get(entry.id):
            try:
                features = model.schema.vector(schema.features(entry.features))
            except InputError:
                continue
            # Its note was for the method that asked.
            model.book.put(replace(entry, features=features, note=None))
