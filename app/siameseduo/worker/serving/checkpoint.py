"""One model's sources in the state topic. Each page belongs to a partition of the readings."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import count

from siameseduo.errors import InputError
from siameseduo.monitor.monitor import Monitor
from siameseduo.monitor.pages import PAGE, Page, ReadUntil
from siameseduo.monitor.sources import Source
from siameseduo.signals.schema import Schema
from siameseduo.storage.packing import pack

log = logging.getLogger(__name__)

# So that a page is one Kafka record, which is written whole or not at all.
_PAGE_BYTES = 400_000


class Checkpoint:
    """Stores one model's sources in pages, and restores them after a rebalance.

    A page holds some dozens of sources of one partition, so a change rewrites only that page.
    Other workers' pages are indexed too, for a source whose readings move here.
    """

    def __init__(
        self, stored: Callable[[], Mapping[str, bytes]], topic_ids: Mapping[str, str]
    ) -> None:
        """`stored` gives the model's pages, of all workers."""
        self._stored, self._topic_ids = stored, topic_ids
        self._own: dict[str, list[Source]] = {}  # by page, as last written or read
        self._others: dict[str, tuple[bytes, list[str]]] = {}
        self._page_of: dict[str, str] = {}  # for the sources on those

    def any_schema(self) -> Schema | None:
        """For a model whose owner has not stored one yet."""
        pages = (self._opened(name, data) for name, data in self._stored().items())
        return next((page.schema for page in pages if page and page.schema), None)

    def restore(self, is_mine: Callable[[str], bool], schema: Schema | None) -> list[Source]:
        """Of a source that has been on two partitions, the later state."""
        found: dict[str, Source] = {}
        for page, data in self._stored().items():
            if is_mine(_partition(page)):
                self._own[page] = self._sources(page, data, schema)
                for source in self._own[page]:
                    both = found.get(source.name, source), source
                    found[source.name] = max(both, key=lambda each: each.progress)
        return list(found.values())

    def look_at_others(self) -> None:
        stored = self._stored()
        for page in [p for p, (data, _) in self._others.items() if stored.get(p) is not data]:
            for name in self._others.pop(page)[1]:
                if self._page_of.get(name) == page:
                    del self._page_of[name]
        for page in stored.keys() - self._own.keys() - self._others.keys():
            names = opened.names if (opened := self._opened(page, stored[page])) else []
            self._others[page] = stored[page], names
            self._page_of |= dict.fromkeys(names, page)

    def is_elsewhere(self, name: str) -> bool:
        return name in self._page_of

    def find_elsewhere(self, name: str, schema: Schema | None) -> Source | None:
        """A source whose key has moved to another partition brings its state along."""
        if (page := self._page_of.get(name)) is None:
            return None
        found = (s for s in self._sources(page, self._others[page][0], schema) if s.name == name)
        if source := next(found, None):
            source.page = None
            if source.state.condition:
                source.state.condition.announced = False
        return source

    def take_changes(self, monitor: Monitor, read_until: ReadUntil) -> dict[str, bytes | None]:
        """The pages to write; None for those that are now empty."""
        sources, schema, changed = monitor.sources, monitor.reader.schema, set[str]()
        room: dict[str, dict[str, int]] = defaultdict(dict)  # by partition, the pages' sizes
        for page, members in self._own.items():
            kept: list[Source] = []
            size = 0
            for source in members:
                fits = not kept or size + source.size <= 2 * _PAGE_BYTES
                if fits and sources.get(source.name) is source and source.page == page:
                    kept.append(source)
                    size += source.size
                elif source.page == page:
                    source.page = None
            if len(kept) < len(members) or any(source.changed for source in kept):
                changed.add(page)
            self._own[page] = kept
            if size < _PAGE_BYTES:
                room[_partition(page)][page] = size
        for source in sources:
            if source.page is None:
                changed.add(self._place(source, room[source.partition]))
        pages: dict[str, bytes | None] = {}
        for page in sorted(changed, key=lambda page: not self._own[page]):  # removals last
            stored = monitor.page_of(self._own[page], read_until)
            stored.schema, stored.topic_ids = schema, self._topic_ids
            pages[page] = pack(stored) if stored.names else None
        return pages

    def _place(self, source: Source, room: dict[str, int]) -> str:
        names = (f"{PAGE}{source.partition}/{number}" for number in count())
        page, size = room.popitem() if room else (next(n for n in names if n not in self._own), 0)
        source.page = page
        self._own.setdefault(page, []).append(source)
        if size + source.size < _PAGE_BYTES:
            room[page] = size + source.size
        return page

    def _sources(self, page: str, data: bytes, schema: Schema | None) -> list[Source]:
        if (stored := self._opened(page, data)) is None:
            return []
        sources, then = stored.sources(), stored.schema
        same = then and schema and (then.names, then.window) == (schema.names, schema.window)
        remade = {t for t, id in stored.topic_ids.items() if self._topic_ids.get(t, id) != id}
        for source in sources:
            source.page, source.partition = page, _partition(page)
            if not same:
                source.state.drop_features()
            if remade:
                source.start_topics_anew(remade)
        return sources

    def _opened(self, page: str, data: bytes) -> Page | None:
        try:
            return PAGE.read(data, f"the checkpoint {page}")
        except InputError as error:
            log.error("some sources start afresh: %s", error)
            return None


def _partition(page: str) -> str:
    return page.removeprefix(PAGE).rpartition("/")[0]
