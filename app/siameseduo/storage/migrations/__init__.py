"""The only place that knows what earlier releases stored. The rest sees today's form alone.

A part is migrated as it is read, on its plain tree, before that is checked against its type. Both
earlier releases marked their records in Kafka as format 1, so each step goes by what it finds.
"""

from collections.abc import Callable
from typing import Any

Tree = dict[str, Any]


def upgraded_part(name: str, tree: Tree) -> Tree:
    """A stored part or a journal entry of an earlier format, by its name or its prefix."""
    kind, slash, _ = name.partition("/")
    step = _steps().get(kind + slash)
    return step(tree) if step else tree


def upgraded_file(tree: Tree) -> Tree:
    """A model file of an earlier format."""
    from siameseduo.storage.migrations.adaptive import upgraded_settings

    parts = {name: part and upgraded_part(name, part) for name, part in tree["parts"].items()}
    return tree | {"parts": parts, "settings": upgraded_settings(tree["settings"])}


def _steps() -> dict[str, Callable[[Tree], Tree]]:
    """By part. They are imported late, since they use the types that are stored."""
    from siameseduo.storage.migrations import adaptive, changes

    return {
        "weights": adaptive.upgraded_weights,
        "trainer": adaptive.upgraded_trainer,
        "watch": adaptive.upgraded_watch,
        "receipt/": changes.upgraded_receipt,
        "shadow/": adaptive.upgraded_shadow,
    }
