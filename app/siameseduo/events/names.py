"""An anomaly's name: the one that a person gave it, or else the classifier's if that is sure."""

from collections.abc import Sequence
from dataclasses import replace

from siameseduo.checks.classifier.naming import shared_symptoms
from siameseduo.checks.deviations import Deviations
from siameseduo.events.kept import KeptEvent, KeptEvents
from siameseduo.messages.outputs import Event

_SUREST = 0.99  # since it knows only the faults that it was taught


def named(
    events: KeptEvents, kept: KeptEvent, event: Event, rows: Sequence[Deviations], keep: bool
) -> Event:
    """The event, named by whichever of these moments the classifier is surest of.

    With `keep`, a name that it has stays until the classifier is surer of one.
    """
    unnamed = replace(event, label=None, like=None, note=None, confidence=None, why=None)
    if kept.review and (kept.name or kept.verdict == "false"):
        is_outgrown = kept.verdict == "false" and kept.has_grown
        return unnamed if is_outgrown else replace(unnamed, label=kept.name, note=kept.review.note)
    namer = events.namer()
    sure = [(guess, row) for row in kept.of_onset(rows) if (guess := namer.name(row, event.id))]
    if not sure:
        return event if keep else unnamed
    guess, row = max(sure, key=lambda pair: pair[0].confidence)
    example = events.items[guess.example]
    confidence = min(round(guess.confidence, 2), _SUREST)
    if keep and confidence <= (event.confidence or 0):
        return event
    if example.verdict == "false" and event.severity != "notice":
        return unnamed  # it has outgrown what was dismissed under that name
    kept.like = guess.example
    return replace(
        event,
        label=guess.name,
        like=guess.example,
        note=example.review.note if example.review else None,
        confidence=confidence,
        why=f"{shared_symptoms(row, guess.row)}, as on {example.event.source}",
    )
