"""Searching a model's history."""

import threading
import time
from collections.abc import Sequence
from functools import lru_cache

from msgspec import structs

from siameseduo.console.api import asks, replies
from siameseduo.console.state.view import View
from siameseduo.kafka.cluster.clients import read_topic
from siameseduo.kafka.state.archive import entry_prefix, read_entry
from siameseduo.model.change_log import LogEntry, Selection
from siameseduo.model.changes.history import action_shown, actions_in
from siameseduo.model.changes.undo import undone_ids
from siameseduo.settings import Settings
from siameseduo.times import parse_moment

_MODELS_HELD, _ENTRIES_HELD = 4, 50_000


def matching(entries: Sequence[LogEntry], ask: asks.HistorySearch) -> replies.History:
    """`entries` are in the order in which they were made."""
    since, until = (
        parse_moment(given, name, time.time(), ago=True) if (given := getattr(ask, name)) else None
        for name in ("since", "until")
    )
    selection = Selection(ask.by, since, until, (ask.kind,) if ask.kind else ())
    found = actions_in(filter(selection.takes, entries))[::-1]
    if ask.search:
        texts = ((action, action_shown(action)) for action in found)
        found = [e for e, m in texts if ask.finds(m["subject"], m["value"], m["before"], m["by"])]
    ids, page = undone_ids(entries), found[ask.offset : ask.offset + ask.limit]
    shown = [action_shown(own) | {"undone": all(e.id in ids for e in own)} for own in page]
    return replies.History.model_validate({"matching": len(found), "entries": shown})


class Histories:
    """The newest entries of the few models last looked at. Only what is new is read."""

    def __init__(self, settings: Settings, view: View) -> None:
        self._settings, self._view, self._lock = settings, view, threading.Lock()
        self._of = lru_cache(_MODELS_HELD)(lambda _: (dict[bytes, LogEntry](), dict[int, int]()))

    def search(self, ask: asks.HistorySearch) -> replies.History:
        self._view.heading(ask.model)
        partition, prefix = self._view.partition(ask.model), entry_prefix(ask.model)
        with self._lock:
            held, starts = self._of(ask.model)
            for record in read_topic(
                self._settings, self._settings.topics.examples, [partition], starts
            ):
                if record.key and record.key.startswith(prefix):
                    held.pop(record.key, None)
                    if record.value:
                        held[record.key] = structs.replace(
                            read_entry(record, held.values()), replaced=None, lesson=None
                        )
                    if len(held) > _ENTRIES_HELD:
                        del held[next(iter(held))]
                starts[partition] = record.offset + 1
            entries = list(held.values())
        found = matching(entries, ask)
        found.more = len(entries) == _ENTRIES_HELD
        return found
