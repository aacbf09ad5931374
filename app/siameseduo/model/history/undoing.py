"""What each thing should be, once some of a history's entries no longer count.

An undo is an entry too. It holds a selection, and counts unless a later undo selects it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from siameseduo.model.history.values import Held
from siameseduo.model.history_entry import RESTORABLE, Entry, Selection, Subject


@dataclass
class UndoPlan:
    taken_back: list[Entry] = field(default_factory=list)
    brought_back: list[Entry] = field(default_factory=list)  # by undoing an undo
    left: list[tuple[Entry, str]] = field(default_factory=list)  # with the cause
    targets: dict[Subject, Held] = field(default_factory=dict)
    latest: dict[Subject, float] = field(default_factory=dict)  # when each was last changed


def undone(entries: Sequence[Entry]) -> set[str]:
    """The ids of those that no longer count."""
    places = {entry.id: place for place, entry in enumerate(entries)}
    ids: set[str] = set()
    undos: list[tuple[Selection, int]] = []
    for place, entry in reversed(list(enumerate(entries))):
        is_taken = any(start < place and each.takes(entry) for each, start in undos)
        if is_taken and entry.of is None and (entry.undoes or entry.kind in RESTORABLE):
            ids.add(entry.id)
        elif entry.undoes:
            after = entry.undoes.after
            undos.append((entry.undoes, -1 if after is None else places.get(after, place)))
    return ids


def plan_undo(entries: Sequence[Entry], undo: Entry) -> UndoPlan:
    """
    >>> given = [Entry(by, 0, by, "label", "r1", {"label": by[0]}) for by in ("day", "night")]
    >>> plan_undo(given, Entry("u", 1, None, "command", "undo", undoes=Selection("night"))).targets
    {('label', 'r1'): ({'label': 'd'}, None)}
    """
    assert undo.undoes is not None
    plan, before, after = UndoPlan(), undone(entries), undone([*entries, undo])
    timelines: dict[Subject, list[Entry]] = defaultdict(list)
    for entry in entries:
        timelines[entry.about].append(entry)
    is_named = undo.undoes.takes if undo.undoes.after is None else lambda _: False
    for entry in entries:
        if (entry.id in before) != (entry.id in after):
            (plan.taken_back if entry.id in after else plan.brought_back).append(entry)
        elif entry.kind in ("command", "source") and entry.id not in after and is_named(entry):
            plan.left.append((entry, "it cannot be undone; see `model rollback`"))
    changed = {each.about for each in (*plan.taken_back, *plan.brought_back)}
    newly = after - before
    for subject in sorted((s for s in changed if s[0] in RESTORABLE), key=_order):
        timeline = timelines[subject]
        was, now = (_last_standing(timeline, ids) for ids in (before, after))
        if was == now:
            cause = f"{timeline[now].by or 'someone'} has changed it since"
            plan.left += [(each, cause) for each in timeline if each.id in newly]
            continue
        readings = next((each.replaced for each in timeline[now + 1 :] if each.replaced), None)
        plan.targets[subject] = timeline[now].after if now >= 0 else timeline[0].before, readings
        plan.latest[subject] = max(each.at for each in timeline)
    return plan


def _last_standing(timeline: Sequence[Entry], ids: set[str]) -> int:
    places = (
        place for place, each in enumerate(timeline) if each.of is None and each.id not in ids
    )
    return max(places, default=-1)


def _order(subject: Subject) -> tuple[int, str]:
    return RESTORABLE.index(subject[0]), subject[1]
