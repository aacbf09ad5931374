"""Decides which pages of sources to store, and so how far offsets may be committed.

What a source has told, or been told, is stored before its readings are committed. What it has only
learned is stored seldom, since Kafka holds the readings from which it can be learned again.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from siameseduo.kafka.cluster.clients import Place
from siameseduo.kafka.state.changelog import ChangelogWriter, Rewrite
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.monitor.monitor import Monitor
from siameseduo.monitor.pages import ReadUntil
from siameseduo.worker.serving.paging import KeptPage, Paging, Survey

_WRITTEN_PER_BYTE_READ = 1
_LONGEST_STALE, _LIST_EVERY = 3600.0, 30.0
_BYTES_AT_ONCE = 32 << 20  # before compression; scoring waits while they are copied
_BYTES_A_SECOND, _LONGEST_REST = 2_000_000, 60.0

Offsets = Mapping[Place, int]


class Stored(NamedTuple):
    """For each partition, how far the stored sources reflect its readings."""

    told: Offsets  # with all that came of them, so this may be committed
    learned: Offsets  # in full, so the next worker learns again from here


class _Behind(NamedTuple):
    model: str
    monitor: Monitor
    paging: Paging
    page: KeptPage


@dataclass
class _Writing:
    task: asyncio.Future[int]
    rewrites: list[tuple[KeptPage, Rewrite]]
    stored: Stored  # once it is done


class Checkpointer:
    """Stores this worker's sources, a round at a time. A round is written beside the scoring."""

    def __init__(
        self,
        writer: ChangelogWriter,
        follower: StateFollower,
        models: Callable[[], Iterable[tuple[str, Monitor, Paging]]],
    ) -> None:
        self._writer, self._follower, self._models = writer, follower, models
        self._abandoned = threading.Event()
        self._credit = 0.0  # bytes
        self.begin({}, {})

    def begin(self, starts: Offsets, topic_ids: Mapping[str, str]) -> None:
        """With sources that reflect all before `starts`. Any round is abandoned."""
        self._abandoned.set()
        self._abandoned, self._topic_ids = threading.Event(), topic_ids
        self._writing: _Writing | None = None
        self._last, self.stored = Survey(time.monotonic(), starts), Stored({}, {})
        self._rests_until = self._hurries_until = -inf
        self.has_more = False  # whether the last round left out a page that cannot wait

    def earn(self, bytes_read: float) -> None:
        self._credit = min(self._credit + _WRITTEN_PER_BYTE_READ * bytes_read, _BYTES_AT_ONCE)

    def hurry(self, seconds: float) -> None:
        """Store every change for so long, as sources may be moving to other workers."""
        self._hurries_until = max(self._hurries_until, time.monotonic() + seconds)

    def start_round(self, handled: Offsets, handing_over: bool) -> None:
        """Between batches, once the broker has all that came of the readings before `handled`."""
        now = time.monotonic()
        if self._writing or (now < self._rests_until and not (handing_over or self.has_more)):
            return
        is_hurried = handing_over or self._writer.is_inline or now < self._hurries_until
        behind = [
            _Behind(model, monitor, paging, page)
            for model, monitor, paging in self._models()
            if handing_over or monitor.needs_order  # mere trends can wait
            for page in paging.survey(monitor.sources, self._last, is_hurried)
        ]
        self._last = Survey(now, {**self._last.offsets, **handled})
        read = {f"{topic}:{number}": (at, time.time()) for (topic, number), at in handled.items()}
        rewrites = [(each.page, self._whole(each, read)) for each in self._due(behind, now)]
        left = [each for each in behind if each.page.stale_since]
        rewrites += [(e.page, listed) for e in left if (listed := self._listed(e, now))]
        stored = Stored(
            _earliest(handled, (each.page.pressing_since for each in left)),
            _earliest(handled, (each.page.stale_since for each in left)),
        )
        if rewrites:
            # A source that moves is on its new page before it leaves the old one.
            ordered = sorted((r for _, r in rewrites), key=lambda r: (not r.roster, r.earlier > 0))
            work = asyncio.to_thread(self._writer.write, ordered, self._abandoned)
            self._writing = _Writing(asyncio.ensure_future(work), rewrites, stored)
        else:
            self.stored = stored

    async def finish_round(self, timeout: float) -> bool:
        """Whether no round is still being written. Raises what the broker refuses."""
        if writing := self._writing:
            await asyncio.wait([writing.task], timeout=timeout)
            if writing.task.done() and writing is self._writing:
                size = writing.task.result()
                for page, rewrite in writing.rewrites:
                    page.location = rewrite.location
                self._credit = max(self._credit - size, -_BYTES_AT_ONCE)
                self._rests_until = time.monotonic() + min(size / _BYTES_A_SECOND, _LONGEST_REST)
                self._writing, self.stored = None, writing.stored
        return self._writing is None

    def _due(self, behind: list[_Behind], now: float) -> list[_Behind]:
        """The pressing ones first, and then the oldest, as far as the readings have paid."""

        def waiting(each: _Behind) -> tuple[bool, float]:
            since = each.page.pressing_since or each.page.stale_since or self._last
            return not each.page.pressing_since, since.time

        due, size, credit = list[_Behind](), 0, self._credit
        self.has_more = False
        for each in sorted(behind, key=waiting):
            can_wait, since = waiting(each)
            can_wait = can_wait and now - since < _LONGEST_STALE
            if (can_wait and credit <= 0) or size >= _BYTES_AT_ONCE:
                self.has_more = not can_wait
                break
            due.append(each)
            size += (own := each.page.size)
            credit -= max(each.page.location.sizes) if each.page.location else own
        return due

    def _whole(self, behind: _Behind, read: ReadUntil) -> Rewrite:
        _, monitor, paging, page = behind
        page.stale_since = page.pressing_since = None
        page.standings = [source.standing for source in page.sources]
        if not page.sources:
            del paging.pages[page.name]
            return self._rewrite(behind)
        rewrite = self._rewrite(behind)
        rewrite.page = monitor.page_of(page.sources, read)
        rewrite.page.schema, rewrite.page.topic_ids = monitor.reader.schema, dict(self._topic_ids)
        return rewrite

    def _listed(self, behind: _Behind, now: float) -> Rewrite | None:
        """Its roster alone, so that people see when its sources were heard, and which are warm."""
        page = behind.page
        if page.pressing_since or not (before := page.roster):
            return None
        if before.warming or now - page.listed_at >= _LIST_EVERY:
            rewrite = self._rewrite(behind)
            return rewrite if rewrite.roster != before else None
        return None

    def _rewrite(self, behind: _Behind) -> Rewrite:
        model, monitor, _, page = behind
        page.roster = monitor.roster_of(page.sources) if page.sources else None
        page.listed_at, earlier = time.monotonic(), self._follower.roster(model, page.name)
        return Rewrite((model, page.name), page.roster, None, page.location, len(earlier or b""))


def _earliest(handled: Offsets, surveys: Iterable[Survey | None]) -> Offsets:
    oldest = min(filter(None, surveys), key=lambda survey: survey.time, default=None)
    if oldest is None:
        return handled
    return {place: min(at, oldest.offsets.get(place, 0)) for place, at in handled.items()}
