"""Past labels, with how far the model now doubts each."""

from collections import Counter

import numpy as np

from siameseduo.console.api import asks, replies
from siameseduo.console.state.archive import Archive, Held
from siameseduo.console.state.view import View
from siameseduo.model.methods import method_for, with_identity
from siameseduo.model.parts import WEIGHTS
from siameseduo.settings import Settings
from siameseduo.times import format_times


def search(
    settings: Settings, view: View, archive: Archive, ask: asks.ExampleSearch
) -> replies.Examples:
    held = list(archive.examples().values())[::-1]
    opinions = archive.opinions.get(
        lambda: _opinions(settings, view, ask.model, held),
        key=(view.heading(ask.model).version, len(held)),
    )

    def doubt(each: Held) -> float | None:
        chance = opinions.get(each.example.id, {}).get(each.example.label or "")
        return None if chance is None else 1 - chance

    times, asked = (
        format_times([each.example.timestamp for each in held]),
        view.open_queries(ask.model),
    )
    found = [
        each
        for each, time in zip(held, times, strict=True)
        if ((e := each.example).pinned or not ask.pinned)
        and (e.label or e.id not in asked)
        and ask.overlaps(e.timestamp, e.timestamp)
        and (
            not ask.search
            or ask.finds(e.id, e.label, e.source, e.labelled_by, time, ask.local(e.timestamp))
        )
    ]
    if ask.order == "doubt":
        found.sort(key=lambda each: -(doubt(each) or 0))
    shown = []
    for each in found[ask.offset : ask.offset + ask.limit]:
        chances = opinions.get(each.example.id, {})
        predicted = max(chances, key=chances.__getitem__, default=None)
        shown.append(
            replies.Doubted(**archive.message(each), predicted=predicted, doubt=doubt(each))
        )
    return replies.Examples(matching=len(found), searched=len(held), examples=shown)


def classes(archive: Archive) -> replies.Classes:
    counts = Counter(held.example.label for held in archive.examples().values())
    standing = {label: count for label, count in counts.items() if label}
    return replies.Classes(examples=standing, more=archive.is_full)


def _opinions(
    settings: Settings, view: View, model: str, held: list[Held]
) -> dict[str, dict[str, float]]:
    """The present weights' probabilities for each example."""
    published = view.follower.part(model, WEIGHTS)
    if not held or not published or not published.schema:
        return {}
    scorer = method_for(with_identity(settings.for_model(model), published.identity)).scorer()
    scorer.adopt(published.weights)
    # A source of its own for each, or one reading's prediction would lean on the last one's.
    strangers = [f"\0{number}" for number in range(len(held))]
    chances = scorer.score(np.array([each.vector for each in held]), strangers).probabilities
    return {
        each.example.id: dict(zip(published.classes, row, strict=False))
        for each, row in zip(held, chances.tolist(), strict=True)
    }
