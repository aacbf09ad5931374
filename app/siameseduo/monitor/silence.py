"""Notices the sources that have stopped, which no reading will tell of."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np
from msgspec import structs

from siameseduo.checks.findings import Finding
from siameseduo.events.evidence import Evidence, sendable
from siameseduo.events.mutes import Mute
from siameseduo.events.severity import rank
from siameseduo.events.updates import ANNOUNCED, FEED_STOPPED, SHORT_LIVED, SOURCE
from siameseduo.learning.jit import shared
from siameseduo.monitor.checks import Checks
from siameseduo.monitor.conditions import Conditions
from siameseduo.monitor.sources import Source
from siameseduo.settings.model import ModelSettings
from siameseduo.times import DAY

_LONGEST_GRACE = 900.0  # seconds after a restart, in which the producers may be starting too
_SETTLING = 60.0  # seconds in which a source that has moved is heard of from its new worker
# Kubernetes ends a pod's name with five of these, after a hash or a job's number if it has one.
_LETTER = "[bcdfghjklmnpqrstvwxz2456789]"
_POD = re.compile(rf"-({_LETTER}{{8,10}}|\d{{8,10}})-{_LETTER}{{5}}(?![a-z0-9])")
_NUMBERED = re.compile(rf"[0-9a-z]*\d[0-9a-z]*|(?<=-){_LETTER}{{5}}$")
_SHORT_LIFE, _REPLACED_WITHIN = 7 * DAY, 900.0
_SHIFTS_BEGIN_WITHIN = 4 * 3600.0  # of each other, on the morning after a holiday


class Moment(NamedTuple):
    """The latest time at which any source was heard, and the last long pause of them all."""

    latest: float = -inf
    pause_start: float = 0.0
    pause_end: float = 0.0

    def at(self, time: float) -> "Moment":
        """When a source is next heard."""
        return Moment(*next_moment(*self, time))

    def explains(self, since: float, wait: float, patience: float) -> bool:
        """Whether a source that was last heard at `since` only shared in the pause.

        A `wait` beyond its `patience` is a rest. If the others ended theirs before it was due, the
        pause was their night too, and is no excuse for not waking.
        """
        start, end = self.pause_start, self.pause_end
        if wait > patience and end < since + wait - 1:
            return False
        is_shared = start <= since + wait / 2 and end - max(start, since) >= wait / 2
        return is_shared and self.latest < end + min(wait, max(patience, _SHIFTS_BEGIN_WITHIN))


@shared
def next_moment(latest: float, start: float, end: float, time: float) -> tuple[float, float, float]:
    """A pause is remembered for about as long as it lasted."""
    if latest > -inf and time - latest >= (end - start) - (latest - end):
        return time, latest, time
    return time, start, end


class _Life(NamedTuple):
    first: float
    last: float  # inf while the source goes on


class Silence:
    """Times each source's quiet, and asks the presence check about it when that is due.

    A worker goes by its own clock. Offline there is none, so the sources' own steps move one. A
    silence pages nobody if it is part of an announced change, if such sources come and go, or if
    the whole feed has stopped, for which the learning half raises one event.
    """

    def __init__(
        self, settings: ModelSettings, checks: Checks, conditions: Conditions, offline: bool
    ) -> None:
        self.fleet_time = 0.0  # the offline clock
        self.read, self.heard = Moment(), Moment()  # by the readings' times, and by the worker's
        self._settings, self._checks, self._conditions = settings, checks, conditions
        self._offline, self._sources = offline, checks.sources
        self._due = np.zeros(0)  # by slot
        self._muted: list[tuple[Mute, bool]] = []
        self._progress = self._progress_at_look = 0.0  # of the readings, by the sources' own steps

    def expect(self, sources: Iterable[Source]) -> None:
        """Time these anew, from when each was last heard."""
        watched = {each.signals.slot: each.state.heard for each in sources if each.signals}
        slots, room = np.array(list(watched), np.int64), len(self._checks.table.first)
        if room > len(self._due):
            self._due = np.append(self._due, np.full(room - len(self._due), inf))
        self._due[slots] = list(watched.values()) + self._checks.presence.patiences(slots)

    def note_progress(self, sources: Iterable[Source]) -> None:
        """On a worker, after these sources' readings. In a backlog that outruns the clock."""
        start = self._progress
        for source in sources:
            if own := source.state.condition:
                timed, progress = source.progress_mark or (own.first_time, start)
                progress = max(progress + max(own.last_time - timed, 0), start)
                source.progress_mark = own.last_time, progress
                self._progress = max(self._progress, progress if progress < inf else 0)

    def overdue(self, clock: float) -> Iterator[Source]:
        for slot in np.flatnonzero(self._due <= clock).tolist():
            self._due[slot] = inf
            if signals := self._checks.table.sources.get(slot):
                yield self._sources[signals.source]

    def look(self, now: float, listening_since: float) -> None:
        """On a worker that has scored all that came before `now`."""
        self._follow_mutes(now)
        if self._progress > self._progress_at_look + _SETTLING:
            self._progress_at_look = self._progress
            for source in self._sources:
                if self._seconds_behind(source, now) and "silent" not in source.watched[0].findings:
                    slot = source.watched[1].slot
                    self._due[slot] = min(self._due[slot], source.state.heard + _SETTLING)
        for source in self.overdue(now):
            slot, patience = source.watched[1].slot, self._patience(source)
            grace = self._settings.silent_after or min(patience, _LONGEST_GRACE)
            if (behind := self._seconds_behind(source, now)) > now - source.state.heard + _SETTLING:
                self.ask(source, now, source.latest_time + behind, self.read, behind)
            elif now < listening_since + grace:
                self._due[slot] = listening_since + grace
            else:
                self.ask(source, now, now, self.heard.at(max(now, self.heard.latest)))

    def ask(
        self, source: Source, clock: float, time: float, moment: Moment, behind: float = 0.0
    ) -> None:
        """Raise the source's silence if it has lasted long enough. `time` is the readings'.

        A source that is `behind` the others is judged by their readings, as it is offline.
        """
        if not self._is_expected(source, clock):
            return
        own, signals = source.watched
        since = self._quiet_since(source, own.last_time, time)
        quiet = behind or clock - source.state.heard
        if self._offline or since > own.last_time:
            quiet = min(quiet, time - since)
        finding, again = self._checks.presence.silence(signals, quiet)
        if finding:
            heard = since if self._offline or behind else source.state.heard
            patience = self._patience(source)
            is_shared = moment.explains(heard, finding.score, patience)
            finding = self._excused(source, finding, since, time, is_shared)
            if finding.held == FEED_STOPPED:
                again = min(again, quiet + patience / 4)
            elif finding.held == ANNOUNCED:
                again = (
                    quiet + self._conditions.mutes.last_end(source.name, time, time, True) - time
                )
            self._raise(source, finding, time, None)
        self._due[signals.slot] = clock + again - quiet

    def end_gap(
        self, source: Source, finding: Finding, before: float, time: float, moment: Moment
    ) -> None:
        """A reading has ended a gap that was a silence, as in a history or a backlog."""
        since, wait = self._quiet_since(source, before, time), finding.score
        if before > -inf and time - since >= wait:
            moment = moment.at(max(time, moment.latest))
            is_shared = moment.explains(since, wait, self._patience(source))
            finding = self._excused(source, finding, since, time, is_shared)
            self._raise(source, finding, time, None if self._settings.silent_after else before)

    def declare(self, source: Source, now: float) -> None:
        """The source's own protocol says that it has died."""
        if self._is_expected(source, now):
            own = source.watched[0]
            if not self._conditions.mutes.cover(source.name, now):
                since = self._quiet_since(source, own.last_time, now)
                finding = Finding("silent", since, score=self._settings.silent_after or 0)
                self._raise(source, finding, now, None)

    def _raise(
        self, source: Source, finding: Finding, time: float, gap_start: float | None
    ) -> None:
        """`gap_start` is given if the checks have seen the readings after the gap already."""
        own = source.watched[0]
        earlier, due = own.findings.get("silent"), finding.since + finding.score
        if earlier and _pages_as(finding) <= _pages_as(earlier):
            return
        changes: dict[str, Finding | None] = {"silent": finding}
        if gap_start is None and (self._settings.silent_after or finding.held == SHORT_LIVED):
            # Nothing more is known of it. By default a fault stays open, since it may well last.
            changes = dict.fromkeys(own.findings) | changes
            self._checks.release(source)
        when = max(due, min(time, self.read.latest)) if earlier and earlier.held else due
        if update := self._conditions.change(source, changes, when, "silent", gap_start):
            update.evidence = self._evidence(source)

    def _excused(
        self, source: Source, finding: Finding, since: float, time: float, is_shared: bool
    ) -> Finding:
        """With the reason why it should page nobody, if there is one."""
        held = ""
        if self._conditions.mutes.last_end(source.name, time, time, is_change=True) > time:
            held = ANNOUNCED
        elif self._settings.silent_after or finding.severity == "notice":
            pass
        elif is_shared and self._has_company(source, finding.score):
            held = FEED_STOPPED
        elif self._is_short_lived(source, since):
            held = SHORT_LIVED
        return structs.replace(finding, since=since, held=held)

    def _seconds_behind(self, source: Source, now: float) -> float:
        """How long the others' readings have gone on without it, if that is past its patience.

        Their steps alone would count a source that joined late, and their times a wrong clock.
        """
        if not (source.progress_mark and source.signals):
            return 0.0
        by_times = min(self.read.latest, now) - source.latest_time
        behind = min(self._progress - source.progress_mark[1], by_times)
        return behind if behind > _SETTLING and behind > self._patience(source) else 0.0

    def _has_company(self, source: Source, wait: float) -> bool:
        """Whether another source should have been heard by now too."""
        for other in reversed(self._sources):
            if other is not source and other.state.condition and other.signals:
                silence = other.state.condition.findings.get("silent")
                is_gone = silence and silence.since < source.watched[0].last_time - wait
                if not is_gone and self._patience(other) <= 2 * wait:
                    return True
        return False

    def _is_short_lived(self, source: Source, since: float) -> bool:
        """A pod by its name, or a source whose namesakes show that its going is routine."""
        if _POD.search(source.name):
            return True
        if (stem := _stem(source.name)) == source.name:
            return False
        others = [
            _Life(own.first_time, own.last_time if "silent" in own.findings else inf)
            for other in self._sources
            if other is not source and (own := other.state.condition) and _stem(other.name) == stem
        ]
        life = _Life(source.watched[0].first_time, since)
        founded = min(each.first for each in [life, *others])
        added = [each for each in others if founded + _REPLACED_WITHIN < each.first < inf]
        is_passing = life.first > founded + _REPLACED_WITHIN and since - life.first < _SHORT_LIFE
        return _is_replaced(life, added, others) or (is_passing and _come_and_go([life, *added]))

    def _is_expected(self, source: Source, now: float) -> bool:
        """If it has moved to another worker's partition, or was retired, it is dropped here."""
        own = self._conditions.follow_record(source, now)
        if (own.set_backs, own.last_time) < own.sent[:2]:
            self._sources.remove(source)
        elif source.record is not None and SOURCE.read(source.record).retired and not own.announced:
            self._conditions.forget(source, 0, "retired")
            self._sources.remove(source)
        else:
            return own.last_time > -inf
        return False

    def _follow_mutes(self, now: float) -> None:
        """The events of a source that sends nothing close too, as its mute begins."""
        mutes = self._conditions.mutes
        active = mutes.during(now, now)
        if (muted := [(each, each.closes_at <= now) for each in active.all]) != self._muted:
            self._muted = muted
            for source in list(self._sources):
                if (
                    (own := source.state.condition)
                    and own.findings
                    and active.cover(source.name, now)
                    and active.closes(source.name, now)
                ):
                    self._conditions.follow_record(source, now)
                    self._conditions.drop(source, now, "muted")
            self.expect(self._sources)

    def _quiet_since(self, source: Source, last_time: float, time: float) -> float:
        """Silence counts from the end of a mute."""
        return max(last_time, self._conditions.mutes.last_end(source.name, last_time, time))

    def _patience(self, source: Source) -> float:
        return self._checks.presence.patience(source.watched[1])

    def _evidence(self, source: Source) -> Evidence:
        signals, schema = source.watched[1], self._checks.classifier.reader.schema
        if signals.names:
            return Evidence(sendable(source.state.trend.trend(signals.names), []))
        trend = source.classifier.trend.trend(schema.names) if schema else None
        return Evidence(features=sendable(trend, []))


@lru_cache(1 << 16)
def _stem(name: str) -> str:
    """A name without its numbers and generated parts, which namesakes share."""
    return _NUMBERED.sub("", name)


def _is_replaced(life: _Life, added: list[_Life], others: list[_Life]) -> bool:
    """Whether a namesake came as it went. In a growing fleet, that could be chance."""
    start, end = life.last - DAY, life.last - _REPLACED_WITHIN
    growth = sum(start < each.first < end for each in added)
    growth -= sum(start < each.last < life.last for each in others)
    newer = [each for each in added if each.first > life.first + _REPLACED_WITHIN]
    return growth <= 2 and any(abs(each.first - life.last) <= _REPLACED_WITHIN for each in newer)


def _come_and_go(added: list[_Life]) -> bool:
    """Whether most sources that joined a fleet have gone again, and others came after them."""
    ends = [each.last for each in added if each.last < inf]
    return len(ends) >= max(2, len(added) / 2) and any(each.first > min(ends) for each in added)


def _pages_as(finding: Finding) -> tuple[bool, int, bool]:
    return (
        not finding.held and finding.severity != "notice",
        rank(finding.severity),
        finding.held != ANNOUNCED,
    )
