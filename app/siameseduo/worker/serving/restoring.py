"""Brings one model's sources back from their pages: a worker's own, or one that has moved here."""

from collections.abc import Mapping

from siameseduo.kafka.state.changelog import read_pages, rosters_in
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.monitor.monitor import Monitor
from siameseduo.monitor.pages import Page, Roster, partition_of
from siameseduo.monitor.sources import Source, SourceState
from siameseduo.signals.schema import Schema
from siameseduo.worker.serving.paging import Paging


class Restoration:
    """Takes a model's pages as they are read, so that only one is in memory beside the sources."""

    def __init__(
        self, monitor: Monitor, rosters: Mapping[str, Roster], topic_ids: Mapping[str, str]
    ) -> None:
        self._monitor, self._rosters, self._topic_ids = monitor, rosters, topic_ids
        self._on_page: dict[str, list[Source]] = {}
        self._found: dict[str, Source] = {}
        monitor.checks.table.reserve(sum(roster.signals for roster in rosters.values()))

    def add(self, name: str, page: Page) -> None:
        """Of a source that has been on two partitions, the later state is kept."""
        monitor, table = self._monitor, self._monitor.sources
        if monitor.reader.schema is None:  # its owner has not stored one yet
            monitor.take_schema(page.schema)
        self._on_page[name] = sources_on(name, page, monitor.reader.schema, self._topic_ids)
        for source in self._on_page[name]:
            source.page = name
            if earlier := self._found.get(source.name):
                if earlier.progress >= source.progress:
                    continue
                table.unwatch(earlier)
            self._found[source.name] = source
            if source.state.learned and source.state.condition:
                table.watch(source)

    def finish(self, paging: Paging, now: float) -> list[Source]:
        """The sources of a lost page start afresh, so that their silence is still noticed."""
        for name, roster in self._rosters.items():
            is_whole = name in self._on_page and roster.page is None
            paging.adopt(name, roster, self._on_page.get(name, ()), is_whole)
            for lost in roster.names if name not in self._on_page else ():
                self._found.setdefault(lost, Source(lost, SourceState(now), partition_of(name)))
        return list(self._found.values())


class Elsewhere:
    """Finds a source on other workers' pages, when its key has moved to a partition here."""

    def __init__(
        self, model: str, follower: StateFollower, paging: Paging, topic_ids: Mapping[str, str]
    ) -> None:
        self._model, self._follower = model, follower
        self._paging, self._topic_ids = paging, topic_ids
        self._names: dict[str, tuple[bytes, list[str]]] = {}  # by page, with its packed roster
        self._page_of: dict[str, str] = {}
        self.is_outdated = True

    def __contains__(self, source: str) -> bool:
        if self.is_outdated:
            self._index()
        return source in self._page_of

    def find(self, name: str, schema: Schema | None) -> Source | None:
        if name not in self:
            return None
        part = self._page_of[name]
        rosters = rosters_in(self._model, {part: self._names[part][0]})
        for key, page in read_pages(self._follower.settings, rosters):
            for source in sources_on(part, page, schema, self._topic_ids, rosters[key]):
                if source.name == name:
                    if source.state.condition:
                        source.state.condition.announced = False
                    return source
        return None

    def _index(self) -> None:
        stored, names = self._follower.rosters(self._model), self._names
        for part in [p for p, (data, _) in names.items() if stored.get(p) is not data]:
            for source in names.pop(part)[1]:
                if self._page_of.get(source) == part:
                    del self._page_of[source]
        new = {
            part: stored[part] for part in stored.keys() - self._paging.pages.keys() - names.keys()
        }
        names |= {part: (data, []) for part, data in new.items()}
        for (_, part), roster in rosters_in(self._model, new).items():
            names[part] = new[part], roster.names
            self._page_of |= dict.fromkeys(roster.names, part)
        self.is_outdated = False


def sources_on(
    name: str,
    page: Page,
    schema: Schema | None,
    topic_ids: Mapping[str, str],
    roster: Roster | None = None,
) -> list[Source]:
    """Give its `roster` if the readings since the page was written will not be read again."""
    sources, then = page.sources(), page.schema
    same = then and schema and (then.names, then.window) == (schema.names, schema.window)
    remade = {topic for topic, id in page.topic_ids.items() if topic_ids.get(topic, id) != id}
    latest = roster.latest if roster else {}
    for source in sources:
        source.partition, source.scored_until = partition_of(name), latest.get(source.name)
        if not same:
            source.state.drop_features()
        if remade:
            source.start_topics_anew(remade)
    return sources
