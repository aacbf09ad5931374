"""Searching a model's history."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter

from msgspec import structs

from siameseduo.console.api import asks, replies
from siameseduo.console.state.archive import Archives
from siameseduo.console.state.view import View
from siameseduo.kafka.cluster.clients import read_topic
from siameseduo.kafka.state.archive import entry_prefix, read_entry
from siameseduo.learning.method import State
from siameseduo.model.change_log import LogEntry, Selection
from siameseduo.model.changes.history import action_shown, actions_in
from siameseduo.model.changes.undo import undone_ids
from siameseduo.settings import Settings
from siameseduo.times import format_times

_MODELS_HELD, _ENTRIES_HELD = 4, 50_000
# Gives the source that an entry is about, and then a time or two.
Locate = Callable[[LogEntry], tuple[str, *tuple[float, ...]] | None]


def matching(
    entries: Sequence[LogEntry], ask: asks.HistorySearch, locate: Locate = lambda entry: None
) -> replies.History:
    """`entries` are in the order in which they were made."""
    selection = Selection(ask.by, *ask.ends, (ask.kind,) if ask.kind else ())
    found = actions_in(filter(selection.takes, entries))[::-1]

    def shown(action: Sequence[LogEntry]) -> State:
        source, *times = (None if action[1:] else locate(action[0])) or (None,)
        return action_shown(action) | {"source": source, "about": format_times(times)}

    if ask.search:
        fields = itemgetter("subject", "source", "value", "before", "by")
        found = [action for action in found if ask.finds(*fields(shown(action)))]
    ids, page = undone_ids(entries), found[ask.offset : ask.offset + ask.limit]
    rows = [shown(own) | {"undone": all(e.id in ids for e in own)} for own in page]
    return replies.History.model_validate({"matching": len(found), "entries": rows})


class Histories:
    """The newest entries of the few models last looked at. Only what is new is read."""

    def __init__(self, settings: Settings, view: View, archives: Archives) -> None:
        self._archives = archives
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
        found = matching(entries, ask, self._locator(ask.model))
        found.more = len(entries) == _ENTRIES_HELD
        return found

    def _locator(self, model: str) -> Locate:
        examples, events = self._archives.of(model).examples(), self._view.kept(model)

        def locate(entry: LogEntry) -> tuple[str, *tuple[float, ...]] | None:
            if entry.kind in ("label", "pin") and (held := examples.get(entry.subject)):
                return held.example.source, held.example.timestamp
            if entry.kind == "range" and (value := entry.after or entry.before):
                return value["source"], value["start"], value["end"]
            kept = events.get(entry.subject)
            return (kept.event.source, kept.event.since) if kept else None

        return locate
