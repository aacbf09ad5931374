"""Keeps one model's sources: admits their readings, follows their conditions, forgets them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from math import inf

import numpy as np

from siameseduo.checks.classifier.baselines import BASELINE, Baseline, SourceBaseline
from siameseduo.checks.classifier.reader import RecentReadings, Rows
from siameseduo.events.evidence import Evidence
from siameseduo.events.mutes import MUTES, Mutes
from siameseduo.events.updates import SOURCE, BaselineOffer, Finding, SourceUpdate
from siameseduo.learning.method import Mask
from siameseduo.messages.readings import Reading
from siameseduo.monitor.anomalies import Anomalies
from siameseduo.monitor.conditions import Condition, ConditionRules
from siameseduo.monitor.seen import Seen, show_evidence
from siameseduo.monitor.sources import Source, SourceState, SourceTable
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.clock import LATE, LEAP, ON_TIME, READ_AGAIN, Timing
from siameseduo.signals.schema import Schema

# A stored part of the learning half, packed or not: the same object until it changes.
StoredPart = Callable[[str], object]
_ANSWER_WITHIN = 60.0  # seconds; after that an update is taken to be lost


class Monitor:
    def __init__(self, settings: ModelSettings, stored: StoredPart, offline: bool = False) -> None:
        """Offline, the sources' own steps move the clock by which they fall silent."""
        self._stored, self._offline = stored, offline
        self.settings, self.rules = settings, ConditionRules(settings)
        self.sources = SourceTable()
        self.find_elsewhere: Callable[[str], Source | None] = lambda name: None
        self.counts: Counter[str] = Counter()  # of what was left out or forgotten
        self.fleet_time, self._latest = 0.0, -inf
        self.caused_by: dict[int, Reading] = {}  # offline: by the update's index
        self._offers: list[BaselineOffer] = []
        self._anomalies: Anomalies | None = None
        self._names: Sequence[str] = ()  # of the features that the sources' trends hold
        self._stored_mutes: object = None
        self._active = Mutes()

    def configure(self, settings: ModelSettings) -> None:
        self.settings = self.rules.settings = settings

    @property
    def has_updates(self) -> bool:
        return bool(self.rules.updates or self._offers)

    def take_updates(self) -> tuple[list[SourceUpdate], list[BaselineOffer]]:
        updates = self.rules.updates, self._offers
        self.rules.updates, self._offers = [], []
        return updates

    def source_of(self, reading: Reading, now: float) -> Source:
        if (source := self.sources.get(name := reading.source)) is None:
            source = self.find_elsewhere(name) or Source(name, SourceState(0))
            source.partition, source.state.heard = "", self._clock(now)
            self.sources.add(source)
        if not source.partition and (record := reading.record):
            source.partition, source.page = f"{record.topic}:{record.partition}", None
        return source

    def sources_of(self, readings: Sequence[Reading], schema: Schema, now: float) -> list[Source]:
        """Each reading's, up to date with what the learning half has stored."""
        table, settings = self.sources, self.settings
        is_ordered, is_watched, found = settings.is_ordered, settings.is_watched, {}
        for name, reading in firsts(readings).items():
            source = self.source_of(reading, now)
            if is_ordered and source.state.recent is None:
                source.state.recent = RecentReadings()
            if is_watched:
                self._start_clock(source, self._follow_record(source, now), reading)
            else:
                table.hear(source, now)
            if settings.baseline:
                self._follow_baselines(source, schema)
            found[name] = source
        return [found[reading.source] for reading in readings]

    def admit(self, parsed: Rows, sources: Sequence[Source], now: float) -> list[Timing]:
        packed, width, timings = parsed.matrix.tobytes(), parsed.matrix[0].nbytes, []
        for reading, source, start in zip(parsed.readings, sources, count(0, width), strict=False):
            arrival, record, recent = now, reading.record, source.state.recent
            assert recent is not None
            if record:
                if (arrival := record.timestamp / 1000) > now:
                    arrival = now
                if source.read_until and source.has_read(record, now):
                    timings.append(READ_AGAIN)
                    continue
            values = packed[start : start + width]
            timing = recent.clock.admit(reading.time, values, arrival, record is not None)
            timings.append(timing)
            if timing > LEAP:
                # A join takes a value that is only a little late.
                behind = recent.clock.time - reading.time
                if timing is not LATE or behind > (self.settings.join or 0):
                    self.counts[timing.name.lower()] += 1
        return timings

    def baselines(
        self, rows: Rows, sources: Sequence[Source], taken: Mask, schema: Schema
    ) -> tuple[Baseline, Mask]:
        """Each row's, and which of them were settled."""
        packed, settled, length = [], [], self.settings.baseline or 1
        for index, source in enumerate(sources):
            own = source.state.baseline
            assert own is not None
            settled.append(own.settled)
            if not own.complete and taken[index] and own.learn(rows.matrix[index], length):
                about = source.name, rows.readings[index].time, own.reset
                self._offers.append(BaselineOffer(*about, own.baseline().message(schema)))
            packed.append(own.packed or Baseline.of(rows.matrix[index : index + 1]).packed())
        return Baseline.unpacked(packed), np.array(settled)

    def muted(self, readings: Sequence[Reading]) -> Mask:
        if (mutes := self._mutes()).all:
            times = [reading.time for reading in readings]
            if (near := mutes.during(min(times), max(times))).all:
                return np.array([near.cover(each.source, each.time) for each in readings])
        return np.zeros(len(readings), bool)

    def detect(
        self,
        parsed: Rows,
        sources: Sequence[Source],
        taken: Mask,
        muted: Mask,
        signals: tuple[str, ...],
    ) -> dict[int, Finding | str]:
        if self._anomalies is None or self._anomalies.signals != signals:
            self._anomalies = Anomalies(signals, self.settings.alarms_per_day, self._stored)
        return self._anomalies.observe(parsed, sources, taken, muted)

    def follow(
        self,
        readings: Sequence[Reading],
        sources: Sequence[Source],
        timings: Sequence[Timing],
        seen: Seen,
        now: float,
    ) -> dict[int, float]:
        """Gives, by row, when its source's abnormal period began, if it is in one."""
        rules, table, abnormal = self.rules, self.sources, {}
        wait, looks_for_frozen = self.settings.silent_after or inf, self.settings.frozen_after
        told, anomalies, offline = len(rules.updates), seen.anomalies, self._offline
        self._names = seen.names
        columns = readings, sources, timings, seen.muted.tolist(), seen.conditions, seen.rows
        for index, reading, source, timing, is_muted, condition, row in zip(count(), *columns):
            if timing >= LATE:
                continue
            own, time = source.state.condition, reading.time
            assert own is not None
            if offline:
                self._move_fleet_time(source, time, timing)
                table.hear(source, self.fleet_time)
            elif source.state.heard != now:
                table.hear(source, now)
            is_calm = own.announced and not (own.period or own.open or own.leap or timing)
            is_calm = is_calm and index not in anomalies and type(own.anomaly) is str
            if is_muted:
                rules.follow_muted(source.name, own, time, timing)
            elif is_calm and condition is None and time - own.spoke < wait:
                own.spoke = own.judged = time
            else:
                rules.follow(source.name, own, time, timing, condition, anomalies.get(index))
                if own.period:
                    abnormal[row] = own.period.since
            if looks_for_frozen and row >= 0 and not is_muted:
                rules.look_for_frozen(source.name, own, seen.raw[row], seen.names)
            if own.open or told < len(rules.updates):
                show_evidence(rules, told, source, reading.id, seen, index)
                if self._offline:
                    self.caused_by |= dict.fromkeys(range(told, len(rules.updates)), reading)
                told = len(rules.updates)
        return abnormal

    def finish(self, sources: Iterable[Source], now: float) -> None:
        """After a batch."""
        for source in dict.fromkeys(sources):
            self.sources.weigh(source)
        self.forget(self.fleet_time if self._offline and self.settings.is_watched else -inf, now)

    def look_for_silence(self, now: float, listening_since: float) -> None:
        """No reading from before `now` may wait: a worker's own delay is no source's silence."""
        self._close_muted(now)
        wait = self.settings.silent_after
        if wait and now - listening_since >= wait:
            for source in list(self.sources.take_silent(now - wait)):
                self.silence(source, now)
        self.forget(now, now)

    def forget(self, clock: float, now: float) -> None:
        after = self.settings.forget_after
        for source, for_room in self.sources.take_surplus(clock - after):
            self.counts["forgotten_at_limit" if for_room else "forgotten"] += 1
            if source.state.condition:
                own = self._follow_record(source, now)
                self.rules.forget(source.name, own, 0 if for_room else after, "forgotten")

    def take_over(self, sources: Iterable[Source], now: float) -> None:
        """From checkpoints, or with only a name, from the learning half's record."""
        for source in sorted(sources, key=lambda source: source.state.heard):
            if source.state.learned and source.state.condition and not self.settings.detect:
                source.state.learned, source.state.condition.anomaly = None, "turned off"
            self.sources.add(source)
            if source.state.condition or self._stored(SOURCE + source.name):
                own = self._follow_record(source, now)
                if not self.settings.has_events and (own.open or not self.settings.is_watched):
                    self.rules.forget(source.name, own, 0, "turned off")
                    source.state.condition = source.record = None
                    continue
            source.changed = source.page is None

    def time_of(self, reading: Reading, earlier: float | None) -> float:
        """The stream's time after this reading. A stray or a leap does not move it."""
        source = self.sources.get(reading.source)
        if earlier is None or not (source and source.state.recent):
            return reading.time
        clock = source.state.recent.clock
        return earlier if clock.lone or clock.time != reading.time else reading.time

    def drop_features(self) -> None:
        self._names = ()
        for source in self.sources:
            source.state.drop_features()
            source.baselines = None
            self.sources.weigh(source)

    def _clock(self, now: float) -> float:
        return self.fleet_time if self._offline and self.settings.is_watched else now

    def _move_fleet_time(self, source: Source, time: float, timing: Timing) -> None:
        """By steps and not by times, so that no source's wrong clock can silence the others."""
        own, wait = source.state.condition, self.settings.silent_after
        if timing is not ON_TIME or not (own and own.announced):
            return
        step = time - (own.leap[0] if own.leap else own.spoke)
        self.fleet_time = max(self.fleet_time, source.state.heard + step)
        self._latest = max(self._latest, time)
        self.sources.hear(source, self.fleet_time)
        for other in list(self.sources.take_silent(self.fleet_time - wait)) if wait else ():
            assert wait is not None and other.state.condition is not None
            if self._latest - other.state.condition.spoke >= wait:
                self.silence(other, self.fleet_time)
            else:  # sources are played one after another, and this one has not reached its end
                self.sources.hear(other, self.fleet_time)

    def silence(self, source: Source, now: float) -> None:
        own = self._follow_record(source, now)
        if (own.set_backs, own.spoke) < own.sent[:2]:
            self.sources.remove(source)  # it has moved to a partition of another worker
        elif source.record is not None and SOURCE.read(source.record).retired:
            self.sources.remove(source)
            self.rules.forget(source.name, own, 0, "retired")
        elif own.spoke > -inf:
            time, told = self._latest if self._offline else now, len(self.rules.updates)
            since = self.rules.quiet_since(source.name, own, time)
            if since > own.spoke and time - since < (self.settings.silent_after or 0):
                self.sources.hear(source, now)
                return
            self.rules.silence(source.name, own, since)
            source.changed = True
            for update in self.rules.updates[told:] if self._names else ():
                update.evidence = Evidence.of(source.state.trend, self._names, ())

    def _mutes(self) -> Mutes:
        if (stored := self._stored(MUTES)) is not self._stored_mutes:
            self._stored_mutes, self.rules.mutes = stored, MUTES.read(stored) if stored else Mutes()
        return self.rules.mutes

    def _close_muted(self, now: float) -> None:
        """The events of a source that sends nothing close too, as its mute begins."""
        if (active := self._mutes().during(now, now)) != self._active:
            self._active = active
            for source in list(self.sources):
                own = source.state.condition
                if own and own.open and active.cover(source.name, now):
                    self.rules.mute(source.name, self._follow_record(source, now), now)
                    self.sources.hear(source, now)
                    source.changed = True

    def _follow_record(self, source: Source, now: float) -> Condition:
        state, stored = source.state, self._stored(SOURCE + source.name)
        own = state.condition = state.condition or Condition()
        if stored is not None and stored is not source.record:
            record = SOURCE.read(stored)
            self.rules.adopt(own, record)
            source.record, source.answered = stored, record.reached
            source.answered_at = record.made_at or -inf
        if stored is not None and source.answered >= own.sent:
            source.waiting_since = inf
        elif now - source.waiting_since > _ANSWER_WITHIN:
            own.announced, source.waiting_since = False, now
        else:
            source.waiting_since = min(source.waiting_since, now)
        return own

    def _start_clock(self, source: Source, own: Condition, first: Reading) -> None:
        """With no checkpoint, from the record; unless its readings are now being read again."""
        assert source.state.recent is not None
        clock = source.state.recent.clock
        is_new = first.record is None or first.record.timestamp / 1000 > source.answered_at
        if clock.time == -inf < own.spoke and is_new:
            clock.time, clock.lone = own.spoke, self._offline

    def _follow_baselines(self, source: Source, schema: Schema) -> None:
        stored, own = self._stored(BASELINE + source.name), source.state.baseline
        if own is None or stored is not source.baselines:
            own = SourceBaseline() if own is None or stored is None else own
            source.baselines = stored
            source.state.baseline = own.follow(BASELINE.read(stored), schema) if stored else own


def firsts(readings: Sequence[Reading]) -> dict[str, Reading]:
    """Each source's first, in their order."""
    found: dict[str, Reading] = {}
    for reading in readings:
        if reading.source not in found:
            found[reading.source] = reading
    return found
