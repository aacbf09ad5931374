"""Which of one model's sources lie on which page, and how far each stored page is behind."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import inf
from typing import NamedTuple

from siameseduo.kafka.cluster.clients import Place
from siameseduo.monitor.pages import ROSTER, Location, Roster, partition_of
from siameseduo.monitor.sources import Source, SourceTable

_PAGE_BYTES = 400_000


class Survey(NamedTuple):
    """A moment at which every page was looked at, and how far the readings had been scored."""

    time: float
    offsets: Mapping[Place, int]


@dataclass(eq=False)
class KeptPage:
    """A page of this worker's, beside what is stored of it."""

    name: str
    sources: list[Source] = field(default_factory=list)
    standings: list[object] | None = None  # of its sources, as stored
    roster: Roster | None = None
    location: Location | None = None
    listed_at: float = -inf  # when its roster was written
    # The last survey at which the stored page had all that is known, and all that was told.
    stale_since: Survey | None = None
    pressing_since: Survey | None = None

    @property
    def size(self) -> int:
        return sum(source.size for source in self.sources)


class Paging:
    """A page holds some sources of one partition, so a change rewrites only that page."""

    def __init__(self) -> None:
        self.pages: dict[str, KeptPage] = {}

    def adopt(self, name: str, roster: Roster, sources: Sequence[Source], is_whole: bool) -> None:
        """A restored page. Unless it `is_whole` in the sources topic, it is written at once."""
        standings = [source.standing for source in sources] if is_whole else None
        self.pages[name] = KeptPage(name, list(sources), standings, roster, roster.location)

    def survey(self, table: SourceTable, last: Survey, is_hurried: bool) -> list[KeptPage]:
        """The pages that are behind, once each source has one. New pages come first."""
        room: dict[str, dict[str, int]] = defaultdict(dict)  # by partition, the pages' sizes
        for name, page in self.pages.items():
            if len(kept := list(_staying(page, table))) < len(page.sources):
                page.sources, page.standings = kept, None
            if (size := page.size) < _PAGE_BYTES:
                room[partition_of(name)][name] = size
        for source in table:
            if source.page is None:
                self._place(source, room[source.partition])
        for page in self.pages.values():
            if page.standings is None or any(source.changed for source in page.sources):
                page.stale_since = page.stale_since or last
                if is_hurried or page.standings != [source.standing for source in page.sources]:
                    page.pressing_since = page.pressing_since or last
        return [page for page in reversed(self.pages.values()) if page.stale_since]

    def _place(self, source: Source, room: dict[str, int]) -> None:
        if room:
            name, size = room.popitem()
        else:
            names = (f"{ROSTER}{source.partition}/{number}" for number in count(len(self.pages)))
            name, size = next(each for each in names if each not in self.pages), 0
        page = self.pages.setdefault(name, KeptPage(name))
        source.page, page.standings = name, None
        page.sources.append(source)
        if size + source.size < _PAGE_BYTES:
            room[name] = size + source.size


def _staying(page: KeptPage, table: SourceTable) -> Iterator[Source]:
    """Not those that have gone or moved, or that have outgrown the page."""
    size = 0
    for source in page.sources:
        fits = not size or size + source.size <= 2 * _PAGE_BYTES
        if fits and table.get(source.name) is source and source.page == page.name:
            size += source.size
            yield source
        elif source.page == page.name:
            source.page = None
