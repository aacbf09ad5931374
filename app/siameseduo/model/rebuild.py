"""Training a model afresh from its kept examples."""

from collections.abc import Sequence

from siameseduo.messages.labels import Label
from siameseduo.messages.outputs import KeptExample
from siameseduo.model.entries.labels import Labels
from siameseduo.model.model import Model

# However many examples there are, they are learned in at most this many steps.
_STEPS = 300


def relearn(
    model: Model, examples: Sequence[KeptExample], now: float, steps: int = _STEPS
) -> dict[str, str]:
    """Oldest reading first. Gives the cause for each example that could not be used, by id."""
    labels = [
        Label(
            e.id,
            model.name,
            e.label,
            max(e.labelled_at, known.labelled_at)
            if (known := model.log.items.get(e.id))
            else e.labelled_at,
            e.features,
            e.source,
            e.timestamp,
            by=e.labelled_by,
            pinned=e.pinned,
            labelled_at=e.labelled_at,
        )
        for e in sorted(examples, key=lambda example: example.timestamp)
    ]
    skipped: dict[str, str] = {}
    size = -(-len(labels) // steps) or 1
    for start in range(0, len(labels), size):
        if model.live.trainer:  # past their starters, the papers' methods train
            model.totals.readings = max(1, model.totals.readings)
            model.live.trainer.observe(model.totals.readings, [])
            model.live.trainer.choose(0, [])
        step = labels[start : start + size]
        refused = model.apply([Labels(step)], now).refused
        skipped |= {label.id: cause for label, cause in refused if isinstance(label, Label)}
    return skipped
