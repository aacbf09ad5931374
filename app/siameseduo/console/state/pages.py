"""Sources' stored states. A page is read from the sources topic only when it has changed."""

import threading
from collections.abc import Mapping

from siameseduo.kafka.state.changelog import PageName, read_pages
from siameseduo.monitor.pages import Roster
from siameseduo.monitor.sources import Source
from siameseduo.settings import Settings

_HELD = 32


class StoredPages:
    """Holds the few pages that were last looked at."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._held: dict[tuple[PageName, int], list[Source]] = {}  # by name and offset

    def sources(self, rosters: Mapping[PageName, Roster]) -> list[Source]:
        """Of these pages. It may wait for Kafka."""
        found = [each for r in rosters.values() if r.page for each in r.page.sources()]
        keys = {name: (name, r.location.offset) for name, r in rosters.items() if r.location}
        with self._lock:
            pages = {key: self._held[key] for key in keys.values() if key in self._held}
        unread = {name: rosters[name] for name, key in keys.items() if key not in pages}
        pages |= {keys[name]: page.sources() for name, page in read_pages(self._settings, unread)}
        with self._lock:
            others = [pair for pair in self._held.items() if pair[0][0] not in keys]
            self._held = dict([*others, *pages.items()][-_HELD:])
        return found + [each for page in pages.values() for each in page]
