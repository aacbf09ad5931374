"""The sources topic: the pages of sources' states, partitioned like the readings.

Nobody follows it. A page is read when it is needed, from where its roster says.
"""

import logging
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import cramjam
from confluent_kafka import KafkaError, Message
from msgspec import structs

from siameseduo.errors import BrokerError, InputError
from siameseduo.kafka.cluster.clients import (
    SIGNAL_ENDS,
    as_broker_error,
    consumer,
    partition_numbers,
    producer,
    read_spans,
    stored_spans,
)
from siameseduo.kafka.cluster.sending import Outgoing
from siameseduo.kafka.state.chunks import Assembler, chunks
from siameseduo.kafka.state.journal import home
from siameseduo.monitor.pages import PAGE, ROSTER, Location, Page, Roster, partition_of
from siameseduo.monitor.sources import Source
from siameseduo.settings import Settings
from siameseduo.storage.packing import pack

log = logging.getLogger(__name__)

PageName = tuple[str, str]  # a model, and the name of the page's roster among its parts


@dataclass
class Rewrite:
    """A change to one page. A roster that comes with no page goes on pointing to the last one."""

    name: PageName
    roster: Roster | None  # None removes the page
    page: Page | None
    location: Location | None  # of its last version, until the writer has moved that on
    earlier: int  # the bytes of the roster that is stored


class ChangelogWriter:
    """Stores pages, and then the rosters that point to them, so that each is there whole or not."""

    def __init__(self, settings: Settings, homes: int, is_inline: bool) -> None:
        """Pages that are `is_inline` go into their rosters."""
        self._topics, self._homes, self.is_inline = settings.topics, homes, is_inline
        self._producer = producer(settings, {"message.timeout.ms": 0, "linger.ms": 5})
        self._partitions = 0
        self._refusal: str | None = None

    def write(self, rewrites: list[Rewrite], abandoned: threading.Event) -> int:
        """Wait for as long as it takes, unless it is `abandoned`. Gives the bytes written."""
        size = sum(self._send_page(each, each.page) for each in rewrites if each.page)
        if self._flush(abandoned):
            size += sum(map(self._send_roster, rewrites))
        if self._flush(abandoned):
            for each in (each for each in rewrites if each.roster is None):
                self._send(removal(self._topics.sources, each.name, each.location))
            self._flush(abandoned)
        return size

    def _send_page(self, rewrite: Rewrite, page: Page) -> int:
        if self.is_inline:
            return 0
        self._partitions = self._partitions or len(
            partition_numbers(self._producer, self._topics.sources)
        )
        number = int(partition_of(rewrite.name[1]).rpartition(":")[2] or 0) % self._partitions
        last = rewrite.location or Location(number, 0, 1, (0, 0))
        data, side = bytes(cramjam.zstd.compress(pack(page), level=1)), 1 - last.side
        sizes = (len(data), last.sizes[1]) if side == 0 else (last.sizes[0], len(data))
        rewrite.location = location = Location(last.partition, -1, side, sizes)
        for chunk in chunks(*_key(rewrite.name, side), data, last.sizes[side]):
            self._send(
                [Outgoing(self._topics.sources, **vars(chunk), partition=last.partition)], location
            )
        return len(data)

    def _send_roster(self, rewrite: Rewrite) -> int:
        page = rewrite.page if self.is_inline else None
        roster = rewrite.roster and structs.replace(
            rewrite.roster, location=rewrite.location, page=page
        )
        data, number = pack(roster) if roster else None, home(rewrite.name[0], self._homes)
        own = chunks(*rewrite.name, data, rewrite.earlier or 1)
        self._send(Outgoing(self._topics.state, **vars(each), partition=number) for each in own)
        return len(data or b"")

    def _send(self, messages: Iterable[Outgoing], location: Location | None = None) -> None:
        for message in messages:
            with as_broker_error(f"write to {message.topic}"):
                self._producer.produce(**vars(message), on_delivery=partial(self._note, location))

    def _note(self, location: Location | None, error: KafkaError | None, sent: Message) -> None:
        if error:
            self._refusal = f"cannot write to {sent.topic()}: {error.str()}"
        elif location and location.offset < 0:
            location.offset = sent.offset() or 0

    def _flush(self, abandoned: threading.Event) -> bool:
        with as_broker_error("write the sources"):
            while not abandoned.is_set() and self._producer.flush(0.2):
                pass
        if self._refusal:
            raise BrokerError(self._refusal)
        return not abandoned.is_set()


def removal(topic: str, name: PageName, location: Location | None) -> Iterator[Outgoing]:
    """The tombstones for a page whose roster has gone."""
    if location:
        for side, size in enumerate(location.sizes):
            for chunk in chunks(*_key(name, side), None, size):
                yield Outgoing(topic, **vars(chunk), partition=location.partition)


def rosters_in(model: str, parts: Mapping[str, bytes]) -> dict[PageName, Roster]:
    """A damaged one is logged and left out, so that it stops no other."""
    rosters = {}
    for part, data in parts.items():
        try:
            rosters[model, part] = ROSTER.read(data, f"the checkpoint {part}")
        except InputError as error:
            log.error("some sources are left out: %s", error)
    return rosters


def read_pages(
    settings: Settings, rosters: Mapping[PageName, Roster]
) -> Iterator[tuple[PageName, Page]]:
    """One at a time, in no order. One that is lost or damaged is logged and left out."""
    wanted: dict[PageName, tuple[PageName, Location]] = {}  # by key
    for name, roster in rosters.items():
        if roster.page:
            yield name, roster.page
        elif roster.location:
            wanted[_key(name, roster.location.side)] = name, roster.location
    for name, data in _stored(settings, wanted) if wanted else ():
        try:
            yield name, PAGE.read(bytes(cramjam.zstd.decompress(data)), f"the checkpoint {name[1]}")
        except (InputError, cramjam.DecompressionError) as error:
            log.error("some sources of model %r are left out: %s", name[0], error)
    for (model, part), _ in wanted.values():
        log.error("some sources of model %r are left out: the checkpoint %s is lost", model, part)


def read_source(settings: Settings, rosters: Mapping[PageName, Roster], name: str) -> list[Source]:
    """A source as it was last stored. One that has moved may be there twice."""
    own = {page: roster for page, roster in rosters.items() if name in roster.names}
    pages = (page for _, page in read_pages(settings, own))
    return [source for page in pages for source in page.sources() if source.name == name]


def _stored(
    settings: Settings, wanted: dict[PageName, tuple[PageName, Location]]
) -> Iterator[tuple[PageName, bytes]]:
    """Takes each out of `wanted` as it is found. A page that was written again since will do."""
    parts = {part for _, part in wanted}
    assembler, topic = Assembler(parts.__contains__), settings.topics.sources
    with closing(consumer(settings, SIGNAL_ENDS)) as reader:
        ends, spans = stored_spans(reader, topic), {}
        for _, location in sorted(wanted.values(), key=lambda pair: -pair[1].offset):
            if (place := (topic, location.partition)) in ends:
                spans[place] = range(location.offset, ends[place].stop)
        for records in read_spans(reader, spans):
            for record in records:
                model, part = assembler.add(record) or (None, "")
                data = assembler.rosters.get(model or "", {}).pop(part, None)
                found = wanted.get(key := (model or "", part))
                if data and found and record.offset >= found[1].offset:
                    yield wanted.pop(key)[0], data
            if not wanted:
                return


def _key(name: PageName, side: int) -> PageName:
    return name[0], f"{name[1]}/{side}"
