"""Where the rest of the product calls the migrations, which are loaded only when needed."""

from collections.abc import Callable, Mapping
from typing import Any

Tree = dict[str, Any]


def upgraded_part(name: str, tree: Tree) -> Tree:
    """A stored part or a journal entry of an earlier format, by its name or its prefix."""
    kind, slash, _ = name.partition("/")
    step = _steps().get(kind + slash)
    return step(tree) if step else tree


def upgraded_file(tree: Tree) -> Tree:
    """A model file of an earlier format."""
    from siameseduo.storage.migrations import files

    return files.upgraded(tree)


def earlier_entry(kind: str, tree: Tree) -> Any:
    """A journal entry of an earlier format, which applies itself to today's model."""
    from siameseduo.storage.migrations import events

    return (events.TICKS if kind == "ticks" else events.UPDATES).read(tree)


def join_up_events(events: Any, parts: Mapping[str, object]) -> None:
    """Finish migrating a model's events, once all its parts have been read."""
    from siameseduo.storage.migrations.events import join_up

    join_up(events, parts)


def inherited_period(earlier: Mapping[str, Any]) -> Any:
    """The classifier's abnormal period, where format 1 kept that in a source's record."""
    if not earlier:
        return None
    from siameseduo.storage.migrations.events import period_in

    return period_in(earlier)


def _steps() -> dict[str, Callable[[Tree], Tree]]:
    """By part. They are imported late, since they use the types that are stored."""
    from siameseduo.storage.migrations import adaptive, changes, events, sources, workers

    return {
        "weights": adaptive.upgraded_weights,
        "trainer": adaptive.upgraded_trainer,
        "watch": adaptive.upgraded_watch,
        "source/": events.upgraded_record,
        "event/": events.upgraded_event,
        "sources/": sources.upgraded_roster,
        "history/": sources.upgraded_history,
        "ledger": changes.upgraded_ledger,
        "receipt/": changes.upgraded_receipt,
        "worker/": workers.upgraded_heartbeat,
        "shadow/": adaptive.upgraded_shadow,
    }
